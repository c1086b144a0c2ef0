"""What a Python caller gives as text: paths, a string, sentences or a DataFrame."""

import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from flmopt.arguments import described
from flmopt.corpus.corpus import WORD, Corpus, Token
from flmopt.corpus.factored import format_token, is_factored
from flmopt.corpus.formats import FORMATS
from flmopt.corpus.frames import Frame, Layout, Rows, cells_of, is_missing, rows_of
from flmopt.errors import CorpusError
from flmopt.files import PathLike

Sentence = str | Iterable[str | Token] | Mapping[str, Any]  # a line, its tokens, or a record
TextLike = Annotated[Corpus | PathLike | Frame | Iterable[Sentence | PathLike | Corpus], "TextLike"]
Texts = Annotated[TextLike | Iterable[TextLike], "TextLike | list[TextLike]"]

_SUFFIXES = (
    *(".txt", ".text", ".gz", ".bz2", ".xz", ".zip", ".xlsx", ".parquet"),
    *(suffix for format in FORMATS.values() for suffix in format.suffixes),
)
_ROOT = re.compile(r"(?:~|\.{0,2})/\S|[A-Za-z]:[\\/]|\\\\")
_FILE_NAME = re.compile(r"\S*(?:[/\\]\S*|\w\.[A-Za-z]\w*)")
_SAMPLE = 100  # sentences
_KINDS = "a path, a string, a list of sentences, a DataFrame or a Corpus"


def opened(text: object, name: str) -> Any:
    """An iterable becomes a list, so that it can be looked at before it is read."""
    if isinstance(text, Corpus | str | os.PathLike | Frame | list):
        return text
    remedy = f"Give {_KINDS}."
    if isinstance(text, bytes | bytearray):
        remedy = "Decode it first."
    elif isinstance(text, Mapping):
        remedy = (
            "Give its values() if they are sentences, or a DataFrame of it if they are columns."
        )
    elif hasattr(text, "folded"):
        remedy = "Give its folded(), or its corpus, which keeps the letter case."
    elif isinstance(text, Iterable):
        return list(text)
    raise CorpusError(f"{name}: {described(text)} is not text. {remedy}")


def paths_in(text: object, whole: bool = False) -> list[PathLike] | None:
    """The files that an `opened` text names, whether or not they exist, or None if it names none.

    A `whole` corpus is never one sentence, so there a single line is a path.
    """
    if isinstance(text, str):
        is_word = text.isascii() and text.split() == [text] and not is_factored(text)
        return [text] if _is_path(text) or is_word or (whole and _is_line(text)) else None
    items = [text] if isinstance(text, os.PathLike) else text
    if not (isinstance(items, list) and items and all(map(_may_be_path, items))):
        return None
    if any(isinstance(item, os.PathLike) for item in items) or all(map(_is_path, items)):
        return items
    return items if _is_path(items[0]) and _is_there(items[0], Path.is_file) else None


def rows_in(text: Any, layout: Layout, name: str) -> Rows:
    """The sentences of an `opened` text that names no file."""
    has_records = isinstance(text, list) and text and isinstance(text[0], Mapping)
    if has_records or isinstance(text, Frame):
        return rows_of(cells_of(text, name), layout, name)
    if layout != Layout():
        raise CorpusError(f"{name}: is no table, so it has no columns. Leave their options out.")
    return Rows(text.splitlines() if isinstance(text, str) else text)


def tokens_of(sentence: Any, name: str) -> list[str]:
    """A missing value, such as NaN, is an empty sentence."""
    if isinstance(sentence, str):
        return sentence.removeprefix("\ufeff").split()
    if isinstance(sentence, list) or (
        isinstance(sentence, Iterable) and not isinstance(sentence, bytes | Mapping | Frame)
    ):
        return [x if isinstance(x, str) else _written(x, name) for x in sentence]
    if is_missing(sentence):
        return []
    raise CorpusError(
        f"{name}: {described(sentence)} is not a sentence. Give a string, or a list of its words."
    )


def refuse_wrong_depth(sentences: Sequence[Any], name: str) -> None:
    """Words in the place of sentences, or sentences in that of words, would pass unnoticed."""
    sample = sentences[:_SAMPLE]
    if len(sample) > 1 and all(isinstance(x, str) and _is_one_word(x) for x in sentences):
        raise CorpusError(
            f"{name}: each item, such as '{sample[0]}', is one word, and they are not all files. "
            "Give [words] for one sentence, or make_corpus(words) for a sentence of each."
        )
    lists = [x for x in sample if isinstance(x, list | tuple) and x]
    spaced = [x for x in lists if any(isinstance(word, str) and word.count(" ") > 1 for word in x)]
    if 2 * len(spaced) > len(lists):
        raise CorpusError(
            f"{name}: the words of {described(spaced[0])} have spaces. Give one flat list of "
            "sentences, each a string or a list of its words."
        )


def _written(token: Any, name: str) -> str:
    try:
        if WORD in token.keys():  # noqa: SIM118  (only a mapping has them)
            return format_token(token)
    except (AttributeError, TypeError):
        pass
    raise CorpusError(
        f"{name}: {described(token)} is not a token. Give a word, or a mapping of strings such "
        "as {'W': 'book', 'P': 'NOUN'}."
    )


def _is_one_word(text: str) -> bool:
    """A sentence of Chinese or Thai has no spaces either."""
    if len(text.split()) != 1:
        return False
    import regex

    return not regex.search(r"[\p{Line_Break=ID}\p{Line_Break=SA}\p{Tibetan}]", text)


def _may_be_path(item: object) -> bool:
    return isinstance(item, str | os.PathLike)


def _is_line(text: str) -> bool:
    return bool(text) and "\n" not in text


def _is_path(text: str) -> bool:
    """Whether it exists, or is written as a path is."""
    if not _is_line(text.strip()) or "\n" in text:
        return False
    if text.lower().endswith(_SUFFIXES) or _ROOT.match(text) or _FILE_NAME.fullmatch(text):
        return not is_factored(text) or _is_there(text, Path.exists)
    folder = text.replace("\\", "/").rpartition("/")[0]
    return _is_there(text, Path.exists) or (bool(folder) and _is_there(folder, Path.is_dir))


def _is_there(text: str, test: Callable[[Path], bool]) -> bool:
    try:
        return test(Path(text))
    except OSError:  # a sentence may be too long for a name
        return False
