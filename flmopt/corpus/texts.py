"""Sentences as arrays, so that cleaning and tagging work once on each distinct word."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import WORD, Corpus

BATCH = 1_500_000  # tokens, which bounds the memory for a text of any length

Ids = NDArray[np.int32]
Value = TypeVar("Value")
Key = TypeVar("Key", bound=Hashable)


class Text(NamedTuple):
    """Token i is `words[ids[i]]`."""

    words: Sequence[str]
    ids: Ids
    lengths: Ids  # of the sentences

    def counts(self) -> dict[str, int]:
        counts = np.bincount(self.ids, minlength=len(self.words))
        return dict(zip(self.words, counts.tolist(), strict=True))

    def is_inside(self) -> NDArray[np.bool_]:
        """Whether a token of its sentence comes before each token."""
        inside = np.ones(len(self.ids), bool)
        inside[starts_of(self.lengths)[self.lengths > 0]] = False
        return inside


def text_of(corpus: Corpus) -> Text:
    return Text(*corpus.columns[WORD], corpus.lengths)


def batches(sentences: Iterable[Sequence[str]]) -> Iterator[Text]:
    """At least one text, which is empty if there are no sentences."""
    unread, full = iter(sentences), True
    while full:
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        number_of, ids, lengths, full = numbers.__getitem__, list[int](), array("i"), False
        for sentence in unread:
            ids += map(number_of, sentence)
            lengths.append(len(sentence))
            if full := len(ids) + len(lengths) >= BATCH:
                break
        yield Text(list(numbers), np.array(ids, np.int32), np.array(lengths, np.int32))


def starts_of(lengths: Ids) -> NDArray[np.int64]:
    return np.cumsum(lengths, dtype=np.int64) - lengths


def numbered(values: Sequence[Key]) -> tuple[list[Key], Ids]:
    """The distinct values, and each value's place among them."""
    numbers: defaultdict[Key, int] = defaultdict(count().__next__)
    ids = np.fromiter(map(numbers.__getitem__, values), np.int32, len(values))
    return list(numbers), ids


def distinct(codes: NDArray[np.integer], bound: int) -> tuple[NDArray[np.int64], Ids]:
    """As `np.unique` with its inverse, in linear time, for codes below a small bound."""
    used = np.zeros(bound, bool)
    used[codes] = True
    return np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[codes]


def runs(sizes: NDArray[np.int64], ids: Ids) -> NDArray[np.int64]:
    """Where each token's parts are, if the distinct words have `sizes` parts in one flat list."""
    own = sizes[ids]
    return np.arange(own.sum()) + np.repeat(np.cumsum(sizes)[ids] - np.cumsum(own), own)


def with_starts(ids: Ids, lengths: Ids, start: int) -> Ids:
    """The tokens with `start` before each sentence."""
    return np.insert(ids, starts_of(lengths), start)


def taken(values: Sequence[Value], ids: NDArray[np.integer]) -> list[Value]:
    taken: list[Value] = np.fromiter(values, object, len(values))[ids].tolist()
    return taken
