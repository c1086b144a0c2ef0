"""The front of size against perplexity, by NSGA-II (Deb et al. 2002) from the winner down."""

import math
import random
from collections.abc import Sequence
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from deap import base, tools

from flmopt.evolution.cross_validation import BRIEF
from flmopt.evolution.evaluator import perplexity_of
from flmopt.evolution.full_space import FullSpace
from flmopt.evolution.loop import Evolution, Individual
from flmopt.evolution.mixture_genome import MixtureGenome
from flmopt.evolution.settings import Task
from flmopt.evolution.space import chance
from flmopt.evolution.stop import Stop
from flmopt.lm.model_spec import ModelSpec
from flmopt.lm.queries import Queries
from flmopt.model.encoder import held_out_events
from flmopt.threads import thread_map

MAX_GENERATIONS = 3
_RUNGS = 7  # sizes in the first population
_SMALLEST_SHARE = 1 / 5  # of the winner's size
_SURVIVORS = 10
_THINNING_CHANCE = 0.3
_POINTS = 4  # besides the winner
_QUERY_BYTES = 200 * 10**6

Contender = Individual[MixtureGenome]


class Point(NamedTuple):
    megabytes: float
    dev_ppl: float  # as its spec gives it, whose parameters dev has helped to tune
    cross_validated_dev_ppl: float
    spec: ModelSpec


class _Objectives(base.Fitness):  # type: ignore[misc]
    weights = (-1.0, -1.0)  # the logarithms of the fitness and the size


class FrontEvolution(Evolution[MixtureGenome]):
    def survivors(self, individuals: list[Contender]) -> list[Contender]:
        ranked = [SimpleNamespace(fitness=_Objectives(_figures(x)), own=x) for x in individuals]
        return sorted((x.own for x in tools.selNSGA2(ranked, _SURVIVORS)), key=_figures)

    def mating_pool(self, size: int) -> list[Contender]:
        """Each survivor is good for its size."""
        return random.choices(self.parents, k=size)


class FrontSpace(FullSpace):
    """Breeds models of all sizes below a winner's, with the caches of the search that found it."""

    def __init__(self, task: Task, stop: Stop, space: FullSpace, winner: MixtureGenome) -> None:
        super().__init__(task, stop, space.evaluator)
        self._winner = winner

    def initial(self) -> list[MixtureGenome]:
        return [self._winner, *map(self._shrunk, np.linspace(0, 1, _RUNGS + 1)[1:].tolist())]

    def essential(self) -> list[MixtureGenome]:
        return [self._winner]

    def draw(self, best: MixtureGenome) -> MixtureGenome:
        return self._shrunk(random.random())

    def mutate(self, genome: MixtureGenome) -> MixtureGenome:
        return (
            self._thinning.thinned(genome) if chance(_THINNING_CHANCE) else super().mutate(genome)
        )

    def _shrunk(self, depth: float) -> MixtureGenome:
        megabytes = self.megabytes(self._winner) * _SMALLEST_SHARE**depth
        return self._thinning.shrunk(self._winner, megabytes)


def smaller_models(survivors: Sequence[Contender], space: FullSpace, task: Task) -> list[Point]:
    """A few finished models from the survivors' front, evenly spread below its largest."""
    whole = space.whole
    dev = Queries(whole.counts, held_out_events(whole.encoder, task.dev), _QUERY_BYTES)

    def finished(individual: Contender) -> Point:
        assert individual.outcome
        judged = space.on_dev(individual.genome, individual.outcome)
        spec = space.spec_of(individual.genome, BRIEF, 1)
        dev_ppl = perplexity_of(spec.probabilities(dev))
        return Point(judged.megabytes, dev_ppl, judged.dev_ppl, spec)

    figures = [_figures(individual)[::-1] for individual in survivors]
    front = _unbeaten(figures)
    sizes = np.array([figures[place][0] for place in front])
    wanted = np.linspace(sizes[0], sizes[-1], _POINTS + 1)[:-1]
    chosen = {front[np.abs(sizes - size).argmin()] for size in wanted} - {front[-1]}
    return thread_map(finished, [survivors[place] for place in sorted(chosen)], task.jobs)


def front_of(winner: Point, others: Sequence[Point]) -> list[Point]:
    """The models that no other beats on both size and dev perplexity, the smallest first."""
    points = [winner, *(point for point in others if point.megabytes < winner.megabytes)]
    return [points[place] for place in _unbeaten([point[:2] for point in points])]


def _unbeaten(figures: Sequence[Sequence[float]]) -> list[int]:
    """The places of the (size, perplexity) pairs that no other beats, by rising size."""
    kept: list[int] = []
    for place in sorted(range(len(figures)), key=lambda place: tuple(figures[place])):
        if not kept or figures[place][1] < figures[kept[-1]][1]:
            kept.append(place)
    return kept


def _figures(individual: Contender) -> tuple[float, float]:
    assert individual.outcome
    return math.log(individual.outcome.fitness), math.log(individual.outcome.megabytes)
