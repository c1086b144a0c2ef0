"""The genetic algorithm: (μ + λ), so the best model is never lost."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Generic, NamedTuple

from deap import algorithms, base, tools

from flmopt.evolution.settings import SearchSettings
from flmopt.evolution.space import FIGURES, Genome, Outcome, Space

_ATTEMPTS = 10  # rounds of breeding in which to find new candidates
_CAPPED_ROUNDS = 100  # of breeding and scoring, in which to fill a generation under a size cap
_OFFSPRING_PER_PARENT = 3
_MAX_CROSSOVER = 0.9  # crossover alone soon has nothing new to give

Score = Callable[[list[Genome]], Sequence[Outcome | None]]


class Fitness(base.Fitness):  # type: ignore[misc]
    weights = (-1.0,)


class Share(base.Fitness):  # type: ignore[misc]
    """For DEAP's wheels, which need a value that is larger for the better."""

    weights = (1.0,)


class Individual(Generic[Genome]):
    def __init__(self, genome: Genome, outcome: Outcome | None = None, number: int = -1) -> None:
        self.genome, self.outcome, self.number = genome, outcome, number
        self.fitness = Fitness((outcome.fitness,) if outcome else ())
        self.share = Share((1 / outcome.fitness,) if outcome else ())


class Generation(NamedTuple, Generic[Genome]):
    """What one generation adds to a search. Candidates are numbered through the whole search."""

    number: int
    first: int  # the number of its first candidate
    genomes: list[Genome]
    outcomes: Sequence[Outcome | None]
    survivors: list[int]  # the next generation's parents, the best first


class Record(NamedTuple):
    best: Outcome
    generation: int
    history: list[dict[str, Any]]
    settings: SearchSettings


class Evolution(Generic[Genome]):
    """A generation's randomness follows from the seed and its number, so none needs storing."""

    def __init__(self, space: Space[Genome], settings: SearchSettings) -> None:
        self.space, self.settings = space, settings
        self.generation = -1  # the last that was completed; 0 is the initial population
        self.parents: list[Individual[Genome]] = []
        self.history: list[dict[str, Any]] = []
        self._candidates = 0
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
        return Record(self.best, self.generation, self.history, self.settings)

    def step(self, score: Score[Genome]) -> Generation[Genome] | None:
        """Breed, score and select one generation. None if there is no new model left to find."""
        number = self.generation + 1
        if number:
            bred, outcomes = self._new_candidates(number, score)
        else:
            with seeded(f"{self.settings.seed}/0"):
                bred = list(self._unseen(self.space.initial()))
            outcomes = list(score(bred))
        if not bred:
            return None
        pairs = zip(bred, outcomes, strict=True)
        genomes = [self.space.adopt(g, outcome) if outcome else g for g, outcome in pairs]
        generation = Generation(number, self._candidates, genomes, outcomes, [])
        best = self.survivors(self.parents + _individuals(generation))
        generation = generation._replace(survivors=[individual.number for individual in best])
        self._complete(generation)
        return generation

    def survivors(self, individuals: list[Individual[Genome]]) -> list[Individual[Genome]]:
        """The next generation's parents, the best first."""
        places = max(2, self.space.population // _OFFSPRING_PER_PARENT)
        return list(tools.selBest(individuals, places))

    def mating_pool(self, size: int) -> list[Individual[Genome]]:
        if (select := self.settings.selection) == "tournament":
            return list(tools.selTournament(self.parents, size, self.settings.tournament))
        wheel = tools.selRoulette if select == "roulette" else tools.selStochasticUniversalSampling
        return list(wheel(self.parents, size, fit_attr="share"))

    def restore(self, generation: Generation[Genome]) -> None:
        """Take up the next generation from a journal."""
        self._seen.update(map(self.space.key, generation.genomes))
        self._complete(generation)

    def _complete(self, generation: Generation[Genome]) -> None:
        offspring = _individuals(generation)
        rows = [self._row(generation.number, individual) for individual in offspring]
        living = {individual.number: individual for individual in self.parents + offspring}
        self.parents = [living[number] for number in generation.survivors]
        self.history, self.generation = self.history + rows, generation.number
        self._candidates += len(generation.genomes)

    def _row(self, generation: int, individual: Individual[Genome]) -> dict[str, Any]:
        assert individual.outcome
        figures = {name: getattr(individual.outcome, name) for name in FIGURES}
        return {
            "generation": generation,
            **figures,
            "model": self.space.describe(individual.genome),
        }

    def _new_candidates(
        self, number: int, score: Score[Genome]
    ) -> tuple[list[Genome], list[Outcome | None]]:
        """Candidates over a size cap are replaced, so that every strategy scores as many."""
        genomes, outcomes = list[Genome](), list[Outcome | None]()
        for turn in range(_CAPPED_ROUNDS if self.settings.max_size else 1):
            wanted = self.space.population - sum(map(bool, outcomes))
            with seeded(f"{self.settings.seed}/{number}" + (f"/{turn}" if turn else "")):
                bred = self._breed(wanted)
            if not bred:
                break
            genomes += bred
            outcomes += score(bred)
        return genomes, outcomes

    def _breed(self, count: int) -> list[Genome]:
        """Where every neighbour of the parents has been met, the offspring mutate further."""
        genomes: list[Genome] = []
        for _ in range(_ATTEMPTS):
            if len(genomes) < count:
                genomes += self._unseen(self._offspring(count - len(genomes)))
        if genomes or self.settings.strategy == "random":
            return genomes
        farther = self._offspring(count)
        for _ in range(_ATTEMPTS):
            farther = list(map(self.space.mutate, farther))
            if genomes := list(self._unseen(farther)):
                break
        return genomes

    def _offspring(self, count: int) -> list[Genome]:
        if self.settings.strategy == "random":
            return [self.space.draw(self.parents[0].genome) for _ in range(count)]
        pool = self.mating_pool(max(2, count))
        rate = min(self.settings.crossover_rate, _MAX_CROSSOVER)
        bred = algorithms.varOr(pool, self._toolbox, count, rate, 1 - rate)
        return [individual.genome for individual in bred]

    def _unseen(self, genomes: list[Genome]) -> Iterator[Genome]:
        for genome in genomes:
            if (key := self.space.key(genome)) not in self._seen:
                self._seen.add(key)
                yield genome


def _individuals(generation: Generation[Genome]) -> list[Individual[Genome]]:
    pairs = enumerate(zip(generation.genomes, generation.outcomes, strict=True), generation.first)
    return [Individual(genome, outcome, number) for number, (genome, outcome) in pairs if outcome]


@contextmanager
def seeded(seed: str) -> Iterator[None]:
    """DEAP draws from the global generator, whose state belongs to the caller."""
    state = random.getstate()
    random.seed(seed)
    try:
        yield
    finally:
        random.setstate(state)
