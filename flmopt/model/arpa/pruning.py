"""Choosing the n-grams that gain most for their bytes, much as Stolcke (1998) prunes.

An n-gram's gain is the share of histories that end in its context, times the divergence of its
probability from what backoff would give.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from flmopt.kernels import Floats, Ints
from flmopt.model.arpa.listing import ALL_GRAMS, Chosen, Listing, backoffs

NUMBER_BYTES = 10  # six decimals of a logarithm above -10, and a separator
_TINY = 1e-99
_ROUNDS = 2  # a gain depends on the backoff weight, which depends on what is kept


def divergence(p: Floats, q: Floats) -> Floats:
    """Each word's term of KL(p‖q), in the form that is never negative."""
    return np.asarray(p * np.log((p + _TINY) / (q + _TINY)) - p + q)


def line_bytes(words: Ints, lengths: Ints) -> NDArray[np.int64]:
    """Without a backoff weight. `lengths` has the bytes of each word."""
    return np.asarray((lengths[words] + 1).sum(axis=1) + NUMBER_BYTES)


def choose(
    listings: Sequence[Listing], lengths: Ints, room: float, least_gain: float
) -> list[Chosen]:
    """The n-grams to keep of each order. All unigrams stay, and the others fit in `room` bytes."""
    sizes = [line_bytes(x.words, lengths) + _long_number(x.p) for x in listings[1:]]
    least_worth = least_gain / np.concatenate([[NUMBER_BYTES], *sizes]).mean()
    kept: list[Chosen] = [ALL_GRAMS] * len(listings)
    for _ in range(_ROUNDS if sizes else 0):
        lines, weights = _worth(listings, kept, sizes)
        worth = np.concatenate([*lines, *weights])
        size = np.concatenate([*sizes, *(np.full(len(x), NUMBER_BYTES + 1) for x in weights)])
        bar = _bar(worth, size, room, least_worth)
        kept = [ALL_GRAMS, *(own > bar for own in lines)]
    return kept


def _long_number(p: Floats) -> NDArray[np.bool_]:
    """Whether the logarithm has a second digit before its point."""
    return p < 1.0001e-10


def _worth(
    listings: Sequence[Listing], kept: Sequence[Chosen], sizes: Sequence[NDArray[np.int64]]
) -> tuple[list[Floats], list[Floats]]:
    """The gain for each byte of each line above the unigrams, and of each backoff weight.

    An n-gram is worth at least as much as the longer ones that need it as a prefix or a suffix. A
    backoff weight is written as soon as its context lists a word.
    """
    lines, weights = [np.zeros(len(listings[0].p))], []
    for (lower, upper), own, size in zip(pairwise(listings), kept[1:], sizes, strict=True):
        q = backoffs(lower, upper, own)[upper.prefix] * lower.p[upper.suffix]
        lines.append(lower.share[upper.prefix] * divergence(upper.p, q) / size)
    for n in reversed(range(1, len(listings))):
        weights.append(best := np.full(len(lines[n - 1]), -np.inf))
        np.maximum.at(best, listings[n].prefix, lines[n])
        np.maximum.at(lines[n - 1], listings[n].suffix, lines[n])
        np.maximum(lines[n - 1], best, out=lines[n - 1])
    return lines[1:], [own[own > -np.inf] for own in weights]


def _bar(worth: Floats, size: NDArray[np.int64], room: float, least: float) -> float:
    """The lowest worth, down to `least`, at which everything above it fits in the room."""
    worth, size = worth[worth > least], size[worth > least]
    if size.sum() <= room:
        return least
    order = np.argsort(-worth)
    return float(worth[order[np.searchsorted(np.cumsum(size[order]), room, side="right")]])
