"""Training a recurrent network as a model, and interpolating it with a count model."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Unpack, cast

import numpy as np

from flmopt.arguments import checked
from flmopt.corpus.corpus import WORD, Corpus, named_factors
from flmopt.corpus.given import TextLike
from flmopt.corpus.make import as_corpus, as_split
from flmopt.corpus.overlap import check_overlap
from flmopt.corpus.vocabulary import Words, as_words
from flmopt.errors import ModelError
from flmopt.factors.derived import Recipe, fit_recipes
from flmopt.lm.components.recurrent import Recurrent
from flmopt.lm.counts import StoredCounts
from flmopt.lm.events import Numbering
from flmopt.lm.mixture import RULES, Mixture
from flmopt.lm.neural.batches import check_length
from flmopt.lm.neural.settings import Epoch, NetworkOptions, NetworkSettings, require_torch
from flmopt.model import storage
from flmopt.model.base import LanguageModel
from flmopt.model.encoder import Encoder, held_out_events
from flmopt.model.frontend import Frontend
from flmopt.model.loading import ModelLike, as_model
from flmopt.model.model import Model

if TYPE_CHECKING:
    from flmopt.lm.neural.scoring import TrainedNetwork

CLASSES, AFFIXES = "classes", "affixes"
_AFFIXES = "suffix.2", "suffix.3", "prefix.3", "prefix.5"
_CLASS_SIZES = 30, 100, 300  # none is a size of the search, whose classes have other hints
_LEAST_WORDS_PER_CLASS = 4
_MORE_EPOCHS = 2  # times those of a search's networks, since dev can stop this one


@dataclass(frozen=True, eq=False, repr=False)
class NeuralModel(Model):
    """A mixture whose one member is a recurrent network."""

    made_as = "network"

    @classmethod
    def of(
        cls, encoder: Encoder, frontend: Frontend, member: Recurrent, network: "TrainedNetwork"
    ) -> "NeuralModel":
        spec = replace(Mixture.of([member], [1.0]), recipes=_recipes_of(encoder))
        return cls(encoder, frontend, spec, StoredCounts({}, {}, {member: network}))

    @property
    def network(self) -> "TrainedNetwork":
        return cast("TrainedNetwork", self.counts.learnt(self.spec.components[1]))


@dataclass(frozen=True, eq=False, repr=False)
class MixedModel(Model):
    """A mixture of a network and a count model, with weights that are the same everywhere."""

    made_as = "mixed"

    @classmethod
    def of(cls, neural: NeuralModel, counted: LanguageModel, weight: float) -> "MixedModel":
        """One numbering and one frontend, the count model's, serve both models."""
        counted = _partner(neural.encoder, counted)
        numbering = counted.encoder.numbering
        values = {**neural.encoder.numbering.values, **numbering.values}
        derived = {f.recipe.name: f for f in (*neural.encoder.derived, *counted.encoder.derived)}
        encoder = Encoder(
            replace(numbering, values=values), (*derived.values(),), counted.encoder.own
        )
        spec = Mixture.of([neural.spec.components[1], counted.spec], [weight, 1 - weight])
        spec = replace(spec, recipes=_recipes_of(encoder), rules=counted.spec.rules)
        counts = replace(counted.counts, fitted={**counted.counts.fitted, **neural.counts.fitted})
        return cls(encoder, counted.frontend.completed(neural.frontend), spec, counts)

    @property
    def weight(self) -> float:
        """The network's."""
        return self.spec.sections()[0].weight


@checked
def train_network(
    train: TextLike,
    dev: TextLike,
    *later: TextLike,
    factors: str | Iterable[str] | None = None,
    vocabulary: Words | None = None,
    like: ModelLike | None = None,
    device: str = "auto",
    progress: Callable[[Epoch], None] = lambda epoch: None,
    **settings: Unpack[NetworkOptions],
) -> NeuralModel:
    """Train until the perplexity on `dev` stops falling. `settings` are those of `NetworkSettings`.

    The inputs are the earlier tokens' `factors`, by default all that `train` has, with `classes`
    and `affixes`. `like` is a count model to be mixed in: it is checked first, and its cleaning and
    tagging are taken over. `later` are texts to be scored afterwards, which are only checked.
    """
    require_torch()
    from flmopt.lm.neural.training import choose_device, fit_on_dev

    train, dev, _ = as_split(train, dev, None)
    like, (dev, _) = None if like is None else as_model(like), check_overlap(train, dev)
    frontend = like.frontend if like else Frontend.guessing(train, [])
    chosen = NetworkSettings.for_text(train.words + len(train), **settings)
    if settings.get("epochs") is None:
        chosen = replace(chosen, epochs=_MORE_EPOCHS * chosen.epochs)
    device = choose_device(device)
    train = frontend.prepare(train, keep_lines=False)
    names = [*train.factors, CLASSES, AFFIXES] if factors is None else named_factors(factors)
    encoder = _encoder(train, list(names), as_words(vocabulary))
    frontend = frontend.completed(Frontend.guessing(train, encoder.supplied))
    partner = like and _partner(encoder, like)
    events = []
    for corpus in (train, dev, *map(as_corpus, later)):
        events.append(held_out_events(encoder, frontend.prepare(corpus, keep_lines=False)))
        check_length(events[-1], corpus.name)
        if partner:
            partner.frontend.prepare(corpus, keep_lines=False).require(partner.encoder.supplied)
    network = fit_on_dev(events[0].sizes, chosen, events[0], events[1], device, progress)
    member = Recurrent(tuple(events[0].sizes), network.settings)
    return NeuralModel.of(encoder, frontend, member, network)


@checked
def interpolate(neural: ModelLike, counted: ModelLike, dev: TextLike) -> MixedModel:
    """Mix a network with a count model, by the weight that makes `dev` likeliest."""
    from scipy.optimize import minimize_scalar

    neural, counted, dev = as_model(neural), as_model(counted), as_corpus(dev, "dev", whole=True)
    if not isinstance(neural, NeuralModel):
        raise ModelError("The first model must be a network. interpolate_models takes any models.")
    mixed = MixedModel.of(neural, counted, 0.5)
    events = held_out_events(mixed.encoder, mixed.frontend.prepare(dev, keep_lines=False))
    ours, theirs = neural.probabilities(events), counted.probabilities(events)
    best = minimize_scalar(lambda w: -np.log(w * ours + (1 - w) * theirs).sum(), bounds=(0, 1))
    return MixedModel.of(neural, counted, float(best.x))


def read_version_1(archive: Any) -> NeuralModel | MixedModel:
    """In version 1 a network had a header of its own, beside any count model's arrays."""
    header = storage.read_header(archive["neural"], "flmopt-neural", 1)
    values = {factor: tuple(map(str, seen)) for factor, seen in header["values"].items()}
    weight = None if header["weight"] is None else float(header["weight"])
    if not values[WORD] or not 0 <= (weight or 0) <= 1:
        raise ValueError
    encoder = Encoder(Numbering(values, RULES))
    member, _ = Recurrent.from_json({"inputs": values, "settings": header["settings"]})
    network = member.restore(archive, encoder.numbering.sizes)
    neural = NeuralModel.of(encoder, Frontend.from_json(header["frontend"]), member, network)
    if weight is None:
        return neural
    return MixedModel.of(neural, Model(*storage.read(archive)[1]), weight)


def _encoder(train: Corpus, names: list[str], vocabulary: Sequence[str] | None) -> Encoder:
    """For the named factors and groups. A word's usual tags count among its classes."""
    tags = [name for name in names if name not in (WORD, CLASSES, AFFIXES)]
    train.require(tags)
    recipes = list(map(Recipe, _AFFIXES)) if AFFIXES in names else []
    if CLASSES in names:
        usual, words = [f"usual.{tag}" for tag in tags], len(train.columns[WORD].values)
        sizes = (size for size in _CLASS_SIZES if _LEAST_WORDS_PER_CLASS * size <= words)
        recipes += map(Recipe, usual)
        recipes += (Recipe(f"class.{size}", ("suffix.2", *usual)) for size in sizes)
    factors = tags + [recipe.name for recipe in recipes]
    return Encoder.fit(train, factors, RULES, vocabulary, fit_recipes(recipes, train))


def _recipes_of(encoder: Encoder) -> tuple[Recipe, ...]:
    return tuple(factor.recipe for factor in encoder.derived)


def _partner(encoder: Encoder, counted: LanguageModel) -> Model:
    """The count model, if it can be mixed with a network that has this numbering."""
    if not (isinstance(counted, Model) and counted.only_counts):
        raise ModelError(
            "Only a count model can be mixed with a network. Use a model.npz from `flmopt search` "
            "or `flmopt train`."
        )
    counted.require_words("be mixed with a network")
    for name, ours in encoder.numbering.values.items():
        if (theirs := counted.encoder.numbering.values.get(name, ours)) != ours:
            example = min(set(ours) ^ set(theirs), default=ours[0])
            raise ModelError(
                f"The vocabularies differ: the network has {len(ours):,} values of {name} and "
                f"the count model {len(theirs):,}, and only one has '{example}'. Give both the "
                "same training text and --vocab, and no --unk."
            )
    fitted = {factor.recipe.name: factor for factor in counted.encoder.derived}
    for factor in encoder.derived:
        if fitted.get(factor.recipe.name, factor) != factor:
            raise ModelError(
                f"The network and the count model differ in {factor.recipe.name}. Give both the "
                "same training text, or name the network's --factors without `classes`."
            )
    return counted
