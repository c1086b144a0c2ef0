"""The start of a file, from which its format is told."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from unicodedata import normalize

Blocks = Iterator[tuple[int, str]]

NEARLY_ALL = 0.9
_LINES = 1000
_ROWS = 200
_WIDTH = 100_000  # characters of a line
_WORDS = 200  # of a row
_ROW = re.compile(r"^[^\S\n]*+[^\s#]", re.MULTILINE)


@dataclass(frozen=True)
class Head:
    name: str  # of the file, in lower case, without its folder and its compression
    lines: list[str]  # in NFC, without spaces at their ends

    @cached_property
    def rows(self) -> list[str]:
        """The first lines that are neither blank nor comments."""
        return list(islice((line for line in self.lines if line and line[0] != "#"), _ROWS))

    @cached_property
    def words(self) -> list[str]:
        """The first tokens of the first rows."""
        tokens = (row.split(None, _WORDS)[:_WORDS] for row in self.rows)
        return list(islice(chain.from_iterable(tokens), _LINES))


def peek(name: str, blocks: Blocks) -> tuple[Head, Blocks]:
    """The head, and all the blocks again, so that a pipe serves too."""
    seen = []
    for number, block in blocks:
        seen.append((number, block))
        if first := _ROW.search(block):
            before = block[: first.start()].split("\n")[:-1][-_ROWS:]
            after = block[first.start() :].split("\n", _LINES)[:-1]
            lines = [normalize("NFC", line[:_WIDTH].strip()) for line in before + after]
            return Head(name, lines), chain(seen, blocks)
    return Head(name, []), iter(seen)


def nearly_all(flags: Iterator[object]) -> bool:
    found = list(map(bool, flags))
    return bool(found) and sum(found) >= NEARLY_ALL * len(found)
