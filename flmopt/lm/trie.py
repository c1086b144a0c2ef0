"""Numbering tuples of values, one column at a time.

A tuple's id is its rank in sorted order, so ids depend on the data alone. Contexts are such
tuples, and so are (context, child value) pairs.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from flmopt.kernels import Floats, Ints, hold, kernel, prefetch, unowned
from flmopt.lm.stages import Batch

_LANES = 512  # the binary searches that step together

Columns = TypeVar("Columns", bound=tuple[object, ...])  # they name a level


class Level(NamedTuple):
    """The tuples that extend prefix `i` have the ids `starts[i]:starts[i + 1]`."""

    starts: Ints
    values: Ints  # each tuple's last value, ascending within a prefix


@kernel
def sort_rows(column: Ints, size: int) -> tuple[Ints, Ints]:
    """The rows that have a value, by ascending value, and where each value's rows start."""
    starts = np.zeros(size + 2, np.int32)
    for value in column:
        if value >= 0:
            starts[value + 2] += 1
    for value in range(size):
        starts[value + 2] += starts[value + 1]
    rows = np.empty(starts[-1], np.int32)
    for row, value in enumerate(column):
        if value >= 0:
            rows[starts[value + 1]] = row
            starts[value + 1] += 1
    return rows, starts[:-1]


@kernel
def extend(
    prefix: Ints, prefixes: int, column: Ints, rows: Ints, bounds: Ints
) -> tuple[Ints, Ints, Ints, Ints]:
    """Number the (prefix, value) of each row in linear time.

    `prefix` has each row's id among the `prefixes` shorter tuples, and `column` its value; either
    may be -1. `rows` and `bounds` are `sort_rows` of the column. Returns the new level's `starts`
    and `values`, each row's id or -1, and one row for each id.
    """
    state = np.full((prefixes + 1, 2), -1, np.int32)  # a prefix's latest value, and that one's rank
    ids = np.empty(len(prefix), np.int32)
    for value in range(len(bounds) - 1):
        for row in rows[bounds[value] : bounds[value + 1]]:
            slot = np.uint32(prefix[np.uint32(row)] + 1)
            rank = state[slot, 1] + (state[slot, 0] != value)
            state[slot, 0], state[slot, 1] = value, rank
            ids[np.uint32(row)] = rank
    starts = np.zeros(prefixes + 1, np.int32)
    for i in range(prefixes):
        starts[i + 1] = starts[i] + state[i + 1, 1] + 1
    example = np.empty(starts[-1], np.int32)
    for row in range(len(prefix)):
        if (prefix[row] | column[row]) < 0:
            ids[row] = -1
        else:
            ids[row] += starts[np.uint32(prefix[row])]
            example[np.uint32(ids[row])] = row
    values = np.empty(len(example), np.int32)
    for i in range(len(example)):
        values[i] = column[np.uint32(example[i])]
    return starts, values, ids, example


def number(prefix: Ints, prefixes: int, column: Ints) -> tuple[Level, Ints, Ints]:
    """`extend`, for a column that is used once: the level, each row's id, and a row for each id."""
    rows, bounds = sort_rows(column, int(column.max(initial=0)) + 1)
    starts, values, ids, example = extend(prefix, prefixes, column, rows, bounds)
    return Level(starts, values), ids, example


@kernel
def find(starts: Ints, values: Ints, prefix: Ints, column: Ints) -> Ints:
    """The id of each (prefix, value) in a level, or -1. `starts` and `values` are the level's."""
    ids = np.empty(len(prefix), np.int32)
    _search(starts, values, prefix, column, ids, np.empty((3, _LANES), np.int64))
    return ids


@kernel
def _search(
    starts: Ints, values: Ints, prefix: Ints, column: Ints, ids: Ints, lanes: NDArray[np.int64]
) -> None:
    """Fill `ids` for `find`. Each lane searches `sizes` places from `lows`, for one row.

    Many binary searches step together and without branches, so that their reads overlap.
    """
    for row in range(len(ids)):
        ids[row] = -1
    rows, lows, sizes = lanes[0], lanes[1], lanes[2]
    for first in range(0, len(prefix) if len(values) else 0, _LANES):
        asked = active = 0
        for row in range(first, min(first + _LANES, len(prefix))):
            rows[np.uint64(asked)] = row
            asked += (prefix[np.uint64(row)] | column[np.uint64(row)]) >= 0
            prefetch(starts, prefix[np.uint64(row)])
        for i in range(asked):
            prefetch(values, starts[np.uint32(prefix[np.uint64(rows[i])] + 1)] - 1)
        for i in range(asked):
            at, lane = np.uint64(rows[i]), np.uint64(active)
            start, stop = starts[np.uint32(prefix[at])], starts[np.uint32(prefix[at] + 1)]
            # Values are distinct and ascending, so a nearly full range leaves few places to look.
            low = max(start, stop - 1 - values[np.uint64(max(stop - 1, 0))] + column[at])
            rows[lane], lows[lane], sizes[lane] = at, low, min(stop, start + column[at] + 1) - low
            prefetch(values, low + (sizes[lane] >> 1))
            active += sizes[lane] > 0
        while active:
            asked, active = active, 0
            for i in range(asked):
                at, lane, half = np.uint64(rows[i]), np.uint64(active), sizes[i] >> 1
                excess = values[np.uint64(lows[i] + half)] - column[at]
                right = excess >> 63  # all ones if the value lies right of the middle
                ids[at] = (lows[i] + half) | right | (-excess >> 63)
                low, size = lows[i] + ((half + 1) & right), half + (((sizes[i] & 1) - 1) & right)
                rows[lane], lows[lane], sizes[lane] = at, low, size
                prefetch(values, low + (size >> 1))
                active += (size > 0) & (excess != 0)


class Forest(NamedTuple):
    """Many levels as one, so that the searches of a single event can step together too."""

    starts: Ints
    values: Ints
    searches: Ints  # the rows of its id, prefix and value; where its starts and values begin
    depths: Ints  # searches[depths[i]:depths[i + 1]] depend only on those before them


def forest_of(
    searches: Sequence[tuple[Columns, tuple[int, int, int]]], level: Callable[[Columns], Level]
) -> Forest:
    """A search has the path to its level, and the rows of its id, its prefix and its value."""
    searches = sorted(searches, key=lambda search: len(search[0]))
    origins, starts, values, origin = {}, [], [], (0, 0)
    for path in dict.fromkeys(path for path, _ in searches):
        own, origins[path] = level(path), origin
        starts.append(own.starts + origin[1])
        values.append(own.values)
        origin = origin[0] + len(own.starts), origin[1] + len(own.values)
    lines = np.array([(*rows, *origins[path]) for path, rows in searches], np.int32)
    depths = np.cumsum(np.bincount([len(path) for path, _ in searches]), dtype=np.int32)
    return Forest(np.concatenate(starts), np.concatenate(values), lines, depths)


@kernel
def descend(forest: Sequence[Forest], batch: Batch, _: Floats) -> None:
    """The stage that fills each search's row of `found`."""
    (starts, values, searches, depths), found = forest[0], batch.found
    events = found.shape[1]
    room, lanes = np.empty((3, len(searches) * events), np.int32), np.empty((3, _LANES), np.int64)
    for depth in range(len(depths) - 1):
        first, count = depths[depth], depths[depth + 1] - depths[depth]
        own_room, size = unowned(room), count * events
        prefix, column, ids = own_room[0, :size], own_room[1, :size], own_room[2, :size]
        for k in range(count):
            above, value, origin = (
                searches[first + k, 1],
                searches[first + k, 2],
                searches[first + k, 3],
            )
            for i in range(events):
                own, at = found[np.uint32(above), i], np.uint64(k * events + i)
                prefix[at], column[at] = (
                    own + origin if own >= 0 else -1,
                    found[np.uint32(value), i],
                )
        _search(starts, values, prefix, column, ids, unowned(lanes))
        for k in range(count):
            row, origin = np.uint32(searches[first + k, 0]), searches[first + k, 4]
            for i in range(events):
                found[row, i] = max(ids[np.uint64(k * events + i)] - origin, -1)
    hold((room, lanes))
