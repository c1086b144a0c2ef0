"""`flmopt rescore`."""

from dataclasses import asdict
from pathlib import Path

import click

import flmopt
from flmopt.cli.options import (
    INPUT,
    OUTPUT,
    echo_json,
    encoding_option,
    interval_text,
    json_option,
    protect_inputs,
    read_as,
)
from flmopt.files import decoded, write_text


@click.command()
@click.argument("model", type=INPUT)
@click.argument("nbest", type=click.Path(exists=True, path_type=Path))
@click.option("--ac-cost", type=INPUT, help="Kaldi's acoustic costs.")
@click.option("--lm-cost", type=INPUT, help="Kaldi's costs of the first-pass language model.")
@click.option("--weights", "weights_file", type=OUTPUT, help="Read, or with --tune written.")
@click.option("--ref", type=INPUT, help="References as Kaldi text, to report error rates.")
@click.option("--tune", is_flag=True, help="Choose the weights on these lists: use dev lists.")
@click.option(
    "--noise",
    type=decoded,
    multiple=True,
    metavar="TOKEN",
    help="Drop this token. May be repeated.",
)
@click.option("--noise-file", type=INPUT, help="Drop these tokens, one a line.")
@click.option("-o", "--output", type=OUTPUT, help="Write the best hypotheses here.")
@encoding_option("the lists, costs, references and noise")
@json_option
def rescore(
    model: Path,
    nbest: Path,
    ac_cost: Path | None,
    lm_cost: Path | None,
    weights_file: Path | None,
    ref: Path | None,
    tune: bool,
    noise: tuple[str, ...],
    noise_file: Path | None,
    output: Path | None,
    encoding: str,
    as_json: bool,
) -> None:
    """Rank the n-best lists in NBEST with MODEL, and write the best as Kaldi text."""
    if tune and not (ref and weights_file):
        raise click.UsageError("--tune needs --ref, and --weights to write to.")
    inputs = [model, nbest, ac_cost, lm_cost, ref, noise_file]
    protect_inputs(output, [*inputs, None if tune else weights_file])
    protect_inputs(weights_file, inputs)
    read_as(encoding, *inputs[1:])
    weights = flmopt.Weights.read(weights_file) if weights_file and not tune else flmopt.Weights()
    references = ref and flmopt.read_transcripts(ref, "kaldi")
    dropped = [*noise, *(flmopt.read_vocabulary(noise_file) if noise_file else ())]
    lists = flmopt.read_nbest(nbest, ac_cost, lm_cost)
    rescorer = flmopt.Rescorer(flmopt.load(model), lists, dropped)
    if tune:
        weights = rescorer.tune(references)
        weights.save(weights_file)
    report, best = rescorer.report(references, weights) if ref else {}, rescorer.best(weights)
    lines = [" ".join([name, *words]) + "\n" for name, words in best.items()]
    if output:
        write_text(output, lines)
    if as_json:
        echo_json({"weights": asdict(weights), **report, "best": best})
    elif not output:
        click.echo("".join(lines), nl=False)
    if report:
        rates = ", ".join(f"{name} {report[name]:.2f}%" for name in ("before", "after", "oracle"))
        change = f"Change {report['after'] - report['before']:+.2f} points"
        change += f", {interval_text(report['interval'])}"
        tuned = " These lists chose the weights, so report on others." * tune
        click.echo(f"Error rate {rates}. {change}.{tuned}", err=True)
