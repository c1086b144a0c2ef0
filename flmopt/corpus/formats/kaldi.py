"""Kaldi's `text`: on each line an utterance's id, then its words."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice
from operator import methodcaller

from flmopt.corpus.formats.file import CorpusFile, Passage
from flmopt.corpus.formats.head import NEARLY_ALL, Head, nearly_all

_ID = re.compile(r"(?=\S*\d)[^\W_][\w.:#+=@-]*+(?<=\w)")
_NUMBER_OR_DATE = re.compile(
    r"[\d.:+]+[^\W\d_]{0,3}|\d{1,4}-\d{1,4}|\d+(?:-[^\W\d]+)+"  # 10:30am, 10-12, 5-year-old
    r"|\d{4}-\d\d?-\d\d?(?:T[\d:.+-]+Z?)?|\d\d?-(?:\d\d?|[^\W\d]{3})-\d{2,4}"
)
_SERIAL = re.compile(r"0\d{2,}|\d{7,}")  # a number that is no quantity
_RANDOM = re.compile(r"(?=\w{0,40}[a-z][A-Z])[\w-]++")
_ENOUGH_LINES = 10  # to trust ids of several shapes
_NUMBERED = re.compile(r"\d+\t[^\t ]++ [^\t]*$")
_FIELDS = methodcaller("split", None, 1)
_BATCH = 2000  # lines
_TIMES = re.compile(r"(?<![^_-])(\d++)[_-](\d++)$")
_DIGITS = re.compile(r"\d+")
_LAST_NUMBER = re.compile(r"(?<!\d)\d++\D*+$")


def recognises(head: Head) -> bool:
    """Each line starts with a label of its own, which is no word, number or date."""
    rows = [row.split(None, 2) for row in head.rows]
    ids = [row[0] for row in rows]
    if not _could_have_ids(rows) or 2 * sum(len(row) > 1 for row in rows) < len(rows):
        return False
    if head.name == "text" or head.name.endswith((".text", ".trans.txt")):
        return nearly_all(map(may_be_id, ids))
    if len(ids) >= _ENOUGH_LINES:
        return nearly_all(map(is_id, ids)) or all(map(_NUMBERED.match, head.rows))
    return all(map(is_id, ids)) and _have_one_shape(ids)


def _could_have_ids(rows: Sequence[Sequence[str]]) -> bool:
    """Whether these lines' first fields are distinct, and are not shaped like their second ones."""
    ids = {row[0] for row in rows}
    if len(ids) < NEARLY_ALL * len(rows):
        return False
    shapes = set(map(_shape, ids))
    return 2 * sum(_shape(row[1]) in shapes for row in rows if len(row) > 1) <= len(rows)


def are_shared_ids(rows: Sequence[Sequence[str]], others: Sequence[str]) -> bool:
    """Whether these lines start with ids, given that another file's start with much the same."""
    ids = [row[0] for row in rows]
    if len(set(ids)) < len(ids) or not _could_have_ids(rows):
        return False
    if len(ids) >= _ENOUGH_LINES and ids != list(others) and sorted(ids) == sorted(others):
        return True  # the same labels in another order
    labels = [key for key in ids if may_be_id(key) and (len(ids) > 1 or is_id(key))]
    return 2 * len(labels) >= len(ids)


def passages(file: CorpusFile) -> Iterator[Passage]:
    blocks = (map(_FIELDS, block.split("\n")) for _, block in file.blocks())
    return by_recording(file, filter(None, chain.from_iterable(blocks)))


def utterances(file: CorpusFile) -> Iterator[tuple[int, str, str]]:
    """Each line's number, id and text."""
    for number, line in file.lines():
        if (fields := _FIELDS(line)) and not fields[0].startswith(";;"):
            yield number, fields[0], "".join(fields[1:])


def by_recording(file: CorpusFile, rows: Iterator[Sequence[str]]) -> Iterator[Passage]:
    """Each row is an id and its text, if it has any. Ids make documents only if the user asks."""
    if file.reading.format == "auto":
        file.tell(f"read as {file.format.name}, so the ids of its lines are no words.")
    if file.reading.documents == "ids":
        for name, group in groupby(rows, lambda row: recording(row[0])):
            yield Passage([row[1] if len(row) > 1 else "" for row in group], name, document=name)
        return
    while lines := [row[1] if len(row) > 1 else "" for row in islice(rows, _BATCH)]:
        yield Passage(lines)


def recording(key: str) -> str:
    """An id without its last number, or without its start and end times."""
    times = _TIMES.search(key)
    if times and len(times[1]) == len(times[2]) and times[1] < times[2] and times.start():
        return key[: times.start()]
    return _LAST_NUMBER.sub("#", key)


def may_be_id(field: str) -> bool:
    """Where other things speak for ids, a number or a random label is one too."""
    return bool(_ID.fullmatch(field) or _RANDOM.fullmatch(field))


def is_id(field: str) -> bool:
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
    return _DIGITS.sub("0", field)
