"""The cache of a document's earlier words, and of what followed the last one, two or three."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Floats, Ints, Singles, kernel
from flmopt.lm.component import register
from flmopt.lm.components.cache import HITS, WORDS, Cache, weighted_steps, word_counts
from flmopt.lm.document import MAX_DOCUMENT_LAG, Matches, matches, reach_of
from flmopt.lm.events import Events, Parent
from flmopt.lm.marks import Parents
from flmopt.lm.queries import Queries
from flmopt.lm.steps import Lookups, Steps
from flmopt.lm.tuning import Parameter, Prior

_TARGET = Parent(WORD, 0)
_SHARES = np.array([1e-5, 3e-5, 1e-4, 5e-4, 3e-3])  # of the training text: the bands' bounds
_LEAST_COUNTS = np.array([0, 2, 5, 12, 30])  # the same bounds in a small text
_LOG_WEIGHT_BY_BAND = (0, 0, -0.5, -1, -1.5, -3)
_DISTANCES = np.array([10, 40, 150, 500, MAX_DOCUMENT_LAG], np.int32)  # the last lag of each
_LOG_WEIGHT_BY_DISTANCE = (-6, -7, -9, -10, -11.5)

# What followed the same last words, in bins by their number, the last one's band and the distance.
_CONTEXTS = tuple(tuple(Parent(WORD, lag + 1) for lag in range(n)) for n in (1, 2, 3))
_LOG_WEIGHT_BY_CONTEXT = (-2.5, -2.5, -2)
_COMMON_BAND = 4  # a last word of this band or above is common
_LOG_WEIGHT_BY_LAST_WORD = (0, -2)  # rare, common
_FOLLOWER_DISTANCES = np.array([100, MAX_DOCUMENT_LAG], np.int32)
_LOG_WEIGHT_BY_FOLLOWER_DISTANCE = (0, -1.5)


@register
@dataclass(frozen=True)
class DocumentCache(Cache):
    """Six frequency bands times five distances, then twelve bins of followers."""

    kind, title = "document-cache", "cache of the document's earlier words"

    @property
    def lookback(self) -> int:
        return MAX_DOCUMENT_LAG + len(_CONTEXTS)

    @property
    def reads_documents(self) -> bool:
        return True

    @cached_property
    def prior(self) -> Prior:
        words = np.add.outer(_LOG_WEIGHT_BY_BAND, _LOG_WEIGHT_BY_DISTANCE)
        followers = np.add.outer(_LOG_WEIGHT_BY_CONTEXT, _LOG_WEIGHT_BY_LAST_WORD)
        followers = np.add.outer(followers, _LOG_WEIGHT_BY_FOLLOWER_DISTANCE)
        return Prior.of([Parameter(mean, spread=2) for mean in np.append(words, followers)])

    def tallies(self, queries: Queries) -> Singles:
        return self._tallies(queries.events, _bands(queries), partial(matches, queries))

    def step_scorer(self, lookups: Lookups, parameters: Floats) -> Callable[[Steps], Floats]:
        band = _bands(lookups.queries)
        return lambda steps: weighted_steps(
            self._tallies(steps.events, band, steps.scanner.matches), parameters
        )

    def _tallies(self, events: Events, band: Ints, find: Callable[[Parents], Matches]) -> Singles:
        tallies = np.zeros((2, len(self.prior.mean), len(events)), np.float32)

        def add(out: Singles, parents: tuple[Parent, ...], bins: Ints, distances: Ints) -> None:
            _add_matches(out, *find(parents), events.rows, bins, distances)

        reach = reach_of(events)
        _add_bands(tallies[WORDS], band[events.columns[WORD]], events.rows, reach, _DISTANCES)
        add(tallies[HITS], (_TARGET,), band[events.column(_TARGET)] * len(_DISTANCES), _DISTANCES)
        last_band = band[events.column(Parent(WORD, 1))]
        common = ((last_band >= _COMMON_BAND) | (last_band < 0)).astype(np.int32)  # <s> is common
        for number, context in enumerate(_CONTEXTS):
            bins = (2 * number + common) * len(_FOLLOWER_DISTANCES)
            bins += len(_LOG_WEIGHT_BY_BAND) * len(_DISTANCES)
            add(tallies[WORDS], context, bins, _FOLLOWER_DISTANCES)
            add(tallies[HITS], (*context, _TARGET), bins, _FOLLOWER_DISTANCES)
        return tallies


def _bands(queries: Queries) -> Ints:
    """Each word's frequency band, then -1 for <s> and for an unknown word."""
    counts = word_counts(queries)
    bounds = np.maximum(_SHARES * counts.sum(), _LEAST_COUNTS)
    return np.append(np.searchsorted(bounds, counts), [-1, -1]).astype(np.int32)


@kernel
def _add_bands(out: Singles, bands: Ints, rows: Ints, reach: Ints, distances: Ints) -> None:
    """Count each event's earlier words by band and distance, from running totals of each band."""
    totals = np.zeros((len(bands) + 1, len(_LOG_WEIGHT_BY_BAND)), np.int32)
    for position, own in enumerate(bands):
        for band in range(totals.shape[1]):
            totals[position + 1, band] = totals[position, band] + (band == own)
    for i, row in enumerate(rows):
        near = row
        for step, distance in enumerate(distances):
            far = row - min(distance, reach[i])
            for band in range(totals.shape[1]):
                out[band * len(distances) + step, i] = totals[near, band] - totals[far, band]
            near = far


@kernel
def _add_matches(
    out: Singles, positions: Ints, first: Ints, stop: Ints, rows: Ints, bins: Ints, distances: Ints
) -> None:
    """Count each event's matches by their distance, in the bins from its own in `bins` on."""
    for i, row in enumerate(rows):
        match = stop[i] - 1
        for step, distance in enumerate(distances):
            nearer = match
            while match >= first[i] and row - positions[np.uint64(match)] <= distance:
                match -= 1
            if nearer > match:
                out[bins[i] + step, i] = nearer - match
