"""Vocabularies: lists of words, Kaldi's `words.txt`, and pronunciation dictionaries."""

import re

from flmopt.corpus.corpus import BEGIN, END
from flmopt.errors import CorpusError
from flmopt.files import PathLike, encodings, read_lines

_DISAMBIGUATION = re.compile(r"#\d+|#nonterm\S+")  # Kaldi's symbols for its own transducers
_VARIANT = re.compile(r"(?<=.)\(\d+\)$")  # Sphinx and CMUdict number a word's pronunciations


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
