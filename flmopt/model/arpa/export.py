"""Any word model as an ARPA file.

Each listed n-gram gets the model's own probability, and backoff weights then normalise every
context. A chain of word n-grams comes out exactly. Other models also know much about n-grams that
training never saw. So many of those are tried, and the lines that gain most are kept.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from flmopt.arguments import checked
from flmopt.corpus.corpus import BEGIN
from flmopt.errors import ModelError
from flmopt.files import PathLike
from flmopt.kernels import Floats, Ints
from flmopt.lm.events import ABSENT
from flmopt.lm.unknown_rate import UnknownRate
from flmopt.model.arpa.asking import Asker, seen_grams
from flmopt.model.arpa.file import write_grams
from flmopt.model.arpa.listing import (
    ALL_GRAMS,
    Chosen,
    Listing,
    backoffs,
    extended,
    refitted,
    unigrams,
)
from flmopt.model.arpa.model import MAX_ORDER, NEVER, Grams
from flmopt.model.arpa.proposals import propose
from flmopt.model.arpa.pruning import NUMBER_BYTES, choose, line_bytes
from flmopt.model.loading import ModelLike, as_model
from flmopt.model.model import Model

DEFAULT_MEGABYTES = 100
_DECODER_ORDER = 5  # the highest that pocketsphinx reads
_SLOW_ORDER = 3  # for a model that takes milliseconds for each context
_ROOM_FOR_SEEN = 1.5  # a large text's default size, as a multiple of its own n-grams' size
_LEAST_GAIN = 1e-3  # of a line, in nats, over as many words as the text has bigram types
# A text with more bigram types than these tries no more unseen n-grams: they would not fit.
_MOST_BIGRAMS, _MOST_BIGRAMS_PER_MEGABYTE = 100_000, 2500
_LEAST_LEFT = 1e-7  # for unlisted words: a model's probabilities add up only about so exactly
_BYTES_PER_HEADING = 40


class Exported(NamedTuple):
    exact: bool  # whether the file gives every known word the model's probability
    order: int


@checked
def write_arpa(
    model: ModelLike, path: PathLike, order: int | None = None, max_size: float | None = None
) -> Exported:
    """`order` defaults to the model's own, which is held to five unless it is a word n-gram.

    `max_size` is in MB before compression. A word n-gram has no default for it. For other models it
    is 100, or more if the n-grams of the training text would nearly fill that.
    """
    model = as_model(model)
    if not (isinstance(model, Model) and model.only_counts):
        raise ModelError("Only a count model can be exported. Give a model.npz of a search.")
    model.require_words("be written as ARPA")
    asker, own = Asker(model), model.spec.ngram_order
    if order is None:
        order = own or min(
            max(asker.reach + 1, 2), _SLOW_ORDER if asker.is_slow else _DECODER_ORDER
        )
    if not 1 <= order <= MAX_ORDER:
        raise ModelError(f"The order must be 1 to {MAX_ORDER}.")
    listings, kept = _listed(asker, min(order, own or order), max_size)
    weights = [
        backoffs(*pair, chosen, 0 if own else _LEAST_LEFT)
        for pair, chosen in zip(pairwise(listings), kept[1:], strict=True)
    ]
    grams = _grams(listings, kept, weights)
    write_grams(path, model.vocabulary, grams, _unknown_logprob(model, listings, weights))
    whole = sum(len(x.words) for x in grams) == sum(len(x.words) for x in listings)
    return Exported(own is not None and own <= order and whole, len(grams))


def _listed(asker: Asker, order: int, max_size: float | None) -> tuple[list[Listing], list[Chosen]]:
    """The n-grams that were tried, and those of them that the file is to have."""
    model, is_chain = asker.model, asker.model.ngram_order is not None
    seen, listings = seen_grams(model, order)[1:], [unigrams(asker)]
    if is_chain and max_size is None:
        for rows in seen:
            listings = extended(asker, listings, rows)
        return listings, [ALL_GRAMS] * order
    lengths = np.array([len(word.encode()) for word in (*model.vocabulary, BEGIN)], np.int32)
    room = _room(max_size, listings[0].words, seen, lengths)
    if seen and not is_chain:
        listings = [refitted(asker, listings[0], seen[0])]
    bigrams = max([len(lengths), *map(len, seen[:1])])
    effort = min(bigrams, max_size * _MOST_BIGRAMS_PER_MEGABYTE if max_size else _MOST_BIGRAMS)
    for rows in seen:
        proposed = None if is_chain else propose(asker, listings, _LEAST_GAIN / effort)
        listings = extended(asker, listings, rows, proposed)
    return listings, choose(listings, lengths, room, -np.inf if is_chain else _LEAST_GAIN / bigrams)


def _room(max_size: float | None, words: Ints, seen: Sequence[Ints], lengths: Ints) -> float:
    """The bytes that are left for the n-grams above the unigrams."""
    needed = (line_bytes(words, lengths) + 1).sum() + _BYTES_PER_HEADING * (len(seen) + 2)
    if max_size is None:
        own = needed + sum((line_bytes(rows, lengths) + NUMBER_BYTES).sum() for rows in seen)
        return float(max(DEFAULT_MEGABYTES * 1e6, _ROOM_FOR_SEEN * own) - needed)
    if not max_size * 1e6 >= needed:
        raise ModelError(
            f"The words alone take {np.ceil(needed / 1e3) / 1e3:g} MB. Give a larger --max-size."
        )
    return float(max_size * 1e6 - needed)


def _grams(
    listings: Sequence[Listing], kept: Sequence[Chosen], weights: Sequence[Floats]
) -> list[Grams]:
    """Empty orders above the second are left out."""
    weights = [*weights, np.ones(len(listings[-1].p))]
    grams = [
        Grams(listing.words[chosen], _log(listing.p[chosen]), _log(weight[chosen]))
        for listing, chosen, weight in zip(listings, kept, weights, strict=True)
    ]
    return [own for n, own in enumerate(grams) if len(own.words) or n < 2]


def _unknown_logprob(model: Model, listings: Sequence[Listing], weights: Sequence[Floats]) -> float:
    """The unigram of `<unk>`, for a model that does not predict it.

    It stands beside the known words, which add up to one, so it gives the odds of an unknown word.
    Backoff lowers it after a familiar context. It is set so that its mean is the model's.
    """
    share = listings[0].share
    rates = (model.unknown_rate or UnknownRate.guess(listings[0].p[:-1], ABSENT)).rates
    rate = float(np.average(np.resize(rates, len(share)), weights=share))
    mean_backoff = float(np.average(weights[0], weights=share)) if weights else 1.0
    if len(weights) > 1:  # longer contexts are too rare to matter
        pairs = listings[1]
        mean_backoff += (pairs.share * (weights[1] - 1) * weights[0][pairs.suffix]).sum()
    odds = rate / (1 - rate)
    return float(np.log10(odds / max(mean_backoff, odds)))


def _log(p: Floats) -> Floats:
    return np.asarray(np.log10(np.maximum(p, 10**NEVER)))
