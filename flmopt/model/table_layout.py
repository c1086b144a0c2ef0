"""Which levels and counts a model's file holds, and which of them follow from others.

A table within classes, (context, class, word), is stored as (context, word), so all members share
it. The level (context, class) mostly follows from that too. Any other level is coded as subsets of
a *reference*: the level with the same last column and the longest start of its context.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flmopt.corpus.corpus import TRAIN, WORD
from flmopt.kernels import Ints
from flmopt.lm.counts import Counts, Pattern, Table, prefixes, text_of
from flmopt.lm.events import ABSENT, Parent
from flmopt.lm.trie import Level
from flmopt.model import packing
from flmopt.model.encoder import Encoder

# How a level is stored. A number from 0 up is the length of its reference's context.
NO_REFERENCE, IMPLIED = -1, -2

_TARGET = Parent(WORD, 0)


@dataclass(eq=False)
class LevelNode:
    """A pattern. There is one node for each, because a node is much quicker to hash."""

    pattern: Pattern
    references: list["LevelNode"]  # those that could serve, the best first
    words: "LevelNode | None"  # for (context, class), the level (context, word)
    implied: bool | None = None  # by `words`, once that has been looked at


@dataclass(eq=False)
class Entry:
    """A table, and what the file must hold for it."""

    table: Table
    nodes: list[LevelNode]
    shared: "Entry | None"  # the table (context, word) that is stored in its place
    factors: frozenset[str]


class Plan(NamedTuple):
    levels: dict[LevelNode, int]  # how each is stored
    counts: dict[Entry, None]
    grouped: list[Entry]  # the tables that follow from one of `counts`


class Layout:
    """Plans the files of many models that have the same counts. Threads may share it."""

    def __init__(self, counts: Counts, encoder: Encoder) -> None:
        self._counts, self._encoder = counts, encoder
        self._nodes: dict[Pattern, LevelNode] = {}
        self._entries: dict[Table, Entry] = {}

    def entries(self, tables: Iterable[Table]) -> list[Entry]:
        known = self._entries.get
        return list(dict.fromkeys([known(table) or self._new_entry(table) for table in tables]))

    def plan(self, entries: list[Entry]) -> Plan:
        levels = {node: NO_REFERENCE for entry in entries for node in entry.nodes}
        for node in levels:
            if node.words in levels and self._is_implied(node):
                levels[node] = IMPLIED
                continue
            for reference in node.references:
                if reference in levels:
                    levels[node] = len(reference.pattern) - 1
                    break
        counts = dict.fromkeys([entry.shared or entry for entry in entries])
        return Plan(levels, counts, [entry for entry in entries if entry.shared])

    def _new_entry(self, table: Table) -> Entry:
        factors = frozenset(parent.factor for parent in (*table.parents, table.pattern[-1]))
        if stored := shared_table(table, self._encoder):
            (shared,) = self.entries([stored])
            entry = Entry(table, [*shared.nodes, self._node(table.pattern[:-1])], shared, factors)
        else:
            entry = Entry(table, list(map(self._node, prefixes(table.pattern))), None, factors)
        return self._entries.setdefault(table, entry)

    def _node(self, pattern: Pattern) -> LevelNode:
        if node := self._nodes.get(pattern):
            return node
        references = []
        if len(pattern) > (1 if text_of(pattern) == TRAIN else 2):
            nearest = self._node((*pattern[:-2], pattern[-1]))
            references = [nearest, *nearest.references]
        words = self._node(words_of(pattern)) if _is_class(pattern[-1], self._encoder) else None
        return self._nodes.setdefault(pattern, LevelNode(pattern, references, words))

    def _is_implied(self, node: LevelNode) -> bool:
        """It is not if the text has words outside the vocabulary, whose classes are counted."""
        if node.implied is None:
            starts, words = self._counts.level(words_of(node.pattern))
            class_of = self._encoder.classes[node.pattern[-1].factor]
            limit, room = value_limit(node.pattern, self._encoder), room_to_group(starts, words)
            pairs = packing.group(starts, words, words, class_of, limit, room)
            node.implied = pairs == len(self._counts.level(node.pattern).values)
        return node.implied


def shared_table(table: Table, encoder: Encoder) -> Table | None:
    """The table (context, word), if this one is only another order of its pairs."""
    pattern, source = table.pattern, table.source
    if len(pattern) < 2 or pattern[-1] != _TARGET or not _is_class(pattern[-2], encoder):
        return None
    if table.quirk or (source and source[-2:] != pattern[-2:]):
        return None
    return table._replace(pattern=words_of(pattern[:-1]), source=source and words_of(source[:-1]))


def words_of(pattern: Pattern) -> Pattern:
    """(context, word) for (context, class)."""
    return (*pattern[:-1], _TARGET)


def room_to_group(starts: Ints, words: Ints) -> packing.Grouped:
    lengths = len(starts), len(words), len(words) + 1, len(words), len(words)
    return packing.Grouped(*(np.empty(length, np.int32) for length in lengths))


def choices(
    level: Callable[[Pattern], Level], pattern: Pattern, reference: int, encoder: Encoder
) -> packing.Choices:
    """The values that each context of a level could have, given its reference."""
    if reference == NO_REFERENCE:
        contexts = len(level(pattern[:-1]).values) if pattern[:-1] else 1
        limit = value_limit(pattern, encoder)
        bounds = np.array([[0, contexts], [0, limit]], np.int32)
        return packing.Choices(bounds[0], bounds[1], np.arange(limit, dtype=np.int32))
    descendants = level(pattern[: reference + 1]).starts
    for length in range(reference + 2, len(pattern)):
        descendants = level(pattern[:length]).starts.take(descendants)
    return packing.Choices(descendants, *level((*pattern[:reference], pattern[-1])))


def value_limit(pattern: Pattern, encoder: Encoder) -> int:
    """A text's mark has one value. A parent also has <s>, and one for all unknown values."""
    if len(pattern) == 1 and text_of(pattern) != TRAIN:
        return 1
    factor, lag = pattern[-1]
    return encoder.numbering.sizes[factor] + (2 if lag else 0)


def level_name(pattern: Pattern) -> str:
    return " ".join(map(str, pattern))


def counts_name(table: Table) -> str:
    source = f" from {level_name(table.source)}" if table.source else ""
    quirk = f" and at {table.quirk}" if table.quirk else ""
    return f"{level_name(table.pattern)}{source}{quirk}{' and orphans' if table.orphans else ''}"


def _is_class(parent: Parent, encoder: Encoder) -> bool:
    """Whether this is a factor of the predicted token that every word has a value of."""
    classes = None if parent.lag else encoder.classes.get(parent.factor)
    return classes is not None and bool(classes.min() != ABSENT)
