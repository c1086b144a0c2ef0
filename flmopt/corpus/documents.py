"""A file's cleaned text, with the pages that a split keeps together."""

import logging
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, count, tee

import numpy as np
from numpy.typing import NDArray

from flmopt.arguments import checked
from flmopt.corpus import factored
from flmopt.corpus.boundaries import write_sentences
from flmopt.corpus.clean import Cleaning
from flmopt.corpus.corpus import WORD, Column, Corpus
from flmopt.corpus.formats import Reading
from flmopt.corpus.formats.file import CorpusFile, Marks, corpus_files
from flmopt.corpus.frames import Layout
from flmopt.corpus.given import TextLike, opened, paths_in, rows_in
from flmopt.corpus.join import join_corpora
from flmopt.corpus.make import as_corpus
from flmopt.corpus.read import corpus_of, empty_corpus
from flmopt.errors import CorpusError
from flmopt.files import PathLike, Paths, encodings, name_of
from flmopt.languages.detect import find_languages

log = logging.getLogger(__name__)


@checked
@dataclass(frozen=True, eq=False, repr=False)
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

    @checked
    def write(self, path: PathLike, fold: bool = True) -> None:
        """Write the lines, with what keeps the documents and the pages."""
        write_sentences(path, self.lines(fold), self.corpus)

    def identified(self) -> "Documents":
        """With the languages that are found in the text, unless the cleaning names them."""
        if self.tagged or self.cleaning.languages:
            return self
        languages = find_languages(self.corpus.word_counts(), self.corpus.name)
        return replace(self, cleaning=replace(self.cleaning, languages=languages))

    def select(self, chosen: NDArray[np.bool_], name: str) -> "Documents":
        return replace(self, corpus=self.corpus.select(chosen, name), pages=self.pages[chosen])

    def __repr__(self) -> str:
        return f"<Documents of {len(np.unique(self.pages))} pages: {self.corpus!r}>"


@checked
def read_documents(
    path: TextLike,
    cleaning: Cleaning | None = None,
    column: str | None = None,
    format: str = "auto",
    encoding: str = "utf-8",
    documents: str = "auto",
    columns: str | None = None,
) -> Documents:
    """Read files as `read_corpus` does, or take other text, and clean it unless it has tags."""
    return read_text(path, "text", cleaning, Reading(format, column, documents, columns), encoding)


def read_text(
    text: TextLike, name: str, cleaning: Cleaning | None, reading: Reading, encoding: str
) -> Documents:
    given = opened(text, name)
    if paths := paths_in(given, whole=True):
        with encodings(dict.fromkeys(paths, encoding)):
            return clean_files(paths, reading, cleaning)
    if replace(reading, column=None) != Reading():
        raise CorpusError(
            f"{name}: the options format, documents and columns are for files. Leave them out, and "
            "give a corpus from make_corpus."
        )
    if reading.column is not None:
        given = rows_in(given, Layout(reading.column), name).sentences
    corpus, cleaning = as_corpus(given, name), cleaning or Cleaning()
    if tagged := corpus.factors != (WORD,):
        return by_units(corpus, cleaning, tagged)
    if corpus.documents is None:  # the sentences that cleaning makes of one line stay together
        corpus = replace(corpus, groups=corpus.units)
    if not (corpus := cleaning.apply(corpus)).words:
        raise CorpusError(f"{corpus.name}: no words are left after cleaning. Check the text.")
    return by_units(corpus, cleaning, tagged)


def clean_files(paths: Paths, reading: Reading, cleaning: Cleaning | None = None) -> Documents:
    return documents_of(corpus_files(paths, reading), cleaning, name_of(paths))


def documents_of(files: Iterable[CorpusFile], cleaning: Cleaning | None, name: str) -> Documents:
    cleaning = cleaning or Cleaning()
    found = [documents_of_file(file, cleaning) for file in files]
    parts = [part for part in found if part.corpus.words]
    if not parts and found[0].tagged:
        raise empty_corpus(name)
    if not parts:
        raise CorpusError(f"{name}: no words are left after cleaning. Check the file and --column.")
    first = parts[0]
    if other := next((part for part in parts if part.tagged != first.tagged), None):
        raise CorpusError(
            f"{other.corpus.name}: only one of it and {first.corpus.name} has tags. Tag both or "
            "none."
        )
    if first.tagged and replace(cleaning, languages=()) != Cleaning():
        log.warning("%s: tagged input is not cleaned, so it keeps its tokens.", name)
    if len(parts) == 1:
        return first
    corpus = join_corpora([part.corpus for part in parts], name)
    names = [f"{part.corpus.name}: {page}" for part in parts for page in part.names]
    offsets = accumulate((len(part.names) for part in parts), initial=0)
    pages = np.concatenate([x.pages + offset for x, offset in zip(parts, offsets, strict=False)])
    return Documents(corpus, pages, names, cleaning, first.tagged)


def documents_of_file(file: CorpusFile, cleaning: Cleaning) -> Documents:
    if file.format.tagged:
        return by_units(corpus_of(file), cleaning, tagged=True)
    found = _clean(file, cleaning)
    if file.reading.documents in ("file", "blank-lines"):
        return by_units(replace(found.corpus, groups=None), cleaning, tagged=False)
    return found


def by_units(corpus: Corpus, cleaning: Cleaning, tagged: bool) -> Documents:
    """The corpus with a page for each of its groups, or else documents, or else sentences."""
    numbers, pages = np.unique(corpus.units, return_inverse=True)
    unit = "sentence" if corpus.documents is None else "document"
    names = [f"{unit if corpus.groups is None else 'group'} {x + 1}" for x in numbers.tolist()]
    return Documents(corpus, pages.astype(np.int32), names, cleaning, tagged)


def _clean(file: CorpusFile, cleaning: Cleaning) -> Documents:
    """Lines are cleaned as they are read, so the raw text is never held."""
    words: defaultdict[str, int] = defaultdict(count().__next__)
    names: defaultdict[str, int] = defaultdict(count().__next__)
    ids, rows = array("i"), array("i")
    for sentences, page, document_marks, blank_lines in _cleaned_lines(file, cleaning):
        for sentence in sentences:
            ids.extend(map(words.__getitem__, sentence))
            rows.extend((len(sentence), names[page], document_marks, blank_lines))
    lengths, pages, *marks = np.array(rows, np.int32).reshape(-1, 4).T.copy()
    column = Column.of(list(words), np.array(ids, np.int32))
    corpus = Corpus({WORD: column}, lengths, file.name, file.documents(Marks(*marks)))
    if not np.array_equal(pages, corpus.units):
        corpus = replace(corpus, groups=pages)
    return Documents(corpus, pages, list(names), cleaning)


def _cleaned_lines(
    file: CorpusFile, cleaning: Cleaning
) -> Iterator[tuple[list[list[str]], str, int, int]]:
    """Each line's sentences, its page, and the document marks and blank lines before it."""
    document, document_marks, blank_lines = None, 0, 0
    numbers = count(1)
    groups = (f"group {x + 1}" for x in ([] if file.groups is None else file.groups.tolist()))
    for passage in file.passages():
        if passage.document != document:
            document, document_marks = passage.document, document_marks + 1
        written, lines = tee(passage.lines)
        for line, sentences, number in zip(written, cleaning.by_line(lines), numbers, strict=False):
            if not line.strip():
                blank_lines += 1
            page = next(groups, passage.page) or f"line {number}"
            yield sentences, page, document_marks, blank_lines
