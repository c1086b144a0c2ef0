"""A factor study, from the files of a split to the folder of its tables."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from flmopt.arguments import checked_with
from flmopt.corpus.clean import Cleaning
from flmopt.corpus.corpus import WORD, named_factors
from flmopt.corpus.documents import Documents, by_units, clean_files
from flmopt.corpus.formats import Reading
from flmopt.corpus.given import TextLike
from flmopt.corpus.make import as_corpus
from flmopt.corpus.read import read_file, read_vocabulary
from flmopt.corpus.vocabulary import as_words
from flmopt.evaluation.ablation import STUDY_DEFAULTS, Ablation, Row, StudyOptions, study_factors
from flmopt.factors.pos_model import PosModel
from flmopt.files import PathLike, Paths
from flmopt.model.loading import load
from flmopt.report import tables
from flmopt.workflow.pipeline import tag_parts
from flmopt.workflow.tagging import cleaning_for

log = logging.getLogger("flmopt")


@checked_with(STUDY_DEFAULTS)
def ablate(
    train: TextLike,
    dev: TextLike,
    test: TextLike,
    *,
    cleaning: Cleaning | None = None,
    lists: PathLike | None = None,
    pos_model: PosModel | PathLike | None = None,
    strict: bool = False,
    **options: Unpack[StudyOptions],
) -> Ablation:
    """Measure what each of `factors` adds to the words: by default P, L and C, where present.

    Text without tags is first cleaned and tagged as `run` does it, unless `factors` is W alone.
    `word_factors` are studied too, and `models` become extra rows. With the `space` srilm, each
    row is a graph that SRILM can train. Ctrl-C ends all searches early.
    """
    given = {"train": train, "dev": dev, "test": test}
    texts = {name: as_corpus(text, name, whole=True) for name, text in given.items()}
    if (factors := options.get("factors")) is not None:
        options["factors"] = named_factors(factors)
    if _wants_words_alone(options.get("factors")):
        return study_factors(texts["train"], texts["dev"], texts["test"], **options)
    rules, parts = cleaning or Cleaning(), {}
    for name, corpus in texts.items():
        tagged = corpus.factors != (WORD,)
        parts[name] = by_units(corpus if tagged else rules.apply(corpus), rules, tagged)
    return _tag_and_study(parts, lists, pos_model, strict, **options)


def study_files(
    train: Paths,
    dev: Paths,
    test: Paths,
    output: Path,
    reading: Reading,
    cleaning: Cleaning,
    models: Sequence[Path],
    vocab: Path | None,
    block: int | None,
    command: str,
    **options: Any,
) -> dict[str, Any]:
    """Returns the content of ablation.json. Other options are those of `ablate`.

    Intervals resample runs of `block` test sentences, or by default the test text's documents.
    """
    paths = {"train": train, "dev": dev, "test": test}
    cleaning = cleaning_for(cleaning, options.get("lists"))
    if _wants_words_alone(options["factors"]):
        parts = {name: _uncleaned(path, reading, cleaning) for name, path in paths.items()}
    else:
        parts = {name: clean_files(path, reading, cleaning) for name, path in paths.items()}
    options["models"] = {str(path): load(path) for path in models}
    options["vocabulary"] = read_vocabulary(vocab) if vocab else None
    pages = [number // block for number in range(len(parts["test"].corpus))] if block else None
    with tables.claim(output) as folder:
        log.info("Studying %s words.", f"{parts['train'].corpus.words:,}")
        study = _tag_and_study(parts, progress=_log_row, **options)
        return tables.write_tables(study, folder, command=command, pages=pages)


def _wants_words_alone(factors: str | Iterable[str] | None) -> bool:
    return factors is not None and set(named_factors(factors)) <= {WORD}


def _uncleaned(path: Paths, reading: Reading, cleaning: Cleaning) -> Documents:
    return by_units(read_file(path, reading), cleaning, tagged=True)


def _tag_and_study(
    parts: Mapping[str, Documents],
    lists: PathLike | None,
    pos_model: PosModel | PathLike | None,
    strict: bool,
    **options: Unpack[StudyOptions],
) -> Ablation:
    words = as_words(options.get("vocabulary"))
    corpora, frontend, options["vocabulary"] = tag_parts(parts, words, lists, pos_model, strict)
    if frontend:
        log.info("The text has no tags, so it was cleaned and tagged as `flmopt run` does it.")
    return study_factors(corpora["train"], corpora["dev"], corpora["test"], frontend, **options)


def _log_row(row: Row) -> None:
    log.info("dev %8.2f  %s", row.dev.ppl, row.name)
