"""The arithmetic of a tuned backoff graph and its gradient. `graph.py` has the equations."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flmopt.kernels import ZERO, Floats, Ints, Singles, exp, hold, prefetch, unowned, vector_kernel
from flmopt.lm.contexts import COUNT, LOG_DISTINCT, LOG_TOTAL, MORE, ONCE, TOTAL, TWICE
from flmopt.lm.stages import Batch

NODE_SIZE, EDGE_SIZE = 7, 4  # parameters
_BLOCK = 256  # events, whose values stay in the processor's cache
_PROBES = 4  # counts. Beyond 3 the discount is constant, so each further count adds the same.


class GraphInputs(NamedTuple):
    stats: Singles  # by node, statistic and event
    uniform: Floats  # g of the empty node, at each event
    edges: Ints  # node n has the edges edges[n]:edges[n + 1]
    children: Ints  # the node that each edge leads to


@vector_kernel
def score_graph(
    inputs: GraphInputs, parameters: Floats, low: int, high: int, rest: Floats
) -> tuple[Floats, Floats]:
    """The graph's `Scorer`. Values go up from the empty node, and slopes come back down."""
    stats, uniform, edges, children = inputs
    nodes = len(stats)
    result, gradient = np.empty(high - low), np.zeros(len(parameters))
    width = min(_BLOCK, high - low)
    room = np.empty((4 * nodes + len(children), width))
    rows = unowned(room)
    p, g, boost = rows[:nodes], rows[nodes : 2 * nodes], rows[2 * nodes : 3 * nodes]
    slopes, shares = rows[3 * nodes : 4 * nodes], rows[4 * nodes :]
    for start in range(low, high, _BLOCK):
        n = min(_BLOCK, high - start)
        for node in range(nodes):
            first, stop = edges[node], edges[node + 1]
            if stop - first > 1:
                _mix(inputs, node, start, n, parameters, p, shares, g[node], boost[node])
            else:
                below = p[children[first]] if stop > first else uniform[start:]
                for i in range(n):
                    g[node, i] = below[i]
            own = parameters[node * NODE_SIZE :]
            _node(stats[node], start, n, own, g[node], boost[node], p[node])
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
            _node_back(stats[node], start, n, own, g[node], boost[node], p[node], slope, out)
            for edge in range(edges[node], edges[node + 1]):
                child, out = children[edge], gradient[nodes * NODE_SIZE + edge * EDGE_SIZE :]
                if edges[node + 1] - edges[node] > 1:
                    share, below = shares[edge], slopes[child]
                    _edge_back(stats[child], start, n, share, p[child], g[node], slope, below, out)
                else:
                    for i in range(n):
                        slopes[child, i] += slope[i]
    hold(room)
    return result, gradient


@vector_kernel
def _mix(
    inputs: GraphInputs,
    node: int,
    start: int,
    n: int,
    parameters: Floats,
    p: Floats,
    shares: Floats,
    g: Floats,
    total: Floats,
) -> None:
    """Set each edge's share, and g to the children's weighted mean. `total` is scratch space."""
    stats, children = inputs.stats, inputs.children
    first, stop = inputs.edges[node], inputs.edges[node + 1]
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
    """Set `out` to exp(bias + a·x), for n events from `start` on."""
    log_total, log_distinct = stats[LOG_TOTAL, start:], stats[LOG_DISTINCT, start:]
    seen, by_total, by_distinct = a[0], a[1], a[2]
    for i in range(n):
        x = by_total * log_total[i] + by_distinct * log_distinct[i]
        out[i] = exp(bias + x + (seen if log_total[i] > 0 else 0.0))


@vector_kernel
def _node(
    stats: Singles, start: int, n: int, own: Floats, g: Floats, boost: Floats, p: Floats
) -> None:
    """Set p to the node's probabilities, and `boost` to e^(a·x). `own` has its parameters."""
    count, total = stats[COUNT, start:], stats[TOTAL, start:]
    once, twice, more = stats[ONCE, start:], stats[TWICE, start:], stats[MORE, start:]
    d1, d2, d3, strength = own[0], own[1], own[2], math.exp(own[3])
    _exp_linear(stats, start, n, 0.0, own[4:], boost)
    for i in range(n):
        c, taken = count[i], d1 * once[i] + d2 * twice[i] + d3 * more[i]
        kept = c - (d3 if c > 2 else d2 if c > 1 else d1 * c)
        mass = (strength + taken) * boost[i]
        p[i] = (kept + mass * g[i]) / (total[i] - taken + mass)


@vector_kernel
def _node_back(
    stats: Singles,
    start: int,
    n: int,
    own: Floats,
    g: Floats,
    boost: Floats,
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
        mass = (strength + taken) * boost[i]
        by_kept = slope[i] / (total[i] - taken + mass)
        by_mass = by_kept * (g[i] - p[i])
        by_taken = by_kept * p[i] + by_mass * boost[i]
        by_d1 += by_taken * once[i] - (by_kept if c == 1 else 0.0)
        by_d2 += by_taken * twice[i] - (by_kept if c == 2 else 0.0)
        by_d3 += by_taken * more[i] - (by_kept if c > 2 else 0.0)
        by_strength += by_mass * boost[i]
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
    """Add to an edge's gradient, and pass its share of g's `slope` on to the child's, `below`."""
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


class GraphTables(NamedTuple):
    """All of a graph's tables, one after another, for steps."""

    contexts: Ints  # each node's line. Its last row of `stats` is that of an unseen context.
    stats: Singles  # by context and statistic
    pairs: Ints  # each node's line
    counts: Ints
    uniform: Floats  # by class
    class_row: int  # of `found`
    edges: Ints
    children: Ints
    parameters: Floats


@vector_kernel
def step_graph(tables: Sequence[GraphTables], batch: Batch, scores: Floats) -> None:
    """The stage that gives the probability of each step's target."""
    nodes, by_context, pairs, counts, by_class, class_row, edges, children, parameters = tables[0]
    found = batch.found
    steps = found.shape[1]
    stats, uniform = np.empty((len(nodes), by_context.shape[1], steps), np.float32), np.empty(steps)
    for node in range(len(nodes)):
        for i in range(steps):
            prefetch(by_context, nodes[node, 1] + found[nodes[node, 0], i])
            prefetch(counts, pairs[node, 1] + found[pairs[node, 0], i])
    for node in range(len(nodes)):
        for i in range(steps):
            context, pair = found[nodes[node, 0], i], found[pairs[node, 0], i]
            row = np.uint32(nodes[node, 1] + context if context >= 0 else nodes[node, 2])
            for k in range(by_context.shape[1]):
                stats[node, k, i] = by_context[row, k]
            stats[node, COUNT, i] = counts[pairs[node, 1] + pair] if pair >= 0 else 0
    for i in range(steps):
        uniform[i] = by_class[found[class_row, i]]
    inputs = GraphInputs(unowned(stats), unowned(uniform), edges, children)
    p = score_graph(inputs, parameters, ZERO, steps, parameters[:0])[0]
    hold((stats, uniform))
    for i in range(steps):
        scores[0, i] = p[i]


@vector_kernel
def probe_graph(tables: GraphTables, found: Ints) -> Floats:
    """For each class, the probability of a value with no count, and with each node's `_PROBES`.

    Step k of `found` has class k. A probability is a sum of a term for each node's count, so these
    give the whole distribution.
    """
    nodes, by_context, _, _, by_class, _, edges, children, parameters = tables
    size = 1 + _PROBES * len(nodes)
    p, together = np.empty(len(by_class) * size), min(1 + _BLOCK // size, len(by_class))
    stats = np.empty((len(nodes), by_context.shape[1], together * size), np.float32)
    uniform = np.empty(together * size)
    for first in range(0, len(by_class), together):
        n = min(together, len(by_class) - first)
        for k in range(n):
            for i in range(k * size, (k + 1) * size):
                uniform[i] = by_class[first + k]
            for node in range(len(nodes)):
                context = found[nodes[node, 0], first + k]
                row = nodes[node, 1] + context if context >= 0 else nodes[node, 2]
                for statistic in range(by_context.shape[1]):
                    for i in range(size):
                        stats[node, statistic, np.uint64(k * size + i)] = by_context[row, statistic]
                for count in range(1, _PROBES + 1):
                    stats[node, COUNT, k * size + _PROBES * node + count] = count
        inputs = GraphInputs(stats, uniform, edges, children)
        block = score_graph(inputs, parameters, ZERO, n * size, uniform[:0])[0]
        for i in range(n * size):
            p[first * size + i] = block[i]
    return p.reshape((len(by_class), size))


@vector_kernel
def add_counts(
    starts: Ints, values: Ints, counts: Ints, node: int, contexts: Ints, probes: Floats, p: Floats
) -> None:
    """Add what a node's counts give each value. `contexts` has the node's one for each class."""
    for k in range(len(probes)):
        if contexts[k] < 0:
            continue
        last = _PROBES * (node + 1)
        unseen, slope = probes[k, 0], probes[k, last] - probes[k, last - 1]
        for pair in range(starts[contexts[k]], starts[contexts[k] + 1]):
            count = counts[np.uint32(pair)]
            probed = probes[k, np.uint64(last + min(count - _PROBES, 0))] - unseen
            gain = probed + slope * max(count - _PROBES, 0)
            p[np.uint32(values[np.uint32(pair)])] += gain if count > 0 else 0.0
