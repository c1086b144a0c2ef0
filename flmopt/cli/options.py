"""Options and output that several commands share."""

import json
import shlex
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
vocab_option = click.option(
    "--vocab", type=INPUT, help="Predict these words: the first field of each line."
)


def reader_options(command: Command) -> Command:
    formats = click.Choice(["auto", "plain", "factored", "conllu"])
    command = click.option("--encoding", default="utf-8", help="Of the corpora.")(command)
    return click.option("--format", type=formats, default="auto", help="Of the corpora.")(command)


def echo_json(data: object) -> None:
    """JSON has no NaN, so a figure that does not exist is null."""
    click.echo(json.dumps(json.loads(json.dumps(data), parse_constant=lambda _: None), indent=1))


def command_line() -> str:
    return shlex.join(["flmopt", *sys.argv[1:]])


def protect_inputs(output: Path | None, inputs: Iterable[Path | None]) -> None:
    if output and output.is_file() and any(path and output.samefile(path) for path in inputs):
        raise click.ClickException(f"{output}: is also an input. Write to another file.")
