"""`flmopt clean` and `flmopt split`, and the options of every command that reads raw text."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from flmopt.cli.options import (
    INPUT,
    OUTPUT,
    echo_json,
    json_option,
    languages_option,
    write_or_echo,
)
from flmopt.cli.reading import (
    Texts,
    corpus_argument,
    reading_options,
)
from flmopt.corpus.formats import Reading
from flmopt.files import protect_inputs

if TYPE_CHECKING:
    from flmopt.corpus.clean import Cleaning

_FLAGS = {
    "keep_case": "Do not fold letter case.",
    "keep_punctuation": "Keep punctuation marks and symbols as tokens.",
    "keep_code": "Keep code blocks.",
    "keep_lines": "Take each line as one sentence.",
}


def cleaning_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options of cleaning. The command gets them as one argument, `cleaning`."""

    @wraps(command)
    def wrapper(
        *, spelling: Path | None, max_words: int, languages: str | None, **options: Any
    ) -> None:
        from flmopt.corpus.clean import Cleaning, read_spelling

        protect_inputs(options.get("output"), [spelling])
        flags = {name: options.pop(name) for name in (*_FLAGS, "unspaced")}
        flags["languages"] = languages or ()
        pairs = read_spelling(spelling) if spelling else ()
        command(cleaning=Cleaning(**flags, max_words=max_words, spelling=pairs), **options)

    languages_option(wrapper)
    click.option(
        "--unspaced",
        type=click.Choice(["characters", "words", "keep"]),
        default="characters",
        help="What Chinese and Japanese text is split into.",
    )(wrapper)
    limit = "Cut longer sentences; 0 for no limit."
    click.option("--max-words", type=click.IntRange(0), default=100, help=limit)(wrapper)
    click.option("--spelling", type=INPUT, help="Lines of a variant, then its word.")(wrapper)
    for name, text in reversed(_FLAGS.items()):
        click.option(f"--{name.replace('_', '-')}", is_flag=True, help=text)(wrapper)
    return wrapper


def _parse_ratio(_: click.Context, __: click.Parameter, text: str) -> tuple[float, ...]:
    try:
        train, test, dev = map(float, text.split(":"))
    except ValueError:
        raise click.BadParameter("give train:test:dev, such as 12:2:1.") from None
    return train, test, dev


ratio_option = click.option(
    "--ratio", default="12:2:1", callback=_parse_ratio, help="Sentences of train:test:dev."
)


@click.command()
@corpus_argument("corpus")
@click.option("-o", "--output", type=OUTPUT, help="Write here, and not to standard output.")
@cleaning_options
@reading_options("the corpus", cleans=True)
def clean(corpus: Texts, output: Path | None, reading: Reading, cleaning: "Cleaning") -> None:
    """Turn raw text, crawl output or a table's column into one clean sentence a line."""
    from flmopt.corpus.documents import clean_files

    protect_inputs(output, [corpus])
    documents = clean_files(corpus, reading, cleaning).identified()
    if output:
        documents.write(output)
    else:
        write_or_echo(documents.lines(), None)
    text = documents.corpus
    click.echo(f"{len(text):,} sentences, {text.words:,} words.", err=True)


@click.command()
@corpus_argument("corpus")
@click.option(
    "-o",
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder for train.txt, test.txt and dev.txt.",
)
@ratio_option
@click.option("--seed", type=click.IntRange(0), default=0, help="Fixes the random split.")
@json_option
@cleaning_options
@reading_options("the corpus", cleans=True)
def split(corpus: Texts, as_json: bool, **options: Any) -> None:
    """Clean CORPUS, remove copied text, and split it with no near-copy shared.

    The files are ready for `flmopt search`. For `flmopt tag`, add --keep-case: capitals help the
    taggers, which fold the words afterwards.
    """
    from flmopt.workflow.text import split_file

    result, paths = split_file(corpus, **options)
    summary = result.summary()
    if as_json:
        echo_json(summary)
        return
    for path in paths:
        sizes = "{sentences:,} sentences, {words:,} words, {pages:,} documents or lines"
        click.echo(f"{path}: {sizes.format(**summary[path.stem])}")
    click.echo(f"Removed {result.duplicates:,} duplicates and {result.near_copies:,} near-copies.")
