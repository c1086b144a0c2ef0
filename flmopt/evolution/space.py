"""What the genetic algorithm needs of a space of models."""

import random
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from flmopt.evolution.evaluator import DevEvaluator
from flmopt.evolution.pieces import Pieces
from flmopt.evolution.stop import Stop
from flmopt.lm.counts import Table
from flmopt.model.model import Model

Genome = TypeVar("Genome")

FIGURES = "dev_ppl", "fitness", "nodes", "megabytes"  # what is recorded of an outcome


class Outcome(NamedTuple):
    dev_ppl: float
    fitness: float  # dev perplexity with a small charge for size; lower is better
    nodes: int
    megabytes: float
    tuned: bytes = b""  # the parameters that scoring has set


class Space(Protocol[Genome]):
    """Operators draw from the global `random`, as DEAP does, and always give valid models."""

    population: int
    generations: int  # the default budget, from the size of the data alone

    @property
    def ngram_evaluator(self) -> DevEvaluator | None:
        """Its own, if that counts as the baseline does."""
        ...

    def initial(self) -> list[Genome]: ...

    def essential(self) -> list[Genome]:
        """Those of `initial` that no stop may skip: the user's specs, and a sound n-gram."""
        ...

    def draw(self, best: Genome) -> Genome:
        """A candidate of the random control."""
        ...

    def mutate(self, genome: Genome) -> Genome: ...

    def mate(self, first: Genome, second: Genome) -> Genome: ...

    def key(self, genome: Genome) -> bytes:
        """A digest that is equal for genomes that are the same model."""
        ...

    def describe(self, genome: Genome) -> str: ...

    def effort(self, genome: Genome) -> int:
        """A guess that ranks candidates by the time that they take to score."""
        ...

    def evaluate(self, genome: Genome) -> Outcome | None:
        """A pure function of the genome, for any thread. None if it lies outside the space."""
        ...

    def adopt(self, genome: Genome, outcome: Outcome) -> Genome:
        """The genome with what scoring has tuned, for its offspring to inherit."""
        ...

    def to_json(self, genome: Genome, pieces: Pieces, tuned: bool) -> Any:
        """The genome for the journal. What scoring has tuned is needed only if `tuned`."""
        ...

    def from_json(self, data: Any, pieces: Pieces) -> Genome:
        """If it was written with `tuned`, a genome that breeds exactly as the original does."""
        ...

    def finish(self, genome: Genome) -> Model:
        """The winner as a trained model."""
        ...


class TableCounter:
    """Counts new tables one by one, because a candidate's tables can take minutes together."""

    def __init__(self, evaluator: DevEvaluator, stop: Stop) -> None:
        self._evaluator, self._stop = evaluator, stop
        self._counted: set[Table] = set()

    def count(self, tables: Sequence[Table], cap: float | None) -> bool:
        """False, with the rest left uncounted, once the tables pass a cap in megabytes."""
        for table in tables:
            if table not in self._counted:
                self._stop.check()
                counted = filter(self._counted.__contains__, tables)
                if cap and self._evaluator.megabytes(counted) > cap:
                    return False
                self._evaluator.counts.counts(table)
                self._counted.add(table)
        return True


def chance(probability: float) -> bool:
    return random.random() < probability
