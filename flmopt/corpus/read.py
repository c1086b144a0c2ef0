"""Reading corpora and vocabularies. Each distinct token is parsed once."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path

import numpy as np

from flmopt.corpus import conllu, factored, formats
from flmopt.corpus.corpus import BEGIN, END, WORD, Corpus, Token
from flmopt.errors import CorpusError
from flmopt.files import PathLike, lines_of, read_blocks, read_lines

_NEARLY_ALL = 0.9
_BREAK = "\0"  # the token that ends a line; no file that is read holds one
_FIRST_ROW = re.compile(r"^[^\S\n]*+[^\s#].*", re.MULTILINE)  # not blank, and no CoNLL-U comment


def read_corpus(
    path: PathLike, format: str = "auto", encoding: str = "utf-8", *, keep_lines: bool = False
) -> Corpus:
    """Read plain text, factored text or CoNLL-U, gzipped if the name ends in .gz.

    With `keep_lines`, each line of plain or factored text is one sentence, even an empty one.
    """
    if format not in formats.CORPORA:
        raise CorpusError(f"Unknown format '{format}'. Use one of {', '.join(formats.CORPORA)}.")
    blocks, name = read_blocks(path, CorpusError, encoding), str(path)
    if format == "auto":
        row, blocks = _first_row(blocks)
        format = "conllu" if ".conllu" in Path(path).suffixes or conllu.is_row(row) else format
    if format == "conllu":
        text = _Text([conllu.rows(lines_of(blocks), name, _BREAK)], name)
        corpus = text.corpus(conllu.parse_rows(text.types))
    else:
        text = _Text((block.replace("\n", f" {_BREAK} ").split() for _, block in blocks), name)
        corpus = text.corpus(text.parse(format), keep_lines)
    if not corpus.words:
        raise CorpusError(f"{path}: the corpus is empty. Give a file with one sentence a line.")
    return corpus


def make_corpus(
    sentences: Iterable[str | Sequence[str | Token]], name: str = "text", format: str = "auto"
) -> Corpus:
    """One sentence for each line or list, even an empty one.

    A token is a word, factored text or a mapping. Sentence markers are dropped.
    """
    text = _Text([chain.from_iterable(map(_line_tokens, sentences))], name)
    return text.corpus(text.parse(format), keep_lines=True)


def read_vocabulary(path: PathLike, encoding: str = "utf-8") -> list[str]:
    """The first field of each line, so that a pronunciation lexicon serves as it is."""
    lines = read_lines(path, CorpusError, encoding)
    words = [fields[0] for _, line in lines if (fields := line.split())]
    if not words:
        raise CorpusError(f"{path}: the vocabulary is empty. Give a file with one word a line.")
    if all(word.startswith("W-") for word in words if word not in (BEGIN, END)):
        return [word.removeprefix("W-") for word in words]
    return words


def _line_tokens(line: str | Sequence[str | Token]) -> list[str]:
    if isinstance(line, str):
        tokens = line.split()
    else:
        tokens = [x if isinstance(x, str) else factored.format_token(x) for x in line]
    if _BREAK in tokens:
        raise CorpusError("A token is the character NUL. Decode the text with its own encoding.")
    return [*tokens, _BREAK]


def _first_row(blocks: Iterator[tuple[int, str]]) -> tuple[str, Iterator[tuple[int, str]]]:
    """The line that shows the format, and all the blocks again."""
    head = []
    for number, block in blocks:
        head.append((number, block))
        if match := _FIRST_ROW.search(block):
            return match[0], chain(head, blocks)
    return "", iter(head)


class _Text:
    """Lines of tokens, as indices into the list of distinct tokens."""

    def __init__(self, runs: Iterable[Iterable[str]], name: str) -> None:
        index = defaultdict(count().__next__, {_BREAK: -1})
        parts = (np.fromiter(map(index.__getitem__, run), np.int32) for run in runs)
        ids = np.concatenate([np.empty(0, np.int32), *parts])
        breaks = np.flatnonzero(ids < 0)
        self.ids, self.ends = ids[ids >= 0], breaks - np.arange(len(breaks))
        self.types = [unicodedata.normalize("NFC", token) for token in index][1:]
        self.name = name

    def parse(self, format: str) -> list[Token]:
        if format == "plain" or (format == "auto" and not self._is_factored()):
            return [{WORD: word} for word in self.types]
        names = factored.factor_names(self.types)
        tokens: list[Token] = []
        try:
            for text in self.types:
                tokens.append(factored.parse_token(text, names))
        except ValueError as cause:
            raise self._error(len(tokens), f"{cause}, or use --format plain.") from None
        return tokens

    def corpus(self, tokens: list[Token], keep_lines: bool = False) -> Corpus:
        """Unless lines are kept, a marker also ends a sentence, and empty ones are dropped."""
        is_word = np.array([token.get(WORD) not in (BEGIN, END) for token in tokens], bool)
        kept = is_word[self.ids]
        markers, breaks = np.flatnonzero(~kept), np.append(0, self.ends)
        breaks = breaks if keep_lines else np.sort(np.append(breaks, markers), kind="stable")
        lengths = np.diff(breaks - np.searchsorted(markers, breaks)).astype(np.int32)
        ids = (np.cumsum(is_word, dtype=np.int32) - 1)[self.ids[kept]]
        words = [token for token, keep in zip(tokens, is_word, strict=True) if keep]
        return Corpus.from_types(words, ids, lengths[(lengths > 0) | keep_lines], self.name)

    def _is_factored(self) -> bool:
        marked = np.array([factored.is_factored(text) for text in self.types], bool)
        if marked.all():
            return True
        if marked.mean() > _NEARLY_ALL:  # reading this as plain text would be a silent mistake
            odd = int(marked.argmin())
            raise self._error(
                odd,
                f"'{self.types[odd]}' has no factors, but nearly all other tokens do. "
                "Mend it, or use --format factored to read it as a word without tags.",
            )
        return False

    def _error(self, type_id: int, message: str) -> CorpusError:
        line = np.searchsorted(self.ends, np.argmax(self.ids == type_id), side="right")
        return CorpusError(f"{self.name}:{line + 1}: {message}")
