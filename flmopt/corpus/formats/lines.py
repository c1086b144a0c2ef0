"""Lines of tokens as numbers, so that each distinct token is parsed once."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np

from flmopt.corpus.corpus import BEGIN, END, WORD, Corpus, Token
from flmopt.corpus.formats.file import Marks
from flmopt.errors import CorpusError

# Two tokens that no text has, since a file that holds NUL is refused.
LINE_END, NEW_DOCUMENT = "\0", "\0\0"
_LINE_END_ID, _NEW_DOCUMENT_ID = -1, -2


class TokenLines:
    """`ids` has each token's place in `types`, and `ends` the count of tokens at each line's end.

    In the runs, `LINE_END` follows each line, and `NEW_DOCUMENT` may stand between lines.
    """

    def __init__(self, runs: Iterable[Iterable[str]], name: str) -> None:
        special = {LINE_END: _LINE_END_ID, NEW_DOCUMENT: _NEW_DOCUMENT_ID}
        index = defaultdict(count().__next__, special)
        parts = (np.fromiter(map(index.__getitem__, run), np.int32) for run in runs)
        ids = np.concatenate([np.empty(0, np.int32), *parts])
        places = np.flatnonzero(ids < 0)
        ends_line = ids[places] == _LINE_END_ID
        self.ids, self.ends = ids[ids >= 0], (places - np.arange(len(places)))[ends_line]
        self.types = [unicodedata.normalize("NFC", token) for token in index][len(special) :]
        self.name = name
        blank = np.diff(self.ends, prepend=0) == 0
        self._marks = Marks(np.cumsum(~ends_line)[ends_line], np.cumsum(blank))

    def corpus(self, tokens: list[Token], keep_lines: bool) -> tuple[Corpus, Marks]:
        """The corpus in which `tokens` has the factors of each type.

        Unless lines are kept, a sentence marker also ends a sentence, and empty ones are dropped.
        """
        is_word = np.array([token.get(WORD) not in (BEGIN, END) for token in tokens], bool)
        kept = is_word[self.ids]
        markers = np.flatnonzero(~kept)
        ends = self.ends if keep_lines else np.sort(np.append(self.ends, markers), kind="stable")
        lengths = np.diff(ends - np.searchsorted(markers, ends), prepend=0).astype(np.int32)
        chosen = (lengths > 0) | keep_lines
        lines = np.arange(len(ends)) if keep_lines else np.searchsorted(self.ends, ends[chosen])
        ids = (np.cumsum(is_word, dtype=np.int32) - 1)[self.ids[kept]]
        words = [token for token, keep in zip(tokens, is_word, strict=True) if keep]
        corpus = Corpus.from_types(words, ids, lengths[chosen], self.name)
        return corpus, Marks(self._marks.documents[lines], self._marks.blank_lines[lines])

    def error(self, type_id: int, message: str) -> CorpusError:
        """A mistake at the first line that has this type."""
        line = np.searchsorted(self.ends, np.argmax(self.ids == type_id), side="right")
        return CorpusError(f"{self.name}:{line + 1}: {message}")
