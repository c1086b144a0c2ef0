"""`flmopt syllabify`, `flmopt concepts` and `flmopt resample`."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import flmopt
from flmopt.cli.options import (
    INPUT,
    OUTPUT,
    Command,
    echo_json,
    encoding_option,
    json_option,
    pronunciations_option,
    protect_inputs,
    reader_options,
    with_options,
    write_or_echo,
)
from flmopt.corpus.formats import CORPORA, WITH_IDS
from flmopt.files import together, write_text

if TYPE_CHECKING:
    from flmopt.corpus.corpus import Corpus

_EXAMPLES = 5


def _text_options(command: Command) -> Command:
    formats = click.Choice([*CORPORA, *WITH_IDS])
    options = [
        click.option("-o", "--output", type=OUTPUT, help="By default, standard output."),
        pronunciations_option,
        click.option(
            "--format", type=formats, default="auto", help="Kaldi and trn keep their ids."
        ),
        encoding_option("TEXT"),
    ]
    return with_options(command, options)


@click.command()
@click.argument("text", type=INPUT)
@click.option("--boundaries", is_flag=True, help="End each word's last syllable with #.")
@click.option("--factors", is_flag=True, help="Write the words with the factors SF and SL.")
@click.option("--dictionary", type=OUTPUT, help="Write the syllables' pronunciations too.")
@_text_options
def syllabify(
    text: Path,
    boundaries: bool,
    factors: bool,
    dictionary: Path | None,
    output: Path | None,
    pronunciations: Path | None,
    format: str,
    encoding: str,
) -> None:
    """Split English and Devanagari TEXT into syllables."""
    from flmopt.factors.syllables import Syllabifier, dictionary_lines

    if factors and boundaries:
        raise click.UsageError("--factors keeps the words, so it takes no --boundaries.")
    if dictionary and output and dictionary.resolve() == output.resolve():
        raise click.UsageError("--dictionary and --output name the same file. Change one.")
    for path in (output, dictionary):
        protect_inputs(path, [text, pronunciations])
    syllabifier = Syllabifier(pronunciations)
    split = partial(syllabifier.split, boundaries=boundaries)
    source = _Source(text, format, encoding)
    lines = source.tagged(syllabifier.tag) if factors else source.converted(split)
    counts = Counter(chain.from_iterable(source.lines.values()))
    with together():
        if dictionary:
            write_text(dictionary, dictionary_lines(split(counts)))
        write_or_echo(lines, output)
    for name, words in syllabifier.sources(counts).items():
        examples = ", ".join(word for word, _ in words.most_common(_EXAMPLES))
        click.echo(f"{name}: {words.total():,} words, {len(words):,} types ({examples})", err=True)


@click.command()
@click.argument("classes", metavar="MAP", type=INPUT)
@click.argument("text", type=INPUT)
@click.option("--factors", is_flag=True, help="Write the words with the factor K.")
@click.option(
    "--unit", type=click.Choice(["auto", "words", "syllables"]), default="auto", help="Of TEXT."
)
@_text_options
def concepts(
    classes: Path,
    text: Path,
    factors: bool,
    unit: str,
    output: Path | None,
    pronunciations: Path | None,
    format: str,
    encoding: str,
) -> None:
    """Replace phrases in TEXT with their classes. MAP has lines like 'WANT: i need, i want'."""
    from flmopt.factors.concepts import read_concepts

    protect_inputs(output, [classes, text, pronunciations])
    source = _Source(text, format, encoding)
    found = read_concepts(classes).for_text(source.lines.values(), unit, pronunciations)
    write_or_echo(source.tagged(found.tag) if factors else source.converted(found.apply), output)
    changed = sum(found.apply(line) != line for line in source.lines.values())
    click.echo(f"Found phrases in {changed:,} of {len(source.lines):,} lines.", err=True)


@click.command()
@click.argument("corpus", type=INPUT)
@click.option("--order", default=4, help="The highest order.")
@click.option("--splits", default=20, help="How many.")
@click.option("--held-out", default=0.1, help="The share of sentences that a split scores.")
@click.option("--seed", default=0, help="The same seed, the same splits.")
@click.option("--words-only", is_flag=True, help="Leave the syllables out.")
@click.option("--jobs", type=click.IntRange(1), help="Threads. By default, one for each core.")
@pronunciations_option
@reader_options
@json_option
def resample(
    corpus: Path,
    words_only: bool,
    pronunciations: Path | None,
    format: str,
    encoding: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare word and syllable perplexities over repeated random splits of CORPUS."""
    from flmopt.evaluation.resample import resample
    from flmopt.factors.syllables import Syllabifier

    split = partial(Syllabifier(pronunciations).split)
    units = {"syllables": split, "syllables with boundaries": partial(split, boundaries=True)}
    text = flmopt.read_corpus(corpus, format, encoding)
    rows = resample(text, None if words_only else units, **options)
    if as_json:
        del options["jobs"]
        echo_json({**options, "text": text.digest[:16], "models": list(map(asdict, rows))})
        return
    click.echo(f"{'':33}{'Perplexity per unit':>33}{'Perplexity per word':>33}")
    click.echo(
        f"{'Unit':27}{'Order':>6}"
        + f"{'mean':>11}{'median':>11}{'deviation':>11}" * 2
        + f"{'OOVs':>8}"
    )
    for row in rows:
        cells = (x for spread in (row.per_unit, row.per_word) for x in asdict(spread).values())
        figures = "".join(f"{cell:11.2f}" for cell in cells)
        click.echo(f"{row.unit:27}{row.order or 'flat':>6}{figures}{row.oov_rate:7.2f}%")
    click.echo("Compare units by the figures per word, which are all on the same words.", err=True)


class _Source:
    """A corpus or a file of transcripts, to be written again line for line."""

    def __init__(self, path: Path, format: str, encoding: str) -> None:
        from flmopt.evaluation.transcripts import read_transcripts

        self.format = format if format in WITH_IDS else "plain"
        self.lines: Mapping[str, list[str]]
        if format in WITH_IDS:
            self.corpus, self.lines = None, read_transcripts(path, format, encoding)
        else:  # a blank line may be an empty hypothesis, so it stays
            self.corpus = flmopt.read_corpus(path, format, encoding, keep_lines=True)
            self.lines = {str(n): words for n, words in enumerate(self.corpus.sentences(), 1)}

    def converted(self, convert: Callable[[list[str]], list[str]]) -> Iterable[str]:
        from flmopt.evaluation.transcripts import format_transcripts

        return format_transcripts({k: convert(v) for k, v in self.lines.items()}, self.format)

    def tagged(self, tag: "Callable[[Corpus], Corpus]") -> Iterable[str]:
        from flmopt.corpus.factored import format_lines

        if self.corpus is None:
            raise click.UsageError("--factors writes a corpus. Give it text without ids.")
        corpus = self.corpus.select(self.corpus.lengths > 0, self.corpus.name)
        tagged = tag(corpus)
        for name, column in corpus.columns.items():
            if tagged.columns[name] is not column:
                click.echo(f"{corpus.name}: its factor {name} is replaced.", err=True)
        return format_lines(tagged)
