"""The probability that the next word is outside the vocabulary, given the word before it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Floats, Ints
from flmopt.lm.events import ABSENT, END_NUMBER, Events, Parent

PARTS = 10  # of the training text. A word that only one of them has stands for an unknown word.
PRIOR_WORDS = 1.5  # a history's rate starts from the mean, as if this many unknown words showed it
_LEAST, _MOST = 1e-6, 0.75


class UnknownRate(NamedTuple):
    """A rate for each previous word, then for `<s>` and for an unknown word; or one for all.

    What a model gives to its own `<unk>` is not part of the rate.
    """

    rates: NDArray[np.float16]

    @classmethod
    def of(cls, rates: Floats) -> "UnknownRate":
        return cls(np.clip(rates, _LEAST, _MOST).astype(np.float16))

    @classmethod
    def fit(cls, train: Events, unk: int, by_history: bool) -> "UnknownRate":
        """`unk` is the number of the word `<unk>`, or ABSENT."""
        size, words = train.sizes[WORD], train.columns[WORD]
        is_new = _new_words(words, size)
        hits, totals = np.zeros((2, size + 2), int)
        for chunk in train.chunks():
            previous = np.where(is_new[chunk.rows - 1], size + 1, _previous(chunk))
            hits += np.bincount(previous[is_new[chunk.rows]], minlength=size + 2)
            totals += np.bincount(previous, minlength=size + 2)
        mean = (hits.sum() + 0.5) / (len(train) + 1)
        scale = _share_left(words, size, unk, mean)
        if not by_history:
            return cls.of(np.array([scale * mean]))
        return cls.of(scale * (hits + PRIOR_WORDS) / (totals + PRIOR_WORDS / mean))

    @classmethod
    def guess(cls, unigrams: Floats, unk: int) -> "UnknownRate":
        """One rate, for a model whose training text is lost.

        By Good and Turing, unknown words are as likely as the words that were seen once. By Zipf's
        law, those are the rarer half of the vocabulary.
        """
        rare = np.sort(unigrams)[: len(unigrams) // 2].sum(keepdims=True)
        return cls.of(rare if unk == ABSENT else rare - unigrams[unk])

    @classmethod
    def restore(cls, rates: NDArray[Any], words: int) -> "UnknownRate":
        """Raises ValueError if the rates are not valid."""
        if rates.shape not in ((1,), (words + 2,)) or not ((rates > 0) & (rates < 1)).all():
            raise ValueError
        return cls.of(rates)

    def probabilities(self, events: Events) -> Floats:
        previous = _previous(events) if len(self.rates) > 1 else np.zeros_like(events.rows)
        return self.rates[previous].astype(float)


def _new_words(words: Ints, size: int) -> NDArray[np.bool_]:
    """Whether each token would be unknown to a model of the other parts of the text.

    Whole parts are held out because a rare word tends to recur in neighbouring sentences.
    """
    if (words == ABSENT).any():  # the vocabulary was given, so the text has unknown words itself
        return np.asarray(words == ABSENT)
    parts = np.zeros(size, np.int32)
    for part in np.array_split(words, PARTS):
        parts += np.bincount(part, minlength=size) > 0
    return np.asarray((parts == 1)[words] & (words != END_NUMBER))


def _share_left(words: Ints, size: int, unk: int, rate: float) -> float:
    """How much of the rate of new words neither `<unk>` nor a larger vocabulary takes.

    By Zipf's law, twice the vocabulary leaves half as many words unknown.
    """
    if (words == ABSENT).any():
        return 1.0
    seen = np.zeros(size, bool)
    seen[words] = True
    taken = np.count_nonzero(words == unk) / len(words)
    return float(np.count_nonzero(seen) / size - taken / rate)


def _previous(events: Events) -> Ints:
    return events.column(Parent(WORD, 1), unknown=events.sizes[WORD] + 1)
