"""`flmopt tag` and `flmopt tagger`."""

from pathlib import Path
from typing import Any

import click

from flmopt.cli.options import OUTPUT, pos_model_option
from flmopt.cli.prepare import cleaning_options
from flmopt.cli.reading import TEXT, Texts, corpus_argument, reading_options
from flmopt.corpus.formats import Reading
from flmopt.files import protect_inputs


@click.command()
@corpus_argument("text")
@click.option("-o", "--output", type=OUTPUT, required=True, help="The factored text to write.")
@click.option(
    "--lists",
    type=click.Path(file_okay=False, path_type=Path),
    help="Apply this folder's lists. If it has none, build them from TEXT and write them there.",
)
@pos_model_option
@click.option("--strict", is_flag=True, help="Give an unlisted word `unk` for L and C.")
@click.option("--pretokenized", is_flag=True, help="Keep lines and tokens one to one.")
@cleaning_options
@reading_options("the corpus", cleans=True)
def tag(
    text: Texts, output: Path, lists: Path | None, pos_model: Path | None, **options: Any
) -> None:
    """Tag TEXT with part of speech (P), language (L) and code-switching location (C).

    Tag the training text first, with --lists and a new folder. Then tag dev and test with the
    same folder.
    """
    from flmopt.workflow.tagging import list_files, tag_text

    protect_inputs(output, [text, pos_model, *list_files(lists)])
    words, built_lists = tag_text(text, output, lists=lists, pos_model=pos_model, **options)
    if lists and built_lists:
        note = f"Built the lists in {lists} from it, as from training text."
    else:
        note = f"Applied the lists in {lists}." if lists else "To keep word lists, add --lists."
    click.echo(f"Tagged {words:,} tokens of {text}. {note}", err=True)


@click.command("tagger")
@click.argument("treebanks", metavar="[TREEBANK]...", nargs=-1, type=TEXT)
@click.option(
    "--languages", metavar="CODES", help="Such as es,en. With no TREEBANK, theirs are fetched."
)
@click.option("-o", "--output", type=OUTPUT, required=True, help="The POS model to write.")
@reading_options()
def train_tagger(treebanks: Texts, output: Path, languages: str | None, reading: Reading) -> None:
    """Train a left-to-right POS tagger on CoNLL-U treebanks, for `flmopt tag --pos-model`."""
    from flmopt.corpus.formats.file import corpus_files
    from flmopt.corpus.read import corpus_of
    from flmopt.factors.tagger import train_pos
    from flmopt.languages.language import languages_named
    from flmopt.workflow.tagging import from_treebanks

    if not (treebanks or languages):
        raise click.UsageError("Give the files of a treebank, or --languages to fetch one.")
    protect_inputs(output, treebanks)
    named = languages_named(languages)
    if treebanks:
        model = train_pos(map(corpus_of, corpus_files(treebanks, reading)), named)
    else:
        model = from_treebanks(named)
    model.save(output)
    click.echo(f"Wrote {output}, a tagger of {len(model.tags)} tags.", err=True)
