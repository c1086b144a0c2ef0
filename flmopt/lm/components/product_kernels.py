"""The arithmetic of a product and its gradient. `product.py` has the equations."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from flmopt.kernels import (
    ZERO,
    Floats,
    Ints,
    Singles,
    exp,
    hold,
    log,
    prefetch,
    unowned,
    vector_kernel,
)
from flmopt.lm.document import MAX_DOCUMENT_LAG
from flmopt.lm.stages import STOPS, Batch
from flmopt.lm.trie import Level

CHILD_SIZE = 4  # parameters
FULL_LIST_COST = 0.25  # of a pair in a list of a whole class, which SIMD can run through
_DISCOUNT, _STRENGTH = 0.7, 3.0
MAX_MATCHES = 200  # the latest occurrences of a document context that are counted
_HALF_LIVES_KEPT = 6  # older tokens of a document count for nothing
_DOCUMENT_STRENGTH, _STRENGTH_PER_COUNT = 5.0, 0.5
_LINE = 16  # pairs in a line of the cache
_NEAR = 30.0  # the nearness of a token that lies k places back is ln(1 + _NEAR / k)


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
    """The product's `Scorer`. `pairs` has those of all children, one after another."""
    return score_values(inputs, pairs, parameters, low, high, rest, np.empty(len(inputs.log_u)))


@vector_kernel
def score_values(
    inputs: ProductInputs,
    pairs: Pairs,
    parameters: Floats,
    low: int,
    high: int,
    rest: Floats,
    z: Floats,
) -> tuple[Floats, Floats]:
    """For each event, z gets the logarithm of each value's score within the event's class, and then
    the score itself. It is one function, since a call for each event costs more than its sums.
    """
    log_u, bounds, groups, target, owners, offsets = inputs
    spans, log_totals, places, ratios, log_counts = pairs
    result, gradient = np.empty(high - low), np.zeros(len(parameters))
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


@lru_cache(maxsize=64)
def decay_of(half_life: int) -> Floats:
    """The weight of a token at each lag."""
    return 0.5 ** (np.arange(min(_HALF_LIVES_KEPT * half_life, MAX_DOCUMENT_LAG) + 1) / half_life)


class DocumentCounts(NamedTuple):
    """The matches of a document context, as in `document.Matches`, and what they count."""

    positions: Ints
    first: Ints
    stop: Ints
    rows: Ints  # of the events
    order: Ints  # of the events, with those that have the same row and matches together
    values: Ints  # what followed at each position of the text
    decay: Floats  # the weight of each lag; longer lags are left out


@vector_kernel
def list_document_pairs(counts: DocumentCounts, unigram: Unigram) -> Pairs:
    """The pairs of each event's own document so far, with counts that fade with their age.

    In place of ln c, a pair has the nearness of its latest occurrence.
    """
    positions, first, stop, rows, order, values, decay = counts
    place, classes, bounds, u = unigram
    spans, log_totals = np.zeros((len(rows), 2), np.int32), np.zeros(len(rows), np.float32)
    room = 0
    for event in range(len(rows)):
        room += min(4 * min(stop[event] - first[event], MAX_MATCHES), len(u))
    places, size = np.empty(room, np.int32), 0
    ratios, nearness = np.empty(room, np.float32), np.empty(room, np.float32)
    faded, latest, seen = np.zeros(len(u)), np.empty(len(u)), np.empty(MAX_MATCHES, np.int32)
    before, example = -1, 0
    for event in order:
        same_matches = first[event] == first[before] and stop[event] == stop[before]
        if before >= 0 and rows[event] == rows[before] and same_matches:
            spans[event, 0], spans[event, 1] = spans[before, 0], spans[before, 1]
            log_totals[event] = log_totals[before]
            continue
        before, distinct, total, row = event, 0, 0.0, rows[event]
        oldest = max(first[event], stop[event] - MAX_MATCHES)
        oldest = _after(positions, oldest, stop[event], row - len(decay))
        for match in range(oldest, stop[event]):  # with no branch that is hard to predict
            position = np.uint32(positions[np.uint64(match)])
            value = values[position]
            if value >= 0:
                v, lag = np.uint32(place[np.uint32(value)]), np.uint32(row - position)
                seen[np.uint32(distinct)], latest[v], example = v, lag, value
                distinct += faded[v] == 0
                faded[v] += decay[lag]
                total += decay[lag]
        if distinct == 0:
            continue
        group = classes[np.uint32(example)]
        whole = bounds[group + 1] - bounds[group]
        padded = distinct > FULL_LIST_COST * whole + 2
        listed = whole if padded else distinct
        spans[event, 0], spans[event, 1] = size, size + listed
        log_totals[event] = log(1 + total) / 3 - 1
        strength = _DOCUMENT_STRENGTH + _STRENGTH_PER_COUNT * total
        for i in range(np.uint64(size), np.uint64(size + listed)):
            ratios[i] = nearness[i] = 1.0
        for i in range(distinct):
            v = np.uint32(seen[i])
            at = np.uint64(size + (v - bounds[group] if padded else i))
            ratios[at] += faded[v] / (strength * u[v])
            places[at], nearness[at], faded[v] = v, 1 + _NEAR / latest[v], 0.0
        size += listed
    for i in range(size):
        ratios[i], nearness[i] = log(ratios[i]), log(nearness[i])
    return Pairs(spans, log_totals, places[:size], ratios[:size], nearness[:size])


@vector_kernel
def _after(ascending: Ints, low: int, high: int, value: int) -> int:
    """The first index from `low` to `high` whose entry is above the value."""
    while low < high and ascending[np.uint64(low)] <= value:
        middle = (low + high) >> 1
        low, high = (
            (middle + 1, high) if ascending[np.uint64(middle)] <= value else (low + 1, middle)
        )
    return low


class ProductTables(NamedTuple):
    """The pairs of all contexts of a product's tables, for steps. The document's slots are last."""

    slots: Ints  # the line of each slot that has a table, in the spans of `pairs`
    class_row: int  # of `found`
    target_row: int
    unigram: Unigram
    inputs: ProductInputs  # with no events
    pairs: Pairs  # with a span for each context
    parameters: Floats
    documents: Ints  # for each child of the document, its row of `found` and its length of decay
    decays: Floats
    column: int  # of the predicted factor, in `Batch.document`
    kept: int  # where `Batch.kept` has the probabilities of all classes, or -1


@vector_kernel
def step_product(tables: Sequence[ProductTables], batch: Batch, scores: Floats) -> None:
    """The stage that gives the probability of each step's target."""
    own, steps = tables[0], scores.shape[1]
    kept = batch.kept[own.kept :] if own.kept >= 0 else batch.kept[:0]
    target = own.unigram.place[batch.found[own.target_row, 0]]
    if len(kept) and kept[target] > 0:  # each entry stands alone, so threads need no lock
        scores[0, 0] = kept[target]
        return
    z = np.empty(len(own.inputs.log_u))
    p = score_steps(own, batch, steps, unowned(z))
    for i in range(steps):
        scores[0, i] = p[i]
    if len(kept):
        total = z.sum()
        for i in range(len(z)):
            kept[i] = z[i] / total
        scores[0, 0] = kept[target]  # so that a repeated step gets the very same number
    hold(z)


@vector_kernel
def score_steps(tables: ProductTables, batch: Batch, count: int, z: Floats) -> Floats:
    """`score_values` for the first `count` steps."""
    slots, (all_spans, all_totals, places, ratios, log_counts) = tables.slots, tables.pairs
    (log_u, bounds, _, _, owners, offsets), found = tables.inputs, batch.found
    room = np.zeros((3 * len(owners) + 1) * count, np.int32)
    numbers, size = unowned(room), len(owners) * count
    spans, target = numbers[: 2 * size].reshape((size, 2)), numbers[3 * size :]
    log_totals = numbers[2 * size : 3 * size].view(np.float32)
    for slot in range(len(slots)):
        for i in range(count):
            prefetch(all_spans, slots[slot, 1] + found[np.uint32(slots[slot, 0]), i])
            prefetch(all_totals, slots[slot, 1] + found[np.uint32(slots[slot, 0]), i])
    for slot in range(len(slots)):
        for i in range(count):
            context = found[np.uint32(slots[slot, 0]), i]
            if context >= 0:
                own, at = np.uint32(slots[slot, 1] + context), np.uint64(slot * count + i)
                spans[at, 0], spans[at, 1] = all_spans[own, 0], all_spans[own, 1]
                log_totals[at] = all_totals[own]
    for span in range(size):
        prefetch(places, spans[span, 0])
        for pair in range(spans[span, 0], spans[span, 1], _LINE):
            prefetch(ratios, pair)
            prefetch(log_counts, pair)
    for i in range(count):
        target[i] = tables.unigram.place[found[tables.target_row, i]]
    inputs = ProductInputs(log_u, bounds, found[tables.class_row], target, owners, offsets)
    pairs = Pairs(spans, log_totals, places, ratios, log_counts)
    if len(tables.documents):
        pairs = _with_document(tables, batch, count, pairs)
    p = score_values(inputs, pairs, tables.parameters, ZERO, count, z[:0], z)[0]
    hold(room)
    return p


@vector_kernel
def _with_document(tables: ProductTables, batch: Batch, count: int, pairs: Pairs) -> Pairs:
    """A copy of the pairs that the steps reach, with those of the document's children."""
    (text, found, document, _), spans, log_totals = batch, pairs.spans, pairs.log_totals
    order, values = np.arange(count).astype(np.int32), document[tables.column * len(text) :]
    sources, slots = [pairs], len(tables.slots)
    for k in range(len(tables.documents)):
        row, decay = tables.documents[k, 0], tables.decays[k, : tables.documents[k, 1]]
        first, stop, rows = found[row, :count], found[row + 1, :count], found[STOPS, :count]
        counts = DocumentCounts(document, first, stop, rows, order, values, decay)
        own = list_document_pairs(counts, tables.unigram)
        sources.append(own)
        for i in range(count):
            at = (slots + k) * count + i
            spans[at, 0], spans[at, 1] = own.spans[i, 0], own.spans[i, 1]
            log_totals[at] = own.log_totals[i]
    size = 0
    for at in range(len(spans)):
        size += spans[at, 1] - spans[at, 0]
    places, size = np.empty(size, np.int32), 0
    ratios, log_counts = np.empty(len(places), np.float32), np.empty(len(places), np.float32)
    for at in range(len(spans)):
        source, listed = sources[max(at // count - slots + 1, 0)], spans[at, 1] - spans[at, 0]
        for i in range(listed):
            old, new = np.uint64(spans[at, 0] + i), np.uint64(size + i)
            places[new], ratios[new] = source.places[old], source.ratios[old]
            log_counts[new] = source.log_counts[old]
        spans[at, 0], spans[at, 1], size = size, size + listed, size + listed
    return Pairs(spans, log_totals, places, ratios, log_counts)


@vector_kernel
def shares_of(z: Floats, bounds: Ints, places: Ints) -> Floats:
    """The probabilities at these places, from the scores that `score_values` leaves in z."""
    for group in range(len(bounds) - 1):
        own, total = z[bounds[group] : bounds[group + 1]], 0.0
        for i in range(len(own)):
            total += own[i]
        for i in range(len(own)):
            own[i] *= 1 / total
    p = np.empty(len(places))
    for i in range(len(places)):
        p[i] = z[np.uint32(places[i])]
    return p
