"""What a drawing shows of a model: a panel for each component, with labels and weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flmopt.kernels import Floats
from flmopt.lm import wording
from flmopt.lm.contexts import Context


class Box(NamedTuple):
    context: Context
    notes: tuple[str, ...]
    children: tuple[int, ...] = ()
    weights: tuple[float, ...] = ()  # of the children, if there are several and they have any


@dataclass(frozen=True)
class Panel:
    kind: str
    role: str
    sentence: str
    boxes: Sequence[Box]  # of a graph, children first
    path: Sequence[int] = ()  # of a graph, the boxes that the sentence names, from the top down


class Section(NamedTuple):
    """One member of a mixture, or the whole of a single model."""

    number: int
    weight: float
    panels: list[Panel]


def mean_shares(logits: Floats) -> tuple[float, ...]:
    """The softmax of each column, averaged over the columns."""
    weights = np.exp(logits - logits.max(axis=0))
    return tuple((weights / weights.sum(axis=0)).mean(axis=1).tolist())


def graph_panel(role: str, boxes: list[Box]) -> Panel:
    """The path is the one whose weights have the largest product."""
    best: list[tuple[float, list[int]]] = []
    for place, box in enumerate(boxes):
        edges = zip(box.children, box.weights or [1.0] * len(box.children), strict=True)
        ways = [(weight * best[child][0], best[child][1]) for child, weight in edges]
        mass, below = max(ways, default=(1.0, []))
        best.append((mass, [place, *below]))
    path = best[-1][1]
    weighted = all(box.weights for box in boxes if len(box.children) > 1)
    about = wording.about_graph([boxes[i].context for i in path], len(boxes), weighted)
    return Panel("backoff graph", role, f"Predicts {role} {about}", boxes, path)
