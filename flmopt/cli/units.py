"""`flmopt syllabify`, `flmopt concepts` and `flmopt resample`."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from flmopt.cli.options import (
    INPUT,
    OUTPUT,
    echo_json,
    json_option,
    pronunciations_option,
    with_options,
    write_or_echo,
)
from flmopt.cli.reading import (
    Callback,
    Texts,
    corpus_argument,
    reading_options,
)
from flmopt.corpus.formats import Reading
from flmopt.files import protect_inputs, together

if TYPE_CHECKING:
    from flmopt.evaluation.resample import Resampled

_EXAMPLES = 5


def _text_options(command: Callback) -> Callback:
    options: list[Callable[[Callback], Callback]] = [
        click.option("-o", "--output", type=OUTPUT, help="By default, standard output."),
        pronunciations_option,
        reading_options("TEXT"),
    ]
    return with_options(command, options)


@click.command()
@corpus_argument("text")
@click.option("--boundaries", is_flag=True, help="End each word's last syllable with #.")
@click.option("--factors", is_flag=True, help="Write the words with the factors SF and SL.")
@click.option("--dictionary", type=OUTPUT, help="Write the syllables' pronunciations too.")
@_text_options
def syllabify(
    text: Texts,
    boundaries: bool,
    factors: bool,
    dictionary: Path | None,
    output: Path | None,
    pronunciations: Path | None,
    reading: Reading,
) -> None:
    """Split English and Devanagari TEXT into syllables."""
    from flmopt.workflow.units import syllabify_file

    if factors and boundaries:
        raise click.UsageError("--factors keeps the words, so it takes no --boundaries.")
    if dictionary and output and dictionary.resolve() == output.resolve():
        raise click.UsageError("--dictionary and --output name the same file. Change one.")
    for path in (output, dictionary):
        protect_inputs(path, [text, pronunciations])
    with together():
        lines, sources = syllabify_file(
            text, reading, dictionary, pronunciations, boundaries, factors
        )
        write_or_echo(lines, output)
    for name, words in sources.items():
        examples = ", ".join(word for word, _ in words.most_common(_EXAMPLES))
        click.echo(f"{name}: {words.total():,} words, {len(words):,} types ({examples})", err=True)


@click.command()
@click.argument("classes", metavar="MAP", type=INPUT)
@corpus_argument("text")
@click.option("--factors", is_flag=True, help="Write the words with the factor K.")
@click.option(
    "--unit",
    type=click.Choice(["auto", "words", "syllables"]),
    default="auto",
    help="The unit that TEXT is written in.",
)
@_text_options
def concepts(
    classes: Path,
    text: Texts,
    factors: bool,
    unit: str,
    output: Path | None,
    pronunciations: Path | None,
    reading: Reading,
) -> None:
    """Replace phrases in TEXT with their classes. MAP has lines like 'WANT: i need, i want'."""
    from flmopt.workflow.units import find_concepts

    protect_inputs(output, [classes, text, pronunciations])
    lines, changed = find_concepts(classes, text, reading, pronunciations, unit, factors)
    write_or_echo(lines, output)
    click.echo(f"Found phrases in {sum(changed):,} of {len(changed):,} lines.", err=True)


@click.command()
@corpus_argument("corpus")
@click.option("--order", default=4, help="The highest order.")
@click.option("--splits", default=20, help="The number of random splits.")
@click.option("--held-out", default=0.1, help="The share of sentences that a split scores.")
@click.option("--seed", default=0, help="Fixes the random splits.")
@click.option("--words-only", is_flag=True, help="Leave the syllables out.")
@click.option("--jobs", type=click.IntRange(1), help="Threads. By default, one for each core.")
@pronunciations_option
@reading_options()
@json_option
def resample(
    corpus: Texts,
    words_only: bool,
    pronunciations: Path | None,
    reading: Reading,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare word and syllable perplexities over repeated random splits of CORPUS."""
    from flmopt.corpus.read import read_file
    from flmopt.evaluation.resample import resample, syllable_units

    text = read_file(corpus, reading)
    rows = resample(text, None if words_only else syllable_units(pronunciations), **options)
    if as_json:
        del options["jobs"]
        echo_json({**options, "text": text.digest[:16], "models": list(map(asdict, rows))})
        return
    click.echo("\n".join(_table(rows)))
    click.echo("Compare units by the figures per word, which are all on the same words.", err=True)


def _table(rows: Iterable["Resampled"]) -> Iterator[str]:
    spreads = f"{'mean':>11}{'median':>11}{'deviation':>11}"
    yield f"{'':33}{'Perplexity per unit':>33}{'Perplexity per word':>33}"
    yield f"{'Unit':27}{'Order':>6}{spreads}{spreads}{'OOVs':>8}"
    for row in rows:
        cells = (x for spread in (row.per_unit, row.per_word) for x in asdict(spread).values())
        figures = "".join(f"{cell:11.2f}" for cell in cells)
        yield f"{row.unit:27}{row.order or 'flat':>6}{figures}{row.oov_rate:7.2f}%"
