"""Word classes by exchange clustering (Kneser and Ney, 1993).

Each word in turn moves to the class that best predicts its features: the classes of its left and
right neighbours, and hints such as its suffix. The hints place rare words, whose few neighbours
would only be learnt by heart.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from flmopt.corpus.corpus import WORD, Column, Corpus
from flmopt.kernels import Floats, Ints, vector_kernel

_SWEEPS = 5


def cluster(train: Corpus, size: int, hints: Sequence[Sequence[str]]) -> Ints:
    """A class below `size` for each of the corpus's words."""
    words, ids = train.columns[WORD]
    edge = len(words)  # stands for both ends of a sentence, and has a class to itself
    text = np.insert(ids.astype(np.int64), np.append(0, np.cumsum(train.lengths)), edge)
    bigrams = (text[:-1] * (edge + 1) + text[1:])[text[:-1] != text[1:]]
    bigrams, counts = np.unique(bigrams, return_counts=True)
    left, right = np.divmod(bigrams, edge + 1)
    counts = np.rint(np.sqrt(counts))  # a repeated phrase is not that much more evidence
    links: list[tuple[Any, ...]] = [(right, left, counts, 0), (left, right, counts, 1)]
    rows, everyone = 2 * (size + 1), np.arange(edge, dtype=np.int32)
    for hint in hints:
        values, numbers = Column.of(hint, everyone)
        links.append((everyone, rows + numbers, 1, 2))
        rows += len(values)
    table = np.concatenate([np.stack(np.broadcast_arrays(*link), axis=1) for link in links])
    table = table[np.argsort(table[:, 0], kind="stable")].astype(np.int32)
    starts = np.searchsorted(table[:, 0], np.arange(edge + 2)).astype(np.int32)
    order = np.argsort(-np.bincount(ids), kind="stable").astype(np.int32)
    classes = np.full(edge + 1, size, np.int32)
    classes[order] = np.minimum(everyone, size - 1)
    n = np.arange(table[:, 2].sum() + 1.0)
    _exchange(classes, order, starts, table, rows, n * np.log(np.maximum(n, 1)))
    return classes[:-1]


@vector_kernel
def _exchange(
    classes: Ints, order: Ints, starts: Ints, links: Ints, rows: int, n_log_n: Floats
) -> None:
    """A link is (word, neighbour or hint, count, side), the sides being left, right and hint."""
    size = classes[-1]
    joint, totals = np.zeros((rows, size + 1), np.int32), np.zeros((3, size + 1), np.int32)
    for i in range(len(links)):
        joint[_row(links, i, classes), classes[links[i, 0]]] += links[i, 2]
        totals[links[i, 3], classes[links[i, 0]]] += links[i, 2]
    own, own_totals = np.zeros(rows, np.int32), np.zeros(3, np.int32)
    used, gain = np.empty(rows, np.int32), np.empty(size)
    for step in range(_SWEEPS * len(order)):
        word, n = order[step % len(order)], 0
        for i in range(starts[word], starts[word + 1]):
            row = _row(links, i, classes)
            if own[row] == 0:
                used[n], n = row, n + 1
            own[row] += links[i, 2]
            own_totals[links[i, 3]] += links[i, 2]
        _move(joint, totals, used[:n], own, own_totals, classes[word], -1)
        for c in range(size):
            gain[c] = 0.0
        for side in range(3):
            _add_gain(gain, totals[side], own_totals[side], n_log_n, -1.0)
        for row in used[:n]:
            _add_gain(gain, joint[row], own[row], n_log_n, 1.0)
        for c in range(size):
            if gain[c] > gain[classes[word]] + 1e-9:
                classes[word] = c
        _move(joint, totals, used[:n], own, own_totals, classes[word], 1)
        for row in used[:n]:
            own[row] = 0
        own_totals[0] = own_totals[1] = own_totals[2] = 0


@vector_kernel
def _row(links: Ints, i: int, classes: Ints) -> int:
    other, side = links[i, 1], links[i, 3]
    return int(other if side == 2 else classes[other] + side * (classes[-1] + 1))


@vector_kernel
def _add_gain(gain: Floats, counts: Ints, added: int, n_log_n: Floats, sign: float) -> None:
    for c in range(len(gain)):
        gain[c] += sign * (n_log_n[np.uint32(counts[c] + added)] - n_log_n[np.uint32(counts[c])])


@vector_kernel
def _move(
    joint: Ints, totals: Ints, used: Ints, own: Ints, own_totals: Ints, to: int, sign: int
) -> None:
    """Add a word's features to a class, or take them out. Its neighbours' features change too."""
    width = joint.shape[1]
    for side in range(3):
        totals[side, to] += sign * own_totals[side]
    for row in used:
        joint[row, to] += sign * own[row]
        if row < 2 * width:
            joint[to + width * (row < width), row % width] += sign * own[row]
