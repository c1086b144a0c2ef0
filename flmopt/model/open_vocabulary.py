"""What makes a model a distribution over all strings, and not only over its vocabulary.

With u the rate of unknown words after a history, a known word has (1 − u) times the model's
probability, and an unknown word has u times the probability of its spelling.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import END, UNKNOWN, WORD, Column, Corpus
from flmopt.kernels import Floats
from flmopt.lm.events import Events
from flmopt.lm.spelling import Spelling
from flmopt.lm.unknown_rate import UnknownRate

# Where a model predicts <unk>, this share of it is for that very string. The rest is added to u.
_LITERAL_SHARE = 0.1
_KEPT_SPELLINGS = 1 << 17


@dataclass(frozen=True)
class OpenVocabulary:
    known: frozenset[str]
    spelling: Spelling
    rate: UnknownRate
    _spelled: dict[str, float] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def of(cls, vocabulary: Sequence[str], rate: UnknownRate) -> "OpenVocabulary":
        return cls(frozenset(vocabulary), Spelling(vocabulary), rate)

    def logprobs(self, events: Events, closed: Floats, words: Column) -> Floats:
        """The open log10 probabilities of events, from their closed ones and their words."""
        rate = self.rate.probabilities(events)
        logprobs = closed + np.log10(1 - rate)
        is_unknown = self.unknown(words)
        mass = rate[is_unknown]
        if UNKNOWN in self.known:
            mass += (1 - _LITERAL_SHARE) * 10 ** logprobs[is_unknown]
            is_literal = np.array([word == UNKNOWN for word in words.values], bool)[words.ids]
            logprobs[is_literal] += np.log10(_LITERAL_SHARE)
        if is_unknown.any():
            types, ids = np.unique(words.ids[is_unknown], return_inverse=True)
            spelled = self.spelling.logprobs([words.values[i] for i in types.tolist()])
            logprobs[is_unknown] = np.log10(mass) + spelled[ids]
        return logprobs

    def logprob(self, previous: int, closed: float, word: str) -> float:
        """`logprobs` for one step. `previous` is the place of its history among the rates."""
        rates = self.rate.rates
        rate = float(rates[previous if len(rates) > 1 else 0])
        logprob = closed + math.log10(1 - rate)
        if word in self.known:
            return logprob + math.log10(_LITERAL_SHARE) if word == UNKNOWN else logprob
        if UNKNOWN in self.known:
            rate += (1 - _LITERAL_SHARE) * 10**logprob
        if (spelled := self._spelled.get(word)) is None:
            if len(self._spelled) >= _KEPT_SPELLINGS:
                self._spelled.clear()
            spelled = self._spelled[word] = float(self.spelling.logprobs([word])[0])
        return math.log10(rate) + spelled

    def unknown(self, words: Column) -> NDArray[np.bool_]:
        return np.array([word not in self.known for word in words.values], bool)[words.ids]


def event_words(corpus: Corpus) -> Column:
    """The words of a corpus, with `</s>` after each sentence."""
    values, ids = corpus.columns[WORD]
    return Column((*values, END), np.insert(ids, np.cumsum(corpus.lengths), len(values)))
