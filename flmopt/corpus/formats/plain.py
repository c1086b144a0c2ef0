"""Plain text: words between spaces."""

from collections.abc import Iterator

from flmopt.corpus.formats.file import CorpusFile, Passage


def passages(file: CorpusFile) -> Iterator[Passage]:
    yield Passage(block for _, block in file.blocks())
