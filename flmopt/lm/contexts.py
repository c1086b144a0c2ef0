"""What the tuned models count, and the statistics that they read at each event."""

import math
import re
from itertools import count

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.errors import SpecError
from flmopt.kernels import Ints, Singles, kernel
from flmopt.lm.counts import Counts, Table, pair_pattern
from flmopt.lm.events import MAX_LAG, MAX_PARENTS, TRIGGER, Parent
from flmopt.lm.marks import is_mark
from flmopt.lm.queries import Queries

Context = tuple[Parent, ...]
TRIGGER_CONTEXT: Context = (Parent(TRIGGER, 1),)

COUNT, TOTAL, ONCE, TWICE, MORE, LOG_TOTAL, LOG_DISTINCT = range(7)
_LOGS = np.log1p(np.arange(1024)) / 3  # the division brings these features to about unit range


def context_name(context: Context) -> str:
    return " ".join(map(str, context)) or "0"


def parse_context(name: str) -> Context:
    parents: list[Parent] = []
    for text in () if name == context_name(()) else name.split():
        if is_mark(text) and not parents:
            parents.append(Parent(text, 0))
            continue
        match = re.fullmatch(r"([\w.]+)\(-(\d{1,9})\)", text)
        if not match or not 0 < int(match[2]) <= MAX_LAG:
            raise SpecError(f"'{text}' is not a parent. Write one like W(-1), up to (-{MAX_LAG}).")
        parents.append(Parent(match[1], int(match[2])))
    if len(parents) > MAX_PARENTS:
        raise SpecError(f"a context may have {MAX_PARENTS} parents. Use fewer.")
    return tuple(parents)


def table_of(context: Context, child: str, given: str | None = None) -> Table:
    """Continuation counts that depend on the context alone, so that all graphs share them.

    A context of words counts the distinct words that extend it. Any other context counts the
    distinct word sequences that it stands for.
    """
    parents = {*context, *([Parent(given, 0)] if given else [])}
    if any(parent.factor == TRIGGER for parent in context):
        return Table(pair_pattern(parents, child))
    lags = {parent.lag for parent in context}
    if all(parent.factor == WORD for parent in context):
        lags.add(next(lag for lag in count(1) if lag not in lags))
    source = parents | {Parent(WORD, lag) for lag in lags}
    return Table(pair_pattern(parents, child), pair_pattern(source, child), orphans=True)


def statistics(queries: Queries, table: Table) -> Singles:
    """For each event, the pair's count and its context's statistics, in the rows named above."""

    def summarise(table: Table) -> Singles:
        starts, counts = queries.counts.level(table.pattern).starts, queries.counts.counts(table)
        return _statistics(
            starts, counts, queries.ids(table.pattern[:-1]), queries.ids(table.pattern)
        )

    return queries.memo.get(summarise, table)


def context_statistics(counts: Counts, table: Table) -> Singles:
    """`statistics` for each context of a table, with no target, and last for an unseen context."""
    starts = counts.level(table.pattern).starts
    contexts = np.arange(len(starts), dtype=np.int32)
    contexts[-1] = -1
    return _statistics(starts, counts.counts(table), contexts, np.full_like(contexts, -1))


@kernel
def _statistics(starts: Ints, counts: Ints, contexts: Ints, pairs: Ints) -> Singles:
    """`contexts` and `pairs` have each event's ids. A context's counts are summed once."""
    stats = np.zeros((7, len(contexts)), np.float32)
    first = np.zeros(len(starts), np.int32)  # one more than the first event in each context
    for event, context in enumerate(contexts):
        if context < 0:
            continue
        if pairs[event] >= 0:
            stats[COUNT, event] = counts[pairs[event]]
        if first[context]:
            for row in range(TOTAL, 7):
                stats[row, event] = stats[row, first[context] - 1]
            continue
        first[context] = event + 1
        seen, total, once, twice = counts[starts[context] : starts[context + 1]], 0, 0, 0
        for i in range(len(seen)):
            total, once, twice = total + seen[i], once + (seen[i] == 1), twice + (seen[i] == 2)
        stats[TOTAL, event], stats[ONCE, event], stats[TWICE, event] = total, once, twice
        stats[MORE, event] = len(seen) - once - twice
        stats[LOG_TOTAL, event], stats[LOG_DISTINCT, event] = _log(total), _log(len(seen))
    return stats


@kernel
def _log(n: int) -> float:
    """ln(1 + n) / 3."""
    return float(_LOGS[n]) if n < len(_LOGS) else math.log1p(n) / 3
