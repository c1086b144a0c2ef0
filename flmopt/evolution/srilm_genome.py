"""Genetic operators on SRILM's backoff graphs.

An operator edits the header or some genes, and `build` then grows the graph from the top. It gives
each node that it meets a gene and a parent to drop, so every result reaches the empty node.
"""

import random
import re
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

from deap import tools

from flmopt.errors import SearchError
from flmopt.evolution.settings import SearchSettings
from flmopt.evolution.space import chance
from flmopt.lm.backoff.spec import Spec
from flmopt.lm.backoff.structure import DISCOUNTS, GOOD_TURING, KNESER_NEY, Node
from flmopt.lm.events import Parent, Rules
from flmopt.lm.sampler import pick

MAX_PARENTS = 10  # SRILM's memory doubles with each
MAX_NODES = 40  # a graph branches only while every branch could still run to the empty node

Parents = frozenset[Parent]

_DISCOUNTS = {
    "kndiscount": 6,
    "ukndiscount": 2,
    "cdiscount": 2,
    "wbdiscount": 1,
    "ndiscount": 0.3,
    GOOD_TURING: 0.5,
}
_CUTOFFS = {1: 10, 2: 3, 3: 1, 5: 0.5, 1_000_000: 0.5}
_LINEAR = {"mean": 4, "wmean": 6}
_COMBINATIONS = {**_LINEAR, "prod": 0.5, "gmean": 0.3, "max": 0.5, "min": 0.2}
# The two strategies that divide by a context's total are left out: at the start of a sentence
# SRILM's totals include counts of <s> itself, so its figure would differ from ours.
_STRATEGIES = {"bog_node_prob": 4, "counts_no_norm": 1, "counts_prod_card_norm": 1}
_SMOOTHING_CHANGES = {"discount": 0.6, "cutoff": 0.3, "interpolate": 0.1}

# The probabilities of the operators' choices.
_EVEN = 0.5
_ANOTHER_MUTATION = 0.25
_CROSS_HEADERS = 0.3  # a crossover also mixes the two sets of parents
_NEW_BRANCH = 0.3  # dropping a new parent is one more branch, and not the only one
_DROPPED_FIRST = 0.2  # a new parent is dropped first, however near it is
_NEAREST_HIGHEST = 0.7  # a reordered header has its nearest parent as the highest bit
_TOGGLE_EDGE = 0.7  # a rewired node gains or loses one edge, and keeps its others


class NodeGene(NamedTuple):
    drops: Parents
    options: Node  # its masks are not used
    source: Parents | None = None
    weights: Mapping[Parent, float] = {}  # of wmean, by the parent dropped


class Plan(NamedTuple):
    header: list[Parent]
    genes: dict[Parents, NodeGene]


@lru_cache(maxsize=256)
def plan_of(spec: Spec) -> Plan:
    def members(mask: int) -> Parents:
        return frozenset(spec.members(mask))

    genes = {}
    for node in reversed(spec.graph):
        source = None if node.count_parent is None else members(node.count_parent)
        weights = {spec.members(node.mask ^ child)[0]: weight for child, weight in node.weights}
        genes[members(node.mask)] = NodeGene(members(node.mask & node.drops), node, source, weights)
    return Plan(list(spec.parents), genes)


class GraphOperators:
    def __init__(
        self, sizes: Mapping[str, int], pool: Sequence[Parent], settings: SearchSettings
    ) -> None:
        self._sizes, self._settings = sizes, settings
        self._pool = {parent: parent.lag**-1.5 for parent in pool}
        self._combinations = _LINEAR if settings.linear else _COMBINATIONS
        named = dict.fromkeys(settings.discounts or (), 1.0)
        self._discounts = named or _DISCOUNTS
        for discount in named:
            _with_discount(Node(0, 0), discount)  # a wrong name stops the search now, not midway
        cutoffs = range(1, min(settings.max_cutoff or 0, 1000) + 1)
        self._cutoffs = {cutoff: cutoff**-2.0 for cutoff in cutoffs} or _CUTOFFS
        self._mutations: dict[Callable[[Plan], Plan], float] = {
            self._add_parent: 2,
            self._remove_parent: 1,
            self._swap_parent: 1,
            self._reorder: 0.4,
            self._rewire: 4,
            self._smooth: 5,
            self._count_from: 2,
            self._combine: 3,
        }

    def chain(self, parents: Sequence[Parent], discount: str) -> Spec:
        """One interpolated path that drops far and fine parents first."""
        # With the nearest parent as the highest bit, the <s> quirk touches only first words.
        header = sorted(parents, key=self._urgency, reverse=True)[-MAX_PARENTS:]
        gene = NodeGene(frozenset(), _with_discount(Node(0, 0, combine="mean"), discount))
        return self.build(Plan(header, {frozenset(header): gene}))

    def draw(self) -> Spec:
        count = random.randint(1, min(len(self._pool), MAX_PARENTS - 2)) if self._pool else 0
        spec = self.chain(
            sorted({pick(self._pool) for _ in range(count)}), next(iter(self._discounts))
        )
        for _ in range(random.randint(0, 2 * len(spec.nodes))):
            spec = self.mutate(spec)
        return spec

    def mutate(self, spec: Spec) -> Spec:
        plan = pick(self._mutations)(plan_of(spec))
        while chance(_ANOTHER_MUTATION):
            plan = pick(self._mutations)(plan)
        return self._with_strays(self.build(plan))

    def mate(self, first: Spec, second: Spec) -> Spec:
        """Crossover of the genes of shared nodes, and sometimes of the parents."""
        (header, genes), (other_header, others) = plan_of(first), plan_of(second)
        if chance(_CROSS_HEADERS):
            header = [p for p in header if p in other_header or chance(_EVEN)]
            header = [p for p in other_header if p not in header and chance(_EVEN)] + header
        kept = dict(compress(genes.items(), self._inherited(len(genes))))
        return self._with_strays(self.build(Plan(header[-MAX_PARENTS:], genes | others | kept)))

    def build(self, plan: Plan) -> Spec:
        """The spec of a plan, in a normal form: options without effect have their defaults."""
        top = frozenset(plan.header)
        grown: dict[Parents, NodeGene] = {}
        queue = {top: next(iter(plan.genes.values()))}  # each node, and a gene to fall back on
        while queue:
            node = next(iter(queue))
            gene = plan.genes.get(node) or queue[node]._replace(drops=frozenset())
            del queue[node]
            drops = sorted(gene.drops & node, key=self._urgency, reverse=True)
            if len(grown) + (len(queue) + len(drops)) * len(node) > MAX_NODES:
                drops = [drop for drop in drops if node - {drop} in queue] or drops[:1]
            if node and not drops:
                known = [p for p in node if node - {p} in plan.genes or node - {p} in queue]
                drops = [max(known or node, key=self._urgency)]
            grown[node] = gene._replace(drops=frozenset(drops))
            for drop in drops:
                queue.setdefault(node - {drop}, gene)
        bits = {parent: 1 << bit for bit, parent in enumerate(plan.header)}
        masks = {node: sum(map(bits.__getitem__, node)) for node in grown}
        nodes = [_node(node, gene, bits, masks) for node, gene in grown.items()]
        nodes.sort(key=lambda node: (-node.mask.bit_count(), -node.mask))
        rules = Rules(unk=self._settings.unk)
        return Spec(self._settings.child, tuple(plan.header), tuple(nodes), rules)

    def _inherited(self, genes: int) -> list[bool]:
        """Which genes, from the top down, come from the first parent."""
        kind = self._settings.crossover
        if kind == "hybrid":
            kind = random.choice(["uniform", "1-point", "2-point"])
        if kind == "uniform" or genes < 2:
            return [chance(_EVEN) for _ in range(genes)]
        cross = tools.cxOnePoint if kind == "1-point" else tools.cxTwoPoint
        return list(cross([True] * genes, [False] * genes)[0])

    def _with_strays(self, spec: Spec) -> Spec:
        rate = self._settings.mutation_rate
        for _ in range(sum(chance(rate) for _ in spec.nodes) if rate else 0):
            spec = self.build(pick(self._mutations)(plan_of(spec)))
        return spec

    def _urgency(self, parent: Parent) -> tuple[int, int, str]:
        return parent.lag, self._sizes[parent.factor], parent.factor

    def _unused(self, plan: Plan) -> Parent | None:
        unused = {parent: w for parent, w in self._pool.items() if parent not in plan.header}
        return pick(unused) if unused else None

    def _add_parent(self, plan: Plan) -> Plan:
        """Each node gets a twin with the new parent, which drops it when its turn comes."""
        if len(plan.header) >= MAX_PARENTS or not (new := self._unused(plan)):
            return plan
        parallel, first, twins = chance(_NEW_BRANCH), chance(_DROPPED_FIRST), {}
        for node, gene in plan.genes.items():
            due = first or all(self._urgency(new) > self._urgency(p) for p in gene.drops)
            drops = gene.drops if not due else (gene.drops if parallel else frozenset()) | {new}
            source = gene.source | {new} if gene.source else None
            twins[node | {new}] = gene._replace(drops=drops, source=source)
        return Plan([new, *plan.header], twins | plan.genes)

    def _remove_parent(self, plan: Plan) -> Plan:
        return _rename(plan, random.choice(plan.header), None) if plan.header else plan

    def _swap_parent(self, plan: Plan) -> Plan:
        new = self._unused(plan)
        return _rename(plan, random.choice(plan.header), new) if plan.header and new else plan

    def _reorder(self, plan: Plan) -> Plan:
        """The header's order decides ties, the default count parents and the <s> quirk."""
        header = sorted(plan.header, key=self._urgency, reverse=chance(_NEAREST_HIGHEST))
        return Plan(header, plan.genes)

    def _rewire(self, plan: Plan) -> Plan:
        def change(node: Parents, gene: NodeGene) -> NodeGene:
            drop = {random.choice(sorted(node))}
            return gene._replace(drops=gene.drops ^ drop if chance(_TOGGLE_EDGE) else node & drop)

        return _edit(plan, change, lambda node, _: len(node) > 1)

    def _smooth(self, plan: Plan) -> Plan:
        def change(_: Parents, gene: NodeGene) -> NodeGene:
            options, changed = gene.options, pick(_SMOOTHING_CHANGES)
            if changed == "discount":
                constant, gtmax = random.randint(10, 20) / 20, random.choice([3, 5, 7])
                options = options._replace(constant=constant, gtmax=gtmax)
                return gene._replace(options=_with_discount(options, pick(self._discounts)))
            if changed == "cutoff":
                return gene._replace(options=options._replace(gtmin=pick(self._cutoffs)))
            return gene._replace(options=options._replace(interpolate=not options.interpolate))

        return _edit(plan, change, lambda *_: True)

    def _count_from(self, plan: Plan) -> Plan:
        def change(node: Parents, gene: NodeGene) -> NodeGene:
            above = {other: 3.0 ** -len(other) for other in plan.genes if other > node}
            return gene._replace(source=pick(above) if above else None)

        return _edit(plan, change, lambda _, gene: gene.options.discount in KNESER_NEY)

    def _combine(self, plan: Plan) -> Plan:
        def change(_: Parents, gene: NodeGene) -> NodeGene:
            rule, strategy = pick(self._combinations), pick(_STRATEGIES)
            weights = {drop: float(random.randint(1, 9)) for drop in sorted(gene.drops)}
            options = gene.options._replace(combine=rule, strategy=strategy)
            return gene._replace(options=options, weights=weights)

        return _edit(plan, change, lambda _, gene: len(gene.drops) > 1)


def _with_discount(options: Node, discount: str) -> Node:
    """`discount` is a name, or cdiscount and its constant."""
    name, _, constant = discount.partition(" ")
    if name not in DISCOUNTS or not re.fullmatch(r"(\d+\.?\d*|\.\d+)?", constant):
        raise SearchError(f"'{discount}' is not a discount. Use one of {', '.join(DISCOUNTS)}.")
    constant = constant or str(options.constant or 0.7)
    return options._replace(discount=name, constant=float(constant), interpolate=True)


def _edit(
    plan: Plan,
    change: Callable[[Parents, NodeGene], NodeGene],
    fits: Callable[[Parents, NodeGene], bool],
) -> Plan:
    """Change the gene of one of the nodes that fit."""
    if not (nodes := [item for item in plan.genes.items() if fits(*item)]):
        return plan
    node, gene = random.choice(nodes)
    return Plan(plan.header, plan.genes | {node: change(node, gene)})


def _rename(plan: Plan, old: Parent, new: Parent | None) -> Plan:
    def swap(parents: Parents) -> Parents:
        return parents - {old} | ({new} if new else set()) if old in parents else parents

    genes = {
        swap(node): gene._replace(drops=swap(gene.drops), source=gene.source and swap(gene.source))
        for node, gene in plan.genes.items()
    }
    header = [new if parent == old else parent for parent in plan.header]
    return Plan([parent for parent in header if parent], genes)


def _node(
    node: Parents, gene: NodeGene, bits: Mapping[Parent, int], masks: Mapping[Parents, int]
) -> Node:
    options, mask, drops = gene.options, masks[node], sorted(gene.drops, key=bits.__getitem__)
    default, discount = Node(0, 0), options.discount
    source = None
    if discount in KNESER_NEY:  # always named, so that equal models are equal specs
        above = (masks[other] for other in masks if len(other) == len(node) + 1 and other > node)
        named = gene.source if gene.source and gene.source > node else None
        source = masks[named] if named in masks and named else max(above, default=None)
    weights = [gene.weights.get(drop, 5.0) for drop in drops]
    rule = options.combine if len(drops) > 1 else "mean"
    if rule == "wmean" and len(set(weights)) == 1:
        rule = "mean"
    return Node(
        mask,
        sum(map(bits.__getitem__, drops)),
        discount,
        options.constant if discount == "cdiscount" else default.constant,
        options.gtmin,
        options.gtmax if discount == GOOD_TURING else default.gtmax,
        options.interpolate and discount not in (GOOD_TURING, "ndiscount"),
        source,
        rule,
        options.strategy if rule in ("max", "min") else default.strategy,
        tuple((mask ^ bits[d], w) for d, w in zip(drops, weights, strict=True) if rule == "wmean"),
    )
