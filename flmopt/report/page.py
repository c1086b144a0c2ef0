"""`report.html`: one search's result as a page that needs no network and runs no script."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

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
from flmopt.report.drawing import draw
from flmopt.report.layout import lay_out
from flmopt.report.reliance import reliances
from flmopt.report.render import render

_WIDTH, _HEIGHT = 640, 220  # of the progress chart's plot, in pixels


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
        chart=_chart(result.history, totals[-1].base),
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


def _chart(history: pd.DataFrame, baseline: float) -> dict[str, Any]:
    """The lowest dev perplexity so far and each generation's median, in the plot's pixels."""
    by_generation = history.groupby("generation")["dev_ppl"]
    best, last = by_generation.min().cummin(), max(int(history["generation"].max()), 1)
    ticks = _ticks(best.min() * 0.995, max(best.max(), by_generation.median().median()) * 1.005)

    def x(generation: float) -> float:
        return round(_WIDTH * generation / last, 1)

    def y(ppl: float) -> float:
        return round(_HEIGHT * max(ticks[-1] - ppl, 0) / (ticks[-1] - ticks[0]), 1)

    def points(series: "pd.Series[float]") -> list[tuple[float, float]]:
        return [(x(at), y(ppl)) for at, ppl in zip(series.index, series, strict=True) if y(ppl)]

    return {
        "width": _WIDTH,
        "height": _HEIGHT,
        "best": points(best),
        "median": points(by_generation.median()),
        "baseline": y(baseline) if baseline > ticks[0] else 0,
        "rows": {f"{tick:g}": y(tick) for tick in ticks},
        "columns": {f"{t:g}": x(t) for t in _ticks(0, last) if t <= last and t == int(t)},
    }


def _ticks(low: float, high: float) -> list[float]:
    """About five round numbers that enclose a range."""
    unit = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(unit * k for k in (1, 2, 5, 10) if unit * k * 6 >= high - low)
    return [step * k for k in range(math.floor(low / step), math.ceil(high / step) + 1)]
