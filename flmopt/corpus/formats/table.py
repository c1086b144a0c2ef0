"""One column of a CSV or TSV file."""

import csv
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from statistics import fmean

import regex

from flmopt.corpus.formats.file import CorpusFile, Passage, plain_name
from flmopt.corpus.formats.head import Head
from flmopt.corpus.formats.jsonl import TEXT_NAMES
from flmopt.corpus.tokens import is_word, scan
from flmopt.errors import CorpusError
from flmopt.files.reading import MAX_LINE
from flmopt.languages.detect import english_mixing

Row = tuple[int, list[str]]  # the number of its first line, and its cells

_HEAD = 30  # the header is among this many rows
_SAMPLE = 500
_LONGEST_NAME = 8  # words; a longer cell is text, so the table has no header
_NAME = regex.compile(r"[\w.-]*(?: \w+)?")
_OTHER_NAMES = {"", "id", "index", "label", "lang", "language", "path", "sentiment", "speaker"}
_NUMBER = regex.compile(r"[-+]?\d[\d.,:/ -]*")
_CLEAR_LEAD = 1.25  # the chosen column's score over that of any other
_LEAST_MIXING = 0.02  # of `english_mixing`, for a column to count as code-switched

log = logging.getLogger(__name__)


def recognises(head: Head) -> bool:
    """A header of short names, of which one says that its column has the text."""
    for separator in "\t,;":
        names = [plain_name(cell).strip('"') for cell in head.rows[0][:1000].split(separator)]
        is_header = len(names) > 1 and all(map(_NAME.fullmatch, names))
        if is_header and set(names) & set(TEXT_NAMES) and set(names) & _OTHER_NAMES:
            return len(head.rows) > 1 and separator in head.rows[1]
    return False


def passages(file: CorpusFile) -> Iterator[Passage]:
    lines = [line for _, line in file.lines()]
    cells = _read_column(lines, file.name, file.reading.column, tabs=file.format.name == "tsv")
    return (Passage(text.splitlines(), f"line {number}") for number, text in cells)


def _read_column(
    lines: Sequence[str], name: str, column: str | None, tabs: bool
) -> list[tuple[int, str]]:
    """Each row's line number and its cell in the column, which is chosen if none is named."""
    rows = _read_rows(lines, name, tabs)
    if not rows:
        return []
    header, body = _split_header(rows, column)
    for number, cells in body:
        if _is_filled(cells[len(header) :]):
            raise CorpusError(
                f"{name}:{number}: {len(cells)} cells under a header of {len(header)}. Put a cell "
                "that holds the separator in double quotes, or use --format plain."
            )
    if not body:
        return []
    place = _choose(header, body, name) if column is None else _find(header, column, name)
    return [(number, cells[place]) for number, cells in body if place < len(cells)]


def _split_header(rows: list[Row], column: str | None) -> tuple[list[str], list[Row]]:
    """The columns' names and the rows below them. Title lines fill only their first cell."""
    head = [[cell.strip() for cell in cells] for _, cells in rows[:_HEAD]]
    named = [bool(_named(cells, column)) and not str(column).isdigit() for cells in head]
    wide = [any(cells[1:]) for cells in head]
    if any(named):
        top = named.index(True)
    else:
        top = wide.index(True) if 2 * sum(wide) > len(wide) else 0
        if _is_data(head[top], head[top + 1 :]):
            return [str(place + 1) for place in range(len(head[top]))], rows
    if not _is_second_header(head[top + 1 :]):
        return head[top], rows[top + 1 :]
    upper, lower = head[top : top + 2]
    if _named(upper, column):
        upper, lower = lower, upper
    return [b or a for a, b in zip_longest(upper, lower, fillvalue="")], rows[top + 2 :]


def _is_data(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether the first row has a long text, or a phrase and a label that other rows have too."""
    longest = max(len(cell.split()) for cell in row)
    recurs = any(a and a == b for other in below for a, b in zip(row, other, strict=False))
    is_repeated = list(row) in map(list, below)  # as the header is, where files were joined
    return longest > _LONGEST_NAME or (longest > 1 and recurs and not is_repeated)


def _is_second_header(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the first row is short names, with `text` among them or a word above numbers."""
    if len(rows) < 2 or any(_NUMBER.fullmatch(x) or len(x.split()) > 2 for x in rows[0]):
        return False
    for first, *below in zip(*rows, strict=False):
        above_numbers = len(below) > 1 and all(map(_NUMBER.fullmatch, below))
        if first not in below and plain_name(first) in TEXT_NAMES:
            return True
        if above_numbers and plain_name(first) not in ("", "na", "n/a", "nan", "null", "none", "-"):
            return True
    return False


def _read_rows(lines: Sequence[str], name: str, tabs: bool) -> list[Row]:
    csv.field_size_limit(max(MAX_LINE, csv.field_size_limit()))
    separator = max("\t,;" if tabs else ",;\t", key=lambda mark: _regularity(lines, mark))
    try:
        rows = list(_parse(lines, name, separator, quoted=True))
        if separator != "\t" or not any("\n" in c and "\t" in c for _, row in rows for c in row):
            return rows
    except CorpusError:
        if separator != "\t":
            raise
    return list(_parse(lines, name, separator, quoted=False))  # most TSV has no quoting


def _parse(lines: Sequence[str], name: str, separator: str, quoted: bool) -> Iterator[Row]:
    trimmed = (line.rstrip(" \xa0\n\t".replace(separator, "")) + "\n" for line in lines)
    reader = csv.reader(
        trimmed,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    number = 1
    try:
        for cells in reader:
            if _is_filled(cells):
                yield number, cells
            number = reader.line_num + 1
    except csv.Error as cause:
        raise CorpusError(
            f"{name}:{number}: this row has a stray double quote ({cause}). Write a quote inside "
            'a quoted cell as "", or use --format plain.'
        ) from None


def _regularity(lines: Sequence[str], separator: str) -> int:
    """How many of the first rows this separator cuts into their commonest number of cells."""
    reader = csv.reader((line[:10_000] for line in lines[:_SAMPLE]), delimiter=separator)
    rows = list(islice(filter(_is_filled, reader), _HEAD))
    if separator == "\t" and not any(_is_filled(cells[1:]) for cells in rows):  # trailing tabs
        return 0
    widths = Counter(map(len, rows)).most_common(1)
    return sum(count for width, count in widths if width > 1)


def _is_filled(cells: Sequence[str]) -> bool:
    return any(map(str.strip, cells))


def _named(header: Sequence[str], column: str | None) -> list[int]:
    if column is None:
        return []
    return [place for place, cell in enumerate(header) if plain_name(cell) == plain_name(column)]


def _find(header: Sequence[str], column: str, name: str) -> int:
    places = _named(header, column)
    if len(places) == 1:
        return places[0]
    if not places and column in map(str, range(1, len(header) + 1)):
        return int(column) - 1
    raise CorpusError(f"{name}: {len(places) or 'no'} columns named '{column}'. {_ask(header)}")


def _choose(header: Sequence[str], body: Sequence[Row], name: str) -> int:
    """The column of sentences that mixes English with other words most, or else the longest."""
    sample = [cells for _, cells in body[:: len(body) // _SAMPLE + 1]]
    columns = [
        [list(filter(is_word, scan("".join(cells[place : place + 1])))) for cells in sample]
        for place in range(len(header))
    ]
    lengths = [fmean(map(len, cells)) for cells in columns]
    mixing = [
        fmean(map(english_mixing, cells)) if 4 * length > max(lengths) else 0
        for cells, length in zip(columns, lengths, strict=True)
    ]
    is_mixed = max(mixing) > _LEAST_MIXING
    scores, reason = (mixing, "most code-switched") if is_mixed else (lengths, "longest")
    best = scores.index(max(scores))
    rivals = sum(score * _CLEAR_LEAD >= scores[best] for score in scores) - 1
    if rivals or (len(header) > 1 and lengths[best] < 2):
        raise CorpusError(f"{name}: no one column is clearly the text. {_ask(header)}")
    log.info("%s: using column '%s', the %s. --column names another.", name, header[best], reason)
    return best


def _ask(header: Sequence[str]) -> str:
    columns = ", ".join(f"{place} '{cell[:40]}'" for place, cell in enumerate(header[:50], 1))
    return f"Give --column a name or a number: {columns}."
