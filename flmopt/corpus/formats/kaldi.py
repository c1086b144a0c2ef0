"""Kaldi's `text`: on each line an utterance's id, then its words."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from flmopt.corpus.formats.file import CorpusFile, Passage
from flmopt.corpus.formats.head import NEARLY_ALL, Head, nearly_all

_ID = re.compile(r"(?=\S*\d)[^\W_][\w.:#+=@-]*+(?<=\w)")
_NUMBER_OR_DATE = re.compile(
    r"[\d.:+]+[^\W\d_]{0,3}|\d{1,4}-\w{1,3}-\d{1,4}(?:T[\d:.+-]+Z?)?|\d{1,4}-\d{1,4}|\d+-[^\W\d]+"
)
_SERIAL = re.compile(r"0\d{2,}|\d{7,}")  # a number that is no quantity
_RANDOM = re.compile(r"\w*[a-z][A-Z][\w-]*")
_ENOUGH_LINES = 10  # to trust ids of several shapes
_TIMES = re.compile(r"(?<![^_-])(\d+)[_-](\d+)$")
_LAST_NUMBER = re.compile(r"\d+\D*$")


def recognises(head: Head) -> bool:
    """Each line starts with a label of its own, which is no word, number or date."""
    rows = [row.split(None, 1) for row in head.rows]
    ids = [row[0] for row in rows]
    if len(set(ids)) < NEARLY_ALL * len(ids) or 2 * sum(len(row) > 1 for row in rows) < len(rows):
        return False
    shapes = set(map(_shape, ids))
    if 2 * sum(_shape(row[-1].split()[0]) in shapes for row in rows if len(row) > 1) > len(rows):
        return False  # the words look just so
    if head.name == "text" or head.name.endswith((".text", ".trans.txt")):
        return nearly_all(_ID.fullmatch(x) or _RANDOM.fullmatch(x) for x in ids)
    if len(ids) >= _ENOUGH_LINES:
        numbered = all(re.match(r"\d+\t[^\t]* [^\t]*$", row) for row in head.rows[:_ENOUGH_LINES])
        return numbered or nearly_all(map(_is_id, ids))
    return all(map(_is_id, ids)) and _have_one_shape(ids)


def passages(file: CorpusFile) -> Iterator[Passage]:
    if file.reading.documents == "ids":
        rows = utterances(line for _, line in file.lines())
        for name, group in groupby(rows, lambda row: recording(row[0])):
            yield Passage([text for _, text in group], name, document=name)
        return
    for _, block in file.blocks():
        yield Passage([text for _, text in utterances(block.split("\n"))])


def utterances(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    for line in lines:
        if fields := line.split(None, 1):
            yield fields[0], fields[1] if len(fields) > 1 else ""


def recording(key: str) -> str:
    """An id without its last number, or without its start and end times."""
    times = _TIMES.search(key)
    if times and len(times[1]) == len(times[2]) and times[1] < times[2] and times.start():
        return key[: times.start()]
    return _LAST_NUMBER.sub("#", key)


def _is_id(field: str) -> bool:
    if _SERIAL.fullmatch(field):
        return True
    return bool(_ID.fullmatch(field)) and not _NUMBER_OR_DATE.fullmatch(field)


def _have_one_shape(ids: Sequence[str]) -> bool:
    """Whether a few labels differ only in their digits, as `mp3` and `b2b` do not."""
    if len(ids) == 1:
        return bool(re.search(r"_\d|\d[_-]\d", ids[0]))
    if all("_" in key or key.count("-") > 1 for key in ids):
        return True
    return len(set(map(_shape, ids))) == 1


def _shape(field: str) -> str:
    return re.sub(r"\d+", "0", field)
