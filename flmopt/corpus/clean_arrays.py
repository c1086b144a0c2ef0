"""Cleaning many lines at once, by work on each distinct run of characters between two spaces.

It gives the sentences of `Cleaning.by_line` several times faster. It serves rules that drop
punctuation, where a sentence is the words between two stops.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.clean import Cleaning
from flmopt.corpus.corpus import BEGIN, END
from flmopt.corpus.sentences import splitter
from flmopt.corpus.texts import Ids, Text, runs
from flmopt.corpus.tokens import is_word

_LINE_END = "\ud800"  # half of a surrogate pair, which no decoded text holds
_LINES = 1000  # that are split at a time
_DIGIT = re.compile(r"\d").findall
_PHONE_DIGITS = 8  # the fewest that a phone number has


def serves(cleaning: Cleaning) -> bool:
    return not cleaning.keep_punctuation and cleaning.version > 1


def cleaned_texts(cleaning: Cleaning, lines: Iterable[str], size: int) -> Iterator[Text]:
    """The sentences of the lines, in pieces of about `size` tokens. There is at least one piece."""
    unread, more = map(cleaning.prepared, cleaning.prose(lines)), True
    while more:
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        spaced, parts, tokens = list[bool](), [np.empty(0, np.int32)], 0
        while tokens < size and (more := bool(block := list(islice(unread, _LINES)))):
            spaced += [" ." in line for line in block]
            text = f" {_LINE_END} ".join([*block, ""])
            chunks = text.split()
            parts.append(np.fromiter(map(numbers.__getitem__, chunks), np.int32, len(chunks)))
            tokens += max(len(chunks), len(text) // 20)  # text without spaces has long chunks
        yield _Lines(cleaning, spaced, list(numbers), np.concatenate(parts)).text()


class _Lines:
    """All tokens of some lines, with punctuation and with a token for each line's end."""

    def __init__(self, cleaning: Cleaning, spaced: list[bool], chunks: list[str], ids: Ids) -> None:
        self._cleaning, self._spaced = cleaning, spaced  # see `Splitter.spans`
        scan = cleaning.tokenizer.scan_chunk
        scanned = [(x,) if x == _LINE_END else scan(normalize("NFC", x)) for x in chunks]
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        line_end = self._numbers[_LINE_END]
        flat = np.fromiter(map(self._numbers.__getitem__, chain.from_iterable(scanned)), np.int32)
        self._ids = flat[runs(np.fromiter(map(len, scanned), np.int64), ids)]
        self._types = list(self._numbers)
        self._ends = np.flatnonzero(self._ids == line_end)

    def text(self) -> Text:
        is_kept = np.array([is_word(x) and x not in (BEGIN, END) for x in self._types])[self._ids]
        places = np.flatnonzero(is_kept)
        sizes = np.bincount(np.cumsum(self._stops(), dtype=np.int64)[places])
        ids, lengths = self._hide_phones(self._ids[places], sizes[sizes > 0])
        if size := 0 if self._cleaning.keep_lines else self._cleaning.max_words:
            offsets = np.arange(len(ids)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
            lengths = np.diff(np.flatnonzero(offsets % size == 0), append=len(ids))
        used = np.bincount(ids, minlength=len(self._numbers)) > 0
        words = [
            word for word, is_used in zip(self._numbers, used.tolist(), strict=True) if is_used
        ]
        return Text(words, (np.cumsum(used, dtype=np.int32) - 1)[ids], lengths.astype(np.int32))

    def _stops(self) -> NDArray[np.bool_]:
        """Whether each token ends a sentence."""
        stops: NDArray[np.bool_] = self._ids == self._numbers[_LINE_END]
        if self._cleaning.keep_lines or not len(stops):
            return stops
        rules = splitter(self._cleaning.tokenizer)
        stops |= np.array([token in rules.stops for token in self._types])[self._ids]
        dots = np.flatnonzero(self._ids == self._numbers.get(".", -1))
        before, inverse = np.unique(self._ids[dots - 1], return_inverse=True)
        doubtful = np.array([rules.may_go_on(self._types[i]) for i in before.tolist()], bool)
        dots = dots[doubtful[inverse]]
        starts, ends = [0, *(self._ends + 1).tolist()], self._ends.tolist()
        for dot, line in zip(dots.tolist(), np.searchsorted(ends, dots).tolist(), strict=True):
            first, stop = max(dot - 2, starts[line]), min(dot + 3, ends[line])
            near = [self._types[i] for i in self._ids[first:stop].tolist()]
            stops[dot] = not rules.is_inner_dot(near, dot - first, self._spaced[line])
        return stops

    def _hide_phones(self, ids: Ids, lengths: NDArray[np.int64]) -> tuple[Ids, NDArray[np.int64]]:
        """Dropping marks can bring the parts of a phone number together."""
        digits = np.array([0 if x.isalpha() else len(_DIGIT(x)) for x in self._types])[ids]
        starts, pieces, done = np.cumsum(lengths) - lengths, [], 0
        totals = np.add.reduceat(digits, starts) if len(starts) else starts
        for sentence in np.flatnonzero(totals >= _PHONE_DIGITS).tolist():
            start, stop = starts[sentence], starts[sentence] + lengths[sentence]
            words = [self._types[i] for i in ids[start:stop].tolist()]
            if (kept := self._cleaning.kept(words)) != words:
                pieces += [ids[done:start], np.array([self._numbers[x] for x in kept], np.int32)]
                lengths[sentence], done = len(kept), stop
        return np.concatenate([*pieces, ids[done:]]), lengths
