"""Ranking n-best lists with a model, and tuning the weights of that ranking."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import filterfalse, product
from typing import Any

import numpy as np

from flmopt.corpus.corpus import BEGIN, END, UNKNOWN, Corpus
from flmopt.corpus.read import make_corpus
from flmopt.decoding.nbest import Nbest, NbestError, read_srilm_list
from flmopt.evaluation.wer import count_errors, paired_interval
from flmopt.files import PathLike, parse_json, read_settings, write_json
from flmopt.kernels import Floats
from flmopt.model.base import LanguageModel
from flmopt.srilm.fngram import Flags

FORMAT, VERSION = "flmopt-weights", 1
OOV_LOGPROB = -10.0  # base 10. No known word costs more, so an unknown one never gains

References = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Weights:
    """acoustic + lm_weight · (mix · ours + (1 − mix) · first pass) − word_penalty · words"""

    lm_weight: float = 10.0
    word_penalty: float = 0.0
    mix: float = 0.5  # counts as 1 where the lists have no first-pass scores

    def save(self, path: PathLike) -> None:
        data = {"format": FORMAT, "version": VERSION, **asdict(self)}
        write_json(path, data)

    @classmethod
    def read(cls, path: PathLike) -> "Weights":
        try:
            data = parse_json(read_settings(path, NbestError))
            values = [float(data[name]) for name in asdict(cls())]
            if (data["format"], data["version"]) == (FORMAT, VERSION) and np.isfinite(values).all():
                return cls(*values)
        except (ValueError, LookupError, TypeError, OverflowError):
            pass
        raise NbestError(
            f"{path}: not a weights file of format version {VERSION}. Write one with --tune."
        )


def sentence_logprobs(model: LanguageModel, corpus: Corpus, ends: bool = True) -> Floats:
    """Each sentence's log10 probability, with every unknown word charged."""
    scores = model.score(corpus, keep_lines=True)
    logprobs, lengths = np.fmax(scores.logprobs, OOV_LOGPROB), scores.corpus.lengths
    # <unk> stands for all unknown words, so its probability is not that of any one of them.
    words, ids = scores.corpus.columns[model.child]
    known = set(model.vocabulary) - {UNKNOWN}
    unknown = np.array([word not in known for word in words], bool)[ids]
    logprobs[np.insert(unknown, np.cumsum(lengths), False)] = OOV_LOGPROB
    if not ends:
        logprobs[np.cumsum(lengths + 1) - 1] = 0
    return np.add.reduceat(logprobs, np.cumsum(lengths + 1) - lengths - 1)


class Rescorer:
    """N-best lists, scored once. `noise` tokens are dropped from lists and references."""

    def __init__(self, model: LanguageModel, nbest: Nbest, noise: Collection[str] = ()) -> None:
        model.require_words("rescore")
        dropped = {BEGIN, END, *noise}
        self._is_noise = cache(
            lambda token: token in dropped or token.partition("W-")[2].partition(":")[0] in dropped
        )
        self._names, self._has_first_pass = list(nbest.lists), nbest.has_first_pass
        hypotheses = [h for listed in nbest.lists.values() for h in listed]
        corpus = make_corpus((self._without_noise(h.tokens) for h in hypotheses), "The n-best text")
        self._words = list(corpus.sentences())
        self._owner = np.repeat(range(len(self._names)), list(map(len, nbest.lists.values())))
        self._starts = np.searchsorted(self._owner, np.arange(len(self._names)))
        self._ours = math.log(10) * sentence_logprobs(model, corpus)
        self._acoustic = np.array([h.acoustic for h in hypotheses])
        self._first_pass = np.array([h.first_pass for h in hypotheses])
        self._lengths = corpus.lengths

    def best(self, weights: Weights) -> dict[str, list[str]]:
        """Each utterance's best words. The first pass's order breaks ties."""
        return {n: self._words[i] for n, i in zip(self._names, self._choose(weights), strict=True)}

    def tune(self, references: References) -> Weights:
        """The weights of a grid with the fewest errors; of equals, those with good neighbours."""
        errors = self._errors(references)[0]
        mixes = [0.0, 0.25, 0.5, 0.75, 1.0] if self._has_first_pass else [1.0]
        # Recognisers scale acoustic scores in many ways, so the grid follows the scores' spread.
        scale = self._spread(self._acoustic) / self._spread(self._ours)
        axes = scale * 2 ** np.arange(-7, 6.1, 0.5), np.arange(-4, 4.1, 1.0), np.array(mixes)
        grid = [Weights(float(w), float(w * p), float(m)) for w, p, m in product(*axes)]
        totals = np.array([errors[self._choose(weights)].sum() for weights in grid])
        padded = np.pad(totals.reshape([len(axis) for axis in axes]), 1, "edge")
        around = np.lib.stride_tricks.sliding_window_view(padded, (3, 3, 3)).sum(axis=(3, 4, 5))
        oddness = np.array([abs(w.word_penalty / w.lm_weight) + abs(w.mix - 0.5) for w in grid])
        return grid[int(np.lexsort((oddness, around.ravel(), totals))[0])]

    def report(self, references: References, weights: Weights) -> dict[str, Any]:
        """Error rates in percent, and the 95% paired bootstrap interval of the change."""
        errors, lengths = self._errors(references)
        before, after = errors[self._starts], errors[self._choose(weights)]
        chosen = {"before": before, "after": after}
        chosen["oracle"] = np.minimum.reduceat(errors, self._starts)
        return {
            "utterances": len(lengths),
            "reference_length": sum(lengths),
            **{name: 100 * float(own.sum()) / sum(lengths) for name, own in chosen.items()},
            "interval": list(paired_interval(before.tolist(), after.tolist(), lengths)),
        }

    def _without_noise(self, tokens: Sequence[str]) -> list[str]:
        return list(filterfalse(self._is_noise, tokens))

    def _choose(self, weights: Weights) -> np.ndarray:
        if not self._has_first_pass:
            weights = replace(weights, mix=1.0)
        language = weights.mix * self._ours + (1 - weights.mix) * self._first_pass
        scores = (
            self._acoustic + weights.lm_weight * language - weights.word_penalty * self._lengths
        )
        winners = np.flatnonzero(scores == np.maximum.reduceat(scores, self._starts)[self._owner])
        return np.asarray(winners[np.searchsorted(winners, self._starts)])

    def _spread(self, scores: Floats) -> float:
        return float(np.abs(scores - scores[self._starts][self._owner]).mean()) or 1.0

    def _errors(self, references: References) -> tuple[Floats, list[int]]:
        """Each hypothesis's errors, and each reference's length."""
        if unmatched := sorted(set(self._names) ^ set(references)):
            raise NbestError(
                f"{len(unmatched)} utterances, such as {unmatched[0]}, lack a reference or a list. "
                "Give the references of exactly these lists."
            )
        truth = [self._without_noise(references[name]) for name in self._names]
        if not any(truth):
            raise NbestError("The references hold no words. Give Kaldi text: an id, then words.")
        pairs = zip(self._owner.tolist(), self._words, strict=True)
        return np.array([count_errors(truth[i], words) for i, words in pairs]), list(
            map(len, truth)
        )


def fngram_lines(
    models: Sequence[LanguageModel], flags: Flags, path: PathLike, weight: float, per_word: float
) -> Iterator[str]:
    """An SRILM list with new language scores, as `fngram -rescore` prints it."""
    hypotheses = read_srilm_list(path)
    corpus = flags.fold(make_corpus((h.tokens for h in hypotheses), str(path)))
    scores = sum(sentence_logprobs(model, corpus, not flags.no_score_marks) for model in models)
    rows = zip(hypotheses, weight * scores + per_word * corpus.lengths, corpus.lengths, strict=True)
    for hypothesis, score, words in rows:
        acoustic = hypothesis.acoustic / math.log(10)
        yield " ".join([f"{acoustic:.10g} {score:.6g} {words}", *hypothesis.tokens])
