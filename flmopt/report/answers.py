"""The rows that compare a search's three answers with its baseline, for every format."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from flmopt.evolution.result import baseline_name, compared_figures


class Answer(NamedTuple):
    name: str
    perplexities: list[float]  # on dev, and then on test if it was scored there
    change: float | None  # from the baseline, on the last of the search's texts
    megabytes: float | None
    file: str


def answers(summary: Mapping[str, Any]) -> Iterator[Answer]:
    """The baseline, the graph if it had a search of its own, the best model, and smaller ones."""
    best, splits = summary["best"], list(summary["overlap"])
    theirs, ours = zip(*(compared_figures(summary, split) for split in splits), strict=True)

    def answer(name: str, figures: list[float], megabytes: float | None, file: str) -> Answer:
        change = figures[-1] / theirs[-1] - 1 if len(figures) == len(splits) else None
        return Answer(name, figures, change, megabytes, file)

    name = "Baseline" if summary["baseline"]["with"] else baseline_name(summary)
    yield Answer(name, list(theirs), None, None, "baseline.npz")
    if (graph := summary["graph"]) and summary["settings"]["space"] == "full":
        yield answer("Best backoff graph", [graph[f"{x}_ppl"] for x in splits], None, "graph.flm")
    yield answer("Best model", list(ours), best["megabytes"], "model.npz")
    for point in reversed(summary["front"]):
        if (size := point["megabytes"]) < best["megabytes"]:
            yield answer("Smaller model", [point["cross_validated_dev_ppl"]], size, point["spec"])


def leaks(summary: Mapping[str, Any]) -> bool:
    """Whether test sentences also made the model, so that a change on test is no evidence."""
    return "test" in summary["overlap"] and bool(summary["overlap"]["test"]["copied"])
