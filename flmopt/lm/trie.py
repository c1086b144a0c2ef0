"""Numbering tuples of values, one column at a time.

A tuple's id is its rank in sorted order, so ids depend on the data alone. Contexts are such
tuples, and so are (context, child value) pairs.
"""

from typing import NamedTuple

import numpy as np

from flmopt.kernels import Ints, kernel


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
    """Number (prefix, value) in linear time, given `sort_rows` of the column.

    Returns the new level's two arrays, each row's id or -1, and one row for each id.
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


@kernel
def find(starts: Ints, values: Ints, prefix: Ints, column: Ints) -> Ints:
    """The id of each (prefix, value) in a level, or -1."""
    ids = np.full(len(prefix), -1, np.int32)
    for i in range(len(prefix)):
        if prefix[i] < 0:
            continue
        low = np.int64(starts[prefix[i]])
        size = starts[prefix[i] + 1] - low
        while size > 1:
            half = size >> 1
            low += half * (values[np.uint64(low + half)] <= column[i])
            size -= half
        if size and values[low] == column[i]:
            ids[i] = low
    return ids
