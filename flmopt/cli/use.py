"""`flmopt export`, `flmopt next` and `flmopt sample`."""

from pathlib import Path

import click

import flmopt
from flmopt.cli.options import INPUT, OUTPUT, echo_json, json_option
from flmopt.cli.reading import (
    TEXT,
    Texts,
    corpus_option,
    encoding_option,
    reading_options,
)
from flmopt.corpus.formats import Reading
from flmopt.files import decoded, protect_inputs


@click.command()
@click.argument("model_file", metavar="MODEL", type=INPUT)
@click.option("--arpa", type=OUTPUT, required=True, help="The file to write.")
@click.option("--order", type=int, help="By default a word n-gram's own, and otherwise up to 5.")
@click.option(
    "--max-size",
    type=float,
    metavar="MB",
    help="Keep the n-grams that matter most. By default a word n-gram is written whole, and "
    "another model gets 100 MB, or more if its text is large.",
)
@corpus_option("--text", help="Report how much perplexity is kept on this text.")
@reading_options()
@json_option
def export(
    model_file: Path,
    arpa: Path,
    order: int | None,
    max_size: float | None,
    text: Texts | None,
    reading: Reading,
    as_json: bool,
) -> None:
    """Write MODEL as a word n-gram model for a decoder."""
    from flmopt.workflow.models import export_model

    protect_inputs(arpa, [model_file, text])
    report = export_model(model_file, arpa, order, max_size, text, reading)
    exact = report["exact"]
    if as_json:
        echo_json(report)
    elif text:
        click.echo("Perplexity: model {model_ppl:.2f}, ARPA file {arpa_ppl:.2f}".format(**report))
    advice = "" if exact or text else " Add --text DEV to see the perplexity that it keeps."
    how = "exactly" if exact else f"an approximation of order {report['order']}"
    click.echo(f"Wrote {arpa}, {how}.{advice}", err=True)


@click.command("next")
@click.argument("model", type=TEXT)
@click.argument("prefix", type=decoded, nargs=-1)
@click.option("-n", "--count", type=click.IntRange(1), default=10, help="Words to give.")
@encoding_option("an ARPA file")
@json_option
def next_words(model: Path, prefix: tuple[str, ...], count: int, as_json: bool) -> None:
    """Give the likeliest words after PREFIX, the start of a sentence."""
    words = flmopt.load(model).next_words(" ".join(prefix), count)
    if as_json:
        echo_json({"words": [word for word, _ in words], "probabilities": [p for _, p in words]})
    else:
        click.echo("\n".join(f"{p:.6f}\t{word}" for word, p in words))


@click.command()
@click.argument("model", type=TEXT)
@click.argument("prefix", type=decoded, nargs=-1)
@click.option("-n", "--count", type=click.IntRange(1), default=5, help="Sentences to draw.")
@click.option("--seed", default=0, help="Fixes the random sentences.")
@click.option(
    "--max-words", type=click.IntRange(1), default=50, help="End a sentence after this many words."
)
@encoding_option("an ARPA file")
def sample(model: Path, prefix: tuple[str, ...], count: int, seed: int, max_words: int) -> None:
    """Draw sentences from MODEL, each starting with PREFIX."""
    for words in flmopt.load(model).sample(count, seed, " ".join(prefix), max_words):
        click.echo(" ".join(words))
