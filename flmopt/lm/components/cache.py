"""Caches: a word that occurred a short while ago is likely to occur again.

Earlier words fall into bins, for example by their frequency and distance, and bin k has a tuned
weight a_k. A cache gives the target Σ a_k hits_k out of a mass of Σ a_k words_k, where `words`
counts the earlier words of each bin and `hits` those of them that equal the target.
"""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.kernels import ZERO, Floats, Ints, Singles, kernel, vector_kernel
from flmopt.lm.component import Component, register
from flmopt.lm.counts import Table, pair_pattern
from flmopt.lm.events import MAX_LAG, Parent
from flmopt.lm.lookups import Lookups
from flmopt.lm.queries import Queries
from flmopt.lm.stages import PLACES, STOPS, TARGETS, Batch, Stage
from flmopt.lm.steps import Next, Program, Stepper, StepScorer, scored
from flmopt.lm.tuning import Parameter, Prior, Scorer

WORDS, HITS = range(2)
UNIGRAM = Table(pair_pattern((), WORD))

_SHARES = np.array([3e-5, 3e-4, 3e-3])  # of the training text: the bounds between frequency bands
_LEAST_COUNTS = np.array([1, 3, 9])  # the same bounds in a small text
_DISTANCES = np.array([1, 2, 10])  # the last lag of each distance
_LOG_WEIGHT_BY_BAND, _LOG_WEIGHT_BY_DISTANCE = (-5, -5.5, -6.5, -8.5), (-0.5, 0, 0, -0.5)
_BINS = len(_LOG_WEIGHT_BY_BAND) * len(_LOG_WEIGHT_BY_DISTANCE)


class Cache(Component):
    """The parameters are log a for each bin."""

    normalised = False
    child, given, contexts = WORD, None, ()

    @property
    def tables(self) -> list[Table]:
        return [UNIGRAM]

    @abstractmethod
    def tallies(self, queries: Queries) -> Singles:
        """WORDS and HITS, for each bin and event."""

    def scorer(self, queries: Queries) -> Scorer:
        return partial(weighted_sum, self._kept_tallies(queries)[HITS])

    def mass(self, queries: Queries) -> Scorer:
        return partial(weighted_sum, self._kept_tallies(queries)[WORDS])

    def stepper(self, lookups: Lookups, parameters: Floats) -> Stepper:
        size, step = lookups.queries.events.sizes[WORD], self.step_scorer(lookups, parameters)

        def distribution(after: Next) -> Floats:
            words, scores = np.unique(after.event.columns[WORD][:-1]), np.zeros(size)
            if len(words := words[words >= 0]):
                scores[words] = (
                    step.on(after.batch_to(words))[0]
                    if isinstance(step, Program)
                    else scored(self.scorer, parameters, after.asking(words))
                )
            return scores

        return Stepper(step, distribution)

    def step_scorer(self, lookups: Lookups, parameters: Floats) -> StepScorer:
        """The scores and the masses of steps."""
        return super().stepper(lookups, parameters).scores

    def to_json(self, parameters: Floats) -> dict[str, Any]:
        return {"kind": self.kind, "log_weights": parameters.tolist()}

    @classmethod
    def from_json(cls, data: Any) -> tuple["Cache", list[float]]:
        return cls(), list(data["log_weights"])

    def describe(self) -> list[str]:
        return [f"With a {self.title}"]

    def _kept_tallies(self, queries: Queries) -> Singles:
        def cache_tallies(cache: Cache) -> Singles:
            return cache.tallies(queries)

        return queries.memo.get(cache_tallies, self)


@register
@dataclass(frozen=True)
class SentenceCache(Cache):
    """Four frequency bands times four distances, with rare words and short distances first."""

    kind, title = "sentence-cache", "cache of the sentence's earlier words"

    @property
    def lookback(self) -> int:
        return MAX_LAG

    @cached_property
    def prior(self) -> Prior:
        means = np.add.outer(_LOG_WEIGHT_BY_BAND, _LOG_WEIGHT_BY_DISTANCE).ravel()
        return Prior.of([Parameter(mean, spread=2) for mean in means])

    def tallies(self, queries: Queries) -> Singles:
        events = queries.events
        text = events.columns[WORD], events.offsets, events.rows
        return _earlier_words(*text, events.column(Parent(WORD, 0)), *self._bins(queries))

    def step_scorer(self, lookups: Lookups, parameters: Floats) -> StepScorer:
        fixed = *self._bins(lookups.queries), parameters, lookups.factors.index(WORD)
        return Program.of(lookups, Stage(_step_sentence, fixed), width=2)

    def _bins(self, queries: Queries) -> tuple[Ints, Ints]:
        """An earlier word's share of its bin's number, by the word and by its lag."""
        bands = frequency_bands(queries, _SHARES, _LEAST_COUNTS)
        by_lag = np.searchsorted(_DISTANCES, np.arange(MAX_LAG + 1))
        return bands * np.int32(len(_DISTANCES) + 1), by_lag.astype(np.int32)


def frequency_bands(queries: Queries, shares: Floats, least_counts: Ints) -> Ints:
    """Each word's band, from 0 for the rarest.

    A bound between bands is a share of the training text, or its least count if that is larger.
    """
    seen, counts = queries.counts.level(UNIGRAM.pattern).values, queries.counts.counts(UNIGRAM)
    by_word = np.bincount(seen, counts, queries.events.sizes[WORD])
    bounds = np.maximum(shares * by_word.sum(), least_counts)
    return np.searchsorted(bounds, by_word).astype(np.int32)


@kernel
def _earlier_words(
    words: Ints, offsets: Ints, rows: Ints, targets: Ints, by_word: Ints, by_lag: Ints
) -> Singles:
    """The sentence's tallies. An earlier word's bin is the sum of its `by_word` and `by_lag`."""
    tallies = np.zeros((2, _BINS, len(rows)), np.float32)
    for i, row in enumerate(rows):
        for lag in range(1, min(offsets[row], MAX_LAG) + 1):
            word = words[row - lag]
            if word >= 0:
                place = by_word[word] + by_lag[lag]
                tallies[WORDS, place, i] += 1
                tallies[HITS, place, i] += word == targets[i]
    return tallies


@vector_kernel
def weighted_sum(
    tallies: Singles, log_weights: Floats, low: int, high: int, rest: Floats
) -> tuple[Floats, Floats]:
    """The `Scorer` of Σ a_k tallies_k."""
    total, gradient = np.zeros(high - low), np.zeros(len(log_weights))
    for k in range(len(tallies)):
        weight, tally = math.exp(log_weights[k]), tallies[k, low:]
        for i in range(len(total)):
            total[i] += weight * tally[i]
    slope = np.empty(min(len(rest), len(total)))
    for i in range(len(slope)):
        slope[i] = 1 / (total[i] + rest[i])
    for k in range(len(tallies) if len(slope) else 0):
        tally, by_weight = tallies[k, low:], 0.0
        for i in range(len(slope)):
            by_weight += slope[i] * tally[i]
        gradient[k] = by_weight * math.exp(log_weights[k])
    return total, gradient


@vector_kernel
def _weigh(tallies: Singles, log_weights: Floats, scores: Floats) -> None:
    """Set the first row to the score of each step, and the second to its mass."""
    steps = tallies.shape[2]
    for row, kind in enumerate((HITS, WORDS)):
        sums = weighted_sum(tallies[kind], log_weights, ZERO, steps, log_weights[:0])[0]
        for i in range(steps):
            scores[row, i] = sums[i]


@kernel
def _step_sentence(
    tables: Sequence[tuple[Ints, Ints, Floats, int]], batch: Batch, scores: Floats
) -> None:
    """The sentence cache's stage. `factor` is the word's column of the text."""
    (by_word, by_lag, log_weights, factor), text, found = tables[0], batch.text, batch.found
    words, offsets = np.empty(len(text), np.int32), np.empty(len(text), np.int32)
    targets = np.empty(found.shape[1], np.int32)
    for i, stop in enumerate(found[STOPS]):
        targets[i], offsets[stop] = text[found[TARGETS, i], factor], found[PLACES, i]
        for position in range(stop - found[PLACES, i], stop):
            words[np.uint32(position)] = text[np.uint32(position), factor]
    tallies = _earlier_words(words, offsets, found[STOPS], targets, by_word, by_lag)
    _weigh(tallies, log_weights, scores)


@kernel
def weigh_tallies(tables: Sequence[tuple[Floats]], batch: Batch, scores: Floats) -> None:
    """A stage that gives a cache's scores and masses. An earlier stage has left its tallies in the
    rows after these two.
    """
    log_weights = tables[0][0]
    tallies = scores[2 : 2 + 2 * len(log_weights)].astype(np.float32)
    _weigh(tallies.reshape((2, len(log_weights), scores.shape[1])), log_weights, scores)
