"""The elements of a picture, and the box that shows one context. Sizes are in printer's points."""

import math
import unicodedata
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from flmopt.lm.contexts import Context
from flmopt.lm.marks import is_mark
from flmopt.lm.panels import Box
from flmopt.lm.wording import short_name

SIZE, SMALL = 7.0, 5.6  # of type: names, and subscripts and notes
LINE, PAD = 8.0, 1.6
_BASELINE, _SUBSCRIPT_DROP, _SPACE = 6.6, 1.3, 1.4
_PORT = 17  # the room for an edge's weight
_NARROW, _WIDE = 0.602, 1.0  # ems: a letter of the monospaced font, and one of any other font
_FIRST_WIDE = "\u0530"  # Latin, Greek and Cyrillic come before it
_NO_CONTEXT = "∅"


class Term(NamedTuple):
    """A factor as a box shows it."""

    name: str
    lags: str  # its subscript


class Label(NamedTuple):
    """A piece of text, by its baseline."""

    x: float
    y: float
    text: str
    size: float = SIZE
    anchor: str = "start"
    bold: bool = False


@dataclass(eq=False)
class Shape:
    """A box, or without labels a long edge's way through a layer. x is its middle, y its top."""

    labels: list[Label] = field(default_factory=list)  # placed relative to x and y
    tooltip: str = ""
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
    labels: list[Label]

    def moved(self, right: float, down: float) -> Self:
        return self._replace(
            shapes=[replace(s, x=s.x + right, y=s.y + down) for s in self.shapes],
            curves=[
                curve._replace(points=[(x + right, y + down) for x, y in curve.points])
                for curve in self.curves
            ],
            labels=[own._replace(x=own.x + right, y=own.y + down) for own in self.labels],
        )


def text_width(text: str, size: float = SIZE) -> float:
    spacing = (letter for letter in text if unicodedata.category(letter) != "Mn")
    return size * sum(_NARROW if letter < _FIRST_WIDE else _WIDE for letter in spacing)


def shape_of(box: Box, room: float = math.inf, detail: bool = False) -> Shape:
    """The box's parents, in lines of at most `room` points. `detail` adds its notes."""
    lines = _lines(_terms(box.context), room)
    labels = [label for row, line in enumerate(lines) for label in _term_labels(line, row)]
    widths = list(map(_line_width, lines))
    texts = [] if lines else [(_NO_CONTEXT, SIZE)]
    texts += [(note, SMALL) for note in box.notes if detail]
    for row, (text, size) in enumerate(texts, len(lines)):
        labels.append(Label(0, _BASELINE + LINE * row, text, size, "middle"))
        widths.append(text_width(text, size))
    ports = len(box.weights) if detail else 0
    width = max(max(widths) + 2 * PAD, _PORT * ports)
    height = LINE * (len(lines) + len(texts) + bool(ports)) + PAD
    return Shape(labels, "; ".join([box.name, *box.notes]), width, height)


def plain_shape(text: str) -> Shape:
    """The box of a component that has no contexts, such as a network."""
    label = Label(0, _BASELINE, text, SIZE, "middle")
    return Shape([label], text, text_width(text) + 2 * PAD, LINE + PAD)


def _terms(context: Context) -> list[Term]:
    """A long name is written once, with all its lags."""
    lags: dict[tuple[str, int], list[str]] = {}
    for factor, lag in sorted(context, key=lambda parent: parent.lag):
        own = lags.setdefault((factor, lag if len(factor) == 1 else 0), [])
        own += [] if is_mark(factor) else [str(lag)]
    return [Term(short_name(factor), ",".join(own)) for (factor, _), own in lags.items()]


def _lines(terms: list[Term], room: float) -> list[list[Term]]:
    """As few lines as fit, with about as many terms in each."""
    lines: list[list[Term]] = []
    for count in range(1, len(terms) + 1):
        each = math.ceil(len(terms) / count)
        lines = [terms[start : start + each] for start in range(0, len(terms), each)]
        if max(map(_line_width, lines)) <= room:
            break
    return lines


def _line_width(line: list[Term]) -> float:
    return sum(text_width(name) + text_width(lags, SMALL) + _SPACE for name, lags in line) - _SPACE


def _term_labels(line: list[Term], row: int) -> list[Label]:
    """Each name and subscript has its own place, so a right-to-left name disturbs no other."""
    labels, x, y = [], -_line_width(line) / 2, _BASELINE + LINE * row
    for name, lags in line:
        x += text_width(name)
        labels.append(Label(x, y, name, anchor="end"))
        if lags:
            labels.append(Label(x, y + _SUBSCRIPT_DROP, lags, SMALL))
        x += text_width(lags, SMALL) + _SPACE
    return labels
