"""What a search found, and the files that record it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from flmopt.arguments import checked
from flmopt.corpus.corpus import Corpus
from flmopt.corpus.overlap import Overlap
from flmopt.display import html_note, html_table
from flmopt.evolution.baseline import Baseline
from flmopt.evolution.front import Point
from flmopt.evolution.loop import Record
from flmopt.evolution.settings import Task
from flmopt.files import together, write_json, write_text
from flmopt.lm.backoff.spec import Spec
from flmopt.model.model import Model
from flmopt.model.scores import Scores
from flmopt.model.specs import write_spec
from flmopt.version import __version__

FORMAT, VERSION = "flmopt-result", 1
_FRONT_FILE = "front/{}.json"


class Compared(NamedTuple):
    baseline: Scores
    best: Scores


@checked
@dataclass(frozen=True, eq=False, repr=False)
class SearchResult:
    model: Model
    baseline: Model
    graph: Model | None  # the best backoff graph that SRILM can train
    front: list[Point]  # of size against perplexity, the smallest first
    history: pd.DataFrame  # one row for each candidate
    summary: dict[str, Any]  # the content of result.json
    task: Task
    test: Corpus | None
    scores: dict[str, Compared]  # of dev, and of test if there is one
    overlaps: dict[str, Overlap]  # likewise

    @together()
    def write(self, folder: Path) -> None:
        """result.json comes last, so the files that it describes are there when it is."""
        self.model.save(folder / "model.npz")
        self.baseline.save(folder / "baseline.npz")
        write_spec(self.model.spec, folder / "best.json")
        if flm := self._flm():
            write_text(folder / "best.flm", [flm])
        if self.graph:
            write_spec(self.graph.spec, folder / "graph.flm")
        for point, row in zip(self.front, self.summary["front"], strict=True):
            write_spec(point.spec, folder / row["spec"])
        write_text(folder / "history.csv", [self.history.to_csv(index=False, lineterminator="\n")])
        write_json(folder / "result.json", self.summary)

    def remove_outdated(self, folder: Path) -> None:
        """A resumed run may have a shorter front than the result that it replaces."""
        for number in count(len(self.front) + 1):
            if not (path := folder / _FRONT_FILE.format(number)).exists():
                return
            path.unlink()

    def __repr__(self) -> str:
        split = "dev" if self.test is None else "test"
        baseline, best = compared_figures(self.summary, split)
        return (
            f"<SearchResult: {split} perplexity {best:,.2f}, against {baseline:,.2f} for a "
            f"{baseline_name(self.summary)}, after {len(self.history):,} models>"
        )

    def _repr_html_(self) -> str:
        summary, graph = self.summary, self.summary["graph"]
        dev, tests = compared_figures(summary, "dev"), compared_figures(summary, "test")
        rows = [(baseline_name(summary), ".baseline", dev[0], tests[0])]
        if graph:
            rows.append(("Best backoff graph", ".graph", graph["dev_ppl"], graph["test_ppl"]))
        rows.append(("Best model", ".model", dev[1], tests[1]))
        caption = f"Perplexity after a search of {len(self.history):,} models"
        caption += ", which was interrupted" if summary["interrupted"] else ""
        table = html_table(caption, ("Model", "Attribute", "Dev", "Test"), rows)
        return table + html_note(" ".join(figure_notes(summary)))

    def _flm(self) -> str | None:
        """SRILM trains the baseline too, with a flag that the file can only name."""
        spec = self.model.spec
        if spec.flm or self.task.settings.space != "srilm" or not isinstance(spec, Spec):
            return spec.flm
        return f"{replace(spec, begin_quirk=True).flm}## Use with -no-virtual-begin-sentence.\n"


def summarise(
    identity: dict[str, Any],
    scores: Mapping[str, Compared],
    model: Model,
    baseline: Model,
    record: Record,
) -> dict[str, Any]:
    """The content of result.json."""
    best = record.best
    identity["settings"]["generations"] = record.generation
    supplied = [] if model.frontend.tagger else model.encoder.supplied[1:]
    sizes = {"nodes": best.nodes, "megabytes": best.megabytes, "supplied_factors": supplied}
    added = {"extra text": len(baseline.spec.texts) > 1, "a cache": baseline.reads_documents}
    ending = {"from_baseline": False, "cross_validated": None}  # unless the winner says otherwise
    return {
        "format": FORMAT,
        "format_version": VERSION,
        "version": __version__,
        "best": {**_figures({k: v.best for k, v in scores.items()}), **sizes, **ending},
        "baseline": {
            **_figures({k: v.baseline for k, v in scores.items()}),
            "order": max(len(part.contexts) for part in baseline.spec.components),
            "with": [name for name, present in added.items() if present],
        },
        "evaluations": len(record.history),
        "generations": record.generation,
        "seed": identity["settings"]["seed"],
        **identity,
    }


def winner_point(summary: Mapping[str, Any], model: Model) -> Point:
    best = summary["best"]
    return Point(
        best["megabytes"], best["dev_ppl"], compared_figures(summary, "dev")[1], model.spec
    )


def front_summary(front: list[Point]) -> dict[str, Any]:
    rows = (x._asdict() | {"spec": _FRONT_FILE.format(n)} for n, x in enumerate(front, 1))
    return {"front": list(rows)}


def graph_summary(graph: Model | None, texts: Mapping[str, Corpus]) -> dict[str, Any]:
    if graph is None or not isinstance(spec := graph.spec, Spec):
        return {"graph": None}
    figures = _figures({name: graph.score(text) for name, text in texts.items()})
    parents = [f"{factor}{lag}" for factor, lag in sorted(spec.parents, key=lambda p: p.lag)]
    return {"graph": figures | {"parents": parents, "nodes": len(spec.graph)}}


def compared_figures(summary: Mapping[str, Any], split: str) -> tuple[float, float]:
    """The baseline's and the winner's perplexity, as they may stand side by side."""
    if split == "dev" and (judged := summary["best"]["cross_validated"]):
        return judged["baseline_dev_ppl"], judged["dev_ppl"]
    return summary["baseline"][f"{split}_ppl"], summary["best"][f"{split}_ppl"]


def baseline_name(summary: Mapping[str, Any]) -> str:
    added = summary["baseline"]["with"]
    name = f"Kneser-Ney {summary['baseline']['order']}-gram"
    return f"{name} with {' and '.join(added)}" if added else name


def figure_notes(summary: Mapping[str, Any]) -> list[str]:
    """What the figures of `compared_figures` mean."""
    best, judged = summary["best"], summary["best"]["cross_validated"]
    if best["from_baseline"]:
        notes = [
            "The search found nothing better on dev, so a Kneser-Ney n-gram is the best model."
        ]
    elif judged:
        notes = ["The best model's dev figure is cross-validated. Dev also chose the model."]
    else:
        notes = ["Dev chose the best model, so its dev figure is optimistic."]
    if summary["graph"] and summary["settings"]["space"] == "full":
        notes.append("Dev chose the graph, so its dev figure is optimistic.")
    if judged and not math.isclose(judged["baseline_dev_ppl"], summary["baseline"]["dev_ppl"]):
        notes.append(f"Both dev figures are of the same sample of {judged['events']:,} events.")
    others = {
        "kneser_ney": "Kneser-Ney alone",
        "sentence_only": "The best model, sentence by sentence,",
    }
    for key, name in others.items():
        if key in summary:
            split = "dev" if summary[key]["test_ppl"] is None else "test"
            notes.append(f"{name} has {summary[key][f'{split}_ppl']:.2f} on {split}.")
    return notes


def plain_baseline(baseline: Baseline, texts: Mapping[str, Corpus]) -> dict[str, Any]:
    """The figures of Kneser-Ney alone, where the baseline has more."""
    if baseline.plain is baseline.model:
        return {}
    return {"kneser_ney": _figures({name: baseline.plain.score(x) for name, x in texts.items()})}


def sentence_only(model: Model, texts: Mapping[str, Corpus]) -> dict[str, Any]:
    """The figures with each sentence alone, for a model that reads documents."""
    if not model.reads_documents:
        return {}
    alone = {name: model.score(replace(text, documents=None)) for name, text in texts.items()}
    return {"sentence_only": _figures(alone)}


def _figures(scores: Mapping[str, Scores]) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for name in ("dev", "test"):
        totals = scores[name].summary() if name in scores else {}
        keys = "ppl", "words", "oovs", "oov_percent", "signature"
        figures |= {f"{name}_{key}": totals.get(key) for key in keys}
    return figures
