"""A whole search, from corpora to a result."""

import logging
import math
import time as clock
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from flmopt.corpus.corpus import Corpus, named_factors
from flmopt.errors import SearchError
from flmopt.evolution import factor_pool, result
from flmopt.evolution.evaluator import DevEvaluator
from flmopt.evolution.journal import Journal
from flmopt.evolution.loop import Evolution, Record
from flmopt.evolution.result import Compared, SearchResult
from flmopt.evolution.settings import SearchSettings, Task
from flmopt.evolution.workers import Score, space_of, workers
from flmopt.factors.derived import fit_recipes
from flmopt.files import PathLike, together
from flmopt.files.folder import claim
from flmopt.lm.backoff.spec import Spec, ngram
from flmopt.lm.events import Rules
from flmopt.model.encoder import Encoder, held_out_events
from flmopt.model.frontend import Frontend
from flmopt.model.model import Model
from flmopt.model.scores import Scores
from flmopt.model.specs import AnySpec
from flmopt.version import __version__

log = logging.getLogger("flmopt")


class Progress(NamedTuple):
    generation: int
    generations: int | None  # None when only the clock ends the search
    evaluations: int
    dev_ppl: float
    seconds: float


def find_best(
    train: Corpus,
    dev: Corpus,
    test: Corpus | None = None,
    *,
    output: PathLike | None = None,
    resume: bool = False,
    factors: str | Iterable[str] | None = None,
    vocabulary: Sequence[str] | None = None,
    starts: Iterable[AnySpec] = (),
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
    identity = task.identity(test)
    with nullcontext() if output is None else claim(output, resume) as folder:
        journal = Journal(folder, identity) if folder else None
        recorded = 0
        if journal is not None:
            recorded = max(len(journal), journal.earlier) - 1
            _refuse_shortening(journal.path.parent, recorded, generations)
            task = replace(task, starts=[*journal.starts, *task.starts])
        baseline = _baseline(task)
        task = replace(task, derived=fit_recipes(factor_pool.recipes(task), train, jobs))
        evolution = Evolution(space_of(task), chosen)
        if generations is None and time is None:
            generations = max(evolution.space.generations, recorded)
        with workers(task, evolution.space, scheduler) as score:
            run = _Run(evolution, score, journal, started, progress)
            interrupted = run.until(generations, time)
        model, extras = evolution.space.finish(evolution.parents[0].genome)
        record = evolution.record()
        del evolution, run, score  # and with them the caches, before scoring and the report
        if frontend:
            model, baseline = model.behind(frontend), baseline.behind(frontend)
        texts = {"dev": dev} | ({} if test is None else {"test": test})
        scores = {name: Compared(baseline.score(c), model.score(c)) for name, c in texts.items()}
        summary = _summary(identity, scores, model, baseline, record)
        summary["best"] |= extras
        summary |= {"interrupted": interrupted, "seconds": round(clock.monotonic() - started, 2)}
        history = pd.DataFrame(record.history)
        found = SearchResult(model, baseline, history, summary, task, test, scores)
        if folder:
            with together():
                for write in (*writers, SearchResult.write):
                    write(found, folder)
        return found


class _Run(NamedTuple):
    evolution: Evolution[Any]
    score: Score
    journal: Journal | None
    started: float
    progress: Callable[[Progress], None] | None

    def until(self, generations: int | None, seconds: float | None) -> bool:
        """Evolve to the end of the budget or of the space. Returns whether Ctrl-C came first."""
        evolution = self.evolution
        if self.journal is not None:
            recorded = self.journal.generations(evolution.space)
            for generation in islice(recorded, None if generations is None else generations + 1):
                evolution.restore(generation)
        try:
            while generations is None or evolution.generation < generations:
                if not (bred := evolution.step(self.score)):
                    break
                if not evolution.parents:
                    raise SearchError(
                        "No model is within the size cap and has valid discounts. Raise "
                        "--max-size, or allow wbdiscount."
                    )
                if self.journal is not None:
                    self.journal.append(bred, evolution.space)
                elapsed, best = clock.monotonic() - self.started, evolution.best.dev_ppl
                if self.progress:
                    count = len(evolution.history)
                    self.progress(Progress(evolution.generation, generations, count, best, elapsed))
                if elapsed >= (seconds or math.inf):
                    break
        except KeyboardInterrupt:
            if not evolution.parents:
                raise
            log.warning("Interrupted. Finishing with the best model so far.")
            return True
        return False


def _check_budget(generations: int | None, *positive: float | None) -> None:
    if (generations or 0) < 0 or not all(x is None or 0 < x < math.inf for x in positive):
        raise SearchError("Generations must be 0 or more; time, jobs and memory must be above 0.")


def _refuse_shortening(folder: Path, recorded: int, generations: int | None) -> None:
    if generations is not None and recorded > generations and (folder / "result.json").exists():
        raise SearchError(
            f"{folder}: holds the result of a longer run. Give --generations {recorded} or more, "
            "or use another folder."
        )


def _check_data(task: Task, test: Corpus | None) -> None:
    """Find now what would stop the search later."""
    factors = [task.settings.child, *factor_pool.supplied_factors(task)]
    if task.settings.parents:
        factors[1:] = (parent.factor for parent in factor_pool.parent_pool(task))
    for spec in task.starts:
        if spec.child != task.settings.child or spec.conditional:
            raise SearchError(
                "A starting spec must predict the searched factor, W by default, from earlier "
                "tokens only. Remove its parents at lag 0, or leave it out."
            )
        factors += (factor for factor in spec.factors if "." not in factor)
    encoder = Encoder.fit(task.train, factors, Rules(), task.vocabulary)
    for corpus in (task.dev, test) if test is not None else (task.dev,):
        held_out_events(encoder, corpus, task.settings.child)


def _baseline(task: Task) -> Model:
    child = task.settings.child
    specs = [ngram(order, child=child) for order in range(2, 6)]
    encoder = Encoder.fit(task.train, [child], specs[0].rules, task.vocabulary)
    evaluator = DevEvaluator(
        encoder, task.train, held_out_events(encoder, task.dev, child), task.memory
    )
    return evaluator.model(min(specs, key=evaluator.perplexity), task.jobs)


def _summary(
    identity: dict[str, Any],
    scores: Mapping[str, Compared],
    model: Model,
    baseline: Model,
    record: Record,
) -> dict[str, Any]:
    assert isinstance(baseline.spec, Spec)
    best = record.best
    identity["settings"]["generations"] = record.generation
    supplied = [] if model.frontend.tagger else model.encoder.supplied[1:]
    sizes = {"nodes": best.nodes, "megabytes": best.megabytes, "supplied_factors": supplied}
    return {
        "format": result.FORMAT,
        "format_version": result.VERSION,
        "version": __version__,
        "best": {**_figures({k: v.best for k, v in scores.items()}), **sizes},
        "baseline": {
            **_figures({k: v.baseline for k, v in scores.items()}),
            "order": len(baseline.spec.nodes),
        },
        "evaluations": len(record.history),
        "generations": record.generation,
        "seed": identity["settings"]["seed"],
        **identity,
    }


def _figures(scores: Mapping[str, Scores]) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for name in ("dev", "test"):
        totals = scores[name].summary() if name in scores else {}
        figures |= {
            f"{name}_{key}": totals.get(key) for key in ("ppl", "words", "oovs", "signature")
        }
    return figures
