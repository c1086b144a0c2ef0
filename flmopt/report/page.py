"""`report.html`: one search's result as a page that needs no network and runs no script."""

import math
from dataclasses import asdict

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.corpus.overlap import overlap_warnings
from flmopt.corpus.stats import corpus_stats
from flmopt.evaluation.compare import Pages, resampled
from flmopt.evolution.factor_pool import GROUPS
from flmopt.evolution.result import SearchResult, baseline_name, compared_figures, figure_notes
from flmopt.evolution.settings import SearchSettings
from flmopt.files import PathLike, write_text
from flmopt.lm import wording
from flmopt.report import breakdown
from flmopt.report.charts import front_chart, progress_chart
from flmopt.report.drawing import draw
from flmopt.report.layout import lay_out
from flmopt.report.reliance import reliances
from flmopt.report.render import render


def write_report(
    result: SearchResult, path: PathLike, *, command: str | None = None, pages: Pages = None
) -> None:
    """`command` is the line that ran the search, and `pages` has each test sentence's document."""
    task, model, scores = result.task, result.model, result.scores
    held_out = {"dev": task.dev} | ({} if result.test is None else {"test": result.test})
    units = {"dev": None, "test": pages}
    totals = [_total(result, name, units[name]) for name in reversed(scores)]
    split, corpora = totals[0].name, {"train": task.train, **held_out}
    page = render(
        "report.html",
        summary=result.summary,
        baseline=baseline_name(result.summary),
        totals=totals,
        unit=resampled(scores[split].best.corpus, units[split]),
        child=wording.noun(model.child),
        divisions=breakdown.by_language(*scores[split], units[split]),
        words=breakdown.notable_words(*scores[split]),
        corpora=corpora,
        stats={name: corpus_stats(corpus) for name, corpus in corpora.items()},
        warnings=overlap_warnings(result.summary["overlap"]),
        uncopied=_without_copies(result, pages),
        notes=figure_notes(result.summary),
        reliances=reliances(model, scores["dev"].best),
        supplied=result.summary["best"]["supplied_factors"],
        derived=GROUPS,
        unused=[f for f in task.train.factors if f not in (WORD, *model.spec.factors)],
        caches=[cache.title for cache in model.spec.caches],
        drawing=draw(model, task.dev),
        chart=progress_chart(result.history, totals[-1].base),
        front=front_chart(result.summary["front"]),
        graph=result.graph and draw(result.graph.spec),
        command=command,
        call=_call(result),
        signature=scores[split].best.signature,
        lay_out=lay_out,
        noun=wording.noun,
    )
    write_text(path, [page])


def _total(result: SearchResult, name: str, pages: Pages) -> breakdown.Slice:
    """Dev chose the winner, so it gets no interval, and nor does a test text that leaks."""
    pair = result.scores[name]
    whole = breakdown.slice_of(name, *pair, np.ones(len(pair.best.logprobs), bool), pages)
    if name == "test" and not result.overlaps[name].copied.any():
        return whole
    base, other = compared_figures(result.summary, name)
    return whole._replace(base=base, other=other, change=(other / base - 1, math.nan, math.nan))


def _without_copies(result: SearchResult, pages: Pages) -> list[breakdown.Slice]:
    """The rest of a test text that leaks, if most of it is left."""
    if result.test is None:
        return []
    pair, copied = result.scores["test"], result.overlaps["test"].copied
    if not 0 < copied.mean() < 0.5 or len(copied) != len(pair.best.corpus):
        return []
    rest = np.repeat(~copied, pair.best.corpus.lengths + 1)
    return [breakdown.slice_of("test, without the overlap", *pair, rest, pages)]


def _call(result: SearchResult) -> str:
    """The Python that repeats the search, whatever ended it."""
    task, defaults = result.task, asdict(SearchSettings())
    options = {name: v for name, v in asdict(task.settings).items() if v != defaults[name]}
    options |= {"seed": task.settings.seed, "generations": result.summary["generations"]}
    arguments = ["train", "dev"] if result.test is None else ["train", "dev", "test"]
    arguments += [f"{name}={value!r}" for name, value in options.items()]
    arguments += [f"{name}={name}" for name in ("vocabulary", "starts") if getattr(task, name)]
    return f"flmopt.search({', '.join(arguments)})"
