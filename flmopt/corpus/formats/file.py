"""An open corpus file. This is the one place where a file's format is decided."""

import logging
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.boundaries import read_groups
from flmopt.corpus.formats import DOCUMENT_RULES, FORMATS, Format, Reading
from flmopt.corpus.formats.head import peek
from flmopt.errors import CorpusError
from flmopt.files import PathLike, Paths, lines_of, read_blocks
from flmopt.files.containers import inner_name, text_files

log = logging.getLogger("flmopt")


class Passage(NamedTuple):
    """Untagged text that belongs together, such as a JSON record or a table's cell."""

    lines: Iterable[str]
    page: str | None = None  # what a split keeps together; with None, each line is a page
    document: str | None = None  # neighbours with the same name are one document


class Marks(NamedTuple):
    """For each sentence, how many marks of each kind stand before it in the file."""

    documents: NDArray[np.integer]
    blank_lines: NDArray[np.integer]


class CorpusFile:
    """A file and its format. What is read to decide the format is kept, so a pipe serves too."""

    def __init__(self, path: PathLike, reading: Reading, told: set[str] | None = None) -> None:
        _require_one_of("format", reading.format, ["auto", *FORMATS])
        _require_one_of("rule for documents", reading.documents, DOCUMENT_RULES)
        self.path, self.name, self.reading = path, str(path), reading
        self._told = set() if told is None else told
        self.head, blocks = peek(inner_name(path), read_blocks(path, CorpusError))
        self._unread = [blocks]
        self.format = self._guess() if reading.format == "auto" else FORMATS[reading.format]
        self._check_options()

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Numbered runs of whole lines, not yet in NFC. A second call opens the file again."""
        return self._unread.pop() if self._unread else read_blocks(self.path, CorpusError)

    @cached_property
    def groups(self) -> NDArray[np.int32] | None:
        """The group of each line of text, where flmopt wrote the file and kept them."""
        return read_groups(self.path) if self.format.by_line else None

    def tell(self, note: str) -> None:
        """Say how the file is read, unless the same was said of another file of the corpus."""
        if note not in self._told:
            self._told.add(note)
            log.info("%s: %s", self.name, note)

    def lines(self) -> Iterator[tuple[int, str]]:
        return lines_of(self.blocks())

    def passages(self) -> Iterator[Passage]:
        """The text of an untagged format."""
        passages: Iterator[Passage] = self.format.reader.passages(self)
        return passages

    def documents(self, marks: Marks) -> NDArray[np.int32] | None:
        """Each sentence's document, counted from 0, under the user's rule."""
        counts = {
            "auto": marks.documents if marks.documents.any() else None,
            "ids": marks.documents,
            "none": None,
            "file": np.zeros_like(marks.documents),
            "blank-lines": marks.blank_lines,
        }[self.reading.documents]
        if counts is None:
            return None
        return np.cumsum(np.diff(counts, prepend=counts[:1]) > 0, dtype=np.int32)

    def _guess(self) -> Format:
        """Among the formats that the file's name allows, the first that its content shows."""
        head, column = self.head, self.reading.column
        named = [x for x in FORMATS.values() if Path(head.name).suffix in x.suffixes]
        for format in named or FORMATS.values():
            if column is not None and format.name in ("conll", "kaldi"):  # a table may look so
                continue
            if self.reading.documents == "blank-lines" and format.name == "conll":
                continue
            if head.rows and format.by_content and format.reader.recognises(head):
                return format
        if named:
            return named[-1]
        if self.reading.columns is not None:
            return FORMATS["conll"]
        return FORMATS["plain" if column is None else "csv"]

    def _check_options(self) -> None:
        kind, column = self.format.name, self.reading.column
        if column is not None and not self.format.has_columns:
            raise CorpusError(
                f"{self.name}: {kind} text has no column '{column}'. Leave --column out."
            )
        if self.reading.documents == "ids" and kind != "kaldi":
            raise CorpusError(
                f"{self.name}: {kind} text has no utterance ids. Leave --documents out, or add "
                "--format kaldi."
            )
        if self.reading.documents == "blank-lines" and not self.format.by_line:
            raise CorpusError(
                f"{self.name}: a blank line does not end a document in {kind} text. Leave "
                "--documents out, or name another --format."
            )


def corpus_files(paths: Paths, reading: Reading) -> Iterator[CorpusFile]:
    """Each file of a corpus, opened when its turn comes."""
    told: set[str] = set()
    return (CorpusFile(path, reading, told) for path in text_files(paths, CorpusError))


@lru_cache(maxsize=1024)  # each JSON record has the same names
def plain_name(name: str) -> str:
    """A column's name, whatever its letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _require_one_of(kind: str, given: str, choices: Iterable[str]) -> None:
    if given not in choices:
        raise CorpusError(f"Unknown {kind} '{given}'. Use one of {', '.join(choices)}.")
