"""What a model says of a text."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from flmopt.arguments import checked
from flmopt.corpus.corpus import END, NULL, Corpus
from flmopt.display import SHOWN_ROWS, html_note, html_table
from flmopt.kernels import Floats
from flmopt.lm.wording import counted

if TYPE_CHECKING:  # pandas loads slowly
    import pandas as pd

_FIGURES = ("sentence", "token", "surprisal", "logprob", "oov")


def perplexity(log10_total: float, events: int) -> float:
    """Events include </s> but not <s>."""
    return float(10 ** np.float64(-log10_total / events)) if events else math.nan


@checked
@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    corpus: Corpus
    child: str
    logprobs: Floats  # base 10, for each word and sentence end; NaN outside the vocabulary
    signature: dict[str, Any]  # figures can be compared only where this is equal
    unknown: NDArray[np.bool_] | None = None  # with an open vocabulary, the events that are spelt

    @property
    def spelled(self) -> int | None:
        """With an open vocabulary, how many of the words are unknown."""
        return None if self.unknown is None else int(self.unknown.sum())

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

    def to_frame(self) -> "pd.DataFrame":
        """A row for each word and sentence end: sentence, token, its tags, surprisal, logprob, oov.

        Sentences count from 0. The surprisal is in bits, and NaN for a word that is not scored.
        """
        import pandas as pd

        ends, tags = np.cumsum(self.corpus.lengths), {}
        for factor, (values, ids) in self.corpus.columns.items():
            labels = [None if value == NULL else value for value in values]
            end = END if factor == self.child else None
            column = np.array([*labels, end], object)[np.insert(ids, ends, len(values))]
            tags[f"{factor}_" if factor in _FIGURES else factor] = column
        return pd.DataFrame(
            {
                "sentence": np.repeat(np.arange(len(self.corpus)), self.corpus.lengths + 1),
                "token": tags.pop(self.child),
                **tags,
                "surprisal": -self.logprobs * math.log2(10),
                "logprob": self.logprobs,
                "oov": np.isnan(self.logprobs) if self.unknown is None else self.unknown,
            }
        )

    def __repr__(self) -> str:
        sizes = {"sentence": len(self.corpus), "word": self.corpus.words, "OOV": self.oovs}
        counts = ", ".join(counted(size, noun) for noun, size in sizes.items())
        return f"<Scores of {self.corpus.name}: perplexity {self.ppl:,.2f}, {counts}>"

    def _repr_html_(self) -> str:
        first = self.corpus.select(np.arange(len(self.corpus)) < SHOWN_ROWS, self.corpus.name)
        events = slice(first.words + len(first))
        unknown = None if self.unknown is None else self.unknown[events]
        start = replace(self, corpus=first, logprobs=self.logprobs[events], unknown=unknown)
        frame = start.to_frame().drop(columns="logprob").head(2 * SHOWN_ROWS)
        rows = frame.astype(object).to_numpy().tolist()
        note = html_note(
            f"The surprisal is in bits. to_frame() has all {len(self.logprobs):,} rows."
        )
        return html_table(repr(self)[1:-1], list(frame.columns), rows) + note


def _or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None
