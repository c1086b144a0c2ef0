"""Keeping a corpus's documents and groups when it is written with one sentence a line.

A document starts at a line `## newdoc`, which SRILM skips as a comment. Groups give a model no
context and matter only to splits and intervals, so they stand in a file beside the text.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import Corpus
from flmopt.errors import CorpusError
from flmopt.files import PathLike, parse_json, read_blocks, together, write_text
from flmopt.files.containers import GROUPS_SUFFIX

VERSION = 1
NEWDOC_LINE = re.compile(
    r"^[^\S\n]*+#++[^\S\n]*+newdoc(?:(?:[^\S\n]++|_)id\b.*+|[^\S\n]*+)$\n?", re.MULTILINE
)


def write_sentences(path: PathLike, lines: Iterable[str], corpus: Corpus) -> None:
    """Write a line for each sentence of the corpus, and what keeps its documents and groups."""
    digest = hashlib.sha256()

    def hashed() -> Iterator[str]:
        for line in with_document_marks(lines, corpus):
            digest.update(line.encode())
            yield line

    with together() as drafts:
        count = len(drafts)
        write_text(path, hashed())
        is_file = len(drafts) > count  # and no device or pipe
        if is_file and corpus.groups is not None:
            groups = corpus.groups.tolist()
            content = {"version": VERSION, "sha256": digest.hexdigest(), "groups": groups}
            write_text(_beside(path), [json.dumps(content), "\n"])
    if corpus.groups is None and read_groups(path) is not None:  # the same text, written again
        _beside(path).unlink()


def with_document_marks(lines: Iterable[str], corpus: Corpus) -> Iterator[str]:
    """Documents that are all one sentence long need no marks."""
    if corpus.documents is None or corpus.document_starts.all():
        yield from lines
        return
    starts, numbers = corpus.document_starts.tolist(), corpus.documents.tolist()
    for line, starts_one, number in zip(lines, starts, numbers, strict=True):
        if starts_one:
            yield f"## newdoc id = {number + 1}\n"
        yield line


def read_groups(path: PathLike) -> NDArray[np.int32] | None:
    """Each sentence's group, if flmopt wrote them beside this text and it has not changed since."""
    beside = _beside(path)
    if not (beside.is_file() and Path(path).is_file()):
        return None
    try:
        content = parse_json("".join(block for _, block in read_blocks(beside, CorpusError)))
        if content["version"] != VERSION:
            raise CorpusError(f"{beside}: has version {content['version']}. Upgrade flmopt.")
        expected, groups = content["sha256"], np.array(content["groups"], np.int32)
        if groups.ndim != 1 or (groups < 0).any():
            raise ValueError
    except (ValueError, KeyError, TypeError, OverflowError):
        raise CorpusError(f"{beside}: is damaged. Remove it, or write {path} again.") from None
    digest = hashlib.sha256()
    for _, block in read_blocks(path, CorpusError):
        digest.update(block.encode())
    return groups if digest.hexdigest() == expected else None


def _beside(path: PathLike) -> Path:
    return Path(f"{Path(path)}{GROUPS_SUFFIX}")
