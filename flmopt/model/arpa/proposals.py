"""N-grams that training never saw, but that may be worth a line of the file."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from flmopt.kernels import Floats, Ints, log, vector_kernel
from flmopt.lm.events import END_NUMBER
from flmopt.model.arpa.asking import Asker
from flmopt.model.arpa.listing import Listing
from flmopt.threads import thread_map

# A bigram, a trigram and so on is tried if backoff gives it this many times the least gain.
_LEAST_SHARES = 1.5, 4.0, 10.0, 30.0
_SLOW_MODEL = 4  # such a model needs so many times more, and its distributions are not searched
_WHOLE_VOCABULARY = 1 / 100  # a context that would try this part of the words tries them all
_KEY_SPAN = 256.0  # more than any -ln p
_ROUNDS = 4  # the backoff weight depends on what is listed
_TINY = 1e-30


def propose(asker: Asker, listings: Sequence[Listing], least_gain: float) -> tuple[Ints, Ints]:
    """The contexts and last words of n-grams that are one word longer than the last listing's.

    A context tries the words that are likeliest after its suffix, and a common context tries more.
    Unigrams are a poor guide to bigrams, so a common word's whole distribution is searched.
    """
    lower = listings[-1]
    least_share = least_gain * _LEAST_SHARES[min(len(listings), len(_LEAST_SHARES)) - 1]
    least_share *= _SLOW_MODEL if asker.is_slow else 1
    ranked, first, counts = _likeliest(lower, least_share)
    searches = len(listings) == 1 and not asker.is_slow
    is_common = (counts > _WHOLE_VOCABULARY * len(counts)) & searches
    common, counts[is_common] = np.flatnonzero(is_common).tolist(), 0
    contexts = np.repeat(np.arange(len(counts)), counts)
    rank = np.arange(len(contexts)) - (np.cumsum(counts) - counts)[contexts]

    def surprises(word: int) -> NDArray[np.intp]:
        least = least_gain / lower.share[word]
        return np.flatnonzero(_surprises(asker.distribution(word), lower.p[:-1], least))

    found = [*map(surprises, common[:1]), *thread_map(surprises, common[1:])]  # the first prepares
    owners = np.repeat(np.array(common, int), [len(words) for words in found])
    return (
        np.concatenate([contexts, owners], dtype=np.int32),
        np.concatenate([ranked[first[contexts] + rank], *found], dtype=np.int32),
    )


def _likeliest(listing: Listing, least_share: float) -> tuple[Ints, Ints, NDArray[np.intp]]:
    """The last words, likeliest first within a prefix, and the run of them that each n-gram tries.

    A run is given by its start and its length.
    """
    with np.errstate(divide="ignore"):
        keys = listing.prefix * _KEY_SPAN + np.minimum(-np.log(listing.p), _KEY_SPAN - 1)
    order, first = np.argsort(keys, kind="stable"), listing.level.starts[listing.suffix]
    trying = np.flatnonzero((listing.share > least_share) & (listing.level.values != END_NUMBER))
    bounds = listing.suffix[trying] * _KEY_SPAN + np.log(listing.share[trying] / least_share)
    counts = np.zeros(len(keys), np.intp)
    counts[trying] = np.searchsorted(keys[order], bounds) - first[trying]
    return listing.level.values[order], first, counts


@vector_kernel
def _surprises(p: Floats, below: Floats, least: float) -> NDArray[np.bool_]:
    """Whether each word's `divergence` from backing off to `below` is above `least`."""
    listed, backoff = np.empty(len(p), np.bool_), 1.0
    for _ in range(_ROUNDS):
        left = left_below = _TINY
        for i in range(len(p)):
            q = backoff * below[i]
            listed[i] = own = p[i] * (log(p[i] + _TINY) - log(q + _TINY) - 1) + q > least
            left += 0.0 if own else p[i]
            left_below += 0.0 if own else below[i]
        backoff = left / left_below
    return listed
