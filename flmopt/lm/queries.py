"""The part of the counts that a set of events reaches. Dev sets and new text are both queries."""

from typing import NamedTuple

import numpy as np

from flmopt.corpus.corpus import TRAIN
from flmopt.kernels import Ints, kernel
from flmopt.lm import trie
from flmopt.lm.counts import Counts, Pattern, Table, text_of
from flmopt.lm.events import Events
from flmopt.lm.memo import Memo
from flmopt.lm.trie import Level, sort_rows

MAX_GTMAX = 100


class SeenContexts(NamedTuple):
    """The seen contexts that the events reach, numbered afresh, each with all its seen pairs."""

    context: Ints  # for each event, or -1
    pair: Ints  # for each event, or -1
    example: Ints  # an event for each context
    starts: Ints  # context i has the pairs starts[i]:starts[i + 1]
    origin: Ints  # where each context's pairs start in the whole table
    values: Ints  # each pair's child value


class Queries:
    def __init__(self, counts: Counts, events: Events, memory: int) -> None:
        self.counts = counts
        self.events = events
        self.memo = Memo(memory * 3 // 4)
        self.solutions = Memo(memory // 4)  # apart, since few are ever used again

    def ids(self, pattern: Pattern) -> Ints:
        """Each event's context or pair in the training data, or -1."""
        return self.memo.get(self._find, pattern)

    def seen_contexts(self, pattern: Pattern) -> SeenContexts:
        return self.memo.get(self._seen_contexts, pattern)

    def reached_counts(self, table: Table) -> Ints:
        return self.memo.get(self._reached_counts, table)

    def histogram(self, table: Table) -> Ints:
        """The counts of counts of the whole table."""
        return self.memo.get(self._count_counts, table)

    def link(self, upper: Pattern, lower: Pattern) -> Ints:
        """For each reached pair of a node, the reached pair of its child that it projects onto."""
        return self.memo.get(self._link, (upper, lower))

    def _find(self, pattern: Pattern) -> Ints:
        if not pattern or (len(pattern) == 1 and text_of(pattern) != TRAIN):
            return np.zeros(len(self.events), np.int32)
        prefix, column = self.ids(pattern[:-1]), self.memo.get(self.events.column, pattern[-1])
        if len(prefix) != len(column):  # a trigger repeats the events
            rows = max(len(prefix), len(column))
            prefix, column = np.resize(prefix, rows), np.resize(column, rows)
        return trie.find(*self.counts.level(pattern), prefix, column)

    def _seen_contexts(self, pattern: Pattern) -> SeenContexts:
        return _restrict(self.counts.level(pattern), self.ids(pattern[:-1]), self.ids(pattern))

    def _reached_counts(self, table: Table) -> Ints:
        seen = self.seen_contexts(table.pattern)
        return _gather(self.counts.counts(table), seen.starts, seen.origin)

    def _count_counts(self, table: Table) -> Ints:
        return _histogram(self.counts.counts(table))

    def _link(self, patterns: tuple[Pattern, Pattern]) -> Ints:
        upper, lower = map(self.seen_contexts, patterns)
        groups = sort_rows(lower.context[upper.example], len(lower.example))
        size = self.events.sizes[patterns[0][-1].factor]
        return _project(upper, lower, *groups, size)


@kernel
def _restrict(level: Level, contexts: Ints, pairs: Ints) -> SeenContexts:
    """The part of a table that the events reach, given each one's ids in the whole table."""
    starts, values = level
    local = np.full(len(starts) - 1, -1, np.int32)
    context = np.full(len(contexts), -1, np.int32)
    pair = np.full(len(contexts), -1, np.int32)
    example = np.empty(len(contexts), np.int32)
    origin = np.empty(len(contexts), np.int32)
    bounds = np.zeros(len(contexts) + 1, np.int32)
    n = 0
    for event, whole in enumerate(contexts):
        if whole < 0:
            continue
        if local[whole] < 0:
            local[whole], example[n], origin[n] = n, event, starts[whole]
            bounds[n + 1] = bounds[n] + starts[whole + 1] - starts[whole]
            n += 1
        context[event] = local[whole]
        if pairs[event] >= 0:
            pair[event] = bounds[local[whole]] + pairs[event] - starts[whole]
    bounds, origin = bounds[: n + 1].copy(), origin[:n].copy()
    reached = _gather(values, bounds, origin)
    return SeenContexts(context, pair, example[:n].copy(), bounds, origin, reached)


@kernel
def _gather(by_pair: Ints, starts: Ints, origin: Ints) -> Ints:
    """The entries of the reached pairs, out of those of the whole table."""
    reached = np.empty(starts[-1], np.int32)
    for context in range(len(origin)):
        target, source = reached[starts[context] : starts[context + 1]], by_pair[origin[context] :]
        for i in range(len(target)):
            target[i] = source[i]
    return reached


@kernel
def _histogram(counts: Ints) -> Ints:
    """How many pairs have each count. The last entry has all larger counts."""
    # Most counts are 1, so four tallies in turn keep one store from waiting for the last.
    tallies = np.zeros((4, MAX_GTMAX + 3), np.int32)
    for i in range(len(counts)):
        tallies[i & 3, np.uint32(min(counts[i], MAX_GTMAX + 2))] += 1
    histogram = np.empty(MAX_GTMAX + 3, np.int32)
    for r in range(len(histogram)):
        histogram[r] = tallies[0, r] + tallies[1, r] + tallies[2, r] + tallies[3, r]
    return histogram


@kernel
def _project(
    upper: SeenContexts, below: SeenContexts, contexts: Ints, bounds: Ints, size: int
) -> Ints:
    """The pair of `below` that each pair of `upper` projects onto.

    The upper contexts `contexts[bounds[i]:bounds[i + 1]]` project onto the lower context i.
    """
    starts, values, lower_starts, lower_values = (
        upper.starts,
        upper.values,
        below.starts,
        below.values,
    )
    link = np.zeros(len(values), np.int32)
    place = np.zeros(size, np.int32)
    for lower in range(len(bounds) - 1):
        if bounds[lower] == bounds[lower + 1]:
            continue
        for pair in range(lower_starts[lower], lower_starts[lower + 1]):
            place[np.uint32(lower_values[np.uint32(pair)])] = pair
        for context in contexts[bounds[lower] : bounds[lower + 1]]:
            for pair in range(starts[context], starts[context + 1]):
                link[np.uint32(pair)] = place[np.uint32(values[np.uint32(pair)])]
    return link
