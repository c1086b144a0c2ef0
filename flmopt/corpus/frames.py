"""The sentences of a DataFrame, which has a sentence a row or a token a row."""

import logging
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache
from itertools import groupby, islice
from numbers import Real
from typing import Any, NamedTuple, Protocol, runtime_checkable

from flmopt.corpus.corpus import NULL, WORD
from flmopt.corpus.factored import FACTOR_NAME, format_token
from flmopt.corpus.formats.file import plain_name
from flmopt.corpus.formats.jsonl import TEXT_NAMES
from flmopt.corpus.formats.labels import known_factor
from flmopt.errors import CorpusError

Cells = Mapping[Hashable, Sequence[Any]]  # by column

_WORD_NAMES = ("w", "word", "token", "form")
_SENTENCE_NAMES = (*TEXT_NAMES, "sentences", "words", "tokens")
_SENTENCE_ID = re.compile(r"(?:sentence|sent|utterance|utt|s)[ _.-]?(?:id|idx|index|no|number|#)?")
_FACTORS = {
    **dict.fromkeys(("pos", "upos", "pos_tag", "pos_tags"), "P"),
    **dict.fromkeys(("lang", "langs", "language", "languages", "lid"), "L"),
    **dict.fromkeys(("lemma", "lemmas"), "S"),
    "feats": "M",
}
_SAMPLE = 500

log = logging.getLogger("flmopt")


@runtime_checkable
class Frame(Protocol):
    """What flmopt needs of a DataFrame, so that it need not import pandas to know one."""

    @property
    def columns(self) -> Iterable[Any]: ...

    def __getitem__(self, name: Any, /) -> Any: ...


class Layout(NamedTuple):
    """What a user says about the columns: each field is the option of `make_corpus`."""

    column: Hashable = None
    tags: Mapping[Any, str] | None = None
    sentence: Hashable = None
    document: Hashable = None


class Rows(NamedTuple):
    sentences: Iterable[Any]
    format: str = "auto"
    documents: Sequence[Hashable] | None = None  # each sentence's


def is_missing(cell: object) -> bool:
    """None, NaN, or pandas' NA."""
    if isinstance(cell, str | list):
        return False
    return cell is None or (isinstance(cell, Real) and cell != cell) or str(cell) == "<NA>"


def cells_of(table: Frame | Sequence[Mapping[Any, Any]], name: str) -> Cells:
    """The columns of a DataFrame, or of records such as those of a JSON file."""
    if not isinstance(table, Frame):
        if not all(isinstance(record, Mapping) for record in table):
            raise CorpusError(f"{name}: only some sentences are mappings. Give all in one form.")
        keys = dict.fromkeys(key for record in table for key in record)
        return {key: [record.get(key) for record in table] for key in keys}
    names = list(table.columns)
    if len(set(names)) < len(names):
        raise CorpusError(f"{name}: two columns have the same name. Rename one.")
    return {key: list(table[key]) for key in names}


def rows_of(cells: Cells, layout: Layout, name: str) -> Rows:
    for key in (layout.column, layout.sentence, layout.document, *(layout.tags or ())):
        if key is not None and key not in cells:
            raise CorpusError(f"{name}: no column {key!r}. It has {_listed(cells)}.")
    if not any(cells.values()):
        return Rows([])
    column = _text_column(cells, name) if layout.column is None else layout.column
    if layout.sentence is not None or _has_words(cells, column):
        return _by_token(cells, layout._replace(column=column), name)
    documents = None if layout.document is None else _ids(cells, layout.document, name)
    if not _is_list(_first(cells[column])):
        if layout.tags:
            raise CorpusError(f"{name}: tags need a token a row, or a list of tokens in each cell.")
        return Rows(cells[column], documents=documents)
    lists = {key: own for key, own in cells.items() if _is_list(_first(own))}
    sizes = _sizes(lists[column])
    flat = {
        key: [x for cell in own if _is_list(cell) for x in cell]
        for key, own in lists.items()
        if _sizes(own) == sizes
    }
    if uneven := [key for key in layout.tags or () if key not in flat]:
        raise CorpusError(f"{name}: the column {uneven[0]!r} needs one tag for each token.")
    return _tagged(flat, layout._replace(column=column), sizes, name)._replace(documents=documents)


def _text_column(cells: Cells, name: str) -> Hashable:
    """The one column whose name says that it has words or text, or else the one that has text."""
    textual = [key for key, own in cells.items() if _is_text(_first(own))]
    words = [key for key in textual if _has_words(cells, key)]
    named = [key for key in textual if plain_name(str(key)) in _SENTENCE_NAMES]
    if len(found := words or named or textual) != 1:
        raise CorpusError(
            f"{name}: no one column is clearly the text. It has {_listed(cells)}. Give that "
            "column alone, or make_corpus(table, column=...)."
        )
    return found[0]


def _has_words(cells: Cells, key: Hashable) -> bool:
    return plain_name(str(key)) in _WORD_NAMES and not _is_list(_first(cells[key]))


def _by_token(cells: Cells, layout: Layout, name: str) -> Rows:
    if layout.sentence is None:
        found = [key for key in cells if _SENTENCE_ID.fullmatch(plain_name(str(key)))]
        if len(found) != 1:
            raise CorpusError(
                f"{name}: has a token a row, and no one column clearly says which sentence it is "
                "in. Give make_corpus(table, sentence=...), or a list of tokens for each sentence."
            )
        layout = layout._replace(sentence=found[0])
    keys = [key for key in (layout.document, layout.sentence) if key is not None]
    ids = zip(*(_ids(cells, key, name) for key in keys), strict=True)
    runs = [(own, len(list(rows))) for own, rows in groupby(ids)]
    if len(dict(runs)) < len(runs):
        raise CorpusError(
            f"{name}: the rows with one value of {layout.sentence!r} are not adjacent. Sort them. "
            "If each document counts its sentences anew, give make_corpus(table, document=...)."
        )
    others = {key: own for key, own in cells.items() if key not in keys}
    rows = _tagged(others, layout, [size for _, size in runs], name)
    return rows if layout.document is None else rows._replace(documents=[x[0] for x, _ in runs])


def _tagged(cells: Cells, layout: Layout, sizes: Sequence[int], name: str) -> Rows:
    """The cells are those of running tokens, and the sentences have `sizes` of them."""
    words = list(map(_as_text, cells[layout.column]))
    if NULL in words:
        raise CorpusError(
            f"{name}: token {words.index(NULL)} has no word. pandas reads the words null, nan and "
            "NA as missing, unless it is given keep_default_na=False."
        )
    tags = _tags(cells, layout.column, name) if layout.tags is None else layout.tags
    factors = [WORD, *tags.values()]
    if len(set(factors)) < len(factors) or not all(re.fullmatch(FACTOR_NAME, x) for x in factors):
        raise CorpusError(f"{name}: give each column of tags a factor of its own, such as P or L.")
    written = cache(lambda *values: format_token(dict(zip(factors, values, strict=True))))
    columns = (map(_as_text, cells[key]) for key in tags)
    tokens = map(written, words, *columns) if tags else iter(words)
    return Rows([list(islice(tokens, size)) for size in sizes], "factored" if tags else "auto")


def _tags(cells: Cells, column: Hashable, name: str) -> dict[Hashable, str]:
    """A column is a factor if its name or its labels show which, or if its name is in capitals."""
    textual = [key for key in cells if key != column and isinstance(_first(cells[key]), str)]
    named = {key: _factor_named(str(key), key in textual) for key in cells if key != column}
    tags: dict[Hashable, str] = {}
    for key in sorted(named, key=lambda key: not named[key]):
        factor = named[key]
        if not factor and key in textual:
            factor = known_factor(list(map(_as_text, cells[key][:_SAMPLE])))
        if factor and factor not in (WORD, *tags.values()):
            tags[key] = factor
    if left := [key for key in textual if key not in tags]:
        log.warning(
            "%s: left out %s. make_corpus(table, tags={column: factor}) names the columns of tags.",
            name,
            _listed(left),
        )
    return tags


def _factor_named(column: str, textual: bool) -> str | None:
    own = textual and column.isupper() and column != "ID" and re.fullmatch(FACTOR_NAME, column)
    return _FACTORS.get(plain_name(column), column if own else None)


def _ids(cells: Cells, key: Hashable, name: str) -> list[str]:
    ids = list(map(_as_text, cells[key]))
    if NULL in ids:
        raise CorpusError(
            f"{name}: row {ids.index(NULL)} has no {key!r}. Give every row one, as `ffill` does."
        )
    return ids


def _as_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell.strip() or NULL
    if is_missing(cell):
        return NULL
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _first(cells: Iterable[Any]) -> Any:
    """The first cell that holds something."""
    filled = (x for x in cells if (len(x) if _is_list(x) else not is_missing(x)))
    return next(filled, None)


def _is_list(cell: object) -> bool:
    return isinstance(cell, list | tuple) or getattr(cell, "ndim", 0) == 1


def _is_text(cell: Any) -> bool:
    return isinstance(cell[0] if _is_list(cell) else cell, str)


def _sizes(cells: Iterable[Any]) -> list[int]:
    return [len(cell) if _is_list(cell) else 0 for cell in cells]


def _listed(keys: Iterable[Hashable]) -> str:
    return ", ".join(map(repr, islice(keys, 30)))
