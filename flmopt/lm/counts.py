"""What components know of the training text: found on demand, or kept in a model."""

import copy
import sys
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import TRAIN, WORD
from flmopt.kernels import Ints, kernel
from flmopt.lm import trie
from flmopt.lm.events import MAX_LAG, TRIGGER, Events, Parent
from flmopt.lm.marks import split_mark, text_mark
from flmopt.lm.memo import Memo
from flmopt.lm.trie import Level
from flmopt.threads import thread_map

Pattern = tuple[Parent, ...]  # the columns of a table, in the order of its trie
NamedArrays = Mapping[str, NDArray[Any]]
_ONE_VALUE = Level(np.array([0, 1], np.int32), np.zeros(1, np.int32))  # the level of a text's mark


def text_of(pattern: Pattern) -> str:
    """The text that a pattern counts. Any other than the training text has its mark first."""
    return split_mark(pattern).text or TRAIN


def pair_pattern(parents: Iterable[Parent], child: str) -> Pattern:
    """The one order in which a node's columns are numbered. Near lags first share the most."""
    ordered = sorted(parents, key=lambda p: (p.lag or MAX_LAG + 1, p.factor != WORD, p.factor))
    return (*ordered, Parent(child, 0))


class Table(NamedTuple):
    """All that a node's counts depend on.

    With a `source`, a pair's count is the number of the source's distinct pairs that project onto
    it. Raw counts are added where the parent `quirk` is <s> or <NULL>, as in SRILM, or with
    `orphans` for the events that the source cannot count, such as those after the only <s>.
    """

    pattern: Pattern
    source: Pattern | None = None
    quirk: Parent | None = None
    orphans: bool = False

    @property
    def parents(self) -> Pattern:
        return split_mark(self.pattern).parents[:-1]

    def of_text(self, text: str) -> "Table":
        """The same counts of another text."""
        if text == TRAIN:
            return self
        mark = text_mark(text)
        return self._replace(
            pattern=(mark, *self.pattern), source=self.source and (mark, *self.source)
        )


class Learnt(Protocol):
    """What a component learns from training text besides counts, such as a network's weights."""

    def arrays(self) -> NamedArrays:
        """What a model's file keeps of it."""
        ...


class Arrays(NamedTuple):
    """The simplest kind of `Learnt`."""

    by_name: NamedArrays

    def arrays(self) -> NamedArrays:
        return self.by_name


class Learner(Hashable, Protocol):
    def fit(self, train: "TrainingCounts") -> Learnt | None: ...


class Counts(Protocol):
    def level(self, pattern: Pattern) -> Level: ...

    def counts(self, table: Table) -> Ints:
        """One count for each pair of `level(table.pattern)`."""
        ...

    def learnt(self, component: Learner) -> Learnt | None: ...


@dataclass(frozen=True)
class StoredCounts:
    """The tables of one model. They do not hold the training text."""

    levels: Mapping[Pattern, Level]
    tables: Mapping[Table, Ints]
    fitted: Mapping[Learner, Learnt | None]

    @classmethod
    def take(cls, source: Counts, tables: Iterable[Table], jobs: int | None) -> "StoredCounts":
        levels: dict[Pattern, Level] = {}

        def count(table: Table) -> Ints:
            levels.update({x: source.level(x) for x in prefixes(table.pattern) if x not in levels})
            return source.counts(table)

        ordered = sorted(tables, key=lambda table: table.pattern)  # neighbours share their prefixes
        counts = dict(zip(ordered, thread_map(count, ordered, jobs), strict=True))
        return cls(levels, counts, {})

    def level(self, pattern: Pattern) -> Level:
        return self.levels[pattern]

    def counts(self, table: Table) -> Ints:
        return self.tables[table]

    def learnt(self, component: Learner) -> Learnt | None:
        return self.fitted.get(component)


def prefixes(pattern: Pattern) -> list[Pattern]:
    return [pattern[: n + 1] for n in range(len(pattern))]


def tuples(counts: Counts, pattern: Pattern) -> list[Ints]:
    """The value of each of a pattern's columns, for each of its ids."""
    columns: list[Ints] = []
    for prefix in prefixes(pattern):
        starts, values = counts.level(prefix)
        columns = [*(np.repeat(column, np.diff(starts)) for column in columns), values]
    return columns


class _Ranks(NamedTuple):
    level: Level
    ids: Ints  # for each training event
    example: Ints  # a training event for each id


class TrainingCounts:
    """Counts any table of a training text, and shares the work between tables."""

    def __init__(
        self, events: Events, memory: int, others: Mapping[str, "TrainingCounts"] | None = None
    ) -> None:
        """`others` count the other texts, by their names."""
        self.events, self._others = events, others or {}
        self._memo = Memo(memory)
        self._fitted = Memo(sys.maxsize)  # too dear to be forgotten
        self._adopted: dict[Learner, Learnt] = {}
        words, self._implied = events.columns[WORD], set()
        for factor in events.columns.keys() - {WORD, TRIGGER}:
            by_word = np.zeros(events.sizes[WORD] + 1, np.int32)
            by_word[words] = events.columns[factor]
            if np.array_equal(by_word[words], events.columns[factor]):
                self._implied.add(factor)

    def level(self, pattern: Pattern) -> Level:
        if (text := text_of(pattern)) != TRAIN:
            return self._others[text].level(pattern[1:]) if pattern[1:] else _ONE_VALUE
        if self._is_redundant(pattern[-1], pattern):
            example = self._ranks(pattern).example
            column = self._memo.get(self._sorted_column, (pattern[-1], len(self.events)))[0]
            return Level(np.arange(len(example) + 1, dtype=np.int32), column[example])
        return self._ranks(pattern).level

    def counts(self, table: Table) -> Ints:
        if (text := text_of(table.pattern)) != TRAIN:
            own = table._replace(
                pattern=table.pattern[1:], source=table.source and table.source[1:]
            )
            return self._others[text].counts(own)
        pattern, source = (
            self._shortened(table.pattern),
            table.source and self._without_class(self._shortened(table.source)),
        )
        return self._memo.get(self._count, Table(pattern, source, table.quirk, table.orphans))

    def part(self, chosen: NDArray[np.intp], memory: int) -> "TrainingCounts":
        """The counts of some of the events, with a cache of their own."""
        part = copy.copy(self)
        part.events, part._memo = self.events.take(chosen), Memo(memory)
        return part

    def learnt(self, component: Learner) -> Learnt | None:
        return self._fitted.get(self._fit, component)

    def adopt(self, component: Learner, learnt: Learnt) -> None:
        """Take what `component.fit` would give, from a caller that has it already."""
        self._adopted[component] = learnt

    def _fit(self, component: Learner) -> Learnt | None:
        return self._adopted.get(component) or component.fit(self)

    def _is_redundant(self, parent: Parent, pattern: Pattern) -> bool:
        """Whether the pattern has the parent's word, and that word implies the parent's value."""
        return parent.factor in self._implied and parent.lag > 0 and (WORD, parent.lag) in pattern

    def _shortened(self, pattern: Pattern) -> Pattern:
        """A pattern with the same ids. A word comes before its token's other factors."""
        return tuple(parent for parent in pattern if not self._is_redundant(parent, pattern))

    def _without_class(self, source: Pattern) -> Pattern:
        """A source with the same distinct pairs, which members with other classes can share."""
        if source[-1] != (WORD, 0):
            return source
        return tuple(p for p in source if p.lag or p.factor not in self._implied)

    def _ranks(self, pattern: Pattern) -> _Ranks:
        return self._memo.get(self._number, self._shortened(pattern))

    def _sorted_column(self, key: tuple[Parent, int]) -> tuple[Ints, Ints, Ints]:
        parent, rows = key
        size, column = self.events.sizes[parent.factor], self.events.training_column(parent)
        column = np.resize(column, rows) if rows > len(column) else column
        return column, *trie.sort_rows(column, size + 2)

    def _number(self, pattern: Pattern) -> _Ranks:
        above = self._memo.get(self._number, pattern[:-1]) if len(pattern) > 1 else None
        key = pattern[-1], len(above.ids if above else self.events)
        column = self._memo.get(self._sorted_column, key)
        prefix = (above.ids, len(above.example)) if above else (np.zeros_like(column[0]), 1)
        starts, values, ids, example = trie.extend(*prefix, *column)
        return _Ranks(Level(starts, values), ids, example)

    def _count(self, table: Table) -> Ints:
        own = self._memo.get(self._number, table.pattern)
        counts = np.zeros(len(own.example), np.int32)
        if table.source is None:
            _add_rows(counts, own.ids, np.arange(len(own.ids), dtype=np.int32))
            return counts
        distinct, orphans = self._memo.get(self._distinct, table.source)
        _add_rows(counts, own.ids, distinct)
        if table.orphans:
            _add_rows(counts, own.ids, orphans)
        if table.quirk:
            _, rows, bounds = self._memo.get(self._sorted_column, (table.quirk, len(own.ids)))
            begin = self.events.sizes[table.quirk.factor]
            for value in {begin, self.events.nulls.get(table.quirk.factor, begin)}:
                _add_rows(counts, own.ids, rows[bounds[value] : bounds[value + 1]])
        return counts

    def _distinct(self, source: Pattern) -> tuple[Ints, Ints]:
        """An event for each of a source's pairs, in text order, and the events that it lacks."""
        ranks = self._memo.get(self._number, source)
        return _split_rows(ranks.ids, ranks.example)


@kernel
def _split_rows(ids: Ints, example: Ints) -> tuple[Ints, Ints]:
    """The rows that are their id's example, and the rows that have no id."""
    distinct, orphans = np.empty(len(example) + 1, np.int32), np.empty(len(ids), np.int32)
    found = lacking = 0
    for row, pair in enumerate(ids):
        if pair < 0:
            orphans[lacking], lacking = row, lacking + 1
        else:
            distinct[found], found = row, found + (example[np.uint32(pair)] == row)
    return distinct[:found], orphans[:lacking].copy()


@kernel
def _add_rows(counts: Ints, ids: Ints, rows: Ints) -> None:
    """Count the id of each of these rows."""
    for i in range(len(rows)):
        pair = ids[np.uint32(rows[i])]
        if pair >= 0:
            counts[np.uint32(pair)] += 1
