"""The table that a search prints at its end."""

from collections.abc import Iterator
from typing import Any


def result_table(summary: dict[str, Any]) -> Iterator[str]:
    from flmopt.corpus.overlap import overlap_warnings
    from flmopt.evolution.result import baseline_name, compared_figures, figure_notes

    best = summary["best"]
    if warnings := overlap_warnings(summary["overlap"]):
        yield from (*warnings, "")
    labels = baseline_name(summary), "Best model", "Change", "OOVs (skipped)"
    columns = [("Perplexity", *labels, "OOV rate")]
    for split in summary["overlap"]:
        theirs, ours = compared_figures(summary, split)
        leaks = split == "test" and summary["overlap"][split]["copied"]
        change = "overlap" if leaks else f"{ours / theirs - 1:+.1%}"
        oovs = f"{best[f'{split}_oovs']:,}", f"{best[f'{split}_oov_percent']:.1f}%"
        columns.append((split, f"{theirs:.2f}", f"{ours:.2f}", change, *oovs))
    width = max(20, len(labels[0]))
    for label, *cells in zip(*columns, strict=True):
        yield f"{label:{width}}" + "".join(f"{cell:>10}" for cell in cells)
    yield ""
    yield from figure_notes(summary)
    if supplied := best["supplied_factors"]:
        yield f"Tags from the corpus, which may have seen later words: {', '.join(supplied)}."
    smaller = [f"{r['dev_ppl']:.1f} at {r['megabytes']:.1f} MB" for r in best.get("by_size", [])]
    if len(smaller) > 1:
        yield f"Cross-validated on dev as members leave: {', '.join(smaller)}."
    yield (
        f"{summary['evaluations']:,} models in {summary['seconds']:.0f} s; the winner "
        f"takes {best['megabytes']:.1f} MB. {_repeating(summary)} repeats the run."
    )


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
