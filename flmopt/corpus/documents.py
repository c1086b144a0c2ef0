"""A file's cleaned text, with the pages that a split keeps together."""

import logging
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count, tee

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus import factored
from flmopt.corpus.clean import Cleaning
from flmopt.corpus.corpus import WORD, Column, Corpus
from flmopt.corpus.formats import Reading
from flmopt.corpus.formats.file import CorpusFile, Marks
from flmopt.corpus.read import corpus_of
from flmopt.errors import CorpusError
from flmopt.files import PathLike, encodings

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Documents:
    """A corpus with its letter case, whose sentence i is from the page `names[pages[i]]`.

    A page is a document where the corpus has documents, and otherwise a line, a table's row or a
    tagged sentence. It says what a split keeps together, and gives a model no context.
    """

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
    documents: str = "auto",
    columns: str | None = None,
) -> Documents:
    """Read a file as `read_corpus` does, and clean it unless it has tags."""
    with encodings({path: encoding}):
        return documents_of(CorpusFile(path, Reading(format, column, documents, columns)), cleaning)


def documents_of(file: CorpusFile, cleaning: Cleaning | None = None) -> Documents:
    cleaning = cleaning or Cleaning()
    if not file.format.tagged:
        found = _clean(file, cleaning)
        if file.reading.documents in ("auto", "ids") or found.corpus.documents is None:
            return found
        return _by_document(found.corpus, cleaning, tagged=False)
    if cleaning != Cleaning():
        log.warning("%s: tagged input is not cleaned, so it keeps its tokens.", file.name)
    return _by_document(corpus_of(file), cleaning, tagged=True)


def _by_document(corpus: Corpus, cleaning: Cleaning, tagged: bool) -> Documents:
    pages = np.cumsum(corpus.document_starts, dtype=np.int32) - 1
    unit = "sentence" if corpus.documents is None else "document"
    names = [f"{unit} {number + 1}" for number in range(pages[-1] + 1)]
    return Documents(corpus, pages, names, cleaning, tagged)


def _clean(file: CorpusFile, cleaning: Cleaning) -> Documents:
    """Lines are cleaned as they are read, so the raw text is never held."""
    words: defaultdict[str, int] = defaultdict(count().__next__)
    names: defaultdict[str, int] = defaultdict(count().__next__)
    ids, rows = array("i"), array("i")
    for sentences, page, document_marks, blank_lines in _cleaned_lines(file, cleaning):
        for sentence in sentences:
            ids.extend(map(words.__getitem__, sentence))
            rows.extend((len(sentence), names[page], document_marks, blank_lines))
    if not ids:
        raise CorpusError(
            f"{file.name}: no words are left after cleaning. Check the file and --column."
        )
    lengths, pages, *marks = np.array(rows, np.int32).reshape(-1, 4).T.copy()
    column = Column.of(list(words), np.array(ids, np.int32))
    corpus = Corpus({WORD: column}, lengths, file.name, file.documents(Marks(*marks)))
    return Documents(corpus, pages, list(names), cleaning)


def _cleaned_lines(
    file: CorpusFile, cleaning: Cleaning
) -> Iterator[tuple[list[list[str]], str, int, int]]:
    """Each line's sentences, its page, and the document marks and blank lines before it."""
    document, document_marks, blank_lines = None, 0, 0
    numbers = count(1)
    for passage in file.passages():
        if passage.document != document:
            document, document_marks = passage.document, document_marks + 1
        written, lines = tee(passage.lines)
        for line, sentences, number in zip(written, cleaning.by_line(lines), numbers, strict=False):
            if not line.strip():
                blank_lines += 1
            yield sentences, passage.page or f"line {number}", document_marks, blank_lines
