"""Counting or scoring a large text one part at a time.

While a table is counted, each of its columns needs several numbers for each event. A part is the
events with one range of values in the table's first column. Ids are ranks in sorted order, so the
parts' tries follow one another in the whole trie, and only the finished tables are ever whole.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import TRAIN, WORD
from flmopt.kernels import Ints
from flmopt.lm.counts import Pattern, StoredCounts, Table, TrainingCounts, text_of
from flmopt.lm.events import TRIGGER, Events, Parent
from flmopt.lm.memo import release_memory
from flmopt.lm.trie import Level
from flmopt.threads import cores, thread_map

Key = TypeVar("Key")
Value = TypeVar("Value")

LARGE_TEXT = 1 << 20  # events. A smaller text is counted whole.
PART = 1 << 18  # events, unless one value has more
_MOST_PARTS = 255  # so that a byte holds an event's part, and the next number means none
_PART_BYTES = 100  # of the cache, for each event
SCORED_PART = 1 << 16  # events
_MOST_SCORED_PARTS = 8  # each reads the tables' counts of counts again
_MOST_THREADS = 8  # each holds a part
_RELEASE_EVERY = 4  # parts. The growing tables leave holes in the heap.
_LARGE = 255  # a byte that stands for this number or a larger one


def count_tables(source: TrainingCounts, tables: Sequence[Table], jobs: int | None) -> StoredCounts:
    """These tables and their levels."""
    if len(source.events) <= LARGE_TEXT:
        return StoredCounts.take(source, tables, jobs)
    release_memory()
    divided = sorted(filter(_is_divisible, dict.fromkeys(tables)), key=lambda x: x.pattern)
    whole = StoredCounts.take(source, [x for x in tables if not _is_divisible(x)], jobs)
    levels, counts = defaultdict[Pattern, _GrowingLevel](_GrowingLevel), dict[Table, _Narrow]()

    def append(part: StoredCounts) -> None:
        for pattern, level in part.levels.items():
            levels[pattern].extend(level)
        for table, own in part.tables.items():
            counts.setdefault(table, _Narrow()).extend(own)

    for _, alike in groupby(divided, lambda table: table.pattern[0]):
        _count_in_parts(source, list(alike), append, jobs)
        release_memory()
    later = {pattern: partial(own.widened, len(pattern) == 1) for pattern, own in levels.items()}
    return StoredCounts(
        _OnFirstUse({**later, **whole.levels}),
        _OnFirstUse({**{table: own.widened for table, own in counts.items()}, **whole.tables}),
        {},
    )


def by_previous_word(events: Events) -> Iterator[NDArray[np.intp]]:
    """Groups of events that reach different contexts of an n-gram, so each reads little of it."""
    if len(events) <= SCORED_PART:
        return iter([np.arange(len(events))])
    part_of, parts = _divide(events, Parent(WORD, 1), SCORED_PART, _MOST_SCORED_PARTS)
    return filter(len, (np.flatnonzero(part_of == part) for part in range(parts)))


def _is_divisible(table: Table) -> bool:
    """A trigger gives each event several values, and other texts have events of their own."""
    return text_of(table.pattern) == TRAIN and all(p.factor != TRIGGER for p in table.pattern)


def _count_in_parts(
    source: TrainingCounts,
    tables: list[Table],
    append: Callable[[StoredCounts], None],
    jobs: int | None,
) -> None:
    """Append each part in turn. The tables start with one column, which their sources have too."""
    part_of, parts = _divide(source.events, tables[0].pattern[0], PART, _MOST_PARTS)
    threads = min(jobs or cores(), _MOST_THREADS)
    turns = [threading.Event() for _ in range(parts + 1)]
    turns[0].set()

    def count(part: int) -> StoredCounts:
        rows = np.flatnonzero(part_of == part)
        return StoredCounts.take(source.part(rows, _PART_BYTES * max(len(rows), PART)), tables, 1)

    def in_turn(part: int) -> None:
        try:
            counted = early.pop(part, None) or count(part)
            turns[part].wait()
            append(counted)
            if part % _RELEASE_EVERY == 0:
                release_memory()
        finally:
            turns[part + 1].set()

    # A frequent value, such as <s>, makes a large part. There is most room for it at the start.
    large = [part for part in range(parts) if np.count_nonzero(part_of == part) > 2 * PART]
    early = dict(zip(large, thread_map(count, large, threads), strict=True))
    thread_map(in_turn, range(parts), threads)


def _divide(events: Events, first: Parent, part: int, most: int) -> tuple[NDArray[np.uint8], int]:
    """Each event's part, and the number of parts. An event without a value has none."""

    def shifted() -> Iterator[Ints]:  # by one, for the events without a value
        return (chunk.training_column(first) + 1 for chunk in events.chunks())

    size = events.sizes[first.factor] + 3
    totals = sum((np.bincount(x, minlength=size) for x in shifted()), np.zeros(size, int))[1:]
    before = np.cumsum(totals) - totals
    step = max(part, len(events) // most + 1)
    used, by_value = np.unique(before // step, return_inverse=True)
    by_value = np.append(most, by_value).astype(np.uint8)
    return np.concatenate([by_value[x] for x in shifted()]), len(used)


class _Narrow:
    """Numbers that are nearly all small, in one byte each."""

    def __init__(self) -> None:
        self._small, self._large = bytearray(), bytearray()

    def extend(self, numbers: Ints) -> None:
        self._small += np.minimum(numbers, _LARGE).astype(np.uint8).data
        self._large += numbers[numbers >= _LARGE].data

    def widened(self) -> Ints:
        small = np.frombuffer(self._small, np.uint8)
        numbers = small.astype(np.int32)
        numbers[small == _LARGE] = np.frombuffer(self._large, np.int32)
        return numbers


class _GrowingLevel:
    """A bytearray grows in place, where an array would be copied."""

    def __init__(self) -> None:
        self._sizes, self._values = _Narrow(), bytearray()
        self._sizes.extend(np.zeros(1, np.int32))

    def extend(self, part: Level) -> None:
        self._sizes.extend(np.diff(part.starts))
        self._values += part.values.data

    def widened(self, is_root: bool) -> Level:
        """Each part has its own root, and they become one."""
        starts = self._sizes.widened()
        np.cumsum(starts, dtype=np.int32, out=starts)
        return Level(starts[[0, -1]] if is_root else starts, np.frombuffer(self._values, np.int32))


class _OnFirstUse(Mapping[Key, Value]):
    """Its values may be functions, which give way to their results.

    So the tables grow to their full size only once the training text has been let go.
    """

    def __init__(self, values: Mapping[Key, Value | Callable[[], Value]]) -> None:
        self._values = dict(values)

    def __getitem__(self, key: Key) -> Value:
        if callable(value := self._values[key]):
            value = self._values[key] = value()
            release_memory()
        return value

    def __iter__(self) -> Iterator[Key]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)
