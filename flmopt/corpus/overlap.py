"""Whether dev or test text repeats a counted text more often than that text repeats itself.

docs/methods.md has the method and the limits.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.copies import RUN
from flmopt.corpus.corpus import Corpus
from flmopt.corpus.hashed import HashedText, Hashes, Mask, occurs_in
from flmopt.errors import CorpusError

Rates = NDArray[np.float64]

# For a share of a text's words, from its longest sentences down, the excess that counts as a leak.
# Short sentences repeat by nature, also where a training text has been freed of duplicates.
_LIMITS = {0.2: 0.05, 0.5: 0.05, 1.0: 0.3}
_DEVIATIONS = 4  # an excess must also be this many standard errors
_LEAST_VARIANCE = 0.01
_LENGTH_BANDS = np.array([2, 3, 4, 5, 6, 8, 10, 13, 17, 24, 36, 56, 90])
# Where this share of the sentences of a length repeat anyway, none is taken for a copy.
_USUAL = 0.5
_LEAST_DEV = 0.5  # the share of dev's words that must be left

log = logging.getLogger("flmopt")


@dataclass(frozen=True, eq=False)
class Overlap:
    """What one held-out text shares with the texts that a model has learnt from."""

    shares: dict[str, float | None]  # of its sentences, 3-grams and 5-grams that occur in train
    copied: Mask  # of its sentences; none unless there is a leak
    sources: list[str]  # the names of the texts that leak

    def summary(self) -> dict[str, Any]:
        copied = {"copied": int(self.copied.sum()), "of": len(self.copied), "from": self.sources}
        return {"in_train": self.shares, **copied}


def check_overlap(
    train: Corpus, dev: Corpus, test: Corpus | None = None, extra: Sequence[Corpus] = ()
) -> tuple[Corpus, dict[str, Overlap]]:
    """Dev without the sentences that leak from `train` or `extra`, and each text's overlap.

    Test stays whole. It is also checked against dev, which tunes the model.
    """
    counted, tuning = list(map(HashedText, (train, *extra))), HashedText(dev)
    overlaps = {"dev": _overlap(tuning, counted)}
    if test is not None:
        overlaps["test"] = _overlap(HashedText(test), [*counted, tuning])
    kept = ~overlaps["dev"].copied
    if dev.lengths[kept].sum() < _LEAST_DEV * dev.words:
        raise CorpusError(
            f"{dev.name}: {_finding('dev', overlaps['dev'].summary())} A model chosen on them "
            "would only learn them by heart. Take them out of the counted text, or give another "
            "dev text."
        )
    for line in overlap_warnings({name: own.summary() for name, own in overlaps.items()}):
        log.warning("%s", line)
    return dev if kept.all() else dev.select(kept, dev.name), overlaps


def overlap_warnings(summaries: dict[str, dict[str, Any]]) -> list[str]:
    """What a reader must know before any figure. Test comes first."""
    meanings = {
        "test": "So the test figures are no evidence of a gain. Give a test text that is new.",
        "dev": "They are left out of the choice and of all dev figures.",
    }
    return [
        f"{_finding(name, summaries[name])} {meaning}"
        for name, meaning in meanings.items()
        if name in summaries and summaries[name]["copied"]
    ]


def _finding(name: str, summary: dict[str, Any]) -> str:
    copied, total = summary["copied"], summary["of"]
    return (
        f"{copied:,} of the {total:,} {name} sentences ({copied / total:.0%}) also occur in "
        f"{' or '.join(summary['from'])}, which is more overlap than natural repeats explain."
    )


def _overlap(text: HashedText, counted: Sequence[HashedText]) -> Overlap:
    train = counted[0]
    copies = [_copies(text, source, train) for source in counted]
    pairs = {"sentences": (text.sentences, train.sentences)}
    pairs |= {f"{n}-grams": (text.runs(n), train.runs(n)) for n in (3, 5)}
    shares = {k: float(occurs_in(a, b).mean()) if len(a) else None for k, (a, b) in pairs.items()}
    sources = [x.corpus.name for x, own in zip(counted, copies, strict=True) if own.any()]
    return Overlap(shares, np.logical_or.reduce(copies), sources)


def _copies(text: HashedText, source: HashedText, train: HashedText) -> Mask:
    """The sentences that leak from one source: whole, or with other sentence boundaries."""
    copied, bands = np.zeros(len(text.lengths), bool), _bands(text)
    for units, found in ((_sentences, _whole), (_runs, _mostly)):
        seen = found(text, occurs_in(units(text), units(source)))
        if not _is_excessive(text, seen, np.zeros(len(seen))):
            continue  # which spares sorting a large source
        own = [_rates(x, found(x, _repeats(units(x)))) for x in dict.fromkeys((source, train))]
        expected = np.maximum.reduce(own)[bands]
        if _is_excessive(text, seen, expected):
            copied |= seen & (expected < _USUAL)
    return copied


def _sentences(text: HashedText) -> Hashes:
    return text.sentences


def _runs(text: HashedText) -> Hashes:
    return text.runs(RUN)


def _whole(text: HashedText, sentences: Mask) -> Mask:
    return sentences & (text.lengths > 0)


def _mostly(text: HashedText, runs: Mask) -> Mask:
    """The sentences in which most runs are marked."""
    owners, size = text.owners(RUN), len(text.lengths)
    return 2 * np.bincount(owners[runs], minlength=size) > np.bincount(owners, minlength=size)


def _repeats(hashes: Hashes) -> Mask:
    """Those that occur more often than most do. A text that is given twice repeats no more."""
    _, kinds, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    return np.asarray(counts[kinds] > np.bincount(counts, minlength=1).argmax())


def _bands(text: HashedText) -> NDArray[np.intp]:
    return np.searchsorted(_LENGTH_BANDS, text.lengths, "right")


def _rates(text: HashedText, marked: Mask) -> Rates:
    """The share of marked sentences in each band of lengths."""
    bands, size = _bands(text), len(_LENGTH_BANDS) + 1
    sentences = np.bincount(bands, minlength=size).clip(1)
    return np.asarray(np.bincount(bands, marked, size) / sentences)


def _is_excessive(text: HashedText, seen: Mask, expected: Rates) -> bool:
    """Whether the seen sentences hold clearly more of the words than is expected of them."""
    if not seen.any():
        return False
    lengths, by_word = text.lengths, np.sort(np.repeat(text.lengths, text.lengths))
    variances = (expected * (1 - expected)).clip(_LEAST_VARIANCE)
    for share, limit in _LIMITS.items():
        weights = lengths * (lengths >= by_word[int((1 - share) * len(by_word))])
        weights = weights / weights.sum()
        if weights @ (seen - expected) > max(limit, _DEVIATIONS * np.sqrt(weights**2 @ variances)):
            return True
    return False
