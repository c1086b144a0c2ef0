"""`flmopt search` and `flmopt run`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

import flmopt
from flmopt.cli.options import (
    INPUT,
    INTERRUPTED,
    Command,
    command_line,
    echo_json,
    jobs_option,
    json_option,
    pos_model_option,
    with_options,
)
from flmopt.cli.prepare import cleaning_options, ratio_option
from flmopt.cli.reading import (
    Callback,
    Texts,
    corpus_argument,
    corpus_option,
    extra_text_options,
    reading_options,
    vocab_option,
)
from flmopt.cli.search_table import result_table
from flmopt.corpus.formats import Reading
from flmopt.lm.neural.settings import require_torch

_SECONDS_BETWEEN_LINES = 5


def _check_torch(context: click.Context, option: click.Parameter, neural: bool) -> bool:
    """Fail before the corpus is read."""
    if neural:
        require_torch()
    return neural


_OPTIONS = [
    corpus_option("--train", help="The text that is counted."),
    corpus_option("--dev", help="The text that chooses the model."),
    corpus_option("--test", help="The text that the result is reported on."),
    click.option(
        "-o", "--output", type=Path, metavar="DIR", required=True, help="The run's folder."
    ),
    click.option("--factors", help="Only these, such as W,P,L,classes,affixes,sentence,document."),
    click.option("--order", default=5, help="One more than the farthest lag of a parent."),
    click.option(
        "--space",
        type=click.Choice(["full", "srilm"]),
        help="Run one search alone: for the best model, or for the best graph.",
    ),
    click.option(
        "--strategy",
        type=click.Choice(["ga", "random"]),
        default="ga",
        help="ga is the genetic algorithm, and random a search to compare it with.",
    ),
    click.option("--generations", type=int, help="By default, until the gains become small."),
    click.option("--time", type=float, metavar="SECONDS", help="Search for about this long."),
    click.option("--population", type=int, help="New candidates in each generation."),
    click.option("--first-models", type=int, help="Score only this many of the first population."),
    click.option("--seed", default=0, help="Fixes the search's random choices."),
    click.option("--start", "starts", type=INPUT, multiple=True, help="Start from this spec too."),
    click.option("--max-size", type=float, metavar="MB", help="Cap the size of model.npz."),
    click.option(
        "--size-penalty",
        default=0.0,
        help="The percentage of perplexity that a doubling of size must save.",
    ),
    click.option("--single-graph", is_flag=True, help="One tuned backoff graph, not a mixture."),
    click.option(
        "--neural",
        is_flag=True,
        callback=_check_torch,
        help="Small recurrent networks may join. Needs PyTorch.",
    ),
    click.option("--neural-epochs", type=float, help="By default, from the size of the text."),
    click.option(
        "--linear",
        is_flag=True,
        help="In the srilm space, combine a node's children only by a mean.",
    ),
    jobs_option,
    click.option(
        "--memory", type=float, metavar="MB", help="The most memory that the caches may use."
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Score on this Dask cluster."),
    click.option("--resume", is_flag=True, help="Continue the run in the folder."),
    extra_text_options,
    vocab_option,
    click.option("--unk", is_flag=True, help="<unk> is a word, and unknown words count as it."),
    json_option,
]


def _search_options(command: Command) -> Command:
    return with_options(command, _OPTIONS)


def tagger_options(command: Command) -> Command:
    folder = click.Path(exists=True, file_okay=False)
    added = [
        click.option("--lists", type=folder, help="The tagger's lists."),
        pos_model_option,
        click.option("--strict", is_flag=True, help="L and C are unk for any unlisted word."),
    ]
    return with_options(command, added)


def _gaflm_options(command: Callback) -> Callback:
    """Add GA-FLM's parameter files, whose settings stand in for options that were not typed."""

    @wraps(command)
    def wrapper(*, ga_params: Path | None, flm_params: Path | None, **options: Any) -> None:
        if files := [path for path in (ga_params, flm_params) if path]:
            source = click.get_current_context().get_parameter_source
            default = click.core.ParameterSource.DEFAULT
            typed = {name: value for name, value in options.items() if source(name) != default}
            options |= flmopt.read_gaflm(*files) | typed
        command(**options)

    added = [
        click.option("--ga-params", type=INPUT, help="GA-FLM's GA-PARAMS file."),
        click.option("--flm-params", type=INPUT, help="GA-FLM's FLM-PARAMS file."),
    ]
    return with_options(wrapper, added)


@click.command()
@_search_options
@_gaflm_options
@reading_options()
def search(
    train: Texts | None, dev: Texts | None, test: Texts | None, reading: Reading, **options: Any
) -> None:
    """Search for the best model of a corpus that is already split."""
    from flmopt.corpus.read import read_file

    if not (train and dev):
        raise click.UsageError("Give --train and --dev, or --flm-params.")
    corpora = [read_file(path, reading) for path in (train, dev, test) if path]
    _carry_out(partial(flmopt.search, *corpora), **options)


@click.command()
@corpus_argument("corpus", required=False)
@_search_options
@ratio_option
@tagger_options
@cleaning_options
@reading_options("the corpus", cleans=True)
def run(corpus: Texts | None, reading: Reading, **options: Any) -> None:
    """Clean, split, tag and search CORPUS, or the split in --train, --dev and --test."""
    given = {name: value for name, value in asdict(reading).items() if name != "keep_noise"}
    _carry_out(partial(flmopt.run, corpus, **given), **options)


def _carry_out(
    job: Callable[..., Any],
    starts: tuple[Path, ...],
    vocab: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    specs = [spec for path in starts for spec in flmopt.read_specs(path)]
    words = vocab and flmopt.read_vocabulary(vocab)
    options["command"] = command_line()
    with _progress() as report:
        result = job(starts=specs, vocabulary=words, progress=report, **options)
    if as_json:
        echo_json(result.summary)
    else:
        if result.task.settings.space == "srilm" or result.task.settings.single_graph:
            click.echo(flmopt.describe(result.model.spec) + "\n")
        click.echo("\n".join(result_table(result.summary)))
    click.echo(f"Wrote {options['output']}. Open report.html there.", err=True)
    if result.summary["interrupted"]:
        click.echo("Add --resume to continue the search.", err=True)
        sys.exit(INTERRUPTED)


@contextmanager
def _progress() -> Iterator[Callable[[Any], None]]:
    """A bar on a terminal, and otherwise a line every few seconds."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(20), TimeElapsedColumn(), TextColumn("{task.description}")
    terminal, due = sys.stderr.isatty(), 0.0
    with Progress(*columns, console=Console(stderr=True), disable=not terminal) as bar:
        task = bar.add_task("counting", total=None)

        def report(state: Any) -> None:
            nonlocal due
            number = f"{state.generation}" + (f"/{state.generations}" if state.generations else "")
            text = f"generation {number}, {state.evaluations:,} models, dev {state.dev_ppl:.2f}"
            bar.update(task, description=text, completed=state.generation, total=state.generations)
            if not terminal and (state.seconds >= due or state.generation == state.generations):
                click.echo(f"{state.seconds:5.0f} s  {text}", err=True)
                due = state.seconds + _SECONDS_BETWEEN_LINES

        yield report
