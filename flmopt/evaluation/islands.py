"""Genetic searches that run in step and exchange their best graphs, as in an island model.

A factor study has an island for each row. Graphs move in both directions, so a row with fewer
factors gains from a larger row's search as much as the larger row gains from its search.
"""

import logging
import random
import time
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, Protocol, TypeVar

from flmopt.evolution.loop import seeded
from flmopt.evolution.space import chance
from flmopt.evolution.stop import Stop, Stopped
from flmopt.lm.model_spec import ModelSpec
from flmopt.threads import thread_map

Genome = TypeVar("Genome")
Factors = tuple[str, ...]

_PARENTS, _TOURNAMENT = 4, 2
_CROSSOVER = 0.25
_ATTEMPTS = 8  # for each offspring, to find a graph that is new
_GENERATIONS_BETWEEN_EXCHANGES = 3
_LAST_EXCHANGES = 4  # so that a graph can cross the whole table
_SECONDS_BETWEEN_NOTICES = 5

log = logging.getLogger("flmopt")


class Scope(NamedTuple):
    """What the graphs of one row may use."""

    factors: Factors  # besides the word
    order: int

    def holds(self, other: "Scope") -> bool:
        return set(other.factors) <= set(self.factors) and other.order <= self.order

    def renamings(self, other: "Scope") -> list[dict[str, str]]:
        """The ways to use a graph of `other` here, if the two are neighbours.

        A factor that is lacking here is left out, or another takes its place.
        """
        lost = [factor for factor in other.factors if factor not in self.factors]
        gained = [factor for factor in self.factors if factor not in other.factors]
        if self.order != other.order:
            return [{}] if abs(self.order - other.order) == 1 and not lost + gained else []
        if self == other or len(lost) > 1 or len(gained) > 1:
            return []
        if not lost:
            return [{}]
        if gained:
            return [{lost[0]: gained[0]}]
        return [{}, *({lost[0]: factor} for factor in self.factors)]


class Scored(NamedTuple, Generic[Genome]):
    fitness: float  # on dev; lower is better
    genome: Genome  # with what scoring has tuned


class Graphs(Protocol[Genome]):
    """The graphs of one scope. Operators draw from the global `random`."""

    offspring: int  # of an island in one generation

    def initial(self) -> Iterable[Genome]:
        """The first of them can be scored on any corpus."""
        ...

    def mutate(self, genome: Genome) -> Genome: ...

    def mate(self, first: Genome, second: Genome) -> Genome: ...

    def adapt(self, genome: Genome, renamed: Mapping[str, str]) -> Genome:
        """A graph of another scope, with factors renamed, and without the parents lacking here."""
        ...

    def key(self, genome: Genome) -> Hashable: ...

    def evaluate(self, genome: Genome) -> Scored[Genome] | None:
        """A pure function of the genome, for any thread. None if it lies outside the space."""
        ...

    def finish(self, genome: Genome) -> ModelSpec: ...


class Island(Generic[Genome]):
    def __init__(self, scope: Scope, seed: int, graphs: Graphs[Genome]) -> None:
        self.scope, self.seed, self.graphs = scope, seed, graphs
        self.parents: list[Scored[Genome]] = []  # the best first
        self.evaluations = 0  # of its own candidates
        self._seen: set[Hashable] = set()

    def breed(self, generation: int, budget: int) -> list[Genome]:
        """New candidates. Their randomness follows from the island and the generation alone."""
        genomes: list[Genome] = []
        with seeded(f"{self.seed}/{self.scope.factors}/{self.scope.order}/{generation}"):
            count = min(
                budget - self.evaluations, self.graphs.offspring if self.parents else budget
            )
            candidates = self._offspring(count) if self.parents else self.graphs.initial()
            for genome in candidates:
                if (key := self.graphs.key(genome)) not in self._seen:
                    self._seen.add(key)
                    genomes.append(genome)
                if len(genomes) == count:
                    break
        return genomes

    def admit(self, newcomers: Iterable[Scored[Genome]]) -> None:
        best: dict[Hashable, Scored[Genome]] = {}
        for scored in sorted([*self.parents, *newcomers], key=lambda scored: scored.fitness):
            best.setdefault(self.graphs.key(scored.genome), scored)
        self._seen.update(best)
        self.parents = list(best.values())[:_PARENTS]

    def _offspring(self, count: int) -> Iterator[Genome]:
        for _ in range(_ATTEMPTS * count):
            if chance(_CROSSOVER):
                yield self.graphs.mate(self._chosen(), self._chosen())
            else:
                yield self.graphs.mutate(self._chosen())

    def _chosen(self) -> Genome:
        return self.parents[min(random.choices(range(len(self.parents)), k=_TOURNAMENT))].genome


class Archipelago(Generic[Genome]):
    """Islands exchange graphs only with those of their own seed, so the seeds are independent."""

    def __init__(self, islands: Sequence[Island[Genome]], stop: Stop, jobs: int | None) -> None:
        self._islands, self._stop, self._jobs = islands, stop, jobs
        self._sent: dict[Island[Genome], Scored[Genome]] = {}

    def evolve(self, budget: int) -> None:
        """Let each island score `budget` candidates. Ctrl-C ends all at the same generation."""
        generation, noticed = 0, time.monotonic()
        try:
            while self._generation(generation, budget):
                if generation % _GENERATIONS_BETWEEN_EXCHANGES == 0:
                    self._exchange()
                generation += 1
                if time.monotonic() - noticed > _SECONDS_BETWEEN_NOTICES:
                    done, noticed = max(x.evaluations for x in self._islands), time.monotonic()
                    log.info("Each search has scored %d of %d graphs.", done, budget)
        except Stopped:
            if not all(island.parents for island in self._islands):
                raise KeyboardInterrupt from None
            log.warning("Interrupted. Finishing with the graphs so far; Ctrl-C discards them.")
        with self._stop.deferred():
            for _ in range(_LAST_EXCHANGES):
                self._exchange()

    def _generation(self, number: int, budget: int) -> bool:
        """False once no island has a candidate left."""
        bred = ((x, genome) for x in self._islands for genome in x.breed(number, budget))
        by_island = self._score(bred)
        for island, scored in by_island.items():
            island.evaluations += len(scored)
            island.admit(filter(None, scored))
        return bool(by_island)

    def _exchange(self) -> None:
        """Each island whose best graph has changed offers it to its neighbours."""
        changed = {x: x.parents[0] for x in self._islands if self._sent.get(x) is not x.parents[0]}
        ready, adapted = [], []
        for source, best in changed.items():
            for island in (x for x in self._islands if x.seed == source.seed):
                for renamed in island.scope.renamings(source.scope):
                    if island.scope.holds(source.scope):
                        ready.append((island, best))
                    else:
                        adapted.append((island, best, renamed))
        arrivals = ((x, x.graphs.adapt(best.genome, renamed)) for x, best, renamed in adapted)
        for island, scored in self._score(arrivals).items():
            island.admit(filter(None, scored))
        for island, best in ready:
            island.admit([best])
        self._sent |= changed

    def _score(
        self, candidates: Iterable[tuple[Island[Genome], Genome]]
    ) -> dict[Island[Genome], list[Scored[Genome] | None]]:
        """All islands' candidates share the threads, which start while later ones are bred."""

        def score(
            candidate: tuple[Island[Genome], Genome],
        ) -> tuple[Island[Genome], Scored[Genome] | None]:
            self._stop.check()
            island, genome = candidate
            return island, island.graphs.evaluate(genome)

        by_island: dict[Island[Genome], list[Scored[Genome] | None]] = {}
        for island, scored in thread_map(score, candidates, self._jobs):
            by_island.setdefault(island, []).append(scored)
        return by_island
