"""A text hashed once, so that the hash of any sentence or run of its words costs one step."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import WORD, Corpus

Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]

_BASE = 0x9E3779B97F4A7C15  # odd, so that it has an inverse modulo 2^64
_FILTER_BITS = 22


class HashedText:
    """Words i to j have the hash sum(word[k] * base^(k - i)), which is equal in every text."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.lengths = corpus, corpus.lengths
        values, ids = corpus.columns[WORD]
        self.words = np.array(list(map(hash, values)), np.int64).view(np.uint64)[ids]
        self._sums = np.cumulative_sum(self.words * _powers(_BASE, len(ids)), include_initial=True)
        self._shifts = _powers(pow(_BASE, -1, 1 << 64), len(ids) + 1)
        self._stops = np.cumsum(self.lengths)

    @cached_property
    def sentences(self) -> Hashes:
        starts = self._stops - self.lengths
        return np.asarray((self._sums[self._stops] - self._sums[starts]) * self._shifts[starts])

    def runs(self, size: int) -> Hashes:
        """Of each run of this many words within a sentence, in the order of the text."""
        inside = np.ones(len(self._sums), bool)
        for back in range(1, size):
            inside[(self._stops - back).clip(0)] = False
        hashes = (self._sums[size:] - self._sums[:-size]) * self._shifts[:-size]
        return np.asarray(hashes[inside[:-size]])

    def owners(self, size: int) -> NDArray[np.intp]:
        """The sentence of each of `runs`."""
        return np.repeat(np.arange(len(self.lengths)), (self.lengths - size + 1).clip(0))


def occurs_in(asked: Hashes, known: Hashes) -> Mask:
    """Few are asked and many are known, so a table of the high bits first sifts the known."""
    shift, table = np.uint64(64 - _FILTER_BITS), np.zeros(1 << _FILTER_BITS, bool)
    table[asked >> shift] = True
    sifted = np.sort(known[table[(known >> shift).view(np.int64)]])
    return np.searchsorted(sifted, asked, "right") > np.searchsorted(sifted, asked)


def _powers(base: int, count: int) -> Hashes:
    return np.cumprod(np.full(count, base, np.uint64), dtype=np.uint64)
