"""The steps of a SRILM model whose nodes add their children, from a solution of all its contexts.

As in an ARPA file, a seen pair then has its probability, and a context has a factor on g. Other
combinations must be normalised in each new context, so they step through the solver.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from flmopt.kernels import Floats, Ints, kernel
from flmopt.lm.backoff import solver
from flmopt.lm.backoff.structure import Structure
from flmopt.lm.counts import tuples
from flmopt.lm.events import ABSENT, Events, Parent
from flmopt.lm.lookups import Lookups, joined
from flmopt.lm.queries import Queries
from flmopt.lm.stages import Batch, Stage
from flmopt.lm.steps import Next, Program, Stepper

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
            context, children = after.batch.found[row, 0], np.flatnonzero(weights[node])
            g = sum((weights[node, child] * p[child] for child in children), uniform[node])
            p[node] = by_context[node][context] * g
            if context >= 0:
                starts, values = counts.level(spec.node_tables[node].pattern)
                own = slice(starts[context], starts[context + 1])
                p[node, values[own]] = by_pair[node][own]
        return np.array(p[-1])

    return Stepper(Program.of(lookups, step), distribution)


def step_through(
    rows: Sequence[tuple[int, ...]],
    weights: Floats,
    by_pair: Sequence[Floats],
    by_context: Sequence[Floats],
    uniform: Floats,
) -> Stage:
    """`rows` has those of `found` with each node's context and pair."""
    contexts, pairs = zip(*rows, strict=True)
    tables = *joined(contexts, by_context), *joined(pairs, by_pair)
    return Stage(_step, _BackoffTables(*tables, weights, uniform))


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


class _BackoffTables(NamedTuple):
    """The empty node comes first, and the top last."""

    contexts: Ints  # each node's line
    backoffs: Floats  # a node's last is that of an unseen context
    pairs: Ints  # each node's line
    seen: Floats
    weights: Floats
    uniform: Floats


@kernel
def _step(tables: Sequence[_BackoffTables], batch: Batch, scores: Floats) -> None:
    """The probability of each step's target."""
    (contexts, backoffs, pairs, seen, weights, uniform), found = tables[0], batch.found
    p = np.empty(len(pairs))
    for i in range(found.shape[1]):
        for node in range(len(p)):
            context, pair = found[contexts[node, 0], i], found[pairs[node, 0], i]
            g = uniform[node]
            for child in range(node):
                g += weights[node, child] * p[child]
            factor = backoffs[contexts[node, 1] + context if context >= 0 else contexts[node, 2]]
            p[node] = seen[pairs[node, 1] + pair] if pair >= 0 else factor * g
        scores[0, i] = p[-1]
