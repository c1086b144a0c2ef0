"""`flmopt lstm`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from flmopt.cli.options import INPUT, echo_json, json_option
from flmopt.cli.reading import (
    corpus_option,
    reading_options,
    vocab_option,
)
from flmopt.lm.neural.settings import CELLS, DEVICES, NetworkSettings, require_torch

_BY_TEXT = "By default, from the size of the text."


@click.command()
@corpus_option("--train", required=True, help="The text that is learnt.")
@corpus_option("--dev", required=True, help="The text that stops the training.")
@corpus_option("--test", help="The text that the result is reported on.")
@click.option("-o", "--output", type=Path, metavar="DIR", required=True, help="A new folder.")
@click.option("--mix", type=INPUT, metavar="MODEL", help="Interpolate with this count model.")
@click.option("--factors", help="The inputs, such as W or W,P,classes,affixes. By default all.")
@click.option(
    "--cell", type=click.Choice(CELLS), default=NetworkSettings.cell, help="rnn is a simple RNN."
)
@click.option("--size", type=int, help=f"Units of the embeddings and the state. {_BY_TEXT}")
@click.option("--layers", default=NetworkSettings.layers, help="Recurrent layers.")
@click.option(
    "--dropout", type=float, help=f"The dropout rate of embeddings and states. {_BY_TEXT}"
)
@click.option(
    "--word-dropout",
    default=NetworkSettings.word_dropout,
    help="The share of input words that are made unknown.",
)
@click.option("--weight-decay", type=float, help=f"A smaller text needs more decay. {_BY_TEXT}")
@click.option(
    "--rate",
    type=float,
    help=f"The learning rate. {_BY_TEXT}",
)
@click.option("--batch", type=int, help=f"Tokens in a step. {_BY_TEXT}")
@click.option("--sample", type=int, help=f"Words in a step's softmax. {_BY_TEXT}")
@click.option("--epochs", type=float, help=f"The most epochs. {_BY_TEXT}")
@click.option(
    "--patience", default=NetworkSettings.patience, help="Stop after so many epochs without gain."
)
@click.option(
    "--seed",
    default=NetworkSettings.seed,
    help="Fixes the random choices. A run repeats exactly on the same CPU.",
)
@click.option("--device", type=click.Choice(DEVICES), default="auto", help="auto prefers a GPU.")
@vocab_option
@reading_options()
@json_option
def lstm(output: Path, as_json: bool, **options: Any) -> None:
    """Train an LSTM or a simple RNN, alone or mixed with a count model."""
    require_torch()
    from flmopt.workflow.networks import network_from_files

    summary = network_from_files(output=output, **options)
    if as_json:
        echo_json(summary)
    else:
        click.echo("\n".join(_table(summary)))
    click.echo(f"Wrote {output}.", err=True)


def _table(summary: dict[str, Any]) -> Iterator[str]:
    from flmopt.corpus.overlap import overlap_warnings

    yield from overlap_warnings(summary["overlap"])
    cell = summary["settings"]["cell"].upper()
    splits = list(summary["digests"])[1:]
    yield f"{'Perplexity':14}" + "".join(f"{split:>10}" for split in splits)
    for name, label in {"counts": "Count model", "network": cell, "mixture": "Mixture"}.items():
        if row := summary.get(name):
            line = f"{label:14}" + "".join(
                f"{row[f'{s}_ppl'] or float('inf'):10.2f}" for s in splits
            )
            if change := row.get("test_change"):
                line += "   {:+.1%} (95% interval {:+.1%} to {:+.1%})".format(*change)
            yield line
    yield f"{'OOVs (skipped)':14}" + "".join(
        f"{summary['network'][f'{s}_oovs']:10,}" for s in splits
    )
    rates = (summary["network"][f"{split}_oov_percent"] for split in splits)
    yield f"{'OOV rate':14}" + "".join(f"{rate:9.1f}%" for rate in rates)
    yield ""
    if tags := summary["settings"]["factors"][1:]:
        yield f"Tags from the corpus, which may have seen later words: {', '.join(tags)}."
    if "mixture" in summary:
        yield f"The {cell} has weight {summary['network_weight']:.2f} in the mixture."
    yield f"{len(summary['epochs'])} epochs in {summary['seconds']:.0f} s."
