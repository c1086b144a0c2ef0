"""`flmopt ablate` and `flmopt draw`."""

import sys
from pathlib import Path
from typing import Any

import click

import flmopt
from flmopt.cli.options import (
    INPUT,
    OUTPUT,
    command_line,
    echo_json,
    jobs_option,
    json_option,
    protect_inputs,
    reader_options,
    vocab_option,
)


@click.command()
@click.option("--train", type=INPUT, required=True, help="The text that is counted.")
@click.option("--dev", type=INPUT, required=True, help="The text that chooses each model.")
@click.option("--test", type=INPUT, required=True, help="The text that the rows are reported on.")
@click.option("-o", "--output", type=Path, metavar="DIR", required=True, help="The tables' folder.")
@click.option("--factors", help="The factors to study. By default those of P,L,C that are there.")
@click.option("--model", "models", type=INPUT, multiple=True, help="List this model too.")
@click.option("--evaluations", type=int, help="For each search. By default, from the data's size.")
@click.option("--seeds", default=3, help="Searches for each row.")
@click.option("--seed", default=0, help="The first seed.")
@click.option(
    "--search/--no-search", "default_search", default=True, help="Add the default search."
)
@click.option(
    "--block",
    type=click.IntRange(1),
    help="Resample runs of this many test sentences, if neighbours come from one page.",
)
@jobs_option
@vocab_option
@reader_options
@json_option
def ablate(
    output: Path,
    models: tuple[Path, ...],
    block: int | None,
    vocab: Path | None,
    format: str,
    encoding: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure what each factor adds, alone and together, and write the tables."""
    from flmopt.evaluation import ablation
    from flmopt.report import tables

    paths = [options.pop(split) for split in ("train", "dev", "test")]
    train, dev, test = (flmopt.read_corpus(path, format, encoding) for path in paths)
    options["models"] = {str(path): flmopt.load(path) for path in models}
    options["vocabulary"] = vocab and flmopt.read_vocabulary(vocab, encoding)
    pages = [number // block for number in range(len(test))] if block else None
    with tables.claim(output) as folder:
        click.echo(f"Studying {train.words:,} words.", err=True)
        study = ablation.ablate(train, dev, test, progress=_report_row, **options)
        found = tables.write_tables(study, folder, command=command_line(), pages=pages)
    if as_json:
        echo_json(found)
    else:
        click.echo(tables.as_markdown(found), nl=False)
    click.echo(f"Wrote {output}. Open ablation.html there.", err=True)
    if found["interrupted"]:
        sys.exit(130)


def _report_row(row: Any) -> None:
    click.echo(f"dev {row.dev.ppl:8.2f}  {row.name}", err=True)


@click.command()
@click.argument("source", metavar="SPEC_OR_MODEL", type=INPUT)
@click.option("-o", "--output", type=OUTPUT, required=True, help="FILE.svg or FILE.dot.")
@click.option("--text", type=INPUT, help="Show a model's mean weights on this text.")
@reader_options
def draw(source: Path, output: Path, text: Path | None, format: str, encoding: str) -> None:
    """Draw the backoff graphs of a .flm file, a run's best.json or a model."""
    from flmopt.model.arpa.file import is_arpa
    from flmopt.model.storage import is_archive
    from flmopt.report import drawing

    protect_inputs(output, [source, text])
    is_model = is_archive(source) or is_arpa(source)
    subject = flmopt.load(source) if is_model else flmopt.read_spec(source)
    drawing.draw(subject, flmopt.read_corpus(text, format, encoding) if text else None).save(output)
    click.echo(f"Wrote {output}.", err=True)
