"""The one mixer: members get weights that depend on the context, and caches add their own mass.

p = (Σ_members softmax(A x)_m p_m + Σ_caches score_c) / (1 + Σ_caches mass_c)
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import WORD
from flmopt.kernels import ZERO, Floats, Ints, Singles, exp, vector_kernel
from flmopt.lm.component import Component
from flmopt.lm.contexts import (
    LOG_DISTINCT,
    LOG_TOTAL,
    Context,
    context_statistics,
    statistics,
    table_of,
)
from flmopt.lm.counts import Table
from flmopt.lm.lookups import Lookups, joined
from flmopt.lm.queries import Queries
from flmopt.lm.stages import PLACES, Batch, Stage
from flmopt.lm.tuning import NO_GRADIENT, Parameter, Prior, Scorer

LAST_PLACE = 40  # x does not tell later places in a sentence apart
_BIAS, _SLOPE = Parameter(0, spread=1.5), Parameter(0, spread=0.6)
_BLOCK = 256


@dataclass(frozen=True)
class Mixer:
    """x is 1, two terms for the place in the sentence, and three statistics of each context.

    The parameters are a row of A for each member, then those of each cache.
    """

    contexts: tuple[Context, ...] = ()
    caches: tuple[Component, ...] = ()

    @property
    def width(self) -> int:
        return 3 + 3 * len(self.contexts)

    @property
    def tables(self) -> list[Table]:
        own = [table_of(context, WORD) for context in self.contexts]
        return own + [table for cache in self.caches for table in cache.tables]

    def prior(self, members: int) -> Prior:
        weights = Prior.of([_BIAS, *[_SLOPE] * (self.width - 1)] * members)
        return Prior.join([weights, *(cache.prior for cache in self.caches)])

    def split(self, parameters: Floats) -> tuple[Floats, list[Floats]]:
        """A, and the parameters of each cache."""
        stop, by_cache = len(parameters), list[Floats]()
        for cache in reversed(self.caches):
            start = stop - len(cache.prior.mean)
            by_cache, stop = [parameters[start:stop], *by_cache], start
        return parameters[:stop].reshape(-1, self.width), by_cache

    def features(self, queries: Queries) -> Singles:
        """x for each event."""

        def mixer_features(contexts: tuple[Context, ...]) -> Singles:
            rows = _place_features(queries.events.offsets[queries.events.rows])
            for context in contexts:
                rows += _context_features(context, statistics(queries, table_of(context, WORD)))
            return np.array(rows, np.float32)

        return queries.memo.get(mixer_features, self.contexts)

    def on(self, queries: Queries) -> "Mixing":
        scorers = [cache.scorer(queries) for cache in self.caches]
        masses = [cache.mass(queries) for cache in self.caches]
        return Mixing(self, self.features(queries), scorers, masses)

    def stage(
        self, lookups: Lookups, weights: Floats, owners: Sequence[int], rows: Sequence[int]
    ) -> Stage:
        """`owners` has each part's member, and `rows` the row of each part's and cache's scores."""
        ids, features = [PLACES], [_place_features(np.arange(LAST_PLACE + 1))]
        for context in self.contexts:
            table = table_of(context, WORD)
            stats = context_statistics(lookups.queries.counts, table)
            ids += lookups.ids(table.pattern[:-1])
            features.append(_context_features(context, stats))
        by_id = joined(ids, [np.array(own, np.float32).T for own in features])
        places = np.array(owners, np.int32), np.array(rows, np.int32)
        return Stage(_mix_steps, _MixerTables(*by_id, *places, weights.copy()))


def _place_features(places: NDArray[Any]) -> list[NDArray[Any]]:
    places = np.minimum(places, LAST_PLACE)
    return [np.ones(len(places)), places == 0, np.log1p(places) / 2 - 1]


def _context_features(context: Context, stats: Singles) -> list[NDArray[Any]]:
    centre = 1.5 / len(context) ** 2  # about their means, so that tuning is easier
    seen = (stats[LOG_TOTAL] > 0) - 1 / len(context)
    return [seen, stats[LOG_TOTAL] - centre, stats[LOG_DISTINCT] - centre]


class Mixed(NamedTuple):
    p: Floats
    gradient: Floats  # of Σ log p, by the mixer's parameters
    shares: Floats  # of each event's probability, for each member


class Mixing(NamedTuple):
    """A mixer on a set of events."""

    mixer: Mixer
    features: Singles
    scorers: Sequence[Scorer]  # of the caches
    masses: Sequence[Scorer]

    def mix(self, p: Floats, parameters: Floats, low: int, high: int, gradient: bool) -> Mixed:
        """Mix the events from `low` to `high`. `p` has each member's probabilities of them."""
        weights, by_cache = self.mixer.split(parameters)
        caches = list(zip(self.scorers, self.masses, by_cache, strict=True))
        scores = [scorer(own, low, high, NO_GRADIENT)[0] for scorer, _, own in caches]
        masses = [mass(own, low, high, NO_GRADIENT)[0] for _, mass, own in caches]
        added, whole = sum(scores, np.zeros(high - low)), sum(masses, 1.0)
        score, by_weights, shares = _mix(self.features, low, p, added, weights, gradient)
        slopes = [by_weights.ravel()]
        for i, (scorer, mass, own) in enumerate(caches if gradient else ()):
            by_score = scorer(own, low, high, score - scores[i])[1]
            slopes.append(by_score - mass(own, low, high, whole - masses[i])[1])
        return Mixed(score / whole, np.concatenate(slopes), shares)

    def scorer(self, p: Floats) -> Scorer:
        """The mixture of members that are fixed, as a function of the mixer's parameters."""

        def score(parameters: Floats, low: int, high: int, rest: Floats) -> tuple[Floats, Floats]:
            return self.mix(p[:, low:high].copy(), parameters, low, high, len(rest) > 0)[:2]

        return score


@vector_kernel
def _mix(
    x: Singles, low: int, p: Floats, added: Floats, weights: Floats, with_gradient: bool
) -> tuple[Floats, Floats, Floats]:
    """Σ_m softmax(weights · x)_m p_m + added, for the events from column `low` of x on.

    Also gives the gradient of the sum of its logarithms, and each member's share of it.
    """
    members, events = p.shape
    result, gradient, shares = np.empty(events), np.zeros(weights.shape), np.empty(p.shape)
    width = min(_BLOCK, events)
    mixed, scale, slope = np.empty(width), np.empty(width), np.empty(width)
    for at in range(0, events, _BLOCK):
        n = min(_BLOCK, events - at)
        for i in range(n):
            mixed[i] = scale[i] = 0.0
        for m in range(members):
            share, own = shares[m, at : at + n], p[m, at:]
            _exp_linear(share, x, low + at, weights[m])
            for i in range(n):
                scale[i] += share[i]
                mixed[i] += share[i] * own[i]
        out, extra = result[at:], added[at:]
        for i in range(n):
            mixed[i] /= scale[i]
            out[i] = mixed[i] + extra[i]
            scale[i] = 1 / (scale[i] * out[i])
        for m in range(members if with_gradient else 0):
            share, own = shares[m, at:], p[m, at:]
            for i in range(n):
                slope[i] = share[i] * scale[i] * (own[i] - mixed[i])
                share[i] *= scale[i] * own[i]
            for k in range(len(x)):
                feature, by_feature = x[k, low + at :], 0.0
                for i in range(n):
                    by_feature += slope[i] * feature[i]
                gradient[m, k] += by_feature
    return result, gradient, shares


@vector_kernel
def _exp_linear(out: Floats, x: Singles, start: int, weights: Floats) -> None:
    """Fill `out` with exp(weights · x), from column `start` of x on."""
    for i in range(len(out)):
        out[i] = 0.0
    for k in range(len(x)):
        feature, weight = x[k, start:], weights[k]
        for i in range(len(out)):
            out[i] += weight * feature[i]
    for i in range(len(out)):
        out[i] = exp(out[i])


class _MixerTables(NamedTuple):
    lines: Ints  # of the place and each context. The last row serves a late place or a new context.
    features: Singles
    owners: Ints
    rows: Ints  # a cache's masses are in the row after its scores
    weights: Floats


@vector_kernel
def _mix_steps(tables: Sequence[_MixerTables], batch: Batch, scores: Floats) -> None:
    (lines, features, owners, rows, weights), found = tables[0], batch.found
    steps, size = scores.shape[1], features.shape[1]
    x, p = np.empty((size * len(lines), steps), np.float32), np.ones((len(weights), steps))
    added, whole = np.zeros(steps), np.ones(steps)
    for i in range(steps):
        for k in range(len(lines)):
            own, first, last = found[lines[k, 0], i], lines[k, 1], lines[k, 2]
            for j in range(size):
                x[size * k + j, i] = features[min(first + own, last) if own >= 0 else last, j]
        for part, member in enumerate(owners):
            p[member, i] *= scores[rows[part], i]
        for row in rows[len(owners) :]:
            added[i] += scores[row, i]
            whole[i] += scores[row + 1, i]
    mixed = _mix(x, ZERO, p, added, weights, ZERO > 0)[0]
    for i in range(steps):
        scores[0, i] = mixed[i] / whole[i]
