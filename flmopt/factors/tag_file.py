"""Tagging a file. Plain text is tagged piece by piece, in memory that does not grow with it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice

import numpy as np

from flmopt.corpus.boundaries import NEWDOC_LINE
from flmopt.corpus.clean import Cleaning
from flmopt.corpus.clean_arrays import cleaned_texts, serves
from flmopt.corpus.corpus import WORD
from flmopt.corpus.documents import Documents, by_units, clean_files
from flmopt.corpus.factored import escaped, format_token
from flmopt.corpus.formats import Reading
from flmopt.corpus.formats.file import CorpusFile
from flmopt.corpus.make import write_corpus
from flmopt.corpus.read import read_file
from flmopt.corpus.texts import BATCH, Text, batches, text_of
from flmopt.errors import CorpusError
from flmopt.factors.tagger import FACTORS, Tagger
from flmopt.files import PathLike, Paths, write_text
from flmopt.files.containers import stored_size, text_files

_WRITTEN = 100_000  # tokens at a time


@dataclass(frozen=True)
class Source:
    """A text to tag, and how to read it: as `read_documents` does, or as tokens between spaces."""

    paths: Paths
    reading: Reading
    cleaning: Cleaning
    pretokenized: bool = False

    @cached_property
    def stream(self) -> CorpusFile | None:
        """The file, if it is one file of plain text without documents or groups."""
        paths = text_files(self.paths, CorpusError)
        if len(paths) > 1 or stored_size(paths[0]) is None or self.reading.documents != "auto":
            return None
        file = CorpusFile(paths[0], self.reading)
        marked = file.groups is not None or any(map(NEWDOC_LINE.match, file.head.lines))
        return file if file.format.name == "plain" and not marked else None

    @cached_property
    def documents(self) -> Documents:
        """The whole text."""
        if self.pretokenized:
            corpus = read_file(self.paths, self.reading, keep_lines=True)
            return by_units(corpus, self.cleaning, tagged=len(corpus.factors) > 1)
        return clean_files(self.paths, self.reading, self.cleaning)

    @cached_property
    def _start(self) -> tuple[list[Text], list[Iterator[Text]]]:
        """The first pieces of the text, and the rest until that has been read."""
        unread = self._read()
        return list(islice(unread, 2)), [unread]

    @property
    def first(self) -> Text:
        """The start of the text, which is all of it unless it is a very long stream."""
        return self._start[0][0]

    def texts(self) -> Iterator[Text]:
        """The text in pieces, with its letter case. A second call reads a long file again."""
        pieces, unread = self._start
        if len(pieces) == 1:
            return iter(pieces)
        return chain(pieces, unread.pop()) if unread else self._read()

    def _read(self) -> Iterator[Text]:
        """Pretokenized text has a sentence for each line."""
        if self.stream is None:
            yield text_of(self.documents.corpus)
            return
        lines = chain.from_iterable(passage.lines for passage in self.stream.passages())
        if self.pretokenized:
            texts = batches(map(str.split, lines))
        elif serves(self.cleaning):
            texts = cleaned_texts(self.cleaning, _written_lines(self.stream), BATCH)
        else:
            texts = batches(chain.from_iterable(self.cleaning.by_line(lines)))
        empty = True
        for text in texts:
            empty = empty and not text.words
            yield text
        if empty:
            raise CorpusError(f"{self.stream.name}: has no words to tag. Check the file.")


def _written_lines(file: CorpusFile) -> Iterator[str]:
    """The lines of plain text, not yet in NFC, which costs less on distinct words."""
    for _, block in file.blocks():
        yield from (NEWDOC_LINE.sub("", block) if "newdoc" in block else block)[:-1].split("\n")


def tag_file(source: Source, tagger: Tagger, output: PathLike) -> int:
    """Write factored text, and return its number of tokens. Tagged input keeps its tags."""
    words, fold = 0, replace(source.cleaning, languages=tagger.languages).fold
    if source.stream is None:
        whole = source.documents
        tagged = tagger.tag_corpus(whole.corpus, str if whole.tagged else fold)
        order = tagged.factors if whole.tagged else (WORD, *FACTORS)
        write_corpus(replace(tagged, columns={x: tagged.columns[x] for x in order}), output)
        return whole.corpus.words

    def lines() -> Iterator[str]:
        nonlocal words
        for text in source.texts():
            words += len(text.ids)
            yield from _formatted(text, tagger, fold)

    write_text(output, lines())
    return words


def _formatted(text: Text, tagger: Tagger, fold: Callable[[str], str]) -> Iterator[str]:
    """Each distinct word and each distinct set of tags is formatted once."""
    triples, tag_ids = tagger.tag_text(text)
    words = [f"{WORD}-{escaped(word)}" for word in map(fold, text.words)]
    tags = [":" + format_token(dict(zip(FACTORS, triple, strict=True))) for triple in triples]
    pieces = np.array([*words, *(x + " " for x in tags), *tags, "\n"], object)
    ends = np.cumsum(text.lengths, dtype=np.int64)
    places = np.column_stack([text.ids, tag_ids + len(words)])
    places[ends[text.lengths > 0] - 1, 1] += len(tags)  # no space after a sentence's last token
    flat = np.insert(places.ravel(), 2 * ends, len(pieces) - 1)
    for start in range(0, len(flat), _WRITTEN):
        yield "".join(pieces[flat[start : start + _WRITTEN]].tolist())
