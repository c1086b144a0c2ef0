"""`flmopt ablate` and `flmopt draw`."""

import sys
import textwrap
from pathlib import Path
from typing import Any

import click

from flmopt.cli.options import (
    INPUT,
    INTERRUPTED,
    OUTPUT,
    command_line,
    echo_json,
    jobs_option,
    json_option,
)
from flmopt.cli.prepare import cleaning_options
from flmopt.cli.reading import (
    Texts,
    corpus_option,
    reading_options,
    vocab_option,
)
from flmopt.cli.search import tagger_options
from flmopt.corpus.formats import Reading
from flmopt.files import protect_inputs

_WIDTH = 80


@click.command()
@corpus_option("--train", required=True, help="The text that is counted.")
@corpus_option("--dev", required=True, help="The text that chooses each model.")
@corpus_option("--test", required=True, help="The text that the rows are reported on.")
@click.option("-o", "--output", type=Path, metavar="DIR", required=True, help="The tables' folder.")
@click.option("--factors", help="The factors to study. By default those of P,L,C that are there.")
@click.option(
    "--space",
    type=click.Choice(["full", "srilm"]),
    default="full",
    help="With srilm, each row is a .flm file that SRILM can train.",
)
@click.option("--model", "models", type=INPUT, multiple=True, help="List this model too.")
@click.option(
    "--evaluations",
    type=int,
    help="Graphs to score in each search. By default, from the data's size.",
)
@click.option("--seeds", default=3, help="Searches for each row. A verdict needs two or more.")
@click.option("--seed", default=0, help="The first seed.")
@click.option(
    "--search/--no-search", "default_search", default=True, help="Add the default search."
)
@click.option(
    "--block",
    type=click.IntRange(1),
    help="Resample runs of this many test sentences, and not the documents.",
)
@jobs_option
@vocab_option
@json_option
@tagger_options
@cleaning_options
@reading_options(cleans=True)
def ablate(output: Path, as_json: bool, **options: Any) -> None:
    """Measure what each factor adds, alone and together, and write the tables.

    Text without tags is cleaned and tagged as `flmopt run` does it.
    """
    from flmopt.report import tables
    from flmopt.workflow.study import study_files

    found = study_files(output=output, command=command_line(), **options)
    if as_json:
        echo_json(found)
    else:
        click.echo(tables.as_markdown(found), nl=False)
    click.echo(f"Wrote {output}. Open ablation.html there.", err=True)
    if found["interrupted"]:
        sys.exit(INTERRUPTED)


@click.command()
@click.argument("source", metavar="SPEC_OR_MODEL", type=INPUT)
@click.option("-o", "--output", type=OUTPUT, required=True, help="FILE.pdf, FILE.svg or FILE.dot.")
@click.option("--detail", is_flag=True, help="Also show each node's smoothing and edge weights.")
@corpus_option("--text", help="Show a model's mean weights on this text, and not on its dev text.")
@reading_options()
def draw(source: Path, output: Path, detail: bool, text: Texts | None, reading: Reading) -> None:
    """Draw a .flm file, a run's best.json or a model, and print a caption for the drawing."""
    from flmopt.workflow.models import draw_file

    protect_inputs(output, [source, text])
    click.echo(textwrap.fill(draw_file(source, output, text, reading, detail), _WIDTH))
    click.echo(f"Wrote {output}.", err=True)
