"""Options and output that several commands share."""

import json
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from flmopt.files import write_text

Command = TypeVar("Command", bound=Callable[..., Any])

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
vocab_option = click.option(
    "--vocab", type=INPUT, help="Predict these words: the first field of each line."
)


def with_options(command: Command, options: Sequence[Callable[[Command], Command]]) -> Command:
    """Add options, which help then lists in this order."""
    for option in reversed(options):
        command = option(command)
    return command


def reader_options(command: Command) -> Command:
    formats = click.Choice(["auto", "plain", "factored", "conllu"])
    command = click.option("--encoding", default="utf-8", help="Of the corpora.")(command)
    return click.option("--format", type=formats, default="auto", help="Of the corpora.")(command)


def echo_json(data: object) -> None:
    """JSON has no NaN, so a figure that does not exist is null."""
    click.echo(json.dumps(json.loads(json.dumps(data), parse_constant=lambda _: None), indent=1))


def write_or_echo(lines: Iterable[str], output: Path | None) -> None:
    if output:
        write_text(output, lines)
    else:
        click.echo("".join(lines).encode(), nl=False)


def command_line() -> str:
    return shlex.join(["flmopt", *sys.argv[1:]])


def protect_inputs(output: Path | None, inputs: Iterable[Path | None]) -> None:
    if output and output.is_file() and any(path and output.samefile(path) for path in inputs):
        raise click.ClickException(f"{output}: is also an input. Write to another file.")
