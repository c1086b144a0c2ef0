"""Choosing the weights of a ranking: from the lists alone, or from their errors."""

from typing import NamedTuple

import numpy as np

from flmopt.decoding.hypotheses import Indices
from flmopt.decoding.spoken_words import SpokenWords
from flmopt.decoding.weights import FEATURES, Weights
from flmopt.kernels import Floats

# An end-to-end recogniser has learnt how frequent words are, so part of that is taken out again.
# These are relative to the model's weight. All constants here were chosen on dev lists.
_CORRECTIONS = {"unigram": -0.5, "spelling": -0.5, "repeat": 4.0}
_EVEN_ENTROPY = 6.0  # nats a word, at which the model spreads a list as much as the recogniser
_MOST_TRUST = 2.0
_LEAST_SPREAD = 3.0  # nats. A model that hardly tells the rivals apart is not amplified.
_USUAL_WEIGHT = 0.3  # against natural log probabilities, or the log of a rank
_ENOUGH_LISTS = 10  # to show their scale. With fewer, the weight stays nearer to the usual one.
_USUAL_FIRST_PASS_WEIGHT = 10.0
_SHORTENING = 2.0  # average words, which a dropped word costs where the model is not trusted at all

_START_SPREAD = 2.5  # of the scores in a list, which sets how sharp their softmax starts
_PRIOR_PRECISION = 0.3  # in errors, for a move of one standard deviation of a feature
_WORD_PRECISION = 1.0  # the same, for a word's weight
_LEAST_WORD_WEIGHT = 0.02  # that is kept
_MOST_WORDS = 20_000  # that get a weight, so that the file stays small
_LEAST_SHARE = 1e-3  # of their starting values, for the acoustic and the language weights


class FeatureLists(NamedTuple):
    """List i has the rows `bounds[i]:bounds[i + 1]`, and each row has the `FEATURES`."""

    features: Floats
    bounds: Indices

    def column(self, name: str) -> Floats:
        return self.features[:, FEATURES.index(name)]

    def totals(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.bounds[:-1])

    def for_each_row(self, by_list: Floats) -> Floats:
        return np.repeat(by_list, np.diff(self.bounds), axis=0)

    def best(self, scores: Floats) -> Indices:
        """Each list's best row. The earliest of equals wins."""
        highest = self.for_each_row(np.maximum.reduceat(scores, self.bounds[:-1]))
        winners = np.flatnonzero(scores == highest)
        return winners[np.searchsorted(winners, self.bounds[:-1])]

    def spreads(self, values: Floats) -> Floats:
        """The standard deviation within each list whose values differ."""
        sizes = np.diff(self.bounds)
        values = values - self.for_each_row(values[self.bounds[:-1]])
        values -= self.for_each_row(self.totals(values) / sizes)
        spreads = np.sqrt(self.totals(values**2) / sizes)
        return np.asarray(spreads[spreads > 0])

    def spread(self, values: Floats) -> float:
        """A median, since a recogniser's scores may have outliers."""
        spreads = self.spreads(values)
        return float(np.median(spreads)) if len(spreads) else 0.0


def scaled_weights(lists: FeatureLists, has_scores: bool, has_first_pass: bool) -> Weights:
    """Weights that need no references, and follow the scale of the recogniser's scores.

    The model may spread a list about as much as the recogniser does: more if it predicts the first
    pass's words well, and less if it does not. Any model prefers fewer words, so one that is in
    doubt is kept from dropping the first pass's words.
    """
    model, words = (lists.column(name)[lists.bounds[:-1]] for name in ("model", "word"))
    entropy = max(-model.sum() / (words + 1).sum(), 1.0)
    trust = min((_EVEN_ENTROPY / entropy) ** 3, _MOST_TRUST)
    theirs = _first_pass_weight(lists) if has_first_pass else 0.0
    shares = {"model": 1.0} | ({} if has_first_pass else _CORRECTIONS)
    ours = lists.features @ np.array([shares.get(name, 0) for name in FEATURES])
    weight = trust * _USUAL_WEIGHT
    heard = lists.spreads(lists.column("acoustic") + theirs * lists.column("first_pass"))
    if has_scores and len(heard):
        ratio = np.median(heard) / max(lists.spread(ours), _LEAST_SPREAD)
        weight *= (ratio / _USUAL_WEIGHT) ** min(len(heard) / _ENOUGH_LISTS, 1)
    doubt = max(1 - trust, 0) if has_scores else 1
    if not has_first_pass:  # whose own language score the model only replaces
        by_word = ours[lists.bounds[:-1]].sum() / (words + 1).sum()
        shares["shortening"] = _SHORTENING * doubt * min(by_word, 0)
    coefficients = {name: weight * share for name, share in shares.items()}
    return Weights.of(
        {"acoustic": 1, "first_pass": max(theirs - weight, theirs / 2), **coefficients}
    )


def tuned_weights(
    lists: FeatureLists, words: SpokenWords, errors: Floats, start: Floats
) -> Weights:
    """Minimise the expected errors under a softmax of each list's scores, from some coefficients.

    Each word in which rivals differ gets a weight too, since a recogniser repeats its mistakes. A
    Gaussian prior around the start keeps a few lists from giving wild weights.
    """
    from scipy.optimize import minimize

    centred = lists.features - lists.for_each_row(lists.features[lists.bounds[:-1]])
    units = np.array([_unit(lists, name, x) for name, x in zip(FEATURES, centred.T, strict=True)])
    features = centred / units
    origin = start * units * _START_SPREAD / (lists.spread(centred @ start) or 1.0)
    changes = words.changes()
    uses = np.bincount(changes.indices, minlength=len(words.words))
    used = np.argsort(-uses, kind="stable")[: min(np.count_nonzero(uses), _MOST_WORDS)]
    changes, dense = changes[:, used], len(FEATURES)
    origin = np.append(origin, np.zeros(len(used)))
    precision = np.repeat([_PRIOR_PRECISION, _WORD_PRECISION], [dense, len(used)])

    def risk(coefficients: Floats) -> tuple[float, Floats]:
        scores = features @ coefficients[:dense] + changes @ coefficients[dense:]
        p = np.exp(scores - lists.for_each_row(scores[lists.best(scores)]))
        p /= lists.for_each_row(lists.totals(p))
        expected, move = lists.totals(p * errors), coefficients - origin
        slopes = p * (errors - lists.for_each_row(expected))
        gradient = np.append(slopes @ features, slopes @ changes)
        return expected.sum() + precision * move @ move / 2, gradient + precision * move

    lowest = np.full(len(origin), -np.inf)
    lowest[:3] = _LEAST_SHARE * origin[:3]  # acoustic, model and first_pass keep their signs
    bounds = [(low, np.inf) for low in lowest]
    found = minimize(risk, origin, jac=True, method="L-BFGS-B", bounds=bounds).x
    by_word = sorted((words.words[i], x) for i, x in zip(used, found[dense:], strict=True))
    return Weights.of(
        dict(zip(FEATURES, found[:dense] / units, strict=True)),
        {word: weight for word, weight in by_word if abs(weight) >= _LEAST_WORD_WEIGHT},
    )


def _unit(lists: FeatureLists, name: str, values: Floats) -> float:
    """A feature's usual size. Most of the corrections are equal within most lists."""
    if name in ("acoustic", "first_pass"):
        return lists.spread(values) or 1.0
    means = lists.totals(values) / np.diff(lists.bounds)
    return float(np.std(values - lists.for_each_row(means))) or 1.0


def _first_pass_weight(lists: FeatureLists) -> float:
    """The weight of the first pass's language model that best explains the order of the lists."""
    within = np.ones(len(lists.features) - 1, bool)
    within[lists.bounds[1:-1] - 1] = False
    acoustic, language = (
        np.diff(lists.column(name))[within] for name in ("acoustic", "first_pass")
    )
    steps = np.arange(-60, 41) / 4
    weights = _USUAL_FIRST_PASS_WEIGHT * 2**steps
    inversions = np.array([(acoustic + weight * language > 0).sum() for weight in weights])
    as_good = np.flatnonzero(inversions <= inversions.min() + inversions.min() ** 0.5)
    return float(weights[as_good[np.abs(steps[as_good]).argmin()]])
