"""Reading corpora and vocabularies. Each distinct token is parsed once."""

import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count
from pathlib import Path

import numpy as np

from flmopt.corpus import conllu, factored
from flmopt.corpus.corpus import BEGIN, END, WORD, Corpus, Token
from flmopt.errors import CorpusError
from flmopt.files import PathLike, read_lines

FORMATS = ("auto", "plain", "factored", "conllu")
_NEARLY_ALL = 0.9


def read_corpus(path: PathLike, format: str = "auto", encoding: str = "utf-8") -> Corpus:
    """Read plain text, factored text or CoNLL-U, gzipped if the name ends in .gz."""
    if format not in FORMATS:
        raise CorpusError(f"Unknown format '{format}'. Use one of {', '.join(FORMATS)}.")
    lines = read_lines(path, CorpusError, encoding)
    if format == "auto":
        head = _head(lines)
        lines = chain(head, lines)
        if ".conllu" in Path(path).suffixes or (head and conllu.is_row(head[-1][1])):
            format = "conllu"
    if format == "conllu":
        text = _Text(conllu.sentences(lines, str(path)), str(path))
        corpus = text.corpus(conllu.parse_rows(text.types))
    else:
        text = _Text(((number, line.split()) for number, line in lines), str(path))
        corpus = text.corpus(text.parse(format))
    if not corpus.words:
        raise CorpusError(f"{path}: the corpus is empty. Give a file with one sentence a line.")
    return corpus


def make_corpus(
    sentences: Iterable[str | Sequence[str | Token]], name: str = "text", format: str = "auto"
) -> Corpus:
    """One sentence for each line or list, even an empty one.

    A token is a word, factored text or a mapping. Sentence markers are dropped.
    """
    lines = (
        [_token_text(token) for token in (line.split() if isinstance(line, str) else line)]
        for line in sentences
    )
    text = _Text(enumerate(lines, 1), name)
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


def _token_text(token: str | Token) -> str:
    text = token if isinstance(token, str) else factored.format_token(token)
    return unicodedata.normalize("NFC", text)


def _head(lines: Iterator[tuple[int, str]]) -> list[tuple[int, str]]:
    """The lines up to the first that is neither blank nor a CoNLL-U comment."""
    head = []
    for number, line in lines:
        head.append((number, line))
        if line.strip()[:1] not in ("", "#"):
            break
    return head


class _Text:
    """Lines of tokens, as indices into the list of distinct tokens."""

    def __init__(self, lines: Iterable[tuple[int, list[str]]], name: str) -> None:
        index: defaultdict[str, int] = defaultdict(count().__next__)
        ids, self.ends, self.numbers = array("i"), array("q"), array("q")
        for number, tokens in lines:
            ids.extend(map(index.__getitem__, tokens))
            self.ends.append(len(ids))
            self.numbers.append(number)
        self.ids = np.array(ids, np.int32)
        self.types = list(index)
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
        markers, breaks = np.flatnonzero(~kept), np.array([0, *self.ends])
        breaks = breaks if keep_lines else np.union1d(breaks, markers)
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
        return CorpusError(f"{self.name}:{self.numbers[line]}: {message}")
