"""Marks of a structure in a file that no reader recognises. As words, they would spoil a model."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import median

from flmopt.corpus.formats import Reading, inline, kaldi
from flmopt.corpus.formats.head import NEARLY_ALL, Head, nearly_all
from flmopt.corpus.formats.labels import known_factor

_FIRST_LINES = {
    "a Praat TextGrid": re.compile(r'File\s+type\s+=\s+"ooTextFile'),
    "SubStation subtitles": re.compile(r"\[Script\s+Info\]"),
    "an ARPA model": re.compile(r"\\data\\$"),
    "XML": re.compile(r"<\?xml\s(?!.*html)", re.IGNORECASE),
}
_TIMED = re.compile(  # CTM, STM and Kaldi's segments, then Whisper's and Audacity's times
    r"(?:\S*\d\S*\s+(?:\S+\s+){1,2})?\d+\.\d+\s+\d+\.\d+(?:\s+\D|$)|\[?[\d:.,]+\s*-->\s*\d"
)
_CUE_TIMES = re.compile(r"\d+:\d\d:\d\d[.,]\d+\s*(?:,|-->)\s*\d+:\d\d:\d\d[.,]\d+")
_TOKEN_ROW = re.compile(r"[^\s,;]*+[,;]\S++")
_ENOUGH_ROWS = 20
_MANY_ROWS = 100
_FEW_LABELS = 6
_SOME_TAGGED = 0.25
_UNSPACED = re.compile("[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]")  # Thai to Han


def structure(head: Head, reading: Reading) -> str | None:
    """What the file seems to have, in words for a message."""
    return next(_signs(head, reading), None) if head.rows else None


def partly_tagged(head: Head) -> bool:
    found = inline.tagging(head.words)
    many = found and found.share >= _SOME_TAGGED and len(found.columns[0]) >= _ENOUGH_ROWS
    return bool(found and many and found.is_known)


def _signs(head: Head, reading: Reading) -> Iterator[str]:
    rows = head.rows
    if not any("<html" in row for row in rows[:5]):
        yield from (f"the form of {x}" for x, first in _FIRST_LINES.items() if first.match(rows[0]))
    if len(rows) > 2 and nearly_all(_TIMED.match(row) for row in rows if not row.startswith(";;")):
        yield "times on each line"
    if sum(map(bool, map(_CUE_TIMES.fullmatch, rows))) > len(rows) / 5:
        yield "the times of subtitles"
    if partly_tagged(head):
        yield "tags that are joined to some of its words, as in --format inline"
    if len(rows) < _ENOUGH_ROWS:
        return
    if _is_table([row.split("\t") for row in rows]):
        yield "columns between tabs, as in --format tsv"
    firsts = [row.split(None, 1)[0] for row in rows]
    if 2 * sum(kaldi.is_id(x) and ("_" in x or x.count("-") > 1) for x in firsts) > len(rows):
        yield "an id before most lines, as in --format kaldi"
    if nearly_all(map(_TOKEN_ROW.fullmatch, rows)) and _ends_in_labels(rows):
        yield "a token and its tags on each line. --format conll needs tabs between them"
    if len(rows) >= _MANY_ROWS and reading.documents != "blank-lines" and _is_token_a_line(head):
        yield "a token on each line, as in --format conll"


def _is_table(rows: Sequence[Sequence[str]]) -> bool:
    """A column of sentences beside one of labels, of numbers or of other sentences."""
    width, count = Counter(map(len, rows)).most_common(1)[0]
    if width < 2 or count < NEARLY_ALL * len(rows):
        return False
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    texts = [x for x in columns if 2 * sum(cell.count(" ") > 1 for cell in x) > count]
    others = [x for x in columns if x not in texts]
    has_labels = any(len(set(x)) <= _FEW_LABELS or nearly_all(map(_is_number, x)) for x in others)
    return len(texts) > 1 or (bool(texts) and has_labels)


def _ends_in_labels(rows: Sequence[str]) -> bool:
    return known_factor([re.split("[,;]", row)[-1] for row in rows]) is not None


def _is_number(cell: str) -> bool:
    return cell.replace(".", "", 1).isdigit()


def _is_token_a_line(head: Head) -> bool:
    """Short runs of single words between blank lines, or of words with one of a few labels."""
    if not len(head.lines) / 100 <= head.lines.count("") <= len(head.lines) / 4:
        return False
    rows = [row.split(None, 2) for row in head.rows]
    if all(len(row) == 1 for row in rows):
        return median(map(len, head.rows)) < 8 and not _UNSPACED.search("".join(head.rows))
    if not all(len(row) == 2 for row in rows):
        return False
    words, labels = map(set, zip(*rows, strict=True))
    return len(labels) <= _FEW_LABELS and len(words) > 10 * len(labels)
