"""Genetic operators on SRILM's backoff graphs. Each edits a plan's header or some of its genes."""

import random
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import compress
from typing import TypeVar

from deap import tools

from flmopt.errors import SearchError
from flmopt.evolution.settings import SearchSettings
from flmopt.evolution.space import chance
from flmopt.evolution.srilm_plan import (
    MAX_NODES,
    MAX_PARENTS,
    WHOLE,
    Builder,
    Header,
    Plan,
    bits,
    chain,
    is_above,
)
from flmopt.lm.backoff.spec import Spec
from flmopt.lm.backoff.structure import DISCOUNTS, GOOD_TURING, KNESER_NEY, Node
from flmopt.lm.events import Parent
from flmopt.lm.sampler import pick

Item = TypeVar("Item")

_DISCOUNTS = {
    "kndiscount": 6,
    "ukndiscount": 6,
    "cdiscount": 2,
    "wbdiscount": 1,
    "ndiscount": 0.1,
    GOOD_TURING: 0.3,
}
_CONSTANTS = {0.5: 0.3, 0.6: 0.3, 0.7: 0.5, 0.8: 1, 0.85: 1, 0.9: 2, 0.95: 2, 1.0: 2}
_CUTOFFS = {1: 6, 2: 6, 3: 2, 5: 1, 1_000_000: 1}
_LINEAR = {"mean": 1.0}  # tuning makes it a wmean
_COMBINATIONS = {**_LINEAR, "prod": 0.5, "gmean": 0.3, "max": 0.5, "min": 0.2}
# The two strategies that divide by a context's total are left out: at the start of a sentence
# SRILM's totals include counts of <s> itself, so its figure would differ from ours.
_STRATEGIES = {"bog_node_prob": 4, "counts_no_norm": 1, "counts_prod_card_norm": 1}

# The probabilities of the operators' choices.
_EVEN = 0.5
_ANOTHER_MUTATION = 0.1
_CROSS_HEADERS = 0.1  # a crossover also mixes the two sets of parents
_NEW_BRANCH = 0.3  # dropping a new parent is one more branch, and not the only one
_DROPPED_FIRST = 0.2  # a new parent is dropped first, however near it is
_UNCUT = 0.1  # relative to others, a node without a cutoff starts or stops interpolating
_NEAREST_HIGHEST = 0.7  # a reordered header has its nearest parent as the highest bit


class GraphOperators:
    def __init__(
        self, sizes: Mapping[str, int], pool: Sequence[Parent], settings: SearchSettings
    ) -> None:
        self._settings, self._builder = settings, Builder(sizes, settings)
        self._pool = {parent: parent.lag**-1.5 for parent in pool}
        self._combinations = _LINEAR if settings.linear else _COMBINATIONS
        named = dict.fromkeys(settings.discounts or (), 1.0)
        self._discounts = named or _DISCOUNTS
        for discount in named:
            _gene(discount)  # a wrong name stops the search now, not midway
        cutoffs = range(1, min(settings.max_cutoff or 0, 1000) + 1)
        self._cutoffs = {cutoff: cutoff**-2.0 for cutoff in cutoffs} or _CUTOFFS
        self.is_tag = self._builder.is_tag
        # A new set of parents must be counted, which costs as much as many changes of options.
        self._mutations: dict[Callable[[Plan], Plan], float] = {
            self._add_parent: 0.02,
            self._add_branch: 0.3,
            self._remove_parent: 0.05,
            self._swap_parent: 0.03,
            self._reorder: 0.02,
            self._add_node: 2,
            self._add_edge: 1,
            self._move_edge: 0.7,
            self._remove_edge: 0.7,
            self._discount: 3,
            self._cutoff: 4,
            self._interpolate: 1.5,
            self._count_from: 2.5,
            self._combine: 0.1,
        }

    def chain(self, parents: Iterable[Parent], discount: str) -> Spec:
        """One interpolated path that drops far and fine parents first."""
        return self._builder.build(chain(self._builder.header(parents), _gene(discount)))

    def fan(self, parents: Iterable[Parent]) -> Spec:
        """Parallel paths, or a chain if they would need too many nodes."""
        header = self._builder.header(parents)
        return self._built(self._fan(header), self.chain(header, next(iter(self._discounts))))

    def draw(self) -> Spec:
        count = random.randint(1, min(len(self._pool), MAX_PARENTS - 2)) if self._pool else 0
        parents = sorted({pick(self._pool) for _ in range(count)})
        spec = self.fan(parents)
        for _ in range(random.randint(0, len(spec.nodes))):
            spec = self.mutate(spec)
        return spec

    def mutate(self, spec: Spec) -> Spec:
        spec = self._mutated(spec)
        while chance(_ANOTHER_MUTATION):
            spec = self._mutated(spec)
        return self._with_strays(spec)

    def mate(self, first: Spec, second: Spec) -> Spec:
        """Crossover of the genes of shared nodes, and sometimes of the parents."""
        header, others = first.parents, second.parents
        if header != others and chance(_CROSS_HEADERS):
            shared = [p for p in header if p in others or chance(_EVEN)]
            header = (*(p for p in others if p not in header and chance(_EVEN)), *shared)
            header = header[-MAX_PARENTS:]
        own, other = (Plan.of(spec).under(header).genes for spec in (first, second))
        kept = dict(compress(own.items(), self._inherited(len(own))))
        return self._with_strays(self._built(Plan(header, own | other | kept), first))

    def _fan(self, header: Header) -> Plan:
        is_free = not self._settings.discounts and 2 in self._cutoffs
        return self._builder.fan(header, _gene(next(iter(self._discounts))), varied=is_free)

    def _built(self, plan: Plan, otherwise: Spec) -> Spec:
        """`otherwise` stands in for a graph with too many nodes. A user's start may have more."""
        spec = self._builder.build(plan)
        return spec if len(spec.nodes) <= max(MAX_NODES, len(otherwise.nodes)) else otherwise

    def _mutated(self, spec: Spec) -> Spec:
        return self._built(pick(self._mutations)(Plan.of(spec)), spec)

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
            spec = self._mutated(spec)
        return spec

    def _unused(self, plan: Plan, least_lag: int = 0) -> Parent | None:
        unused = {
            p: w for p, w in self._pool.items() if p not in plan.header and p.lag >= least_lag
        }
        return pick(unused) if unused else None

    def _add_branch(self, plan: Plan) -> Plan:
        """One more far parent, with the nodes that a fan would have for it."""
        if len(plan.header) >= MAX_PARENTS or not (new := self._unused(plan, least_lag=2)):
            return plan
        urgency = self._builder.urgency
        place = 0 if chance(_EVEN) else sum(urgency(p) > urgency(new) for p in plan.header)
        header, bit = (*plan.header[:place], new, *plan.header[place:]), 1 << place
        fan, old = self._fan(header).genes, plan.under(header).genes
        # The nodes that still have sooner parents give way to their twins, if the fan has them.
        replaced = {
            mask for mask in old if mask & (bit - 1) and mask | bit in fan and mask not in fan
        }
        for mask, gene in old.items():
            if gene.count_parent in replaced:
                gene = gene._replace(count_parent=gene.count_parent | bit)
            if mask in replaced:
                gene = gene._replace(mask=mask | bit, drops=fan[mask | bit].drops, weights=())
            fan[gene.mask] = gene
        return Plan(header, fan)

    def _add_parent(self, plan: Plan) -> Plan:
        """Each node gets a twin with the new parent, which drops it when its turn comes."""
        if len(plan.header) >= MAX_PARENTS or not (parent := self._unused(plan)):
            return plan
        wide = plan.under((parent, *plan.header))
        new, *others = map(self._builder.urgency, wide.header)
        sooner = sum(2 << bit for bit, urgency in enumerate(others) if urgency > new)
        parallel, first, twins = chance(_NEW_BRANCH), chance(_DROPPED_FIRST), {}
        for mask, gene in wide.genes.items():
            due = first or not gene.drops & sooner
            twins[mask | 1] = gene._replace(
                mask=mask | 1,
                drops=gene.drops if not due else gene.drops | 1 if parallel else 1,
                count_parent=gene.count_parent and gene.count_parent | 1,
                weights=tuple((child | 1, weight) for child, weight in gene.weights),
            )
        return Plan(wide.header, twins | wide.genes)

    def _remove_parent(self, plan: Plan) -> Plan:
        old = random.choice(plan.header) if plan.header else None
        return plan.under(tuple(parent for parent in plan.header if parent != old))

    def _swap_parent(self, plan: Plan) -> Plan:
        if not plan.header or not (new := self._unused(plan)):
            return plan
        old = random.choice(plan.header)
        return Plan(tuple(new if parent == old else parent for parent in plan.header), plan.genes)

    def _reorder(self, plan: Plan) -> Plan:
        """The header's order decides ties, the default count parents and the <s> quirk."""
        header = self._builder.header(plan.header)
        return plan.under(header if chance(_NEAREST_HIGHEST) else header[::-1])

    def _add_node(self, plan: Plan) -> Plan:
        return _with_edge(plan, known=False)

    def _add_edge(self, plan: Plan) -> Plan:
        return _with_edge(plan, known=True)

    def _move_edge(self, plan: Plan) -> Plan:
        if not (edges := _new_edges(plan, known=chance(_EVEN))):
            return plan
        gene, bit = random.choice(edges)
        old = random.choice(gene.children)
        weights = tuple((gene.mask ^ bit if c == old else c, w) for c, w in gene.weights)
        return _with(plan, gene._replace(drops=gene.drops & old | bit, weights=weights))

    def _remove_edge(self, plan: Plan) -> Plan:
        """A light edge is the likeliest to go."""
        edges = {
            (gene, child): 1 / max(dict(gene.weights).get(child, WHOLE / 2), 1)
            for gene in _forks(plan)
            for child in gene.children
        }
        if not edges:
            return plan
        gene, child = pick(edges)
        return _with(plan, gene._replace(drops=gene.drops & child))

    def _discount(self, plan: Plan) -> Plan:
        gene = _any_gene(plan)._replace(constant=pick(_CONSTANTS), gtmax=random.choice([3, 5, 7]))
        others = _without(self._discounts, gene.discount) if gene.discount != "cdiscount" else {}
        changed = _with_discount(gene, pick(others or self._discounts))
        return _with(plan, changed._replace(interpolate=gene.interpolate or gene.gtmin == 1))

    def _cutoff(self, plan: Plan) -> Plan:
        gene = _any_gene(plan)
        cutoff = pick(_without(self._cutoffs, gene.gtmin) or self._cutoffs)
        interpolate = cutoff == 1 or chance(_EVEN)
        return _with(plan, gene._replace(gtmin=cutoff, interpolate=interpolate))

    def _interpolate(self, plan: Plan) -> Plan:
        """Pure backoff seldom pays without a cutoff."""
        gene = pick({gene: 1 if gene.gtmin > 1 else _UNCUT for gene in plan.genes.values()})
        return _with(plan, gene._replace(interpolate=not gene.interpolate))

    def _count_from(self, plan: Plan) -> Plan:
        genes = [gene for gene in plan.genes.values() if gene.discount in KNESER_NEY]
        gene = random.choice(genes) if genes else _any_gene(plan)
        above = {
            mask: 1.5 ** -mask.bit_count()
            for mask in plan.genes
            if is_above(mask, gene.mask) and mask != gene.count_parent
        }
        return _with(plan, gene._replace(count_parent=pick(above))) if above else plan

    def _combine(self, plan: Plan) -> Plan:
        gene = random.choice(_forks(plan) or [_any_gene(plan)])
        rule, strategy = pick(self._combinations), pick(_STRATEGIES)
        return _with(plan, gene._replace(combine=rule, strategy=strategy))


def _gene(discount: str) -> Node:
    return _with_discount(Node(0, 0, combine="mean"), discount)


def _with_discount(options: Node, discount: str) -> Node:
    """`discount` is a name, or cdiscount and its constant."""
    name, _, constant = discount.partition(" ")
    if name not in DISCOUNTS or not re.fullmatch(r"(\d+\.?\d*|\.\d+)?", constant):
        raise SearchError(f"'{discount}' is not a discount. Use one of {', '.join(DISCOUNTS)}.")
    constant = constant or str(options.constant or 0.7)
    return options._replace(discount=name, constant=float(constant), interpolate=True)


def _without(weights: Mapping[Item, float], item: Item) -> dict[Item, float]:
    return {other: weight for other, weight in weights.items() if other != item}


def _any_gene(plan: Plan) -> Node:
    return random.choice(list(plan.genes.values()))


def _forks(plan: Plan) -> list[Node]:
    return [gene for gene in plan.genes.values() if len(gene.children) > 1]


def _new_edges(plan: Plan, known: bool) -> list[tuple[Node, int]]:
    """Genes, each with a parent that it might drop to reach a node of the plan, or a new one."""
    return [
        (gene, bit)
        for mask, gene in plan.genes.items()
        for bit in bits(mask & ~gene.drops)
        if (mask ^ bit in plan.genes) == known
    ]


def _with_edge(plan: Plan, known: bool) -> Plan:
    """The plan with one more edge. A mean gives the new child a small weight."""
    if not (edges := _new_edges(plan, known)):
        return plan
    gene, bit = random.choice(edges)
    if gene.combine == "mean":
        gene = gene._replace(combine="wmean", weights=tuple((c, 1.0) for c in gene.children))
    return _with(plan, gene._replace(drops=gene.drops | bit))


def _with(plan: Plan, gene: Node) -> Plan:
    return Plan(plan.header, plan.genes | {gene.mask: gene})
