"""Tags that are joined to their words: `word/TAG`, `word\\TAG`, `word__TAG` or `word|TAG|TAG`."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flmopt.corpus.corpus import BEGIN, END, WORD, Token
from flmopt.corpus.formats import plain
from flmopt.corpus.formats.file import CorpusFile
from flmopt.corpus.formats.head import NEARLY_ALL, Head
from flmopt.corpus.formats.labels import SKIPPED, known_factor, name_columns
from flmopt.corpus.formats.lines import TokenLines
from flmopt.errors import CorpusError

_SEPARATORS = ("/", "\\", "__", "|", "_")
_ENOUGH_WORDS = 50  # to tell labels from words by their small number
_MOST_TAGS = 16
_LETTER = re.compile(r"[^\W\d_]")


class Tagging(NamedTuple):
    separator: str
    share: float  # of the words that have it
    columns: list[Sequence[str]]  # the words, then each of their tags

    @property
    def is_known(self) -> bool:
        """Whether the labels are those of languages, parts of speech or entities."""
        return any(map(known_factor, self.columns[1:]))


def recognises(head: Head) -> bool:
    found = tagging(head.words)
    if found is None or found.share < NEARLY_ALL or len(found.columns[0]) < 2:
        return False
    words, labels = set(found.columns[0]), set(found.columns[-1])
    few_labels = len(words) >= max(_ENOUGH_WORDS, 4 * len(labels)) and "".join(labels).isalpha()
    return found.is_known or (few_labels and found.separator != "_")


def tagging(tokens: Sequence[str]) -> Tagging | None:
    """How these running tokens are tagged. Punctuation and numbers often have no tag."""
    text = " ".join(tokens)
    if not (separators := [x for x in _SEPARATORS if x in text]):
        return None
    words = [x for x in tokens if x not in (BEGIN, END) and _LETTER.search(x)]
    by_separator = {x: [word for word in words if x in word[1:-1]] for x in separators}
    separator = max(separators, key=lambda x: len(by_separator[x]))
    if not (tagged := by_separator[separator]):
        return None
    counts = sorted(word.count(separator) for word in tagged)
    tags = min(counts[len(counts) // 10], _MOST_TAGS)  # a word may hold the separator itself
    rows = [row for word in tagged if len(row := word.rsplit(separator, tags)) > tags]
    if 2 * sum("://" in word for word in tagged) > len(tagged):  # these are web addresses
        return None
    return Tagging(separator, len(tagged) / len(words), list(zip(*rows, strict=True)))


def tokens(file: CorpusFile) -> Iterator[list[str]]:
    return plain.tokens(file)


def parse(lines: TokenLines, file: CorpusFile) -> list[Token]:
    if not lines.types:
        return []
    if (found := tagging([lines.types[i] for i in lines.sample()])) is None:
        raise CorpusError(
            f"{lines.name}: has no tags such as word/TAG, word\\TAG, word__TAG or word|TAG. Name "
            "another --format."
        )
    names = name_columns(found.columns, file)
    return [_token(text, found.separator, names) for text in lines.types]


def _token(text: str, separator: str, names: Sequence[str]) -> Token:
    cells = text.rsplit(separator, len(names) - 1)
    token = {x: cell for x, cell in zip(names, cells, strict=False) if cell and x != SKIPPED}
    return token if WORD in token and text != END else {WORD: text}
