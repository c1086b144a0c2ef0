"""What a model says of a text."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from flmopt.corpus.corpus import END, Corpus
from flmopt.kernels import Floats


def perplexity(log10_total: float, events: int) -> float:
    """Events include </s> but not <s>."""
    return float(10 ** np.float64(-log10_total / events)) if events else math.nan


@dataclass(frozen=True, eq=False)
class Scores:
    corpus: Corpus
    child: str
    logprobs: Floats  # base 10, for each word and sentence end; NaN outside the vocabulary
    signature: dict[str, Any]  # figures can be compared only where this is equal
    spelled: int | None = None  # with an open vocabulary, how many of the words are unknown

    @property
    def skipped(self) -> int:
        return int(np.isnan(self.logprobs).sum())

    @property
    def oovs(self) -> int:
        return self.skipped if self.spelled is None else self.spelled

    @property
    def oov_percent(self) -> float:
        """Of the words. Sentence ends do not count."""
        return 100 * self.oovs / max(self.corpus.words, 1)

    @property
    def logprob(self) -> float:
        return float(np.nansum(self.logprobs))

    @property
    def ppl(self) -> float:
        return perplexity(self.logprob, len(self.logprobs) - self.skipped)

    @property
    def ppl1(self) -> float:
        """Perplexity without the sentence ends in the divisor."""
        return perplexity(self.logprob, self.corpus.words - self.skipped)

    @property
    def characters(self) -> int:
        """Code points of the scored text, with one space between words and one end to each line."""
        values, ids = self.corpus.columns[self.child]
        letters = np.array([len(value) for value in values], np.int64)[ids].sum()
        return int(letters + np.maximum(self.corpus.lengths, 1).sum())

    @property
    def bits_per_character(self) -> float:
        """NaN unless the vocabulary is open, since skipped words would make it too low."""
        if self.spelled is None or not self.characters:
            return math.nan
        return -self.logprob * math.log2(10) / self.characters

    def summary(self) -> dict[str, Any]:
        by_character = {}
        if self.spelled is not None:
            bits = _or_none(self.bits_per_character)
            by_character = {"characters": self.characters, "bits_per_character": bits}
        return {
            "sentences": len(self.corpus),
            "words": self.corpus.words,
            "oovs": self.oovs,
            "oov_percent": self.oov_percent,
            "logprob": _or_none(self.logprob),
            "ppl": _or_none(self.ppl),
            "ppl1": _or_none(self.ppl1),
            **by_character,
            "signature": self.signature,
        }

    def by_sentence(self) -> Iterator[dict[str, Any]]:
        logprobs = map(_or_none, self.logprobs.tolist())
        for sentence in self.corpus.sentences(self.child):
            tokens = [*sentence, END]
            yield {"tokens": tokens, "logprobs": [next(logprobs) for _ in tokens]}


def _or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None
