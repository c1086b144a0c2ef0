"""Which sentences of a text have <s> and </s> written out. A corpus does not keep that."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.boundaries import NEWDOC_LINE
from flmopt.corpus.corpus import BEGIN, END, Corpus
from flmopt.corpus.formats import Reading
from flmopt.corpus.formats.file import CorpusFile
from flmopt.corpus.join import join_corpora
from flmopt.corpus.read import corpus_of, empty_corpus
from flmopt.errors import CorpusError
from flmopt.files import Paths, name_of
from flmopt.files.containers import text_files

_MARK = re.compile(r"(?:^|(?:^|:)W-)(</?s>)(?:$|:)")


class MarkedCorpus(NamedTuple):
    corpus: Corpus
    has_start: NDArray[np.bool_]  # for each sentence
    has_end: NDArray[np.bool_]


class _KeptFile(CorpusFile):
    """Its text stays in memory, so that a pipe can be read twice."""

    def blocks(self) -> Iterator[tuple[int, str]]:
        return iter(self._kept)

    @cached_property
    def _kept(self) -> list[tuple[int, str]]:
        return list(super().blocks())


def read_marked(paths: Paths, reading: Reading) -> MarkedCorpus:
    parts, marks, told = [], [], set[str]()
    for path in text_files(paths, CorpusError):
        file = _KeptFile(path, reading, told)
        if (part := corpus_of(file)).words:
            parts.append(part)
            marks.append(_written_marks(file, len(part)))
    if not parts:
        raise empty_corpus(name_of(paths))
    return MarkedCorpus(join_corpora(parts, name_of(paths)), *np.concatenate(marks).T)


def _written_marks(file: CorpusFile, sentences: int) -> NDArray[np.bool_]:
    """A row for each sentence: whether it has <s>, and whether it has </s>."""
    rows = []
    for _, line in file.lines():
        if line.strip() and not NEWDOC_LINE.match(line):
            marks = list(map(_mark, line.split())) if "s>" in line else [None]
            if None in marks:
                rows.append((marks[0] == BEGIN, marks[-1] == END))
    if len(set(rows)) < 2:
        rows = (rows[:1] or [(False, False)]) * sentences
    if len(rows) != sentences:
        raise CorpusError(f"{file.name}: only some lines have marks. Write one sentence a line.")
    return np.array(rows, bool).reshape(-1, 2)


def _mark(token: str) -> str | None:
    match = _MARK.search(token)
    return match[1] if match else None
