"""An open corpus file. This is the one place where a file's format is decided."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.formats import DOCUMENT_RULES, FORMATS, Format, Reading
from flmopt.errors import CorpusError
from flmopt.files import PathLike, lines_of, read_blocks

_HEAD = 200  # lines
_ROW = re.compile(r"^[^\S\n]*+([^\s#].*)", re.MULTILINE)  # not blank, and no comment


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

    def __init__(self, path: PathLike, reading: Reading) -> None:
        _require_one_of("format", reading.format, ["auto", *FORMATS])
        _require_one_of("rule for documents", reading.documents, DOCUMENT_RULES)
        self.path, self.name, self.reading = path, str(path), reading
        self.guessed = reading.format == "auto"
        head, blocks = _peek(read_blocks(path, CorpusError))
        self._unread = [blocks]
        self.format = self._guess(head) if self.guessed else FORMATS[reading.format]
        self._check_options()

    def blocks(self) -> Iterator[tuple[int, str]]:
        """Numbered runs of whole lines, not yet in NFC. A second call opens the file again."""
        return self._unread.pop() if self._unread else read_blocks(self.path, CorpusError)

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
            "none": None,
            "file": np.zeros_like(marks.documents),
            "blank-lines": marks.blank_lines,
        }[self.reading.documents]
        if counts is None:
            return None
        return np.cumsum(np.diff(counts, prepend=counts[:1]) > 0, dtype=np.int32)

    def _guess(self, head: list[str]) -> Format:
        """By the file's name, or else by its first lines."""
        suffix = Path(Path(self.path).name.lower().removesuffix(".gz")).suffix
        named = (x for x in FORMATS.values() if suffix in x.suffixes)
        shown = (x for x in FORMATS.values() if head and x.by_content and x.reader.recognises(head))
        return next(chain(named, shown), FORMATS["plain" if self.reading.column is None else "csv"])

    def _check_options(self) -> None:
        kind, column = self.format.name, self.reading.column
        if column is not None and not self.format.has_columns:
            raise CorpusError(
                f"{self.name}: {kind} text has no column '{column}'. Leave --column out."
            )
        if self.reading.documents == "blank-lines" and not self.format.by_line:
            raise CorpusError(
                f"{self.name}: a blank line does not end a document in {kind} text. Leave "
                "--documents out, or name another --format."
            )


@lru_cache(maxsize=1024)  # each JSON record has the same names
def plain_name(name: str) -> str:
    """A column's name, whatever its letter case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _peek(blocks: Iterator[tuple[int, str]]) -> tuple[list[str], Iterator[tuple[int, str]]]:
    """The first lines that are neither blank nor comments, and all the blocks again."""
    seen = []
    for number, block in blocks:
        seen.append((number, block))
        if head := [match[1].rstrip() for match in islice(_ROW.finditer(block), _HEAD)]:
            return head, chain(seen, blocks)
    return [], iter(seen)


def _require_one_of(kind: str, given: str, choices: Iterable[str]) -> None:
    if given not in choices:
        raise CorpusError(f"Unknown {kind} '{given}'. Use one of {', '.join(choices)}.")
