"""A node's counts: taken from training events on demand, or kept in a model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Ints, kernel
from flmopt.lm import trie
from flmopt.lm.cache import Cache
from flmopt.lm.events import ABSENT, MAX_LAG, Events, Parent
from flmopt.lm.trie import Level

Path = tuple[Parent, ...]


def pair_path(parents: Iterable[Parent], child: str) -> Path:
    """The one order in which a node's columns are numbered. Near lags first share the most."""
    ordered = sorted(parents, key=lambda parent: (parent.lag or MAX_LAG + 1, parent.factor))
    return (*ordered, Parent(child, 0))


class Table(NamedTuple):
    """All that a node's counts depend on.

    With a `source`, a pair's count is the number of the source's distinct pairs that project onto
    it. Raw counts are added where the parent `quirk` is <s>, as in SRILM, or with `orphans` for
    the events that the source cannot count, such as the n-grams that start with the only <s>.
    """

    path: Path
    source: Path | None = None
    quirk: Parent | None = None
    orphans: bool = False


class Counts(Protocol):
    def level(self, path: Path) -> Level: ...

    def counts(self, table: Table) -> Ints:
        """One count for each pair of `level(table.path)`."""
        ...


@dataclass(frozen=True)
class StoredCounts:
    """The tables of one model. They do not hold the training text."""

    levels: Mapping[Path, Level]
    tables: Mapping[Table, Ints]

    @classmethod
    def take(cls, source: Counts, tables: Iterable[Table]) -> "StoredCounts":
        levels, counts = {}, {}
        for table in tables:
            for path in prefixes(table.path):
                if path not in levels:
                    levels[path] = source.level(path)
            counts[table] = source.counts(table)
        return cls(levels, counts)

    def level(self, path: Path) -> Level:
        return self.levels[path]

    def counts(self, table: Table) -> Ints:
        return self.tables[table]


def prefixes(path: Path) -> list[Path]:
    return [path[: n + 1] for n in range(len(path))]


class _Numbering(NamedTuple):
    level: Level
    ids: Ints  # for each training event
    example: Ints  # a training event for each id


class TrainingCounts:
    """Counts any table of a training text, and shares the work between tables."""

    def __init__(self, events: Events, cache: Cache) -> None:
        self.events = events
        self._cache = cache

    def level(self, path: Path) -> Level:
        return self._cache.get(self._number, path).level

    def counts(self, table: Table) -> Ints:
        return self._cache.get(self._count, table)

    def _sorted_column(self, key: tuple[Parent, int]) -> tuple[Ints, Ints, Ints]:
        parent, rows = key
        # As in SRILM, unknown values in the history count as one value that no query matches.
        size = self.events.sizes[parent.factor]
        column = self.events.column(parent, unknown=size + 1 if parent.lag else ABSENT)
        column = np.resize(column, rows) if rows > len(column) else column
        return column, *trie.sort_rows(column, size + 2)

    def _number(self, path: Path) -> _Numbering:
        above = self._cache.get(self._number, path[:-1]) if len(path) > 1 else None
        key = path[-1], len(above.ids if above else self.events)
        column = self._cache.get(self._sorted_column, key)
        prefix = (above.ids, len(above.example)) if above else (np.zeros_like(column[0]), 1)
        starts, values, ids, example = trie.extend(*prefix, *column)
        return _Numbering(Level(starts, values), ids, example)

    def _count(self, table: Table) -> Ints:
        own = self._cache.get(self._number, table.path)
        counts = np.zeros(len(own.example), np.int32)
        if table.source is None:
            _add_where(counts, own.ids, own.ids, 0, len(counts))
            return counts
        source = self._cache.get(self._number, self._without_redundant(table.source))
        _add_rows(counts, own.ids, source.example)
        if table.quirk:
            column = self._cache.get(self._sorted_column, (table.quirk, len(own.ids)))[0]
            begin = self.events.sizes[table.quirk.factor]
            _add_where(counts, own.ids, column, begin, begin)
        if table.orphans:
            _add_where(counts, own.ids, source.ids, -1, -1)
        return counts

    def _without_redundant(self, path: Path) -> Path:
        """A shorter path with as many distinct pairs: a word often implies its other factors."""
        lags = {lag for factor, lag in path if factor == WORD}
        return tuple(
            parent
            for parent in path
            if parent.factor == WORD
            or parent.lag not in lags
            or not self._cache.get(self._follows_word, parent.factor)
        )

    def _follows_word(self, factor: str) -> bool:
        words, values = self.events.columns[WORD], self.events.columns[factor]
        by_word = np.zeros(self.events.sizes[WORD] + 1, np.int32)
        by_word[words] = values
        return bool((by_word[words] == values).all() and (values[words >= 0] >= 0).all())


@kernel
def _add_rows(counts: Ints, ids: Ints, rows: Ints) -> None:
    for row in rows:
        if ids[row] >= 0:
            counts[ids[row]] += 1


@kernel
def _add_where(counts: Ints, ids: Ints, column: Ints, low: int, high: int) -> None:
    for row in range(len(ids)):
        if low <= column[row] <= high and ids[row] >= 0:
            counts[np.uint32(ids[row])] += 1
