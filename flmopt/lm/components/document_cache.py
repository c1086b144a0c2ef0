"""The cache of a document's earlier words, and of what followed the last one, two or three."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Floats, Ints, Singles, kernel
from flmopt.lm.component import register
from flmopt.lm.components.cache import HITS, WORDS, Cache, frequency_bands, weigh_tallies
from flmopt.lm.document import MAX_DOCUMENT_LAG, matches, reach_of
from flmopt.lm.events import Parent
from flmopt.lm.lookups import Lookups
from flmopt.lm.queries import Queries
from flmopt.lm.stages import STOPS, Batch, Stage
from flmopt.lm.steps import Program, StepScorer
from flmopt.lm.tuning import Parameter, Prior

_TARGET, _LAST = Parent(WORD, 0), Parent(WORD, 1)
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

# The matches that are counted: the target's, and then those of each context without and with it.
_MATCHED = ((_TARGET,), *(own for context in _CONTEXTS for own in (context, (*context, _TARGET))))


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
        events, band = queries.events, _bands(queries)
        tallies = np.zeros((2, len(self.prior.mean), len(events)), np.float32)
        words, rows = events.columns[WORD], events.rows
        _add_bands(tallies[WORDS], band, words, rows, reach_of(events))
        asked = events.column(_TARGET), events.column(_LAST)
        for number, parents in enumerate(_MATCHED):
            _add_matches(tallies, number, *matches(queries, parents), rows, band, *asked)
        return tallies

    def step_scorer(self, lookups: Lookups, parameters: Floats) -> StepScorer:
        tables = _StepTables(
            matched=np.array(list(map(lookups.matches, _MATCHED)), np.int32),
            target_row=lookups.value(_TARGET),
            last_row=lookups.value(_LAST),
            known_row=lookups.matches(()),
            band=_bands(lookups.queries),
            bins=len(parameters),
        )
        tally = Program.of(lookups, Stage(_step_tallies, tables), width=2 * len(parameters))
        return Program.of(lookups, Stage(weigh_tallies, (parameters,)), width=2).after(tally)


def _bands(queries: Queries) -> Ints:
    """Each word's frequency band, then -1 for <s> and for an unknown word."""
    return np.append(frequency_bands(queries, _SHARES, _LEAST_COUNTS), [-1, -1]).astype(np.int32)


@kernel
def _add_bands(out: Singles, by_word: Ints, words: Ints, rows: Ints, reach: Ints) -> None:
    """Count each event's earlier words by band and distance, from running totals of each band."""
    totals = np.zeros((len(words) + 1, len(_LOG_WEIGHT_BY_BAND)), np.int32)
    for position, word in enumerate(words):
        own = by_word[word]
        for band in range(len(_LOG_WEIGHT_BY_BAND)):
            totals[position + 1, band] = totals[position, band] + (band == own)
    for i, row in enumerate(rows):
        near = row
        for step, distance in enumerate(_DISTANCES):
            far = row - min(distance, reach[i])
            for band in range(totals.shape[1]):
                out[band * len(_DISTANCES) + step, i] = totals[near, band] - totals[far, band]
            near = far


@kernel
def _add_matches(
    tallies: Singles,
    number: int,
    positions: Ints,
    first: Ints,
    stop: Ints,
    rows: Ints,
    band: Ints,
    targets: Ints,
    last_words: Ints,
) -> None:
    """Count each event's matches of `_MATCHED[number]` by their distance."""
    out = tallies[WORDS if number % 2 else HITS]
    distances = _FOLLOWER_DISTANCES if number else _DISTANCES
    for i, row in enumerate(rows):
        nearest = band[targets[i]] * len(_DISTANCES)  # the first of the event's bins
        if number:
            is_rare = 0 <= band[last_words[i]] < _COMMON_BAND  # <s> is common
            nearest = len(_LOG_WEIGHT_BY_BAND) * len(_DISTANCES)
            nearest += (2 * ((number - 1) // 2) + (not is_rare)) * len(distances)
        match = stop[i] - 1
        for step, distance in enumerate(distances):
            nearer = match
            while match >= first[i] and row - positions[np.uint64(match)] <= distance:
                match -= 1
            if nearer > match:
                out[nearest + step, i] = nearer - match


class _StepTables(NamedTuple):
    matched: Ints  # the row of `found` for each of `_MATCHED`
    target_row: int
    last_row: int
    known_row: int  # of the matches of no parents
    band: Ints
    bins: int


@kernel
def _step_tallies(tables: Sequence[_StepTables], batch: Batch, scores: Floats) -> None:
    """The stage that fills a row with each of the tallies."""
    matched, target_row, last_row, known_row, band, bins = tables[0]
    text, found, document, _ = batch
    steps, rows = found.shape[1], found[STOPS]
    tallies, reach = np.zeros((2, bins, steps), np.float32), np.zeros(steps, np.int32)
    for i in range(steps):
        if found[known_row, i] < found[known_row + 1, i]:
            reach[i] = rows[i] - document[found[known_row, i]]  # to the oldest word that counts
    _add_bands(tallies[WORDS], band, document[: len(text)], rows, reach)
    for number, row in enumerate(matched):
        first, stop, targets = found[row], found[row + 1], found[target_row]
        _add_matches(tallies, number, document, first, stop, rows, band, targets, found[last_row])
    for row, own in enumerate(tallies.reshape((2 * bins, steps))):
        for i in range(steps):
            scores[row, i] = own[i]
