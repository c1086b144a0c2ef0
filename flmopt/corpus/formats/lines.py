"""Lines of tokens as numbers, so that each distinct token is parsed once."""

import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable
from itertools import compress, count

import numpy as np

from flmopt.corpus.corpus import BEGIN, END, WORD, Corpus, Token
from flmopt.corpus.formats.file import Marks
from flmopt.errors import CorpusError

# Tokens that no text has, since a file that holds NUL is refused.
LINE_END, NEW_DOCUMENT, NEW_FILE, COMMENT = "\0", "\0document", "\0file", "\0comment"
_SPECIAL = {LINE_END: -1, NEW_DOCUMENT: -2, NEW_FILE: -3, COMMENT: -4}
_SAMPLE = 2000


class TokenLines:
    """`ids` has each token's place in `types`, and `ends` the count of tokens at each line's end.

    In the runs, `LINE_END` follows each line, and `NEW_DOCUMENT` or `NEW_FILE` may stand between
    lines. With `token_a_line`, each item of the runs is a line of the file, and `LINE_END` is
    a blank one.
    """

    def __init__(
        self, runs: Iterable[Iterable[str]], name: str, token_a_line: bool = False
    ) -> None:
        index = defaultdict(count().__next__, _SPECIAL)
        parts = (np.fromiter(map(index.__getitem__, run), np.int32) for run in runs)
        ids = np.concatenate([np.empty(0, np.int32), *parts])
        places = np.flatnonzero(ids < 0)
        ends_line = ids[places] == _SPECIAL[LINE_END]
        self._line_ends = places - np.arange(len(places))  # of all lines, with marks and comments
        self.ids, self.ends = ids[ids >= 0], self._line_ends[ends_line]
        self.types = [unicodedata.normalize("NFC", token) for token in index][len(_SPECIAL) :]
        self.name = name
        blank = np.diff(self.ends, prepend=0) == 0
        documents, self._files = (
            np.cumsum(ids[places] == _SPECIAL[x])[ends_line] for x in (NEW_DOCUMENT, NEW_FILE)
        )
        self._marks = Marks(documents, np.cumsum(blank))
        self._token_a_line = token_a_line

    def corpus(
        self, tokens: list[Token], keep_lines: bool, noise: Container[str] = ()
    ) -> tuple[Corpus, list[Marks]]:
        """The corpus in which `tokens` has the factors of each type, without the words of `noise`.

        Unless lines are kept, a sentence marker also ends a sentence, and empty ones are dropped.
        The marks come file by file, up to the last file that has a sentence.
        """
        spellings = [token.get(WORD) for token in tokens]
        is_marker = np.fromiter(map({BEGIN, END}.__contains__, spellings), bool)
        is_word = ~is_marker & ~np.fromiter(map(noise.__contains__, spellings), bool)
        kept = is_word[self.ids]
        dropped = np.flatnonzero(~kept)
        markers = dropped[is_marker[self.ids[dropped]]]
        ends = self.ends if keep_lines else np.sort(np.append(self.ends, markers), kind="stable")
        lengths = np.diff(ends - np.searchsorted(dropped, ends), prepend=0).astype(np.int32)
        chosen = (lengths > 0) | keep_lines
        lines = np.arange(len(ends)) if keep_lines else np.searchsorted(self.ends, ends[chosen])
        ids = (np.cumsum(is_word, dtype=np.int32) - 1)[self.ids[kept]]
        words = list(compress(tokens, is_word.tolist()))
        corpus = Corpus.from_types(words, ids, lengths[chosen], self.name)
        files = self._files[lines]
        by_file = np.split(lines, np.searchsorted(files, np.arange(files.max(initial=0)) + 1))
        return corpus, [Marks(*(counts[own] for counts in self._marks)) for own in by_file]

    def sample(self) -> list[int]:
        """The types of some running tokens, from all parts of the text."""
        types: list[int] = self.ids[:: len(self.ids) // _SAMPLE + 1].tolist()
        return types

    def error(self, type_id: int, message: str) -> CorpusError:
        """A mistake at the first line that has this type."""
        place = np.argmax(self.ids == type_id)
        line = np.searchsorted(self._line_ends, place, side="right")
        if self._token_a_line:
            line += place
        return CorpusError(f"{self.name}:{line + 1}: {message}")
