"""A shortcut for an ARPA file as toolkits write it, whose bytes need no decoding.

The header and the unigrams have been read as text, with all its checks. If each later line has only
numbers and those words, it would pass the checks too. Any other file is left to the general reader.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from flmopt.files import PathLike
from flmopt.files.reading import MAX_FILE
from flmopt.lm.events import ABSENT
from flmopt.model.arpa.model import Grams
from flmopt.model.arpa.rows import Longs, Parsed, joined, parse_rows
from flmopt.threads import thread_map

_BLOCK = 1 << 18  # bytes
_BATCH = 64  # blocks that are in memory at a time


def read_plain(
    path: PathLike, start: bytes, sizes: Sequence[int], table: Longs
) -> list[Grams] | None:
    """The orders from two up, which have these sizes. `start` is the text before their lines."""
    least_bytes = sum(2 * order * size for order, size in enumerate(sizes, 2))
    with suppress(OSError):  # the general reader names the cause
        if Path(path).is_file() and least_bytes <= Path(path).stat().st_size <= MAX_FILE:
            with Path(path).open("rb") as file:
                return _orders(file, sizes, table) if file.read(len(start)) == start else None
    return None


def _orders(file: BinaryIO, sizes: Sequence[int], table: Longs) -> list[Grams] | None:
    grams = []
    for order, size in enumerate(sizes, 2):
        own = joined(_parsed(file, order, table), order, size)
        heading = b"\\%d-grams:" % (order + 1) if order <= len(sizes) else b"\\end\\"
        if own is None or file.readline(_BLOCK).rstrip() != heading:
            return None
        grams.append(own)
    return grams


def _parsed(file: BinaryIO, order: int, table: Longs) -> Iterator[Parsed]:
    """Here a word that the unigrams lack is a fault, since nothing has checked its bytes."""

    def parse(block: bytes) -> Parsed:
        rows = parse_rows(block, order, table)
        return rows._replace(fault=0) if ABSENT in rows.words else rows

    blocks = _blocks(file)
    while batch := list(islice(blocks, _BATCH)):
        yield from thread_map(parse, batch)


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    """Whole lines. The file is left at the next heading, or at a line longer than a block."""
    while block := file.read(_BLOCK):
        has_heading = b"\\" in block and (heading := (b"\n" + block).find(b"\n\\")) >= 0
        stop = heading if has_heading else block.rfind(b"\n") + 1
        file.seek(stop - len(block), 1)
        if not stop:
            return
        yield block[:stop]
