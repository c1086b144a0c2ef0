"""Reading corpora."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from flmopt.arguments import checked
from flmopt.corpus.corpus import WORD, Corpus, Token
from flmopt.corpus.formats import Reading, factored
from flmopt.corpus.formats.file import CorpusFile, Passage, corpus_files
from flmopt.corpus.formats.lines import LINE_END, NEW_DOCUMENT, NEW_FILE, TokenLines
from flmopt.corpus.join import join_corpora
from flmopt.corpus.noise import noise_among
from flmopt.corpus.vocabulary import read_vocabulary
from flmopt.errors import CorpusError
from flmopt.files import Paths, encodings, listed, name_of

__all__ = ["corpus_of", "read_corpus", "read_file", "read_vocabulary"]

_RUN = 1 << 17  # characters that are split at a time


@checked
def read_corpus(
    path: Paths,
    format: str = "auto",
    encoding: str = "utf-8",
    *,
    column: str | None = None,
    documents: str = "auto",
    columns: str | None = None,
    keep_noise: bool = False,
    keep_lines: bool = False,
) -> Corpus:
    """Read a file in any format, a folder, `-` or a list of these as one corpus, uncleaned.

    With `keep_lines`, each line of text is one sentence, even an empty one.
    """
    with encodings(dict.fromkeys(listed(path), encoding)):
        return read_file(path, Reading(format, column, documents, columns, keep_noise), keep_lines)


def read_file(paths: Paths, reading: Reading, keep_lines: bool = False) -> Corpus:
    """One path or many, as one corpus. Each file has its own format."""
    return corpus_of_files(corpus_files(paths, reading), name_of(paths), keep_lines)


def corpus_of_files(files: Iterable[CorpusFile], name: str, keep_lines: bool = False) -> Corpus:
    parts = []
    for tagged, alike in groupby(files, lambda file: file.format.tagged):
        if tagged:
            parts += [corpus_of(file, keep_lines) for file in alike]
        else:
            parts.append(_untagged(alike, keep_lines))
    if not any(part.words for part in parts):
        raise empty_corpus(name)
    joined = join_corpora([part for part in parts if len(part)], name)
    return joined if joined.name == name else replace(joined, name=name)


def corpus_of(file: CorpusFile, keep_lines: bool = False) -> Corpus:
    """One file's corpus, which may be empty."""
    if not file.format.tagged:
        return _untagged([file], keep_lines)
    lines = TokenLines(file.format.reader.tokens(file), file.name, file.format.name == "conll")
    return _corpus(lines, file.format.reader.parse(lines, file), [file], keep_lines)


def _untagged(files: Iterable[CorpusFile], keep_lines: bool) -> Corpus:
    """The files are numbered together, so each distinct word is looked at once."""
    seen = []

    def runs() -> Iterator[Iterable[str]]:
        for file in files:
            seen.append(file)
            reader = file.format.reader
            yield from reader.tokens(file) if hasattr(reader, "tokens") else _split(file.passages())
            yield [NEW_FILE]

    lines = TokenLines(runs(), "")
    lines.name = name_of([file.name for file in seen])
    could_be_factored = seen[0].format.name == "plain" and seen[0].reading.format == "auto"
    return _corpus(
        lines, parse_words(lines, "auto" if could_be_factored else "plain"), seen, keep_lines
    )


def _corpus(
    lines: TokenLines, tokens: list[Token], files: Sequence[CorpusFile], keep_lines: bool
) -> Corpus:
    """Drop the noise marks, and give the sentences of each file their documents and groups."""
    noise = [] if files[0].reading.keep_noise else noise_among({x.get(WORD, "") for x in tokens})
    if noise:
        some = " ".join(sorted(noise)[:3])
        files[0].tell(f"left out noise marks such as {some}. --keep-noise keeps them.")
    corpus, by_file = lines.corpus(tokens, keep_lines, set(noise))
    outlines = []  # corpora without columns
    for file, marks in zip(files, by_file, strict=False):
        count = len(marks.documents)
        groups = file.groups if file.groups is not None and len(file.groups) == count else None
        outlines.append(Corpus({}, np.zeros(count, np.int32), "", file.documents(marks), groups))
    outline = join_corpora(outlines, corpus.name)
    return replace(corpus, documents=outline.documents, groups=outline.groups)


def empty_corpus(name: str) -> CorpusError:
    return CorpusError(f"{name}: the corpus is empty. Give a file with one sentence a line.")


def _split(passages: Iterable[Passage]) -> Iterator[list[str]]:
    """Runs of tokens. An empty passage is an empty line."""
    document, texts, size = None, list[str](), 0
    for passage in passages:
        if passage.document != document:
            document = passage.document
            texts.append(NEW_DOCUMENT)
        texts += (text := f" {LINE_END} ".join(passage.lines)), LINE_END
        if (size := size + len(text)) > _RUN:
            yield " ".join(texts).split()
            texts, size = [], 0
    yield " ".join(texts).split()


def parse_words(lines: TokenLines, format: str) -> list[Token]:
    if format == "plain" or (format == "auto" and not factored.nearly_all_factored(lines.types)):
        return [{WORD: word} for word in lines.types]
    return factored.parse_types(lines, guessed=format == "auto")
