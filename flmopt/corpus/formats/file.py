"""An open corpus file. This is the one place where a file's format is decided."""

import logging
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.boundaries import read_groups
from flmopt.corpus.formats import ALIASES, DOCUMENT_RULES, FORMATS, WITH_IDS, Format, Reading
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
        _require_one_of("format", reading.format, ["auto", *FORMATS, *ALIASES])
        _require_one_of("rule for documents", reading.documents, DOCUMENT_RULES)
        self.path, self.name, self.reading = path, str(path), reading
        self._told = set() if told is None else told
        self.head, blocks = peek(inner_name(path), read_blocks(path, CorpusError))
        self._unread = [blocks]
        if reading.format == "auto":
            self.format = self._guess()
            self._refuse_unclear()
        else:
            self.format = FORMATS[ALIASES.get(reading.format, reading.format)]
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

    def text(self) -> str:
        return "".join(block for _, block in self.blocks())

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
        head = self.head
        named = [x for x in FORMATS.values() if head.name.endswith(x.suffixes)]
        asked = (x for x in named or FORMATS.values() if x.by_content and self._may_be(x))
        shown = next((x for x in asked if head.rows and x.reader.recognises(head)), None)
        if shown or named:
            return shown or named[-1]
        if self.reading.column is not None:
            return FORMATS["csv"]
        if self.reading.columns is not None:
            found = FORMATS["inline"].reader.tagging(head.words)
            return FORMATS["inline" if found and found.share > 1 / 3 else "conll"]
        return FORMATS["plain"]

    def _may_be(self, format: Format) -> bool:
        """The user's options rule out the formats that other text can look like."""
        if self.reading.column is not None:
            return format.name not in ("conll", "kaldi", "trn", "inline")
        return format.name != "conll" or self.reading.documents != "blank-lines"

    def _refuse_unclear(self) -> None:
        from flmopt.corpus.formats import unclear  # it asks the readers, which import this module

        found = None
        if self.format.name == "plain":
            found = unclear.structure(self.head, self.reading)
        elif self.format.name == "kaldi" and unclear.partly_tagged(self.head):
            found = "both ids and tags"
        if found:
            raise CorpusError(
                f"{self.name}: seems to have {found}. flmopt cannot tell its format. Name one with "
                "--format, or save only its sentences. --format plain reads all of it as words."
            )

    def _check_options(self) -> None:
        kind, column = self.format.name, self.reading.column
        if column is not None and not self.format.has_columns:
            raise CorpusError(
                f"{self.name}: {kind} text has no column '{column}'. Leave --column out."
            )
        if self.reading.columns is not None and self.format.has_columns:
            raise CorpusError(
                f"{self.name}: --columns names the tags of a token, which {kind} text lacks. To "
                "choose its text, use --column."
            )
        if self.reading.documents == "ids" and kind not in (*WITH_IDS, "conllu"):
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
