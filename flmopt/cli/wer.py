"""`flmopt wer`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from flmopt.cli.options import (
    INPUT,
    echo_json,
    interval_text,
    json_option,
    languages_option,
    pronunciations_option,
)
from flmopt.cli.reading import (
    TEXT,
    encoding_option,
)
from flmopt.corpus.formats import TRANSCRIPTS
from flmopt.files import decoded

_COLUMNS = ("reference_length", "substitutions", "deletions", "insertions")


@click.command()
@click.argument("reference", metavar="REF", type=TEXT)
@click.argument("hypothesis", metavar="HYP", type=TEXT)
@click.option(
    "--format", type=click.Choice(TRANSCRIPTS), default="auto", help="Of the transcripts."
)
@click.option("--column", type=decoded, metavar="NAME", help="The text's field in JSON.")
@encoding_option("the transcripts")
@click.option(
    "--missing",
    type=click.Choice(["error", "empty", "skip"]),
    default="error",
    help="What becomes of an id without a hypothesis.",
)
@click.option("--against", type=TEXT, help="A second system, to compare by a paired bootstrap.")
@click.option(
    "--seed", type=click.IntRange(0), default=0, help="Fixes the bootstrap's random samples."
)
@click.option("--alignments", is_flag=True, help="Show each utterance's alignment.")
@click.option("--by-language", is_flag=True, help="Give the rate in each language too.")
@click.option(
    "--lists",
    type=click.Path(exists=True, file_okay=False),
    help="The languages' lists, as for flmopt tag.",
)
@languages_option
@click.option("--spelling", type=INPUT, help="Give the rate with and without this spelling map.")
@click.option("--noise", type=decoded, multiple=True, help="Drop this token. May be repeated.")
@click.option("--noise-file", type=TEXT, help="Drop these tokens, one a line.")
@click.option("--ignore-case", is_flag=True, help="Fold letter case first.")
@click.option(
    "--unit",
    type=click.Choice(["words", "syllables", "characters", "mixed"]),
    default="words",
    help="Split the files' words into these. `mixed` is Han by character, the rest by word.",
)
@click.option("--concepts", type=INPUT, help="Map phrases to the classes of this file.")
@pronunciations_option
@json_option
def wer(
    reference: Path,
    hypothesis: Path,
    format: str,
    column: str | None,
    missing: str,
    against: Path | None,
    seed: int,
    alignments: bool,
    as_json: bool,
    **rules: Any,
) -> None:
    """Give the error rate of the transcripts in HYP against those in REF."""
    from flmopt.evaluation.scoring import Scoring

    summary = Scoring(**rules).score_files(
        reference, hypothesis, against, format, missing, seed, alignments, column
    )
    if as_json:
        echo_json(summary)
    else:
        click.echo("\n\n".join(_blocks(summary, hypothesis, against)))


def _blocks(summary: dict[str, Any], hypothesis: Path, against: Path | None) -> Iterator[str]:
    for key, pairs in summary.get("alignments", {}).items():
        yield _alignment(key, pairs)
    yield _report(hypothesis, summary)
    if against:
        yield _report(against, other := summary["against"])
        change = f"Second less first: {other['difference']:+.2f} points"
        yield f"{change}, {interval_text(other['interval'])}"


def _report(path: Path, summary: dict[str, Any]) -> str:
    spread = ", ".join(f"{name} {summary[name]:.2f}%" for name in ("mean", "median", "deviation"))
    lines = [
        f"{click.format_filename(path)}: {summary['utterances']:,} utterances, "
        f"{summary['utterances_with_errors']:,} with errors",
        f"Over utterances: {spread}",
        f"{'':22}{'rate':>9}"
        + "".join(f"{name.removeprefix('reference_'):>15}" for name in _COLUMNS),
        *_rows("Total", summary),
    ]
    if "without_spelling" in summary:
        lines += _rows("Without spelling map", summary["without_spelling"])
    return "\n".join(lines)


def _rows(label: str, totals: dict[str, Any]) -> Iterator[str]:
    rate = "" if totals["error_rate"] is None else f"{totals['error_rate']:.2f}%"
    yield f"{label:22}{rate:>9}" + "".join(f"{totals[name]:15,}" for name in _COLUMNS)
    for language, own in totals.get("languages", {}).items():
        yield from _rows(f"  {language}", own)


def _alignment(key: str, pairs: Sequence[tuple[str, str]]) -> str:
    from rich.cells import cell_len, set_cell_size

    rows = [["ref:"], ["hyp:"], ["    "]]
    for said, heard in pairs:
        mark = "" if said == heard else "I" if not said else "D" if not heard else "S"
        width = max(cell_len(said), cell_len(heard), 1)
        for row, cell in zip(rows, (said or "*", heard or "*", mark), strict=True):
            row.append(set_cell_size(cell, width))
    return "\n".join([f"id:  {key}", *(" ".join(row).rstrip() for row in rows)])
