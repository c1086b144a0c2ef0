"""Combining a node's children into its backoff function, at some points or over all values."""

import numpy as np

from flmopt.kernels import Floats, Ints, vector_kernel
from flmopt.lm.backoff.spec import Node

ADD, MULTIPLY, GEOMETRIC, LARGEST, SMALLEST, BEST_SCORE = range(6)


def rule_of(node: Node) -> int:
    if node.is_linear:
        return ADD
    if node.combine in ("prod", "gmean"):
        return MULTIPLY if node.combine == "prod" else GEOMETRIC
    if node.strategy == "bog_node_prob":
        return LARGEST if node.combine == "max" else SMALLEST
    return BEST_SCORE


def weights_of(node: Node) -> list[float]:
    """For each child, its weight in a sum, or the sign that makes the best score the largest."""
    children = node.children
    if len(children) > 1 and node.combine == "wmean":
        weights = dict(node.weights)
        return [weights[child] / sum(weights.values()) for child in children]
    if len(children) > 1 and node.combine == "min":
        return [-1.0] * len(children)
    return [1 / len(children) if node.combine == "mean" else 1.0 for _ in children]


@vector_kernel
def fold(
    rule: int, nth: int, of: int, weight: float, g: Floats, best: Floats, p: Floats, score: Floats
) -> None:
    """Fold the `nth` child into `g`. Only ADD uses `weight`, only BEST_SCORE the scores."""
    if rule == BEST_SCORE:
        for i in range(len(g)):
            wins = (nth == 0) | (score[i] > best[i])
            best[i] = score[i] if wins else best[i]
            g[i] = p[i] if wins else g[i]
    elif nth == 0:
        scale = weight if rule == ADD else 1.0
        for i in range(len(g)):
            g[i] = scale * p[i]
    elif rule == ADD:
        for i in range(len(g)):
            g[i] += weight * p[i]
    elif rule == LARGEST:
        for i in range(len(g)):
            g[i] = max(g[i], p[i])
    elif rule == SMALLEST:
        for i in range(len(g)):
            g[i] = min(g[i], p[i])
    else:
        for i in range(len(g)):
            g[i] *= p[i]
    if rule == GEOMETRIC and nth == of - 1:
        for i in range(len(g)):
            g[i] = np.sqrt(g[i]) if of == 2 else g[i] ** (1 / of)


@vector_kernel
def fold_linked(
    rule: int,
    nth: int,
    of: int,
    weight: float,
    g: Floats,
    best: Floats,
    p: Floats,
    score: Floats,
    link: Ints,
) -> None:
    """`fold` of a child's values at the pairs, which `link` maps, and at the events after them."""
    block, pairs = np.empty((2, 1024)), len(link)
    for start in range(0, pairs, 1024):  # blocks stay in the processor's cache
        part = link[start : start + 1024]
        for i in range(len(part)):
            block[0, i] = p[np.uint32(part[i])]
        for i in range(len(part) if rule == BEST_SCORE else 0):
            block[1, i] = score[np.uint32(part[i])]
        fold(rule, nth, of, weight, g[start : start + len(part)], best[start:], block[0], block[1])
    events = len(p) - (len(g) - pairs)
    fold(rule, nth, of, weight, g[pairs:], best[pairs:], p[events:], score[events:])


@vector_kernel
def dense_sums(
    size: int,
    rules: Ints,
    edges: Ints,
    children: Ints,
    weights: Floats,
    spans: Ints,
    backoff: Floats,
    values: Ints,
    p: Floats,
    counts: Ints,
) -> Floats:
    """The sum over the vocabulary of the last node's backoff function, in each context.

    Nodes come children first, and node n has the children `edges[n]:edges[n + 1]`. In context c
    it has the seen pairs `spans[c, n, 0]:spans[c, n, 1]`, and gives all other values
    `backoff[c, n]` times g. A node's vector is kept until its context or a child's changes.
    """
    last = len(rules) - 1
    vectors, best, score = np.empty((last + 1, size)), np.empty(size), np.empty(size)
    changed, sums = np.ones(last + 1, np.bool_), np.zeros(len(spans))
    for c in range(len(spans)):
        for n in range(last + 1):
            g, count = vectors[n], edges[n + 1] - edges[n]
            changed[n] = c == 0 or n == last or spans[c, n, 1] != spans[c - 1, n, 1]
            for edge in range(edges[n], edges[n + 1]):
                changed[n] |= changed[children[edge]]
            if not changed[n]:
                continue
            for i in range(size if count == 0 else 0):
                g[i] = 1 / size
            for edge in range(edges[n], edges[n + 1]):
                child, weight = children[edge], weights[c, edge]
                if rules[n] == BEST_SCORE:
                    first, stop = spans[c, child, 0], spans[c, child, 1]
                    _divide(score, values[first:stop], counts[first:stop], weight)
                fold(rules[n], edge - edges[n], count, weight, g, best, vectors[child], score)
            if n < last:
                first, stop = spans[c, n, 0], spans[c, n, 1]
                _spread(g, backoff[c, n], values[first:stop], p[first:stop])
        total, g = 0.0, vectors[last]
        for i in range(size):
            total += g[i]
        sums[c] = total
    return sums


@vector_kernel
def _spread(vector: Floats, scale: float, values: Ints, seen: Floats) -> None:
    for i in range(len(vector)):
        vector[i] *= scale
    for i in range(len(values)):
        vector[np.uint32(values[i])] = seen[i]


@vector_kernel
def _divide(score: Floats, values: Ints, counts: Ints, norm: float) -> None:
    for i in range(len(score)):
        score[i] = 0.0
    for i in range(len(values)):
        score[np.uint32(values[i])] = counts[i] / norm
