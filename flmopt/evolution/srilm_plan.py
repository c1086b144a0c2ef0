"""Plans of SRILM's backoff graphs, which operators may edit freely, and the specs that they give.

`Builder.build` grows a plan's graph from the top. It gives each node that it meets a gene and a
parent to drop, so every result reaches the empty node.
"""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from flmopt.evolution.settings import SearchSettings
from flmopt.lm.backoff.spec import Spec
from flmopt.lm.backoff.structure import GOOD_TURING, KNESER_NEY, Node
from flmopt.lm.events import Parent, Rules

MAX_PARENTS = 10  # SRILM's memory doubles with each
MAX_NODES = 40
WHOLE = 100  # a node's weights are whole numbers with about this sum
_NEW_WEIGHT = 20.0  # of a child that a gene does not weigh

Header = tuple[Parent, ...]


class Plan(NamedTuple):
    header: Header
    genes: dict[int, Node]  # by mask, from the top down

    @classmethod
    def of(cls, spec: Spec) -> "Plan":
        return cls(spec.parents, {node.mask: node for node in reversed(spec.graph)})

    def under(self, header: Header) -> "Plan":
        """The same genes with another header's masks. Parents that it lacks leave every set."""
        if header == self.header:
            return self
        moves = [1 << header.index(p) if p in header else 0 for p in self.header]

        def moved(mask: int) -> int:
            return sum(move for bit, move in enumerate(moves) if mask >> bit & 1)

        genes = (
            gene._replace(
                mask=moved(gene.mask),
                drops=moved(gene.drops),
                count_parent=gene.count_parent and moved(gene.count_parent),
                weights=tuple((moved(child), weight) for child, weight in gene.weights),
            )
            for gene in self.genes.values()
        )
        return Plan(header, {gene.mask: gene for gene in genes})


class Builder:
    def __init__(self, sizes: Mapping[str, int], settings: SearchSettings) -> None:
        self._sizes, self._child = sizes, settings.child
        self._rules = Rules(unk=settings.unk)

    def is_tag(self, parent: Parent) -> bool:
        """Whether a parent has so few values that its contexts are well filled."""
        few = math.sqrt(self._sizes[self._child])
        return parent.factor != self._child and self._sizes[parent.factor] <= few

    def urgency(self, parent: Parent) -> tuple[int, int, str]:
        """Far and fine parents are dropped first."""
        return parent.lag, self._sizes[parent.factor], parent.factor

    def header(self, parents: Iterable[Parent]) -> Header:
        """With the nearest parent as the highest bit, the <s> quirk touches only first words."""
        return tuple(sorted(parents, key=self.urgency, reverse=True)[-MAX_PARENTS:])

    def tags(self, header: Header) -> int:
        return sum(1 << bit for bit, parent in enumerate(header) if self.is_tag(parent))

    def build(self, plan: Plan) -> Spec:
        """The spec of a plan, in a normal form: options without effect have their defaults."""
        header, genes = plan
        grown: dict[int, Node] = {}
        # Each node that is still to come, and a gene to fall back on.
        queue = {(1 << len(header)) - 1: next(iter(genes.values()))}
        while queue:
            mask = next(iter(queue))
            above = queue.pop(mask)
            gene = genes.get(mask) or above._replace(mask=mask, drops=0, count_parent=None)
            if mask and not gene.drops & mask:
                gene = gene._replace(drops=self._drop(header, mask, genes.keys() | queue))
            grown[mask] = gene
            for child in gene.children:
                queue.setdefault(child, gene)
        nodes = []
        for mask in sorted(grown, key=lambda mask: (-mask.bit_count(), -mask)):
            gene, source = grown[mask], grown[mask].count_parent
            if gene.discount not in KNESER_NEY:
                source = None
            elif source not in grown or not is_above(source, mask):
                source = _count_parent(mask, grown, self.tags(header))
            nodes.append(_normal(gene, source))
        return Spec(self._child, header, tuple(nodes), self._rules)

    def _drop(self, header: Header, mask: int, known: Collection[int]) -> int:
        """The most urgent parent, if possible of those that lead to a known node."""
        choices = [bit for bit in bits(mask) if mask ^ bit in known] or bits(mask)
        return max(choices, key=lambda bit: self.urgency(header[bit.bit_length() - 1]))

    def fan(self, header: Header, gene: Node, varied: bool) -> Plan:
        """A chain, and for each far parent a branch that drops all nearer parents before it.

        A branch keeps the last parents longest, and may return to the chain at each step. If
        `varied`, a node's smoothing follows from its place. Otherwise all have that of `gene`.
        """
        genes, tags = chain(header, gene).genes, self.tags(header)
        path, sparse = list(genes), gene._replace(gtmin=2, interpolate=False) if varied else gene
        plain = gene._replace(discount="ukndiscount") if varied else gene
        genes[0] = plain._replace(mask=0)
        for bit, parent in enumerate(header):
            own, rests = 1 << bit, path[bit + 1 :]
            if parent.lag > header[-1].lag and rests[0]:
                for rest in rests[1:]:
                    kind = sparse if rest & ~tags else plain._replace(gtmin=sparse.gtmin)
                    kind = kind if rest else gene
                    genes[own | rest] = kind._replace(mask=own | rest, drops=own | rest & -rest)
                genes[path[bit]] = genes[path[bit]]._replace(drops=own | rests[0] & -rests[0])
            elif varied and not own & tags and rests[0] and not rests[0] & ~tags:
                # The last word is smoothed in a second way too, in a node with one tag fewer.
                last = bits(rests[0])[-1]
                mask = path[bit] ^ last
                genes[mask] = plain._replace(mask=mask, drops=own, gtmin=2, interpolate=False)
                genes[path[bit]] = gene._replace(
                    mask=path[bit], drops=own | last, count_parent=path[0]
                )
        return Plan(header, genes)


def chain(header: Header, gene: Node) -> Plan:
    """One path that drops the parents in order, with the same options at every node."""
    masks = [(1 << len(header)) - (1 << bit) for bit in range(len(header) + 1)]
    return Plan(header, {mask: gene._replace(mask=mask, drops=mask & -mask) for mask in masks})


@lru_cache(maxsize=1 << MAX_PARENTS)
def bits(mask: int) -> Sequence[int]:
    return [1 << bit for bit in range(mask.bit_length()) if mask >> bit & 1]


def is_above(upper: int, lower: int) -> bool:
    return upper != lower and upper & lower == lower


def _count_parent(mask: int, masks: Iterable[int], tags: int) -> int | None:
    """The nearest node that adds a word, since a tag hardly tells contexts apart.

    The empty node takes all the tags instead, which makes it flat enough for rare words.
    """
    above = [other for other in masks if is_above(other, mask)]
    if not mask and (coarse := [other for other in above if not other & ~tags]):
        return max(coarse, key=lambda other: (other.bit_count(), other))
    finer = [other for other in above if other & ~mask & ~tags]
    return max(finer or above, key=lambda other: (-other.bit_count(), other), default=None)


@lru_cache(maxsize=1 << 14)
def _normal(gene: Node, source: int | None) -> Node:
    """The count parent is always named, so that equal models are equal specs."""
    default, discount, children = Node(0, 0), gene.discount, gene.children
    rule, given = gene.combine if len(children) > 1 else "mean", dict(gene.weights)
    weights: tuple[tuple[int, float], ...] = ()
    if rule == "wmean":
        known = [child for child in children if given.get(child)]
        scale = WHOLE / (sum(map(given.__getitem__, known)) or WHOLE)
        weights = tuple(
            (child, max(round(scale * given[child], 0), 1.0) if child in known else _NEW_WEIGHT)
            for child in children
        )
        if not known:
            rule, weights = "mean", ()
    return Node(
        gene.mask,
        gene.drops & gene.mask,
        discount,
        gene.constant if discount == "cdiscount" else default.constant,
        gene.gtmin,
        gene.gtmax if discount == GOOD_TURING else default.gtmax,
        gene.interpolate and discount not in (GOOD_TURING, "ndiscount"),
        source,
        rule,
        gene.strategy if rule in ("max", "min") else default.strategy,
        weights,
    )
