"""The options that say how files are read. A command gets one `reading`, and no encoding."""

import os
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from flmopt.cli.options import Command, with_options
from flmopt.corpus.formats import ALIASES, DOCUMENT_RULES, EXTRA_WORDS, FORMATS, Reading
from flmopt.files import decoded, encodings, name_of

Callback = Callable[..., None]


class MainText(click.Path):
    """The type of the inputs whose encoding the bare `--encoding NAME` gives."""


class Texts(tuple[Path, ...]):
    """The files, folders or `-` that a command reads as one corpus."""

    def __str__(self) -> str:
        return name_of(self)


TEXT = MainText(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
_CORPUS: dict[str, Any] = {
    "type": MainText(exists=True, allow_dash=True, path_type=Path),
    "callback": lambda _, __, paths: Texts(paths) or None,
}


def corpus_argument(name: str, required: bool = True) -> Callable[[Command], Command]:
    """The command gets `Texts`, or None if there are none."""
    return click.argument(name, nargs=-1, required=required, **_CORPUS)


def corpus_option(*names: str, help: str, required: bool = False) -> Callable[[Command], Command]:
    """As `corpus_argument`, for an option that may be repeated."""
    text = f"{help} May be repeated."
    return click.option(*names, multiple=True, required=required, help=text, **_CORPUS)


vocab_option = click.option(
    "--vocab", type=TEXT, help="Predict these words: the first field of each line."
)


_EXTRA_TEXT = [
    click.option(
        "--extra-text",
        type=MainText(exists=True, path_type=Path),
        multiple=True,
        help="Text of another domain or language: a file or a folder. May be repeated.",
    ),
    click.option(
        "--extra-words", default=EXTRA_WORDS, help="Count at most this many words of extra text."
    ),
]


def extra_text_options(command: Command) -> Command:
    return with_options(command, _EXTRA_TEXT)


def encoding_option(of: str) -> Callable[[Callback], Callback]:
    """Run the command inside `flmopt.encodings`. `of` names its main text in the help."""

    def decorate(command: Callback) -> Callback:
        @wraps(command)
        def wrapper(*, encoding: str, **options: Any) -> None:
            with encodings(dict.fromkeys(_main_texts(options), encoding)):
                command(**options)

        text = f"Of {of}, or as FILE=NAME of any file or folder. By default UTF-8. May be repeated."
        return click.option(
            "--encoding", metavar="NAME", multiple=True, callback=_take_encodings, help=text
        )(wrapper)

    return decorate


def reading_options(
    of: str = "the corpora", cleans: bool = False
) -> Callable[[Callback], Callback]:
    """Add `--format`, `--column`, `--columns`, `--documents` and `--encoding`."""
    formats = click.Choice(["auto", *FORMATS, *ALIASES])
    added = [
        click.option("--format", type=formats, default="auto", help=f"Of {of}."),
        click.option(
            "--column", type=decoded, metavar="NAME", help="The text's column or JSON field."
        ),
        click.option("--columns", metavar="W,L,P", help="The factors of a token's tags."),
        click.option(
            "--documents",
            type=click.Choice(DOCUMENT_RULES),
            default="auto",
            help="Which sentences belong together. auto takes JSON records and '# newdoc'.",
        ),
    ]
    if not cleans:
        text = "Take marks such as [noise] for words."
        added.append(click.option("--keep-noise", is_flag=True, help=text))

    def decorate(command: Callback) -> Callback:
        @wraps(command)
        def wrapper(**options: Any) -> None:
            given = {x.name: options.pop(x.name) for x in fields(Reading) if x.name in options}
            command(reading=Reading(**given), **options)

        return with_options(encoding_option(of)(wrapper), added)

    return decorate


def _take_encodings(ctx: click.Context, _: click.Parameter, given: Sequence[str]) -> str:
    """Each FILE=NAME holds from now on, so it comes before the bare NAME, which is returned."""
    by_path = {path: name for path, _, name in (text.rpartition("=") for text in given)}
    encoding = by_path.pop("", "utf-8")
    if missing := [path for path in by_path if not os.path.exists(path)]:  # noqa: PTH110
        raise click.BadParameter(f"there is no file '{missing[0]}'.")
    ctx.with_resource(encodings({Path(path): name for path, name in by_path.items()}))
    return encoding


def _main_texts(options: dict[str, Any]) -> list[Path]:
    parameters = click.get_current_context().command.params
    values = [options[x.name] for x in parameters if x.name and isinstance(x.type, MainText)]
    return [path for x in values if x for path in (x if isinstance(x, tuple) else [x])]
