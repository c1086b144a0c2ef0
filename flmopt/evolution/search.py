"""A whole search, from corpora to a result."""

import gc
import math
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Unpack, cast

import pandas as pd

from flmopt.corpus.corpus import ALL, TRAIN, WORD, Corpus, named_factors
from flmopt.corpus.mismatch import require_words
from flmopt.corpus.overlap import check_overlap
from flmopt.corpus.vocabulary import as_words
from flmopt.corpus.word_factors import with_word_factors
from flmopt.errors import SearchError
from flmopt.evolution import factor_pool
from flmopt.evolution.clock import Clock
from flmopt.evolution.front import front_of
from flmopt.evolution.journal import Journal
from flmopt.evolution.options import DEFAULTS, SearchOptions
from flmopt.evolution.result import (
    Compared,
    SearchResult,
    front_summary,
    graph_summary,
    plain_baseline,
    sentence_only,
    summarise,
    winner_point,
)
from flmopt.evolution.settings import SearchSettings, Task
from flmopt.evolution.stages import Stages
from flmopt.evolution.stop import stop_on_ctrl_c
from flmopt.files import PathLike, together
from flmopt.files.folder import claim
from flmopt.lm.events import Rules
from flmopt.lm.neural.batches import check_length
from flmopt.model.encoder import Encoder, held_out_events
from flmopt.model.extra_text import counted_texts
from flmopt.model.frontend import Frontend
from flmopt.model.loading import as_specs
from flmopt.model.mean_weights import with_mean_weights


def find_best(
    train: Corpus,
    dev: Corpus,
    test: Corpus | None = None,
    *,
    output: PathLike | None = None,
    frontend: Frontend | None = None,
    writers: Sequence[Callable[[SearchResult, Path], None]] = (),
    **options: Unpack[SearchOptions],
) -> SearchResult:
    """`flmopt.search` without its report, for corpora that have been read.

    `frontend` made the corpora. `writers` add files to the folder, which appear with its own.
    """
    started, given = time.monotonic(), cast(SearchOptions, DEFAULTS | options)
    generations, seconds, space = given["generations"], given["time"], given["space"]
    _check_budget(generations, seconds, given["jobs"], given["memory"])
    if given["resume"] and output is None:
        raise SearchError("A search resumes from its folder. Name it as the output.")
    task = _task(with_word_factors(train, given["word_factors"]), dev, given)
    _check_data(task, test)
    others = counted_texts(task.train, given["extra_text"], given["extra_words"], frontend)
    if others and task.settings.space != "full":
        raise SearchError("A model of SRILM counts one text. Give all of them as --train.")
    extra = [text for name, text in others.items() if name != ALL]
    dev, overlaps = check_overlap(train, dev, test, extra)
    task = replace(task, dev=dev, frontend=frontend)
    identity = task.identity(test)
    identity["digests"]["extra_text"] = [text.digest for text in extra] or None
    held = nullcontext() if output is None else claim(output, given["resume"])
    with held as folder, stop_on_ctrl_c() as stop:
        journal = Journal(folder, identity) if folder else None
        if journal is not None:
            _refuse_shortening(journal, generations)
            task = journal.continued(task)
        clock = Clock(started, generations, seconds)
        stages = Stages(stop, given["scheduler"], given["progress"], clock, space is None)
        end, graph = stages.all(task, others, journal)
        gc.collect()  # the last search's caches, so that searches in a notebook do not add up
        identity["settings"] = end.task.settings.to_json()
        task, model, record, baseline = end.task, end.model, end.record, end.baseline.model
        if frontend:
            model, baseline = model.behind(frontend), baseline.behind(frontend)
        texts = {"dev": dev} | ({} if test is None else {"test": test})
        scores = {name: Compared(baseline.score(c), model.score(c)) for name, c in texts.items()}
        summary = summarise(identity, scores, model, baseline, record)
        summary["best"] |= end.extras
        summary |= plain_baseline(end.baseline, texts)
        summary |= sentence_only(model, texts)
        front = front_of(winner_point(summary, model), end.smaller) if space is None else []
        summary |= graph_summary(graph, texts) | front_summary(front)
        summary["overlap"] = {name: own.summary() for name, own in overlaps.items()}
        summary["interrupted"] = stop.interrupted
        summary["seconds"] = round(time.monotonic() - started, 2)
        history = pd.DataFrame(record.history)
        model = with_mean_weights(model, task.dev)
        found = SearchResult(
            model, baseline, graph, front, history, summary, task, test, scores, overlaps
        )
        if folder:
            with together():
                for write in (*writers, SearchResult.write):
                    write(found, folder)
            found.remove_outdated(folder)
    if stop.interrupted and not summary["interrupted"]:
        raise KeyboardInterrupt  # it came while the files were being written
    return found


def _task(train: Corpus, dev: Corpus, given: SearchOptions) -> Task:
    """A user's own factors take part even where `factors` does not name them."""
    options: dict[str, Any] = dict(given)
    settings = {field.name: options[field.name] for field in fields(SearchSettings)}
    if (factors := given["factors"]) is not None:
        settings["factors"] = tuple(sorted({*named_factors(factors), *train.functions}))
    settings["space"] = given["space"] or "full"
    chosen = SearchSettings(**settings)
    words, starts = as_words(given["vocabulary"]), as_specs(given["starts"])
    return Task(train, dev, words, starts, chosen, int((given["memory"] or 0) * 1e6), given["jobs"])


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
