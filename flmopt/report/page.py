"""`report.html`: one search's result as a page that needs no network and runs no script."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from flmopt.arguments import checked
from flmopt.corpus.corpus import WORD
from flmopt.corpus.overlap import overlap_warnings
from flmopt.corpus.stats import corpus_stats
from flmopt.evaluation.compare import Pages, resampled
from flmopt.evolution.factor_pool import GROUPS
from flmopt.evolution.result import SearchResult, baseline_name, compared_figures, figure_notes
from flmopt.files import PathLike, write_text
from flmopt.lm import wording
from flmopt.report import breakdown
from flmopt.report.answers import answers, leaks
from flmopt.report.charts import front_chart, progress_chart
from flmopt.report.drawing import draw
from flmopt.report.layout import lay_out
from flmopt.report.model_prose import about_model
from flmopt.report.reliance import reliances
from flmopt.report.render import render
from flmopt.report.repeat import repeating_call
from flmopt.report.search_prose import about_search


@checked
def write_report(
    result: SearchResult,
    path: PathLike,
    *,
    command: str | None = None,
    pages: Pages = None,
    options: Mapping[str, Any] | None = None,
) -> None:
    """`command` is the line that ran the search, and `options` are the search's keywords.

    `pages` has each test sentence's document.
    """
    opening = _opening(result, pages)
    page = render(
        "report.html",
        **opening,
        **_analysis(result, pages),
        latex=render("answers.tex", **opening),
        command=command,
        call=repeating_call(result, options),
        tagged=result.task.frontend is not None,
    )
    write_text(path, [page])


def _opening(result: SearchResult, pages: Pages) -> dict[str, Any]:
    """The three answers and the paragraphs about them, which the page and its LaTeX share."""
    summary, units = result.summary, {"dev": None, "test": pages}
    totals = [_total(result, name, units[name]) for name in reversed(result.scores)]
    split = totals[0].name
    unit = resampled(result.scores[split].best.corpus, units[split])
    return {
        "summary": summary,
        "baseline": baseline_name(summary),
        "totals": totals,
        "unit": unit,
        "leaks": leaks(summary),
        "answers": list(answers(summary)),
        "warnings": overlap_warnings(summary["overlap"]),
        "notes": figure_notes(summary),
        "paragraphs": [about_model(result), about_search(result, totals[0].change, unit)],
        "graph": result.graph and draw(result.graph.spec),
        "drawing": draw(result.model),
        "front": front_chart(summary["front"]),
    }


def _analysis(result: SearchResult, pages: Pages) -> dict[str, Any]:
    task, model, scores = result.task, result.model, result.scores
    corpora = {"train": task.train, "dev": task.dev}
    corpora |= {} if result.test is None else {"test": result.test}
    last = scores["dev" if result.test is None else "test"]
    return {
        "child": wording.noun(model.child),
        "divisions": breakdown.by_language(*last, None if result.test is None else pages),
        "words": breakdown.notable_words(*last),
        "corpora": corpora,
        "stats": {name: corpus_stats(corpus) for name, corpus in corpora.items()},
        "uncopied": _without_copies(result, pages),
        "reliances": reliances(model, scores["dev"].best),
        "supplied": result.summary["best"]["supplied_factors"],
        "derived": {*GROUPS, *task.train.functions},
        "unused": [f for f in task.train.factors if f not in (WORD, *model.spec.factors)],
        "chart": progress_chart(result.history, compared_figures(result.summary, "dev")[0]),
        "detail": draw(model, detail=True),
        "lay_out": partial(lay_out, detail=True),
        "signature": last.best.signature,
        "noun": wording.noun,
        "counted": wording.counted,
    }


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
