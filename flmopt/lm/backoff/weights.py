"""Tuning the weights of a graph's means on held-out events, by Newton steps from the top down.

At an event, a node's probability is `own + slope * g`. Both terms are held fixed here, although
a cutoff makes the slope depend a little on the weights. So the tuned graph must be solved again.
"""

from typing import NamedTuple

import numpy as np

from flmopt.kernels import Floats, Ints, Singles, vector_kernel
from flmopt.lm.backoff import solver
from flmopt.lm.backoff.structure import Structure
from flmopt.lm.queries import Queries

_SWEEPS = 3
_LEAST_WEIGHT, _LEAST_P = 1e-3, np.float32(1e-20)
_PSEUDO_EVENTS = 1.0  # for each child, which keep a weight that few events judge near the others
_LONGEST_STEP = 0.7  # the share of the way to a weight of 0 or 1


class Means(NamedTuple):
    """A graph at the events. Children come first, and a node without edges is a constant."""

    edges: Ints  # node n has the edges `edges[n]:edges[n + 1]`
    children: Ints  # the node that each edge leads to
    p: Singles  # [node, event]
    slope: Singles  # [node, event]


def tuned_weights(spec: Structure, queries: Queries) -> dict[int, dict[int, float]]:
    """For the mask of each node that takes a mean, the share of each child's mask."""
    solved = solver.solve(spec, queries)
    places = {own: place for place, own in enumerate(solved)}
    edges = [own.edges if own.node.is_mean else [] for own in solved]
    graph = Means(
        np.cumsum([0, *map(len, edges)], dtype=np.int32),
        np.array([places[child] for own in edges for child, _ in own], np.int32),
        np.array([own.at_events for own in solved], np.float32),
        np.array([own.slope for own in solved], np.float32),
    )
    weights = np.array([max(weight, _LEAST_WEIGHT) for own in edges for _, weight in own])
    _tune(graph, weights)
    tuned = iter(weights.tolist())
    shares = [{child.node.mask: next(tuned) for child, _ in own} for own in edges]
    return {node.mask: own for node, own in zip(spec.graph, shares, strict=True) if len(own) > 1}


@vector_kernel
def _tune(graph: Means, weights: Floats) -> None:
    """Improve the weight of each edge in place. The graph's probabilities are overwritten."""
    edges, children, p, slope = graph
    own, g, top = p.copy(), np.empty(p.shape[1], np.float32), p[-1]
    reach = np.empty_like(p)  # how much of a node's probability arrives at the top
    for n in range(len(p)):
        _mean(graph, weights, n, g)
        for i in range(len(g)):
            own[n, i] = max(p[n, i] - slope[n, i] * g[i], 0)
    for sweep in range(_SWEEPS):
        for n in range(len(p) if sweep else 0):
            _mean(graph, weights, n, g)
            for i in range(len(g)):
                p[n, i] = own[n, i] + slope[n, i] * g[i]
        for n in range(len(p)):
            _fill(reach[n], n == len(p) - 1)
        for n in range(len(p) - 1, -1, -1):
            first, stop, share = edges[n], edges[n + 1], reach[n]
            for i in range(len(g)):
                share[i] *= slope[n, i]
            if stop - first > 1:
                _mean(graph, weights, n, g)
                for nth in range(1 if stop - first == 2 else 0, stop - first):
                    _step(weights[first:stop], nth, share, p[children[first + nth]], g, top)
            for edge in range(first, stop):
                _add(reach[children[edge]], weights[edge], share)


@vector_kernel
def _step(
    weights: Floats, nth: int, share: Singles, child: Singles, g: Singles, top: Singles
) -> None:
    """Move one node's weights towards or away from its `nth` child, and update `g` and `top`."""
    gradient = curvature = np.float32(0)
    for i in range(len(top)):
        gain = share[i] * (child[i] - g[i]) / max(top[i], _LEAST_P)
        gradient += gain
        curvature += gain * gain
    odds, others = (1 - weights[nth]) / weights[nth], len(weights) - 1
    step = (gradient + _PSEUDO_EVENTS * (odds - others)) / (
        curvature + _PSEUDO_EVENTS * (odds * odds + others)
    )
    step = min(max(step, -_LONGEST_STEP / max(odds, 1.0)), _LONGEST_STEP)
    for other in range(len(weights)):
        weights[other] *= 1 - step
    weights[nth] += step
    for i in range(len(top)):
        change = np.float32(step) * (child[i] - g[i])
        g[i] += change
        top[i] += share[i] * change


@vector_kernel
def _mean(graph: Means, weights: Floats, n: int, g: Singles) -> None:
    _fill(g, False)
    for edge in range(graph.edges[n], graph.edges[n + 1]):
        _add(g, weights[edge], graph.p[graph.children[edge]])


@vector_kernel
def _fill(values: Singles, ones: bool) -> None:
    for i in range(len(values)):
        values[i] = ones


@vector_kernel
def _add(total: Singles, weight: float, part: Singles) -> None:
    scale = np.float32(weight)
    for i in range(len(total)):
        total[i] += scale * part[i]
