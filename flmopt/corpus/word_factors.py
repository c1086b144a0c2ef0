"""A user's own factors, each given as a function of the word."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral

import numpy as np

from flmopt.arguments import described
from flmopt.corpus.corpus import BEGIN, END, MAX_FACTORS, NULL, UNKNOWN, WORD, Column, Corpus
from flmopt.corpus.factored import FACTOR_NAME
from flmopt.errors import CorpusError

WordFactors = Mapping[str, Callable[[str], str | int | None]]  # by the factor's name

_MARKERS = frozenset({BEGIN, END, NULL, UNKNOWN})
_KEPT_WORDS = 1 << 20


class WordFunction:
    """A user's function, whose values are checked and made text. It is asked once for a word."""

    def __init__(self, name: str, function: Callable[[str], object]) -> None:
        self._name, self._function = name, function
        self._values = dict.fromkeys(_MARKERS, NULL)

    def __call__(self, word: str) -> str:
        if (value := self._values.get(word)) is None:
            value = self._value(word)
            if len(self._values) < _KEPT_WORDS:
                self._values[word] = value
        return value

    def _value(self, word: str) -> str:
        try:
            value = self._function(word)
        except Exception as cause:
            raise CorpusError(
                f"The function of the factor {self._name} failed on the word '{word}' ({cause!r}). "
                "It must take any word. Let it return None where it has no value."
            ) from cause
        if value is None:
            return NULL
        if not isinstance(value, str | Integral | np.bool_) or value in (BEGIN, END, UNKNOWN):
            raise CorpusError(
                f"The function of the factor {self._name} gave {described(value)} for '{word}'. "
                "Return a label: a string other than <s>, </s> and <unk>, a whole number or None."
            )
        return str(value) or NULL


def with_word_factors(train: Corpus, given: WordFactors | None) -> Corpus:
    """A training text with a column for each function. A model of it keeps the functions."""
    if not given:
        return train
    for name in given:
        if not (re.fullmatch(FACTOR_NAME, name) and name[0].isupper()):
            raise CorpusError(
                f"'{name}' cannot name a factor. Start with a capital letter, and use only "
                "letters, digits and _, as in LEN."
            )
        if name in train.columns:
            raise CorpusError(
                f"{train.name}: has the factor {name} already (it has {', '.join(train.factors)}). "
                "Give your function another name."
            )
    if len(train.columns) + len(given) > MAX_FACTORS:
        raise CorpusError(f"The limit is {MAX_FACTORS} factors. Give fewer functions.")
    functions = {name: WordFunction(name, given[name]) for name in sorted(given)}
    return replace(with_columns(train, functions), functions={**train.functions, **functions})


def with_columns(corpus: Corpus, functions: Mapping[str, Callable[[str], str]]) -> Corpus:
    """The corpus with each function's values, in place of any column of that name."""
    if not functions:
        return corpus
    words, ids = corpus.columns[WORD]
    added = {name: Column.of(list(map(own, words)), ids) for name, own in functions.items()}
    return replace(corpus, columns={**corpus.columns, **added})
