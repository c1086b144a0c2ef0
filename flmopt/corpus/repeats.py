"""Telling natural repeats, such as "yeah" in a conversation, from text that was copied.

docs/methods.md has the rules.
"""

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.copies import Indices
from flmopt.corpus.corpus import WORD, Corpus
from flmopt.corpus.documents import Documents
from flmopt.corpus.hashed import HashedText, Mask

_LONGEST = 5  # words of a natural repeat
_LEAST_CHANCE = -10  # log10 of the number of times that chance would write a sentence or a passage
_LEAST_TIMES = 5  # that a short line must occur to be boilerplate, outside the web


def find_repeats(documents: Documents, words: Corpus) -> tuple[Mask, Mask]:
    """The sentences that are copies of earlier ones, and those that repeat by nature."""
    _, firsts, kinds, counts = np.unique(
        HashedText(words).sentences, return_index=True, return_inverse=True, return_counts=True
    )
    later = firsts[kinds] != np.arange(len(words))
    logprobs, repeats = _logprobs(words, ~later), counts[kinds] - 1
    chance = logprobs + np.log10(len(words)) - 2 * np.log10(repeats.clip(1))
    natural = (repeats > 0) & (words.lengths <= _LONGEST) & (chance >= _LEAST_CHANCE)
    natural &= ~_boilerplate(documents, kinds, counts) & ~_inseparable(kinds, counts)
    logprobs = np.where(natural, np.log10(counts[kinds] / len(words)), logprobs)
    copied = later & (~natural | _in_copied_passage(kinds, logprobs))
    stay = np.bincount(kinds[~copied], minlength=len(counts))
    return copied, natural & ~copied & (stay[kinds] > 1)


def _logprobs(words: Corpus, distinct: Mask) -> NDArray[np.float64]:
    """Of each sentence's length and then its words, which are counted in the distinct sentences."""
    ids, lengths = words.columns[WORD].ids, words.lengths
    counts = np.bincount(ids[np.repeat(distinct, lengths)])
    owners = np.repeat(np.arange(len(words)), lengths)
    of_words = np.bincount(owners, np.log10(counts[ids] / counts.sum()), len(words))
    return np.asarray(of_words + np.log10(np.bincount(lengths)[lengths] / len(words)))


def _boilerplate(documents: Documents, kinds: Indices, counts: Indices) -> Mask:
    """Lines that no document has twice, if they are on the web or in most documents."""
    pages, size = documents.pages.astype(np.int64), len(documents.names)
    spread = np.bincount(np.unique(kinds * size + pages) // size)
    on_web = np.array(["://" in name for name in documents.names])[pages]
    in_most = (2 * spread > size) & (spread >= _LEAST_TIMES)
    has_documents = documents.corpus.documents is not None
    return np.asarray((spread == counts)[kinds] & (on_web | (in_most[kinds] & has_documents)))


def _inseparable(kinds: Indices, counts: Indices) -> Mask:
    """Two different lines that mostly come together, as those of a menu do."""
    pairs, together = np.unique(kinds[:-1] * len(counts) + kinds[1:], return_counts=True)
    ends = np.array(np.divmod(pairs, len(counts)))
    mostly = (2 * together > counts[ends].max(axis=0)) & (together >= _LEAST_TIMES)
    return np.isin(kinds, ends[:, mostly & (ends[0] != ends[1])])


def _in_copied_passage(kinds: Indices, logprobs: NDArray[np.float64]) -> Mask:
    """Passages in which each sentence has followed the one before it already, beyond chance."""
    pairs = kinds[:-1] * len(kinds) + kinds[1:]
    follows = np.ones(len(kinds), bool)
    follows[[0, *(np.unique(pairs, return_index=True)[1] + 1).tolist()]] = False
    passages = np.cumsum(~follows) - 1
    chance = np.bincount(passages, logprobs) + np.log10(len(kinds))
    return np.asarray(((np.bincount(passages) > 1) & (chance < _LEAST_CHANCE))[passages])
