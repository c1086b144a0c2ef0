"""A corpus from whatever a Python caller gives as text."""

import os
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from flmopt.arguments import checked
from flmopt.corpus.boundaries import NEWDOC_LINE, write_sentences
from flmopt.corpus.corpus import WORD, Corpus
from flmopt.corpus.factored import format_lines
from flmopt.corpus.formats import Reading
from flmopt.corpus.formats.lines import LINE_END, TokenLines
from flmopt.corpus.frames import Frame, Layout, Rows
from flmopt.corpus.given import (
    TextLike,
    Texts,
    opened,
    paths_in,
    refuse_wrong_depth,
    rows_in,
    tokens_of,
)
from flmopt.corpus.join import join_corpora
from flmopt.corpus.noise import noise_among
from flmopt.corpus.read import parse_words, read_file
from flmopt.corpus.texts import numbered
from flmopt.errors import CorpusError
from flmopt.files import PathLike


@checked
def make_corpus(
    sentences: TextLike,
    name: str = "text",
    format: str = "auto",
    *,
    column: Hashable = None,
    tags: Mapping[Any, str] | None = None,
    sentence: Hashable = None,
    document: Hashable = None,
) -> Corpus:
    """One sentence for each line, list or row, even an empty one. Sentence markers are dropped.

    A token is a word, factored text or a mapping. A string inside a list is never a path here.
    A DataFrame has its text in `column`. With a token a row, the column `sentence` has the ids of
    the sentences, and `tags` maps columns to factors. The column `document` marks documents.
    """
    if format not in ("auto", "plain", "factored"):
        raise CorpusError(f"Unknown format '{format}'. Use auto, plain or factored.")
    text = opened(sentences, name)
    if isinstance(text, Corpus):
        return text
    has_lines = isinstance(text, list) and not (text and isinstance(text[0], os.PathLike))
    if not has_lines and (paths := paths_in(text)):
        reading = Reading(format, None if column is None else str(column))
        return read_file(_checked_paths(paths), reading, keep_lines=True)
    rows = rows_in(text, Layout(column, tags, sentence, document), name)
    return _corpus_of_rows(rows if format == "auto" else rows._replace(format=format), name)


def as_corpus(
    text: TextLike, name: str = "text", *, keep_lines: bool = False, whole: bool = False
) -> Corpus:
    """What every public call does with its text. Sentences are read as the lines of a file are.

    A `whole` corpus is never one sentence, so a string of one line is taken for a path.
    """
    given = opened(text, name)
    if isinstance(given, Corpus):
        return given
    if paths := paths_in(given, whole):
        return read_file(_checked_paths(paths), Reading(), keep_lines)
    if isinstance(given, list) and given and all(isinstance(x, Corpus) for x in given):
        return join_corpora(given, name)
    rows = rows_in(given, Layout(), name)
    sentences = list(rows.sentences)
    if rows.sentences is given:
        refuse_wrong_depth(sentences, name)
    if keep_lines:
        return _corpus_of_rows(rows, name, drop_noise=True)
    lines, documents, groups = _lines_of(sentences)
    corpus = _corpus_of_rows(Rows(lines, rows.format, documents), name, drop_noise=True)
    corpus = replace(corpus, groups=None if groups is None else np.array(groups, np.int32))
    return corpus if corpus.lengths.all() else corpus.select(corpus.lengths > 0, name)


def as_corpora(texts: Texts, name: str) -> list[Corpus]:
    """A list of paths, corpora or tables is several texts. A list of sentences is one."""
    given = opened(texts, name)
    several = isinstance(given, list) and (
        paths_in(given) or all(isinstance(x, Corpus | Frame) or paths_in(x, False) for x in given)
    )
    return [as_corpus(text, name, whole=True) for text in (given if several else [given])]


@checked
def write_corpus(corpus: TextLike, path: PathLike) -> None:
    """Write factored text that flmopt and SRILM both read back with the same tokens."""
    corpus = as_corpus(corpus)
    write_sentences(path, format_lines(corpus), corpus)


def as_split(
    train: TextLike, dev: TextLike, test: TextLike | None
) -> tuple[Corpus, Corpus, Corpus | None]:
    first, second = as_corpus(train, "train", whole=True), as_corpus(dev, "dev", whole=True)
    return first, second, None if test is None else as_corpus(test, "test", whole=True)


def _checked_paths(paths: list[PathLike]) -> list[PathLike]:
    for path in paths:
        in_archive = ".zip/" in str(path).lower()
        if isinstance(path, str) and not (in_archive or os.path.lexists(path)):
            raise CorpusError(
                f"{path}: no such file or folder. If it is a sentence, give "
                f"make_corpus([{path!r}])."
            )
    return paths


def _lines_of(sentences: Sequence[Any]) -> tuple[list[Any], list[int] | None, list[int] | None]:
    """The lines, their documents if `## newdoc` marks any, and their rows if a row has several."""
    lines, documents, rows, marks = [], [], [], 0
    for row, sentence in enumerate(sentences):
        for line in sentence.strip().split("\n") if isinstance(sentence, str) else [sentence]:
            if isinstance(line, str) and "newdoc" in line and NEWDOC_LINE.match(line):
                marks += 1
            else:
                lines.append(line)
                documents.append(marks)
                rows.append(row)
    return lines, documents if marks else None, rows if len(set(rows)) < len(rows) else None


def _corpus_of_rows(rows: Rows, name: str, drop_noise: bool = False) -> Corpus:
    lines = TokenLines([chain.from_iterable(_line_tokens(x, name) for x in rows.sentences)], name)
    tokens = parse_words(lines, rows.format)
    noise = noise_among({token.get(WORD, "") for token in tokens}) if drop_noise else []
    corpus = lines.corpus(tokens, keep_lines=True, noise=set(noise))[0]
    if rows.documents is None:
        return corpus
    starts = np.diff(numbered(rows.documents)[1], prepend=-1) != 0
    return replace(corpus, documents=np.cumsum(starts, dtype=np.int32) - 1)


def _line_tokens(line: object, name: str) -> list[str]:
    tokens = tokens_of(line, name)
    if LINE_END in "".join(tokens):
        raise CorpusError("A token is the character NUL. Decode the text with its own encoding.")
    return [*tokens, LINE_END]
