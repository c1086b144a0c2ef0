"""Ranking n-best lists with a model."""

import logging
from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from itertools import filterfalse
from typing import Any

import numpy as np

from flmopt.arguments import checked
from flmopt.corpus.corpus import WORD, Corpus
from flmopt.corpus.make import make_corpus
from flmopt.decoding.formats import read_nbest
from flmopt.decoding.hypotheses import Hypotheses, Indices
from flmopt.decoding.nbest import NOT_WORDS, Nbest, NbestError
from flmopt.decoding.spoken_words import SpokenWords
from flmopt.decoding.text import spoken
from flmopt.decoding.tuning import FeatureLists, scaled_weights, tuned_weights
from flmopt.decoding.weights import FEATURES, Weights
from flmopt.evaluation.transcripts import read_transcripts
from flmopt.evaluation.wer import count_errors, paired_interval
from flmopt.files import PathLike
from flmopt.kernels import Floats
from flmopt.model.base import LanguageModel
from flmopt.model.loading import ModelLike, as_model

References = Mapping[str, Sequence[str]] | PathLike  # by utterance, or a file of Kaldi text

_SAMPLE = 500  # lists that set the scale, where each would otherwise be scored twice
_MOST_UNKNOWN = 50.0  # percent, past which the lists and the model do not seem to match
_LARGEST = 1e30  # score. Some decoders write the lowest float for an impossible hypothesis.
_NO_HISTORY = np.zeros(0, np.intp)

log = logging.getLogger("flmopt")


class Rescorer:
    """N-best lists and a model. `noise` tokens are dropped from lists and references.

    A path in place of the lists is read by `read_nbest`, with its defaults.
    Where a method is given no weights, it takes `scaled_weights`. Where it is given no references,
    it takes those of the lists.
    """

    @checked
    def __init__(
        self, model: ModelLike, nbest: Nbest | PathLike, noise: Collection[str] = ()
    ) -> None:
        model = as_model(model, unk=True)
        model.require_words("rescore")
        nbest = nbest if isinstance(nbest, Nbest) else read_nbest(nbest)
        if not nbest.lists or not all(nbest.lists.values()):
            raise NbestError("There is no list, or an empty one. Give each utterance a hypothesis.")
        dropped = {*NOT_WORDS, *noise}
        self._is_noise = cache(
            lambda token: token in dropped or token.partition("W-")[2].partition(":")[0] in dropped
        )
        self._nbest, self._names = nbest, list(nbest.lists)
        self._bounds = np.cumsum([0, *map(len, nbest.lists.values())])
        listed = [h for own in nbest.lists.values() for h in own]
        corpus = make_corpus((self._without_noise(h.tokens) for h in listed), "The n-best text")
        _refuse_word_ids(corpus, model)
        self._words = list(corpus.sentences())
        self._order, self._places = _by_document(nbest)
        self._hypotheses = Hypotheses(model, corpus, self._bounds)
        self._spoken = SpokenWords(corpus, self._bounds)
        self._reads_context = model.reads_documents and self._places.any()
        self._choices: dict[Weights, Indices] = {}

        self._all = FeatureLists(np.zeros((len(listed), len(FEATURES))), self._bounds)
        self._set(slice(None), {**self._hypotheses.fixed, "consensus": self._spoken.consensus()})
        given = np.clip([(h.acoustic, h.first_pass) for h in listed], -_LARGEST, _LARGEST)
        self._set(slice(None), {"acoustic": given[:, 0], "first_pass": given[:, 1]})
        self._has_scores = bool(given.any())
        if not self._has_scores:
            self._score_by_rank()
        if not self._reads_context:
            self._score(self._order, [_NO_HISTORY] * len(self._order))
        if self.oov_percent > _MOST_UNKNOWN:
            log.warning(
                "The model does not know %.0f%% of the words. Check that it is of the lists' "
                "language and script.",
                self.oov_percent,
            )

    @property
    def oov_percent(self) -> float:
        """The share of the first pass's best words that the model does not know."""
        unknown, words = (self._all.column(x)[self._bounds[:-1]].sum() for x in ("unknown", "word"))
        return float(100 * unknown / max(words, 1))

    @cached_property
    def scaled_weights(self) -> Weights:
        """Weights from the spread of the lists' scores. They need no references."""
        lists = np.arange(len(self._names))
        if self._reads_context:
            lists = lists[:: -(-len(lists) // _SAMPLE)]
            self._score(lists, [_NO_HISTORY] * len(lists))
        self._set(slice(None), {"repeat": 0})
        return scaled_weights(self._some(lists), self._has_scores, self._nbest.has_first_pass)

    @checked
    def best(self, weights: Weights | None = None) -> dict[str, list[str]]:
        """Each utterance's best words, as they were written. The first pass's order breaks ties."""
        chosen = self._chosen(weights or self.scaled_weights).tolist()
        return {name: self._words[i] for name, i in zip(self._names, chosen, strict=True)}

    @checked
    def tune(self, references: References | None = None) -> Weights:
        """The weights with the fewest expected errors. The references are never context."""
        errors, start = self._errors(references)[0], self.scaled_weights
        self._choose(start)  # gives each list the context that the system would have chosen
        coefficients = start.coefficients(self._nbest.has_first_pass)
        return tuned_weights(self._all, self._spoken, errors, coefficients)

    @checked
    def report(
        self, references: References | None = None, weights: Weights | None = None
    ) -> dict[str, Any]:
        """Error rates in percent, and the 95% paired bootstrap interval of the change."""
        errors, lengths = self._errors(references)
        before = errors[self._bounds[:-1]]
        after = errors[self._chosen(weights or self.scaled_weights)]
        chosen = {"before": before, "after": after, "oracle": errors[self._all.best(-errors)]}
        return {
            "utterances": len(lengths),
            "reference_length": sum(lengths),
            **{name: 100 * float(own.sum()) / sum(lengths) for name, own in chosen.items()},
            "interval": list(paired_interval(before.tolist(), after.tolist(), lengths)),
        }

    def _chosen(self, weights: Weights) -> Indices:
        if weights not in self._choices:
            self._choices[weights] = self._choose(weights)
        return self._choices[weights]

    def _choose(self, weights: Weights) -> Indices:
        """Each list's best hypothesis. The nth utterances of all documents are ranked together."""
        coefficients = weights.coefficients(self._nbest.has_first_pass)
        by_words = self._spoken.scores(weights.word_weights)
        chosen = np.zeros(len(self._order), np.intp)  # in the order of the documents
        steps = np.split(np.argsort(self._places), np.cumsum(np.bincount(self._places))[:-1])
        for place, step in enumerate(steps):
            lists, histories = self._order[step], [chosen[i - place : i] for i in step.tolist()]
            rows = self._hypotheses.sentences(lists)
            if self._reads_context:
                self._score(lists, histories)
            if place:
                repeats = map(self._hypotheses.repeats, lists.tolist(), histories)
                self._set(rows, {"repeat": np.concatenate(list(repeats))})
            some = self._some(lists)
            scores = (some.features * coefficients).sum(axis=1) + by_words[rows]
            chosen[step] = rows[some.best(scores)]
        return chosen[np.argsort(self._order)]

    def _score(self, lists: Indices, histories: Sequence[Indices]) -> None:
        self._set(self._hypotheses.sentences(lists), self._hypotheses.features(lists, histories))

    def _score_by_rank(self) -> None:
        ranks = np.arange(self._bounds[-1]) - self._bounds[:-1].repeat(np.diff(self._bounds))
        self._set(slice(None), {"acoustic": -np.log1p(ranks)})
        log.warning(
            "The lists have no scores, so a hypothesis's rank stands in for its score. For a "
            "better result give the recogniser's scores, in the lists or with --ac-cost."
        )

    def _set(self, rows: Indices | slice, features: Mapping[str, Any]) -> None:
        for name, values in features.items():
            self._all.column(name)[rows] = values

    def _some(self, lists: Indices) -> FeatureLists:
        sizes = self._bounds[lists + 1] - self._bounds[lists]
        rows = self._hypotheses.sentences(lists)
        return FeatureLists(
            self._all.features[rows], np.cumulative_sum(sizes, include_initial=True)
        )

    def _without_noise(self, tokens: Sequence[str]) -> list[str]:
        return list(filterfalse(self._is_noise, tokens))

    def _errors(self, references: References | None) -> tuple[Floats, list[int]]:
        """Each hypothesis's errors, and each reference's length, without case and punctuation."""
        if references is None:
            references = self._nbest.references
        elif not isinstance(references, Mapping):
            references = read_transcripts(references, "kaldi")
        if unmatched := sorted(set(self._names) ^ set(references)):
            raise NbestError(
                f"{len(unmatched)} utterances, such as {unmatched[0]}, lack a reference or a list. "
                "Give the references of exactly these lists."
            )
        truth = [spoken(self._without_noise(references[name])) for name in self._names]
        if not any(truth):
            raise NbestError("The references hold no words. Give Kaldi text: an id, then words.")
        owners = np.arange(len(truth)).repeat(np.diff(self._bounds)).tolist()
        pairs = zip(owners, self._words, strict=True)
        errors = [count_errors(truth[i], spoken(words)) for i, words in pairs]
        return np.array(errors, float), list(map(len, truth))


def _by_document(nbest: Nbest) -> tuple[Indices, Indices]:
    """The lists with each document's together, and the place of each of those in its document."""
    groups: dict[str | int, list[int]] = {}
    for number, name in enumerate(nbest.lists):
        groups.setdefault(nbest.documents.get(name, number), []).append(number)
    order = [number for group in groups.values() for number in group]
    return np.array(order), np.array([i for group in groups.values() for i in range(len(group))])


def _refuse_word_ids(lists: Corpus, model: LanguageModel) -> None:
    tokens, words = lists.columns[WORD].values, model.vocabulary
    if (
        tokens
        and all(map(str.isdecimal, tokens))
        and 2 * sum(map(str.isdecimal, words)) < len(words)
    ):
        raise NbestError(
            "The lists hold only numbers, so they seem to be word ids. Give the recogniser's "
            "words.txt with --words."
        )
