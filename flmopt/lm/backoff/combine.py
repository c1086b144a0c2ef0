"""Combining a node's children into its backoff function, at some points or over all values."""

from typing import NamedTuple

import numpy as np

from flmopt.kernels import Floats, Ints, vector_kernel
from flmopt.lm.backoff.structure import Node

ADD, MULTIPLY, GEOMETRIC, LARGEST, SMALLEST, BEST_SCORE = range(6)
_BLOCK = 1024  # points that stay in the processor's cache

Term = tuple[float, Floats, Ints]  # a child's weight, its probabilities, and its link


class Edge(NamedTuple):
    """How one child enters its parent's backoff function."""

    rule: int
    nth: int  # the child's place among the parent's children
    children: int  # their number
    weight: float  # only ADD uses it


class Scored(NamedTuple):
    """Probabilities at some points. Only BEST_SCORE uses the scores, so they may be empty."""

    p: Floats
    score: Floats


class Subgraph(NamedTuple):
    """A node and all the nodes below it. Children come first, so that node is the last."""

    rules: Ints
    edges: Ints  # node n has the edges `edges[n]:edges[n + 1]`
    children: Ints  # the node that each edge leads to


class SeenPairs(NamedTuple):
    """The training pairs of the nodes below the last, one node after another."""

    values: Ints
    p: Floats
    counts: Ints


class ContextRows(NamedTuple):
    """What a subgraph needs in each context c of its last node."""

    weights: Floats  # [c, edge]: the weight in a sum, or the signed norm of the child's counts
    spans: Ints  # [c, node]: where the node's seen pairs start and stop
    backoff: Floats  # [c, node]: the factor on g for the values that the node has not seen


def rule_of(node: Node) -> int:
    """The arithmetic that a node's `combine` and `strategy` stand for."""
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
def fold(edge: Edge, combined: Scored, child: Scored) -> None:
    """Fold one child into `combined`, which holds the backoff function after the last child."""
    rule, nth, children, weight = edge
    g, best = combined
    p, score = child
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
    if rule == GEOMETRIC and nth == children - 1:
        for i in range(len(g)):
            g[i] = np.sqrt(g[i]) if children == 2 else g[i] ** (1 / children)


@vector_kernel
def fold_linked(edge: Edge, combined: Scored, child: Scored, link: Ints) -> None:
    """`fold` of a child's values at the pairs, which `link` maps, and at the events after them."""
    g, best = combined
    p, score = child
    block, pairs = np.empty((2, _BLOCK)), len(link)
    for start in range(0, pairs, _BLOCK):
        part = link[start : start + _BLOCK]
        for i in range(len(part)):
            block[0, i] = p[np.uint32(part[i])]
        if edge.rule == BEST_SCORE:
            for i in range(len(part)):
                block[1, i] = score[np.uint32(part[i])]
        fold(edge, Scored(g[start : start + len(part)], best[start:]), Scored(block[0], block[1]))
    events = len(p) - (len(g) - pairs)
    fold(edge, Scored(g[pairs:], best[pairs:]), Scored(p[events:], score[events:]))


@vector_kernel
def sum_linked(points: int, first: Term, second: Term) -> Floats:
    """`fold_linked` of two children under ADD in one pass, since a search spends its time here.

    A weight of 0 leaves the second out.
    """
    (weight, p, link), (other_weight, other, other_link) = first, second
    g, events = np.empty(points), points - len(link)
    if other_weight:
        for i in range(len(link)):
            g[i] = weight * p[np.uint32(link[i])] + other_weight * other[np.uint32(other_link[i])]
    else:
        for i in range(len(link)):
            g[i] = weight * p[np.uint32(link[i])]
    at_events, p, other = g[len(link) :], p[len(p) - events :], other[len(other) - events :]
    for i in range(events):
        at_events[i] = weight * p[i] + other_weight * other[i]
    return g


@vector_kernel
def dense_sums(size: int, graph: Subgraph, seen: SeenPairs, contexts: ContextRows) -> Floats:
    """The sum of the last node's backoff function over all `size` values, in each context.

    A node's vector of probabilities is kept until its context or a child's changes.
    """
    rules, edges, children = graph
    values, p, counts = seen
    weights, spans, backoff = contexts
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
                how = Edge(int(np.int64(rules[n])), edge - edges[n], count, weight)
                fold(how, Scored(g, best), Scored(vectors[child], score))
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
    """Turn g into a node's probabilities: `seen` at its seen values, and g scaled elsewhere."""
    for i in range(len(vector)):
        vector[i] *= scale
    for i in range(len(values)):
        vector[np.uint32(values[i])] = seen[i]


@vector_kernel
def _divide(score: Floats, values: Ints, counts: Ints, norm: float) -> None:
    """Score each value by its count over the norm."""
    for i in range(len(score)):
        score[i] = 0.0
    for i in range(len(values)):
        score[np.uint32(values[i])] = counts[i] / norm
