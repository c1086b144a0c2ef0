"""A whole search, from corpora to a result."""

import logging
import math
import time as clock
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from flmopt.corpus.corpus import ALL, TRAIN, WORD, Corpus, named_factors
from flmopt.corpus.formats import EXTRA_WORDS
from flmopt.corpus.mismatch import require_words
from flmopt.corpus.overlap import check_overlap
from flmopt.errors import SearchError
from flmopt.evolution import factor_pool, networks
from flmopt.evolution.baseline import Baseline, train_baseline
from flmopt.evolution.full_space import FullSpace
from flmopt.evolution.journal import Journal
from flmopt.evolution.loop import Evolution, Record
from flmopt.evolution.result import Compared, SearchResult, plain_baseline, sentence_only, summarise
from flmopt.evolution.run import Budget, Progress, Run
from flmopt.evolution.settings import SearchSettings, Task
from flmopt.evolution.space import FIGURES, Outcome, Space
from flmopt.evolution.stop import Stop, Stopped, stop_on_ctrl_c
from flmopt.evolution.winner import choose_winner
from flmopt.evolution.workers import space_of, workers
from flmopt.factors.derived import WordFactor, fit_recipes
from flmopt.files import PathLike, together
from flmopt.files.folder import claim
from flmopt.lm.events import Rules
from flmopt.lm.model_spec import ModelSpec
from flmopt.lm.neural.batches import check_length
from flmopt.model.encoder import Encoder, held_out_events
from flmopt.model.extra_text import counted_texts
from flmopt.model.frontend import Frontend
from flmopt.model.model import Model
from flmopt.model.model import train as train_model

_FIXED_SECONDS_PER_WORD = 0.8e-6  # of training text, to read it and to report on it
_CLASS_SECONDS_PER_WORD = 4e-6  # of training text, to induce all sizes and make some use of them
_FIRST_GRACE = 1.3  # the share of the time that a first population may take where the text is small
_FIRST_STAGE_SHARE = 1 / 3  # of the time, where a second stage has extra text
_LEAST_FIRST_SECONDS = 2.0  # about what it takes to start the program

log = logging.getLogger("flmopt")


def find_best(
    train: Corpus,
    dev: Corpus,
    test: Corpus | None = None,
    *,
    output: PathLike | None = None,
    resume: bool = False,
    factors: str | Iterable[str] | None = None,
    vocabulary: Sequence[str] | None = None,
    starts: Iterable[ModelSpec] = (),
    extra_text: Sequence[Corpus | PathLike] = (),
    extra_words: int = EXTRA_WORDS,
    generations: int | None = None,
    time: float | None = None,
    jobs: int | None = None,
    memory: float | None = None,
    scheduler: str | None = None,
    progress: Callable[[Progress], None] | None = None,
    frontend: Frontend | None = None,
    writers: Sequence[Callable[[SearchResult, Path], None]] = (),
    **settings: Any,
) -> SearchResult:
    """Find the model of `train` with the lowest perplexity on `dev`, and report it on `test`.

    `settings` are those of `SearchSettings`, such as `order` and `seed`. `memory` bounds the
    caches, in megabytes. `writers` add files to the folder, which appear with the search's own.
    Ctrl-C ends the search early, with the best model so far.
    """
    started = clock.monotonic()
    _check_budget(generations, time, jobs, memory)
    if resume and output is None:
        raise SearchError("A search resumes from its folder. Name it as the output.")
    names = None if factors is None else tuple(sorted(set(named_factors(factors))))
    chosen = SearchSettings(names, **settings)
    task = Task(train, dev, vocabulary, list(starts), chosen, int((memory or 0) * 1e6), jobs)
    _check_data(task, test)
    if extra_text and chosen.space != "full":
        raise SearchError("A model of SRILM counts one text. Give all of them as --train.")
    others = counted_texts(train, extra_text, extra_words, frontend)
    extra = [text for name, text in others.items() if name != ALL]
    dev, overlaps = check_overlap(train, dev, test, extra)
    task = replace(task, dev=dev)
    identity = task.identity(test)
    identity["digests"]["extra_text"] = [text.digest for text in extra] or None
    held = nullcontext() if output is None else claim(output, resume)
    with held as folder, stop_on_ctrl_c() as stop:
        journal = Journal(folder, identity) if folder else None
        if journal is not None:
            _refuse_shortening(journal, generations)
            task = journal.continued(task)
        stages = _Stages(stop, scheduler, progress)
        first_time = time * _FIRST_STAGE_SHARE if time and others else time
        end = stages.run(task, _budget(started, generations, first_time, train.words), journal)
        identity["settings"] = end.task.settings.to_json()
        if others and not stop.interrupted:
            name = f"journal-extra-{end.record.generation}.jsonl"
            journal = Journal(folder, identity, name) if folder else None
            budget = _budget(started, None, time, others[ALL].words)
            end = stages.with_extra_text(end, others, budget, journal)
        task, model, record, baseline = end.task, end.model, end.record, end.baseline.model
        if frontend:
            model, baseline = model.behind(frontend), baseline.behind(frontend)
        texts = {"dev": dev} | ({} if test is None else {"test": test})
        scores = {name: Compared(baseline.score(c), model.score(c)) for name, c in texts.items()}
        summary = summarise(identity, scores, model, baseline, record)
        summary["best"] |= end.extras
        summary |= plain_baseline(end.baseline, texts)
        summary |= sentence_only(model, texts)
        summary["overlap"] = {name: own.summary() for name, own in overlaps.items()}
        summary["interrupted"] = stop.interrupted
        summary["seconds"] = round(clock.monotonic() - started, 2)
        history = pd.DataFrame(record.history)
        found = SearchResult(model, baseline, history, summary, task, test, scores, overlaps)
        if folder:
            with together():
                for write in (*writers, SearchResult.write):
                    write(found, folder)
    if stop.interrupted and not summary["interrupted"]:
        raise KeyboardInterrupt  # it came while the files were being written
    return found


def _budget(started: float, generations: int | None, seconds: float | None, words: int) -> Budget:
    """The search stops sooner on a large text, where reading and reporting take long too."""
    if seconds is None:
        return Budget(started, generations)
    limit = max(_FIRST_GRACE * seconds - _FIXED_SECONDS_PER_WORD * words, _LEAST_FIRST_SECONDS)
    return Budget(started, generations, min(seconds, limit), limit)


class _StageEnd(NamedTuple):
    task: Task
    model: Model
    record: Record
    extras: dict[str, Any]  # for `best` in result.json
    baseline: Baseline


class _Stages(NamedTuple):
    """A search has one stage, and with extra text a second that starts from the first's winner."""

    stop: Stop
    scheduler: str | None
    progress: Callable[[Progress], None] | None

    def run(
        self, task: Task, budget: Budget, journal: Journal | None, at_most: int | None = None
    ) -> _StageEnd:
        """`at_most` bounds the default number of generations."""
        task = _with_derived_factors(task, budget, journal, self.stop)
        log.info("Training the baseline on %s words.", f"{task.train.words:,}")
        space = space_of(task, self.stop)
        baseline = train_baseline(task, space.ngram_evaluator)
        if at_most is not None and budget.seconds == math.inf:
            budget = budget._replace(generations=min(at_most, space.generations))
        model, record, extras = _evolve(task, space, baseline, budget, journal, *self)
        return _StageEnd(replace(task, settings=record.settings), model, record, extras, baseline)

    def with_extra_text(
        self,
        first: _StageEnd,
        others: Mapping[str, Corpus],
        budget: Budget,
        journal: Journal | None,
    ) -> _StageEnd:
        """The first stage's winner stays, unless the second finds one that is better on dev."""
        words = others[ALL].words - first.task.train.words
        log.info("Searching on, with %s words of extra text.", f"{words:,}")
        settings = replace(first.task.settings, first_models=None)
        task = replace(first.task, starts=[first.model.spec], others=others, settings=settings)
        self.stop.deadline = math.inf
        second = self.run(task, budget, journal, at_most=first.record.generation)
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
        return _StageEnd(task, better.model, record, extras, second.baseline)


def _with_derived_factors(task: Task, budget: Budget, journal: Journal | None, stop: Stop) -> Task:
    """Fit the derived factors. A new search goes without classes if it has no time for them."""
    is_new = journal is None or not len(journal)
    if factor_pool.uses(task, factor_pool.CLASSES):
        words = task.others.get(ALL, task.train).words
        if is_new and _CLASS_SECONDS_PER_WORD * words > budget.first_seconds:
            log.info("The time is too short to induce word classes.")
            task = factor_pool.without_classes(task)
        else:
            log.info("Inducing word classes.")
    try:
        derived = _fitted(task, stop.check)
    except Stopped:
        if not is_new:
            raise KeyboardInterrupt from None  # the journal's models need all their factors
        task = factor_pool.without_classes(task)
        derived = _fitted(task, lambda: None)
    return replace(task, derived=derived)


def _fitted(task: Task, check: Callable[[], None]) -> list[WordFactor]:
    """The task's derived factors. Those of an earlier stage are not fitted again."""
    wanted, fitted = factor_pool.recipes(task), {factor.recipe: factor for factor in task.derived}
    new = [recipe for recipe in wanted if recipe not in fitted]
    fitted |= zip(new, fit_recipes(new, task.train, task.jobs, check, task.others), strict=True)
    return [fitted[recipe] for recipe in wanted]


def _evolve(
    task: Task,
    space: Space[Any],
    baseline: Baseline,
    budget: Budget,
    journal: Journal | None,
    stop: Stop,
    scheduler: str | None,
    progress: Callable[[Progress], None] | None,
) -> tuple[Model, Record, dict[str, Any]]:
    """The winner, the search's record, and the space's additions to result.json."""
    evolution = Evolution(space, task.settings)
    if budget.generations is None and budget.seconds == math.inf:
        recorded = 0 if journal is None else journal.last_generation
        share = networks.GENERATIONS_SHARE if task.settings.neural else 1
        budget = budget._replace(generations=max(round(share * space.generations), recorded))
    deadline = budget.started + budget.seconds
    if task.settings.neural:
        budget = budget._replace(seconds=networks.TIME_SHARE * budget.seconds)
    with workers(task, space, scheduler, stop) as pool:
        Run(evolution, pool, journal, stop, budget, progress).to_the_end()
    fittest = networks.Candidate(evolution.parents[0].genome, evolution.best)
    if task.settings.neural and isinstance(space, FullSpace):
        stop.deadline, folder = deadline, None if journal is None else journal.path.parent
        fittest, epochs = networks.with_networks(task, space, fittest, stop, folder)
        evolution.settings = replace(evolution.settings, neural_epochs=epochs)
    if stop.interrupted:
        log.warning("Interrupted. Finishing with the best model so far; Ctrl-C again discards it.")
    with stop.deferred():
        model, outcome, extras = choose_winner(task, space, *fittest, baseline)
    record = evolution.record()._replace(best=outcome)
    # A start's parameters are tuned afresh, so going on from it can end a little worse than it.
    for spec in [] if journal is None else journal.earlier_winners:
        earlier = train_model(spec, task.train, task.vocabulary)
        if earlier.perplexity(task.dev) < model.perplexity(task.dev):
            first = Outcome(*(record.history[0][name] for name in FIGURES))
            return earlier, record._replace(best=first), {}
    return model, record, extras


def _check_budget(generations: int | None, *positive: float | None) -> None:
    if (generations or 0) < 0 or not all(x is None or 0 < x < math.inf for x in positive):
        raise SearchError("Generations must be 0 or more; time, jobs and memory must be above 0.")


def _refuse_shortening(journal: Journal, generations: int | None) -> None:
    folder, recorded = journal.path.parent, journal.last_generation
    if generations is not None and recorded > generations and (folder / "result.json").exists():
        raise SearchError(
            f"{folder}: holds the result of a longer run. Give --generations {recorded} or more, "
            "or use another folder."
        )


def _check_data(task: Task, test: Corpus | None) -> None:
    """Find now what would stop the search later."""
    if task.settings.child == WORD:
        require_words(task.train)
    factors = [task.settings.child, *factor_pool.supplied_factors(task)]
    if task.settings.parents:
        factors[1:] = (parent.factor for parent in factor_pool.parent_pool(task))
    for spec in task.starts:
        if spec.child != task.settings.child or spec.conditional:
            raise SearchError(
                "A starting spec must predict the searched factor, W by default, from earlier "
                "tokens only. Remove its parents at lag 0, or leave it out."
            )
        if spec.texts != {TRAIN}:
            raise SearchError("A starting spec may count only the training text. Leave it out.")
        factors += (factor for factor in spec.factors if "." not in factor)
    encoder = Encoder.fit(task.train, factors, Rules(unk=task.settings.unk), task.vocabulary)
    for corpus in (task.dev, test) if test is not None else (task.dev,):
        events = held_out_events(encoder, corpus, task.settings.child)
        if task.settings.neural:
            check_length(events, corpus.name)
