"""Generalized parallel backoff over a spec's graph, from the empty node up.

A context's weight needs g at its hits. Those are training pairs, and they project onto training
pairs of the children, so each node is evaluated at the events and at the pairs that they reach.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from flmopt.kernels import Floats, Ints, kernel
from flmopt.lm import combine, discount
from flmopt.lm.counts import Table
from flmopt.lm.queries import Queries, Reach
from flmopt.lm.spec import KNESER_NEY, Node, Spec

_NOTHING = np.empty(0)


def probabilities(spec: Spec, queries: Queries) -> Floats:
    """The probability of each event's child value."""
    solved: dict[int, _Solved] = {}
    for node, table in zip(spec.graph, spec.tables, strict=True):
        solved[node.mask] = _Solved(node, table, [solved[c] for c in node.children], queries)
    return solved[spec.graph[-1].mask].at_events


def fallbacks(spec: Spec, queries: Queries) -> list[str]:
    """The nodes whose counts of counts give no valid discounts. SRILM stops at these."""
    return [
        spec.name(node.mask)
        for node, table in zip(spec.graph, spec.tables, strict=True)
        if node.discount in KNESER_NEY
        and discount.estimate(node, queries.reached_counts(table).count_of_counts).fallback
    ]


def dense_work(spec: Spec, queries: Queries) -> int:
    """A bound on the steps spent on sums over the vocabulary, from the counts alone."""
    work, below = 0, dict[int, set[int]]()
    paths = {node.mask: table.path for node, table in zip(spec.graph, spec.tables, strict=True)}
    for node in spec.graph:
        below[node.mask] = set(node.children).union(*(below[c] for c in node.children))
        if not node.is_linear:
            reach = queries.reach(paths[node.mask])
            contexts = len(reach.example) + int((reach.context < 0).sum())
            work += contexts * len(below[node.mask]) * queries.events.sizes[spec.child]
    return work


@dataclass(eq=False)
class _Solved:
    """A node's probabilities, given those of its children."""

    node: Node
    table: Table
    children: list["_Solved"]
    queries: Queries

    def __post_init__(self) -> None:
        node = self.node
        self.size = self.queries.events.sizes[self.table.path[-1].factor]
        self.reach: Reach = self.queries.reach(self.table.path)
        self.counts, count_of_counts = self.queries.reached_counts(self.table)
        self.rule, self.weights = combine.rule_of(node), combine.weights_of(node)
        g_pairs, g_events = self._backoff_function()
        if self.rule == combine.ADD:
            sums = np.full(len(g_events), sum(self.weights) or 1.0)
        else:  # a maximum or a product is not a distribution, so each context is normalised again
            sums = self._dense_sums()
        form, amounts, interpolate, _ = discount.estimate(node, count_of_counts)
        pairs = self.reach.starts, self.counts, g_pairs, sums[self.reach.example]
        self.at_pairs, factors = discount.smooth(
            form, amounts, interpolate, node.gtmin, self.size, not node.mask, *pairs
        )
        self.at_events, self.backoff = _at_events(
            self.reach.context, self.reach.pair, self.at_pairs, factors, g_events, sums
        )

    def _backoff_function(self) -> tuple[Floats, Floats]:
        pairs, events = np.empty(len(self.counts)), np.empty(len(self.reach.pair))
        if not self.children:
            pairs[:] = events[:] = 1 / self.size
        scored = self.rule == combine.BEST_SCORE
        best = (np.empty_like(pairs), np.empty_like(events)) if scored else (_NOTHING, _NOTHING)
        for nth, (child, weight) in enumerate(zip(self.children, self.weights, strict=True)):
            step = self.rule, nth, len(self.children), weight
            link = self.queries.link(self.table.path, child.table.path)
            scores = weight * child.scores(self.node.strategy) if scored else _NOTHING
            combine.fold_linked(*step, pairs, best[0], child.at_pairs, scores, link)
            scores = np.append(scores, 0.0)[child.reach.pair] if scored else _NOTHING
            combine.fold(*step, events, best[1], child.at_events, scores)
        return pairs, events

    def norms(self, strategy: str) -> Floats:
        """What a parent's count strategy divides this node's counts by, in each context."""
        if strategy in ("counts_sum_counts_norm", "counts_sum_num_words_norm"):
            summed = self.counts if strategy == "counts_sum_counts_norm" else self.counts > 0
            return np.maximum(np.diff(np.append(0, np.cumsum(summed))[self.reach.starts]), 1.0)
        *parents, child = (self.queries.events.sizes[p.factor] + 1.0 for p in self.table.path)
        norms = {  # SRILM swaps the last two names
            "counts_no_norm": 1.0,
            "counts_prod_card_norm": child * math.prod(parents),
            "counts_sum_log_card_norm": child + sum(parents),
            "counts_sum_card_norm": math.log10(child) + sum(map(math.log, parents)),
        }
        return np.full(len(self.reach.example), norms[strategy])

    def scores(self, strategy: str) -> Floats:
        return self.counts / np.repeat(self.norms(strategy), np.diff(self.reach.starts))

    def edge_weights(self, nth: int) -> Floats:
        """At each event, a child's weight in a sum, or the signed norm of its counts."""
        child, weight = self.children[nth], self.weights[nth]
        if self.rule != combine.BEST_SCORE:
            return np.full(len(child.backoff), weight)
        return weight * np.append(child.norms(self.node.strategy), 1.0)[child.reach.context]

    @cached_property
    def below(self) -> set["_Solved"]:
        return set(self.children).union(*(child.below for child in self.children))

    def _dense_sums(self) -> Floats:
        """The sum of g over the vocabulary at each event, computed once for each context."""
        below = sorted(self.below, key=lambda solved: solved.node.mask)
        # The nodes with the fewest contexts lead the sort, so that their vectors are kept longest.
        leading = sorted(below, key=lambda solved: len(solved.reach.example), reverse=True)
        contexts = np.stack([solved.reach.context for solved in leading])
        order = np.lexsort(contexts)
        is_new = np.ones(len(order), bool)
        is_new[1:] = np.diff(contexts[:, order]).any(axis=0)
        sums = np.empty(len(order))
        by_context = combine.dense_sums(self.size, *_flatten([*below, self], order[is_new]))
        sums[order] = by_context[np.cumsum(is_new) - 1]
        return sums


def _flatten(nodes: list[_Solved], events: Ints) -> tuple[Any, ...]:
    """The arrays that `dense_sums` takes, for the contexts of these events."""
    below = nodes[:-1]
    edges = [(solved, nth) for solved in nodes for nth in range(len(solved.children))]
    spans = np.zeros((len(events), len(below), 2), np.int32)
    offset = 0
    for n, solved in enumerate(below):
        context = solved.reach.context[events]
        seen = context >= 0
        spans[seen, n] = offset + solved.reach.starts[context[seen, None] + [0, 1]]
        offset += len(solved.counts)
    return (
        np.array([solved.rule for solved in nodes], np.int32),
        np.cumsum([0] + [len(solved.children) for solved in nodes], dtype=np.int32),
        np.array([nodes.index(solved.children[nth]) for solved, nth in edges], np.int32),
        np.stack([solved.edge_weights(nth)[events] for solved, nth in edges], axis=1),
        spans,
        np.stack([solved.backoff[events] for solved in below], axis=1),
        np.concatenate([solved.reach.values for solved in below]),
        np.concatenate([solved.at_pairs for solved in below]),
        np.concatenate([solved.counts for solved in below]),
    )


@kernel
def _at_events(
    context: Ints, pair: Ints, at_pairs: Floats, factors: Floats, g: Floats, sums: Floats
) -> tuple[Floats, Floats]:
    p, backoff = np.empty(len(g)), np.empty(len(g))
    for i in range(len(g)):
        backoff[i] = factors[np.uint32(context[i])] if context[i] >= 0 else 1 / sums[i]
        p[i] = at_pairs[np.uint32(pair[i])] if pair[i] >= 0 else backoff[i] * g[i]
    return p, backoff
