"""Factors that are a function of the word: affixes, usual tags, induced classes and triggers.

A recipe is fitted on training text alone. The result gives any word a value, whatever follows it.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import NULL, TRAIN, WORD, Column, Corpus
from flmopt.corpus.extra import checked_text
from flmopt.errors import SpecError
from flmopt.factors.exchange import cluster
from flmopt.threads import thread_map

KINDS = ("prefix", "suffix", "usual", "class", "trigger")
MAX_CLASSES = 2000
LONGEST_ENDING = 4  # an unseen word takes its value from its longest known ending
_ENDINGS = range(LONGEST_ENDING, 0, -1)
_COMMON_SHARE = 0.002  # a word that is more of the text than this triggers nothing
_LEAST_COMMON_COUNT = 5
_RARE_COUNT = 3


@dataclass(frozen=True, order=True)
class Recipe:
    """`suffix.2`, `prefix.3`, `usual.P`, `class.100` or `trigger.W`.

    No corpus factor has a dot in its name. Classes also group words that agree in their `hints`.
    """

    name: str
    hints: tuple[str, ...] = ()
    text: str = TRAIN  # that it is fitted on

    def __post_init__(self) -> None:
        checked_text(self.text)
        numbered = self.kind in ("prefix", "suffix", "class")
        sized = self.argument.isdecimal() and 0 < int(self.argument[:9]) <= MAX_CLASSES
        nested = any(hint.startswith("class.") for hint in self.hints)
        if self.kind not in KINDS or not self.argument or (numbered and not sized) or nested:
            raise SpecError(
                f"'{self.name}' is not a derived factor. Use one like suffix.2, prefix.3, usual.P, "
                f"trigger.W or class.100 (at most {MAX_CLASSES}, with no class among its hints)."
            )

    @property
    def kind(self) -> str:
        return self.name.partition(".")[0]

    @property
    def argument(self) -> str:
        return self.name.partition(".")[2]

    def fit(self, train: Corpus, by_hint: Mapping[str, Sequence[str]]) -> "WordFactor":
        """`by_hint` has each hint's value for each training word."""
        words, ids = train.columns[WORD]
        counts = np.bincount(ids, minlength=len(words))
        if self.kind == "trigger":
            common = np.flatnonzero(counts > max(_COMMON_SHARE * len(ids), _LEAST_COMMON_COUNT))
            return WordFactor(self, {words[i]: NULL for i in common})
        if self.kind == "usual":
            values = _most_frequent(train, self.argument)
        elif self.kind == "class":
            hints = [by_hint[hint] for hint in self.hints]
            values = list(map(str, cluster(train, int(self.argument), hints).tolist()))
        else:
            return WordFactor(self)
        known = dict(zip(words, values, strict=True))
        return WordFactor(self, known, _by_ending(known, counts.tolist()))


@dataclass(frozen=True, eq=False)
class ByWord(Mapping[str, str]):
    """Words' values as a model's file has them. A dictionary of them would be slow to build."""

    index: Mapping[str, int]  # the vocabulary, in the order of its numbers
    labels: Sequence[str]
    codes: NDArray[Any]  # each word's place in `labels`, or 0 if it has no value
    others: Mapping[str, str]  # outside the vocabulary

    def __getitem__(self, word: str) -> str:
        number = self.index.get(word)
        code = 0 if number is None else self.codes.item(number)
        return self.labels[code] if code else self.others[word]

    def __iter__(self) -> Iterator[str]:
        return chain(compress(self.index, self.codes.tolist()), self.others)

    def __len__(self) -> int:
        return int(np.count_nonzero(self.codes)) + len(self.others)


@dataclass(frozen=True)
class WordFactor:
    recipe: Recipe
    known: Mapping[str, str] = field(default_factory=dict)
    endings: Mapping[str, str] = field(default_factory=dict)

    def to_json(self) -> list[Mapping[str, str]]:
        return [dict(self.known), self.endings]

    @classmethod
    def from_json(cls, recipe: Recipe, tables: Sequence[dict[str, str]]) -> "WordFactor":
        if any(set(map(type, table.values())) - {str} for table in tables):
            raise ValueError("a value is not text")
        return cls(recipe, *tables)

    def values(self, words: Iterable[str]) -> list[str]:
        kind, argument = self.recipe.kind, self.recipe.argument
        if kind == "trigger":
            words = list(words)
            return list(map(self.known.get, words, words))
        if kind in ("prefix", "suffix"):
            part = slice(int(argument)) if kind == "prefix" else slice(-int(argument), None)
            return ["=" + word[part] for word in words]  # "=" keeps it apart from the markers
        return [self.known.get(word) or self._guess(word) for word in words]

    def _guess(self, word: str) -> str:
        for size in _ENDINGS:
            if value := self.endings.get(word[-size:]):
                return value
        return self.endings.get("", "?")


def fit_recipes(
    recipes: Sequence[Recipe],
    train: Corpus,
    jobs: int | None = None,
    check: Callable[[], None] = lambda: None,
    others: Mapping[str, Corpus] | None = None,
) -> list[WordFactor]:
    """`others` are the other texts that a recipe may name.

    `check` is called before each recipe, and may raise to abandon the rest.
    """
    texts = {TRAIN: train, **(others or {})}
    by_hint: dict[str, dict[str, list[str]]] = {name: {} for name in texts}
    for name, hint in {(recipe.text, hint) for recipe in recipes for hint in recipe.hints}:
        text = texts[name]
        by_hint[name][hint] = Recipe(hint).fit(text, {}).values(text.columns[WORD].values)

    def fit(recipe: Recipe) -> WordFactor:
        check()
        return recipe.fit(texts[recipe.text], by_hint[recipe.text])

    return thread_map(fit, recipes, jobs)


def derive(corpus: Corpus, factors: Iterable[WordFactor]) -> Corpus:
    """The corpus with a column added for each factor."""
    words, ids = corpus.columns[WORD]
    added = {factor.recipe.name: Column.of(factor.values(words), ids) for factor in factors}
    return replace(corpus, columns={**corpus.columns, **added})


def _most_frequent(train: Corpus, factor: str) -> list[str]:
    train.require([factor])
    values, ids = train.columns[factor]
    pairs = train.columns[WORD].ids.astype(np.int64) * len(values) + ids
    pairs, counts = np.unique(pairs, return_counts=True)
    word, value = np.divmod(pairs[np.lexsort((counts, pairs // len(values)))], len(values))
    last = np.append(word[1:] != word[:-1], True)
    return ["=" + values[i] for i in value[last].tolist()]


def _by_ending(known: Mapping[str, str], counts: Sequence[int]) -> dict[str, str]:
    """The commonest value among the rare words with each ending, which unseen words resemble."""
    limit = max(_RARE_COUNT, min(counts))
    is_rare = [count <= limit for count in counts]
    values = list(compress(known.values(), is_rare))
    labels, label_ids = _numbered(values)
    endings = {"": labels[np.bincount(label_ids).argmax()]}
    for spellings, ending_ids in _endings_of(tuple(compress(known, is_rare))):
        keys = ending_ids * len(labels) + label_ids
        _, words, votes = np.unique(keys, return_index=True, return_counts=True)
        ranked = words[np.lexsort((words, -votes))[: np.count_nonzero(votes > 1)]]
        winners = ranked[np.unique(ending_ids[ranked], return_index=True)[1]]
        pairs = zip(ending_ids[winners].tolist(), winners.tolist(), strict=True)
        endings |= {spellings[ending]: values[word] for ending, word in pairs}
    return endings


@lru_cache(maxsize=2)  # all the factors of a text have the same rare words
def _endings_of(words: tuple[str, ...]) -> list[tuple[list[str], NDArray[np.int64]]]:
    return [_numbered([word[-size:] for word in words]) for size in _ENDINGS]


def _numbered(items: Sequence[str]) -> tuple[list[str], NDArray[np.int64]]:
    """The distinct items in the order in which they come, and each item's place among them."""
    places = {item: place for place, item in enumerate(dict.fromkeys(items))}
    return list(places), np.fromiter(map(places.__getitem__, items), np.int64, len(items))
