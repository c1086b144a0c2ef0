"""The n-grams that an ARPA file may list, one order at a time.

Every n-gram comes with its prefix and its suffix, as readers of ARPA files expect.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.kernels import Floats, Ints
from flmopt.lm import trie
from flmopt.lm.events import END_NUMBER
from flmopt.lm.trie import Level
from flmopt.model.arpa.asking import Asker

Chosen = NDArray[np.bool_] | slice
ALL_GRAMS = slice(None)
_NOTHING = 1e-12  # a probability mass that is only rounding
_SENTENCE_START = 0.1  # a first guess at the share of histories that end in <s>
_POWER_STEPS, _SCALING_STEPS = 10, 4
_SAMPLED_WORDS = 200
_OWN_SHARE = 0.2  # the weight of the model's own unigrams, which are right after an unknown word


class Listing(NamedTuple):
    """The n-grams of one order, sorted. A unigram's place is its word, and <s> is the last."""

    level: Level  # finds an n-gram from its prefix and its last word
    words: Ints  # a row for each n-gram
    prefix: Ints  # the place in the order below of the n-gram without its last word
    suffix: Ints  # and without its first
    p: Floats  # of the last word, after the others
    share: Floats  # of all histories, the part that ends in this n-gram


def unigrams(asker: Asker) -> Listing:
    """Their shares are a guess until the bigrams are known."""
    words = np.arange(len(asker.model.vocabulary) + 1, dtype=np.int32)
    p, root = asker.ask(words[:-1, None]), np.zeros_like(words)
    level = Level(np.array([0, len(words)], np.int32), words)
    return Listing(
        level, words[:, None], root, root, np.append(p, 0), np.append(p, _SENTENCE_START)
    )


def extended(
    asker: Asker, listings: Sequence[Listing], seen: Ints, proposed: tuple[Ints, Ints] | None = None
) -> list[Listing]:
    """With the next order: the rows `seen`, and each `proposed` context with its word."""
    lower, contexts, targets = listings[-1], np.zeros(len(seen), np.int32), seen[:, -1].copy()
    for listing, column in zip(listings, seen.T, strict=False):
        contexts = trie.find(*listing.level, contexts, column.copy())
    if proposed:
        contexts, targets = np.append(contexts, proposed[0]), np.append(targets, proposed[1])
    level, _, example = trie.number(contexts, len(lower.p), targets)
    prefix = contexts[example]
    suffix = trie.find(*lower.level, lower.suffix[prefix], level.values)
    words = np.column_stack([lower.words.take(prefix, axis=0), level.values])
    upper = Listing(level, words, prefix, suffix, p := asker.ask(words), p)
    if len(listings) == 1:
        lower = lower._replace(share=_stationary_shares(lower, upper))
    return [*listings[:-1], lower, upper._replace(share=lower.share[prefix] * p)]


def refitted(asker: Asker, words: Listing, seen: Ints) -> Listing:
    """Unigrams for the words that training did not see after a context, as in Kneser-Ney.

    A model's own unigrams may be poor, since it can back off to tags first. These are fitted by
    iterative scaling to the distributions after a sample of words.
    """
    words, pairs = extended(asker, [words], seen)
    own, (starts, targets) = words.p[:-1], pairs.level
    quantiles = (np.arange(_SAMPLED_WORDS) + 0.5) / _SAMPLED_WORDS
    sample, counts = np.unique(np.cumsum(words.share).searchsorted(quantiles), return_counts=True)
    unseen, wanted, left = np.ones((len(sample), len(own)), bool), np.zeros(len(own)), []
    for row, word, count in zip(unseen, sample.tolist(), counts, strict=True):
        row[targets[starts[word] : starts[word + 1]]] = False
        wanted += (part := count * row * asker.distribution(word))
        left.append(part.sum())
    p, prior = own, _OWN_SHARE * sum(left) + _NOTHING
    for _ in range(_SCALING_STEPS):
        scales = left / np.maximum(np.einsum("cw,w->c", unseen, p), _NOTHING)
        p = (wanted + prior * own) / (np.einsum("c,cw->w", scales, unseen) + prior)
        p /= p.sum()
    return words._replace(p=np.append(p, 0))


def backoffs(lower: Listing, upper: Listing, kept: Chosen = ALL_GRAMS, least: float = 0) -> Floats:
    """The weight that normalises each context, if the file has the `kept` n-grams of `upper`.

    The words that a context does not list keep a mass of `least`, if the order below gives as much.
    """
    left, left_below = (
        1 - np.bincount(upper.prefix[kept], p, len(lower.p))
        for p in (upper.p[kept], lower.p[upper.suffix[kept]])
    )
    left = np.maximum(left, np.clip(left_below, 0, least))
    return np.where(left_below > _NOTHING, left / np.maximum(left_below, _NOTHING), 1.0)


def _stationary_shares(words: Listing, pairs: Listing) -> Floats:
    """How often each word comes in a long text drawn from the bigrams."""
    backoff, share = backoffs(words, pairs), words.share
    excess = pairs.p - backoff[pairs.prefix] * words.p[pairs.suffix]
    for _ in range(_POWER_STEPS):
        listed = np.bincount(pairs.suffix, share[pairs.prefix] * excess, len(share))
        share = np.maximum(listed + (share * backoff).sum() * words.p, 0)
        share[-1], share[END_NUMBER] = share[END_NUMBER], 0  # <s> follows each </s>
        share /= share.sum()
    return share
