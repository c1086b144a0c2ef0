"""A word lattice, and its best paths with distinct words."""

import heapq
import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import count
from typing import NamedTuple

from flmopt.decoding.nbest import NOT_WORDS, Hypothesis, NbestError


class Arc(NamedTuple):
    source: int
    target: int
    word: str | None
    acoustic: float
    language: float


@dataclass(frozen=True)
class Lattice:
    where: str
    arcs: list[Arc]
    start: int
    ends: Collection[int]
    lm_weight: float  # the first pass's
    word_bonus: float = 0.0

    def paths(self) -> Iterator[Hypothesis]:
        """The best path of each word sequence, best first. This is A* with exact costs to the end.

        A node is visited once for each sequence of words that leads to it. Among equals the latest
        comes first, so that ties do not make the search wander.
        """
        choices, latest = self._choices(), count(0, -1)
        prefixes = _Prefixes()
        queue = [(0.0, next(latest), self.start, 0, 0.0, 0.0)]
        visited, finished = set(), set()
        while queue:
            loss, _, node, prefix, acoustic, language = heapq.heappop(queue)
            if (node, prefix) in visited:
                continue
            visited.add((node, prefix))
            if node in self.ends and prefix not in finished:
                finished.add(prefix)
                yield Hypothesis(prefixes.words(prefix), acoustic, language)
            for slack, arc in choices[node]:
                step = arc.target, prefixes.extended(prefix, arc.word)
                if step not in visited:
                    scores = acoustic + arc.acoustic, language + arc.language
                    heapq.heappush(queue, (loss + slack, next(latest), *step, *scores))

    def _choices(self) -> dict[int, list[tuple[float, Arc]]]:
        """Each node's arcs that lead to an end, with what each loses against the best of them."""
        leaving = defaultdict(list)
        for arc in self.arcs:
            if arc.source not in self.ends:
                leaving[arc.source].append(
                    arc._replace(word=None) if arc.word in NOT_WORDS else arc
                )
        order = TopologicalSorter({node: [a.target for a in own] for node, own in leaving.items()})
        best, choices = dict.fromkeys(self.ends, 0.0), defaultdict(list)
        try:
            for node in order.static_order():
                arcs = [arc for arc in leaving.get(node, ()) if arc.target in best]
                if scores := [self._score(arc) + best[arc.target] for arc in arcs]:
                    best[node] = max(scores)
                    choices[node] = [(best[node] - s, a) for s, a in zip(scores, arcs, strict=True)]
        except CycleError:
            raise NbestError(
                f"{self.where}: has a cycle, so it is a grammar. Give a recogniser's lattice."
            ) from None
        if not math.isfinite(best.get(self.start, math.nan)):
            raise NbestError(f"{self.where}: no path leads to the end. Write the lattice again.")
        return choices

    def _score(self, arc: Arc) -> float:
        return arc.acoustic + self.lm_weight * arc.language + (self.word_bonus if arc.word else 0)


class _Prefixes:
    """A number for each sequence of words. The empty one is 0."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[int, str], int] = {}
        self._last = [(0, "")]

    def extended(self, prefix: int, word: str | None) -> int:
        if word is None:
            return prefix
        number = self._numbers.setdefault((prefix, word), len(self._last))
        if number == len(self._last):
            self._last.append((prefix, word))
        return number

    def words(self, prefix: int) -> list[str]:
        words = []
        while prefix:
            prefix, word = self._last[prefix]
            words.append(word)
        return words[::-1]
