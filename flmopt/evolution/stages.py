"""The searches of one run, in turn: the best model, the front below it, and the best graph."""

import gc
import logging
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from flmopt.corpus.corpus import ALL, WORD, Corpus
from flmopt.evolution import factor_pool, front, networks
from flmopt.evolution.baseline import Baseline, train_baseline
from flmopt.evolution.clock import Clock
from flmopt.evolution.convergence import Convergence
from flmopt.evolution.derived_factors import with_derived_factors
from flmopt.evolution.full_space import FullSpace
from flmopt.evolution.journal import Journal
from flmopt.evolution.loop import Evolution, Record
from flmopt.evolution.mixture_evolution import MixtureEvolution
from flmopt.evolution.run import Budget, Progress, Run
from flmopt.evolution.settings import SearchSettings, Task
from flmopt.evolution.space import FIGURES, Outcome, Space
from flmopt.evolution.srilm_space import SrilmSpace
from flmopt.evolution.stop import Stop
from flmopt.evolution.winner import Winner, choose_winner
from flmopt.evolution.workers import Workers, space_of, workers
from flmopt.model.model import Model
from flmopt.model.model import train as train_model

_FIRST_STAGE_SHARE = 1 / 3  # of the time, where a second stage has extra text
_BEST_ENDS, _FRONT_ENDS = 0.65, 0.8  # as shares of the time, of which the graph has the rest

log = logging.getLogger("flmopt")


class End(NamedTuple):
    task: Task
    model: Model
    record: Record
    extras: dict[str, Any]  # for `best` in result.json
    baseline: Baseline
    smaller: list[front.Point]


class Stages(NamedTuple):
    stop: Stop
    scheduler: str | None
    progress: Callable[[Progress], None] | None
    clock: Clock
    three_answers: bool  # or one search alone

    def all(
        self, task: Task, others: Mapping[str, Corpus], journal: Journal | None
    ) -> tuple[End, Model | None]:
        """The best model, and the best graph. Extra text gets a second stage after the first."""
        share = _BEST_ENDS if self.three_answers else 1.0
        if others:
            budget = self.clock.share(_FIRST_STAGE_SHARE).budget(task.train.words)
            end = self._best(task, budget, journal, with_front=False)
            if not self.stop.interrupted:
                end = self._with_extra_text(end, others, share, journal)
        else:
            budget = self.clock.budget(task.train.words, share)
            end = self._best(task, budget, journal, self.three_answers)
        if task.settings.space == "srilm":
            return end, end.model if end.model.spec.flm else None
        gc.collect()  # the caches of the full space, which cycles hold
        return end, self._graph(end.task, journal) if self.three_answers else None

    def _best(
        self,
        task: Task,
        budget: Budget,
        journal: Journal | None,
        with_front: bool,
        earlier: Model | None = None,
    ) -> End:
        """`earlier` is the winner of the stage before, whose networks are not trained again."""
        task = with_derived_factors(task, budget, journal, self.stop)
        log.info("Training the baseline on %s words.", f"{task.train.words:,}")
        space = space_of(task, self.stop)
        if earlier and isinstance(space, FullSpace):
            networks.adopt_networks(earlier, space)
        baseline = train_baseline(task, space.ngram_evaluator)
        with workers(task, space, self.scheduler, self.stop) as pool:
            evolution, fittest = self._evolve(task, pool, budget, journal, earlier)
            task = replace(task, settings=evolution.settings)
            if self.stop.interrupted:
                log.warning(
                    "Interrupted. Finishing with the best model so far; Ctrl-C again discards it."
                )
            with self.stop.deferred():
                winner = choose_winner(task, space, fittest, baseline)
            smaller = self._front(task, pool, fittest[0], journal) if with_front else []
        model, outcome, extras = _or_earlier(winner, task, evolution, journal)
        record = evolution.record()._replace(best=outcome)
        return End(replace(task, fold=None), model, record, extras, baseline, smaller)

    def _evolve(
        self,
        task: Task,
        pool: Workers,
        budget: Budget,
        journal: Journal | None,
        earlier: Model | None,
    ) -> tuple[Evolution[Any], list[networks.Candidate]]:
        """The finished search, and its survivors, the fittest first."""
        space, neural = pool.space, task.settings.neural
        algorithm = MixtureEvolution if isinstance(space, FullSpace) else Evolution[Any]
        evolution, deadline = algorithm(space, task.settings), budget.started + budget.seconds
        if budget.generations is None and budget.seconds == math.inf:
            budget = _default_budget(budget, space, neural, journal)
        if neural:
            budget = budget._replace(seconds=networks.TIME_SHARE * budget.seconds)
        Run(evolution, pool, journal, self.stop, budget, self.progress).to_the_end()
        fittest = [networks.Candidate(x.genome, x.outcome) for x in evolution.parents if x.outcome]
        if neural and isinstance(space, FullSpace):
            self.stop.deadline, folder = deadline, None if journal is None else journal.path.parent
            joined, epochs = networks.with_networks(
                task, space, fittest[0], self.stop, folder, earlier
            )
            evolution.settings = replace(evolution.settings, neural_epochs=epochs)
            fittest.insert(0, joined)
        return evolution, fittest

    def _with_extra_text(
        self, first: End, others: Mapping[str, Corpus], share: float, journal: Journal | None
    ) -> End:
        """The first stage's winner stays, unless the second finds one that is better on dev."""
        words = others[ALL].words - first.task.train.words
        log.info("Searching on, with %s words of extra text.", f"{words:,}")
        settings = replace(first.task.settings, first_models=None)
        task = replace(first.task, starts=[first.model.spec], others=others, settings=settings)
        self.stop.deadline, name = math.inf, f"journal-extra-{first.record.generation}"
        beside = _beside(journal, name, first.task.settings)
        budget = self.clock.budget(others[ALL].words, share)
        second = self._best(task, budget, beside, self.three_answers, first.model)
        figures = [end.model.perplexity(task.dev) for end in (first, second)]
        better = second if figures[1] < figures[0] else first
        after = first.record.generation + 1
        later = [row | {"generation": after + row["generation"]} for row in second.record.history]
        record = first.record._replace(
            best=better.record.best, history=first.record.history + later
        )
        extras = better.extras | {"dev_ppl_without_extra_text": figures[0]}
        if judged := second.extras.get("cross_validated"):  # beside the baseline that has it too
            extras["cross_validated"] = judged | {"dev_ppl": record.best.dev_ppl}
        task = replace(first.task, others=others)
        return End(task, better.model, record, extras, second.baseline, second.smaller)

    def _front(
        self, task: Task, pool: Workers, winner: networks.Candidate, journal: Journal | None
    ) -> list[front.Point]:
        budget = self._side_budget(task, _FRONT_ENDS, front.MAX_GENERATIONS)
        if budget is None or not isinstance(space := pool.space, FullSpace):
            return []
        log.info("Searching for smaller models.")
        breeder = front.FrontSpace(task, self.stop, space, winner.genome)
        evolution = front.FrontEvolution(breeder, task.settings)
        name = f"journal-front-{space.key(winner.genome).hex()[:10]}"
        Run(
            evolution, pool, _beside(journal, name, task.settings), self.stop, budget, None
        ).to_the_end()
        if self.stop.interrupted or not evolution.parents:
            return []
        return front.smaller_models(evolution.parents, space, task)

    def _graph(self, task: Task, journal: Journal | None) -> Model | None:
        if self._side_budget(task, 1.0, 0) is None:
            return None
        log.info("Searching for the best backoff graph.")
        space = SrilmSpace(own := _graph_task(task), self.stop)
        if not (budget := self._side_budget(task, 1.0, space.quick_generations)):
            return None
        evolution = Evolution(space, own.settings)
        beside = _beside(journal, "journal-graph", own.settings)
        with workers(own, space, self.scheduler, self.stop) as pool:
            Run(evolution, pool, beside, self.stop, budget, None).to_the_end()
        return space.finish(evolution.parents[0].genome) if evolution.parents else None

    def _side_budget(self, task: Task, share: float, usual: int) -> Budget | None:
        """None after Ctrl-C, and where the time was too short even for the best model."""
        if self.stop.interrupted or task.settings.first_models:
            return None
        return self.clock.side_budget(task.train.words, share, usual)


def _beside(journal: Journal | None, name: str, settings: SearchSettings) -> Journal | None:
    """The journal of another search of the same run."""
    if journal is None:
        return None
    identity = {"settings": settings.to_json(), "digests": journal.digests}
    return Journal(journal.path.parent, identity, f"{name}.jsonl")


def _default_budget(
    budget: Budget, space: Space[Any], neural: bool, journal: Journal | None
) -> Budget:
    recorded = 0 if journal is None else journal.last_generation
    share = networks.GENERATIONS_SHARE if neural else 1
    budget = budget._replace(generations=max(round(share * space.generations), recorded))
    if isinstance(space, FullSpace):
        return budget._replace(goes_on=Convergence(space.checked))
    return budget


def _graph_task(task: Task) -> Task:
    """The same search in the srilm space, over the corpus's own factors and with no size cap."""
    asked = task.settings
    factors = asked.factors and tuple(factor_pool.supplied_factors(task) or [WORD])
    settings = SearchSettings(
        factors, asked.order, "srilm", asked.strategy, asked.seed, unk=asked.unk
    )
    starts = [spec for spec in task.starts if spec.flm]
    return Task(task.train, task.dev, task.vocabulary, starts, settings, task.memory, task.jobs)


def _or_earlier(
    winner: Winner, task: Task, evolution: Evolution[Any], journal: Journal | None
) -> Winner:
    """A start's parameters are tuned afresh, so going on from it can end a little worse than it."""
    for spec in [] if journal is None else journal.earlier_winners:
        earlier = train_model(spec, task.train, task.vocabulary)
        if earlier.perplexity(task.dev) < winner.model.perplexity(task.dev):
            return Winner(earlier, Outcome(*(evolution.history[0][name] for name in FIGURES)), {})
    return winner
