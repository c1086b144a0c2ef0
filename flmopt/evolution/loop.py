"""The genetic algorithm: (μ + λ), so the best model is never lost."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple

from deap import algorithms, base, tools

from flmopt.evolution.settings import SearchSettings
from flmopt.evolution.space import Genome, Outcome, Space

_ATTEMPTS = 10  # rounds of breeding in which to find new candidates


class Fitness(base.Fitness):  # type: ignore[misc]
    weights = (-1.0,)


class Share(base.Fitness):  # type: ignore[misc]
    """For DEAP's wheels, which need a value that is larger for the better."""

    weights = (1.0,)


class Individual(Generic[Genome]):
    def __init__(self, genome: Genome, outcome: Outcome | None = None) -> None:
        self.genome = genome
        self.outcome = outcome
        self.fitness = Fitness((outcome.fitness,) if outcome else ())
        self.share = Share((1 / outcome.fitness,) if outcome else ())


class Record(NamedTuple):
    best: Outcome
    generation: int
    history: list[dict[str, Any]]


class Evolution(Generic[Genome]):
    """A generation's randomness follows from the seed and its number, so it can be replayed."""

    def __init__(self, space: Space[Genome], settings: SearchSettings) -> None:
        self.space, self.settings = space, settings
        self.generation = -1  # the last that was completed; 0 is the initial population
        self.parents: list[Individual[Genome]] = []
        self.history: list[dict[str, Any]] = []
        self._seen: set[bytes] = set()
        self._toolbox = base.Toolbox()
        self._toolbox.register("clone", lambda parent: Individual(parent.genome))
        self._toolbox.register("mutate", lambda one: (Individual(space.mutate(one.genome)),))
        self._toolbox.register("mate", lambda a, b: (Individual(space.mate(a.genome, b.genome)), b))

    @property
    def best(self) -> Outcome:
        assert self.parents[0].outcome
        return self.parents[0].outcome

    def record(self) -> Record:
        return Record(self.best, self.generation, self.history)

    def step(self, score: Callable[[list[Genome], list[bytes]], Sequence[Outcome | None]]) -> bool:
        """Breed, score and select one generation. False if there is no new model left to find."""
        number = self.generation + 1
        with _seeded(f"{self.settings.seed}/{number}"):
            bred = self._breed() if number else dict(self._unseen(self.space.initial()))
        if not (genomes := list(bred.values())):
            return False
        offspring, rows = [], []
        for genome, outcome in zip(genomes, score(genomes, list(bred)), strict=True):
            if outcome:
                offspring.append(Individual(self.space.adopt(genome, outcome), outcome))
                figures = dict(zip(outcome._fields[:-1], outcome[:-1], strict=True))
                rows.append({"generation": number, **figures, "model": self.space.describe(genome)})
        parents = tools.selBest(self.parents + offspring, max(2, self.space.population // 3))
        self.parents, self.history, self.generation = parents, self.history + rows, number
        return True

    def _breed(self) -> dict[bytes, Genome]:
        genomes: dict[bytes, Genome] = {}
        for _ in range(_ATTEMPTS):
            if not (wanted := self.space.population - len(genomes)):
                break
            genomes.update(self._unseen(self._offspring(wanted)))
        return genomes

    def _offspring(self, count: int) -> list[Genome]:
        if self.settings.strategy == "random":
            return [self.space.draw(self.parents[0].genome) for _ in range(count)]
        select, size, rate = self.settings.selection, max(2, count), self.settings.crossover_rate
        if select == "tournament":
            pool = tools.selTournament(self.parents, size, self.settings.tournament)
        else:
            wheel = (
                tools.selRoulette if select == "roulette" else tools.selStochasticUniversalSampling
            )
            pool = wheel(self.parents, size, fit_attr="share")
        # Crossover alone soon has nothing new to give, so a tenth at least are mutants.
        bred = algorithms.varOr(pool, self._toolbox, count, min(rate, 0.9), 1 - min(rate, 0.9))
        return [individual.genome for individual in bred]

    def _unseen(self, genomes: list[Genome]) -> Iterator[tuple[bytes, Genome]]:
        for genome in genomes:
            if (key := self.space.key(genome)) not in self._seen:
                self._seen.add(key)
                yield key, genome


@contextmanager
def _seeded(seed: str) -> Iterator[None]:
    """DEAP draws from the global generator, whose state belongs to the caller."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)
