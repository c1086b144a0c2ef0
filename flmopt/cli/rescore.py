"""`flmopt rescore`."""

import os
from pathlib import Path
from typing import Any

import click

from flmopt.cli.options import INPUT, OUTPUT, echo_json, interval_text, json_option, write_or_echo
from flmopt.cli.reading import TEXT, MainText, encoding_option
from flmopt.files import decoded, protect_inputs


@click.command()
@click.argument("model", type=INPUT)
@click.argument("nbest", type=MainText(exists=True, path_type=Path))
@click.option("--ac-cost", type=TEXT, help="Kaldi's acoustic costs.")
@click.option("--lm-cost", type=TEXT, help="Kaldi's costs of the first-pass language model.")
@click.option("--words", type=TEXT, help="Kaldi's words.txt, for lists and lattices of word ids.")
@click.option("--paths", default=100, help="Hypotheses from each lattice.")
@click.option(
    "--documents",
    type=click.Choice(["auto", "none", "file", "ids"]),
    default="auto",
    help="Which utterances belong together. auto takes JSON's field 'document'.",
)
@click.option(
    "--weights", "weights_file", type=OUTPUT, help="The file of weights, which --tune writes."
)
@click.option("--ref", type=TEXT, help="References as Kaldi text, to report error rates.")
@click.option("--tune", is_flag=True, help="Choose the weights on these lists: use dev lists.")
@click.option(
    "--noise",
    type=decoded,
    multiple=True,
    metavar="TOKEN",
    help="Drop this token. May be repeated.",
)
@click.option("--noise-file", type=TEXT, help="Drop these tokens, one a line.")
@click.option("-o", "--output", type=OUTPUT, help="Write the best hypotheses here.")
@encoding_option("the lists, costs, references and noise")
@json_option
def rescore(
    weights_file: Path | None, tune: bool, output: Path | None, as_json: bool, **options: Any
) -> None:
    """Rank the n-best lists or lattices in NBEST with MODEL, and write the best as Kaldi text."""
    from flmopt.evaluation.transcripts import format_transcripts
    from flmopt.workflow.rescoring import rescore_files

    if tune and not weights_file:
        raise click.UsageError("--tune needs --weights to write to.")
    if output and weights_file and os.path.realpath(output) == os.path.realpath(weights_file):
        raise click.UsageError(f"{output} is both --weights and --output. Name two files.")
    inputs = [value for value in options.values() if isinstance(value, Path)]
    protect_inputs(output, [*inputs, weights_file])
    protect_inputs(weights_file if tune else None, inputs)
    result = rescore_files(weights_file=weights_file, tune=tune, **options)
    if output or not as_json:
        write_or_echo(format_transcripts(result["best"], "kaldi"), output)
    if as_json:
        echo_json(result)
    scaled = "" if weights_file else " The weights are scaled to the lists, not tuned."
    click.echo(f"OOV rate {result['oov_percent']:.2f}%.{scaled}", err=True)
    if "after" in result:
        click.echo(_error_rates(result, tune), err=True)


def _error_rates(result: dict[str, Any], tuned: bool) -> str:
    rates = ", ".join(f"{name} {result[name]:.2f}%" for name in ("before", "after", "oracle"))
    change = f"Change {result['after'] - result['before']:+.2f} points"
    caution = " These lists chose the weights, so report on others." if tuned else ""
    return f"Error rate {rates}. {change}, {interval_text(result['interval'])}.{caution}"
