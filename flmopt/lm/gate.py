"""Mixing members with weights that depend on the context, and adding the sentence cache.

    p = (Σ_m softmax(A x)_m p_m + Σ_k a_k hits_k) / (1 + Σ_k a_k words_k)

The sentence's earlier words fall into kinds k by their frequency and distance. `words` counts
those of each kind, and `hits` those that equal the target.
"""

import math
from dataclasses import dataclass

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Floats, Ints, Singles, exp, kernel, vector_kernel
from flmopt.lm.contexts import LOG_DISTINCT, LOG_TOTAL, Context, statistics, table_of
from flmopt.lm.counts import Table, pair_pattern
from flmopt.lm.events import MAX_LAG, Parent
from flmopt.lm.queries import Queries
from flmopt.lm.tuning import Prior, free

_SHARES = np.array([3e-5, 3e-4, 3e-3])  # of the training text: the bounds between frequencies
_DISTANCES = np.array([1, 2, 10])  # the last lag of each distance
KINDS = (len(_SHARES) + 1) * (len(_DISTANCES) + 1)
_UNIGRAM = Table(pair_pattern((), WORD))
_BLOCK = 256


@dataclass(frozen=True)
class Gate:
    """x is 1, two terms for the place in the sentence, and three statistics of each context.

    The parameters are a row of A for each member, then log a for each kind if there is a cache.
    """

    contexts: tuple[Context, ...]
    cache: bool

    @property
    def width(self) -> int:
        return 3 + 3 * len(self.contexts)

    @property
    def tables(self) -> list[Table]:
        return [table_of(context, WORD) for context in self.contexts] + [_UNIGRAM] * self.cache

    def prior(self, members: int) -> Prior:
        row = [free(0, 1.5)] + [free(0, 0.6)] * (self.width - 1)
        kinds = [
            free(rare + far, 2) for rare in (-5, -5.5, -6.5, -8.5) for far in (-0.5, 0, 0, -0.5)
        ]
        return Prior.of(row * members + kinds * self.cache)

    def inputs(self, queries: Queries) -> tuple[Singles, Singles]:
        """x, and the cache's `words` and `hits`, for each event."""

        def prepare(gate: Gate) -> tuple[Singles, Singles]:
            offsets = queries.events.offsets[queries.events.rows]
            rows = [np.ones(len(offsets)), offsets == 0, np.log1p(np.minimum(offsets, 40)) / 2 - 1]
            for context in gate.contexts:
                stats = statistics(queries, table_of(context, WORD))
                centre = 1.5 / len(context) ** 2
                seen = (stats[LOG_TOTAL] > 0) - 1 / len(context)
                rows += seen, stats[LOG_TOTAL] - centre, stats[LOG_DISTINCT] - centre
            empty = np.empty((2, 0, len(offsets)), np.float32)
            return np.array(rows, np.float32), _cache_inputs(queries) if gate.cache else empty

        return queries.memo.get(prepare, self)


def _cache_inputs(queries: Queries) -> Singles:
    events, counts = queries.events, queries.counts.counts(_UNIGRAM)
    seen = queries.counts.level(_UNIGRAM.pattern).values
    bounds = np.maximum(_SHARES * counts.sum(), [1, 3, 9])
    rarity = np.searchsorted(bounds, np.bincount(seen, counts, events.sizes[WORD]))
    distance = np.searchsorted(_DISTANCES, np.arange(MAX_LAG + 1))
    kinds = (rarity * (len(_DISTANCES) + 1)).astype(np.int32), distance.astype(np.int32)
    targets = events.column(Parent(WORD, 0))
    return _earlier_words(events.columns[WORD], events.offsets, events.rows, targets, *kinds)


@kernel
def _earlier_words(
    words: Ints, offsets: Ints, rows: Ints, targets: Ints, by_word: Ints, by_lag: Ints
) -> Singles:
    tallies = np.zeros((2, KINDS, len(rows)), np.float32)
    for i, row in enumerate(rows):
        for lag in range(1, min(offsets[row], MAX_LAG) + 1):
            word = words[row - lag]
            if word >= 0:
                kind = by_word[word] + by_lag[lag]
                tallies[0, kind, i] += 1
                tallies[1, kind, i] += word == targets[i]
    return tallies


@vector_kernel
def mix(
    x: Singles,
    cache: Singles,
    p: Floats,
    first: int,
    parameters: Floats,
    low: int,
    high: int,
    rest: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Mix the members' probabilities `p`, whose first column is the event `first`.

    Returns the mixture's probabilities, the gradient of their logarithms' sum, and the share of
    each event's probability that each member gives.
    """
    members, width, kinds = len(p), len(x), cache.shape[1]
    result, gradient = np.empty(high - low), np.zeros(len(parameters))
    parts = np.empty((members, high - low))
    mixed, total, slope = np.empty(_BLOCK), np.empty(_BLOCK), np.empty(_BLOCK)
    for start in range(low, high, _BLOCK):
        n, at = min(_BLOCK, high - start), start - low
        out = result[at : at + n]
        for i in range(n):
            mixed[i] = total[i] = 0.0
        for m in range(members):
            share, own = parts[m, at : at + n], p[m, start - first :]
            for i in range(n):
                share[i] = 0.0
            for k in range(width):
                _add_scaled(share, x[k, start:], parameters[m * width + k])
            for i in range(n):
                share[i] = exp(share[i])
                total[i] += share[i]
                mixed[i] += share[i] * own[i]
        for i in range(n):
            out[i] = mixed[i] = mixed[i] / total[i]
            slope[i] = 1.0
        for k in range(kinds):
            a = math.exp(parameters[members * width + k])
            _add_scaled(slope[:n], cache[0, k, start:], a)
            _add_scaled(out, cache[1, k, start:], a)
        for i in range(n):
            total[i] = 1 / (total[i] * out[i])
            out[i], slope[i] = out[i] / slope[i], 1 / slope[i]
        if len(rest) == 0:
            continue
        for k in range(kinds):
            words, hits, by_kind = cache[0, k, start:], cache[1, k, start:], 0.0
            for i in range(n):
                by_kind += slope[i] * (hits[i] / out[i] - words[i])
            gradient[members * width + k] += by_kind * math.exp(parameters[members * width + k])
        for m in range(members):
            share, own = parts[m, at:], p[m, start - first :]
            for i in range(n):
                slope[i] = share[i] * total[i] * (own[i] - mixed[i])
                share[i] *= total[i] * own[i]
            for k in range(width):
                feature, by_feature = x[k, start:], 0.0
                for i in range(n):
                    by_feature += slope[i] * feature[i]
                gradient[m * width + k] += by_feature
    return result, gradient, parts


@vector_kernel
def _add_scaled(total: Floats, row: Singles, scale: float) -> None:
    for i in range(len(total)):
        total[i] += scale * row[i]
