"""Extra text: its names, and the choice of its sentences that are most like the training text."""

import re

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import ALL, TRAIN, WORD, Corpus
from flmopt.errors import SpecError

MAX_EXTRA_TEXTS = 8
TEXT_NAME = rf"{TRAIN}|{ALL}|extra\.[1-{MAX_EXTRA_TEXTS}]"
_DISCOUNT = 0.9
_PRIOR_TOKENS = 5  # a short sentence's score is drawn to the mean, as if it had this many more


def extra_name(index: int) -> str:
    return f"extra.{index + 1}"


def checked_text(name: str) -> str:
    if not re.fullmatch(TEXT_NAME, name):
        raise SpecError(f"'{name}' is not a text to count. Use {TRAIN}, {ALL} or one like extra.1.")
    return name


def most_similar(extra: Corpus, train: Corpus, words: int) -> NDArray[np.bool_]:
    """The sentences of `extra` to keep, up to a number of words (Moore and Lewis, 2010).

    A sentence's score is the difference of its cross-entropies under two bigram models: one of the
    training text, and one of a sample of `extra` of the same size.
    """
    if extra.words <= words:
        return np.ones(len(extra), bool)
    index = {word: number for number, word in enumerate(train.columns[WORD].values)}
    size = len(index) + 2  # with one value for all unknown words, and one for the sentence marks
    pairs = _bigrams(extra, index)
    sample = pairs[:: max(extra.words // train.words, 1)]
    distinct, places = np.unique(pairs, return_inverse=True)
    gain = _log_bigram(_bigrams(train, index), distinct, size) - _log_bigram(sample, distinct, size)
    lengths = extra.lengths + 1
    totals = np.add.reduceat(gain[places], np.cumsum(lengths) - lengths)
    scores = (totals + _PRIOR_TOKENS * totals.sum() / lengths.sum()) / (lengths + _PRIOR_TOKENS)
    ranked = np.argsort(-scores, kind="stable")
    kept = np.zeros(len(extra), bool)
    kept[ranked[: max(np.searchsorted(np.cumsum(extra.lengths[ranked]), words, "right"), 1)]] = True
    return kept


def _bigrams(corpus: Corpus, index: dict[str, int]) -> NDArray[np.int64]:
    """One number for each word and sentence end, together with the token before it."""
    unknown, mark = len(index), len(index) + 1
    values, ids = corpus.columns[WORD]
    numbers = np.array([index.get(word, unknown) for word in values], np.int64)[ids]
    tokens = np.insert(numbers, np.append(0, np.cumsum(corpus.lengths)), mark)
    return tokens[:-1] * (mark + 1) + tokens[1:]


def _log_bigram(
    seen: NDArray[np.int64], asked: NDArray[np.int64], size: int
) -> NDArray[np.float64]:
    """ln p of the asked pairs, by absolute discounting towards an add-one unigram."""
    distinct, counts = np.unique(seen, return_counts=True)
    unigram = (np.bincount(seen % size, minlength=size) + 1) / (len(seen) + size)
    totals = np.bincount(distinct // size, counts, size)
    spare = 1 + _DISCOUNT * np.bincount(distinct // size, minlength=size)
    places = np.minimum(np.searchsorted(distinct, asked), len(distinct) - 1)
    kept = np.where(distinct[places] == asked, counts[places] - _DISCOUNT, 0)
    before, word = np.divmod(asked, size)
    return np.asarray(np.log((kept + spare[before] * unigram[word]) / (totals[before] + 1)))
