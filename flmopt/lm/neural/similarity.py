"""A cache of similar states: a word is likely where the network's state is like the one before it.

It is the continuous cache of Grave, Joulin and Usunier (2017) in the form of flmopt's other caches.
An earlier word falls into bins by its frequency, its distance and the cosine of the two states.
It is shared between the two nearest cosines, so a rounding error cannot move it to another bin.
"""

import numpy as np

from flmopt.kernels import Floats, Ints, Singles, vector_kernel
from flmopt.lm.neural.batches import Indices

_COSINES = 11  # from 0 to 1
_DISTANCES = np.array([30, 150])  # the last lag of each distance
_BIASES = np.array([0.0, 3.0])  # a word's bias is about the log of its count over the mean count
_SHAPE = len(_BIASES) + 1, len(_DISTANCES) + 1, _COSINES
BINS = int(np.prod(_SHAPE))


def default_log_weights() -> Floats:
    by_band, by_distance = np.array([0, -0.8, -2]), np.array([0, -0.6, -1.2])
    by_cosine = np.linspace(-9.5, -0.5, _COSINES)
    return np.asarray(by_band[:, None, None] + by_distance[:, None] + by_cosine).ravel()


def tallies(
    states: Singles, words: Ints, bias: Singles, places: Indices, reach: Indices, targets: Ints
) -> Singles:
    """`Cache.tallies`. Event i has the state `places[i]`, and remembers the `reach[i]` before it.

    `words` has the word that followed each state. Events with the same state must be neighbours.
    """
    directions = states / np.maximum(np.linalg.norm(states, axis=1, keepdims=True), 1e-9)
    by_word = np.searchsorted(_BIASES, bias[words]) * _SHAPE[1] * _COSINES
    by_lag = np.searchsorted(_DISTANCES, np.arange(reach.max() + 1)) * _COSINES
    found = _tally(directions, words, by_word, by_lag, places, reach.astype(np.int64), targets)
    return found.transpose(1, 2, 0)


@vector_kernel
def _tally(
    directions: Singles,
    words: Ints,
    by_word: Indices,
    by_lag: Indices,
    places: Indices,
    reach: Indices,
    targets: Ints,
) -> Singles:
    """For each event: all earlier words by bin, and those that equal its target."""
    found = np.zeros((len(places), 2, BINS), np.float32)
    cosines = np.empty(len(by_lag), np.float32)
    for i in range(len(places)):
        place = places[i]
        if i == 0 or place != places[i - 1]:
            for lag in range(1, reach[i] + 1):
                ours, theirs, cosine = directions[place], directions[place - lag], np.float32(0)
                for k in range(len(ours)):
                    cosine += ours[k] * theirs[k]
                cosines[lag] = cosine
        for lag in range(1, reach[i] + 1):
            word = words[place - lag]
            if word < 0:
                continue
            level = min(max(cosines[lag], 0.0), 0.99999) * (_COSINES - 1)
            low = by_word[place - lag] + by_lag[lag] + int(level)
            upper = level - int(level)
            for kind in range(2 if word == targets[i] else 1):
                found[i, kind, low] += 1 - upper
                found[i, kind, low + 1] += upper
    return found
