"""Finding what a document has had so far: the earlier places where some parents were the same."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Ints, kernel
from flmopt.lm import trie
from flmopt.lm.events import ABSENT, Events, Parent
from flmopt.lm.marks import Parents
from flmopt.lm.queries import Queries

MAX_DOCUMENT_LAG = 2000  # tokens that are remembered


class Matches(NamedTuple):
    """For each event, the earlier positions of its document at which some parents were the same."""

    positions: Ints  # ascending among those that match each other
    first: Ints  # event i has positions[first[i]:stop[i]]
    stop: Ints


def matches(queries: Queries, parents: Parents) -> Matches:
    """A parent at lag 0 is the event's target, or a class of it."""

    def document_matches(parents: Parents) -> Matches:
        events = queries.events
        text = whole_text(events)
        in_text, asked, size = np.zeros(len(text), np.int32), np.zeros(len(events), np.int32), 1
        in_text[text.columns[WORD] == ABSENT] = ABSENT  # a cache must not give these any mass
        for parent in parents:
            level, in_text, _ = trie.number(in_text, size, text.column(parent))
            asked, size = trie.find(*level, asked, events.column(parent)), len(level.values)
        positions, bounds = trie.sort_rows(in_text, size)
        return Matches(positions, *_spans(positions, bounds, asked, events.rows, reach_of(events)))

    return queries.memo.get(document_matches, parents)


class Scanner:
    """`matches` for a few events, for which reading the document costs less than sorting it."""

    def __init__(self, events: Events) -> None:
        self.events, self.reach = events, reach_of(events)
        self.kept: dict[Hashable, Any] = {}  # what components have made of the matches
        self._text = whole_text(events)
        self._columns: dict[Parent, tuple[Ints, Ints]] = {}
        self._matches = {Parents(): Matches(*_known(events.columns[WORD], events.rows, self.reach))}

    def matches(self, parents: Parents) -> Matches:
        if parents not in self._matches:
            if (last := parents[-1]) not in self._columns:
                self._columns[last] = self._text.column(last), self.events.column(last)
            wider = self.matches(parents[:-1])
            self._matches[parents] = Matches(*_narrow(*wider, *self._columns[last]))
        return self._matches[parents]


def reach_of(events: Events) -> Ints:
    """How many earlier tokens each event remembers.

    A document's first sentence has none, so a sentence that stands alone gets no document context.
    """
    reach = np.minimum(events.document_offsets[events.rows], MAX_DOCUMENT_LAG)
    return np.where(reach > events.offsets[events.rows], reach, 0)


def whole_text(events: Events) -> Events:
    """Every position, with the text's own values."""
    return replace(events, rows=np.arange(len(events.offsets), dtype=np.int32), targets={})


@kernel
def _spans(positions: Ints, bounds: Ints, keys: Ints, rows: Ints, reach: Ints) -> tuple[Ints, Ints]:
    """Among the positions of each event's key, those that lie up to `reach` before its row."""
    first, stop = np.zeros(len(rows), np.int32), np.zeros(len(rows), np.int32)
    for i, key in enumerate(keys):
        if key >= 0:
            stop[i] = _bisect(positions, bounds[key], bounds[key + 1], rows[i])
            low = max(bounds[key], stop[i] - reach[i])
            first[i] = _bisect(positions, low, stop[i], rows[i] - reach[i])
    return first, stop


@kernel
def _bisect(ascending: Ints, low: int, high: int, value: int) -> int:
    """The first index from `low` to `high` whose entry is not below the value."""
    while low < high:
        middle = (low + high) >> 1
        below = ascending[np.uint64(middle)] < value
        low, high = (middle + 1, high) if below else (low, middle)
    return low


@kernel
def _known(words: Ints, rows: Ints, reach: Ints) -> tuple[Ints, Ints, Ints]:
    """The matches of no parents: the known words within each event's reach."""
    positions, bounds = np.empty(reach.sum(), np.int32), np.zeros(len(rows) + 1, np.int32)
    size = np.uint64(0)
    for i, row in enumerate(rows):
        for position in range(row - reach[i], row):
            positions[size] = position
            size += np.uint64(words[np.uint32(position)] != ABSENT)
        bounds[i + 1] = size
    return positions[:size], bounds[:-1], bounds[1:]


@kernel
def _narrow(
    wider: Ints, first: Ints, stop: Ints, column: Ints, asked: Ints
) -> tuple[Ints, Ints, Ints]:
    """Of each event's matches, those at which the column has the value that it asks for."""
    positions, bounds = np.empty(len(wider), np.int32), np.zeros(len(asked) + 1, np.int32)
    size = np.uint64(0)
    for i, value in enumerate(asked):
        for match in range(first[i], stop[i] if value >= 0 else 0):
            position = positions[size] = wider[np.uint64(match)]
            size += np.uint64(column[np.uint32(position)] == value)
        bounds[i + 1] = size
    return positions[:size], bounds[:-1], bounds[1:]
