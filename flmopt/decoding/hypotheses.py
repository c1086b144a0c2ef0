"""A model's scores of many hypotheses, each after the earlier utterances of its document."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import WORD, Column, Corpus
from flmopt.decoding.text import ModelForms
from flmopt.kernels import Floats
from flmopt.lm.events import END_NUMBER, Events
from flmopt.lm.neural.batches import ranges
from flmopt.model.base import NOTHING_KNOWN, LanguageModel
from flmopt.model.open_vocabulary import event_words

Indices = NDArray[np.intp]

RARE = math.log(1e-5)  # the part of a word's log probability below this has a weight of its own
_POSITIONS = 1_000_000  # of text that is laid out at a time
_REPEAT_REACH = 2000  # tokens, within which an unknown word counts as repeated
_LEAST = 1e-300  # probability. An unsmoothed model has zeros, and sums must stay finite.


class Hypotheses:
    """Sentences in lists: list i has the sentences `bounds[i]:bounds[i + 1]`. Logs are natural.

    A list's history is the earlier sentences of its document, by their numbers.
    """

    def __init__(self, model: LanguageModel, sentences: Corpus, bounds: Indices) -> None:
        self._model, self._bounds = model, bounds
        unigrams = np.maximum(model.distribution_once(NOTHING_KNOWN), _LEAST)
        forms = ModelForms(model, unigrams, sentences.columns[WORD].values)
        corpus, lost = forms.prepare(sentences)
        self._events, self._words = model.encoder.encode(corpus), event_words(corpus)
        self._sizes = corpus.lengths.astype(np.intp) + 1
        self._starts = np.cumsum(self._sizes) - self._sizes
        self._sources = _first_with_same_prefix(corpus, bounds)
        self._is_first = self._sources == np.arange(len(self._sources))
        self._is_unknown = model.open_vocabulary.unknown(self._words)
        self._logprobs = np.zeros(len(self._sources))
        # A token of which the model's form keeps nothing costs as much as a word drawn at random.
        self._lost = -math.log(len(unigrams)) * lost
        words, firsts = corpus.lengths + lost, bounds[:-1].repeat(np.diff(bounds))
        self.fixed = {
            "word": words,
            "shortening": np.maximum(words[firsts] - words, 0),
            **self._word_features(unigrams),
        }

    def features(self, lists: Indices, histories: Sequence[Indices]) -> dict[str, Floats]:
        """The features that the model gives to the sentences of these lists."""
        for events, asked in self._laid_out(lists, histories):
            words = Column(self._words.values, self._words.ids[asked])
            logprobs = math.log(10) * self._model.open_logprobs(events, words)
            self._logprobs[asked] = np.where(np.isfinite(logprobs), logprobs, math.log(_LEAST))
        sentences = self.sentences(lists)
        logprobs = self._logprobs[self._sources[self._positions(sentences)]]
        totals = self._totals(logprobs, sentences) + self._lost[sentences]
        return {
            "model": totals,
            "mean": totals / (self.fixed["word"][sentences] + 1),
            "rare": self._totals(np.minimum(logprobs - RARE, 0), sentences),
        }

    def repeats(self, number: int, history: Indices) -> Floats:
        """For each sentence of a list, how many of its unknown words the history has."""
        sentences = np.arange(self._bounds[number], self._bounds[number + 1])
        if not (len(history) and self.fixed["unknown"][sentences].any()):
            return np.zeros(len(sentences))
        own, earlier = self._positions(sentences), self._latest(history, _REPEAT_REACH)
        heard = self._words.ids[earlier[self._is_unknown[earlier]]]
        return self._totals(np.isin(self._words.ids[own], heard), sentences)

    def sentences(self, lists: Indices) -> Indices:
        return ranges(self._bounds[lists], self._bounds[lists + 1] - self._bounds[lists])

    def _word_features(self, unigrams: Floats) -> dict[str, Floats]:
        """The features that are sums over words, whatever stands before them."""
        values, ids = self._words
        index = self._model.encoder.numbering.index[WORD]
        numbers = np.array([index.get(word, -1) for word in values])
        spelled = np.zeros(len(values))
        unknown = [word for word in values if word not in index]
        spelled[numbers < 0] = math.log(10) * self._model.open_vocabulary.spelling.logprobs(unknown)
        by_word = {
            "unknown": numbers < 0,
            "spelling": spelled,
            "unigram": np.where(numbers > END_NUMBER, np.log(unigrams[numbers]), 0),
            "character": np.array([len(word) for word in values]) * (numbers != END_NUMBER),
        }
        return {name: self._totals(own[ids], slice(None)) for name, own in by_word.items()}

    def _laid_out(
        self, lists: Indices, histories: Sequence[Indices]
    ) -> Iterator[tuple[Events, Indices]]:
        """Texts in which each sentence follows its own copy of its history, and never a rival.

        With each comes the position in the lists of each of its events.
        """
        pieces: list[Indices] = []
        size = 0
        for number, history in zip(lists.tolist(), histories, strict=True):
            before = self._latest(history, self._model.lookback)
            for sentence in range(self._bounds[number], self._bounds[number + 1]):
                start = self._starts[sentence]
                if not self._is_first[start + self._sizes[sentence] - 1]:  # a rival is the same
                    continue
                pieces += before, np.arange(start, start + self._sizes[sentence])
                size += len(before) + self._sizes[sentence]
                if size > _POSITIONS:
                    yield self._text(pieces)
                    pieces, size = [], 0
        if pieces:
            yield self._text(pieces)

    def _text(self, pieces: list[Indices]) -> tuple[Events, Indices]:
        """`pieces` has the positions of a history, then of a sentence, and so on."""
        positions, sizes = np.concatenate(pieces), np.array(list(map(len, pieces)))
        own = ranges((np.cumsum(sizes) - sizes)[1::2], sizes[1::2])
        rows = own[self._is_first[positions[own]]]
        documents = sizes[::2] + sizes[1::2]
        events = replace(
            self._events,
            columns={name: column[positions] for name, column in self._events.columns.items()},
            offsets=self._events.offsets[positions],
            document_offsets=ranges(np.zeros_like(documents), documents).astype(np.int32),
            rows=rows.astype(np.int32),
        )
        return events, positions[rows]

    def _latest(self, history: Indices, tokens: int) -> Indices:
        """The positions of the fewest last sentences that hold so many tokens."""
        if not len(history):
            return history
        latest = history[::-1][:tokens]
        kept = np.searchsorted(np.cumsum(self._sizes[latest]), tokens) + 1
        return self._positions(latest[:kept][::-1])

    def _positions(self, sentences: Indices) -> Indices:
        return ranges(self._starts[sentences], self._sizes[sentences])

    def _totals(self, by_position: NDArray[Any], sentences: Indices | slice) -> Floats:
        sizes = self._sizes[sentences]
        return np.add.reduceat(by_position.astype(float), np.cumsum(sizes) - sizes)


def _first_with_same_prefix(corpus: Corpus, bounds: Indices) -> Indices:
    """For each word and sentence end, the first one in its list with the same tokens up to it.

    Rivals differ in few words, so this spares half of the scoring. A prefix is known by a sum of
    random 64-bit products, one for each token and place.
    """
    generator, sizes = np.random.default_rng(0), corpus.lengths.astype(np.intp) + 1

    def random(count: int) -> NDArray[np.uint64]:
        return generator.integers(0, 2**64, count, np.uint64)

    tokens = np.sum([random(len(values))[ids] for values, ids in corpus.columns.values()], axis=0)
    tokens = np.insert(tokens, np.cumsum(corpus.lengths), random(1))
    terms = tokens * (random(sizes.max()) | 1)[ranges(np.zeros_like(sizes), sizes)]
    sums = np.cumsum(terms)
    by_sentence = random(len(bounds) - 1).repeat(np.diff(bounds))
    by_sentence -= (sums - terms)[np.cumsum(sizes) - sizes]
    keys = sums + by_sentence.repeat(sizes)
    _, first, same = np.unique(keys, return_index=True, return_inverse=True)
    return first[same]
