"""`flmopt train`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import flmopt
from flmopt.cli.options import OUTPUT
from flmopt.cli.reading import (
    Texts,
    corpus_argument,
    extra_text_options,
    reading_options,
    vocab_option,
)
from flmopt.corpus.formats import Reading
from flmopt.files import protect_inputs


@click.command()
@click.argument("spec_file", metavar="SPEC_OR_RUN", type=click.Path(exists=True, path_type=Path))
@corpus_argument("text")
@click.option("-o", "--output", type=OUTPUT, required=True, help="The model file to write.")
@click.option("--model", "number", type=click.IntRange(1), help="Which of the file's models.")
@click.option("--unk", is_flag=True, help="Score unknown words as <unk>.")
@click.option("--no-virtual-begin-sentence", "one_begin", is_flag=True, help="Use one <s> only.")
@extra_text_options
@vocab_option
@reading_options()
def train(
    spec_file: Path,
    text: Texts,
    output: Path,
    number: int | None,
    unk: bool,
    one_begin: bool,
    extra_text: tuple[Path, ...],
    extra_words: int,
    vocab: Path | None,
    reading: Reading,
) -> None:
    """Train a .flm file, a JSON spec or the winner of a run's folder on TEXT.

    A run's winner keeps the run's cleaning and taggers.
    """
    from flmopt.workflow.retraining import train_files, winner_of

    specs: list[Any]  # each kind of spec is a dataclass
    if spec_file.is_dir():
        protect_inputs(output, [*_run_files(spec_file), text, vocab, *extra_text])
        specs = [winner_of(spec_file).spec]
    else:
        protect_inputs(output, [spec_file, text, vocab, *extra_text])
        specs = flmopt.read_specs(spec_file) if number else [flmopt.read_spec(spec_file)]
    if (number or 1) > len(specs):
        raise click.ClickException(f"{spec_file}: has {len(specs)} models. Lower --model.")
    spec: Any = specs[(number or 1) - 1]
    virtual = spec.rules.virtual_begin and not one_begin
    spec = replace(
        spec, rules=replace(spec.rules, virtual_begin=virtual, unk=spec.rules.unk or unk)
    )
    vocabulary = flmopt.read_vocabulary(vocab) if vocab else None
    model = train_files(spec, spec_file, text, reading, vocabulary, (extra_text, extra_words))
    model.save(output)
    if nodes := model.fallbacks:
        click.echo(f"Too few rare counts, so fixed discounts at: {' '.join(nodes)}", err=True)
    click.echo(f"Wrote {output}, a model of {len(model.vocabulary):,} values.", err=True)


def _run_files(folder: Path) -> list[Path]:
    """A retrained model may lie in the run's folder, but not in place of what the run reports."""
    names = "model.npz", "baseline.npz", "best.json", "result.json"
    return [folder / name for name in names if (folder / name).exists()]
