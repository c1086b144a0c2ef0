"""Whether a factor is determined by others, in which case it has little to add to them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import WORD, Corpus


def dependence(train: Corpus, dev: Corpus, factors: Sequence[str]) -> dict[str, dict[str, float]]:
    """For each factor, how often a table from training gives its value on dev, by table.

    A table's name is the factors of the same token that it reads, joined by "+". The one with no
    name gives the commonest value. Tokens that a table has no entry for are left out.
    """
    columns = {factor: _joined(train, dev, factor) for factor in (WORD, *factors)}
    found = {}
    for factor in factors:
        others = [other for other in factors if other != factor]
        sources = [[], *([other] for other in others), others, [WORD]]
        found[factor] = {
            "+".join(source): _agreement([columns[f] for f in source], columns[factor], train.words)
            for source in sources
        }
    return found


def _joined(train: Corpus, dev: Corpus, factor: str) -> NDArray[np.int64]:
    """The training tokens' values and then dev's, in one numbering."""
    index: dict[str, int] = {}
    parts = []
    for values, ids in (train.columns[factor], dev.columns[factor]):
        parts.append(np.array([index.setdefault(value, len(index)) for value in values])[ids])
    return np.concatenate(parts)


def _agreement(sources: list[NDArray[np.int64]], target: NDArray[np.int64], trained: int) -> float:
    keys, width = np.zeros_like(target), int(target.max()) + 1
    for source in sources:
        keys = np.unique(keys * (source.max() + 1) + source, return_inverse=True)[1]
    pairs, counts = np.unique((keys * width + target)[:trained], return_counts=True)
    ranked = pairs[np.argsort(-counts, kind="stable")]
    known, firsts = np.unique(ranked // width, return_index=True)
    table = np.full(keys.max() + 1, -1)
    table[known] = ranked[firsts] % width
    guesses = table[keys[trained:]]
    return float((guesses == target[trained:]).sum() / max((guesses >= 0).sum(), 1))
