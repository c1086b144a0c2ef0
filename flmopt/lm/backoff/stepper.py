"""The steps of a SRILM model whose nodes add their children, from a solution of all its contexts.

As in an ARPA file, a seen pair then has its probability, and a context has a factor on g. Other
combinations must be normalised in each new context, so they step through the solver.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from flmopt.kernels import Floats, Ints, bind, kernel
from flmopt.lm.backoff import solver
from flmopt.lm.backoff.structure import Structure
from flmopt.lm.counts import tuples
from flmopt.lm.events import ABSENT, Events, Parent
from flmopt.lm.queries import Queries
from flmopt.lm.steps import FOUND, Lookups, Next, Stepper

_MEMO_BYTES = 1 << 30


@dataclass(frozen=True)
class _Contexts(Events):
    """Events that have values of parents, and no text."""

    values: Mapping[Parent, Ints] = field(default_factory=dict)

    def column(self, parent: Parent, unknown: int = ABSENT) -> Ints:
        return self.values[parent]


def backoff_stepper(spec: Structure, lookups: Lookups) -> Stepper:
    """For a model that does not see its target's tags, and whose nodes all add."""
    counts, size = lookups.queries.counts, lookups.queries.events.sizes[spec.child]
    queries, places = _all_contexts(spec, lookups.queries), {}
    rows, by_pair, by_context = [], [], []
    weights = np.zeros((len(spec.graph), len(spec.graph)))  # of each node's children
    for place, own in enumerate(solver.solve(spec, queries)):
        pattern, seen, places[own] = own.table.pattern, own.seen, place
        for child, weight in own.edges:
            weights[place, places[child]] = weight
        rows.append((*lookups.ids(pattern[:-1]), *lookups.ids(pattern)))
        p = np.empty(len(seen.values))
        moves = np.repeat(seen.origin - seen.starts[:-1], np.diff(seen.starts))
        p[np.arange(len(p)) + moves] = own.solution.p[: len(p)]
        factors = np.full(len(seen.example) + 1, 1 / (weights[place].sum() or 1))
        factors[queries.ids(pattern[:-1])[seen.example]] = own.backoff[seen.example]
        by_pair.append(p)
        by_context.append(factors)  # the last is that of an unseen context
    uniform = np.where(weights.any(axis=1), 0.0, 1 / size)  # g of a node that has no children
    step = step_through(rows, weights, by_pair, by_context, uniform)

    def distribution(after: Next) -> Floats:
        p = np.empty((len(rows), size))
        for node, (row, _) in enumerate(rows):
            context, children = after.found[row, 0], np.flatnonzero(weights[node])
            g = sum((weights[node, child] * p[child] for child in children), uniform[node])
            p[node] = by_context[node][context] * g
            if context >= 0:
                starts, values = counts.level(spec.node_tables[node].pattern)
                own = slice(starts[context], starts[context + 1])
                p[node, values[own]] = by_pair[node][own]
        return np.array(p[-1])

    return Stepper(lambda steps: step(steps.found), distribution)


def step_through(
    rows: Sequence[tuple[int, ...]],
    weights: Floats,
    by_pair: Sequence[Floats],
    by_context: Sequence[Floats],
    uniform: Floats,
) -> Callable[[Ints], Floats]:
    """From `Steps.found` to probabilities. `rows` has those of each node's context and pair."""
    pairs, contexts = (np.cumsum([0, *map(len, own)]) for own in (by_pair, by_context))
    nodes = np.column_stack([rows, pairs[:-1], contexts[:-1], contexts[1:] - 1]).astype(np.int32)
    fixed = nodes, weights, np.concatenate(by_pair), np.concatenate(by_context), uniform
    return bind(_step, fixed, (FOUND,))


def _all_contexts(spec: Structure, queries: Queries) -> Queries:
    """An event for each context of each node."""
    patterns = [table.pattern for table in spec.node_tables]
    sizes = [len(queries.counts.level(pattern).starts) - 1 for pattern in patterns]
    values = {x: np.full(sum(sizes), ABSENT, np.int32) for pattern in patterns for x in pattern}
    for pattern, size, stop in zip(patterns, sizes, np.cumsum(sizes), strict=True):
        for parent, column in zip(pattern, tuples(queries.counts, pattern[:-1]), strict=False):
            values[parent][stop - size : stop] = column
    events = replace(queries.events, rows=np.zeros(sum(sizes), np.int32))
    return Queries(queries.counts, _Contexts(**vars(events), values=values), _MEMO_BYTES)


@kernel
def _step(
    nodes: Ints, weights: Floats, seen: Floats, backoffs: Floats, uniform: Floats, found: Ints
) -> Floats:
    """The probability of each step's target. The empty node comes first, and the top last.

    `nodes` has the rows of `found` with each node's context and pair, where its pairs start in
    `seen`, and its first and last place in `backoffs`.
    """
    result, p = np.empty(found.shape[1]), np.empty(len(nodes))
    for i in range(len(result)):
        for node in range(len(nodes)):
            context, pair = found[nodes[node, 0], i], found[nodes[node, 1], i]
            g = uniform[node]
            for child in range(node):
                g += weights[node, child] * p[child]
            factor = backoffs[nodes[node, 3] + context if context >= 0 else nodes[node, 4]]
            p[node] = seen[nodes[node, 2] + pair] if pair >= 0 else factor * g
        result[i] = p[-1]
    return result
