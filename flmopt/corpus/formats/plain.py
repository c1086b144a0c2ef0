"""Plain text: words between spaces."""

from collections.abc import Iterator

from flmopt.corpus.formats.file import CorpusFile, Passage
from flmopt.corpus.formats.lines import LINE_END


def passages(file: CorpusFile) -> Iterator[Passage]:
    yield Passage(line for _, line in file.lines())


def tokens(file: CorpusFile) -> Iterator[list[str]]:
    """The same text as `passages` gives, split faster, many lines at a time."""
    return (block.replace("\n", f" {LINE_END} ").split() for _, block in file.blocks())
