"""Vocabularies: lists of words, Kaldi's `words.txt`, and pronunciation dictionaries."""

import os
import re
from collections.abc import Iterable
from typing import Annotated

from flmopt.arguments import checked, described
from flmopt.corpus.corpus import BEGIN, END
from flmopt.errors import CorpusError
from flmopt.files import PathLike, encodings, read_lines

Words = Annotated[Iterable[str] | PathLike, "Words"]  # a vocabulary, or its file

_DISAMBIGUATION = re.compile(r"#\d+|#nonterm\S+")  # Kaldi's symbols for its own transducers
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")  # Sphinx and CMUdict number a word's pronunciations


@checked
def read_vocabulary(path: PathLike, encoding: str = "utf-8") -> list[str]:
    """The first field of each line, without the symbols that a recogniser keeps for itself."""
    with encodings({path: encoding}):
        rows = [line.split(None, 2) for _, line in read_lines(path, CorpusError) if line.strip()]
    words = [row[0] for row in rows]
    if 2 * sum(len(row) > 1 for row in rows) > len(rows):  # a table of symbols, or a dictionary
        entries = (_VARIANT.sub("", word) for word in words if not word.startswith(";;;"))
        words = list(dict.fromkeys(entries))
    if "<eps>" in words or "#0" in words:
        words = [x for x in words if x != "<eps>" and not _DISAMBIGUATION.fullmatch(x)]
    if not words:
        raise CorpusError(f"{path}: the vocabulary is empty. Give a file with one word a line.")
    if all(word.startswith("W-") for word in words if word not in (BEGIN, END)):
        return [word.removeprefix("W-") for word in words]
    return words


def as_words(vocabulary: Words | None) -> list[str] | None:
    if vocabulary is None:
        return None
    if isinstance(vocabulary, str | os.PathLike):
        return read_vocabulary(vocabulary)
    is_list = isinstance(vocabulary, Iterable) and not hasattr(vocabulary, "columns")
    words: list[object] = list(vocabulary) if is_list else [vocabulary]
    if wrong := [word for word in words if not isinstance(word, str)]:
        raise CorpusError(
            f"The vocabulary has {described(wrong[0])}. Give a list of words, or their file."
        )
    return list(map(str, words))
