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
from flmopt.kernels import Floats, Ints, kernel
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
        symbols, lengths = _code_points(words) + np.int32(1), _lengths(words) + np.int32(1)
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
    contexts: Level
    backoffs: Floats  # for each context
    pairs: Level
    shares: Floats  # for each pair, its discounted count over its context's


class Spelling:
    def __init__(self, vocabulary: Sequence[str]) -> None:
        words = [word for word in vocabulary if word not in (BEGIN, END, NULL, UNKNOWN)]
        letters = _Letters.of(words)
        self._orders = tuple(_count(letters))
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
        base = self._unseen, _BLOCK, _EDGE_SHARE
        return _log_products(self._orders, base, _code_points(words), _lengths(words))


def _code_points(words: Sequence[str]) -> Ints:
    """Those of the words, with a space after each."""
    return np.frombuffer(" ".join([*words, ""]).encode("utf-32-le", "surrogatepass"), np.int32)


def _lengths(words: Sequence[str]) -> Ints:
    return np.fromiter(map(len, words), np.int32, len(words))


@kernel
def _log_products(
    orders: tuple[_Order, ...], base: tuple[Floats, int, float], text: Ints, lengths: Ints
) -> Floats:
    """For each word, the sum of the log10 probabilities of its characters and its edge."""
    unseen, block, edge_share = base
    symbols, offsets, stop = np.empty(len(text), np.int32), np.empty(len(text), np.int32), 0
    p, contexts = np.empty(len(text)), np.zeros(len(text), np.int32)
    for length in lengths:
        for place in range(length + 1):
            symbols[stop], offsets[stop] = text[stop] + 1 if place < length else _EDGE, place
            p[stop] = unseen[text[stop] // block] if place < length else edge_share
            stop += 1
    for lag in range(len(orders)):
        (starts, values), backoffs, (pair_starts, pair_values), shares = orders[lag]
        for i in range(len(text)):
            if contexts[i] == ABSENT or lag > offsets[i] + 1:
                continue
            earlier = symbols[i - lag] if 0 < lag <= offsets[i] else _EDGE
            context = contexts[i] = _find(starts, values, contexts[i], earlier)
            if context != ABSENT:
                pair = _find(pair_starts, pair_values, context, symbols[i])
                p[i] = (0.0 if pair == ABSENT else shares[pair]) + backoffs[context] * p[i]
    totals, word = np.zeros(len(lengths)), -1
    for i in range(len(text)):
        word += offsets[i] == 0
        totals[word] += math.log10(p[i])
    return totals


@kernel
def _find(starts: Ints, values: Ints, prefix: int, value: int) -> int:
    """`trie.find` for one tuple."""
    low, size = np.int64(starts[prefix]), starts[prefix + 1] - starts[prefix]
    while size > 1:
        half = size >> 1
        low += half * (values[np.uint64(low + half)] <= value)
        size -= half
    return int(low) if size and values[np.uint64(low)] == value else ABSENT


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
    return _Order(contexts, backoffs, pairs, shares)
