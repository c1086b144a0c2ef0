"""Finding what a document has had so far: the earlier places where some parents were the same."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Ints, kernel
from flmopt.lm import trie
from flmopt.lm.events import ABSENT, Events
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
