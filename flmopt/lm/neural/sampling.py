"""A sampled softmax, so that a training step costs no more as the vocabulary grows."""

from typing import NamedTuple

import numpy as np

from flmopt.kernels import Floats, Singles
from flmopt.lm.neural.batches import Indices

_POWER = 0.75  # of the counts, so that rare words are drawn a little more often


class Sample(NamedTuple):
    words: Indices
    log_weights: Singles  # with these added to the logits, the sum estimates the whole one
    targets: Indices  # as places among the words


def chances_of(counts: Floats, size: int) -> Singles:
    """Each word's chance to be in a sample of at most about `size` words."""
    if size >= len(counts):
        return np.ones(len(counts), np.float32)
    weights = counts**_POWER
    return np.asarray(np.minimum(size * weights / weights.sum(), 1), np.float32)


def draw(chances: Singles, targets: Indices, generator: np.random.Generator) -> Sample:
    """The targets, and the other words by their chances, weighted as by Horvitz and Thompson."""
    chances = chances.copy()
    chances[targets] = 1
    words = np.flatnonzero(generator.random(len(chances), np.float32) < chances)
    return Sample(words, -np.log(chances[words]), np.searchsorted(words, targets))
