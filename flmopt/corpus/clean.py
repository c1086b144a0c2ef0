"""From raw text to the words that a recogniser would write."""

import operator
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
import regex

from flmopt.corpus.corpus import BEGIN, END, Corpus
from flmopt.corpus.markup import without_code, without_html
from flmopt.corpus.noise import without_noise
from flmopt.corpus.read import make_corpus
from flmopt.corpus.tokens import (
    is_word,
    lower_case,
    normalize,
    scan,
    sentence_spans,
)
from flmopt.errors import CorpusError, ModelError
from flmopt.files import PathLike, read_lines

VERSION = 1

_DIGITS = regex.compile(r"\d(?:\d\d|(?<=\+\d))")  # quick to find, and in every phone number
_PHONE = regex.compile(
    r"""(?<![\w+/@=])(?<!\w[.,-])(?:
        \+\d(?:[\s().-]{0,2}\d){7,14}                                # international
      | (?:0|91[\s-]?)?[6-9६-९](?!0000\s)\d{4}[\s-]?\d{5}            # an Indian mobile
      | \(?0\d{2,4}\)?[\s-]?\d{3,4}[\s-]?\d{3,4}                     # with a trunk code
      | 1800[\s-]?\d{3}[\s-]?\d{3,4}                                 # toll-free
      | (?:\(\d{3}\)\s?|\d{3}[.-])\d{3}[.-]\d{4}                     # North American
    )(?![\w@]|[.,-]\d)""",
    regex.VERBOSE,
)


@dataclass(frozen=True)
class Cleaning:
    """The rules of cleaning. Text that has been cleaned and folded cleans to itself."""

    keep_case: bool = False
    keep_punctuation: bool = False
    keep_code: bool = False
    keep_lines: bool = False  # a line is one sentence, whatever marks it holds
    max_words: int = 100  # a longer sentence is cut into pieces; 0 for no limit
    spelling: tuple[tuple[str, str], ...] = ()  # each variant, and the word to write for it

    def __post_init__(self) -> None:
        if operator.index(self.max_words) < 0:
            raise CorpusError(f"max_words is {self.max_words}. Give 0 for no limit, or more.")
        _ = self._spellings  # a faulty map is refused at once

    def apply(self, corpus: Corpus, keep_lines: bool = False) -> Corpus:
        """The words of a corpus, cleaned. Unless lines are kept, a sentence may become several."""
        lines = map(" ".join, corpus.sentences())
        if keep_lines:
            groups = [[self.tokens(line)] for line in lines]
        else:  # a block of code may span the lines of a document
            sizes = np.diff(np.flatnonzero(corpus.document_starts), append=len(corpus)).tolist()
            groups = [group for size in sizes for group in self.by_line(islice(lines, size))]
        cleaned = make_corpus(chain.from_iterable(groups), corpus.name, "plain")
        sizes, units = list(map(len, groups)), (corpus.documents, corpus.groups)
        documents, pages = (None if x is None else x.repeat(sizes) for x in units)
        return replace(cleaned, documents=documents, groups=pages)

    def sentences(self, text: str) -> list[list[str]]:
        """The sentences of a text as tokens, with letter case kept for the taggers."""
        return [sentence for line in self.by_line(text.splitlines()) for sentence in line]

    def by_line(self, lines: Iterable[str]) -> Iterator[list[list[str]]]:
        """The sentences of each line in turn, in bounded memory. Code blocks may span lines."""
        for line in lines if self.keep_code else without_code(lines):
            tokens = _scan(line)
            spans = [(0, len(tokens))] if self.keep_lines else sentence_spans(tokens)
            sentences = []
            for start, stop in spans:
                kept = self._keep(tokens[start:stop])
                size = (0 if self.keep_lines else self.max_words) or len(kept) + 1
                pieces = (kept[i : i + size] for i in range(0, len(kept), size))
                sentences += [piece for piece in pieces if any(map(is_word, piece))]
            yield sentences

    def tokens(self, line: str) -> list[str]:
        """The tokens of one utterance, which is neither split nor taken for code."""
        return self._keep(_scan(line))

    def fold(self, token: str) -> str:
        """The word that a model sees: in lower case, then in the spelling that the map gives."""
        word = token if self.keep_case else lower_case(token)
        return self._spellings.get(word, word)

    def to_json(self) -> dict[str, Any]:
        return {"version": VERSION, **asdict(self), "spelling": list(map(list, self.spelling))}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Cleaning":
        try:
            fields = dict(data)
            if (version := fields.pop("version")) != VERSION:
                raise ModelError(f"The cleaning rules have version {version}. Upgrade flmopt.")
            return cls(spelling=tuple(map(tuple, fields.pop("spelling"))), **fields)
        except (AttributeError, KeyError, TypeError, ValueError, CorpusError) as cause:
            raise ModelError(f"The cleaning rules are damaged ({cause}). Train again.") from None

    def _keep(self, tokens: list[str]) -> list[str]:
        kept = tokens if self.keep_punctuation else list(filter(is_word, tokens))
        if BEGIN in kept or END in kept:
            kept = [token for token in kept if token not in (BEGIN, END)]
        line = " ".join(kept)  # dropping a mark can bring the parts of a phone number together
        return kept if (hidden := _hide_phones(line)) == line else self._keep(scan(hidden))

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Each variant's last spelling, so that folding twice changes nothing."""
        steps: dict[str, str] = {}
        for pair in self.spelling:
            variant, word = map(self._map_word, pair)
            if variant != word and steps.setdefault(variant, word) != word:
                raise CorpusError(
                    f"The spelling map gives '{variant}' both '{steps[variant]}' and '{word}'. "
                    "Keep one."
                )
        for word in steps:
            seen = set()
            while word in steps:
                if word in seen:
                    raise CorpusError(
                        f"The spelling map leads from '{word}' back to it. Map all variants to one."
                    )
                seen.add(word)
                word = steps[word]
            steps.update(dict.fromkeys(seen, word))
        return steps

    def _map_word(self, word: str) -> str:
        if scan(word) != [normalize(word)] or not is_word(word) or word.startswith("<"):
            raise CorpusError(f"The spelling map has '{word}', which is not one word. Remove it.")
        return normalize(word) if self.keep_case else lower_case(normalize(word))


def read_spelling(path: PathLike) -> tuple[tuple[str, str], ...]:
    """A spelling map: each line has a variant, then the word to write for it."""
    pairs = []
    for number, line in read_lines(path, CorpusError):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        words = list(filter(is_word, scan(line)))
        if len(words) != 2 or any(word.startswith("<") for word in words):
            raise CorpusError(
                f"{path}:{number}: a line of a spelling map has two words: a variant, then the "
                "word to write for it. Mend the line, or start it with #."
            )
        pairs.append((words[0], words[1]))
    if not pairs:
        raise CorpusError(f"{path}: the spelling map is empty. Add lines, or leave it out.")
    return tuple(pairs)


def _scan(line: str) -> list[str]:
    return scan(_hide_phones(without_html(without_noise(line))))


def _hide_phones(line: str) -> str:
    return _PHONE.sub(" <phone> ", line) if _DIGITS.search(line) else line
