"""Where in a text two models differ."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import WORD, Corpus
from flmopt.corpus.stats import LANGUAGE, corpus_stats, scripts_of
from flmopt.evaluation.compare import Change, Pages, paired_change
from flmopt.model.scores import Scores

Mask = NDArray[np.bool_]  # over the words and sentence ends

_MAX_ROWS = 6  # of languages, and of directions
_LISTED = 12
_NEUTRAL, _END = -1, -2


class Slice(NamedTuple):
    name: str
    events: int  # OOVs included
    oovs: int
    oov_rate: float  # of the words
    base: float
    other: float
    change: Change


def slice_of(name: str, base: Scores, other: Scores, where: Mask, pages: Pages = None) -> Slice:
    ours, theirs = (replace(scores, logprobs=scores.logprobs[where]) for scores in (base, other))
    events, change = len(ours.logprobs), paired_change(base, other, pages, where=where)
    words = int(where.sum() - where[np.cumsum(base.corpus.lengths + 1) - 1].sum())
    return Slice(name, events, ours.oovs, ours.oovs / max(words, 1), ours.ppl, theirs.ppl, change)


def by_language(base: Scores, other: Scores, pages: Pages = None) -> list[list[Slice]]:
    """Two divisions of the events: by language, and by switching. None for one language."""
    names, language = _languages(base.corpus)
    if len(names) < 2:
        return []
    masks = {f"{name} words": language == i for i, name in enumerate(names[:_MAX_ROWS])}
    masks["Words of further languages"] = language >= _MAX_ROWS
    masks |= {"Words of no language": language == _NEUTRAL, "Sentence ends": language == _END}
    return [
        [slice_of(name, base, other, mask, pages) for name, mask in division if mask.any()]
        for division in (masks.items(), _switches(names, language))
    ]


def _languages(corpus: Corpus) -> tuple[list[str], NDArray[np.int64]]:
    """The languages, commonest first, and each event's place among them."""
    places = {name: i for i, name in enumerate(corpus_stats(corpus)["languages"])}
    values, ids = corpus.columns.get(LANGUAGE) or scripts_of(corpus.columns[WORD])
    by_word = np.array([places.get(value, _NEUTRAL) for value in values])[ids]
    return list(places), np.insert(by_word, np.cumsum(corpus.lengths), _END)


def _switches(names: list[str], language: NDArray[np.int64]) -> Iterator[tuple[str, Mask]]:
    """A word is a switch point if the sentence's latest word with a language has another."""
    before, counted = np.full(len(language), _NEUTRAL), np.flatnonzero(language != _NEUTRAL)
    before[counted[1:]] = language[counted[:-1]]
    switch = (language >= 0) & (before >= 0) & (language != before)
    yield "Switch points", switch
    directions = Counter(zip(before[switch].tolist(), language[switch].tolist(), strict=True))
    for (source, target), _ in directions.most_common(_MAX_ROWS):
        yield f"{names[source]} → {names[target]}", (before == source) & (language == target)
    yield "Elsewhere", ~switch


def notable_words(base: Scores, other: Scores) -> dict[str, list[str]]:
    """The words whose log probabilities sum to the largest gains and losses, and the OOVs."""
    values, ids = base.corpus.columns[base.child]
    with np.errstate(invalid="ignore"):
        gains = np.delete(other.logprobs - base.logprobs, np.cumsum(base.corpus.lengths + 1) - 1)
    gained = np.bincount(ids, np.nan_to_num(gains, posinf=0, neginf=0))
    totals = {"gains": gained, "losses": -gained, "oovs": np.bincount(ids, np.isnan(gains))}
    return {
        name: [values[i] for i in np.argsort(-total, kind="stable")[:_LISTED] if total[i] > 0]
        for name, total in totals.items()
    }
