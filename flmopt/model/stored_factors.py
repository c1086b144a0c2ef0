"""A model's factors and frontend in its file. Each word is written once, in the vocabulary."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import END, NULL, UNKNOWN, WORD, Column
from flmopt.factors.derived import LONGEST_ENDING, ByWord, Recipe, WordFactor
from flmopt.factors.own import OwnFactor
from flmopt.lm.counts import NamedArrays
from flmopt.lm.events import Numbering
from flmopt.lm.model_spec import ModelSpec
from flmopt.model.archive import check, json_array, json_of
from flmopt.model.encoder import Encoder
from flmopt.model.frontend import Frontend

_VALUES, _DERIVED, _GUESS, _CODES = "factor ", "derived ", "guess ", "codes of "
_OWN = "own "
_STAGES = "cleaning", "tagger"
_SPELT = "prefix", "suffix", "trigger"  # the kinds of factor whose values are pieces of words


class FactorWriter:
    """Gives the arrays of each part by themselves, so that their sizes add up."""

    def __init__(self, encoder: Encoder) -> None:
        self._numbering, self._words = encoder.numbering, encoder.numbering.values[WORD]
        self._derived = {factor.recipe.name: factor for factor in encoder.derived}
        self._own = {factor.name: factor for factor in encoder.own}

    def factor(self, name: str) -> NamedArrays:
        values = self._numbering.values[name]
        if own := self._own.get(name):
            return {_VALUES + name: json_array(values), **self._own_factor(own)}
        if not (derived := self._derived.get(name)):
            return {_VALUES + name: json_array(values)}
        arrays = self._word_factor(_DERIVED + name, derived)
        if derived.recipe.kind in _SPELT and values == _spelt_values(derived, self._words):
            return arrays
        return {_VALUES + name: json_array(values), **arrays}

    def guess(self, usual: WordFactor) -> NamedArrays:
        return self._word_factor(_GUESS + usual.recipe.name, usual)

    def frontend(self, frontend: Frontend) -> NamedArrays:
        stages = zip(_STAGES, (frontend.cleaning, frontend.tagger), strict=True)
        arrays: dict[str, Any] = {name: json_array(x.to_json()) for name, x in stages if x}
        for usual in frontend.usual:
            arrays |= self.guess(usual)
        return arrays

    def _own_factor(self, factor: OwnFactor) -> NamedArrays:
        """Each word's value, and never the function."""
        labels, codes = Column.of(
            list(map(factor, self._words)), np.arange(len(self._words), dtype=np.int32)
        )
        small = codes.astype(np.min_scalar_type(len(labels)))
        return {_OWN + factor.name: json_array(labels), _CODES + _OWN + factor.name: small}

    def _word_factor(self, name: str, factor: WordFactor) -> NamedArrays:
        """Row 0 of the codes has each word's value, and row n that of its last n letters."""
        known, endings, index = factor.known, factor.endings, self._numbering.index[WORD]
        if not endings:
            return {name: json_array({"labels": [], "words": dict(known), "endings": {}})}
        labels = sorted({*known.values(), *endings.values()})
        numbers = {label: number for number, label in enumerate(labels, 1)}
        codes = np.zeros((1 + LONGEST_ENDING, len(self._words)), np.min_scalar_type(len(labels)))
        codes[0] = list(map(numbers.get, map(known.get, self._words), repeat(0)))  # type: ignore[arg-type]
        rest: dict[str, Any] = {"labels": labels, "endings": {}}
        rest["words"] = {word: known[word] for word in sorted(known.keys() - index.keys())}
        for ending in sorted(endings):
            if (word := self._by_ending.get(ending)) is None:
                rest["endings"][ending] = endings[ending]
            else:
                codes[len(ending), word] = numbers[endings[ending]]
        return {name: json_array(rest), _CODES + name: codes}

    @cached_property
    def _by_ending(self) -> dict[str, int]:
        """The number of the last word with each ending."""
        sizes, words = range(1, LONGEST_ENDING + 1), self._words
        return {word[-n:]: number for n in sizes for number, word in enumerate(words) if word}


def read_encoder(archive: NamedArrays, spec: ModelSpec) -> Encoder:
    names, recipes = dict.fromkeys([WORD, *spec.factors]), {x.name: x for x in spec.recipes}
    values: dict[str, tuple[str, ...]] = {}
    for name in names:
        if _VALUES + name in archive:
            values[name] = _texts(json_of(archive[_VALUES + name]))
        else:
            rest = json_of(archive[_DERIVED + name])
            spelt = WordFactor.from_json(recipes[name], [rest["words"], rest["endings"]])
            values[name] = _spelt_values(spelt, values[WORD])
    numbering = Numbering(values, spec.rules)
    check(len(numbering.index[WORD]) == len(values[WORD]))
    used = (recipe for recipe in spec.recipes if recipe.name in names)
    derived = (_read_word_factor(archive, _DERIVED, recipe, numbering) for recipe in used)
    own = (_read_own_factor(archive, x, values[WORD]) for x in names if _OWN + x in archive)
    return Encoder(numbering, tuple(derived), tuple(own))


def _read_own_factor(archive: NamedArrays, name: str, words: tuple[str, ...]) -> OwnFactor:
    labels, codes = _texts(json_of(archive[_OWN + name])), archive[_CODES + _OWN + name]
    check(codes.dtype.kind == "u" and codes.shape == (len(words),) and codes.max() < len(labels))
    values = zip(words, map(labels.__getitem__, codes.tolist()), strict=True)
    return OwnFactor(name, {word: value for word, value in values if value != UNKNOWN})


def read_frontend(archive: NamedArrays, guessed: Iterable[str], numbering: Numbering) -> Frontend:
    usual = tuple(_read_word_factor(archive, _GUESS, Recipe(x), numbering) for x in guessed)
    cleaning, tagger = (json_of(archive[name]) if name in archive else None for name in _STAGES)
    return Frontend.restore(cleaning, tagger, usual)


def _read_word_factor(
    archive: NamedArrays, prefix: str, recipe: Recipe, numbering: Numbering
) -> WordFactor:
    rest, words = json_of(archive[prefix + recipe.name]), numbering.values[WORD]
    plain = WordFactor.from_json(recipe, [rest["words"], rest["endings"]])
    if not rest["labels"]:
        return plain
    labels, codes = ("", *_texts(rest["labels"])), archive[_CODES + prefix + recipe.name]
    check(codes.dtype.kind == "u" and codes.shape == (1 + LONGEST_ENDING, len(words)))
    check(codes.max() < len(labels))
    known = ByWord(numbering.index[WORD], labels, codes[0], plain.known)
    return WordFactor(recipe, known, _Endings(words, labels, codes[1:], plain.endings))


@dataclass(frozen=True, eq=False)
class _Endings(Mapping[str, str]):
    """They are spelt out when the first unknown word needs them."""

    words: tuple[str, ...]
    labels: tuple[str, ...]
    codes: NDArray[Any]  # row n - 1 is for the last n letters of each word
    others: Mapping[str, str]

    def __getitem__(self, ending: str) -> str:
        return self._spelt[ending]

    def __iter__(self) -> Iterator[str]:
        return iter(self._spelt)

    def __len__(self) -> int:
        return len(self._spelt)

    @cached_property
    def _spelt(self) -> dict[str, str]:
        spelt, words, labels = dict(self.others), self.words, self.labels
        for size, codes in enumerate(self.codes, 1):
            places = np.flatnonzero(codes)
            coded = zip(places.tolist(), codes[places].tolist(), strict=True)
            spelt |= {words[place][-size:]: labels[code] for place, code in coded}
        return spelt


def _spelt_values(factor: WordFactor, words: tuple[str, ...]) -> tuple[str, ...]:
    values = dict.fromkeys(factor.values(words[1:]))
    markers = (END, UNKNOWN) if UNKNOWN in values else (END,)
    for marker in (NULL, UNKNOWN):
        values.pop(marker, None)
    return (*markers, *sorted(values))


def _texts(data: Any) -> tuple[str, ...]:
    check(isinstance(data, list) and set(map(type, data)) == {str})
    return tuple(data)
