"""The nodes of a factored model, and what each counts.

Sets of parents are masks, the first parent being bit 0.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import NamedTuple

from flmopt.errors import SpecError
from flmopt.lm.counts import Table, pair_pattern
from flmopt.lm.events import MAX_LAG, MAX_NODES, MAX_PARENTS, Parent, Rules
from flmopt.lm.queries import MAX_GTMAX

GOOD_TURING = "good-turing"
UNSMOOTHED = "unsmoothed"  # maximum likelihood, which SRILM lacks
KNESER_NEY = ("kndiscount", "ukndiscount")
DISCOUNTS = (*KNESER_NEY, "cdiscount", "wbdiscount", "ndiscount", GOOD_TURING)
RAW_COUNTS = "kn-counts-modified"  # a Kneser-Ney node counts events, as the top node does
RAW_DISCOUNTS = "kn-counts-modify-at-end"  # only its discounts come from those raw counts
LINEAR = ("mean", "wmean", "sum")
COMBINATIONS = (*LINEAR, "prod", "gmean", "max", "min")
STRATEGIES = (
    "bog_node_prob",
    "counts_no_norm",
    "counts_sum_counts_norm",
    "counts_sum_num_words_norm",
    "counts_prod_card_norm",
    "counts_sum_card_norm",
    "counts_sum_log_card_norm",
)


class NodeError(SpecError):
    """A fault in one node, so that a reader can name its line."""

    def __init__(self, message: str, index: int) -> None:
        super().__init__(message)
        self.index = index


class Node(NamedTuple):
    mask: int
    drops: int
    discount: str = GOOD_TURING
    constant: float = 0.0  # of cdiscount
    gtmin: int = 1
    gtmax: int = 7
    interpolate: bool = False
    count_parent: int | None = None
    combine: str = "max"
    strategy: str = "counts_sum_counts_norm"
    weights: tuple[tuple[int, float], ...] = ()  # of wmean, by child
    kn_counts: str = ""  # RAW_COUNTS, RAW_DISCOUNTS or neither

    @property
    def children(self) -> tuple[int, ...]:
        """Highest mask first, which is the order that wins ties."""
        return _children(self.mask, self.drops)

    @property
    def is_linear(self) -> bool:
        return self.combine in LINEAR or (self.mask & self.drops).bit_count() < 2

    @property
    def is_mean(self) -> bool:
        return self.combine in ("mean", "wmean") or len(self.children) < 2


@dataclass(frozen=True)
class Structure:
    """What a `.flm` file says of one model."""

    child: str
    parents: tuple[Parent, ...]
    nodes: tuple[Node, ...]
    rules: Rules = field(default_factory=Rules)
    begin_quirk: bool = True  # SRILM adds raw counts where a node's highest-bit parent is <s>
    count_file: str = field(default="model.count", compare=False)
    lm_file: str = field(default="model.lm", compare=False)

    def __post_init__(self) -> None:
        self._check_header()
        seen = set()
        for index, node in enumerate(self.nodes):
            if fault := "is defined twice" if node.mask in seen else _fault(node, self.parents):
                raise NodeError(f"node {self.name(node.mask)} {fault}.", index)
            seen.add(node.mask)
        for node in self.graph:
            if node.mask and not node.mask & node.drops:
                raise NodeError(
                    f"node {self.name(node.mask)} drops none of its parents, so the graph never "
                    "reaches the empty node. Name a parent to drop in its second field.",
                    self.nodes.index(node),
                )

    @property
    def factors(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([self.child, *(parent.factor for parent in self.parents)]))

    @property
    def is_linear(self) -> bool:
        """Whether every node adds its children, so that no context needs a sum over all values."""
        return all(node.is_linear for node in self.graph)

    @cached_property
    def graph(self) -> tuple[Node, ...]:
        """The nodes that backoff reaches from the top, children before parents."""
        by_mask = {node.mask: node for node in self.nodes}
        top = (1 << len(self.parents)) - 1
        if top not in by_mask:
            raise SpecError(f"the top node {self.name(top)} is missing. Add a line for it.")
        reached = {top}
        for mask in sorted(by_mask, reverse=True):
            for child in by_mask[mask].children if mask in reached else ():
                if child not in by_mask:
                    raise NodeError(
                        f"node {self.name(mask)} backs off to {self.name(child)}, which has no "
                        "line, so the graph never reaches the empty node. Add a line for it.",
                        self.nodes.index(by_mask[mask]),
                    )
                reached.add(child)
        return tuple(by_mask[mask] for mask in sorted(reached))

    @cached_property
    def node_tables(self) -> tuple[Table, ...]:
        """What each node of `graph` counts."""
        return tuple(map(self._table, self.graph))

    @cached_property
    def tables(self) -> tuple[Table, ...]:
        """The nodes' tables, and then those that only give discounts."""
        pairs = zip(self.graph, self.node_tables, strict=True)
        others = [discount_table(node, table) for node, table in pairs if node.kn_counts]
        return tuple(dict.fromkeys([*self.node_tables, *others]))

    def members(self, mask: int) -> tuple[Parent, ...]:
        return _members(self.parents, mask)

    def name(self, mask: int) -> str:
        return set_name(self.parents, mask)

    def count_parent(self, node: Node) -> int | None:
        """The node whose distinct pairs this one counts, if it counts no events."""
        if not _has_count_parent(node, len(self.parents)):
            return None
        if node.count_parent is not None:
            return node.count_parent
        above = (other.mask for other in self.nodes if other.mask & node.mask == node.mask)
        return max((mask for mask in above if (mask ^ node.mask).bit_count() == 1), default=None)

    def _table(self, node: Node) -> Table:
        source = self.count_parent(node)
        return _table(self.child, self.parents, node.mask, source, self.begin_quirk)

    def _check_header(self) -> None:
        if len(self.parents) > MAX_PARENTS or len(self.nodes) > MAX_NODES:
            raise SpecError(
                f"a model may have {MAX_PARENTS} parents and {MAX_NODES} nodes. Use fewer."
            )
        for parent in self.parents:
            if not 0 <= parent.lag <= MAX_LAG:
                raise SpecError(f"parent {parent} must lie 0 to {MAX_LAG} tokens in the past.")
            if self.parents.count(parent) > 1 or parent == (self.child, 0):
                raise SpecError(f"parent {parent} repeats a parent or the child. Remove it.")


@lru_cache(maxsize=1 << 14)
def _fault(node: Node, parents: tuple[Parent, ...]) -> str | None:
    for value, known in (
        (node.discount, (*DISCOUNTS, UNSMOOTHED)),
        (node.combine, COMBINATIONS),
        (node.strategy, STRATEGIES),
        (node.kn_counts or RAW_COUNTS, (RAW_COUNTS, RAW_DISCOUNTS)),
    ):
        if value not in known:
            return f"has the unknown option '{value}'. Use one of {', '.join(known)}"
    if (node.mask | (node.count_parent or 0)) >> len(parents):
        return "has a mask with more bits than the model has parents. Use a smaller one"
    if not (0 <= node.constant < math.inf and node.gtmin >= 0 and 0 <= node.gtmax <= MAX_GTMAX):
        return f"needs a cdiscount and a gtmin of 0 or more, and a gtmax of 0 to {MAX_GTMAX}"
    source = node.count_parent if _has_count_parent(node, len(parents)) else None
    if source is not None and (source == node.mask or source & node.mask != node.mask):
        return "needs a kn-count-parent that has all its parents and at least one more"
    if node.combine == "wmean" and len(node.children) > 1:
        children, weights = [c for c, _ in node.weights], [w for _, w in node.weights]
        if sorted(children) != sorted(node.children):
            names = " ".join(set_name(parents, child) for child in node.children)
            return f"needs one wmean weight for each of its children ({names})"
        if min(weights) < 0 or not 0 < sum(weights) < math.inf:
            return "needs wmean weights of 0 or more, and not all 0"
    return None


def _has_count_parent(node: Node, parents: int) -> bool:
    is_top = node.mask.bit_count() == parents
    return node.discount in KNESER_NEY and node.kn_counts != RAW_COUNTS and not is_top


def discount_table(node: Node, table: Table) -> Table:
    """The table whose counts of counts give the discounts of a node that counts `table`."""
    return Table(table.pattern) if node.kn_counts == RAW_DISCOUNTS else table


# A search builds thousands of specs a second from the same few headers and nodes.
@lru_cache(maxsize=1 << 14)
def _members(parents: tuple[Parent, ...], mask: int) -> tuple[Parent, ...]:
    return tuple(parent for bit, parent in enumerate(parents) if mask >> bit & 1)


@lru_cache(maxsize=1 << 14)
def set_name(parents: tuple[Parent, ...], mask: int) -> str:
    return ",".join(f"{factor}{lag}" for factor, lag in _members(parents, mask)) or "0"


@lru_cache(maxsize=1 << 14)
def _table(
    child: str, parents: tuple[Parent, ...], mask: int, source: int | None, begin_quirk: bool
) -> Table:
    pattern = pair_pattern(_members(parents, mask), child)
    if source is None:
        return Table(pattern)
    counted = pair_pattern(_members(parents, source), child)
    if not begin_quirk:
        return Table(pattern, counted, orphans=True)
    return Table(pattern, counted, quirk=parents[mask.bit_length() - 1] if mask else None)


@lru_cache(maxsize=1 << 14)
def _children(mask: int, drops: int) -> tuple[int, ...]:
    return tuple(mask ^ (1 << bit) for bit in range(mask.bit_length()) if (mask & drops) >> bit & 1)
