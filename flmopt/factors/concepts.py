"""Concepts: classes of phrases that mean the same, such as WANT for `i need` and `i would like`."""

import logging
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from flmopt.arguments import checked, checked_on_failure
from flmopt.corpus.corpus import Column, Corpus
from flmopt.corpus.given import TextLike
from flmopt.corpus.make import as_corpus
from flmopt.errors import CorpusError
from flmopt.factors.syllables import BOUNDARY, Syllabifier, phones_of
from flmopt.files import PathLike, encodings, read_lines

log = logging.getLogger("flmopt")

CONCEPT = "K"  # the factor
MAX_PHRASE = 100

_CLASS = re.compile(r"([^\s:,;]+)\s*:(.*)")
_SEPARATOR = re.compile(r";|(?<!\d),|,(?!\d)")  # 1,000 is one word


class Phrase(NamedTuple):
    concept: str
    symbols: tuple[str, ...]
    origin: str = "concepts"  # the file and line, for messages


class Concepts:
    """Phrases with their classes. Matching ignores letter case."""

    @checked
    def __init__(self, phrases: Iterable[Phrase]) -> None:
        self._phrases: dict[tuple[str, ...], Phrase] = {}
        for phrase in phrases:
            other = self._phrases.setdefault(_fold(phrase.symbols), phrase)
            if other.concept != phrase.concept:
                raise CorpusError(
                    f"{phrase.origin}: '{' '.join(phrase.symbols)}' is in both {other.concept} "
                    f"({other.origin}) and {phrase.concept}. Keep it in one class."
                )
        self._sizes = sorted({len(key) for key in self._phrases if key}, reverse=True)
        self._starts = {key[0] for key in self._phrases if key}

    @checked
    def converted(self, convert: Callable[[Sequence[str]], Sequence[str]]) -> "Concepts":
        """The same classes in another unit, such as syllables."""
        phrases = self._phrases.values()
        return Concepts(p._replace(symbols=tuple(convert(p.symbols))) for p in phrases)

    def for_text(
        self,
        lines: Collection[Sequence[str]],
        unit: str = "auto",
        pronunciations: PathLike | None = None,
    ) -> "Concepts":
        """The classes for text in `words` or `syllables`, with boundaries if the text has them.

        With `auto`, a text is in syllables if most of its symbols are made of phones.
        """
        symbols = {symbol for line in lines for symbol in line if symbol.isascii()}
        if unit == "auto" and _are_syllables(symbols):
            log.info("The text is in syllables, so the phrases are split too.")
        elif unit != "syllables":
            return self
        marked = any(symbol.endswith(BOUNDARY) for line in lines for symbol in line)
        return self.converted(partial(Syllabifier(pronunciations).split, boundaries=marked))

    @checked_on_failure
    def apply(self, symbols: str | Sequence[str]) -> list[str]:
        """From left to right, replace the longest phrase that starts here with its class."""
        symbols = symbols.split() if isinstance(symbols, str) else symbols
        keys, mapped, at = _fold(symbols), [], 0
        while at < len(keys):
            sizes = self._sizes if keys[at] in self._starts else ()
            phrase = self._first(keys[at : at + size] for size in sizes)
            mapped.append(phrase.concept if phrase else symbols[at])
            at += len(phrase.symbols) if phrase else 1
        return mapped

    @checked
    def tag(self, corpus: TextLike) -> Corpus:
        """The corpus with the factor K: the class of the longest phrase that ends at each word.

        No later word plays a part. Where no phrase ends, a word is its own concept.
        """
        corpus, values = as_corpus(corpus), []
        for sentence in corpus.sentences():
            keys = _fold(sentence)
            for end, word in enumerate(sentence, 1):
                phrase = self._first(keys[end - size : end] for size in self._sizes if size <= end)
                values.append(phrase.concept if phrase else word)
        column = Column.of(values, np.arange(len(values), dtype=np.int32))
        return replace(corpus, columns={**corpus.columns, CONCEPT: column})

    def _first(self, keys: Iterable[tuple[str, ...]]) -> Phrase | None:
        return next(filter(None, map(self._phrases.get, keys)), None)


@checked
def read_concepts(path: PathLike, encoding: str = "utf-8") -> Concepts:
    """Read lines such as `WANT: i need, i would like`. A line that starts with `#` is a comment."""
    phrases: list[Phrase] = []
    with encodings({path: encoding}):
        lines = list(read_lines(path, CorpusError))
    for number, line in lines:
        if (line := line.strip()) and not line.startswith("#"):
            phrases += _parse(line, f"{path}:{number}")
    if not phrases:
        raise CorpusError(f"{path}: has no classes. Write lines such as 'WANT: i need, i want'.")
    return Concepts(phrases)


def _parse(line: str, origin: str) -> list[Phrase]:
    match = _CLASS.fullmatch(line)
    phrases = [tuple(text.split()) for text in _SEPARATOR.split(match[2])] if match else []
    if not match or not any(phrases) or re.search(r":(?!\d)", match[2]):
        raise CorpusError(
            f"{origin}: a line has one class name, a colon and phrases with commas between them. "
            "Write it like 'WANT: i need, i would like', and repeat the name on further lines."
        )
    if max(map(len, phrases)) > MAX_PHRASE:
        raise CorpusError(f"{origin}: a phrase may have {MAX_PHRASE} words. Add the commas.")
    return [Phrase(match[1], symbols, origin) for symbols in phrases if symbols]


def _are_syllables(symbols: Collection[str]) -> bool:
    made_of_phones = [symbol for symbol in symbols if "_" in symbol and phones_of(symbol)]
    return 2 * len(made_of_phones) > len(symbols)


def _fold(symbols: Iterable[str]) -> tuple[str, ...]:
    return tuple(symbol.casefold().replace("’", "'") for symbol in symbols)
