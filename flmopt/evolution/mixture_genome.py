"""The genome of the full space, a team of members, and its genetic operators."""

import hashlib
import random
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.evolution.sampler import ContextSampler
from flmopt.evolution.space import pick
from flmopt.kernels import Floats
from flmopt.lm.components.graph import Graph
from flmopt.lm.components.product import Product
from flmopt.lm.contexts import Context
from flmopt.lm.events import Parent
from flmopt.lm.mixture import Member, Part, by_row

NEW, INHERITED, TUNED = range(3)
MAX_MEMBERS = 12


@dataclass(frozen=True)
class Gene:
    """A part, with a row of parameters for each half of the dev set."""

    part: Part
    data: bytes = field(repr=False)
    state: int

    @classmethod
    def of(cls, part: Part, parameters: Floats, state: int) -> "Gene":
        rows = np.broadcast_to(parameters, (2, parameters.shape[-1]))
        return cls(part, rows.astype("<f4").tobytes(), state)

    @property
    def parameters(self) -> Floats:
        return np.frombuffer(self.data, "<f4").reshape(2, -1).astype(float)

    @cached_property
    def digest(self) -> bytes:
        """Of the structure alone."""
        return hashlib.sha256(repr(self.part).encode()).digest()

    def inherit(self, part: Part) -> "Gene":
        """A gene for a changed part, with this one's parameters wherever they still apply."""
        if part == self.part:
            return self
        parameters = np.tile(part.prior.mean, (2, 1))
        old = by_row(self.part, self.parameters) if type(part) is type(self.part) else {}
        for name, row in by_row(part, parameters).items():
            if name in old:
                row[:] = old[name]
            elif old and isinstance(part, Product):
                row /= 2  # the other children already say most of what this one knows
        return Gene.of(part, parameters, INHERITED if old else NEW)


MemberGenes = tuple[Gene, ...]
MixtureGenome = tuple[MemberGenes, ...]


def new_genes(member: Member) -> MemberGenes:
    return tuple(Gene.of(part, part.prior.mean, NEW) for part in member)


def member_of(player: MemberGenes) -> Member:
    return tuple(gene.part for gene in player)


def genome_of(players: Iterable[MemberGenes]) -> MixtureGenome:
    """A team has each member once."""
    return tuple({member_of(player): player for player in players}.values())[-MAX_MEMBERS:]


class MixtureOperators:
    def __init__(self, sampler: ContextSampler, single_graph: bool) -> None:
        self._sampler, self._single = sampler, single_graph
        self._mutations: dict[Callable[[MixtureGenome], MixtureGenome], float] = {self._reshape: 20}
        if not single_graph:
            self._mutations |= {self._retarget: 0.5, self._drop_member: 0.5, self.offer: 0.7}

    def player(self, kind: type[Part] | None = None, target: str | None = None) -> MemberGenes:
        if self._single:
            return new_genes(self._sampler.member(Graph, None))
        if kind is None:
            kind = random.choice([Graph, Product])
            target = random.choice([*self._sampler.targets, None])
        return new_genes(self._sampler.member(kind, target))

    def offer(self, team: MixtureGenome) -> MixtureGenome:
        """Add a random member, in place of another or not."""
        kept = () if self._single else self._drop_member(team) if random.random() < 0.5 else team
        return genome_of([*kept, self.player()])

    def mutate(self, team: MixtureGenome) -> MixtureGenome:
        return pick(self._mutations)(team)

    def mate(self, first: MixtureGenome, second: MixtureGenome) -> MixtureGenome:
        """Uniform crossover of the parts of like members. Others join or not, as a whole."""
        if self._single:
            ((gene,),), ((other,),) = first, second
            ours, theirs = set(gene.part.contexts), set(other.part.contexts)
            chosen = [context for context in sorted(ours ^ theirs) if random.random() < 0.5]
            return ((self._with(gene, [*(ours & theirs), *chosen]),),)
        players, others = [], list(second)
        for player in first:
            twin = max(others, key=lambda other: _likeness(player, other), default=None)
            if twin and _likeness(player, twin):
                others.remove(twin)
                player = tuple(map(random.choice, zip(player, twin, strict=True)))
            players.append(player)
        return genome_of(players + [other for other in others if random.random() < 0.3])

    def _with(self, gene: Gene, contexts: Iterable[Iterable[Parent]]) -> Gene:
        part = gene.part
        return gene.inherit(self._sampler.part(type(part), part.child, part.given, contexts))

    def _reshape(self, team: MixtureGenome) -> MixtureGenome:
        """Change the contexts of one part."""
        index = random.randrange(len(team))
        player = list(team[index])
        at = random.randrange(len(player))
        player[at] = self._with(player[at], self._changed_contexts(player[at], team))
        return genome_of([*team[:index], tuple(player), *team[index + 1 :]])

    def _changed_contexts(self, gene: Gene, team: MixtureGenome) -> list[Context]:
        part, roll = gene.part, random.random()
        contexts = list(part.contexts)
        if roll < 0.1 and (parents := sorted(set().union(*contexts))):  # another factor throughout
            old = random.choice(parents)
            new = self._sampler.vary((old,), Graph)[-1:]
            return [tuple(q for p in c for q in (new if p == old else (p,))) for c in contexts]
        if roll < 0.6:
            contexts.remove(_weak_context(gene))
        for _ in range(0 if 0.4 < roll < 0.6 else random.randint(1, 2)):
            donor = random.choice(random.choice(team)).part if random.random() < 0.3 else part
            context = random.choice(donor.contexts)
            contexts.append(self._sampler.vary(context, type(part)) if donor is part else context)
        return contexts

    def _retarget(self, team: MixtureGenome) -> MixtureGenome:
        """Let a member predict another class."""
        player = random.choice(team)
        if len(player) == 1 or not self._sampler.targets:
            return team
        target = random.choice(self._sampler.targets)
        changed = tuple(
            gene.inherit(self._sampler.part(type(gene.part), *role, gene.part.contexts))
            for gene, role in zip(player, [(target, None), (WORD, target)], strict=True)
        )
        return genome_of(changed if other is player else other for other in team)

    def _drop_member(self, team: MixtureGenome) -> MixtureGenome:
        index = random.randrange(len(team))
        return team[:index] + team[index + 1 :] or team


def _likeness(first: MemberGenes, second: MemberGenes) -> int:
    """Zero unless the two have parts of the same roles, which can be exchanged."""
    if first[0].part.child != second[0].part.child:
        return 0
    pairs = zip(member_of(first), member_of(second), strict=True)
    return sum(len({*a.contexts} & {*b.contexts}) for a, b in pairs if type(a) is type(b))


def _weak_context(gene: Gene) -> Context:
    """Any node of a graph; of a product's children, one whose tuned powers are small."""
    contexts = gene.part.contexts
    if isinstance(gene.part, Graph):
        return random.choice(contexts)
    rows = by_row(gene.part, gene.parameters.mean(axis=0))
    return min(random.choices(contexts, k=3), key=lambda context: np.abs(rows[context]).sum())
