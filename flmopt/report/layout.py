"""Placing a panel's boxes: a graph in layers, after Sugiyama, and a product in a grid."""

import textwrap
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from flmopt.lm.panels import Box, Panel

LINE = 15  # pixels, as all sizes here
_LETTER, _SMALL_LETTER = 7.3, 6.7  # of the monospaced fonts
_PORT = 34  # the room for an edge's weight
_PAD, _GAP, _RISE = 7, 14, 38
_COLUMNS, _SWEEPS = 3, 9


@dataclass(eq=False)
class Shape:
    """A box, or without a name a long edge's way through a layer. x is its middle, y its top."""

    name: list[str] = field(default_factory=list)
    notes: tuple[str, ...] = ()
    width: float = 0
    height: float = 0
    marked: bool = False
    x: float = 0
    y: float = 0


class Curve(NamedTuple):
    points: list[tuple[float, float]]
    weight: float | None
    marked: bool


class Picture(NamedTuple):
    width: float
    height: float
    shapes: list[Shape]
    curves: list[Curve]


def lay_out(panel: Panel) -> Picture:
    shapes = [_shape(box, place in panel.path) for place, box in enumerate(panel.boxes)]
    curves = _layer(panel, shapes) if panel.path else _grid(shapes)
    right = max([s.x + s.width / 2 for s in shapes] + [x for c in curves for x, _ in c.points])
    return Picture(right + _PAD, max(s.y + s.height for s in shapes) + _PAD, shapes, curves)


def _shape(box: Box, marked: bool) -> Shape:
    text = " ".join(map(str, box.context)) or "no context"
    name = textwrap.wrap(text, 21, break_long_words=False, break_on_hyphens=False)
    width = max(_LETTER * max(map(len, name)), _SMALL_LETTER * max(map(len, box.notes)))
    height = LINE * (len(name) + len(box.notes) + bool(box.weights)) + _PAD
    return Shape(name, box.notes, max(width + 2 * _PAD, _PORT * len(box.weights)), height, marked)


def _grid(shapes: list[Shape]) -> list[Curve]:
    width = max(shape.width for shape in shapes)
    for place, shape in enumerate(shapes):
        shape.width, shape.x = width, _PAD + width / 2 + place % _COLUMNS * (width + _PAD)
    _stack([shapes[i : i + _COLUMNS] for i in range(0, len(shapes), _COLUMNS)], _PAD)
    return []


def _stack(layers: list[list[Shape]], gap: float) -> None:
    top: float = _PAD
    for layer in layers:
        height = max(shape.height for shape in layer)
        for shape in layer:
            shape.y, shape.height = top, height
        top += height + gap


def _layer(panel: Panel, shapes: list[Shape]) -> list[Curve]:
    depths = [0] * len(shapes)
    for place in reversed(range(len(shapes))):
        for child in panel.boxes[place].children:
            depths[child] = max(depths[child], depths[place] + 1)
    layers: list[list[Shape]] = [[] for _ in range(max(depths) + 1)]
    routes: dict[tuple[int, int], list[Shape]] = {}
    for place, box in enumerate(panel.boxes):
        layers[depths[place]].append(shapes[place])
        for child in box.children:
            routes[place, child] = [shapes[place]]
            for layer in layers[depths[place] + 1 : depths[child]]:
                layer.append(Shape())
                routes[place, child].append(layer[-1])
            routes[place, child].append(shapes[child])
    _arrange(layers, [link for route in routes.values() for link in pairwise(route)])
    _stack(layers, _RISE if len(shapes) > len(layers) else _RISE / 2)
    return [curve for place in range(len(shapes)) for curve in _curves(panel, place, routes)]


def _arrange(layers: list[list[Shape]], links: list[tuple[Shape, Shape]]) -> None:
    """Sweep down and up, moving each shape towards the mean of its neighbours."""
    above, below = defaultdict(list), defaultdict(list)
    for upper, lower in links:
        above[lower].append(upper)
        below[upper].append(lower)
    room = max(sum(shape.width + _GAP for shape in layer) for layer in layers)
    for sweep in range(_SWEEPS):
        for layer in layers[::-1] if sweep % 2 else layers:
            for shape in layer:
                near = below[shape] if sweep % 2 else above[shape]
                if sweep == _SWEEPS - 1:
                    near = above[shape] + below[shape]
                shape.x = sum(other.x for other in near) / len(near) if near else room / 2
            layer.sort(key=lambda shape: shape.x)
            _part(layer, room)


def _part(layer: list[Shape], room: float) -> None:
    """Move shapes apart in their order, by the mean of pushing to the right and to the left."""
    widths = np.array([shape.width + _GAP for shape in layer])
    packed = np.cumsum(widths) - widths / 2
    slack = np.array([shape.x for shape in layer]) - packed
    slack = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    for shape, x in zip(layer, packed + slack.clip(0, room - widths.sum()), strict=True):
        shape.x = float(x)


def _curves(panel: Panel, place: int, routes: dict[tuple[int, int], list[Shape]]) -> list[Curve]:
    """A box's edges leave from ports along its foot, where their weights are written."""
    box, curves = panel.boxes[place], []
    weights = dict(zip(box.children, box.weights, strict=False))
    for port, child in enumerate(sorted(box.children, key=lambda c: routes[place, c][1].x)):
        first, *between, last = routes[place, child]
        x = first.x + first.width * ((port + 0.5) / len(box.children) - 0.5)
        points = [(x, first.y + first.height)]
        points += [(shape.x, shape.y + down) for shape in between for down in (0, shape.height)]
        lean = float(np.clip((points[-1][0] - last.x) / 6, -last.width / 3, last.width / 3))
        marked = (place, child) in pairwise(panel.path)
        curves.append(Curve([*points, (last.x + lean, last.y)], weights.get(child), marked))
    return curves
