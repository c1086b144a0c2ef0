"""What surrounds the prose of a blog: code, stray HTML and colour codes."""

import html
import re
from collections.abc import Iterable, Iterator

MAX_CODE_LINES = 500
_LONGEST_CODE = 200  # characters of a line outside a fence

_FENCE = re.compile(r"`{3,}|</?pre\b[^<>\n]{0,200}>", re.IGNORECASE)
# Cleaned text has a space before each mark, so it never looks like code.
_ANY_CODE = r"\S\)[ ]?\{$|^[#]include[ ]?[<\"]"
_CODE = {  # by the version of the cleaning rules
    1: re.compile(rf"(?:=|<<|>>|::|\w\(|^(?:return|using|import|int)\b).*\S;$|{_ANY_CODE}"),
    2: re.compile(
        rf"""(?:=|<<|>>|::).*\S;$ | \w\(.*\);$ | {_ANY_CODE}
        | ^return(?:[ ](?:\w\w?|true|false|null|.*[\d_+*\[].*\S|-?\d))?;$
        | ^using[ ](?:namespace[ ]\w+|System[\w.]*);$ | ^import[ ]\w+\.[\w.*]+;$
        | ^import[ ].*[ ]from[ ]['"].*\S;$ | ^int[ ][\w\[\]]+(?:,[ ]?[\w\[\]]+)*;$""",
        re.VERBOSE,
    ),
}
_TAG_NAME = (
    r"</?(?:(?P<block>br|p|div|li|[ou]l|h[1-6]|t[dhr]|table|blockquote|pre)"
    r"|[abiu]|em|strong|span|font|img|code)"
)
_TAG = {  # `<I was>` has no attribute, so it is words
    1: re.compile(rf"{_TAG_NAME}(?:\s[^<>]{{0,500}})?/?>", re.IGNORECASE),
    2: re.compile(rf"{_TAG_NAME}(?:\s[^<>=]{{0,99}}=[^<>]{{0,500}}|\s{{0,9}})/?>", re.IGNORECASE),
}
_TERMINAL = re.compile(r"\x1b(?:\[[0-?]{0,40}[@-~]|\][^\x07\x1b]{0,500}(?:\x07|\x1b\\)|\(B)")
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#x[0-9a-fA-F]{1,6});")


def without_code(lines: Iterable[str], version: int) -> Iterator[str]:
    """The same number of lines, less fenced blocks and lines that are plainly C-like code.

    A fence that is not closed soon is a stray mark, and the lines after it are kept.
    """
    held, fences = list[str](), 0
    for line in lines:
        fences += len(_FENCE.findall(line)) if "`" in line or "<" in line else 0
        if not fences:
            yield "" if _is_code(line, version) else line
            continue
        held.append(line.rstrip("\n"))
        if fences % 2 == 0:
            parts = _FENCE.split("\n".join(held))
            parts[1::2] = [" " + "\n" * code.count("\n") for code in parts[1::2]]
            yield from "".join(parts).split("\n")
        elif len(held) > MAX_CODE_LINES:
            yield from held
        else:
            continue
        held, fences = [], 0
    yield from held


def without_html(line: str, version: int) -> str:
    """The line with entities decoded and common tags gone. A block's tag ends a sentence."""
    if "\x1b" in line and version > 1:  # a terminal's colour codes
        line = _TERMINAL.sub("", line)
    if "<" in line:
        line = _TAG[version].sub(lambda match: " </s> " if match["block"] else " ", line)
    return _ENTITY.sub(lambda match: html.unescape(match[0]), line) if "&" in line else line


def _is_code(line: str, version: int) -> bool:
    line = line.strip()
    if len(line) > _LONGEST_CODE or not line.endswith((";", "{", ">", '"')):
        return False
    return line.isascii() and bool(_CODE[version].search(line)) and not _ENTITY.search(line)
