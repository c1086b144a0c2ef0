"""A held-out fold of a training text, which stands to the rest as new text would.

Sentences leave together if they share a document or are akin, as two rewrites of one sentence are.
Two sentences are akin if they share several rare words and rare pairs of words.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from flmopt.corpus.corpus import WORD, Corpus
from flmopt.corpus.hashed import Mask

_RARE = 20  # a word or a pair in more sentences than this says nothing of kinship
_LEAST_SHARED = 3  # rare words and pairs
_SHARED_PER_WORD = 0.3  # of the sentence
_KIN_ROUNDS = 2  # kin of the drawn sentences leave with them, and so do their kin


def held_out_fold(corpus: Corpus, events: int) -> tuple[Mask, Mask]:
    """The sentences that leave, about this many events, and those of them that leave no kin behind.

    The fold is empty if no document is small enough.
    """
    features, sizes = _rare_features(corpus), corpus.lengths + 1
    if corpus.documents is not None or corpus.groups is not None:
        leaving = _drawn_units(corpus.units, sizes, events)
    else:
        leaving = _drawn_with_kin(features, sizes, events)
    alone = leaving.copy()
    alone[leaving] = _kin(features, sizes, leaving) @ ~leaving == 0
    return leaving, alone


def _drawn_units(units: NDArray[np.int32], sizes: NDArray[np.int32], events: int) -> Mask:
    """Units in random order, as long as the next brings the fold nearer to its size."""
    by_unit = np.bincount(units, sizes)
    order = np.random.default_rng(0).permutation(np.flatnonzero(by_unit < 2 * events))
    return np.isin(units, order[np.cumsum(by_unit[order]) - by_unit[order] / 2 < events])


def _drawn_with_kin(features: csr_array, sizes: NDArray[np.int32], events: int) -> Mask:
    order = np.random.default_rng(0).permutation(len(sizes))
    drawn = order[np.cumsum(sizes[order]) <= events]
    turn = np.full(len(sizes), len(drawn))  # of the first drawn sentence that takes each one along
    turn[drawn] = np.arange(len(drawn))
    for _ in range(_KIN_ROUNDS):
        reached = turn < len(drawn)
        rows, kin = _kin(features, sizes, reached).nonzero()
        np.minimum.at(turn, kin, turn[reached][rows])
    taken = np.cumsum(np.bincount(turn, sizes)[: len(drawn)])
    return np.asarray(turn < np.searchsorted(taken, events, "right"))


def _kin(features: csr_array, sizes: NDArray[np.int32], asked: Mask) -> csr_array:
    """A row for each sentence that is asked about, with a one for each of its kin."""
    shared: csr_array = features[asked] @ features.T
    least = np.maximum(_LEAST_SHARED, _SHARED_PER_WORD * sizes[asked])
    shared.data = (shared.data >= np.repeat(least, np.diff(shared.indptr))).astype(np.int32)
    return shared


def _rare_features(corpus: Corpus) -> csr_array:
    """A row for each sentence, with a one for each of its rare words and rare pairs of words."""
    values, ids = corpus.columns[WORD]
    owners = np.repeat(np.arange(len(corpus)), corpus.lengths)
    inside = owners[1:] == owners[:-1]
    pairs = (ids[:-1].astype(np.int64) + 1) * len(values) + ids[1:]
    _, kinds, counts = np.unique(
        np.concatenate([ids, pairs[inside]]), return_inverse=True, return_counts=True
    )
    rare = (counts[kinds] > 1) & (counts[kinds] <= _RARE)
    rows = np.concatenate([owners, owners[1:][inside]])[rare]
    shape = len(corpus), len(counts)
    return csr_array((np.ones(len(rows), np.int32), (rows, kinds[rare])), shape).sign()
