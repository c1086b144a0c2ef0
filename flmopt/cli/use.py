"""`flmopt export`, `flmopt next` and `flmopt sample`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import flmopt
from flmopt.cli.options import (
    INPUT,
    OUTPUT,
    echo_json,
    encoding_option,
    json_option,
    protect_inputs,
    read_as,
    reader_options,
)
from flmopt.files import decoded


@click.command()
@click.argument("model_file", metavar="MODEL", type=INPUT)
@click.option("--arpa", type=OUTPUT, required=True, help="The file to write.")
@click.option("--order", type=int, help="By default a word n-gram's own, and otherwise 3.")
@click.option("--text", type=INPUT, help="Report how much perplexity is kept on this text.")
@reader_options
@json_option
def export(
    model_file: Path,
    arpa: Path,
    order: int | None,
    text: Path | None,
    format: str,
    encoding: str,
    as_json: bool,
) -> None:
    """Write MODEL as a word n-gram model for a decoder."""
    from flmopt.model.arpa.export import chain_order

    protect_inputs(arpa, [model_file, text])
    model = flmopt.load(model_file)
    scores = text and model.score(flmopt.read_corpus(text, format, encoding))
    flmopt.write_arpa(model, arpa, order)
    exact = (own := chain_order(model)) is not None and own <= (order or own)
    report: dict[str, Any] = {"exact": exact, "model_ppl": None, "arpa_ppl": None}
    if scores:
        words = replace(scores.corpus, columns={"W": scores.corpus.columns["W"]})
        kept = flmopt.read_arpa(arpa, unk=model.encoder.numbering.rules.unk).perplexity(words)
        report |= {"model_ppl": scores.ppl, "arpa_ppl": kept}
    if as_json:
        echo_json(report)
    elif scores:
        click.echo("Perplexity: model {model_ppl:.2f}, ARPA file {arpa_ppl:.2f}".format(**report))
    advice = "" if exact or text else " Add --text DEV to see the perplexity that it keeps."
    click.echo(f"Wrote {arpa}, {'exactly' if exact else 'an approximation'}.{advice}", err=True)


@click.command("next")
@click.argument("model", type=INPUT)
@click.argument("prefix", type=decoded, nargs=-1)
@click.option("-n", "--count", type=click.IntRange(1), default=10, help="Words to give.")
@encoding_option("an ARPA file")
@json_option
def next_words(
    model: Path, prefix: tuple[str, ...], count: int, encoding: str, as_json: bool
) -> None:
    """Give the likeliest words after PREFIX, the start of a sentence."""
    read_as(encoding, model)
    words = flmopt.load(model).next_words(" ".join(prefix), count)
    if as_json:
        echo_json({"words": [word for word, _ in words], "probabilities": [p for _, p in words]})
    else:
        click.echo("\n".join(f"{p:.6f}\t{word}" for word, p in words))


@click.command()
@click.argument("model", type=INPUT)
@click.argument("prefix", type=decoded, nargs=-1)
@click.option("-n", "--count", type=click.IntRange(1), default=5, help="Sentences to draw.")
@click.option("--seed", default=0, help="The same seed, the same sentences.")
@click.option(
    "--max-words", type=click.IntRange(1), default=50, help="End a sentence after so many."
)
@encoding_option("an ARPA file")
def sample(
    model: Path, prefix: tuple[str, ...], count: int, seed: int, max_words: int, encoding: str
) -> None:
    """Draw sentences from MODEL, each starting with PREFIX."""
    read_as(encoding, model)
    for words in flmopt.load(model).sample(count, seed, " ".join(prefix), max_words):
        click.echo(" ".join(words))
