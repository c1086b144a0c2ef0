"""Interpolating any trained models, ARPA files included, into one model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from flmopt.arguments import checked
from flmopt.corpus.corpus import WORD, Corpus
from flmopt.corpus.given import TextLike
from flmopt.corpus.make import as_corpus
from flmopt.errors import ModelError
from flmopt.factors.derived import WordFactor
from flmopt.factors.own import OwnFactor
from flmopt.kernels import Floats, Ints
from flmopt.lm.counts import StoredCounts
from flmopt.lm.events import ABSENT, END_NUMBER, Numbering
from flmopt.lm.mixture import RULES, Mixture
from flmopt.model.base import LanguageModel, encode_alone
from flmopt.model.encoder import Encoder, held_out_events
from flmopt.model.frontend import Frontend
from flmopt.model.inner_model import InnerModel, Translated
from flmopt.model.loading import ModelLike, as_model
from flmopt.model.model import Model

MAX_MODELS = 16
_LEAST_KNOWN = 0.05  # of the dev text's words
_ROUNDS, _TOLERANCE = 500, 1e-6


@checked
def interpolate_models(
    models: Sequence[ModelLike] | Mapping[str, ModelLike],
    dev: TextLike | None = None,
    weights: Sequence[float] | None = None,
) -> Model:
    """The weighted mean of models, with the given weights or those that make `dev` likeliest.

    Its vocabulary has the words of all the models. A mapping gives the models names.
    """
    if not isinstance(models, Mapping):
        models = {f"model {number}": model for number, model in enumerate(models, 1)}
    loaded = {name: as_model(model) for name, model in models.items()}
    return _interpolated(
        loaded, None if dev is None else as_corpus(dev, "dev", whole=True), weights
    )


def _interpolated(
    models: Mapping[str, LanguageModel], dev: Corpus | None, weights: Sequence[float] | None
) -> Model:
    _check(models, dev, weights)
    frontend, encoder = _frontend(list(models.values())), _encoder(list(models.values()))
    members = {}
    for name, model in models.items():
        inner = _translated(model, encoder, frontend)
        inputs = tuple(sorted({WORD, *inner.by_value}))
        members[InnerModel(name, inputs, model.lookback, model.reads_documents)] = inner
    if weights is None:
        assert dev is not None
        weights = _likeliest_weights(members, encoder, frontend.prepare(dev, keep_lines=False))
    spec = Mixture.of(list(members), np.array(weights) / sum(weights))
    recipes = tuple(
        factor.recipe for factor in encoder.derived if factor.recipe.name in spec.factors
    )
    spec = replace(spec, recipes=recipes, rules=encoder.numbering.rules)
    return Model(
        encoder.select(spec.factors), frontend, spec, StoredCounts({}, {}, dict(members.items()))
    )


def _check(
    models: Mapping[str, LanguageModel], dev: Corpus | None, weights: Sequence[float] | None
) -> None:
    if not 2 <= len(models) <= MAX_MODELS:
        raise ModelError(f"Give 2 to {MAX_MODELS} different models to interpolate.")
    if (dev is None) == (weights is None):
        raise ModelError("Give either --dev, which chooses the weights, or --weights.")
    if weights is not None and (
        len(weights) != len(models) or not all(0 < w < 1e9 for w in weights)
    ):
        raise ModelError(f"Give a weight above 0 for each of the {len(models)} models.")
    for model in models.values():
        model.require_words("be interpolated")
    if len({model.encoder.numbering.rules.unk for model in models.values()}) > 1:
        raise ModelError("Only some of the models were trained with --unk. Use it for all or none.")


def _frontend(models: Sequence[LanguageModel]) -> Frontend:
    """Text is cleaned and tagged once, by the first model that can do each."""
    frontends = [model.frontend for model in models]
    cleaning = next((each.cleaning for each in frontends if each.cleaning), None)
    frontend = Frontend(cleaning, next((each.tagger for each in frontends if each.tagger), None))
    for each in frontends:
        frontend = frontend.completed(each)
    return frontend


def _encoder(models: Sequence[LanguageModel]) -> Encoder:
    """All the models' values. Where derived factors share a name, the first model's is kept."""
    seen: dict[str, set[str]] = {}
    derived: dict[str, WordFactor] = {}
    own: dict[str, OwnFactor] = {}
    for encoder in (model.encoder for model in models):
        own |= {x.name: own[x.name].joined(x) if x.name in own else x for x in encoder.own}
        derived = {factor.recipe.name: factor for factor in encoder.derived} | derived
        for factor, values in encoder.numbering.values.items():
            seen.setdefault(factor, set()).update(values)
    if clash := own.keys() & {name for model in models for name in model.encoder.supplied}:
        raise ModelError(
            f"{min(clash)} is a function in one model and a tag in another. Rename it."
        )
    rules = replace(RULES, unk=models[0].encoder.numbering.rules.unk)
    return Encoder(Numbering.fit(seen, rules), tuple(derived.values()), tuple(own.values()))


def _translated(model: LanguageModel, outer: Encoder, frontend: Frontend) -> Translated:
    """A factor that means something else in the interpolation is found from the word instead."""
    numbering, words = model.encoder.numbering, outer.numbering.values[WORD]
    foreign = {f.recipe.name for f in model.encoder.derived if f not in outer.derived}
    if frontend.tagger and not model.frontend.tagger:
        foreign |= {factor.recipe.argument for factor in model.frontend.usual}
    by_value = {
        factor: np.array([index.get(v, ABSENT) for v in outer.numbering.values[factor]], np.int32)
        for factor, index in numbering.index.items()
        if factor not in foreign
    }
    by_word: dict[str, Ints] = {}
    if foreign:
        events = encode_alone(model, words[1:])
        for factor in foreign & numbering.values.keys():
            by_word[factor] = np.append(END_NUMBER, events.columns[factor][::2]).astype(np.int32)
    return Translated(model, by_value, by_word)


def _likeliest_weights(
    members: Mapping[InnerModel, Translated], encoder: Encoder, dev: Corpus
) -> list[float]:
    """By expectation maximisation, as in Jelinek and Mercer's interpolation."""
    events = held_out_events(encoder, dev)
    p: Floats = np.array([inner.probabilities(events) for inner in members.values()])
    for member, own in zip(members, p, strict=True):
        if np.count_nonzero(own) - len(dev) < _LEAST_KNOWN * dev.words:
            raise ModelError(
                f"{member.name}: knows hardly any word of {dev.name}. Check that the models and "
                "the text have the same script and letter case."
            )
    p, weights = p[:, p.any(axis=0)], np.full(len(p), 1 / len(p))
    for _ in range(_ROUNDS):
        before, weights = weights, weights * (p / (weights @ p)).mean(axis=1)
        if np.abs(weights - before).max() < _TOLERANCE:
            break
    return list(weights.tolist())
