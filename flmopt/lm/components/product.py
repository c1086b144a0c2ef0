"""A node whose children are multiplied, each raised to a tuned power.

A child is one context's counts, smoothed towards the unigram u. Its ratio to u is the same for all
values that the context has not seen, so only seen pairs need work:

    log p(v) = e log u(v) + Σ_children that saw v [(a + b log T) r + s log c + t] − log Z
    r = log(1 + (c − D) / ((θ + D q) u(v)))

Z sums over the classes, or over the words of one class, so it is cheap.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from flmopt.kernels import Floats, Ints, Singles, exp, log, vector_kernel
from flmopt.lm.contexts import Context, table_of
from flmopt.lm.counts import Table
from flmopt.lm.events import Parent
from flmopt.lm.queries import Queries
from flmopt.lm.trie import sort_rows
from flmopt.lm.tuning import Prior, Scorer, free

CHILD_SIZE = 4
_DISCOUNT, _STRENGTH = 0.7, 3.0
_FULL = 0.25  # the cost of a pair in a full list, which SIMD can run through
_PAIRS_PER_NODE = 20  # as many pairs take the time of one node of a graph


class _Unigram(NamedTuple):
    """The child's values, arranged so that each class is one run."""

    place: Ints  # of each value
    classes: Ints  # of each value
    bounds: Ints  # of each class
    u: Floats  # by place


class _Child(NamedTuple):
    """The pairs that the events reach. A context that saw much of its class lists all of it."""

    spans: Ints  # where the pairs of each event's context start and stop, for each trigger
    log_total: Singles  # for each span
    places: Ints
    ratios: Singles  # r, or 0 for a value that was not seen
    log_counts: Singles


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
        sizes = np.diff(self._unigram(queries).bounds)[self._groups(queries)]
        pairs = sizes.sum()
        for table in self.tables[1:]:
            listed = np.diff(self._child(queries, table).spans).reshape(-1, len(sizes))
            pairs += np.where(listed == sizes, _FULL * listed, listed).sum()
        return len(self.tables) + float(pairs) / len(sizes) / _PAIRS_PER_NODE

    def scorer(self, queries: Queries) -> Scorer:
        unigram = self._unigram(queries)
        children = [self._child(queries, table) for table in self.tables[1:]]
        offsets = np.cumsum([0, *(len(child.places) for child in children)], dtype=np.int32)
        slots = [len(child.spans) // len(queries.events) for child in children]
        owners = np.repeat(np.arange(len(children), dtype=np.int32), slots)
        target = unigram.place[queries.events.column(Parent(self.child, 0))]
        base = np.log(unigram.u), unigram.bounds, self._groups(queries), target, owners, offsets
        joined = _Child(*map(np.concatenate, zip(*children, strict=True)))
        return partial(_score, *base, *joined)

    def _child(self, queries: Queries, table: Table) -> _Child:
        def prepare(table: Table) -> _Child:
            starts, values = queries.counts.level(table.pattern)
            found = queries.ids(table.pattern[:-1]), starts, values, queries.counts.counts(table)
            place, classes, bounds, u = self._unigram(queries)
            return _Child(*_features(*found, place, classes, bounds, u))

        return queries.memo.get(prepare, table)

    def _groups(self, queries: Queries) -> Ints:
        events = queries.events
        return events.column(Parent(self.given, 0)) if self.given else queries.ids(())

    def _unigram(self, queries: Queries) -> _Unigram:
        def arrange(table: Table) -> _Unigram:
            size = queries.events.sizes[self.child]
            classes = queries.events.classes[self.given] if self.given else np.zeros(size, np.int32)
            order, bounds = sort_rows(classes, int(classes.max()) + 1)
            seen = queries.counts.level(table.pattern).values
            counts = np.bincount(seen, queries.counts.counts(table), size) + 0.1
            u = counts / np.bincount(classes, counts)[classes]
            return _Unigram(np.argsort(order).astype(np.int32), classes, bounds, u[order])

        return queries.memo.get(arrange, self.tables[0])


@vector_kernel
def _features(
    contexts: Ints,
    starts: Ints,
    values: Ints,
    counts: Ints,
    place: Ints,
    classes: Ints,
    bounds: Ints,
    u: Floats,
) -> tuple[Ints, Singles, Ints, Singles, Singles]:
    spans, log_total = np.zeros((len(contexts), 2), np.int32), np.zeros(len(contexts), np.float32)
    first, size = np.zeros(len(starts), np.int32), 0  # one more than each context's first event
    for event, context in enumerate(contexts):
        if context >= 0 and first[context] == 0 and starts[context] < starts[context + 1]:
            seen, group = starts[context + 1] - starts[context], classes[values[starts[context]]]
            whole = bounds[group + 1] - bounds[group]
            first[context], spans[event, 0] = event + 1, size
            size += whole if seen > _FULL * whole + 2 else seen
            spans[event, 1] = size
    places = np.zeros(size, np.int32)
    ratios, log_counts = np.ones(size, np.float32), np.ones(size, np.float32)
    for event, context in enumerate(contexts):
        if context < 0 or first[context] == 0:
            continue
        if first[context] <= event:
            same = first[context] - 1
            spans[event, 0], spans[event, 1] = spans[same, 0], spans[same, 1]
            log_total[event] = log_total[same]
            continue
        start, seen, total = starts[context], starts[context + 1] - starts[context], 0
        padded, origin = spans[event, 1] - spans[event, 0] > seen, bounds[classes[values[start]]]
        for i in range(seen):
            count, v = counts[np.uint32(start + i)], place[np.uint32(values[np.uint32(start + i)])]
            place_in_span = v - origin if padded else i
            if not 0 <= place_in_span < spans[event, 1] - spans[event, 0]:
                continue  # only a forged file has words of two classes in one context
            at = np.uint32(spans[event, 0] + place_in_span)
            ratios[at] += (count - _DISCOUNT) / ((_STRENGTH + _DISCOUNT * seen) * u[np.uint32(v)])
            places[at], log_counts[at], total = v, count, total + count
        log_total[event] = log(1 + total) / 3 - 1
    for i in range(size):
        ratios[i], log_counts[i] = log(ratios[i]), log(log_counts[i])
    return spans, log_total, places, ratios, log_counts


@vector_kernel
def _same_contexts(spans: Ints, events: int, one: int, other: int) -> bool:
    for slot in range(0, len(spans), events):
        if spans[slot + one, 1] != spans[slot + other, 1]:
            return False
    return True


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
    ratios: Singles,
    log_counts: Singles,
    parameters: Floats,
    low: int,
    high: int,
    rest: Floats,
) -> tuple[Floats, Floats]:
    result, gradient, z = np.empty(high - low), np.zeros(len(parameters)), np.empty(len(log_u))
    latest, totals = np.full(len(bounds), -1, np.int32), np.empty(len(bounds))
    for event in range(low, high):
        if len(rest) == 0:  # a class's z stays, for the next event that has the same contexts
            other, latest[groups[event]] = latest[groups[event]], event
            if other >= 0 and _same_contexts(spans, len(target), event, other):
                result[event - low] = z[target[event]] / totals[groups[event]]
                continue
        first = np.uint64(bounds[groups[event]])
        whole = np.uint64(bounds[groups[event] + 1]) - first
        for i in range(whole):
            z[first + i] = parameters[0] * log_u[first + i]
        for slot, child in enumerate(owners):
            at, k = np.uint64(slot * len(target) + event), np.uint64(1 + CHILD_SIZE * child)
            pair = np.uint64(offsets[child] + spans[at, 0])
            listed, own = np.uint64(spans[at, 1] - spans[at, 0]), parameters[k:]
            a, s, t = own[0] + own[1] * log_totals[at], own[2], own[3]
            if listed == whole:
                for i in range(whole):
                    r = ratios[pair + i]
                    z[first + i] += a * r + s * log_counts[pair + i] + (t if r > 0 else 0.0)
            else:
                for i in range(pair, pair + listed):
                    z[np.uint32(places[i])] += a * ratios[i] + s * log_counts[i] + t
        total = mean_log_u = 0.0
        for i in range(whole):
            z[first + i] = exp(z[first + i])
            total += z[first + i]
            mean_log_u += z[first + i] * log_u[first + i]
        p = result[event - low] = z[target[event]] / total
        totals[groups[event]] = total
        if len(rest) == 0:
            continue
        z[target[event]] -= total  # each gradient is now a sum over z, times `scale`
        scale = -p / (p + rest[event - low]) / total
        gradient[0] += scale * (mean_log_u - total * log_u[target[event]])
        for slot, child in enumerate(owners):
            at, k = np.uint64(slot * len(target) + event), 1 + CHILD_SIZE * child
            pair = np.uint64(offsets[child] + spans[at, 0])
            listed, by_a, by_s, by_t = np.uint64(spans[at, 1] - spans[at, 0]), 0.0, 0.0, 0.0
            if listed == whole:
                for i in range(whole):
                    residual, r = z[first + i], ratios[pair + i]
                    by_a, by_s = by_a + residual * r, by_s + residual * log_counts[pair + i]
                    by_t += residual if r > 0 else 0.0
            else:
                for i in range(pair, pair + listed):
                    residual = z[np.uint32(places[i])]
                    by_a, by_s = by_a + residual * ratios[i], by_s + residual * log_counts[i]
                    by_t += residual
            gradient[k] += scale * by_a
            gradient[k + 1] += scale * by_a * log_totals[at]
            gradient[k + 2] += scale * by_s
            gradient[k + 3] += scale * by_t
    return result, gradient
