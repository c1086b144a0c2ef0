"""The genome of the full space, a gene for each component of each member, and its operators."""

import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from flmopt.kernels import Floats
from flmopt.lm.component import Component, Member, draw_member, drawn_kinds
from flmopt.lm.components.graph import Graph
from flmopt.lm.contexts import Context
from flmopt.lm.events import Parent
from flmopt.lm.sampler import ContextSampler, pick

NEW, INHERITED, TUNED = range(3)
MAX_MEMBERS = 12

# How a mutation changes a component's contexts. The first puts one factor in place of another.
_CONTEXT_EDITS = {"substitute": 0.1, "exchange": 0.3, "remove": 0.2, "add": 0.4}
_BORROW_CHANCE = 0.3  # that an added context is that of another component
_STAY_CHANCE = 0.3  # that a member stays beside its copy that counts another text
_REPLACE_CHANCE = 0.5  # that an offered member takes the place of another
_JOIN_CHANCE = 0.3  # that a member which only the second parent has joins the offspring


@dataclass(frozen=True)
class Gene:
    """A component, with a row of parameters for each half of the dev set."""

    part: Component
    data: bytes = field(repr=False)
    state: int

    @classmethod
    def of(cls, part: Component, parameters: Floats, state: int) -> "Gene":
        rows = np.broadcast_to(parameters, (2, parameters.shape[-1]))
        return cls(part, rows.astype("<f4").tobytes(), state)

    @property
    def parameters(self) -> Floats:
        values = np.frombuffer(self.data, "<f4")
        return values.reshape(2, len(values) // 2).astype(float)

    def inherit(self, part: Component) -> "Gene":
        """A gene for a changed component, with this one's parameters wherever they still apply."""
        if part == self.part:
            return self
        if part.kind != self.part.kind:
            return Gene.of(part, part.prior.mean, NEW)
        parameters, old = np.tile(part.prior.mean, (2, 1)), self.part.by_row(self.parameters)
        for name, row in part.by_row(parameters).items():
            row[:] = old[name] if name in old else row * part.newcomer_scale
        return Gene.of(part, parameters, INHERITED)


MemberGenes = tuple[Gene, ...]
MixtureGenome = tuple[MemberGenes, ...]


def new_genes(member: Member) -> MemberGenes:
    return tuple(Gene.of(part, part.prior.mean, NEW) for part in member)


def member_of(genes: MemberGenes) -> Member:
    return tuple(gene.part for gene in genes)


def parts_of(genome: MixtureGenome) -> list[Component]:
    return [gene.part for member in genome for gene in member]


def genome_of(members: Iterable[MemberGenes]) -> MixtureGenome:
    """A genome has each member once."""
    return tuple({member_of(genes): genes for genes in members}.values())[-MAX_MEMBERS:]


class MixtureOperators:
    def __init__(self, sampler: ContextSampler, single_graph: bool) -> None:
        self._sampler, self._single = sampler, single_graph
        self._mutations: dict[Callable[[MixtureGenome], MixtureGenome], float] = {self._reshape: 20}
        if not single_graph:
            self._mutations |= {self._retarget: 0.5, self._drop_member: 0.5, self.offer: 0.7}
        if len(sampler.texts) > 1:
            self._mutations |= {self._recount: 3}

    def new_member(
        self, kind: type[Component] | None = None, target: str | None = None
    ) -> MemberGenes:
        """A random member. With no kind given, the kind and the class are random too."""
        if self._single:
            kind, target = Graph, None
        elif kind is None:
            kind = random.choice(drawn_kinds())
            target = random.choice([*self._sampler.targets, None])
        member, texts = draw_member(self._sampler, kind, target), self._sampler.texts
        text = random.choice(texts) if len(texts) > 1 else texts[0]
        return new_genes(tuple(part.counting(text) for part in member))

    def offer(self, genome: MixtureGenome) -> MixtureGenome:
        """Add a random member, in place of another or not."""
        if self._single:
            return (self.new_member(),)
        kept = self._drop_member(genome) if random.random() < _REPLACE_CHANCE else genome
        return genome_of([*kept, self.new_member()])

    def mutate(self, genome: MixtureGenome) -> MixtureGenome:
        return pick(self._mutations)(genome)

    def mate(self, first: MixtureGenome, second: MixtureGenome) -> MixtureGenome:
        """Uniform crossover of the genes of like members. Others join or not, as a whole."""
        if self._single:
            ((gene,),), ((other,),) = first, second
            ours, theirs = set(gene.part.contexts), set(other.part.contexts)
            chosen = [context for context in sorted(ours ^ theirs) if random.random() < 0.5]
            return ((self.with_contexts(gene, [*(ours & theirs), *chosen]),),)
        members, others = [], list(second)
        for genes in first:
            twin = max(others, key=lambda other: _likeness(genes, other), default=None)
            if twin and _likeness(genes, twin):
                others.remove(twin)
                genes = tuple(map(random.choice, zip(genes, twin, strict=True)))
            members.append(genes)
        return genome_of(members + [other for other in others if random.random() < _JOIN_CHANCE])

    def with_contexts(self, gene: Gene, contexts: Iterable[Iterable[Parent]]) -> Gene:
        part = gene.part
        return gene.inherit(
            part.over(self._sampler, part.child, part.given, contexts).counting(part.text)
        )

    def _reshape(self, genome: MixtureGenome) -> MixtureGenome:
        """Change the contexts of one component."""
        index = random.randrange(len(genome))
        genes = list(genome[index])
        at = random.randrange(len(genes))
        if genes[at].part.drawn and genes[at].part.contexts:
            genes[at] = self.with_contexts(genes[at], self._changed_contexts(genes[at], genome))
        return genome_of([*genome[:index], tuple(genes), *genome[index + 1 :]])

    def _changed_contexts(self, gene: Gene, genome: MixtureGenome) -> list[Context]:
        part, edit = gene.part, pick(_CONTEXT_EDITS)
        contexts = list(part.contexts)
        if edit == "substitute" and (parents := sorted(set().union(*contexts))):
            old = random.choice(parents)
            new = self._sampler.vary((old,))[-1:]
            return [tuple(q for p in c for q in (new if p == old else (p,))) for c in contexts]
        if edit != "add":
            contexts.remove(part.weak_context(gene.parameters.mean(axis=0)))
        if edit != "remove":
            contexts += (self._new_context(part, genome) for _ in range(random.randint(1, 2)))
        return contexts

    def _new_context(self, part: Component, genome: MixtureGenome) -> Context:
        """A context of another component, or one that is near one of its own."""
        borrowed = random.random() < _BORROW_CHANCE
        donor = random.choice(random.choice(genome)).part if borrowed else part
        context = random.choice(donor.contexts or part.contexts)
        return self._sampler.vary(context, part.takes_triggers) if donor is part else context

    def _retarget(self, genome: MixtureGenome) -> MixtureGenome:
        """Let a member predict another class."""
        genes = random.choice(genome)
        if len(genes) == 1 or not self._sampler.targets:
            return genome
        roles = self._sampler.roles(random.choice(self._sampler.targets))
        changed = tuple(
            gene.inherit(
                gene.part.over(self._sampler, *role, gene.part.contexts).counting(gene.part.text)
            )
            for gene, role in zip(genes, roles, strict=True)
        )
        return genome_of(changed if other is genes else other for other in genome)

    def _recount(self, genome: MixtureGenome) -> MixtureGenome:
        """Let a member, or one of its components, count another text. The member may also stay."""
        genes, text = random.choice(genome), random.choice(self._sampler.texts)
        chosen = random.choice([genes, (random.choice(genes),)])
        changed = tuple(g.inherit(g.part.counting(text)) if g in chosen else g for g in genes)
        if random.random() < _STAY_CHANCE:
            return genome_of([*genome, changed])
        return genome_of(changed if other is genes else other for other in genome)

    def _drop_member(self, genome: MixtureGenome) -> MixtureGenome:
        index = random.randrange(len(genome))
        return genome[:index] + genome[index + 1 :] or genome


def _likeness(first: MemberGenes, second: MemberGenes) -> int:
    """Zero unless the two have components of the same roles, which can be exchanged."""
    if first[0].part.child != second[0].part.child:
        return 0
    pairs = zip(member_of(first), member_of(second), strict=True)
    return sum(len({*a.contexts} & {*b.contexts}) for a, b in pairs if a.kind == b.kind)
