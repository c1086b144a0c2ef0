"""A factor study's folder: its tables as Markdown, CSV, LaTeX and a page."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from flmopt.arguments import checked
from flmopt.corpus.overlap import overlap_warnings
from flmopt.errors import SearchError
from flmopt.evaluation.ablation import FACTORS, NAMES, SEARCH, Ablation, Row
from flmopt.evaluation.compare import Pages
from flmopt.files import PathLike, together, write_json, write_text
from flmopt.files.folder import claim as claim_folder
from flmopt.lm.wording import listed
from flmopt.model.specs import write_spec
from flmopt.report.answers import leaks
from flmopt.report.drawing import draw
from flmopt.report.findings import findings
from flmopt.report.page import write_report
from flmopt.report.render import MISSING, interval, number, percent, render, spreadsheet

_GRAPHS, _SEARCH = "graphs", "search"
_DETERMINED = 0.98  # of dev tokens


class PrintedTable(NamedTuple):
    title: str
    head: list[str]
    align: str  # l or r for each column
    blocks: list[list[list[str]]]  # groups of rows
    notes: list[str]


@contextmanager
def claim(output: PathLike) -> Iterator[Path]:
    """Hold a folder for one study. One that has an earlier study or search is refused."""
    with claim_folder(output, resume=False) as folder:
        yield _unused(folder)


def _unused(folder: Path) -> Path:
    for path in (*folder.glob("ablation.*"), folder / _GRAPHS, folder / _SEARCH):
        if path.exists():
            raise SearchError(f"{folder}: already holds {path.name}. Use another folder.")
    return folder


@together()
@checked
def write_tables(
    ablation: Ablation, output: PathLike, *, command: str | None = None, pages: Pages = None
) -> dict[str, Any]:
    """Fill a folder that holds no study. Returns `ablation.json`, which is written last."""
    folder, graphs = _unused(Path(output)), {}
    for row in ablation.rows:
        if row.spec:
            name = _spec_file(row, ".flm" if row.spec.flm else ".json")
            write_spec(row.spec, folder / name)
            graphs[row.name] = name, draw(row.spec)
    if ablation.search:
        ablation.search.write(folder / _SEARCH)
        write_report(ablation.search, folder / _SEARCH / "report.html", pages=pages)
    found = findings(ablation, pages)
    corpora = {"train": ablation.train, "dev": ablation.dev, "test": ablation.test}
    values = {"found": found, "tables": tables_of(found), "graphs": graphs, "corpora": corpora}
    for name in ("ablation.md", "ablation.tex", "ablation.html"):
        write_text(folder / name, [render(name, command=command, **values)])
    write_text(folder / "ablation.csv", [_csv(found)])
    write_json(folder / "ablation.json", found)
    return found


def as_markdown(found: dict[str, Any]) -> str:
    return render("ablation.md", tables=tables_of(found))


def tables_of(found: dict[str, Any]) -> list[PrintedTable]:
    tables = _perplexities(found), _comparisons(found), _dependence(found)
    return [table for table in tables if all(table.blocks)]


def _spec_file(row: Row, suffix: str) -> str:
    order = "" if row.group == FACTORS else f"-order-{row.order}"
    return f"{_GRAPHS}/{'+'.join(['W', *row.factors])}{order}{suffix}"


def _perplexities(found: dict[str, Any]) -> PrintedTable:
    def cells(row: dict[str, Any]) -> list[str]:
        seeds, change, graph = row["test_ppl_by_seed"], row["change"], row["graph"]
        return [
            *(row["name"], number(row["dev_ppl"]), number(row["test_ppl"])),
            *(percent(change and change[0]), interval(change)),
            f"{number(min(seeds))} to {number(max(seeds))}" if len(seeds) > 1 else MISSING,
            row["verdict"] or MISSING,
            f"{len(graph)} nodes from {graph[0]}" if len(graph) > 1 else MISSING,
        ]

    notes = [
        *overlap_warnings(found["overlap"]),
        "Change is that of test perplexity from the row Words, whose graph and smoothing were "
        f"searched as the factors' were. Intervals are from a paired bootstrap over "
        f"{found['resampled']}. All rows skip the same {found['oovs']['test']:,} test OOVs "
        f"({found['oov_percent']['test']:.1f}% of the words).",
        _searches(found),
        _verdicts(found),
    ]
    if found["interrupted"]:
        notes.append("The study was interrupted, so searches were cut short or rows are missing.")
    head = ["Model", "Dev", "Test", "Change", "95% interval", "Test by seed", "Verdict"]
    groups = groupby(found["rows"], lambda row: row["group"])
    title = "Perplexity, on a test text that is not new" if leaks(found) else "Perplexity"
    blocks = [list(map(cells, rows)) for _, rows in groups]
    return PrintedTable(title, [*head, "Best graph"], "lrrrrrll", blocks, notes)


def _searches(found: dict[str, Any]) -> str:
    kind = "that SRILM can train" if found["space"] == "srilm" else "with tuned smoothing"
    seeds = f"{len(found['seeds'])} seeds" if len(found["seeds"]) > 1 else "one seed"
    return (
        f"Each searched row is one backoff graph {kind}, the best on dev of {seeds}. Each search "
        f"bred up to {found['evaluations']:,} graphs, and also tried the best of its neighbouring "
        "rows. Dev figures of searched rows are optimistic. Tags are used as given: if their "
        "tagger saw later words, the gains are optimistic too."
    )


def _verdicts(found: dict[str, Any]) -> str:
    if len(found["seeds"]) == 1:
        return "One seed cannot tell a difference from the luck of a search. Use --seeds 3."
    note = (
        "A row is better or worse only if the interval excludes zero and the change exceeds the "
        "spread between seeds, which is the sum of the two rows' ranges."
    )
    if any(row["group"] == SEARCH for row in found["rows"]):
        note += " The default search ran with one seed, so it has no verdict."
    return note


def _comparisons(found: dict[str, Any]) -> PrintedTable:
    rows = [
        [
            *(row["model"], row["against"], percent(row["change"][0]), interval(row["change"])),
            *(number(row["seed_spread"], ".1%"), row["verdict"]),
        ]
        for row in found["comparisons"]
    ]
    sets = [row for row in found["rows"] if row["group"] == FACTORS and row["factors"]]
    notes = []
    if sets and len(sets[-1]["factors"]) == len(found["factors"]) > 1:
        apart = math.prod(1 + row["change"][0] for row in sets if len(row["factors"]) == 1) - 1
        notes.append(
            f"If the single factors' gains added up, all together would give {percent(apart)}. "
            f"They give {percent(sets[-1]['change'][0])}."
        )
    head = ["Model", "Against", "Change", "95% interval", "Seed spread", "Verdict"]
    return PrintedTable("Comparisons on test", head, "llrrrl", [rows], notes)


def _dependence(found: dict[str, Any]) -> PrintedTable:
    rows, notes = [], []
    for factor, shares in found["dependence"].items():
        name, others = (
            NAMES.get(factor, factor),
            "+".join(f for f in found["factors"] if f != factor),
        )
        rows.append([name, *(number(shares[source], ".1%") for source in ("", others, "W"))])
        # The simplest source comes first. Where one value prevails, a source must beat that guess.
        enough = max(_DETERMINED, (1 + shares[""]) / 2)
        if source := next((s for s, share in shares.items() if s and share >= enough), None):
            by = listed((NAMES | {"W": "the word"}).get(f, f) for f in source.split("+"))
            notes.append(f"{name} is determined by {by} on {shares[source]:.1%} of dev tokens.")
    if any("the word" in note for note in notes):
        notes.append("A tag that follows from the word can still help, by pooling rare words.")
    notes = notes or ["No factor is determined by the others, or by the word."]
    head = ["Factor", "From its commonest value", "From the other tags", "From the word, if known"]
    return PrintedTable(
        "How often a token's tag can be guessed on dev", head, "lrrr", [rows], notes
    )


def _csv(found: dict[str, Any]) -> str:
    rows = []
    for row in found["rows"]:
        cells = {key: ";".join(map(str, v)) if isinstance(v, list) else v for key, v in row.items()}
        cells |= dict(zip(("change", "low", "high"), row["change"] or [None] * 3, strict=True))
        rows.append({k: spreadsheet(v) if isinstance(v, str) else v for k, v in cells.items()})
    return pd.DataFrame(rows, dtype=object).to_csv(index=False, lineterminator="\n")
