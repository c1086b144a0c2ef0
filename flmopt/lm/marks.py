"""Marks, which say that a context or a table counts something else than its component's text.

A mark stands first among the parents, at lag 0. `text.all` counts that text. `document.200` counts
the document so far, in which a token that lies 200 places back counts half.
"""

import re
from typing import NamedTuple

from flmopt.corpus.extra import TEXT_NAME
from flmopt.lm.events import Parent

Parents = tuple[Parent, ...]

_MARK = re.compile(rf"document\.[1-9]\d{{0,4}}|text\.(?:{TEXT_NAME})")


class Marked(NamedTuple):
    """A context, taken apart."""

    parents: Parents
    half_life: int | None = None
    text: str | None = None

    @property
    def has_mark(self) -> bool:
        return bool(self.half_life or self.text)


def document_mark(half_life: int) -> Parent:
    return Parent(f"document.{half_life}", 0)


def text_mark(text: str) -> Parent:
    return Parent(f"text.{text}", 0)


def is_mark(name: str) -> bool:
    return bool(_MARK.fullmatch(name))


def split_mark(context: Parents) -> Marked:
    if context and context[0].lag == 0:
        kind, dot, argument = context[0].factor.partition(".")
        if dot and kind == "document":
            return Marked(context[1:], half_life=int(argument))
        if dot and kind == "text":
            return Marked(context[1:], text=argument)
    return Marked(context)
