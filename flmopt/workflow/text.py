"""Jobs on one text file that end before a search: cleaning, splitting and measuring it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from flmopt.corpus.clean import Cleaning
from flmopt.corpus.documents import Documents, documents_of
from flmopt.corpus.formats import Reading
from flmopt.corpus.formats.file import CorpusFile
from flmopt.corpus.read import corpus_of
from flmopt.corpus.stats import NEUTRAL, corpus_stats
from flmopt.files import PathLike

if TYPE_CHECKING:
    from flmopt.corpus.split import Split


def clean_file(path: PathLike, reading: Reading, cleaning: Cleaning) -> Documents:
    return documents_of(CorpusFile(path, reading), cleaning)


def split_file(
    path: Path,
    output: Path,
    reading: Reading,
    cleaning: Cleaning,
    seed: int,
    ratio: Sequence[float],
) -> tuple["Split", list[Path]]:
    """The split, and the files that it was written to."""
    from flmopt.corpus.split import split_corpus, split_paths, write_split  # SciPy loads slowly

    paths = split_paths(output)
    split = split_corpus(clean_file(path, reading, cleaning), seed, ratio)
    write_split(split, output)
    return split, paths


def measure_file(
    path: Path, reading: Reading, neutral: str | None, factor: str | None
) -> dict[str, Any]:
    """`corpus_stats`, with commas between the neutral labels. A column's text is cleaned first."""
    file = CorpusFile(path, reading)
    corpus = documents_of(file).folded() if file.format.has_columns else corpus_of(file)
    labels = NEUTRAL if neutral is None else [label.strip() for label in neutral.split(",")]
    return corpus_stats(corpus, labels, factor)
