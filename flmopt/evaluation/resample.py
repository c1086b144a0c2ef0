"""Perplexity over repeated random splits, for words and for smaller units such as syllables."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.arguments import checked
from flmopt.corpus.corpus import WORD, Column, Corpus
from flmopt.corpus.given import TextLike
from flmopt.corpus.make import as_corpus
from flmopt.errors import CorpusError
from flmopt.evolution.evaluator import DevEvaluator, perplexity_of
from flmopt.factors.syllables import Syllabifier
from flmopt.files import PathLike
from flmopt.kernels import Floats
from flmopt.lm.backoff import solver
from flmopt.lm.backoff.spec import Spec, ngram
from flmopt.model.encoder import Encoder, held_out_events
from flmopt.threads import thread_map

MAX_ORDER, MAX_SPLITS = 9, 1000
WORDS = "words"

Split = Callable[[Sequence[str]], Sequence[str]]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Spread:
    mean: float
    median: float
    deviation: float

    @classmethod
    def of(cls, values: Floats) -> "Spread":
        return cls(float(values.mean()), float(np.median(values)), float(values.std(ddof=1)))


@dataclass(frozen=True)
class Resampled:
    """One model of one unit, over all splits. Only `per_word` can be compared between units."""

    unit: str
    order: int  # 0 is the flat model
    per_unit: Spread
    per_word: Spread
    oov_rate: float  # the mean percentage of held-out units that `per_unit` skips


def syllable_units(pronunciations: PathLike | None = None) -> dict[str, Split]:
    """The `units` that `flmopt resample` compares with words."""
    split = Syllabifier(pronunciations).split
    return {"syllables": split, "syllables with boundaries": partial(split, boundaries=True)}


@checked
def resample(
    corpus: TextLike,
    units: Mapping[str, Split] | None = None,
    *,
    order: int = 4,
    splits: int = 20,
    held_out: float = 0.1,
    seed: int = 0,
    jobs: int | None = None,
) -> list[Resampled]:
    """Score a flat model and Kneser-Ney up to `order`, for words and for each of the `units`.

    A unit is a function that splits words. Per word, every model is charged for the same events:
    the held-out words that training saw, and the sentence ends.
    """
    if not (1 <= order <= MAX_ORDER and 2 <= splits <= MAX_SPLITS and 0 < held_out < 1) or seed < 0:
        raise CorpusError(
            f"Use an order of 1 to {MAX_ORDER}, 2 to {MAX_SPLITS} splits, a held-out share "
            "between 0 and 1, and a seed of 0 or more."
        )
    corpus = as_corpus(corpus, whole=True)
    size = _held_out_size(corpus, held_out)
    splitters: dict[str, Split] = {WORDS: list, **(units or {})}
    texts = {name: _Text.of(corpus, split) for name, split in splitters.items()}
    specs = [ngram(n) for n in range(1, order + 1)]

    def run(number: int) -> list[Floats]:
        held = np.random.default_rng([seed, number]).permutation(len(corpus)) < size
        words, in_test = corpus.columns[WORD].ids, np.repeat(held, corpus.lengths)
        seen = np.isin(words, words[~in_test])
        return [text.figures(specs, held, seen) for text in texts.values()]

    figures = np.array(thread_map(run, range(splits), jobs)).transpose(1, 2, 3, 0)
    return [
        Resampled(name, n, Spread.of(per_unit), Spread.of(per_word), float(oovs.mean()))
        for name, rows in zip(texts, figures, strict=True)
        for n, (per_unit, per_word, oovs) in enumerate(rows)
    ]


class _Text(NamedTuple):
    """A corpus in one unit, with the number of units in each of its running words."""

    words: Corpus
    units: Corpus
    sizes: NDArray[np.intp]

    @classmethod
    def of(cls, corpus: Corpus, split: Split) -> "_Text":
        words, ids = corpus.columns[WORD]
        pieces = [split([word]) or [word] for word in words]  # no unit gets a word for nothing
        counts = np.array([len(own) for own in pieces])
        sizes, ends = counts[ids], np.cumsum(counts[ids])
        places = np.repeat(np.cumsum(counts)[ids] - ends, sizes) + np.arange(ends[-1])
        column = Column.of([piece for own in pieces for piece in own], places.astype(np.int32))
        lengths = np.diff(ends[np.cumsum(corpus.lengths) - 1], prepend=0).astype(np.int32)
        return cls(corpus, Corpus({WORD: column}, lengths, corpus.name), sizes)

    def figures(self, specs: Sequence[Spec], held: Mask, seen: Mask) -> Floats:
        """For each model: the perplexities per unit and per word, and the OOV rate."""
        train, test = (self.units.select(mask, self.units.name) for mask in (~held, held))
        encoder = Encoder.fit(train, [], specs[0].rules)
        events = held_out_events(encoder, test)
        in_test = np.repeat(held, self.words.lengths)
        of_seen_word = np.repeat(seen[in_test], self.sizes[in_test])
        charged = np.insert(of_seen_word, np.cumsum(test.lengths), True)[events.rows]
        units_a_word = charged.sum() / (seen[in_test].sum() + len(test))
        oov_rate = 100 * (test.words + len(test) - len(events)) / test.words
        queries = DevEvaluator(encoder, train, events).queries
        flat = np.full(len(events), 1 / len(encoder.numbering.values[WORD]))
        models = [flat, *(solver.probabilities(spec, queries) for spec in specs)]
        return np.array(
            [
                (perplexity_of(p), perplexity_of(p[charged]) ** units_a_word, oov_rate)
                for p in models
            ]
        )


def _held_out_size(corpus: Corpus, held_out: float) -> int:
    size = round(held_out * len(corpus))
    if not 0 < size < len(corpus):
        raise CorpusError(
            f"{corpus.name}: {len(corpus)} sentences are too few to hold out {held_out:.0%}. "
            "Use more text, or another share."
        )
    return size
