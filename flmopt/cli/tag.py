"""`flmopt tag` and `flmopt tagger`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from flmopt.cli.options import INPUT, OUTPUT, protect_inputs, reader_options
from flmopt.cli.prepare import cleaning_options, document_options

if TYPE_CHECKING:
    from flmopt.corpus.clean import Cleaning


@click.command()
@click.argument("text", type=INPUT)
@click.option("-o", "--output", type=OUTPUT, required=True, help="The factored text to write.")
@click.option(
    "--lists",
    type=click.Path(file_okay=False, path_type=Path),
    help="Apply this folder's lists. If it has none, build them from TEXT and write them there.",
)
@click.option("--pos-model", type=INPUT, help="A POS tagger from `flmopt tagger`.")
@click.option("--strict", is_flag=True, help="Give an unlisted word `unk` for L and C.")
@click.option("--pretokenized", is_flag=True, help="Keep lines and tokens one to one.")
@cleaning_options
@document_options
def tag(
    text: Path,
    output: Path,
    lists: Path | None,
    pos_model: Path | None,
    strict: bool,
    pretokenized: bool,
    cleaning: "Cleaning",
    **reading: Any,
) -> None:
    """Tag TEXT with part of speech (P), language (L) and code-switching location (C).

    Tag the training text first, with --lists and a new folder. Then tag dev and test with the
    same folder.
    """
    from flmopt.factors.lists import FILES, SETTINGS, has_lists
    from flmopt.factors.tag_file import Source, tag_file
    from flmopt.factors.tagger import Tagger

    own = [lists / name for name in (SETTINGS, *FILES.values())] if lists else []
    protect_inputs(output, [text, pos_model, *filter(Path.exists, own)])
    cleaning = replace(cleaning, keep_case=True) if pretokenized else cleaning
    source = Source(text, cleaning, pretokenized, **reading)
    build = not has_lists(lists) if lists else strict
    if build and not text.is_file():
        raise click.UsageError(f"{text}: building lists reads the text twice. Give a file.")
    training = source.sentences() if build else ()
    tagger = Tagger.fit(training, lists=lists, pos_model=pos_model, strict=strict)
    if labels := tagger.without_pos():
        click.echo(f"Words of {' and '.join(labels)} get P-X. Give a --pos-model.", err=True)
    if lists and build:
        tagger.write_lists(lists)
        note = f"Built the lists in {lists} from it, as from training text."
    else:
        note = f"Applied the lists in {lists}." if lists else "To keep word lists, add --lists."
    words = tag_file(source, tagger, output)
    click.echo(f"Tagged {words:,} tokens of {text}. {note}", err=True)


@click.command("tagger")
@click.argument("treebanks", metavar="TREEBANK...", nargs=-1, required=True, type=INPUT)
@click.option("-o", "--output", type=OUTPUT, required=True, help="The POS model to write.")
@reader_options
def train_tagger(treebanks: tuple[Path, ...], output: Path, format: str, encoding: str) -> None:
    """Train a left-to-right POS tagger on CoNLL-U treebanks, for `flmopt tag --pos-model`."""
    from flmopt.corpus.read import read_corpus
    from flmopt.factors.tagger import train_pos

    protect_inputs(output, treebanks)
    model = train_pos(read_corpus(path, format, encoding) for path in treebanks)
    model.save(output)
    click.echo(f"Wrote {output}, a tagger of {len(model.tags)} tags.", err=True)
