"""The arithmetic of a product and its gradient. `product.py` has the equations."""

from typing import NamedTuple

import numpy as np

from flmopt.kernels import Floats, Ints, Singles, exp, log, vector_kernel
from flmopt.lm.trie import Level

CHILD_SIZE = 4  # parameters
FULL_LIST_COST = 0.25  # of a pair in a list of a whole class, which SIMD can run through
_DISCOUNT, _STRENGTH = 0.7, 3.0


class Unigram(NamedTuple):
    """The predicted values, arranged so that each class is one run."""

    place: Ints  # of each value
    classes: Ints  # of each value
    bounds: Ints  # of each class
    u: Floats  # by place


class Pairs(NamedTuple):
    """The pairs that the events reach. A context that saw much of its class lists all of it."""

    spans: Ints  # where the pairs of each event's context start and stop, for each trigger
    log_totals: Singles  # for each span
    places: Ints
    ratios: Singles  # r, or 0 for a value that was not seen
    log_counts: Singles


class ProductInputs(NamedTuple):
    """A slot is a child, or one of the triggers of a child that has several."""

    log_u: Floats  # by place
    bounds: Ints  # of each class
    groups: Ints  # each event's class
    target: Ints  # each event's place
    owners: Ints  # each slot's child
    offsets: Ints  # where each child's pairs start


@vector_kernel
def list_pairs(contexts: Ints, level: Level, counts: Ints, unigram: Unigram) -> Pairs:
    """The pairs of the events' `contexts` in one table. Each context is listed once."""
    starts, values = level
    place, classes, bounds, u = unigram
    spans, log_total = np.zeros((len(contexts), 2), np.int32), np.zeros(len(contexts), np.float32)
    first, size = np.zeros(len(starts), np.int32), 0  # one more than each context's first event
    for event, context in enumerate(contexts):
        if context >= 0 and first[context] == 0 and starts[context] < starts[context + 1]:
            seen, group = starts[context + 1] - starts[context], classes[values[starts[context]]]
            whole = bounds[group + 1] - bounds[group]
            first[context], spans[event, 0] = event + 1, size
            size += whole if seen > FULL_LIST_COST * whole + 2 else seen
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
    return Pairs(spans, log_total, places, ratios, log_counts)


@vector_kernel
def _same_contexts(spans: Ints, events: int, one: int, other: int) -> bool:
    """Whether two events have the same context in every slot."""
    for slot in range(0, len(spans), events):
        if spans[slot + one, 1] != spans[slot + other, 1]:
            return False
    return True


@vector_kernel
def score_product(
    inputs: ProductInputs, pairs: Pairs, parameters: Floats, low: int, high: int, rest: Floats
) -> tuple[Floats, Floats]:
    """The product's `Scorer`. `pairs` has those of all children, one after another.

    For each event, z gets the logarithm of each value's score within the event's class, and then
    the score itself. It is one function, since a call for each event costs more than its sums.
    """
    log_u, bounds, groups, target, owners, offsets = inputs
    spans, log_totals, places, ratios, log_counts = pairs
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
