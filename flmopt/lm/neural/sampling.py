"""A sampled softmax, so that a training step costs no more as the vocabulary grows."""

from typing import NamedTuple

import numpy as np

from flmopt.kernels import Floats, Singles
from flmopt.lm.neural.batches import Indices

WHOLE = 20_000  # a vocabulary up to this size is not sampled
SAMPLE = 10_000


class Sample(NamedTuple):
    words: Indices
    log_weights: Singles  # with these added to the logits, the sum estimates the whole one
    targets: Indices  # as places among the words


def chances_of(counts: Floats) -> Floats | None:
    """Each word's chance to be in a sample: in proportion to its count, but at most one."""
    if len(counts) <= WHOLE:
        return None
    ranked = np.sort(counts)[::-1]
    rest = np.cumsum(ranked[::-1])[::-1]
    scale = ((SAMPLE - np.arange(SAMPLE)) / rest[:SAMPLE]).max()  # once the first n are certain
    return np.asarray(np.minimum(scale * counts, 1))


def draw(chances: Floats, targets: Indices, generator: np.random.Generator) -> Sample:
    """The targets, and the other words by their chances, weighted as by Horvitz and Thompson."""
    chances = chances.copy()
    chances[targets] = 1
    words = np.flatnonzero(generator.random(len(chances)) < chances)
    return Sample(words, -np.log(chances[words], dtype=np.float32), np.searchsorted(words, targets))
