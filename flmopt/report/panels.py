"""What a drawing shows of a model: a panel for each graph or product, with labels and weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from flmopt.kernels import Floats
from flmopt.lm.backoff.spec import KNESER_NEY, Node, Spec
from flmopt.lm.components.graph import Graph
from flmopt.lm.components.product import Product
from flmopt.lm.contexts import LOG_DISTINCT, LOG_TOTAL, Context, statistics
from flmopt.lm.mixture import Mixture, Part, by_row
from flmopt.lm.queries import Queries
from flmopt.model.specs import AnySpec
from flmopt.report import wording

_TYPICAL = np.array([[1, np.log1p(20) / 3, np.log1p(10) / 3]]).T  # x of 20 counts and 10 values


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


def sections_of(spec: AnySpec, queries: Queries | None = None) -> list[Section]:
    """Weights that depend on the context are averaged over `queries`, or else typical ones."""
    if isinstance(spec, Spec):
        places = {node.mask: place for place, node in enumerate(spec.graph)}
        boxes = [_srilm_box(spec, node, places) for node in spec.graph]
        return [Section(1, 1.0, [_graph_panel(wording.role(spec.child, None), boxes)])]
    *pieces, gate = spec.split(np.array(spec.parameters))
    panels = (_panel(part, own, queries) for part, own in zip(spec.parts, pieces, strict=True))
    members = zip(spec.members, _member_weights(spec, gate, queries), strict=True)
    return [
        Section(number, weight, [next(panels) for _ in member])
        for number, (member, weight) in enumerate(members, 1)
    ]


def _member_weights(mixture: Mixture, gate: Floats, queries: Queries | None) -> tuple[float, ...]:
    count, width = len(mixture.members), mixture.gate.width
    x = np.eye(width, 1) if queries is None else mixture.gate.inputs(queries)[0]
    return _mean_shares(gate[: count * width].reshape(count, width) @ x)


def _mean_shares(logits: Floats) -> tuple[float, ...]:
    return tuple(softmax(logits, axis=0).mean(axis=1).tolist())


def _panel(part: Part, parameters: Floats, queries: Queries | None) -> Panel:
    rows, role = by_row(part, parameters), wording.role(part.child, part.given)
    if isinstance(part, Product):
        powers = [float(rows[context][0]) for context in part.contexts]
        ranked = sorted(zip(powers, part.contexts, strict=True), reverse=True)
        boxes = [Box(context, (f"power {power:.2f}",)) for power, context in ranked]
        sentence = f"Predicts {role} {wording.about_product(part.contexts, powers)}"
        return Panel("product", role, sentence, boxes)
    boxes = []
    for context, children in zip(part.contexts, part.children, strict=True):
        d1, d2, d3, log_strength = rows[context][:4]
        notes = f"D {d1:.2f} {d2:.2f} {d3:.2f}", f"θ {np.exp(log_strength):.2f}"
        edges = [(rows[context, part.contexts[i]], i) for i in children if len(children) > 1]
        logits = [row[0] + row[1:] @ _features(part, i, queries) for row, i in edges]
        boxes.append(Box(context, notes, children, _mean_shares(np.array(logits)) if edges else ()))
    return _graph_panel(role, boxes)


def _features(graph: Graph, node: int, queries: Queries | None) -> Floats:
    if queries is None:
        return _TYPICAL
    stats = statistics(queries, graph.tables[node])
    return np.array([stats[LOG_TOTAL] > 0, stats[LOG_TOTAL], stats[LOG_DISTINCT]], float)


def _srilm_box(spec: Spec, node: Node, places: dict[int, int]) -> Box:
    constant = f" {node.constant:g}" if node.discount == "cdiscount" else ""
    cutoff = f", gtmin {node.gtmin}" if node.gtmin > 1 else ""
    notes = [node.discount + constant, ("interpolate" if node.interpolate else "back off") + cutoff]
    if node.count_parent is not None and node.discount in KNESER_NEY:
        notes.append(f"counts of {spec.name(node.count_parent)}")
    shares: list[float] = []
    if len(node.children) > 1:
        notes.append(f"combine {node.combine}")
        if node.combine in ("max", "min"):
            notes.append(node.strategy)
        elif node.combine != "prod":
            given = dict(node.weights if node.combine == "wmean" else ())
            shares = [given.get(child, 1.0) for child in node.children]
    children = tuple(places[child] for child in node.children)
    weights = tuple(share / sum(shares) for share in shares)
    return Box(spec.members(node.mask), tuple(notes), children, weights)


def _graph_panel(role: str, boxes: list[Box]) -> Panel:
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
