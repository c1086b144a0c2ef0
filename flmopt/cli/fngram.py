"""`flmopt fngram-count` and `flmopt fngram`, with SRILM's flags."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from flmopt.cli.options import INPUT, OUTPUT, encoding_option, protect_inputs, read_as, with_options
from flmopt.files import path_in_text, together, write_text

_SHARED = [
    click.option("-factor-file", "factor_file", type=INPUT, required=True, help="The .flm file."),
    click.option("-unk", "unk", is_flag=True, help="Score unknown values as <unk>."),
    click.option("-nonull", "nonull", is_flag=True, help="A missing factor is unknown."),
    click.option(
        "-no-virtual-begin-sentence",
        "no_virtual_begin_sentence",
        is_flag=True,
        help="Use one <s> only.",
    ),
    click.option("-tolower", "tolower", is_flag=True, help="Lower the case of all values."),
    click.option("-vocab", "vocab", type=INPUT, help="Values such as W-cat, one a line."),
    click.option("-write-vocab", "write_vocab", type=OUTPUT, help="Write the values here."),
    click.option(
        "-debug", "debug", type=click.IntRange(0, 2), default=0, help="1 prints sentences, 2 words."
    ),
    encoding_option("the text and -vocab"),
]


class _SrilmCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """click would read an unknown flag as a run of letters, and name only the first."""
        known = {name for param in self.get_params(ctx) for name in param.opts}
        for word in args:
            if (
                word[:1] == "-"
                and word.lstrip("-")[:1].isalpha()
                and word.partition("=")[0] not in known
            ):
                raise click.UsageError(f"flmopt does not support {word}. Leave it out.", ctx)
        return super().parse_args(ctx, args)


def _command(function: Callable[..., None]) -> click.Command:
    function = with_options(function, _SHARED)
    settings = {"help_option_names": ["-help", "--help"]}
    return click.command(cls=_SrilmCommand, context_settings=settings)(function)


@_command
@click.option("-text", "text", type=INPUT, required=True, help="The training text.")
@click.option("-lm", "lm", is_flag=True, help="Store each model under its file name in the spec.")
@click.option("-write-counts", "write_counts", is_flag=True, help="Write the raw counts as text.")
@together()
def fngram_count(
    text: Path,
    lm: bool,
    write_counts: bool,
    write_vocab: Path | None,
    debug: int,
    encoding: str,
    **options: Any,
) -> None:
    """Train the models of a .flm file, as SRILM's command does."""
    from flmopt.model.model import Model, count
    from flmopt.srilm import fngram

    flags = fngram.Flags(**options)
    read_as(encoding, text, flags.vocab)
    specs, corpus, numberings = flags.specs(), flags.read(text), []
    vocabulary = flags.vocabulary(corpus.factors)
    for output in (
        write_vocab,
        *(path_in_text(f) for s in specs for f in (s.lm_file, s.count_file)),
    ):
        protect_inputs(output, [text, flags.factor_file, flags.vocab])
    if lm and len({spec.lm_file for spec in specs}) < len(specs):
        raise click.ClickException(f"{flags.factor_file}: two models have one file. Rename one.")
    corpus.require(factor for spec in specs for factor in spec.factors)
    for spec in specs:
        encoder, counts = count(spec, corpus, vocabulary)
        numberings.append(encoder.numbering)
        if write_counts:
            write_text(
                path_in_text(spec.count_file), fngram.count_lines(spec, encoder.numbering, counts)
            )
        if lm:
            model = Model.take(spec, encoder, counts, corpus)
            model.save(path_in_text(spec.lm_file))
            if nodes := model.fallbacks:
                click.echo(f"{spec.lm_file}: fixed discounts at {' '.join(nodes)}", err=True)
    if write_vocab:
        write_text(write_vocab, fngram.vocabulary_lines(numberings))
    if debug:
        click.echo(f"{len(corpus)} sentences, {corpus.words} words", err=True)


@_command
@click.option("-ppl", "ppl", type=INPUT, help="The text to score.")
@click.option("-skipoovs", "skipoovs", is_flag=True, help="Skip events with an unknown parent.")
@click.option("-rescore", "rescore", type=INPUT, help="Lines of 'ascore lscore nwords words'.")
@click.option("-rescore-lmw", "lmw", default=8.0, help="The language models' weight.")
@click.option("-rescore-wtw", "wtw", default=0.0, help="Added for each word.")
def fngram(
    ppl: Path | None,
    skipoovs: bool,
    rescore: Path | None,
    lmw: float,
    wtw: float,
    write_vocab: Path | None,
    debug: int,
    encoding: str,
    **options: Any,
) -> None:
    """Score text with the models of a .flm file, as SRILM's command does."""
    from flmopt.decoding.rescore import fngram_lines
    from flmopt.srilm import fngram

    flags = fngram.Flags(**options)
    protect_inputs(write_vocab, [ppl, rescore, flags.factor_file, flags.vocab])
    read_as(encoding, ppl, rescore, flags.vocab)
    specs = flags.specs()
    models = [flags.model(spec) for spec in specs]
    if write_vocab:
        write_text(write_vocab, fngram.vocabulary_lines([m.encoder.numbering for m in models]))
    if ppl:
        corpus = flags.read(ppl)
        scores = [fngram.logprobs_of(model, corpus, skipoovs) for model in models]
        if debug:
            click.echo("\n".join(fngram.sentence_lines(specs, corpus, scores, debug == 2)))
        for index, logprobs in enumerate(scores):
            click.echo(f"Perplexity on file: {ppl}\nLanguage model: {index}")
            click.echo(fngram.totals(logprobs, len(corpus)))
    if rescore:
        click.echo("\n".join(fngram_lines(models, flags, rescore, lmw, wtw)))
