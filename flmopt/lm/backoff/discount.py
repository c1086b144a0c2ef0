"""The six discounts, as amounts taken from small counts and a rule for the context's share."""

from typing import NamedTuple

import numpy as np

from flmopt.kernels import Floats, Ints, kernel, vector_kernel
from flmopt.lm.backoff.structure import GOOD_TURING, UNSMOOTHED, Node

EPSILON = 3e-6  # SRILM's smallest mass worth keeping
_SUBTRACT, _WITTEN_BELL, _NATURAL, _KEEP_ALL = range(4)


class Discount(NamedTuple):
    form: int
    amounts: Floats  # by count; the last one serves all higher counts
    interpolate: bool
    gtmin: int  # a pair with a lower count is not a hit


class NodeCounts(NamedTuple):
    """The seen contexts of a node that the events reach, each with all its seen pairs."""

    starts: Ints  # context i has the pairs `starts[i]:starts[i + 1]`
    counts: Ints  # for each pair
    example: Ints  # an event for each context
    contexts: Ints  # for each event, or -1
    pairs: Ints  # for each event, or -1


class Hits(NamedTuple):
    """All that smoothing needs of a node's own counts, so that it serves for any children.

    Points are the reached pairs and then the events. Contexts that have hits are numbered from 1,
    and all others are context 0.
    """

    form: int
    interpolate: bool
    slots: Ints  # for each point, twice its context, and one more if it is a hit
    points: Ints  # those that are hits
    kept: Floats  # their discounted counts
    starts: Ints  # context i has the pairs `points[starts[i]:starts[i + 1]]`
    example: Ints  # an event for each context
    sums: Floats  # for each context: its total, its distinct values, and what is taken and kept


def estimate(node: Node, count_of_counts: Ints) -> Discount:
    """A node's discount, from the counts of counts of its whole table."""
    n: list[int] = count_of_counts[: max(node.gtmax + 2, 5)].tolist()
    if node.discount == GOOD_TURING:
        return Discount(_SUBTRACT, np.array(_good_turing(n, node.gtmax)), False, node.gtmin)
    if node.discount == UNSMOOTHED:
        return Discount(_KEEP_ALL, np.zeros(1), False, node.gtmin)
    if node.discount == "ndiscount":
        return Discount(_NATURAL, np.zeros(1), False, node.gtmin)
    if node.discount == "wbdiscount":
        return Discount(_WITTEN_BELL, np.zeros(1), node.interpolate, node.gtmin)
    if node.discount == "cdiscount":
        amounts = [0.0, min(node.constant, 1)]
        return Discount(_SUBTRACT, np.array(amounts), node.interpolate, node.gtmin)
    modified = node.discount == "kndiscount"
    amounts = _kneser_ney(n, modified) or ([0.5, 1.0, 1.5] if modified else [0.5])
    return Discount(_SUBTRACT, np.array([0, *amounts]), node.interpolate, node.gtmin)


def needs_fallback(node: Node, count_of_counts: Ints) -> bool:
    """Whether a Kneser-Ney node gets fixed discounts, for want of a valid estimate."""
    return _kneser_ney(count_of_counts[:5].tolist(), node.discount == "kndiscount") is None


def _kneser_ney(n: list[int], modified: bool) -> list[float] | None:
    """Chen and Goodman's estimates: D_k = k − (k+1) Y n_(k+1) / n_k, or Y alone."""
    if not all(n[1 : 5 if modified else 3]):
        return None
    y = n[1] / (n[1] + 2 * n[2])
    amounts = [k - (k + 1) * y * n[k + 1] / n[k] for k in (1, 2, 3)] if modified else [y]
    return amounts if min(amounts) > 0 else None


def _good_turing(n: list[int], limit: int) -> list[float]:
    """Katz's coefficients d_r = (R − A) / (1 − A), for counts up to the limit."""
    while limit and not n[limit + 1]:
        limit -= 1
    amounts = [0.0] * (limit + 2)
    if not n[1] or (common := (limit + 1) * n[limit + 1] / n[1]) == 1:
        return amounts
    for r in filter(n.__getitem__, range(1, limit + 1)):
        ratio = (r + 1) * n[r + 1] / (r * n[r])
        coefficient = (ratio - common) / (1 - common)
        if coefficient > EPSILON and ratio <= 1:
            amounts[r] = r * (1 - coefficient)
    return amounts


@kernel
def _shares(
    form: int, interpolate: bool, total: float, distinct: int, taken: float
) -> tuple[float, float]:
    """The probability of one kept count, and the weight λ of the backoff function."""
    if form == _WITTEN_BELL:
        unit, taken = 1 / (total + distinct), float(distinct)
    elif form == _NATURAL:
        square = total * (total + 1)
        unit = (square + distinct * (1 - distinct)) / (square + 2 * distinct) / total
    else:
        unit = 1 / total
    return unit, taken * unit if interpolate else 0.0


@kernel
def find_hits(discount: Discount, node: NodeCounts) -> Hits:
    """The loops add `hit` to their indices, since the processor could not predict a branch."""
    form, amounts, interpolate, gtmin = discount
    starts, counts, example, contexts, pairs = node
    size, last = len(counts) + len(pairs), len(amounts) - 1
    slots, points, kept = np.empty(size, np.int32), np.empty(size + 1, np.int32), np.empty(size + 1)
    bounds, examples = np.zeros(len(starts) + 1, np.int32), np.zeros(len(starts), np.int32)
    numbers, sums = np.zeros(len(starts), np.int32), np.zeros((len(starts), 4))
    hits, own = 0, 1
    for context in range(len(example)):
        first, stop = np.uint32(starts[context]), np.uint32(starts[context + 1])
        total = distinct = 0
        taken = all_kept = 0.0
        for pair in range(first, stop):
            count = counts[pair]
            amount = amounts[np.uint32(min(count, last))]
            hit = (count >= gtmin) & (count > amount)
            total, distinct = total + count, distinct + (count > 0)
            taken, all_kept = taken + amount, all_kept + hit * (count - amount)
            slots[pair] = 2 * own + hit
            points[np.uint32(hits)], kept[np.uint32(hits)] = pair, count - amount
            hits += hit
        if hits == bounds[own]:
            for pair in range(first, stop):
                slots[pair] = 0
            continue
        sums[own, 0], sums[own, 1], sums[own, 2], sums[own, 3] = total, distinct, taken, all_kept
        numbers[context + 1], examples[own], bounds[own + 1] = own, example[context], hits
        own += 1
    for event in range(len(pairs)):
        point, pair = np.uint32(len(counts) + event), pairs[event]
        count = counts[np.uint32(pair)] if pair >= 0 else 0
        amount = amounts[np.uint32(min(count, last))]
        hit = (count >= gtmin) & (count > amount)
        slots[point] = 2 * numbers[np.uint32(contexts[event] + 1)] + hit
        points[np.uint32(hits)], kept[np.uint32(hits)] = point, count - amount
        hits += hit
    points, kept = points[:hits].copy(), kept[:hits].copy()
    bounds, examples, sums = bounds[: own + 1].copy(), examples[:own].copy(), sums[:own].copy()
    return Hits(form, interpolate, slots, points, kept, bounds, examples, sums)


@kernel
def smooth(hits: Hits, size: int, is_empty_node: bool, sums: Floats, g: Floats) -> Floats:
    """Turn g, at the reached pairs and then at the events, into the node's probabilities.

    `sums` has g's sum over all `size` values, at each event or once for all. Returns each slot's
    factor on g. Where the sum varies, the caller must still divide by it in context 0.
    """
    form, interpolate, slots, points, kept, starts, example, by_context = hits
    factors, units, varies = np.ones(2 * len(example)), np.zeros(2 * len(example)), len(sums) > 1
    factors[0] = 1 if varies else 1 / sums[0]
    at_hits = _sums_at_hits(g, points, starts)
    for context in range(1, len(example)):
        total, distinct = by_context[context, 0], int(by_context[context, 1])
        taken, all_kept, hit_g = by_context[context, 2], by_context[context, 3], at_hits[context]
        while True:  # as in SRILM, the total grows until the hits leave some mass
            unit, weight = _shares(form, interpolate, total, distinct, taken)
            if not all_kept * unit + weight * hit_g > 1 - EPSILON or form == _KEEP_ALL:
                break
            total += 1
        left, whole = 1 - all_kept * unit - weight * hit_g, sums[example[context] if varies else 0]
        if starts[context + 1] - starts[context] < size and whole - hit_g > 1e-12 * whole:
            other = (left if left > 1e-12 else 0.0) / (whole - hit_g)
        elif is_empty_node:  # every value is a hit, and takes an equal part of what is left
            weight, other = weight + left, 0.0
        else:  # SRILM loses what is left here; the hits share it in proportion
            unit, weight, other = unit / (1 - left), weight / (1 - left), 1.0
        factors[2 * context], factors[2 * context + 1], units[2 * context + 1] = other, weight, unit
    for i in range(len(g)):
        g[i] *= factors[np.uint32(slots[i])]
    for i in range(len(points)):
        point = np.uint32(points[i])
        g[point] += kept[i] * units[np.uint32(slots[point])]
    return factors


@vector_kernel
def _sums_at_hits(g: Floats, points: Ints, starts: Ints) -> Floats:
    sums = np.empty(len(starts) - 1)
    for context in range(len(sums)):
        total = 0.0
        for i in range(np.uint32(starts[context]), np.uint32(starts[context + 1])):
            total += g[np.uint32(points[i])]
        sums[context] = total
    return sums
