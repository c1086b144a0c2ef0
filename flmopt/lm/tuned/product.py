"""A node whose children are multiplied, each raised to a tuned power.

A child is one context's counts, smoothed towards the unigram u. Its ratio to u is the same for all
values that the context has not seen, so only seen pairs need work:

    log p(v) = e log u(v) + Σ_children that saw v [(a + b log T) r + s log c + t] − log Z
    r = log(1 + (c − D) / ((θ + D q) u(v)))

Z sums over the classes, or over the words of one class, so it is cheap.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from flmopt.kernels import Floats, Ints, Singles, exp, vector_kernel
from flmopt.lm.counts import Table
from flmopt.lm.events import Parent
from flmopt.lm.queries import Queries
from flmopt.lm.trie import sort_rows
from flmopt.lm.tuned.contexts import Context, table_of
from flmopt.lm.tuned.fit import Prior, Scorer, free

CHILD_SIZE = 4
_DISCOUNT, _STRENGTH = 0.7, 3.0
_PAIRS_PER_NODE = 30  # as many pairs take the time of one node of a graph


class _Unigram(NamedTuple):
    """The child's values, arranged so that each class is one run."""

    place: Ints  # of each value
    bounds: Ints  # of each class
    u: Floats  # by place


class _Child(NamedTuple):
    spans: Ints  # the first and last pair of each event's context, for each trigger
    places: Ints
    features: Singles  # r and log c of each pair
    log_total: Singles  # for each span


@dataclass(frozen=True)
class Product:
    """Predicts `child`, within the target's class of the factor `given` if there is one.

    The parameters are e, then a, b, s and t for each context.
    """

    child: str
    given: str | None
    contexts: tuple[Context, ...]

    @cached_property
    def tables(self) -> list[Table]:
        return [table_of(context, self.child, self.given) for context in ((), *self.contexts)]

    @cached_property
    def rows(self) -> dict[Hashable, int]:
        """The name and length of each run of parameters."""
        return {None: 1, **dict.fromkeys(self.contexts, CHILD_SIZE)}

    @cached_property
    def prior(self) -> Prior:
        power = (1 + len(self.contexts)) ** -0.6  # children repeat what others say
        child = [free(power, 0.2), free(0, 0.15), free(0, 0.15), free(0, 0.3)]
        return Prior.of([free(1.05, 0.2), *child * len(self.contexts)])

    def work(self, queries: Queries) -> float:
        """The cost of scoring one event, in nodes."""
        bounds, pairs = self._unigram(queries).bounds, 0.0
        for table in self.tables[1:]:
            reach = queries.reach(table.path)
            pairs += np.diff(reach.starts)[reach.context[reach.context >= 0]].sum()
        pairs += np.diff(bounds)[self._groups(queries)].sum()
        return len(self.tables) + float(pairs) / len(queries.events) / _PAIRS_PER_NODE

    def scorer(self, queries: Queries) -> Scorer:
        unigram = self._unigram(queries)

        def prepare(table: Table) -> _Child:
            reach, counts = queries.reach(table.path), queries.reached_counts(table)
            pairs = reach.starts, reach.values, counts
            return _Child(*_features(reach.context, *pairs, unigram.place, unigram.u))

        children = [queries.cache.get(prepare, table) for table in self.tables[1:]]
        events = len(queries.events)
        offsets = np.cumsum([0, *(len(child.places) for child in children)], dtype=np.int32)
        slots = [len(child.spans) // events for child in children]
        owners = np.repeat(np.arange(len(children), dtype=np.int32), slots)
        spans, places, features, log_totals = map(np.concatenate, zip(*children, strict=True))
        target = unigram.place[queries.events.column(Parent(self.child, 0))]
        base = np.log(unigram.u), unigram.bounds, self._groups(queries), target
        return partial(_score, *base, owners, offsets, spans, log_totals, places, features)

    def _groups(self, queries: Queries) -> Ints:
        events = queries.events
        return events.column(Parent(self.given, 0)) if self.given else queries.ids(())

    def _unigram(self, queries: Queries) -> _Unigram:
        def arrange(table: Table) -> _Unigram:
            size = queries.events.sizes[self.child]
            classes = queries.events.classes[self.given] if self.given else np.zeros(size, np.int32)
            order, bounds = sort_rows(classes, int(classes.max()) + 1)
            seen = queries.counts.level(table.path).values
            counts = np.bincount(seen, queries.counts.counts(table), size) + 0.1
            u = counts / np.bincount(classes, counts)[classes]
            return _Unigram(np.argsort(order).astype(np.int32), bounds, u[order])

        return queries.cache.get(arrange, self.tables[0])


@vector_kernel
def _features(
    contexts: Ints, starts: Ints, values: Ints, counts: Ints, place: Ints, u: Floats
) -> tuple[Ints, Ints, Singles, Singles]:
    places, features = np.empty(len(values), np.int32), np.empty((len(values), 2), np.float32)
    by_context = np.empty(len(starts), np.float32)
    for context in range(len(starts) - 1):
        mass, total = _STRENGTH + _DISCOUNT * (starts[context + 1] - starts[context]), 0
        for pair in range(starts[context], starts[context + 1]):
            count, places[pair] = counts[pair], place[values[pair]]
            features[pair, 0] = math.log(1 + (count - _DISCOUNT) / (mass * u[places[pair]]))
            features[pair, 1] = math.log(count) if count > 1 else 0.0
            total += count
        by_context[context] = math.log(1 + total) / 3 - 1
    spans, log_total = np.zeros((len(contexts), 2), np.int32), np.zeros(len(contexts), np.float32)
    for event, context in enumerate(contexts):
        if context >= 0:
            spans[event, 0], spans[event, 1] = starts[context], starts[context + 1]
            log_total[event] = by_context[context]
    return spans, places, features, log_total


@vector_kernel
def _score(
    log_u: Floats,
    bounds: Ints,
    groups: Ints,
    target: Ints,
    owners: Ints,
    offsets: Ints,
    spans: Ints,
    log_totals: Singles,
    places: Ints,
    features: Singles,
    parameters: Floats,
    low: int,
    high: int,
    rest: Floats,
) -> tuple[Floats, Floats]:
    result, gradient, z = np.empty(high - low), np.zeros(len(parameters)), np.empty(len(log_u))
    for event in range(low, high):
        first, stop = np.uint32(bounds[groups[event]]), np.uint32(bounds[groups[event] + 1])
        for v in range(first, stop):
            z[v] = parameters[0] * log_u[v]
        for slot, child in enumerate(owners):
            at, k, offset = slot * len(target) + event, 1 + CHILD_SIZE * child, offsets[child]
            power = parameters[k] + parameters[k + 1] * log_totals[at]
            by_count, by_seen = parameters[k + 2], parameters[k + 3]
            for pair in range(np.uint32(offset + spans[at, 0]), np.uint32(offset + spans[at, 1])):
                term = power * features[pair, 0] + by_count * features[pair, 1] + by_seen
                z[np.uint32(places[pair])] += term
        total = mean_log_u = 0.0
        for v in range(first, stop):
            z[v] = exp(z[v])
            total += z[v]
            mean_log_u += z[v] * log_u[v]
        result[event - low] = z[target[event]] / total
        if len(rest) == 0:
            continue
        z[target[event]] -= total  # each gradient is now a sum over z, times `scale`
        scale = -result[event - low] / (result[event - low] + rest[event - low]) / total
        gradient[0] += scale * (mean_log_u - total * log_u[target[event]])
        for slot, child in enumerate(owners):
            at, k, offset = slot * len(target) + event, 1 + CHILD_SIZE * child, offsets[child]
            by_power = by_count = by_seen = 0.0
            for pair in range(np.uint32(offset + spans[at, 0]), np.uint32(offset + spans[at, 1])):
                residual = z[np.uint32(places[pair])]
                by_power += residual * features[pair, 0]
                by_count += residual * features[pair, 1]
                by_seen += residual
            gradient[k] += scale * by_power
            gradient[k + 1] += scale * by_power * log_totals[at]
            gradient[k + 2] += scale * by_count
            gradient[k + 3] += scale * by_seen
    return result, gradient
