"""Reading and writing ARPA files."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from flmopt.arguments import checked
from flmopt.corpus.corpus import BEGIN, END, UNKNOWN
from flmopt.errors import ModelError
from flmopt.files import PathLike, read_blocks, read_lines, write_bytes
from flmopt.lm.events import END_NUMBER
from flmopt.model.arpa.model import MAX_ORDER, ArpaModel, Grams
from flmopt.model.arpa.plain import read_plain
from flmopt.model.arpa.rows import Longs, Words, format_rows, hash_table, joined, parse_rows
from flmopt.model.arpa.spellings import number_words
from flmopt.threads import thread_map

_PREAMBLE = 100  # lines in which `\data\` must come
_HEADING = re.compile(r"^[^\S\n]*+(\\.*\n)", re.MULTILINE)
_ROWS, _BATCH = 20_000, 16  # the lines that a thread formats at a time, and the parts in memory

log = logging.getLogger("flmopt")

Piece = tuple[int, bytes]  # some lines, after the number of the first


def is_arpa(path: PathLike) -> bool:
    """Raises for a file that is not text."""
    lines = islice(read_lines(path, ModelError), _PREAMBLE)
    return any(line.strip() == "\\data\\" for _, line in lines)


@checked
def read_arpa(path: PathLike, unk: bool = False) -> ArpaModel:
    """Unknown words are skipped, as elsewhere, unless `unk` gives them the file's `<unk>`."""
    sections = _Sections(path)
    sizes, first = sections.sizes(), list(sections.pieces())
    words = number_words([text for _, text in first], unk)
    table = hash_table(words.numbers)
    grams = [sections.grams(iter(first), 1, sizes[0], table)]
    if not (grams[0].words == END_NUMBER).any():
        raise ModelError(f"{path}: has no {END}, so sentences cannot end. Train it with one.")
    if unk and not words.numbering.rules.unk:
        log.warning("%s has no %s, so unknown words are skipped.", path, UNKNOWN)
    grams += read_plain(path, sections.take_start(), sizes[1:], table) or (
        sections.grams(sections.pieces(), order, size, table)
        for order, size in enumerate(sizes[1:], 2)
    )
    model = ArpaModel.of(words.numbering, grams, words.next_spelling)
    return model.with_unknown_inside() if model.has_unknown_outside else model


def write_grams(
    path: PathLike, vocabulary: Sequence[str], grams: Sequence[Grams], unknown: float
) -> None:
    """Write an ARPA file from the n-grams of each order, unigrams first.

    `unknown` is the log probability of `<unk>`, if the vocabulary lacks it.
    """
    if spaced := [word for word in vocabulary if len(word.split()) != 1]:
        raise ModelError(f"ARPA cannot hold the word '{spaced[0]}'. Join its parts, and retrain.")
    names = Words.of([word.encode() for word in (*vocabulary, BEGIN)])
    lacks_unknown = UNKNOWN not in vocabulary  # decoders expect it among the unigrams

    def pieces() -> Iterator[bytes]:
        yield b"\\data\\\n"
        for order, own in enumerate(grams, 1):
            added = 1 if order == 1 and lacks_unknown else 0
            yield b"ngram %d=%d\n" % (order, len(own.words) + added)
        for order, own in enumerate(grams, 1):
            yield b"\n\\%d-grams:\n" % order
            if order == 1 and lacks_unknown:
                yield f"{unknown:.6f}\t{UNKNOWN}\n".encode()
            yield from _lines(names, own)
        yield b"\n\\end\\\n"

    write_bytes(path, pieces())


def _lines(names: Words, grams: Grams) -> Iterator[bytes]:
    def part(low: int) -> bytes:
        rows = slice(low, low + _ROWS)
        return format_rows(names, grams.words[rows], grams.logprobs[rows], grams.backoffs[rows])

    lows = iter(range(0, len(grams.words), _ROWS))
    while batch := list(islice(lows, _BATCH)):
        yield from thread_map(part, batch)


class _Sections:
    """The text between the lines that start with a backslash."""

    def __init__(self, path: PathLike) -> None:
        self._path, self._parts = path, self._remembered()
        self._start: list[str] | None = []
        self._number, self._heading = 1, ""
        self._no_break_spaces = False  # whether U+00A0 parts fields. It is else a part of a word

    def pieces(self, in_header: bool = False) -> Iterator[Piece]:
        """Up to the next heading, which is then `_heading`. At the file's end that is empty."""
        self._heading = ""
        for number, text in self._parts:
            self._number = number
            if text.startswith("\\"):
                self._heading = text.strip()
                return
            if in_header and "\xa0" in text:  # so an editor put them there, and not a toolkit
                self._no_break_spaces = True
            yield number, (text.replace("\xa0", " ") if self._no_break_spaces else text).encode()

    def sizes(self) -> list[int]:
        """The number of n-grams of each order, as the header gives it."""
        next((text for _, text in self._parts if text.strip() == "\\data\\"), None)
        sizes: list[int] = []
        lines = (
            x for n, text in self.pieces(in_header=True) for x in enumerate(text.split(b"\n"), n)
        )
        for number, line in filter(lambda numbered: numbered[1].strip(), lines):
            if re.match(rb"\s*ngram\s+0x", line):
                raise ModelError(
                    f"{self._path}:{number}: this is a factored model of SRILM's, which flmopt "
                    "does not read. Train it again with `flmopt fngram-count`."
                )
            match = re.fullmatch(rb"\s*ngram\s+%d\s*=\s*(\d{1,12})\s*" % (len(sizes) + 1), line)
            if not match or len(sizes) == MAX_ORDER:
                self._number = number
                break
            sizes.append(int(match[1]))
        if sizes and self._heading == "\\1-grams:":
            return sizes
        raise ModelError(
            f"{self._path}:{self._number}: expected 'ngram N=COUNT' for each order up to "
            f"{MAX_ORDER}, then '\\1-grams:'. The file is truncated, damaged or not ARPA; write it "
            "again."
        )

    def grams(self, pieces: Iterator[Piece], order: int, size: int, table: Longs) -> Grams:
        """One order."""
        parsed = thread_map(lambda piece: (piece[0], parse_rows(piece[1], order, table)), pieces)
        faults = [number + rows.fault for number, rows in parsed if rows.fault >= 0]
        lines = sum(len(rows.words) for _, rows in parsed)
        grams = joined((rows for _, rows in parsed), order, lines)
        if grams is None or not self._heading or lines != size:
            raise ModelError(
                f"{self._path}:{min(faults, default=self._number)}: expected {size} lines of a "
                f"number, {order} words and perhaps another number. The file is truncated or "
                "damaged; write it again."
            )
        return grams

    def take_start(self) -> bytes:
        """All that has been read so far. No more is kept after this."""
        start, self._start = self._start or [], None
        return "".join(start).encode()

    def _remembered(self) -> Iterator[tuple[int, str]]:
        for number, text in self._split():
            if self._start is not None:
                self._start.append(text)
            yield number, text

    def _split(self) -> Iterator[tuple[int, str]]:
        for number, block in read_blocks(self._path, ModelError):
            *before, last = _HEADING.split(block) if "\\" in block else [block]
            for text in before:
                yield number, text
                number += text.count("\n")
            yield number, last
