"""Reading what users start with: crawl output, text, a table's column, or tagged text."""

import json
import logging
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus import conllu, factored
from flmopt.corpus.clean import Cleaning
from flmopt.corpus.corpus import BEGIN, END, WORD, Column, Corpus
from flmopt.corpus.formats import DOCUMENTS, TAGGED
from flmopt.corpus.read import read_corpus
from flmopt.corpus.table import read_column, same_name
from flmopt.errors import CorpusError
from flmopt.files import PathLike, read_lines

_SUFFIXES = {".jsonl": "jsonl", ".csv": "csv", ".tsv": "tsv", ".conllu": "conllu"}
_JSON = re.compile(r'(\[\s*)?\{\s*"')
_HEAD = 200

Page = tuple[str, list[list[str]]]  # its name and its sentences

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Documents:
    """Sentences with their letter case, each from the page `names[pages[i]]`."""

    corpus: Corpus
    pages: NDArray[np.int32]
    names: Sequence[str]
    cleaning: Cleaning
    tagged: bool = False  # the input came with tags, so it was not cleaned

    def folded(self) -> Corpus:
        """The words that a model sees. Tagged input stays as it came."""
        if self.tagged:
            return self.corpus
        return self.corpus.mapped(WORD, self.cleaning.fold)

    def lines(self, fold: bool = True) -> Iterator[str]:
        """One sentence a line: plain words, or factored text if the input was tagged."""
        if self.tagged:
            return factored.format_lines(self.corpus)
        corpus = self.folded() if fold else self.corpus
        return (" ".join(words) + "\n" for words in corpus.sentences())

    def select(self, chosen: NDArray[np.bool_], name: str) -> "Documents":
        return replace(self, corpus=self.corpus.select(chosen, name), pages=self.pages[chosen])


def read_documents(
    path: PathLike,
    cleaning: Cleaning | None = None,
    column: str | None = None,
    format: str = "auto",
    encoding: str = "utf-8",
) -> Documents:
    """Read and clean a file. A page is an address, a row, a line, or a tagged sentence."""
    cleaning, name = cleaning or Cleaning(), str(path)
    asked, format = format, find_format(path, column, format, encoding)
    if format in TAGGED:
        if cleaning != Cleaning():
            log.warning("%s: tagged input is not cleaned, so it keeps its tokens.", name)
        corpus = read_corpus(path, asked, encoding)
        if asked == "auto" and corpus.factors == (WORD,):
            _refuse_half_tagged(corpus)
        names = [f"sentence {number + 1}" for number in range(len(corpus))]
        return Documents(corpus, np.arange(len(corpus), dtype=np.int32), names, cleaning, True)
    lines = (line for _, line in read_lines(path, CorpusError, encoding))
    pages: Iterable[Page]
    if format == "plain":
        pages = ((f"line {n}", page) for n, page in enumerate(cleaning.by_line(lines), 1))
    elif format == "jsonl":
        pages = ((url, cleaning.sentences(text)) for url, text in _records(lines, name, column))
    else:
        cells = read_column(list(lines), name, column, tabs=format == "tsv")
        pages = ((f"line {number}", cleaning.sentences(text)) for number, text in cells)
    return _collect(pages, name, cleaning)


def find_format(path: PathLike, column: str | None, format: str, encoding: str) -> str:
    """The format that `auto` stands for, from the file's name or else its first lines."""
    if format not in DOCUMENTS:
        raise CorpusError(f"Unknown format '{format}'. Use one of {', '.join(DOCUMENTS)}.")
    if format == "auto":
        suffix = Path(Path(path).name.lower().removesuffix(".gz")).suffix
        format = _SUFFIXES.get(suffix) or _format_of_head(path, encoding)
        format = "csv" if format == "plain" and column is not None else format
    if column is not None and format in ("plain", *TAGGED):
        raise CorpusError(f"{path}: {format} text has no column '{column}'. Leave --column out.")
    return format


def _format_of_head(path: PathLike, encoding: str) -> str:
    if Path(path).exists() and not Path(path).is_file():
        raise CorpusError(f"{path}: only a file can be read twice. Give a file, or name --format.")
    lines = (line.strip() for _, line in read_lines(path, CorpusError, encoding))
    head = list(islice((line for line in lines if line[:1] not in ("", "#")), _HEAD))
    if head and _JSON.match(head[0]):
        return "jsonl"
    if head and conllu.is_row(head[0]):
        return "conllu"
    tokens = [x for line in head for x in line.split()[:_HEAD] if x not in (BEGIN, END)]
    return "factored" if 2 * sum(map(factored.is_factored, tokens)) > len(tokens) else "plain"


def _refuse_half_tagged(corpus: Corpus) -> None:
    if word := next(filter(factored.is_factored, corpus.columns[WORD].values), None):
        raise CorpusError(
            f"{corpus.name}: many tokens have factors, as '{word}' does, but others have none. "
            "Mend the file, or name --format factored or --format plain."
        )


def _records(lines: Iterable[str], name: str, field: str | None) -> Iterator[tuple[str, str]]:
    """Each JSON line's address, or else its place in the file, and its text."""
    field = "text" if field is None else field
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(" ".join(line.split()))
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise CorpusError(
                f"{name}:{number}: not one JSON object. Mend the line or remove it; if a crawl was "
                "cut off here, run it again. For plain text, use --format plain."
            )
        text, url = (
            next((value for key, value in record.items() if same_name(key, wanted)), None)
            for wanted in (field, "url")
        )
        if not isinstance(text, str):
            fields = ", ".join(record).encode(errors="replace").decode()
            raise CorpusError(
                f"{name}:{number}: no text in a field '{field}' (the fields are {fields}). Mend "
                "the line, or name the field with --column."
            )
        yield str(url or f"line {number}"), text


def _collect(pages: Iterable[Page], name: str, cleaning: Cleaning) -> Documents:
    words: defaultdict[str, int] = defaultdict(count().__next__)
    names: defaultdict[str, int] = defaultdict(count().__next__)
    ids, lengths, numbers = array("i"), array("i"), array("i")
    for page, sentences in pages:
        for sentence in sentences:
            ids.extend(map(words.__getitem__, sentence))
            lengths.append(len(sentence))
            numbers.append(names[page])
    if not ids:
        raise CorpusError(f"{name}: no words are left after cleaning. Check the file and --column.")
    column = Column.of(list(words), np.array(ids, np.int32))
    corpus = Corpus({WORD: column}, np.array(lengths, np.int32), name)
    return Documents(corpus, np.array(numbers, np.int32), list(names), cleaning)
