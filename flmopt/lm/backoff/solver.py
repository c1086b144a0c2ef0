"""Generalized parallel backoff over a spec's graph, from the empty node up.

A context's weight needs g at its hits. Those are training pairs, and they project onto training
pairs of the children, so each node is evaluated at the events and at the pairs that they reach.
"""

import hashlib
import math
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
    digests = _digests(spec)
    for node, table in zip(spec.graph, spec.node_tables, strict=True):
        children = [solvers[child] for child in node.children]
        solvers[node.mask] = _Solver(node, table, children, digests[node.mask], queries)
    return list(solvers.values())


def digest(spec: Structure) -> bytes:
    """Equal for specs that compute the same, such as two that only order their parents apart."""
    return _digests(spec)[spec.graph[-1].mask]


def fallbacks(spec: Structure, queries: Queries) -> list[str]:
    """The nodes whose counts of counts give no valid discounts."""
    return [
        spec.name(node.mask)
        for node, table in zip(spec.graph, spec.node_tables, strict=True)
        if node.discount in KNESER_NEY
        and discount.needs_fallback(node, queries.histogram(discount_table(node, table)))
    ]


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


@lru_cache(maxsize=256)
def _digests(spec: Structure) -> dict[int, bytes]:
    """For each node, a digest of all that its probabilities depend on."""
    digests: dict[int, bytes] = {}
    for node, table in zip(spec.graph, spec.node_tables, strict=True):
        below = tuple(map(digests.__getitem__, node.children))
        digests[node.mask] = _digest(node, table, below)
    return digests


@lru_cache(maxsize=1 << 14)
def _digest(node: Node, table: Table, children: tuple[bytes, ...]) -> bytes:
    rule = combine.rule_of(node)
    edges = list(zip(map(bytes.hex, children), combine.weights_of(node), strict=True))
    how = (node.strategy, edges) if rule == combine.BEST_SCORE else sorted(edges)
    options = node.discount, node.constant, node.gtmin, node.gtmax, node.interpolate, rule, how
    return hashlib.sha256(f"{_table_name(table)}{options}{node.kn_counts}".encode()).digest()


class _Solver:
    """One node. Specs that share a subgraph share its solutions, through the cache."""

    def __init__(
        self, node: Node, table: Table, children: list["_Solver"], digest: bytes, queries: Queries
    ) -> None:
        self.node, self.table, self.digest, self.queries = node, table, digest, queries
        self.rule = combine.rule_of(node)
        self.edges = list(zip(children, combine.weights_of(node), strict=True))
        if self.rule != combine.BEST_SCORE:  # equal digests must give equal bits
            self.edges.sort(key=lambda edge: edge[0].digest)
        self.solution = queries.solutions.get(self._solve, digest)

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
        node = self.node
        options = node.discount, node.constant, node.gtmin, node.gtmax, node.interpolate
        return self.queries.memo.get(self._find_hits, (self.table, options, node.kn_counts))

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

    def _find_hits(self, _: object) -> discount.Hits:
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
            sums = np.array([sum(weight for _, weight in self.edges) or 1.0])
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
        if not self.edges:
            return np.full(points, 1 / self.size)
        scored = self.rule == combine.BEST_SCORE
        combined = Scored(np.empty(points), np.empty(points) if scored else _NOTHING)
        for nth, (child, weight) in enumerate(self.edges):
            link = self.queries.link(self.table.pattern, child.table.pattern)
            if self.rule == combine.ADD:
                combine.add_linked(combined.p, nth == 0, weight, child.solution.p, link)
                continue
            scores = weight * child.scores(self.node.strategy) if scored else _NOTHING
            edge = Edge(self.rule, nth, len(self.edges), weight)
            combine.fold_linked(edge, combined, Scored(child.solution.p, scores), link)
        return combined.p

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
