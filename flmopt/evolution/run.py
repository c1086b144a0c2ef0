"""Running the generations within a budget, with the journal, progress and early stops."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from flmopt.errors import SearchError
from flmopt.evolution.journal import Journal
from flmopt.evolution.loop import Evolution, Generation
from flmopt.evolution.space import Outcome
from flmopt.evolution.stop import Stop, Stopped
from flmopt.evolution.workers import Workers

_SECONDS_BETWEEN_NOTICES = 5

log = logging.getLogger("flmopt")


class Progress(NamedTuple):
    generation: int
    generations: int | None  # None when only the clock ends the search
    evaluations: int
    dev_ppl: float
    seconds: float


class Budget(NamedTuple):
    started: float  # by time.monotonic
    generations: int | None
    seconds: float = math.inf
    first_seconds: float = math.inf  # when even the first population is cut short
    # Sees the search after each generation, restored ones too, and says whether to breed another.
    goes_on: Callable[[Evolution[Any]], bool] = lambda evolution: True


@dataclass
class Run:
    evolution: Evolution[Any]
    workers: Workers
    journal: Journal | None
    stop: Stop
    budget: Budget
    progress: Callable[[Progress], None] | None

    def to_the_end(self) -> None:
        """Evolve to the end of the budget or of the space, or until Ctrl-C."""
        evolution, budget = self.evolution, self.budget
        self._restore()
        try:
            if evolution.generation < 0:
                self.stop.deadline = budget.started + budget.first_seconds
                self._record(evolution.step(self._score_first_population))
            self.stop.deadline = budget.started + budget.seconds
            last = math.inf if budget.generations is None else budget.generations
            while evolution.generation < last and budget.goes_on(evolution):
                self.stop.check()
                if not (generation := evolution.step(self.workers.score)):
                    break
                self._record(generation)
        except Stopped:
            pass  # the unfinished generation is left out, so a number of generations repeats this
        except KeyboardInterrupt:
            if not evolution.parents:
                raise
            self.stop.interrupted = True

    def _restore(self) -> None:
        if self.journal is None:
            return
        last = self.budget.generations
        recorded = self.journal.generations(self.evolution.space)
        for generation in islice(recorded, None if last is None else last + 1):
            self.evolution.restore(generation)
            self.budget.goes_on(self.evolution)
        if self.evolution.parents:
            self._report()

    def _record(self, generation: Generation[Any] | None) -> None:
        if not generation or not generation.survivors:
            raise SearchError(
                "No model is within the size cap and has valid discounts. Raise --max-size, or "
                "allow wbdiscount."
            )
        if self.journal is not None:
            if generation.number == 0 and self.stop.interrupted:
                self.journal.begin()  # it may have been cut short, so a resumed run scores it again
            else:
                self.journal.append(generation, self.evolution.space, self.evolution.settings)
        self._report()

    def _report(self) -> None:
        if self.progress:
            evolution, seconds = self.evolution, time.monotonic() - self.budget.started
            figures = len(evolution.history), evolution.best.dev_ppl, seconds
            self.progress(Progress(evolution.generation, self.budget.generations, *figures))

    def _score_first_population(self, genomes: list[Any]) -> list[Outcome | None]:
        """The essential models first, then the cheapest, so that a stop leaves a good choice."""
        evolution, space = self.evolution, self.evolution.space
        essential = set(map(space.key, space.essential()))
        order = sorted(
            range(len(genomes)),
            key=lambda i: (space.key(genomes[i]) not in essential, space.effort(genomes[i])),
        )[: evolution.settings.first_models]
        queue = [genomes[i] for i in order]
        outcomes = self._score_until_stopped(queue)
        with self.stop.deferred():
            outcomes += self.workers.score(queue[len(outcomes) : len(essential)])
            while not any(outcomes) and len(outcomes) < len(queue):
                outcomes += self.workers.score([queue[len(outcomes)]])
        if len(outcomes) < len(queue):
            log.info("Stopped the first population at %d of %d models.", len(outcomes), len(queue))
            evolution.settings = replace(evolution.settings, first_models=len(outcomes))
        scored = dict(zip(order, outcomes, strict=False))
        return [scored.get(i) for i in range(len(genomes))]

    def _score_until_stopped(self, genomes: list[Any]) -> list[Outcome | None]:
        log.info("Scoring the first %d models.", len(genomes))
        outcomes, noticed = [], time.monotonic()
        with suppress(Stopped):
            for outcome in self.workers.in_order(genomes):
                outcomes.append(outcome)
                if time.monotonic() - noticed > _SECONDS_BETWEEN_NOTICES:
                    log.info("Scored %d of the first %d models.", len(outcomes), len(genomes))
                    noticed = time.monotonic()
        return outcomes
