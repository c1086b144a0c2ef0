"""`flmopt interpolate`."""

from pathlib import Path

import click

import flmopt
from flmopt.cli.options import INPUT, OUTPUT, echo_json, json_option
from flmopt.cli.reading import Texts, corpus_option, reading_options
from flmopt.corpus.formats import Reading
from flmopt.files import protect_inputs


def _parse_weights(_: click.Context, __: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(weight) for weight in text.split(",")]
    except ValueError:
        raise click.BadParameter("give a number for each model, such as 0.7,0.3.") from None


@click.command()
@click.argument("models", metavar="MODEL...", type=INPUT, nargs=-1, required=True)
@click.option("-o", "--output", type=OUTPUT, required=True, help="The model file to write.")
@corpus_option("--dev", help="The text that chooses the weights.")
@click.option("--weights", callback=_parse_weights, help="In place of --dev, such as 0.7,0.3.")
@reading_options()
@json_option
def interpolate(
    models: tuple[Path, ...],
    output: Path,
    dev: Texts | None,
    weights: list[float] | None,
    reading: Reading,
    as_json: bool,
) -> None:
    """Mix saved models and ARPA files into one model."""
    from flmopt.corpus.read import read_file

    protect_inputs(output, [*models, dev])
    text = read_file(dev, reading) if dev else None
    named = {str(path): flmopt.load(path) for path in models}
    mixed = flmopt.interpolate_models(named, text, weights)
    mixed.save(output)
    shares = dict(zip(named, (member.weight for member in mixed.spec.sections()), strict=True))
    if as_json:
        echo_json({"weights": shares, "dev_ppl": mixed.perplexity(text) if text else None})
    else:
        click.echo("\n".join(f"{weight:.3f}  {name}" for name, weight in shares.items()))
    click.echo(f"Wrote {output}, a model of {len(mixed.vocabulary):,} words.", err=True)
