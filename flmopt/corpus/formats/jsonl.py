"""JSON lines, as `flmopt crawl` writes them, and JSON arrays. A record is a document."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from flmopt.corpus.formats.file import CorpusFile, Passage, plain_name
from flmopt.corpus.formats.head import Head
from flmopt.errors import CorpusError

TEXT_NAMES = ("text", "sentence", "transcript", "transcription", "utterance", "tweet", "content")
_FIELDS = (*TEXT_NAMES, "message", "words", "tokens")

_START = re.compile(
    r'(?:\[\s*(?:null\s*,\s*)*|(?:null\s+)*)\{\s*"'  # an object
    r'|\[\s*\[?\s*"[^"]*"\s*(?:,\s*"|\]$)'  # or a list of strings
)
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # an escape can give NUL or half a character
_ABSENT = object()
_DECODER = json.JSONDecoder()


def recognises(head: Head) -> bool:
    return bool(_START.match(" ".join(row[:1000] for row in head.rows[:20])))


def passages(file: CorpusFile) -> Iterator[Passage]:
    """Records with the same `url` are one page, and one document if they are neighbours."""
    for number, record, text in texts(file):
        url = value(record, ("url",)) if isinstance(record, dict) else None
        page = str(url) if url else f"line {number}"
        yield Passage(text.splitlines(), page, page)


def texts(file: CorpusFile, preferred: Sequence[str] = ()) -> Iterator[tuple[int, Any, str]]:
    """Each record, with its number and its text. Null is no text, and a list is one of tokens."""
    column = file.reading.column
    names = (*preferred, *_FIELDS) if column is None else (column,)
    for number, record in _records(file, names):
        found = value(record, names, _ABSENT) if isinstance(record, dict) else record
        if (text := found if isinstance(found, str) else _as_text(found)) is None:
            fields = ", ".join(record if isinstance(record, dict) else ["none"])
            raise CorpusError(
                f"{file.name}:{number}: no text in a field '{column or 'text'}' (the fields are "
                f"{fields.encode(errors='replace').decode()}). Mend the record, or name the field "
                "with --column."
            )
        yield number, record, text if text.isprintable() else _NOT_TEXT.sub(" ", text)


def value(record: dict[str, Any], names: Sequence[str], default: Any = None) -> Any:
    """The first of these fields that the record has. `a.b` is the field `b` inside `a`."""
    if names[0] in record:
        return record[names[0]]
    keys = _plain_keys(tuple(record))
    for name in names:
        if (key := keys.get(plain_name(name))) is not None:
            return record[key]
        outer, dot, inner = name.partition(".")
        if dot and isinstance(inside := value(record, (outer,)), dict):
            return value(inside, (inner,), default)
    return default


@lru_cache(maxsize=64)  # most records have the same keys
def _plain_keys(keys: tuple[str, ...]) -> dict[str, str]:
    return {plain_name(key): key for key in reversed(keys)}


def _as_text(found: Any) -> str | None:
    if found is None or (isinstance(found, float) and math.isnan(found)):  # pandas writes NaN
        return ""
    if not isinstance(found, list):
        return None
    try:
        return " ".join(found).replace("\n", " ")
    except TypeError:
        return None


def _records(file: CorpusFile, names: Sequence[str]) -> Iterator[tuple[int, Any]]:
    """A record's number is its line, or its place in an array."""
    rows = file.head.rows
    if rows and (rows[0] == "{" or (rows[0][0] == "[" and not _is_token_list(rows))):
        yield from enumerate(_array(_parse(file.text(), file.name), names), 1)
        return
    for first, block in file.blocks():
        for number, line in enumerate(block.split("\n"), first):
            if not line or line.isspace():
                continue
            try:
                record, end = _DECODER.raw_decode(line)
            except (ValueError, RecursionError):
                end = 0
            if end < len(line):
                record = _parse(line, file.name, number)
            if len(rows) == 1:
                yield from enumerate(_array(record, names), number)
            else:
                yield number, record


def _is_token_list(rows: Sequence[str]) -> bool:
    return len(rows) > 1 and rows[0].endswith("]") and rows[1].startswith("[")


def _array(whole: Any, names: Sequence[str]) -> list[Any]:
    """The records of a file that is one value. An object may wrap them, as {"data": [...]} does."""
    if isinstance(whole, dict) and value(whole, names, _ABSENT) is _ABSENT:
        lists = [x for x in whole.values() if isinstance(x, list) and x and isinstance(x[0], dict)]
        return lists[0] if len(lists) == 1 else [whole]
    return whole if isinstance(whole, list) else [whole]


def _parse(text: str, name: str, number: int | None = None) -> Any:
    try:
        return json.loads(text.replace("\xa0", " ").strip(), strict=False)
    except (ValueError, RecursionError) as cause:
        line, what = number or getattr(cause, "lineno", 1), "one JSON object" if number else "JSON"
        raise CorpusError(
            f"{name}:{line}: not {what}. Mend the line or remove it; if a crawl was cut off here, "
            "run it again. For plain text, use --format plain."
        ) from None
