"""From raw or tagged text to a result: clean, split, tag, search."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Unpack

from flmopt.arguments import checked_with
from flmopt.corpus.clean import Cleaning
from flmopt.corpus.corpus import Corpus
from flmopt.corpus.documents import Documents, read_text
from flmopt.corpus.formats import Reading
from flmopt.corpus.given import TextLike
from flmopt.corpus.make import write_corpus
from flmopt.corpus.split import split_corpus
from flmopt.corpus.vocabulary import as_words
from flmopt.errors import CorpusError, SearchError
from flmopt.evolution.options import DEFAULTS, SearchOptions
from flmopt.evolution.result import SearchResult
from flmopt.evolution.search import find_best
from flmopt.factors.lists import has_lists, has_old_tokens
from flmopt.factors.pos_model import PosModel
from flmopt.factors.tagger import Tagger
from flmopt.files import PathLike
from flmopt.files.folder import JOURNAL
from flmopt.languages.language import Named
from flmopt.model.frontend import Frontend
from flmopt.workflow.reported import reporter
from flmopt.workflow.tagging import cleaning_for, with_pos_model

_STAGE_FILES = ("clean.txt", "split", "lists", "tagged")

log = logging.getLogger("flmopt")


class TaggedParts(NamedTuple):
    corpora: dict[str, Corpus]
    frontend: Frontend | None  # what made them, unless they came with tags
    vocabulary: Sequence[str] | None  # in the form of their words


@checked_with(DEFAULTS)
def run(
    corpus: TextLike | None = None,
    output: PathLike | None = None,
    *,
    train: TextLike | None = None,
    dev: TextLike | None = None,
    test: TextLike | None = None,
    cleaning: Cleaning | None = None,
    column: str | None = None,
    format: str = "auto",
    encoding: str = "utf-8",
    documents: str = "auto",
    columns: str | None = None,
    ratio: Sequence[float] = (12, 2, 1),
    languages: Named = (),
    lists: PathLike | None = None,
    pos_model: PosModel | PathLike | None = None,
    strict: bool = False,
    command: str | None = None,
    **options: Unpack[SearchOptions],
) -> SearchResult:
    """Clean, split, tag and search one corpus, or an existing split, which is kept as it is.

    Other options are those of `search`. The winner carries the cleaning and the tagger.
    """
    if output and not lists and options.get("resume") and has_old_tokens(Path(output, "lists")):
        lists = Path(output, "lists")  # the text gets the tokens and tags that the run began with
    cleaning = cleaning_for(cleaning or Cleaning(), lists, languages)
    texts = {"train": train, "dev": dev, "test": test}
    named = {name: text for name, text in texts.items() if text is not None}
    if bool(named) != (corpus is None) or (named and (train is None or dev is None)):
        raise CorpusError("Give either one corpus, or --train and --dev with or without --test.")
    if output is not None and not Path(output, JOURNAL).exists():
        _refuse_earlier_stages(Path(output))
    reading = cleaning, Reading(format, column, documents, columns), encoding
    whole = None if corpus is None else read_text(corpus, "text", *reading)
    if whole:
        parts = _split(whole, abs(options.get("seed", 0)), ratio)
    else:
        parts = {name: read_text(text, name, *reading) for name, text in named.items()}
    words = as_words(options.get("vocabulary"))
    corpora, frontend, options["vocabulary"] = tag_parts(parts, words, lists, pos_model, strict)
    tagger = frontend and frontend.tagger

    def keep_stages(_: SearchResult, folder: Path) -> None:
        if whole:
            folding = frontend.cleaning if frontend else None
            replace(whole, cleaning=folding or cleaning).write(folder / "clean.txt")
        for name, part in parts.items():
            part.write(folder / "split" / f"{name}.txt", fold=False)
            write_corpus(corpora[name], folder / "tagged" / f"{name}.txt")
        if tagger and not has_lists(folder / "lists"):  # the user may have edited them
            tagger.write_lists(folder / "lists")

    pages = parts["test"].pages.tolist() if "test" in parts else None
    writers = [keep_stages, reporter(command, pages, options)]
    split = corpora["train"], corpora["dev"], corpora.get("test")
    return find_best(*split, output=output, frontend=frontend, writers=writers, **options)


def tag_parts(
    parts: Mapping[str, Documents],
    vocabulary: Sequence[str] | None,
    lists: PathLike | None = None,
    pos_model: PosModel | PathLike | None = None,
    strict: bool = False,
) -> TaggedParts:
    """Tag the cleaned parts of a split, by what is learnt from the part `train`."""
    if not (tagger := _tagger(parts, lists, pos_model, strict)):
        return TaggedParts({name: part.corpus for name, part in parts.items()}, None, vocabulary)
    cleaning = replace(parts["train"].cleaning, languages=tagger.languages)
    corpora = {name: tagger.tag_corpus(part.corpus, cleaning.fold) for name, part in parts.items()}
    folded = None if vocabulary is None else list(map(cleaning.fold, vocabulary))
    return TaggedParts(corpora, Frontend(cleaning, tagger), folded)


def _refuse_earlier_stages(folder: Path) -> None:
    if found := [name for name in _STAGE_FILES if (folder / name).exists()]:
        raise SearchError(f"{folder}: already holds {found[0]}. Use another folder.")


def _split(whole: Documents, seed: int, ratio: Sequence[float]) -> dict[str, Documents]:
    split = split_corpus(whole, seed, ratio)
    sizes = ", ".join(f"{name} {len(part.corpus):,}" for name, part in split.parts.items())
    removed = f"{split.duplicates:,} duplicates and {split.near_copies:,} near-copies"
    log.info("Sentences: %s. Removed %s.", sizes, removed)
    return split.parts


def _tagger(
    parts: Mapping[str, Documents],
    lists: PathLike | None,
    pos_model: PosModel | PathLike | None,
    strict: bool,
) -> Tagger | None:
    """The tagger of the training text, or none for text that has its own tags."""
    train = parts["train"]
    if other := next((part for part in parts.values() if part.tagged != train.tagged), None):
        raise CorpusError(
            f"{other.corpus.name}: only one of it and the training text has tags. Tag both or none."
        )
    if not train.tagged:
        found = Tagger.fit(train.corpus, lists=lists, languages=train.cleaning.languages).lists
        return with_pos_model(found, pos_model, strict)
    if lists or pos_model or strict:
        raise CorpusError(f"{train.corpus.name}: has its own tags. Leave the tagger's options out.")
    return None
