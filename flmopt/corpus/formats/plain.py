"""Plain text: words between spaces. A line `## newdoc` starts a document."""

from collections.abc import Iterator
from itertools import groupby

from flmopt.corpus.boundaries import NEWDOC_LINE
from flmopt.corpus.formats.file import CorpusFile, Passage
from flmopt.corpus.formats.lines import LINE_END, NEW_DOCUMENT


def passages(file: CorpusFile) -> Iterator[Passage]:
    for number, lines in groupby(_numbered_lines(file), lambda pair: pair[0]):
        name = f"document {number}" if number else None
        yield Passage((line for _, line in lines), name, document=name)


def tokens(file: CorpusFile) -> Iterator[list[str]]:
    """The same text as `passages` gives, split faster, many lines at a time."""
    for _, block in file.blocks():
        marked = NEWDOC_LINE.sub(f"{NEW_DOCUMENT} ", block) if "newdoc" in block else block
        yield marked.replace("\n", f" {LINE_END} ").split()


def _numbered_lines(file: CorpusFile) -> Iterator[tuple[int, str]]:
    """Each line of text, after the count of the marks before it."""
    marks = 0
    for _, line in file.lines():
        if "newdoc" in line and NEWDOC_LINE.match(line):
            marks += 1
        else:
            yield marks, line
