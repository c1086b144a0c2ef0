"""Generalized parallel backoff over a spec's graph, from the empty node up.

A context's weight needs g at its hits. Those are training pairs, and they project onto training
pairs of the children, so each node is evaluated at the events and at the pairs that they reach.
"""

import hashlib
import math
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from flmopt.kernels import Floats, Ints
from flmopt.lm.backoff import combine, discount
from flmopt.lm.backoff.combine import ContextRows, Edge, Scored, SeenPairs, Subgraph
from flmopt.lm.backoff.structure import KNESER_NEY, Node, Structure, discount_table
from flmopt.lm.counts import Table
from flmopt.lm.queries import Queries, SeenContexts

_NOTHING = np.empty(0)
_table_name = lru_cache(maxsize=1 << 14)(repr)


class _Solution(NamedTuple):
    p: Floats  # at the reached pairs, and then at the events
    factors: Floats  # on g, for each slot of the node's hits
    sums: Floats  # of g over all values, at each event or once for all


def probabilities(spec: Structure, queries: Queries) -> Floats:
    """The probability of each event's child value."""
    return solve(spec, queries)[-1].at_events


def solve(spec: Structure, queries: Queries) -> list["_Solver"]:
    """The solved nodes, in the order of the graph."""
    solvers: dict[int, _Solver] = {}
    for node, own in zip(spec.graph, _definitions(spec), strict=True):
        solvers[node.mask] = _Solver(node, own, solvers, queries)
    return list(solvers.values())


def digest(spec: Structure) -> bytes:
    """Equal only for specs that compute the same."""
    digests: dict[int, bytes] = {}
    for node, own in zip(spec.graph, _definitions(spec), strict=True):
        digests[node.mask] = own.digest([digests[child] for child in own.children])
    return digests[spec.graph[-1].mask]


def fallbacks(spec: Structure, queries: Queries) -> list[str]:
    """The nodes whose counts of counts give no valid discounts."""
    pairs = zip(spec.graph, spec.node_tables, strict=True)
    return [spec.name(node.mask) for node, table in pairs if needs_fallback(queries, node, table)]


def needs_fallback(queries: Queries, node: Node, table: Table) -> bool:
    if node.discount not in KNESER_NEY:
        return False
    return discount.needs_fallback(node, queries.histogram(discount_table(node, table)))


def dense_work(spec: Structure, queries: Queries) -> int:
    """A bound on the steps spent on sums over the vocabulary, from the counts alone."""
    work = 0
    for node, table in zip(spec.graph, spec.node_tables, strict=True):
        if not node.is_linear:
            seen = queries.seen_contexts(table.pattern)
            contexts = len(seen.example) + int((seen.context < 0).sum())
            below = sum(other.mask & node.mask == other.mask for other in spec.graph) - 1
            work += contexts * below * queries.events.sizes[spec.child]
    return work


class _Definition(NamedTuple):
    """All that a node's probabilities depend on, besides those of its children."""

    table: Table
    rule: int
    children: tuple[int, ...]
    weights: list[float]
    smoothing: bytes  # a digest of the table and the discount
    name: bytes  # a digest of all this

    def digest(self, children: list[bytes]) -> bytes:
        return hashlib.sha256(b"".join([self.name, *children])).digest()


def _definitions(spec: Structure) -> Iterator[_Definition]:
    return map(_definition, spec.graph, spec.node_tables)


@lru_cache(maxsize=1 << 14)
def _definition(node: Node, table: Table) -> _Definition:
    rule, weights = combine.rule_of(node), combine.weights_of(node)
    options = node.discount, node.constant, node.gtmin, node.gtmax, node.interpolate, node.kn_counts
    smoothing = hashlib.sha256(f"{_table_name(table)}{options}".encode()).digest()
    rule_name = f"{rule} {node.strategy if rule == combine.BEST_SCORE else ''} {weights}"
    name = hashlib.sha256(smoothing + rule_name.encode()).digest()
    return _Definition(table, rule, node.children, weights, smoothing, name)


class _Solver:
    """One node. Specs that share a subgraph share its solutions, through the cache."""

    def __init__(
        self, node: Node, definition: _Definition, solved: Mapping[int, "_Solver"], queries: Queries
    ) -> None:
        self.node, self.queries, self._definition = node, queries, definition
        self.table, self.rule = definition.table, definition.rule
        self._children = [solved[child] for child in definition.children]
        self.digest: bytes = definition.digest([child.digest for child in self._children])
        self.solution = queries.solutions.get(self._solve, self.digest)

    @property
    def edges(self) -> list[tuple["_Solver", float]]:
        return list(zip(self._children, self._definition.weights, strict=True))

    @property
    def seen(self) -> SeenContexts:
        """The node's training contexts that the events reach."""
        return self.queries.seen_contexts(self.table.pattern)

    @property
    def counts(self) -> Ints:
        """The count of each pair of those contexts."""
        return self.queries.reached_counts(self.table)

    @cached_property
    def below(self) -> set["_Solver"]:
        return {solver for child, _ in self.edges for solver in (child, *child.below)}

    @property
    def at_events(self) -> Floats:
        return self.solution.p[len(self.solution.p) - len(self.queries.events) :]

    @property
    def size(self) -> int:
        return self.queries.events.sizes[self.table.pattern[-1].factor]

    @property
    def hits(self) -> discount.Hits:
        return self.queries.memo.get(self._find_hits, self._definition.smoothing)

    @property
    def slope(self) -> Floats:
        """At each event, the factor on g for its own value."""
        return self._factors(self.hits.slots[len(self.counts) :])

    @property
    def backoff(self) -> Floats:
        """At each event, the factor on g for the values that its context has not seen."""
        return self._factors(self.hits.slots[len(self.counts) :] & ~1)

    def _factors(self, slots: Ints) -> Floats:
        _, factors, sums = self.solution
        return np.where(slots, factors[slots], 1 / sums) if len(sums) > 1 else factors.take(slots)

    def _find_hits(self, _: bytes) -> discount.Hits:
        node, seen = self.node, self.seen
        estimate = discount.estimate(node, self.queries.histogram(discount_table(node, self.table)))
        counts = discount.NodeCounts(
            seen.starts, self.counts, seen.example, seen.context, seen.pair
        )
        return discount.find_hits(estimate, counts)

    def _solve(self, _: bytes) -> _Solution:
        hits = self.hits
        g = self._backoff_function(len(hits.slots))
        if self.rule == combine.ADD:
            sums = np.array([math.fsum(self._definition.weights) or 1.0])
        else:  # a maximum or a product is not a distribution, so each context is normalised again
            sums = self._dense_sums()
        factors = discount.smooth(hits, self.size, not self.node.mask, sums, g)  # g becomes p
        if len(sums) > 1:
            seen = self.seen
            by_point = np.append(np.repeat(sums[seen.example], np.diff(seen.starts)), sums)
            g /= np.where(hits.slots, 1.0, by_point)
        return _Solution(g, factors, sums)

    def _backoff_function(self, points: int) -> Floats:
        """g at the reached pairs, and then at the events."""
        if not self._children:
            return np.full(points, 1 / self.size)
        link, pattern = self.queries.link, self.table.pattern
        edges, scored = self.edges, self.rule == combine.BEST_SCORE
        terms = [(weight, x.solution.p, link(pattern, x.table.pattern)) for x, weight in edges]
        if self.rule == combine.ADD:
            second = terms[1] if len(terms) > 1 else (0.0, *terms[0][1:])
            g, folded = combine.sum_linked(points, terms[0], second), 2
        else:
            g, folded = np.empty(points), 0
        best = np.empty(points) if scored else _NOTHING
        for nth in range(folded, len(edges)):
            weight, p, own_link = terms[nth]
            scores = weight * edges[nth][0].scores(self.node.strategy) if scored else _NOTHING
            edge = Edge(self.rule, nth, len(edges), weight)
            combine.fold_linked(edge, Scored(g, best), Scored(p, scores), own_link)
        return g

    def norms(self, strategy: str) -> Floats:
        """What a parent's count strategy divides this node's counts by, in each context."""
        if strategy in ("counts_sum_counts_norm", "counts_sum_num_words_norm"):
            summed = self.counts if strategy == "counts_sum_counts_norm" else self.counts > 0
            return np.maximum(np.diff(np.append(0, np.cumsum(summed))[self.seen.starts]), 1.0)
        *parents, child = (self.queries.events.sizes[p.factor] + 1.0 for p in self.table.pattern)
        norms = {  # SRILM swaps the last two names
            "counts_no_norm": 1.0,
            "counts_prod_card_norm": child * math.prod(parents),
            "counts_sum_log_card_norm": child + sum(parents),
            "counts_sum_card_norm": math.log10(child) + sum(map(math.log, parents)),
        }
        return np.full(len(self.seen.example), norms[strategy])

    def scores(self, strategy: str) -> Floats:
        """What a parent's count strategy compares, at the reached pairs and then the events."""
        at_pairs = self.counts / np.repeat(self.norms(strategy), np.diff(self.seen.starts))
        return np.append(at_pairs, np.append(at_pairs, 0.0)[self.seen.pair])

    def edge_weights(self, child: "_Solver", weight: float) -> Floats:
        """At each event, a child's weight in a sum, or the signed norm of its counts."""
        if self.rule != combine.BEST_SCORE:
            return np.full(len(child.seen.context), weight)
        return np.append(weight * child.norms(self.node.strategy), weight)[child.seen.context]

    def _dense_sums(self) -> Floats:
        """The sum of g over the vocabulary at each event, computed once for each context."""
        below = sorted(self.below, key=lambda solver: solver.node.mask)
        # The nodes with the fewest contexts lead the sort, so that their vectors are kept longest.
        leading = sorted(below, key=lambda solver: len(solver.seen.example), reverse=True)
        contexts = np.stack([solver.seen.context for solver in leading])
        order = np.lexsort(contexts).astype(np.int32)
        is_new = np.ones(len(order), bool)
        is_new[1:] = np.diff(contexts[:, order]).any(axis=0)
        sums = np.empty(len(order))
        nodes = [*below, self]
        rows = _context_rows(nodes, order[is_new])
        by_context = combine.dense_sums(self.size, _subgraph(nodes), _seen_pairs(below), rows)
        sums[order] = by_context[np.cumsum(is_new) - 1]
        return sums


def _subgraph(nodes: list[_Solver]) -> Subgraph:
    children = [nodes.index(child) for solver in nodes for child, _ in solver.edges]
    return Subgraph(
        rules=np.array([solver.rule for solver in nodes], np.int32),
        edges=np.cumsum([0] + [len(solver.edges) for solver in nodes], dtype=np.int32),
        children=np.array(children, np.int32),
    )


def _seen_pairs(below: list[_Solver]) -> SeenPairs:
    return SeenPairs(
        values=np.concatenate([solver.seen.values for solver in below]),
        p=np.concatenate([solver.solution.p[: len(solver.counts)] for solver in below]),
        counts=np.concatenate([solver.counts for solver in below]),
    )


def _context_rows(nodes: list[_Solver], events: Ints) -> ContextRows:
    """A row for the context of each of these events."""
    below = nodes[:-1]
    spans = np.zeros((len(events), len(below), 2), np.int32)
    offset = 0
    for n, solver in enumerate(below):
        context = solver.seen.context[events]
        is_seen = context >= 0
        spans[is_seen, n] = offset + solver.seen.starts[context[is_seen, None] + np.arange(2)]
        offset += len(solver.counts)
    weights = [solver.edge_weights(*edge)[events] for solver in nodes for edge in solver.edges]
    backoff = [solver.backoff[events] for solver in below]
    return ContextRows(np.stack(weights, axis=1), spans, np.stack(backoff, axis=1))
