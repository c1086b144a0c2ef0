"""Placing a panel's boxes: a graph in layers, after Sugiyama, and a product in rows."""

import random
from bisect import bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import pairwise
from statistics import fmean

import numpy as np

from flmopt.lm.panels import Panel
from flmopt.report.shapes import PAD, SMALL, Curve, Label, Picture, Shape, plain_shape, shape_of

COLUMN = 216  # points, which is 3 inches. The narrowest usual column, that of the ACL, has 219.
_GAP = 2.2  # between two boxes of a row
_LEAST_RISE, _MOST_RISE, _RISE_BY_EDGE = 4, 22, 2  # between two layers
_DETAIL_WIDTH, _DETAIL_ROOM = 2 * COLUMN, 75  # of a product, and of a line of a box
_NARROWING = 0.9
_SWEEPS, _ATTEMPTS = 3, 8  # down and up again; and each from another order
_FEW_LINKS = 300  # a larger graph gets one attempt

Link = tuple[Shape, Shape]  # from one layer to the next
Routes = dict[tuple[int, int], list[Shape]]  # from a box to its child, through every layer between


def lay_out(panel: Panel, detail: bool = False) -> Picture:
    """Without `detail`, contexts are broken into lines until the panel fits a column, if it can."""
    if not panel.path:
        return _product(panel, detail)
    layers, shapes = _layers(panel, detail)
    routes = _routes(panel, layers, shapes)
    links = [link for route in routes.values() for link in pairwise(route)]
    _arrange(layers, links)
    top, arriving = 0.0, Counter(lower for _, lower in links)
    for layer in layers:
        edges = sum(arriving[shape] for shape in layer)
        top += edges and min(_LEAST_RISE + _RISE_BY_EDGE * (edges - 1), _MOST_RISE)
        top += _level(layer, top)
    curves = [curve for place in range(len(shapes)) for curve in _curves(panel, place, routes)]
    width = max(shape.x + (shape.width + _GAP) / 2 for layer in layers for shape in layer)
    return Picture(width, top, shapes, curves, _weight_labels(curves) if detail else [])


def _product(panel: Panel, detail: bool) -> Picture:
    room = _DETAIL_WIDTH if detail else COLUMN
    shapes = [
        shape_of(box, room - _GAP - 2 * PAD, detail)
        if box.context
        else plain_shape(", ".join(box.notes))
        for box in panel.boxes
    ]
    rows: list[list[Shape]] = [[]]
    for shape in shapes:
        if rows[-1] and _row_width([*rows[-1], shape]) > room:
            rows.append([])
        shape.x = _row_width(rows[-1]) + (shape.width + _GAP) / 2
        rows[-1].append(shape)
    top = 0.0
    for row in rows:
        top += _level(row, top) + _GAP
    return Picture(max(map(_row_width, rows)), top - _GAP, shapes, [], [])


def _row_width(shapes: list[Shape]) -> float:
    return sum(shape.width + _GAP for shape in shapes)


def _level(row: list[Shape], top: float) -> float:
    """Give a row's shapes one top and one height, which is returned."""
    height = max(shape.height for shape in row)
    for shape in row:
        shape.y, shape.height = top, height
    return height


def _layers(panel: Panel, detail: bool) -> tuple[list[list[Shape]], list[Shape]]:
    """The boxes' shapes, by layer from the top down, and in the panel's order."""
    boxes, depths = panel.boxes, [0] * len(panel.boxes)
    for place in reversed(range(len(boxes))):
        for child in boxes[place].children:
            depths[child] = max(depths[child], depths[place] + 1)
    spans = [(depths[i], depths[child]) for i, box in enumerate(boxes) for child in box.children]
    layers, shapes = [], dict[int, Shape]()
    for depth in range(max(depths) + 1):
        places = [place for place in range(len(boxes)) if depths[place] == depth]
        free = COLUMN - _GAP * sum(top < depth < bottom for top, bottom in spans)
        room: float = _DETAIL_ROOM if detail else COLUMN
        layer = [shape_of(boxes[place], room, detail) for place in places]
        while not detail and _row_width(layer) > free and (room := room * _NARROWING) > SMALL:
            layer = [shape_of(boxes[place], room) for place in places]
        layers.append(layer)
        shapes |= zip(places, layer, strict=True)
    for place in panel.path if panel.edge_weights else ():
        shapes[place].marked = True
    return layers, [shapes[place] for place in range(len(boxes))]


def _routes(panel: Panel, layers: list[list[Shape]], shapes: list[Shape]) -> Routes:
    """An edge that skips layers gets an empty shape in each of them."""
    depths = {shape: depth for depth, layer in enumerate(layers) for shape in layer}
    routes: Routes = {}
    for place, box in enumerate(panel.boxes):
        for child in box.children:
            route = routes[place, child] = [shapes[place]]
            for layer in layers[depths[shapes[place]] + 1 : depths[shapes[child]]]:
                layer.append(Shape())
                route.append(layer[-1])
            route.append(shapes[child])
    return routes


def _arrange(layers: list[list[Shape]], links: list[Link]) -> None:
    """Order the layers for few crossings, and then move each shape towards its neighbours."""
    above, below = defaultdict(list), defaultdict(list)
    for upper, lower in links:
        above[lower].append(upper)
        below[upper].append(lower)
    room, orders = max(map(_row_width, layers)), []

    def sweep(order: list[list[Shape]], near: Mapping[Shape, list[Shape]], sort: bool) -> None:
        for layer in order:
            for shape in layer:
                shape.x = fmean(other.x for other in near[shape]) if near[shape] else room / 2
            if sort:
                layer.sort(key=lambda shape: round(shape.x, 3))  # so rounding breaks no tie
            _move_apart(layer, room)

    shuffler = random.Random(0)
    for _ in range(_ATTEMPTS if len(links) <= _FEW_LINKS else 1):
        for order, near in [(layers, above), (layers[::-1], below)] * _SWEEPS:
            sweep(order, near, sort=True)
            orders.append((_crossings(layers, below), [list(layer) for layer in layers]))
        for layer in layers:
            shuffler.shuffle(layer)
    layers[:] = min(orders, key=lambda order: order[0])[1]
    both = {shape: above[shape] + below[shape] for layer in layers for shape in layer}
    sweep(layers, above, sort=False)
    for _ in range(_SWEEPS):
        sweep(layers, both, sort=False)


def _crossings(layers: list[list[Shape]], below: Mapping[Shape, list[Shape]]) -> int:
    """With the edges in the order of their upper ends, each inversion of the lower ends is one."""
    crossings = 0
    for layer in layers:
        ends: list[float] = []
        for end in (x for shape in layer for x in sorted(lower.x for lower in below[shape])):
            crossings += len(ends) - bisect_right(ends, end)
            insort(ends, end)
    return crossings


def _move_apart(layer: list[Shape], room: float) -> None:
    """Move shapes apart in their order, by the mean of pushing to the right and to the left."""
    widths = np.array([shape.width + _GAP for shape in layer])
    packed = np.cumsum(widths) - widths / 2
    slack = np.array([shape.x for shape in layer]) - packed
    slack = (np.maximum.accumulate(slack) + np.minimum.accumulate(slack[::-1])[::-1]) / 2
    for shape, x in zip(layer, packed + slack.clip(0, room - widths.sum()), strict=True):
        shape.x = float(x)


def _curves(panel: Panel, place: int, routes: Routes) -> list[Curve]:
    """A box's edges leave from ports along its foot, where their weights can be written."""
    box, curves = panel.boxes[place], []
    weights = dict(zip(box.children, box.weights, strict=False))
    for port, child in enumerate(sorted(box.children, key=lambda c: routes[place, c][1].x)):
        first, *between, last = routes[place, child]
        x = first.x + first.width * ((port + 0.5) / len(box.children) - 0.5)
        points = [(x, first.y + first.height)]
        points += [(shape.x, shape.y + down) for shape in between for down in (0, shape.height)]
        lean = float(np.clip((points[-1][0] - last.x) / 6, -last.width / 3, last.width / 3))
        marked = last.marked and (place, child) in pairwise(panel.path)
        curves.append(Curve([*points, (last.x + lean, last.y)], weights.get(child), marked))
    return curves


def _weight_labels(curves: list[Curve]) -> list[Label]:
    ports = [(*curve.points[0], curve.weight) for curve in curves if curve.weight is not None]
    return [Label(x, y - PAD, f"{weight:.2f}", SMALL, "middle") for x, y, weight in ports]
