"""The words of an ARPA file. A toolkit compares bytes, so one word may have several spellings."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from flmopt.corpus.corpus import BEGIN, END, UNKNOWN, WORD
from flmopt.kernels import Ints
from flmopt.lm.events import ABSENT, Numbering, Rules
from flmopt.model.arpa.model import NEVER
from flmopt.model.arpa.rows import LEFT_OUT

_ROW = re.compile(rb"^[ \t]*+([^ \t\n]++)[ \t]++([^ \t\n]++).*+", re.MULTILINE)


class NumberedWords(NamedTuple):
    """A word's likeliest spelling has the word's number. Its others are numbered after <s>."""

    numbering: Numbering
    numbers: dict[bytes, int]  # of each spelling
    next_spelling: Ints  # for each number, that of the same word's next spelling, or ABSENT


def number_words(unigrams: Sequence[bytes], unk: bool) -> NumberedWords:
    """From the runs of lines in a file's first section."""
    logprobs = {spelling: logprob for text in unigrams for logprob, spelling in _ROW.findall(text)}
    words = {spelling: normalize("NFC", spelling.decode()) for spelling in logprobs}
    for mark in (BEGIN, END, UNKNOWN):
        if mark.encode() not in words and mark.upper().encode() in words:
            words[mark.upper().encode()] = mark
    distinct = set(words.values())
    numbering = Numbering.fit({WORD: distinct}, Rules(False, unk and UNKNOWN in distinct))
    index = {**numbering.index[WORD], BEGIN: len(numbering.values[WORD])}
    # A longer n-gram may have a word in a form that the unigrams lack.
    numbers: dict[bytes, int] = {}
    composed = "\n".join(index)
    for text in (composed, normalize("NFD", composed)):
        forms = text.encode().split(b"\n")
        numbers.update(zip(forms, index.values(), strict=True))
    numbers |= {spelling: index.get(word, LEFT_OUT) for spelling, word in words.items()}
    next_spelling = [ABSENT] * len(index)
    for spellings in _equal_spellings(words) if len(distinct) < len(words) else ():
        spellings.sort(key=lambda spelling: (-_logprob(logprobs[spelling]), spelling))
        for earlier, later in pairwise(spellings):
            next_spelling[numbers[earlier]] = numbers[later] = len(next_spelling)
            next_spelling.append(ABSENT)
    return NumberedWords(numbering, numbers, np.array(next_spelling, np.int32))


def _equal_spellings(words: Mapping[bytes, str]) -> list[list[bytes]]:
    """The spellings of each word that has several."""
    groups: dict[str, list[bytes]] = {w: [] for w, n in Counter(words.values()).items() if n > 1}
    for spelling, word in words.items():
        if word in groups:
            groups[word].append(spelling)
    return list(groups.values())


def _logprob(text: bytes) -> float:
    with suppress(ValueError):  # the line's fault is reported when the section is parsed
        return float(text)
    return NEVER
