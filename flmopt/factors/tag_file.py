"""Tagging a file. Plain text is tagged piece by piece, in memory that does not grow with it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice
from operator import add

from flmopt.corpus.clean import Cleaning
from flmopt.corpus.corpus import WORD
from flmopt.corpus.documents import Documents, documents_of
from flmopt.corpus.factored import format_token, write_corpus
from flmopt.corpus.formats.file import CorpusFile
from flmopt.errors import CorpusError
from flmopt.factors.lexicon import CACHED_WORDS
from flmopt.factors.tagger import FACTORS, Tagger, Tags
from flmopt.files import PathLike, write_text

_BATCH = 20_000  # tokens


@dataclass(frozen=True)
class Source:
    """A text to tag, and how to read it: as `read_documents` does, or as tokens between spaces."""

    file: CorpusFile
    cleaning: Cleaning
    pretokenized: bool = False

    @cached_property
    def documents(self) -> Documents | None:
        """The whole text, unless it is plain."""
        format = self.file.format
        if format.name == "plain":
            return None
        if self.pretokenized and not format.tagged:
            raise CorpusError(
                f"{self.file.name}: read as {format.name}, but --pretokenized is for plain text. "
                "Leave it out, or add --format plain."
            )
        return documents_of(self.file, self.cleaning)

    def sentences(self) -> Iterator[list[str]]:
        """The sentences with their letter case. Pretokenized text has one for each line."""
        if self.documents:
            yield from self.documents.corpus.sentences()
            return
        lines = (line for _, line in self.file.lines())
        empty = True
        for group in (
            ([x.split()] for x in lines) if self.pretokenized else self.cleaning.by_line(lines)
        ):
            empty = empty and not any(group)
            yield from group
        if empty:
            raise CorpusError(f"{self.file.name}: has no words to tag. Check the file.")


def tag_file(source: Source, tagger: Tagger, output: PathLike) -> int:
    """Write factored text, and return its number of tokens. Tagged input keeps its tags."""
    if source.documents and source.documents.tagged:
        write_corpus(tagger.tag_corpus(source.documents.corpus), output)
        return source.documents.corpus.words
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
