"""The words of n-best lists as an error rate sees them, whatever the model makes of them."""

from collections.abc import Mapping
from functools import cached_property
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from flmopt.corpus.corpus import WORD, Column, Corpus
from flmopt.decoding.hypotheses import Indices
from flmopt.decoding.text import spoken
from flmopt.kernels import Floats
from flmopt.lm.neural.batches import ranges


class SpokenWords:
    """List i has the sentences `bounds[i]:bounds[i + 1]`, the first pass's best first."""

    def __init__(self, sentences: Corpus, bounds: Indices) -> None:
        tokens, ids = sentences.columns[WORD]
        forms = [spoken([token]) for token in tokens]
        sizes = np.array(list(map(len, forms)), np.intp)
        pieces = ranges((np.cumsum(sizes) - sizes)[ids], sizes[ids]).astype(np.int32)
        self.words, self._ids = Column.of(list(chain.from_iterable(forms)), pieces)
        self._sentences = np.arange(len(sentences)).repeat(sentences.lengths).repeat(sizes[ids])
        self._lists = np.arange(len(bounds) - 1).repeat(np.diff(bounds))
        self._firsts = bounds[self._lists]

    @cached_property
    def _counts(self) -> "csr_array[np.float64]":
        shape = len(self._lists), len(self.words)
        return csr_array((np.ones(len(self._ids)), (self._sentences, self._ids)), shape)

    def changes(self) -> "csr_array[np.float64]":
        """How many more times each sentence has each of `words` than its list's first one."""
        return self._counts - self._counts[self._firsts]

    def scores(self, weights: Mapping[str, float]) -> Floats:
        """The sum of the weights of each sentence's words."""
        return np.asarray(self._counts @ np.array([weights.get(x, 0.0) for x in self.words]))

    def consensus(self) -> Floats:
        """Each sentence's words that a rival shares, less those that it does not share.

        This is the mean over the list, with a rival of rank n weighted 1/n. It stands in for the
        expected edit distance of minimum Bayes risk, and takes linear time. The second time that a
        sentence has a word counts as another word.
        """
        votes = 1 / (1 + np.arange(len(self._lists)) - self._firsts)
        votes /= np.bincount(self._lists, votes)[self._lists]
        counts = self._counts.tocoo()
        times = counts.data.astype(np.intp)
        sentences, nth = counts.row.repeat(times), ranges(np.zeros_like(times), times)
        keys = self._lists[sentences] * len(self.words) + counts.col.repeat(times)
        _, same = np.unique(keys * times.max(initial=1) + nth, return_inverse=True)
        shares = np.bincount(same, votes[sentences])[same]
        return np.bincount(sentences, 2 * shares - 1, len(self._lists)).astype(float)
