"""JSON lines, as `flmopt crawl` writes them. A record is a document."""

import json
import re
from collections.abc import Iterator
from typing import Any

from flmopt.corpus.formats.file import CorpusFile, Passage, plain_name
from flmopt.corpus.formats.head import Head
from flmopt.errors import CorpusError

_START = re.compile(r'(\[\s*)?\{\s*"')
_NOT_TEXT = re.compile("[\0\ud800-\udfff]")  # an escape can give NUL or half a character


def recognises(head: Head) -> bool:
    return bool(_START.match(head.rows[0]))


def passages(file: CorpusFile) -> Iterator[Passage]:
    """Records with the same `url` are one page, and one document if they are neighbours."""
    field = "text" if file.reading.column is None else file.reading.column
    for number, line in file.lines():
        if line.isspace():
            continue
        record = _record(line, file.name, number)
        if not isinstance(text := _value(record, field), str):
            fields = ", ".join(record).encode(errors="replace").decode()
            raise CorpusError(
                f"{file.name}:{number}: no text in a field '{field}' (the fields are {fields}). "
                "Mend the line, or name the field with --column."
            )
        page = str(_value(record, "url") or f"line {number}")
        text = _NOT_TEXT.sub(" ", text) if "\\u" in line else text
        yield Passage(text.splitlines(), page, document=page)


def _record(line: str, name: str, number: int) -> dict[str, Any]:
    try:
        record = json.loads(" ".join(line.split()))  # JSON knows only plain spaces
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise CorpusError(
            f"{name}:{number}: not one JSON object. Mend the line or remove it; if a crawl was "
            "cut off here, run it again. For plain text, use --format plain."
        )
    return record


def _value(record: dict[str, Any], field: str) -> Any:
    if field in record:
        return record[field]
    wanted = plain_name(field)
    return next((value for key, value in record.items() if plain_name(key) == wanted), None)
