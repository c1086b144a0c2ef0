"""Options and output that several commands share."""

import math
import shlex
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from flmopt.files import json_text, write_text

Command = TypeVar("Command", bound=Callable[..., Any])

INTERRUPTED = 130  # the exit status after Ctrl-C, as in a shell

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, path_type=Path)

languages_option = click.option(
    "--languages",
    metavar="CODES",
    help="Such as es,en, or your own .toml file for one. By default they are found in the text.",
)
pos_model_option = click.option(
    "--pos-model",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A model from `flmopt tagger`, or `auto` to train one on the languages' treebanks.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
jobs_option = click.option("--jobs", type=int, help="Threads. By default, one for each core.")
pronunciations_option = click.option(
    "--pronunciations", type=INPUT, help="Your own, in CMUdict's format. They come first."
)


def with_options(command: Command, options: Sequence[Callable[[Command], Command]]) -> Command:
    """Add options, which help then lists in this order."""
    for option in reversed(options):
        command = option(command)
    return command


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
