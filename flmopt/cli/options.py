"""Options and output that several commands share."""

import math
import os
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from flmopt.corpus import formats
from flmopt.files import encodings, json_text, write_text

Command = TypeVar("Command", bound=Callable[..., Any])

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
vocab_option = click.option(
    "--vocab", type=INPUT, help="Predict these words: the first field of each line."
)
jobs_option = click.option("--jobs", type=int, help="Threads. By default, one for each core.")
pronunciations_option = click.option(
    "--pronunciations", type=INPUT, help="Your own, in CMUdict's format. They come first."
)


def with_options(command: Command, options: Sequence[Callable[[Command], Command]]) -> Command:
    """Add options, which help then lists in this order."""
    for option in reversed(options):
        command = option(command)
    return command


def _take_encodings(ctx: click.Context, _: click.Parameter, given: Sequence[str]) -> str:
    """FILE=NAME holds for that file, whichever reader opens it. The command gets the bare NAME."""
    by_path = {path: name for path, _, name in (text.rpartition("=") for text in given)}
    encoding = by_path.pop("", "utf-8")
    if missing := [path for path in by_path if not os.path.exists(path)]:  # noqa: PTH110
        raise click.BadParameter(f"there is no file '{missing[0]}'.")
    ctx.with_resource(encodings({Path(path): name for path, name in by_path.items()}))
    return encoding


def encoding_option(of: str) -> Callable[[Command], Command]:
    text = f"Of {of}, or as FILE=NAME of any file or folder. By default UTF-8. May be repeated."
    return click.option(
        "--encoding", metavar="NAME", multiple=True, callback=_take_encodings, help=text
    )


def read_as(encoding: str, *paths: Path | None) -> None:
    """Give the bare --encoding to files whose readers take none."""
    click.get_current_context().with_resource(encodings({x: encoding for x in paths if x}))


def reader_options(command: Command) -> Command:
    choice = click.Choice(formats.CORPORA)
    command = encoding_option("the corpora")(command)
    return click.option("--format", type=choice, default="auto", help="Of the corpora.")(command)


def echo_json(data: object) -> None:
    click.echo(json_text(data))


def interval_text(ends: Sequence[float]) -> str:
    if math.isnan(ends[0]):
        return "with too few utterances for an interval"
    return "95% interval {:+.2f} to {:+.2f}".format(*ends)


def write_or_echo(lines: Iterable[str], output: Path | None) -> None:
    if output:
        write_text(output, lines)
    else:
        sys.stdout.writelines(lines)
        sys.stdout.flush()


def command_line() -> str:
    return shlex.join(["flmopt", *sys.argv[1:]])


def protect_inputs(output: Path | None, inputs: Iterable[Path | None]) -> None:
    if output and output.is_file() and any(path and output.samefile(path) for path in inputs):
        raise click.ClickException(f"{output}: is also an input. Write to another file.")
