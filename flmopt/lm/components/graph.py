"""An interpolated backoff graph with tuned discounts, strengths and child weights.

At a node, p = (c − D_min(c,3) + B g) / (T − Σ D_k N_k + B), where B = (θ + Σ D_k N_k) e^(a·x) and
x describes the context: seen or not, log T, log of its distinct values. g is the children's mean,
weighted by a softmax of a linear function of each child's own x. No weight depends on the target,
so every node is a distribution.
"""

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from flmopt.kernels import Floats, Ints, Singles, exp, vector_kernel
from flmopt.lm.contexts import (
    COUNT,
    LOG_DISTINCT,
    LOG_TOTAL,
    MORE,
    ONCE,
    TOTAL,
    TWICE,
    Context,
    statistics,
    table_of,
)
from flmopt.lm.counts import Table
from flmopt.lm.events import Parent
from flmopt.lm.queries import Queries
from flmopt.lm.tuning import Prior, Scorer, free

NODE_SIZE, EDGE_SIZE = 7, 4
_DISCOUNTS = (0.85, 0.15, 0.01, 1.0), (1.25, 0.4, 0.01, 2.0), (1.5, 0.7, 0.01, 3.0)
_NODE = (*_DISCOUNTS, free(0, 1), free(0.1, 0.7), free(0.1, 0.7), free(0.1, 0.7))
_EDGE = (free(0, 1),) * EDGE_SIZE
_BLOCK = 256


@dataclass(frozen=True)
class Graph:
    """Predicts `child`, within the target's class of the factor `given` if there is one.

    Nodes come children first, from the empty context to the top. The parameters are D1, D2, D3,
    log θ and a for each node, then a bias and three slopes for each edge.
    """

    child: str
    given: str | None
    contexts: tuple[Context, ...]
    children: tuple[tuple[int, ...], ...]

    @cached_property
    def tables(self) -> list[Table]:
        return [table_of(context, self.child, self.given) for context in self.contexts]

    @cached_property
    def rows(self) -> dict[Hashable, int]:
        """The name and length of each run of parameters: one for each node, then each edge."""
        nodes = zip(self.contexts, self.children, strict=True)
        edges = [(context, self.contexts[i]) for context, children in nodes for i in children]
        return {**dict.fromkeys(self.contexts, NODE_SIZE), **dict.fromkeys(edges, EDGE_SIZE)}

    @cached_property
    def prior(self) -> Prior:
        return Prior.of(_NODE * len(self.contexts) + _EDGE * sum(map(len, self.children)))

    def work(self, queries: Queries) -> float:
        """The cost of scoring one event, in nodes."""
        return len(self.contexts)

    def scorer(self, queries: Queries) -> Scorer:
        events = queries.events
        if self.given:
            sizes = np.bincount(events.classes[self.given])
            uniform = 1 / sizes[events.column(Parent(self.given, 0))]
        else:
            uniform = np.full(len(events), 1 / events.sizes[self.child])
        stats = np.stack([statistics(queries, table) for table in self.tables])
        edges = np.cumsum([0, *map(len, self.children)], dtype=np.int32)
        children = np.array([child for node in self.children for child in node], np.int32)
        return partial(_score, stats, uniform, edges, children)


@vector_kernel
def _score(
    stats: Singles,
    uniform: Floats,
    edges: Ints,
    children: Ints,
    parameters: Floats,
    low: int,
    high: int,
    rest: Floats,
) -> tuple[Floats, Floats]:
    nodes = len(stats)
    result, gradient = np.empty(high - low), np.zeros(len(parameters))
    p, g, gate = np.empty((nodes, _BLOCK)), np.empty((nodes, _BLOCK)), np.empty((nodes, _BLOCK))
    shares, slopes = np.empty((len(children), _BLOCK)), np.empty((nodes, _BLOCK))
    for start in range(low, high, _BLOCK):
        n = min(_BLOCK, high - start)
        for node in range(nodes):
            first, stop = edges[node], edges[node + 1]
            if stop - first > 1:
                out, spare = g[node], gate[node]
                _mix(stats, start, n, children, first, stop, parameters, p, shares, out, spare)
            else:
                below = p[children[first]] if stop > first else uniform[start:]
                for i in range(n):
                    g[node, i] = below[i]
            own = parameters[node * NODE_SIZE :]
            _node(stats[node], start, n, own, g[node], gate[node], p[node])
        for i in range(n):
            result[start - low + i] = p[nodes - 1, i]
        if len(rest) == 0:
            continue
        for node in range(nodes - 1):
            for i in range(n):
                slopes[node, i] = 0.0
        for i in range(n):
            slopes[nodes - 1, i] = 1 / (p[nodes - 1, i] + rest[start - low + i])
        for node in range(nodes - 1, -1, -1):
            own, slope = parameters[node * NODE_SIZE :], slopes[node]
            out = gradient[node * NODE_SIZE :]
            _node_back(stats[node], start, n, own, g[node], gate[node], p[node], slope, out)
            for edge in range(edges[node], edges[node + 1]):
                child, out = children[edge], gradient[nodes * NODE_SIZE + edge * EDGE_SIZE :]
                if edges[node + 1] - edges[node] > 1:
                    share, below = shares[edge], slopes[child]
                    _edge_back(stats[child], start, n, share, p[child], g[node], slope, below, out)
                else:
                    for i in range(n):
                        slopes[child, i] += slope[i]
    return result, gradient


@vector_kernel
def _mix(
    stats: Singles,
    start: int,
    n: int,
    children: Ints,
    first: int,
    stop: int,
    parameters: Floats,
    p: Floats,
    shares: Floats,
    g: Floats,
    total: Floats,
) -> None:
    """Set each edge's share, and g to the children's weighted mean."""
    for i in range(n):
        g[i] = total[i] = 0.0
    for edge in range(first, stop):
        own, share = parameters[len(stats) * NODE_SIZE + edge * EDGE_SIZE :], shares[edge]
        _exp_linear(stats[children[edge]], start, n, own[0], own[1:], share)
        for i in range(n):
            total[i] += share[i]
    for edge in range(first, stop):
        share, below = shares[edge], p[children[edge]]
        for i in range(n):
            share[i] /= total[i]
            g[i] += share[i] * below[i]


@vector_kernel
def _exp_linear(stats: Singles, start: int, n: int, bias: float, a: Floats, out: Floats) -> None:
    log_total, log_distinct = stats[LOG_TOTAL, start:], stats[LOG_DISTINCT, start:]
    seen, by_total, by_distinct = a[0], a[1], a[2]
    for i in range(n):
        x = by_total * log_total[i] + by_distinct * log_distinct[i]
        out[i] = exp(bias + x + (seen if log_total[i] > 0 else 0.0))


@vector_kernel
def _node(
    stats: Singles, start: int, n: int, own: Floats, g: Floats, gate: Floats, p: Floats
) -> None:
    count, total = stats[COUNT, start:], stats[TOTAL, start:]
    once, twice, more = stats[ONCE, start:], stats[TWICE, start:], stats[MORE, start:]
    d1, d2, d3, strength = own[0], own[1], own[2], math.exp(own[3])
    _exp_linear(stats, start, n, 0.0, own[4:], gate)
    for i in range(n):
        c, taken = count[i], d1 * once[i] + d2 * twice[i] + d3 * more[i]
        kept = c - (d3 if c > 2 else d2 if c > 1 else d1 * c)
        mass = (strength + taken) * gate[i]
        p[i] = (kept + mass * g[i]) / (total[i] - taken + mass)


@vector_kernel
def _node_back(
    stats: Singles,
    start: int,
    n: int,
    own: Floats,
    g: Floats,
    gate: Floats,
    p: Floats,
    slope: Floats,
    gradient: Floats,
) -> None:
    """Add to the node's gradient, and turn `slope` from that of p into that of g."""
    count, total = stats[COUNT, start:], stats[TOTAL, start:]
    once, twice, more = stats[ONCE, start:], stats[TWICE, start:], stats[MORE, start:]
    log_total, log_distinct = stats[LOG_TOTAL, start:], stats[LOG_DISTINCT, start:]
    d1, d2, d3, strength = own[0], own[1], own[2], math.exp(own[3])
    by_d1 = by_d2 = by_d3 = by_strength = by_seen = by_total = by_distinct = 0.0
    for i in range(n):
        c, taken = count[i], d1 * once[i] + d2 * twice[i] + d3 * more[i]
        mass = (strength + taken) * gate[i]
        by_kept = slope[i] / (total[i] - taken + mass)
        by_mass = by_kept * (g[i] - p[i])
        by_taken = by_kept * p[i] + by_mass * gate[i]
        by_d1 += by_taken * once[i] - (by_kept if c == 1 else 0.0)
        by_d2 += by_taken * twice[i] - (by_kept if c == 2 else 0.0)
        by_d3 += by_taken * more[i] - (by_kept if c > 2 else 0.0)
        by_strength += by_mass * gate[i]
        by_seen += by_mass * mass
        by_total += by_mass * mass * log_total[i]
        by_distinct += by_mass * mass * log_distinct[i]
        slope[i] = by_kept * mass
    sums = by_d1, by_d2, by_d3, by_strength * strength, by_seen, by_total, by_distinct
    for k in range(NODE_SIZE):
        gradient[k] += sums[k]


@vector_kernel
def _edge_back(
    stats: Singles,
    start: int,
    n: int,
    share: Floats,
    p: Floats,
    g: Floats,
    slope: Floats,
    below: Floats,
    gradient: Floats,
) -> None:
    log_total, log_distinct = stats[LOG_TOTAL, start:], stats[LOG_DISTINCT, start:]
    by_bias = by_seen = by_total = by_distinct = 0.0
    for i in range(n):
        by_logit = slope[i] * share[i] * (p[i] - g[i])
        below[i] += slope[i] * share[i]
        by_bias += by_logit
        by_seen += by_logit if log_total[i] > 0 else 0.0
        by_total += by_logit * log_total[i]
        by_distinct += by_logit * log_distinct[i]
    sums = by_bias, by_seen, by_total, by_distinct
    for k in range(EDGE_SIZE):
        gradient[k] += sums[k]
