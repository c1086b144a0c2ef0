"""What the steppers of a model need to know of each step, and the stages that find it out."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import TRAIN, WORD
from flmopt.errors import ModelError
from flmopt.kernels import Floats, Ints, kernel
from flmopt.lm import trie
from flmopt.lm.counts import Counts, Pattern, text_of
from flmopt.lm.document import MAX_DOCUMENT_LAG
from flmopt.lm.events import ABSENT, END_NUMBER, MAX_LAG, TRIGGER, TRIGGERS, Events, Parent
from flmopt.lm.marks import Parents
from flmopt.lm.queries import Queries
from flmopt.lm.stages import (
    DOCUMENT_PLACES,
    FIRST_FREE_ROW,
    FOREIGN,
    PLACES,
    STOPS,
    TARGETS,
    ZEROS,
    Batch,
    Shape,
    Stage,
)

MEMO_BYTES = 200 << 20
# The columns of a line that describes a parent: its row of `found`, its factor and lag, which
# trigger it is, if any, and its values at <s> and before that.
_ROW, _FACTOR, _LAG, _NTH, _BEGIN, _BEFORE = range(6)


class Lookups:
    """Each thing that is asked for gets a row of `Batch.found`.

    Steppers that ask for the same share a row. They ask before the first step.
    """

    def __init__(self, counts: Counts, no_events: Events) -> None:
        """`no_events` has the model's factors, in the order in which a token has them."""
        self.queries = Queries(counts, no_events, MEMO_BYTES)
        self.factors = list(no_events.columns)
        self._values: dict[tuple[Parent, int], int] = {}
        self._ids: dict[tuple[Pattern, int], tuple[int, int, int]] = {}
        self._matches: dict[Parents, int] = {}
        self._columns = {WORD: 0}
        self.kept = 0  # the length of `Batch.kept`

    def value(self, parent: Parent, trigger: int = 0) -> int:
        """The row with each step's value of a parent."""
        key = parent, trigger if parent.factor == TRIGGER else 0
        return self._values.setdefault(key, self._rows)

    def ids(self, pattern: Pattern) -> list[int]:
        """The row with each step's id in a pattern, or a row for each trigger."""
        return [self._id(pattern, n) for n in range(TRIGGERS if _has_trigger(pattern) else 1)]

    def matches(self, parents: Parents) -> int:
        """The row with `first` of each step's `document.Matches`. The next row has `stop`.

        Their `positions` are `Batch.document`.
        """
        if parents:
            self.matches(parents[:-1])
            self.value(parents[-1])
            self.column(parents[-1].factor)
        return self._matches.setdefault(parents, self._rows)

    def column(self, factor: str) -> int:
        """Which of the text's columns at the start of `Batch.document` has a factor."""
        return self._columns.setdefault(factor, len(self._columns))

    def keep(self, size: int) -> int:
        """Where some numbers that depend on the state alone may start in `Batch.kept`."""
        self.kept += size
        return self.kept - size

    @property
    def reads_documents(self) -> bool:
        """If so, all steps of a batch must follow the same history."""
        return bool(self._matches)

    @cached_property
    def shape(self) -> Shape:
        room = len(self._columns) + len(self._matches) + 2 if self._matches else 0
        return Shape(len(self.factors), self._rows, room)

    @cached_property
    def stages(self) -> list[Stage]:
        """They fill `Batch.found`."""
        sizes = np.array([self.queries.events.sizes[factor] for factor in self.factors], np.int32)
        wanted = np.array([self._line(*key) for key in self._values], np.int32).reshape(-1, 6)
        stages = [Stage(_read_values, (wanted, sizes))]
        if self._ids:
            searches = [(pattern, rows) for (pattern, _), rows in self._ids.items()]
            forest = trie.forest_of(searches, self.queries.counts.level)
            stages.append(Stage(trie.descend, forest))
        if self._matches:
            stages.append(Stage(_read_document, self._document_searches(sizes)))
        return stages

    @cached_property
    def class_tokens(self) -> Ints:
        """Token k has value k of each class that is asked for, or the last one."""
        sizes = self.queries.events.sizes
        asked = [sizes[factor] for (factor, lag), _ in self._values if not lag and factor != WORD]
        last = [sizes[factor] - 1 for factor in self.factors]
        return np.minimum.outer(np.arange(max(asked, default=1)), last).astype(np.int32)

    @property
    def _rows(self) -> int:
        return FIRST_FREE_ROW + len(self._values) + len(self._ids) + 2 * len(self._matches)

    def _id(self, pattern: Pattern, trigger: int) -> int:
        if not pattern or (len(pattern) == 1 and text_of(pattern) != TRAIN):
            return ZEROS
        key = pattern, trigger if _has_trigger(pattern) else 0
        if key not in self._ids:
            prefix, value = self._id(pattern[:-1], trigger), self.value(pattern[-1], trigger)
            self._ids[key] = self._rows, prefix, value
        return self._ids[key][0]

    def _line(self, parent: Parent, trigger: int = 0) -> tuple[int, ...]:
        events, (factor, lag) = self.queries.events, parent
        nth, begin = trigger if factor == TRIGGER else -1, events.sizes[factor]
        before = begin if events.virtual_begin else ABSENT
        return self.value(parent, trigger), self.factors.index(factor), lag, nth, begin, before

    def _document_searches(self, sizes: Ints) -> "_DocumentSearches":
        contexts = [parents for parents in self._matches if parents]
        rows = [(self._matches[x], self._matches[x[:-1]], self.column(x[-1][0])) for x in contexts]
        return _DocumentSearches(
            np.array(list(map(self.factors.index, self._columns)), np.int32),
            sizes,
            self._matches[()],
            np.array(rows, np.int32).reshape(-1, 3),
            np.array([self._line(parents[-1]) for parents in contexts], np.int32).reshape(-1, 6),
        )


def joined(rows: Sequence[int], tables: Sequence[NDArray[Any]]) -> tuple[Ints, NDArray[Any]]:
    """A line for each table, and the tables one after another.

    A line has the table's row of `found`, in which each step has its id, and the table's first and
    last place.
    """
    bounds = np.cumsum([0, *map(len, tables)])
    lines = np.column_stack([rows, bounds[:-1], bounds[1:] - 1])
    return lines.astype(np.int32), np.ascontiguousarray(np.concatenate(tables))


def _has_trigger(pattern: Pattern) -> bool:
    return any(parent.factor == TRIGGER for parent in pattern)


@kernel
def _read_values(tables: Sequence[tuple[Ints, Ints]], batch: Batch, _: Floats) -> None:
    """`Events.column` for steps. `wanted` has a line for each parent."""
    (wanted, sizes), text, found = tables[0], batch.text, batch.found
    for step in range(found.shape[1]):
        stop, place, foreign = found[STOPS, step], found[PLACES, step], False
        for position in range(stop - place, stop):
            for k in range(len(sizes)):
                foreign |= text[np.uint32(position), k] >= sizes[k]
        if foreign:  # later kernels do not check their indices
            raise ModelError(FOREIGN)
        for k in range(len(wanted)):
            factor, lag, trigger = np.uint32(wanted[k, _FACTOR]), wanted[k, _LAG], wanted[k, _NTH]
            value = ABSENT
            if trigger >= 0:
                for back in range(2, min(place, MAX_LAG) + 1):
                    trigger -= text[np.uint32(stop - back), factor] >= 0
                    if trigger < 0:
                        value = text[np.uint32(stop - back), factor]
                        break
            elif lag <= place:
                value = text[np.uint32(stop - lag if lag else found[TARGETS, step]), factor]
            else:
                value = wanted[k, _BEGIN if lag == place + 1 else _BEFORE]
            found[np.uint32(wanted[k, _ROW]), step] = value


class _DocumentSearches(NamedTuple):
    factors: Ints  # whose columns are copied, the word first
    sizes: Ints  # of all factors
    known_row: int  # of the matches of no parents
    rows: Ints  # for each context: its row, that of its prefix, and its last parent's column
    parents: Ints  # the line of each context's last parent


@kernel
def _read_document(tables: Sequence[_DocumentSearches], batch: Batch, _: Floats) -> None:
    """`document.matches` for steps after one history, for which reading costs less than sorting.

    `Batch.document` gets the columns, then each token's place in its sentence, then the matches.
    """
    factors, sizes, known_row, rows, parents = tables[0]
    text, found, room = batch.text, batch.found, batch.document
    tokens, stop, foreign = len(text), found[STOPS, 0], False
    for k, factor in enumerate(factors):
        column = room[k * tokens :]
        for position in range(tokens):
            column[position] = text[position, np.uint32(factor)]
            foreign |= column[position] >= sizes[np.uint32(factor)]
    if foreign:
        raise ModelError(FOREIGN)
    offsets, place = room[len(factors) * tokens :], 0
    for position in range(stop):
        offsets[position], place = place, (place + 1) * (room[position] != END_NUMBER)
    first = end = (len(factors) + 1) * tokens
    reach = min(found[DOCUMENT_PLACES, 0], MAX_DOCUMENT_LAG)
    for position in range(stop - reach if reach > found[PLACES, 0] else stop, stop):
        room[np.uint64(end)] = position
        end += room[np.uint64(position)] != ABSENT
    found[known_row], found[known_row + 1] = first, end
    for k in range(len(rows)):
        column = room[rows[k, 2] * tokens :]
        end = _narrow(batch, rows[k, 0], rows[k, 1], parents[k], column, offsets, end)


@kernel
def _narrow(
    batch: Batch, row: int, wider: int, parent: Ints, column: Ints, offsets: Ints, end: int
) -> int:
    """Of each step's matches in the row `wider`, keep those at which a parent has the step's value.

    They are written from `end` on, and the new end is returned. Steps that ask for the same are
    neighbours, and share their matches.
    """
    found, room = batch.found, batch.document
    asked, lag, begin, before = found[parent[_ROW]], parent[_LAG], parent[_BEGIN], parent[_BEFORE]
    for i, value in enumerate(asked):
        first, stop = found[wider, i], found[wider + 1, i]
        same_matches = first == found[wider, i - 1] and stop == found[wider + 1, i - 1]
        if i and value == asked[i - 1] and same_matches:
            found[row, i], found[row + 1, i] = found[row, i - 1], found[row + 1, i - 1]
            continue
        found[row, i] = end
        for match in range(first, stop if value >= 0 else first):
            position = room[np.uint64(end)] = room[np.uint64(match)]
            place = offsets[np.uint32(position)]
            own = column[np.uint32(max(position - lag, 0))]
            end += value == (own if place >= lag else begin if place == lag - 1 else before)
        found[row + 1, i] = end
    return end
