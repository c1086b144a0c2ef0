"""From raw or tagged text to a result: clean, split, tag, search."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from flmopt.corpus.clean import Cleaning
from flmopt.corpus.corpus import Corpus
from flmopt.corpus.documents import Documents, read_documents
from flmopt.corpus.factored import write_corpus
from flmopt.corpus.split import split_corpus
from flmopt.errors import CorpusError, SearchError
from flmopt.evolution.result import SearchResult
from flmopt.factors.lists import has_lists, has_old_tokens
from flmopt.factors.tagger import Tagger
from flmopt.files import PathLike, Paths
from flmopt.files.folder import JOURNAL
from flmopt.languages.language import Named
from flmopt.model.frontend import Frontend
from flmopt.workflow.reported import search
from flmopt.workflow.tagging import cleaning_for, with_pos_model

_STAGES = ("clean.txt", "split", "lists", "tagged")

log = logging.getLogger("flmopt")


class TaggedParts(NamedTuple):
    corpora: dict[str, Corpus]
    frontend: Frontend | None  # what made them, unless they came with tags
    vocabulary: Sequence[str] | None  # in the form of their words


def run(
    corpus: Paths | None = None,
    output: PathLike | None = None,
    *,
    train: Paths | None = None,
    dev: Paths | None = None,
    test: Paths | None = None,
    cleaning: Cleaning | None = None,
    column: str | None = None,
    format: str = "auto",
    encoding: str = "utf-8",
    documents: str = "auto",
    columns: str | None = None,
    ratio: Sequence[float] = (12, 2, 1),
    languages: Named = (),
    lists: PathLike | None = None,
    pos_model: PathLike | None = None,
    strict: bool = False,
    vocabulary: Sequence[str] | None = None,
    **options: Any,
) -> SearchResult:
    """Search one corpus, or an existing split, which is kept as it is.

    Other options are those of `search`. The winner carries the cleaning and the tagger.
    """
    if output and not lists and options.get("resume") and has_old_tokens(Path(output, "lists")):
        lists = Path(
            output, "lists"
        )  # so the text gets the tokens and tags that the run began with
    cleaning = cleaning_for(cleaning or Cleaning(), lists, languages)
    named = {name: p for name, p in (("train", train), ("dev", dev), ("test", test)) if p}
    if bool(corpus) == bool(named) or not (corpus or (train and dev)):
        raise CorpusError("Give either one corpus, or --train and --dev with or without --test.")
    if output is not None and not Path(output, JOURNAL).exists():
        _refuse_earlier_stages(Path(output))
    reading = cleaning, column, format, encoding, documents, columns
    whole = read_documents(corpus, *reading) if corpus else None
    if whole:
        parts = _split(whole, abs(options.get("seed", 0)), ratio)
    else:
        parts = {name: read_documents(path, *reading) for name, path in named.items()}
    corpora, frontend, vocabulary = tag_parts(parts, vocabulary, lists, pos_model, strict)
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

    return search(
        *(corpora["train"], corpora["dev"], corpora.get("test")),
        output=output,
        vocabulary=vocabulary,
        frontend=frontend,
        writers=[keep_stages],
        pages=parts["test"].pages.tolist() if "test" in parts else None,
        **options,
    )


def tag_parts(
    parts: Mapping[str, Documents],
    vocabulary: Sequence[str] | None,
    lists: PathLike | None = None,
    pos_model: PathLike | None = None,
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
    if found := [name for name in _STAGES if (folder / name).exists()]:
        raise SearchError(f"{folder}: already holds {found[0]}. Use another folder.")


def _split(whole: Documents, seed: int, ratio: Sequence[float]) -> dict[str, Documents]:
    split = split_corpus(whole, seed, ratio)
    sizes = ", ".join(f"{name} {len(part.corpus):,}" for name, part in split.parts.items())
    removed = f"{split.duplicates:,} duplicates and {split.near_copies:,} near-copies"
    log.info("Sentences: %s. Removed %s.", sizes, removed)
    return split.parts


def _tagger(
    parts: Mapping[str, Documents], lists: PathLike | None, pos_model: PathLike | None, strict: bool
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
