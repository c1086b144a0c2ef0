"""`flmopt fngram-count` and `flmopt fngram`, with SRILM's flags."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from flmopt.cli.options import INPUT, OUTPUT, with_options, write_or_echo
from flmopt.cli.reading import (
    TEXT,
    Callback,
    Texts,
    corpus_option,
    reading_options,
)
from flmopt.files import protect_inputs

_SHARED: list[Callable[[Callback], Callback]] = [
    click.option("-factor-file", "factor_file", type=INPUT, required=True, help="The .flm file."),
    click.option("-unk", "unk", is_flag=True, help="Score unknown values as <unk>."),
    click.option("-nonull", "nonull", is_flag=True, help="A missing factor is unknown."),
    click.option(
        "-no-virtual-begin-sentence",
        "no_virtual_begin_sentence",
        is_flag=True,
        help="Use one <s> only.",
    ),
    click.option(
        "-no-virtual-end-sentence",
        is_flag=True,
        expose_value=False,
        help="Changes nothing, since no parent looks ahead.",
    ),
    click.option("-tolower", "tolower", is_flag=True, help="Lower the case of all values."),
    click.option("-vocab", "vocab", type=TEXT, help="Values such as W-cat, one a line."),
    click.option("-write-vocab", "write_vocab", type=OUTPUT, help="Write the values here."),
    click.option(
        "-debug", "debug", type=click.IntRange(0, 2), default=0, help="1 prints sentences, 2 words."
    ),
    reading_options("the text"),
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
@corpus_option("-text", "text", required=True, help="The training text.")
@click.option("-lm", "lm", is_flag=True, help="Store each model under its file name in the spec.")
@click.option("-write-counts", "write_counts", is_flag=True, help="Write the raw counts as text.")
@click.option(
    "-no-add-start-sentence-token",
    "no_add_start",
    is_flag=True,
    help="Changes nothing, since <s> is never predicted.",
)
@click.option(
    "-no-add-end-sentence-token", "no_add_end", is_flag=True, help="Count </s> only where written."
)
def fngram_count(
    text: Texts, lm: bool, write_counts: bool, write_vocab: Path | None, debug: int, **flags: Any
) -> None:
    """Train the models of a .flm file, as SRILM's command does."""
    from flmopt.srilm.fngram import Flags
    from flmopt.workflow.srilm import count_models

    corpus = count_models(Flags(**flags), text, lm, write_counts, write_vocab)
    if debug:
        click.echo(f"{len(corpus)} sentences, {corpus.words} words", err=True)


@_command
@corpus_option("-ppl", "ppl", help="The text to score.")
@click.option("-skipoovs", "skipoovs", is_flag=True, help="Skip events with an unknown parent.")
@click.option("-no-score-sentence-marks", "no_score_marks", is_flag=True, help="Do not score </s>.")
@click.option("-rescore", "rescore", type=TEXT, help="Lines of 'ascore lscore nwords words'.")
@click.option("-rescore-lmw", "lmw", default=8.0, help="The language models' weight.")
@click.option("-rescore-wtw", "wtw", default=0.0, help="Added for each word.")
def fngram(
    ppl: Texts | None,
    skipoovs: bool,
    rescore: Path | None,
    lmw: float,
    wtw: float,
    write_vocab: Path | None,
    debug: int,
    **options: Any,
) -> None:
    """Score text with the models of a .flm file, as SRILM's command does."""
    from flmopt.srilm.fngram import Flags
    from flmopt.workflow.srilm import apply_models

    flags = Flags(**options)
    protect_inputs(write_vocab, [ppl, rescore, flags.factor_file, flags.vocab])
    lines = apply_models(flags, ppl, skipoovs, debug, rescore, lmw, wtw, write_vocab)
    write_or_echo((line + "\n" for line in lines), None)
