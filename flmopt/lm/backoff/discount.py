"""The six discounts, as amounts taken from small counts and a rule for the context's share."""

from typing import NamedTuple

import numpy as np

from flmopt.kernels import Floats, Ints, Singles, kernel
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

    size: int  # the number of values that the child can take
    is_empty_node: bool
    starts: Ints  # context i has the pairs `starts[i]:starts[i + 1]`
    counts: Ints  # for each pair
    example: Ints  # an event for each context
    contexts: Ints  # for each event, or -1
    pairs: Ints  # for each event, or -1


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
def smooth(discount: Discount, node: NodeCounts, sums: Floats, g: Floats) -> tuple[Floats, Singles]:
    """Turn g, at the reached pairs and then at the events, into the node's probabilities.

    `sums` has g's sum over all values, at each event or once for all. Returns each event's factor
    on g for the values that its context has not seen. The loops over pairs multiply by `hit`,
    since the processor could not predict a branch on it.
    """
    form, amounts, interpolate, gtmin = discount
    size, is_empty_node, starts, counts, example, contexts, pairs = node
    factors, last, varies = np.empty(len(example)), len(amounts) - 1, len(sums) > 1
    ws = np.empty(len(example))
    slope = np.empty(len(contexts), np.float32)
    for context in range(len(example)):
        first, stop = np.uint32(starts[context]), np.uint32(starts[context + 1])
        total = distinct = hits = 0
        taken = kept = hit_g = 0.0
        for pair in range(first, stop):
            count = counts[pair]
            amount = amounts[np.uint32(min(count, last))]
            hit = (count >= gtmin) & (count > amount)
            total += count
            distinct += count > 0
            hits += hit
            taken += amount
            kept += hit * (count - amount)
            hit_g += hit * g[pair]
        unit = weight = 0.0
        while hits:  # as in SRILM, the total grows until the hits leave some mass
            unit, weight = _shares(form, interpolate, float(total), distinct, taken)
            if not kept * unit + weight * hit_g > 1 - EPSILON or form == _KEEP_ALL:
                break
            total += 1
        left, whole = 1 - kept * unit - weight * hit_g, sums[example[context] if varies else 0]
        if hits < size and whole - hit_g > 1e-12 * whole:
            other = (left if left > 1e-12 else 0.0) / (whole - hit_g)
        elif is_empty_node:  # every value is a hit, and takes an equal part of what is left
            weight, other = weight + left, 0.0
        else:  # SRILM loses what is left here; the hits share it in proportion
            unit, weight, other = unit / (1 - left), weight / (1 - left), 1.0
        factors[context] = other
        ws[context] = weight
        for pair in range(first, stop):
            count = counts[pair]
            amount = amounts[np.uint32(min(count, last))]
            hit = (count >= gtmin) & (count > amount)
            g[pair] = (
                hit * ((count - amount) * unit + weight * g[pair]) + (1 - hit) * other * g[pair]
            )
    backoff, p = np.empty(len(contexts)), g[len(counts) :]
    for i, context in enumerate(contexts):
        backoff[i] = factors[np.uint32(context)] if context >= 0 else 1 / sums[i if varies else 0]
        p[i] = g[np.uint32(pairs[i])] if pairs[i] >= 0 else backoff[i] * p[i]
        slope[i] = ws[context] if pairs[i] >= 0 and counts[pairs[i]] >= gtmin else backoff[i]
    return backoff, slope
