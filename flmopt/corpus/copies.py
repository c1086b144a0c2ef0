"""Near-copies, found by sorting hashes, so no pair of sentences is compared.

Two sentences are near-copies if they share a run of eight words, or if they have the same words
in any order once each leaves out at most one word in five, and at most two.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.clean import Cleaning
from flmopt.corpus.corpus import WORD, Column, Corpus
from flmopt.corpus.hashed import HashedText, Hashes

RUN = 8
_NUMBER = re.compile(r"\d[\d.,:/-]*")
_ONE_IN, _MOST_LEFT_OUT = 5, 2  # words
_LONG = 3 * RUN  # a longer sentence keeps a whole run wherever two words are left out

Indices = NDArray[np.int64]


class CopyGroups(NamedTuple):
    """Sentence `members[i]` is in group `groups[i]`. All of a group are near-copies."""

    groups: Indices
    members: Indices


def comparable_words(corpus: Corpus, cleaning: Cleaning) -> Corpus:
    """The words alone, cleaned and folded whatever the options, so punctuation cannot count."""
    plain = replace(cleaning, keep_case=False, keep_punctuation=False, spelling=())
    values, ids = corpus.columns[WORD]
    keys = [" ".join(plain.fold(cleaning.fold(x)) for x in plain.tokens(word)) for word in values]
    kept = np.array(list(map(bool, keys)))[ids]
    kept_before = np.cumulative_sum(kept, dtype=np.int32, include_initial=True)
    lengths = np.diff(kept_before[np.cumsum(corpus.lengths)], prepend=0).astype(np.int32)
    return Corpus({WORD: Column.of(keys, ids[kept])}, lengths)


def near_copies(words: Corpus, chosen: NDArray[np.bool_]) -> CopyGroups:
    """Groups among the chosen sentences, numbered without the others. All numbers are alike."""
    alike = words.mapped(WORD, lambda word: "0" if _NUMBER.fullmatch(word) else word)
    text = HashedText(alike.select(chosen, words.name))
    firsts, members = [np.zeros(0, bool)], [np.zeros(0, np.int64)]
    runs = text.runs(RUN), text.owners(RUN)
    for signatures, owners in chain([runs], _bags(text.words, text.lengths)):
        if not len(owners):
            continue
        order = np.argsort(signatures)
        same = np.diff(signatures[order]) == 0
        first = np.r_[True, ~same]
        shared = ~first | np.r_[same, False]
        firsts.append(first[shared])
        members.append(owners[order[shared]])
    return CopyGroups(np.cumsum(np.concatenate(firsts)) - 1, np.concatenate(members))


def _bags(hashes: Hashes, lengths: NDArray[np.int32]) -> Iterator[tuple[Hashes, Indices]]:
    """A hash of each bag of words that a sentence can leave, one size of bag at a time."""
    stops = np.cumsum(lengths)
    sums = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes)])
    totals = sums[stops] - sums[stops - lengths]
    if len(long := np.flatnonzero(lengths > _LONG)):
        yield totals[long], long
    for size in range(_LONG + 1):
        signatures, owners = [], []
        for out in range(_MOST_LEFT_OUT + 1):
            if (length := size + out) < out * _ONE_IN or length > _LONG:
                continue
            sentences = np.flatnonzero(lengths == length)
            places = np.array(list(combinations(range(length), out)), np.int64)
            words = hashes[stops[sentences, None] - length + np.arange(length)]
            signatures.append((totals[sentences, None] - words[:, places].sum(axis=2)).ravel())
            owners.append(np.repeat(sentences, len(places)))
        yield np.concatenate(signatures), np.concatenate(owners)
