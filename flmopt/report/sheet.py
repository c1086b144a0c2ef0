"""Putting a mixture's panels together, one member below another."""

import textwrap
from collections.abc import Sequence
from itertools import accumulate

from flmopt.corpus.corpus import WORD
from flmopt.lm import wording
from flmopt.lm.panels import Panel, Section
from flmopt.report.layout import COLUMN, lay_out
from flmopt.report.shapes import LINE, SIZE, SMALL, Label, Picture, text_width

PAGE = 600  # points: the height of a page's text, less room for a caption
_PART_GAP, _MEMBER_GAP, _COLUMN_GAP = 2, 4, 12
_INDENT, _BASELINE = 1, 5.8  # of a line of text


def sheet(sections: Sequence[Section], caches: Sequence[str], detail: bool) -> Picture:
    """Parts and members stand side by side where that makes the whole no wider."""
    members = [[_part(panel, detail) for panel in section.panels] for section in sections]
    room = max(COLUMN, *(part.width for parts in members for part in parts))
    blocks = []
    for section, parts in zip(sections, members, strict=True):
        rows = _rows(parts, room, _PART_GAP)
        heading = _text(wording.member(section.number, section.weight), SIZE, bold=True)
        blocks.append(_joined([heading, *rows] if len(sections) > 1 else rows, _PART_GAP))
    blocks += (_text(f"With a {cache}", SIZE, bold=True) for cache in caches)
    columns = [
        _joined(column, _MEMBER_GAP) for column in _columns(_rows(blocks, room, _MEMBER_GAP))
    ]
    return _joined(columns, _COLUMN_GAP, across=True)


def _rows(pictures: list[Picture], room: float, gap: float) -> list[Picture]:
    rows = pictures[:1]
    for picture in pictures[1:]:
        if rows[-1].width + gap + picture.width <= room:
            rows[-1] = _joined([rows[-1], picture], gap, across=True)
        else:
            rows.append(picture)
    return rows


def _columns(blocks: list[Picture]) -> list[list[Picture]]:
    """One column, or if that would be higher than a page, the two that are most nearly level."""
    ends = list(accumulate(block.height + _MEMBER_GAP for block in blocks))
    if ends[-1] <= PAGE or len(blocks) == 1:
        return [blocks]
    cut = min(range(1, len(blocks)), key=lambda cut: abs(ends[cut - 1] - ends[-1] / 2))
    return [blocks[:cut], blocks[cut:]]


def _part(panel: Panel, detail: bool) -> Picture:
    """A part is named by what it predicts, unless that is the word, and by a kind with no edges."""
    target, kind = "" if panel.target == WORD else panel.target, "" if panel.path else panel.kind
    name = ": ".join(filter(None, (target, kind)))
    return _joined([_text(name, SMALL), lay_out(panel, detail)], 0)


def _text(text: str, size: float, bold: bool = False) -> Picture:
    lines = textwrap.wrap(text, int((COLUMN - _INDENT) / text_width("x", size)))
    labels = [
        Label(_INDENT, _BASELINE + LINE * row, line, size, bold=bold)
        for row, line in enumerate(lines)
    ]
    width = _INDENT + max((text_width(line, size) for line in lines), default=0)
    return Picture(width, LINE * len(lines), [], [], labels)


def _joined(pictures: Sequence[Picture], gap: float, across: bool = False) -> Picture:
    """One picture below another, or with `across` beside it."""
    whole, start = Picture(0, 0, [], [], []), 0.0
    for picture in pictures:
        right, down = (start, 0.0) if across else (0.0, start)
        moved = picture.moved(right, down)
        whole = Picture(
            max(whole.width, right + picture.width),
            max(whole.height, down + picture.height),
            whole.shapes + moved.shapes,
            whole.curves + moved.curves,
            whole.labels + moved.labels,
        )
        start += gap + (picture.width if across else picture.height)
    return whole
