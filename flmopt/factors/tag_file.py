"""Tagging a file. Plain text is tagged piece by piece, in memory that does not grow with it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, islice
from operator import add

from flmopt.corpus.boundaries import NEWDOC_LINE
from flmopt.corpus.clean import Cleaning
from flmopt.corpus.corpus import WORD
from flmopt.corpus.documents import Documents, by_units, clean_files
from flmopt.corpus.factored import format_token, write_corpus
from flmopt.corpus.formats import Reading
from flmopt.corpus.formats.file import CorpusFile
from flmopt.corpus.read import read_file
from flmopt.errors import CorpusError
from flmopt.factors.lexicon import CACHED_WORDS
from flmopt.factors.tagger import FACTORS, Tagger, Tags
from flmopt.files import PathLike, Paths, write_text
from flmopt.files.containers import stored_size, text_files

_BATCH = 20_000  # tokens


@dataclass(frozen=True)
class Source:
    """A text to tag, and how to read it: as `read_documents` does, or as tokens between spaces."""

    texts: Paths
    reading: Reading
    cleaning: Cleaning
    pretokenized: bool = False

    @cached_property
    def stream(self) -> CorpusFile | None:
        """The file, if it is one file of plain text without documents or groups."""
        paths = text_files(self.texts, CorpusError)
        if len(paths) > 1 or stored_size(paths[0]) is None or self.reading.documents != "auto":
            return None
        file = CorpusFile(paths[0], self.reading)
        marked = file.groups is not None or any(map(NEWDOC_LINE.match, file.head.lines))
        return file if file.format.name == "plain" and not marked else None

    @cached_property
    def documents(self) -> Documents:
        """The whole text."""
        if self.pretokenized:
            corpus = read_file(self.texts, self.reading, keep_lines=True)
            return by_units(corpus, self.cleaning, tagged=len(corpus.factors) > 1)
        return clean_files(self.texts, self.reading, self.cleaning)

    def sentences(self) -> Iterator[list[str]]:
        """The sentences with their letter case. Pretokenized text has one for each line."""
        if self.stream is None:
            yield from self.documents.corpus.sentences()
            return
        lines = (line for passage in self.stream.passages() for line in passage.lines)
        empty = True
        for group in (
            ([x.split()] for x in lines) if self.pretokenized else self.cleaning.by_line(lines)
        ):
            empty = empty and not any(group)
            yield from group
        if empty:
            raise CorpusError(f"{self.stream.name}: has no words to tag. Check the file.")


def tag_file(source: Source, tagger: Tagger, output: PathLike) -> int:
    """Write factored text, and return its number of tokens. Tagged input keeps its tags."""
    if source.stream is None:
        text = source.documents
        tagged = tagger.tag_corpus(text.corpus, str if text.tagged else source.cleaning.fold)
        order = tagged.factors if text.tagged else (WORD, *FACTORS)
        write_corpus(replace(tagged, columns={x: tagged.columns[x] for x in order}), output)
        return text.corpus.words
    words = 0

    @lru_cache(CACHED_WORDS)
    def word_text(word: str) -> str:
        return format_token({WORD: source.cleaning.fold(word)})

    @lru_cache(CACHED_WORDS)
    def tags_text(tags: Tags) -> str:
        return ":" + format_token(dict(zip(FACTORS, tags, strict=True)))

    def lines() -> Iterator[str]:
        nonlocal words
        for batch in _batches(source.sentences()):
            tags = map(tags_text, chain.from_iterable(list(map(tagger.tag, batch))))
            tokens = map(add, map(word_text, chain.from_iterable(batch)), tags)
            words += sum(map(len, batch))
            yield "".join([" ".join(islice(tokens, len(sentence))) + "\n" for sentence in batch])

    write_text(output, lines())
    return words


def _batches(sentences: Iterable[list[str]]) -> Iterator[list[list[str]]]:
    """Cleaning, tagging and writing are faster by turns of many sentences than of one."""
    batch, size = [], 0
    for sentence in sentences:
        batch.append(sentence)
        if (size := size + len(sentence) + 1) > _BATCH:
            yield batch
            batch, size = [], 0
    yield batch
