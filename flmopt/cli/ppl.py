"""`flmopt ppl`."""

from pathlib import Path

import click

from flmopt.cli.options import INPUT, OUTPUT, echo_json, json_option
from flmopt.cli.reading import Texts, corpus_argument, reading_options
from flmopt.corpus.formats import Reading
from flmopt.files import protect_inputs


@click.command()
@click.argument("model", type=INPUT)
@corpus_argument("text")
@json_option
@click.option("--open", is_flag=True, help="Spell unknown words, and give bits per character.")
@click.option("--unk", is_flag=True, help="Score unknown words as the model's <unk>.")
@click.option("--tokens", type=OUTPUT, help="Write each token's log10 probability as JSON lines.")
@reading_options()
def ppl(
    model: Path,
    text: Texts,
    as_json: bool,
    open: bool,
    unk: bool,
    tokens: Path | None,
    reading: Reading,
) -> None:
    """Give the perplexity of MODEL on TEXT."""
    from flmopt.workflow.models import score_file

    protect_inputs(tokens, [model, text])
    scores = score_file(model, text, reading, unk, tokens, open)
    if scores.skipped == scores.corpus.words:
        click.echo(f"{text}: no word is in the vocabulary; only sentence ends count.", err=True)
    if as_json:
        echo_json(scores.summary())
        return
    oovs = f"{scores.oovs} OOVs ({scores.oov_percent:.1f}%)"
    click.echo(f"{len(scores.corpus)} sentences, {scores.corpus.words} words, {oovs}")
    click.echo(f"logprob= {scores.logprob:.7g} ppl= {scores.ppl:.7g} ppl1= {scores.ppl1:.7g}")
    if open:
        bits, characters = scores.bits_per_character, scores.characters
        click.echo(f"{bits:.4f} bits per character, over {characters} characters")
    if scores.signature["conditional"]:
        click.echo("conditional: the model sees the predicted token's tags; do not compare it")
