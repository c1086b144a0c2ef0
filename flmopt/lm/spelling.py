"""The spelling model: a distribution over all strings that are not in a vocabulary.

It is an interpolated Kneser-Ney model of the characters of the vocabulary's words. Each word counts
once, because an unknown word looks like a rare word and most words of a vocabulary are rare.
"""

import math
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import BEGIN, END, NULL, UNKNOWN
from flmopt.kernels import Floats, Ints
from flmopt.lm import trie
from flmopt.lm.events import ABSENT
from flmopt.lm.trie import Level

ORDER = 7
DISCOUNTS = np.array([0.0, 0.7, 1.1, 1.4])  # for counts of 0, 1, 2 and more
STRENGTH = 0.3  # added to each context's count, as in a Pitman-Yor process

_BLOCK = 128  # code points. Unicode keeps the characters of a script together.
_BLOCKS = (sys.maxunicode + 1) // _BLOCK
_EDGE = 0  # the symbol before and after a word. A character's symbol is its code point plus one.
_EDGE_SHARE = 0.1  # below the unigrams


class _Letters(NamedTuple):
    """The symbols of some words, with an edge after each word."""

    symbols: Ints
    offsets: Ints  # the number of characters before each symbol in its word

    @classmethod
    def of(cls, words: Sequence[str]) -> "_Letters":
        text = "".join(word + " " for word in words).encode("utf-32-le", "surrogatepass")
        symbols = np.frombuffer(text, "<i4") + np.int32(1)
        lengths = np.array([len(word) + 1 for word in words], np.int32)
        ends = np.cumsum(lengths, dtype=np.int32)
        symbols[ends - 1] = _EDGE
        places = np.arange(len(symbols), dtype=np.int32)
        return cls(symbols, places - np.repeat(ends - lengths, lengths))

    def earlier(self, lag: int) -> Ints:
        """The symbol `lag` places before each one. Nothing comes before a word's first edge."""
        shifted = np.zeros_like(self.symbols)
        if lag:
            shifted[lag:] = self.symbols[:-lag]
            shifted[self.offsets < lag - 1] = ABSENT
        return shifted


class _Order(NamedTuple):
    """Each array of weights ends with the weight for what was never seen."""

    contexts: Level
    backoffs: Floats  # for each context
    pairs: Level
    shares: Floats  # for each pair, its discounted count over its context's


class Spelling:
    def __init__(self, vocabulary: Sequence[str]) -> None:
        words = [word for word in vocabulary if word not in (BEGIN, END, NULL, UNKNOWN)]
        letters = _Letters.of(words)
        self._orders = _count(letters) if words else []
        characters = np.flatnonzero(np.bincount(letters.symbols)[1:])
        by_block = np.bincount(characters // _BLOCK, minlength=_BLOCKS) + 1 / _BLOCKS
        self._unseen = (1 - _EDGE_SHARE) * by_block / by_block.sum() / _BLOCK
        # What the characters give to known words, and to no word at all, goes to the other strings.
        taken = 10 ** self._by_characters(["", *vocabulary])
        self._log_rest = math.log10(1 - taken.sum())

    def logprobs(self, words: Sequence[str]) -> Floats:
        """The log10 probability of each word, given that it is outside the vocabulary."""
        return self._by_characters(words) - self._log_rest

    def _by_characters(self, words: Sequence[str]) -> Floats:
        letters = _Letters.of(words)
        symbols = letters.symbols
        p = np.where(symbols == _EDGE, _EDGE_SHARE, self._unseen[(symbols - 1) // _BLOCK])
        context = np.zeros_like(symbols)
        for lag, order in enumerate(self._orders):
            context = trie.find(*order.contexts, context, letters.earlier(lag))
            pair = trie.find(*order.pairs, context, symbols)
            p = order.shares[pair] + order.backoffs[context] * p
        return np.add.reduceat(np.log10(p), np.flatnonzero(letters.offsets == 0))


def _count(letters: _Letters) -> list[_Order]:
    """Below the top order, a pair's count is the number of longer pairs that end in it."""
    numbered, context, size = [], np.zeros_like(letters.symbols), 1
    for lag in range(ORDER):
        contexts, context, _ = trie.number(context, size, letters.earlier(lag))
        size = len(contexts.values)
        numbered.append((contexts, *trie.number(context, size, letters.symbols)))
    orders, counted = [], np.ones(len(letters.symbols), bool)
    for contexts, pairs, ids, examples in reversed(numbered):
        counts = np.bincount(ids[counted & (ids >= 0)], minlength=len(examples))
        orders.append(_smooth(contexts, pairs, counts))
        counted = ids < 0  # too near the word's start for this order, so the next counts them all
        counted[examples] = True
    return orders[::-1]


def _smooth(contexts: Level, pairs: Level, counts: NDArray[np.intp]) -> _Order:
    size = len(contexts.values)
    owners = np.repeat(np.arange(size), np.diff(pairs.starts))
    discounts = DISCOUNTS[np.minimum(counts, len(DISCOUNTS) - 1)]
    totals = np.bincount(owners, counts, size) + STRENGTH
    backoffs = (np.bincount(owners, discounts, size) + STRENGTH) / totals
    shares = (counts - discounts) / totals[owners]
    return _Order(contexts, np.append(backoffs, 1.0), pairs, np.append(shares, 0.0))
