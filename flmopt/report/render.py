"""The templates, and how figures and users' text are written in each format."""

import math
import re
from functools import cache
from typing import Any

import jinja2

from flmopt.evaluation.compare import Change
from flmopt.lm import wording
from flmopt.lm.panels import Section
from flmopt.version import __version__

MISSING = "–"
_LAST_LATIN_1 = "\xff"
_LATEX = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's \\, a bracket or a star would be an argument
    "*": "{*}",
    "−": "$-$",
    "∅": r"$\emptyset$",
    **{sign: "\\" + sign for sign in "&%$#_{}"},
}


def render(template: str, /, **values: Any) -> str:
    text = _environment().get_template(template).render(version=__version__, **values)
    return text.encode(errors="replace").decode()  # a file's name may not be valid Unicode


def number(value: float | None, form: str = ",.1f") -> str:
    return format(value, form).replace("-", "−") if _is_finite(value) else MISSING


def percent(share: float | None) -> str:
    return number(share, "+.1%")


def interval(change: Change | None) -> str:
    if change is None or not all(map(_is_finite, change)):
        return MISSING
    return f"{percent(change[1])} to {percent(change[2])}"


def verdict(change: Change) -> str:
    """What the interval allows one to say."""
    _, low, high = change
    if not (_is_finite(low) and _is_finite(high)):
        return "cannot tell"
    return "better" if high < 0 else "worse" if low > 0 else "within noise"


def member(section: Section) -> str:
    return wording.member(section.number, section.weight)


def latex(text: str) -> str:
    """Two hyphens, as in an option's name, would be set as one dash."""
    escaped = _one_line(text).translate(str.maketrans(_LATEX))
    return re.sub("-(?=-)", "-{}", escaped).replace(MISSING, "--")


def latex_engine(text: str) -> list[str]:
    """A comment's lines, if the text has letters that pdfLaTeX may not be able to set."""
    if max(latex(text), default="") <= _LAST_LATIN_1:
        return []
    return [
        "Some names have letters outside Latin-1. If pdfLaTeX refuses them, use XeLaTeX or",
        "LuaLaTeX, and choose a font that has them with the package fontspec.",
    ]


def markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", _one_line(text))


def spreadsheet(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return re.sub(r"^(?=\s*[-+=@])", "'", _one_line(text))


def _dot(text: str) -> str:
    return re.sub(r'[\\"]', r"\\\g<0>", _one_line(text)).replace("&", "&amp;")


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f]", " ", text)


def _is_finite(value: float | None) -> bool:
    return value is not None and math.isfinite(value)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("flmopt.report"),
        autoescape=jinja2.select_autoescape(["html", "svg"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters = number, percent, interval, verdict, member, latex, latex_engine, markdown
    environment.filters |= {function.__name__: function for function in filters} | {"dot": _dot}
    return environment
