"""The table that a search prints at its end."""

import textwrap
from collections.abc import Iterable, Iterator
from typing import Any

_WIDTH = 80


def result_table(summary: dict[str, Any]) -> Iterator[str]:
    from flmopt.corpus.overlap import overlap_warnings

    if warnings := overlap_warnings(summary["overlap"]):
        yield from (*_wrapped(warnings), "")
    yield from _aligned(list(_rows(summary)))
    yield ""
    yield from _wrapped(_notes(summary))


def _rows(summary: dict[str, Any]) -> Iterator[list[str]]:
    from flmopt.report.answers import answers, leaks

    best, splits = summary["best"], list(summary["overlap"])
    yield ["Perplexity", *splits, "change", "MB", "file"]
    for name, figures, change, size, file in answers(summary):
        cells = [f"{figure:.2f}" for figure in figures] + [""] * (len(splits) - len(figures))
        gain = "" if change is None else "overlap" if leaks(summary) else f"{change:+.1%}"
        yield [name, *cells, gain, f"{size:.1f}" if size else "", file]
    yield ["OOVs (skipped)", *(f"{best[f'{x}_oovs']:,}" for x in splits), "", "", ""]
    yield ["OOV rate", *(f"{best[f'{x}_oov_percent']:.1f}%" for x in splits), "", "", ""]


def _aligned(rows: list[list[str]]) -> Iterator[str]:
    for label, *figures, file in rows:
        yield f"{label:20}{''.join(f'{cell:>10}' for cell in figures)}  {file}".rstrip()


def _notes(summary: dict[str, Any]) -> Iterator[str]:
    from flmopt.evolution.result import baseline_name, figure_notes

    if summary["baseline"]["with"]:
        yield f"The baseline is a {baseline_name(summary)}."
    if (graph := summary["graph"]) and graph["parents"]:
        parents = ", ".join(graph["parents"])
        yield f"The graph has {graph['nodes']} nodes over {parents}. graph.svg draws it."
    yield from figure_notes(summary)
    if supplied := summary["best"]["supplied_factors"]:
        yield f"Tags from the corpus, which may have seen later words: {', '.join(supplied)}."
    yield f"The run took {summary['seconds']:.0f} s. To repeat the best model:"
    yield _repeating(summary)


def _wrapped(sentences: Iterable[str]) -> Iterator[str]:
    for sentence in sentences:
        yield from textwrap.wrap(sentence, _WIDTH, break_long_words=False, break_on_hyphens=False)


def _repeating(summary: dict[str, Any]) -> str:
    """The options that take the place of --time, which may also have narrowed the search."""
    settings = summary["settings"]
    options = [f"--seed {summary['seed']}"]
    if settings["factors"]:
        options.append(f"--factors {','.join(settings['factors'])}")
    if settings["first_models"]:
        options.append(f"--first-models {settings['first_models']}")
    if settings["neural"]:
        options.append(f"--neural --neural-epochs {settings['neural_epochs']:g}")
    return " ".join([*options, f"--generations {summary['generations']}"])
