"""A factor study, from the files of a split to the folder of its tables."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from flmopt.corpus.clean import Cleaning
from flmopt.corpus.corpus import WORD, Corpus, named_factors
from flmopt.corpus.documents import Documents, by_units, clean_files
from flmopt.corpus.formats import Reading
from flmopt.corpus.read import read_file, read_vocabulary
from flmopt.evaluation.ablation import Ablation, Row, study_factors
from flmopt.files import PathLike, Paths
from flmopt.model.loading import load
from flmopt.report import tables
from flmopt.workflow.pipeline import tag_parts
from flmopt.workflow.tagging import cleaning_for

log = logging.getLogger("flmopt")


def ablate(
    train: Corpus, dev: Corpus, test: Corpus, *, cleaning: Cleaning | None = None, **options: Any
) -> Ablation:
    """Measure what each factor adds to the words. docs/factors.md has the options.

    Text without tags is first cleaned and tagged as `run` does it, unless `factors` is W alone.
    """
    if _wants_words_alone(options.get("factors")):
        return study_factors(train, dev, test, **options)
    rules, parts = cleaning or Cleaning(), {}
    for name, corpus in {"train": train, "dev": dev, "test": test}.items():
        tagged = corpus.factors != (WORD,)
        parts[name] = by_units(corpus if tagged else rules.apply(corpus), rules, tagged)
    return _tag_and_study(parts, **options)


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
    vocabulary: Sequence[str] | None = None,
    lists: PathLike | None = None,
    pos_model: PathLike | None = None,
    strict: bool = False,
    **options: Any,
) -> Ablation:
    corpora, frontend, vocabulary = tag_parts(parts, vocabulary, lists, pos_model, strict)
    if frontend:
        log.info("The text has no tags, so it was cleaned and tagged as `flmopt run` does it.")
    return study_factors(*corpora.values(), vocabulary=vocabulary, frontend=frontend, **options)


def _log_row(row: Row) -> None:
    log.info("dev %8.2f  %s", row.dev.ppl, row.name)
