"""What a drawing shows of a model: a panel for each component, with labels and weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from flmopt.kernels import Floats
from flmopt.lm import wording
from flmopt.lm.contexts import Context

_DECIMALS = 4  # of a stored weight


class Box(NamedTuple):
    context: Context
    notes: tuple[str, ...]
    children: tuple[int, ...] = ()
    weights: tuple[float, ...] = ()  # of the children, if there are several and they have any

    @property
    def name(self) -> str:
        return " ".join(map(str, self.context)) or "no context"


@dataclass(frozen=True)
class Panel:
    kind: str
    role: str
    sentence: str
    boxes: Sequence[Box]  # of a graph, children first
    path: Sequence[int] = ()  # of a graph, the boxes that the sentence names, from the top down
    target: str = ""  # in a mixture, the role by its factors' names, such as "W within class.64"

    @property
    def description(self) -> str:
        return f"This {self.kind} {self.sentence[0].lower()}{self.sentence[1:]}"

    @property
    def edge_weights(self) -> tuple[float, ...]:
        return tuple(weight for box in self.boxes for weight in box.weights)

    def weighted(self, edge_weights: Sequence[float]) -> "Panel":
        """The same panel with other weights, which may make another path the heaviest."""
        if not edge_weights:
            return self
        left = iter(edge_weights)
        boxes = [box._replace(weights=tuple(next(left) for _ in box.weights)) for box in self.boxes]
        return graph_panel(self.role, boxes)


class Section(NamedTuple):
    """One member of a mixture, or the whole of a single model."""

    number: int
    weight: float  # NaN if it varies with the context and no text has measured it
    panels: list[Panel]


class MeanWeights(NamedTuple):
    """A mixture's weights vary with the context. These are their means over a text's events."""

    members: tuple[float, ...]
    edges: tuple[tuple[float, ...], ...]  # for each part, its `Panel.edge_weights`

    @classmethod
    def of(cls, sections: Sequence[Section]) -> "MeanWeights":
        edges = (panel.edge_weights for section in sections for panel in section.panels)
        return cls(_rounded([section.weight for section in sections]), tuple(map(_rounded, edges)))

    @classmethod
    def from_json(cls, data: Any) -> "MeanWeights":
        return cls(_rounded(data["members"]), tuple(map(_rounded, data["edges"])))

    def fits(self, sections: Sequence[Section]) -> bool:
        """Whether it has a weight from 0 to 1 for each member and edge of these sections."""
        rows = [self.members, *self.edges]
        edges = [len(panel.edge_weights) for section in sections for panel in section.panels]
        in_range = all(0 <= weight <= 1 for row in rows for weight in row)
        return in_range and list(map(len, rows)) == [len(sections), *edges]


def _rounded(weights: Sequence[float]) -> tuple[float, ...]:
    return tuple(round(float(weight), _DECIMALS) for weight in weights)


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
