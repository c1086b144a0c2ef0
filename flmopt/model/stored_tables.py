"""A model's tables in its file: one array of packed bits, and a directory of what lies in it."""

import os
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np

from flmopt.kernels import Ints
from flmopt.lm import trie
from flmopt.lm.counts import Counts, NamedArrays, Pattern, StoredCounts, Table, prefixes
from flmopt.lm.memo import Memo
from flmopt.lm.trie import Level
from flmopt.model import packing
from flmopt.model.archive import DECODED, check
from flmopt.model.encoder import Encoder
from flmopt.model.packing import SPARE, Grouped, Words
from flmopt.model.table_layout import (
    IMPLIED,
    NO_REFERENCE,
    Layout,
    choices,
    counts_name,
    level_name,
    room_to_group,
    shared_table,
    value_limit,
    words_of,
)
from flmopt.threads import thread_map

TABLES = "tables"
NUMBER_BYTES = 4  # once decoded
_MOST_THREADS = 4  # beyond these, the speed of memory is the limit


def words_for(bits: int) -> int:
    return -(-bits // 64)


def level_numbers(level: Level) -> int:
    return len(level.starts) + len(level.values)


def write_tables(
    counts: StoredCounts, tables: Sequence[Table], encoder: Encoder
) -> tuple[dict[str, Any], NamedArrays]:
    """The directory, and the arrays."""
    counts = _with_shared_tables(counts, tables, encoder)
    layout = Layout(counts, encoder)
    plan = layout.plan(layout.entries(tables))
    ways = {node.pattern: way for node, way in plan.levels.items()}
    stored = [entry.table for entry in plan.counts]
    by_level = _map(lambda pattern: _pack_level(counts, pattern, ways[pattern], encoder), [*ways])
    by_table = _map(lambda table: _pack_numbers(counts.counts(table)), stored)
    directory = {
        "levels": {
            level_name(pattern): [way, len(counts.level(pattern).values), *map(len, codes)]
            for (pattern, way), codes in zip(ways.items(), by_level, strict=True)
        },
        "counts": dict(zip(map(counts_name, stored), map(len, by_table), strict=True)),
    }
    numbers = sum(level_numbers(counts.level(pattern)) for pattern in ways)
    numbers += sum(len(counts.counts(entry.table)) for entry in (*plan.counts, *plan.grouped))
    numbers += sum(level_numbers(counts.level(entry.table.pattern)) for entry in plan.grouped)
    codes = [*(code for pair in by_level for code in pair), *by_table, np.zeros(SPARE, np.uint64)]
    return directory, {TABLES: np.concatenate(codes), DECODED: np.array([NUMBER_BYTES * numbers])}


def read_tables(
    directory: dict[str, Any], arrays: NamedArrays, tables: Sequence[Table], encoder: Encoder
) -> tuple[dict[Pattern, Level], dict[Table, Ints]]:
    """Kernels do not check their indices, so every bound is checked here."""
    reader = _Reader(directory, arrays, tables, encoder)
    _map(lambda family: list(map(reader.counts, family)), reader.families(tables))
    counts = {table: reader.counts(table) for table in tables}
    patterns = {pattern for table in tables for pattern in prefixes(table.pattern)}
    return {pattern: reader.level(pattern) for pattern in sorted(patterns)}, counts


def _map(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    """`threads.cores` would import joblib, which takes longer than opening most models."""
    return thread_map(function, items, min(os.cpu_count() or 1, _MOST_THREADS))


def _with_shared_tables(
    counts: StoredCounts, tables: Sequence[Table], encoder: Encoder
) -> StoredCounts:
    """The counts, and each table (context, word) that is stored in place of some of them."""

    def ungroup(table: Table) -> tuple[Level, Ints]:
        classes, words = counts.level(table.pattern[:-1]), counts.level(table.pattern)
        contexts = _owners(words.starts.take(classes.starts))
        level, _, places = trie.number(contexts, len(classes.starts) - 1, words.values)
        return level, counts.counts(table).take(places)

    shared = {stored: table for table in tables if (stored := shared_table(table, encoder))}
    missing = {stored: table for stored, table in shared.items() if stored not in counts.tables}
    levels, by_table = dict(counts.levels), dict(counts.tables)
    for stored, (level, own) in zip(missing, _map(ungroup, [*missing.values()]), strict=True):
        levels[stored.pattern], by_table[stored] = level, own
    return StoredCounts(levels, by_table, {})


def _owners(starts: Ints) -> Ints:
    return np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))


def _pack_numbers(numbers: Ints) -> Words:
    words = np.zeros(words_for(packing.numbers_bits(numbers)) + SPARE, np.uint64)
    packing.pack_numbers(numbers, words)
    return words[:-SPARE]


def _pack_level(counts: Counts, pattern: Pattern, way: int, encoder: Encoder) -> list[Words]:
    """The codes of its contexts' sizes and of its values."""
    if way == IMPLIED:
        return [np.zeros(0, np.uint64)] * 2
    (starts, values), offered = counts.level(pattern), choices(counts.level, pattern, way, encoder)
    sizes = _pack_numbers(np.diff(starts))
    words = np.zeros(words_for(packing.values_bits(starts, offered)) + SPARE, np.uint64)
    check(packing.pack_values(starts, values, offered, value_limit(pattern, encoder), words))
    return [sizes, words[:-SPARE]]


class _Listed(NamedTuple):
    """A level in the directory."""

    way: int
    length: int
    sizes: Words
    values: Words


class _Reader:
    """Decodes each level and table once, when a thread first needs it."""

    def __init__(
        self,
        directory: dict[str, Any],
        arrays: NamedArrays,
        tables: Sequence[Table],
        encoder: Encoder,
    ) -> None:
        levels, counts, words = directory["levels"], directory["counts"], arrays[TABLES]
        lengths = [*(n for _, _, *own in levels.values() for n in own), *counts.values()]
        check(words.dtype == np.uint64 and words.shape == (sum(lengths) + SPARE,))
        check(min(lengths, default=0) >= 0)
        ends = zip(accumulate(lengths), lengths, strict=True)
        codes = (words[end - length : end + SPARE] for end, length in ends)
        self._levels = {
            name: _Listed(way, length, next(codes), next(codes))
            for name, (way, length, _, _) in levels.items()
        }
        self._codes = dict(zip(counts, codes, strict=True))
        self._shared = {x: stored for x in tables if (stored := shared_table(x, encoder))}
        self._within = {table.pattern[:-1]: table for table in self._shared}
        # One large array gets huge pages from the system, which saves most page faults.
        self._free = np.empty(arrays[DECODED].item() // NUMBER_BYTES, np.int32)
        self._encoder, self._lock = encoder, threading.Lock()
        self._once = Memo(sys.maxsize).get

    def level(self, pattern: Pattern) -> Level:
        return self._once(self._level, pattern)

    def families(self, tables: Sequence[Table]) -> list[list[Table]]:
        """The tables whose contexts start alike, the largest family first.

        A family shares most levels, so threads that each take one seldom wait for each other.
        """
        families, pairs = defaultdict[Pattern, list[Table]](list), Counter[Pattern]()
        for table in tables:
            start = tuple(parent for parent in table.pattern[:2] if parent.lag)
            families[start].append(table)
            pairs[start] += self._levels[level_name(self._shared.get(table, table).pattern)].length
        return [families[start] for start, _ in pairs.most_common()]

    def counts(self, table: Table) -> Ints:
        if table in self._shared:
            counts = self._once(self._grouped, table).counts
            check(len(counts) == len(self.level(table.pattern).values))
            return counts
        return self._once(self._counts, table)

    def _room(self, length: int) -> Ints:
        with self._lock:
            check(0 <= length <= min(len(self._free), 2**31 - 1))
            room, self._free = self._free[:length], self._free[length:]
        return room

    def _counts(self, table: Table) -> Ints:
        counts = self._room(len(self.level(table.pattern).values))
        check(packing.unpack_numbers(self._codes[counts_name(table)], counts))
        return counts

    def _level(self, pattern: Pattern) -> Level:
        if not (listed := self._levels.get(level_name(pattern))):
            return self._words_within(pattern)
        if listed.way == IMPLIED:
            return self._classes(pattern, listed.length)
        check(listed.way in range(NO_REFERENCE, len(pattern) - 1))
        offered = choices(self.level, pattern, listed.way, self._encoder)
        level = Level(self._room(int(offered.contexts[-1]) + 1), self._room(listed.length))
        check(packing.unpack_numbers(listed.sizes, level.starts[1:]))
        check(packing.unpack_values(listed.values, offered, *level))
        return level

    def _grouped(self, table: Table) -> Grouped:
        starts, words = self.level(self._shared[table].pattern)
        counts, classes = self._once(self._counts, self._shared[table]), table.pattern[:-1]
        listed = self._levels[level_name(classes)]
        into = room_to_group(starts, words)
        if listed.way == IMPLIED and self._within[classes] == table:
            lengths = len(starts), listed.length, listed.length + 1, len(words), len(words)
            into = Grouped(*map(self._room, lengths))
        else:
            into = into._replace(words=self._room(len(words)), counts=self._room(len(words)))
        return self._group(classes, Level(starts, words), counts, into)

    def _group(self, pattern: Pattern, level: Level, counts: Ints, into: Grouped) -> Grouped:
        class_of = self._encoder.classes[pattern[-1].factor]
        check(pattern[-1].lag == 0 and class_of.min() >= 0)
        pairs = packing.group(*level, counts, class_of, value_limit(pattern, self._encoder), into)
        check(pairs >= 0)
        return into._replace(
            classes=into.classes[:pairs], word_starts=into.word_starts[: pairs + 1]
        )

    def _classes(self, pattern: Pattern, length: int) -> Level:
        """The level (context, class) that (context, word) implies."""
        if table := self._within.get(pattern):
            grouped = self._once(self._grouped, table)
        else:
            check(pattern != words_of(pattern))
            level = self.level(words_of(pattern))
            into = room_to_group(*level)._replace(
                class_starts=self._room(len(level.starts)), classes=self._room(length)
            )
            check(length <= len(level.values))
            grouped = self._group(pattern, level, level.values, into)
        return Level(grouped.class_starts, grouped.classes)

    def _words_within(self, pattern: Pattern) -> Level:
        """The level (context, class, word). A class has no words if only unknown ones had it."""
        grouped = self._once(self._grouped, self._within[pattern[:-1]])
        classes = self.level(pattern[:-1])
        if classes.values is grouped.classes:
            return Level(grouped.word_starts, grouped.words)
        ids = trie.find(*classes, _owners(grouped.class_starts), grouped.classes)
        check(ids.min(initial=0) >= 0)
        starts = self._room(len(classes.values) + 1)
        starts.fill(0)
        starts[ids + 1] = np.diff(grouped.word_starts)
        return Level(np.cumsum(starts, out=starts), grouped.words)
