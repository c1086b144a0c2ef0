"""The table that a search prints at its end."""

from collections.abc import Iterator
from typing import Any


def result_table(summary: dict[str, Any]) -> Iterator[str]:
    best, baseline = summary["best"], summary["baseline"]
    splits = [split for split in ("dev", "test") if best[f"{split}_ppl"] is not None]
    rows = {
        "Perplexity": "{split}",
        f"Kneser-Ney {baseline['order']}-gram": "{baseline:.2f}",
        "Best model": "{best:.2f}",
        "Change": "{change:+.1%}",
        "OOVs (skipped)": "{oovs:,}",
    }
    for label, template in rows.items():
        cells = []
        for split in splits:
            ours, theirs = best[f"{split}_ppl"], baseline[f"{split}_ppl"]
            figures = {"best": ours, "baseline": theirs, "change": ours / theirs - 1}
            cells.append(template.format(split=split, oovs=best[f"{split}_oovs"], **figures))
        yield f"{label:20}" + "".join(f"{cell:>10}" for cell in cells)
    yield ""
    if supplied := best["supplied_factors"]:
        yield f"Tags from the corpus, which may have seen later words: {', '.join(supplied)}."
    smaller = [f"{r['dev_ppl']:.1f} at {r['megabytes']:.1f} MB" for r in best.get("by_size", [])]
    if len(smaller) > 1:
        yield f"Cross-validated on dev as members leave: {', '.join(smaller)}."
    yield (
        f"{summary['evaluations']:,} models in {summary['seconds']:.0f} s; the winner's counts "
        f"take {best['megabytes']:.1f} MB. {_repeating(summary)} repeats the run."
    )


def _repeating(summary: dict[str, Any]) -> str:
    """The options that take the place of --time, which may also have narrowed the search."""
    settings = summary["settings"]
    options = [f"--seed {summary['seed']}"]
    if settings["factors"]:
        options.append(f"--factors {','.join(settings['factors'])}")
    if settings["first_models"]:
        options.append(f"--first-models {settings['first_models']}")
    return " ".join([*options, f"--generations {summary['generations']}"])
