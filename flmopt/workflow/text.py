"""Jobs on one text that end before a search: cleaning, splitting and measuring it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flmopt.corpus.clean import Cleaning
from flmopt.corpus.corpus import Corpus
from flmopt.corpus.documents import clean_files, documents_of_file
from flmopt.corpus.formats import Reading
from flmopt.corpus.formats.file import CorpusFile, corpus_files
from flmopt.corpus.join import join_corpora
from flmopt.corpus.read import corpus_of, empty_corpus
from flmopt.corpus.stats import NEUTRAL, corpus_stats
from flmopt.files import Paths, name_of

if TYPE_CHECKING:
    from flmopt.corpus.split import Split


def split_file(
    texts: Paths,
    output: Path,
    reading: Reading,
    cleaning: Cleaning,
    seed: int,
    ratio: Sequence[float],
) -> tuple["Split", list[Path]]:
    """The split, and the files that it was written to."""
    from flmopt.corpus.split import split_corpus, split_paths, write_split  # SciPy loads slowly

    paths = split_paths(output)
    split = split_corpus(clean_files(texts, reading, cleaning), seed, ratio)
    write_split(split, output)
    return split, paths


def measure_file(
    texts: Paths, reading: Reading, neutral: str | None, factor: str | None
) -> dict[str, Any]:
    """`corpus_stats`, with commas between the neutral labels. A column's text is cleaned first."""
    parts = [part for part in map(_as_measured, corpus_files(texts, reading)) if part.words]
    if not parts:
        raise empty_corpus(name_of(texts))
    corpus = join_corpora(parts, name_of(texts))
    labels = NEUTRAL if neutral is None else [label.strip() for label in neutral.split(",")]
    return corpus_stats(corpus, labels, factor)


def _as_measured(file: CorpusFile) -> Corpus:
    if file.format.has_columns:
        return documents_of_file(file, Cleaning()).folded()
    return corpus_of(file)
