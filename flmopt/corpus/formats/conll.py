"""A token on each line, with its tags in columns, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import pairwise

import numpy as np

from flmopt.corpus.corpus import WORD, Token
from flmopt.corpus.formats.file import CorpusFile
from flmopt.corpus.formats.head import NEARLY_ALL, Head, nearly_all
from flmopt.corpus.formats.labels import SKIPPED, known_factor, name_columns
from flmopt.corpus.formats.lines import COMMENT, LINE_END, NEW_DOCUMENT, TokenLines
from flmopt.errors import CorpusError

_NEWDOC = re.compile(r"#+\s*newdoc(?:\b|_id)|-DOCSTART-", re.IGNORECASE)
_METADATA = re.compile(r"#\s+\w+\s*=|meta\s+\d+(?:\s+\w+)?$")  # LinCE's, and SentiMix's
_HEADER = re.compile(r"(?:word|token|form)s?\s+(?:lang(?:uage)?|lid|label|tag|u?pos)s?\b", re.I)
_ENOUGH_ROWS = 30  # to tell labels from words by their small number
_LONGEST_ALONE = 200  # tokens; a file of one longer sentence has lost its blank lines


def recognises(head: Head) -> bool:
    """Rows of one width, with a word and a column of labels."""
    if any(line.startswith("# sent_enum") for line in head.lines):
        return True
    tabs = _has_tabs(head.rows)
    rows = [_cells(row, tabs) for row in head.rows if not _METADATA.match(row)]
    width = _usual_width(rows)
    even = [row for row in rows if len(row) == width]
    if width < 2 or len(even) < max(2, NEARLY_ALL * len(rows)):
        return False
    if not nearly_all(" " not in "".join(row) for row in even):
        return False
    words, *tags = zip(*even, strict=True)
    in_sentences = "" in head.lines and any(a and b for a, b in pairwise(head.lines))
    if any(known_factor(column, NEARLY_ALL) for column in tags):
        return tabs or len(even) >= _ENOUGH_ROWS or (in_sentences and len(set(tags[-1])) > 1)
    if tabs and in_sentences and len(even) >= _ENOUGH_ROWS and known_factor(words, NEARLY_ALL):
        return True  # the labels come first
    few_labels = 4 * len(set(tags[-1])) <= len(set(words))
    return tabs and in_sentences and few_labels and len(even) >= _ENOUGH_ROWS


def tokens(file: CorpusFile) -> Iterator[Iterable[str]]:
    """One token for each line of the file. A row's cells are joined by tabs."""
    tabs = _has_tabs(file.head.rows)
    width = _usual_width([_cells(row, tabs) for row in file.head.rows if not _METADATA.match(row)])
    header = next(filter(_HEADER.match, file.head.rows[:1]), None)
    meaning = cache(partial(_meaning, tabs, width, header))
    for _, block in file.blocks():
        yield map(meaning, block[:-1].split("\n"))
    yield [LINE_END]


def parse(lines: TokenLines, file: CorpusFile) -> list[Token]:
    """A row may lack its last tags. Real corpora have a few such rows."""
    rows = [row.split("\t") for row in lines.types]
    if not rows:
        return []
    sample = [rows[i] for i in lines.sample()]
    width = _usual_width(sample)
    _check_shape(lines, rows, width)
    columns = list(zip(*(row for row in sample if len(row) == width), strict=True))
    names = name_columns(columns, file)
    parsed = [dict(zip(names, row, strict=False)) for row in rows]
    for type_id, token in enumerate(parsed):
        token.pop(SKIPPED, None)
        if not token.get(WORD):
            raise lines.error(type_id, "this row has no word. Mend it, or check --columns.")
        if "" in token.values():
            parsed[type_id] = {name: value for name, value in token.items() if value}
    return list(parsed)


def _meaning(tabs: bool, width: int, header: str | None, line: str) -> str:
    if not (text := line.strip()):
        return LINE_END
    if _NEWDOC.match(text):
        return NEW_DOCUMENT
    cells = _cells(text, tabs)
    if text == header or _METADATA.match(text):
        return COMMENT
    if text[0] == "#" and (len(cells) == 1 < width or " " in cells[0] or len(cells) > width):
        return COMMENT
    if len(cells) < width == len(text.split()):  # spaces were typed for a tab
        return "\t".join(text.split())
    if len(cells) < width and line.lstrip(" \xa0").startswith("\t"):  # its word was a space
        return COMMENT
    return "\t".join(cells)


def _check_shape(lines: TokenLines, rows: Sequence[Sequence[str]], width: int) -> None:
    """Refuse text whose rows or sentences show that it is something else."""
    regular = np.array([len(row) == width and " " not in row[0] for row in rows])[lines.ids]
    if regular.mean() < NEARLY_ALL and len(regular) >= _ENOUGH_ROWS:
        raise lines.error(
            int(lines.ids[regular.argmin()]),
            f"like many others, this row is not one token in {width} columns. Mend the rows, or "
            "name another --format.",
        )
    lengths = np.diff(lines.ends, prepend=0)
    if lengths.max() == len(lines.ids) > _LONGEST_ALONE or lengths.max() == 1 < len(lines.ids) - 1:
        raise CorpusError(
            f"{lines.name}: has a token on each line, but its longest sentence has "
            f"{lengths.max():,}. Leave a blank line after each sentence and nowhere else, or name "
            "another --format."
        )


def _has_tabs(rows: Sequence[str]) -> bool:
    return 2 * sum("\t" in row for row in rows) > len(rows)


def _cells(row: str, tabs: bool) -> list[str]:
    if not tabs:
        return row.split()
    return [" ".join(cell.split()) for cell in row.split("\t")]


def _usual_width(rows: Sequence[Sequence[str]]) -> int:
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width), default=1)
