"""How results show in a notebook. Every cell is escaped, since it may be users' text."""

import math
from collections.abc import Iterable, Sequence
from html import escape

MISSING = "–"
SHOWN_ROWS = 10  # of a corpus or of its scores
_LONGEST_CELL = 200  # characters


def html_table(caption: str, header: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """Words are set on the left and numbers on the right."""
    names = "".join(f"<th>{escape(name)}</th>" for name in header)
    body = "".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows)
    return (
        f"{html_note(caption)}<table><thead><tr>{names}</tr></thead><tbody>{body}</tbody></table>"
    )


def html_note(text: str) -> str:
    return f'<p class="tex2jax_ignore mathjax_ignore">{escape(text)}</p>'


def html_folded(summary: str, text: str) -> str:
    """Long text that opens on a click."""
    return f"<details><summary>{escape(summary)}</summary><pre>{escape(text)}</pre></details>"


def _cell(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        value = MISSING
    elif isinstance(value, int | float) and not isinstance(value, bool):
        return f"<td>{value:,}</td>" if isinstance(value, int) else f"<td>{value:,.2f}</td>"
    text = str(value)
    text = text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"
    # Without these classes, Jupyter sets the text between two dollar signs as mathematics.
    style = 'class="tex2jax_ignore mathjax_ignore" style="text-align:left"'
    return f"<td {style}>{escape(text)}</td>"
