"""A recurrent network as a model, its interpolation with a count model, and their file."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.optimize import minimize_scalar

from flmopt.corpus.corpus import WORD, Corpus, named_factors
from flmopt.errors import ModelError
from flmopt.files import PathLike
from flmopt.kernels import Floats
from flmopt.lm.events import Events, Numbering
from flmopt.lm.mixture import RULES
from flmopt.model import storage
from flmopt.model.base import LanguageModel
from flmopt.model.encoder import Encoder, held_out_events
from flmopt.model.frontend import Frontend
from flmopt.model.model import Model
from flmopt.neural.batches import check_length
from flmopt.neural.settings import Epoch, NetworkSettings, require_torch

if TYPE_CHECKING:
    from flmopt.neural.network import Network

FORMAT, VERSION = "flmopt-neural", 1


@dataclass(frozen=True, eq=False, repr=False)
class NeuralModel(LanguageModel):
    network: "Network"

    def probabilities(self, events: Events) -> Floats:
        return self.network.probabilities(events)

    def save(self, path: PathLike) -> None:
        _write(path, self, None, {})


@dataclass(frozen=True, eq=False, repr=False)
class MixedModel(LanguageModel):
    neural: NeuralModel
    counted: Model
    weight: float  # the network's

    @classmethod
    def of(cls, neural: NeuralModel, counted: LanguageModel, weight: float) -> "MixedModel":
        """One numbering and one frontend, the count model's, serve both models."""
        counted = _partner(neural.encoder, counted)
        numbering = counted.encoder.numbering
        values = {**neural.encoder.numbering.values, **numbering.values}
        encoder = replace(counted.encoder, numbering=replace(numbering, values=values))
        return cls(encoder, _completed(counted.frontend, neural.frontend), neural, counted, weight)

    def probabilities(self, events: Events) -> Floats:
        ours, theirs = self.neural.probabilities(events), self.counted.probabilities(events)
        return self.weight * ours + (1 - self.weight) * theirs

    def save(self, path: PathLike) -> None:
        """The file is the count model's, with the network's arrays added."""
        _write(path, self.neural, self.weight, self.counted.arrays())


def train_network(
    train: Corpus,
    dev: Corpus,
    *later: Corpus,
    factors: str | Iterable[str] | None = None,
    vocabulary: Sequence[str] | None = None,
    like: LanguageModel | None = None,
    device: str = "auto",
    progress: Callable[[Epoch], None] = lambda epoch: None,
    **settings: Any,
) -> NeuralModel:
    """Train until the perplexity on `dev` stops falling. `settings` are those of `NetworkSettings`.

    The inputs are the earlier tokens' `factors`, by default all that `train` has. `like` is a count
    model to be mixed in: it is checked first, and its cleaning and tagging are taken over. `later`
    are texts to be scored afterwards, which are only checked.
    """
    require_torch()
    from flmopt.neural.training import choose_device, fit

    chosen, device = NetworkSettings.of(**settings), choose_device(device)
    frontend = like.frontend if like else Frontend()
    train = frontend.prepare(train, keep_lines=False)
    names = train.factors if factors is None else named_factors(factors)
    encoder = Encoder.fit(train, names, RULES, vocabulary)
    frontend = _completed(frontend, Frontend.guessing(train, encoder.supplied))
    partner = like and _partner(encoder, like)
    events = []
    for corpus in (train, dev, *later):
        events.append(held_out_events(encoder, frontend.prepare(corpus, keep_lines=False)))
        check_length(events[-1], corpus.name)
        if partner:
            partner.frontend.prepare(corpus, keep_lines=False).require(partner.encoder.supplied)
    network = fit(events[0].sizes, chosen, events[0], events[1], device, progress)
    return NeuralModel(encoder, frontend, network)


def interpolate(neural: NeuralModel, counted: LanguageModel, dev: Corpus) -> MixedModel:
    """Mix a network with a count model, by the weight that makes `dev` likeliest."""
    mixed = MixedModel.of(neural, counted, 0.5)
    events = held_out_events(mixed.encoder, mixed.frontend.prepare(dev, keep_lines=False))
    ours, theirs = neural.probabilities(events), counted.probabilities(events)
    best = minimize_scalar(lambda w: -np.log(w * ours + (1 - w) * theirs).sum(), bounds=(0, 1))
    return replace(mixed, weight=float(best.x))


def read_neural(path: PathLike) -> NeuralModel | MixedModel:
    require_torch()
    from flmopt.neural.network import Network

    with storage.opened(path) as archive:
        header = storage.read_header(archive["neural"], FORMAT, VERSION)
        values = {factor: tuple(map(str, seen)) for factor, seen in header["values"].items()}
        sizes = {factor: len(seen) for factor, seen in values.items()}
        weight = None if header["weight"] is None else float(header["weight"])
        if next(iter(values), None) != WORD or not values[WORD] or not 0 <= (weight or 0) <= 1:
            raise ValueError
        network = Network.of(sizes, NetworkSettings(**header["settings"]), archive)
        frontend = Frontend.from_json(header["frontend"])
    neural = NeuralModel(Encoder(Numbering(values, RULES)), frontend, network)
    return neural if weight is None else MixedModel.of(neural, Model(*storage.read(path)), weight)


def _write(
    path: PathLike, model: NeuralModel, weight: float | None, others: dict[str, Any]
) -> None:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "settings": asdict(model.network.settings),
        "frontend": model.frontend.to_json(),
        "values": model.encoder.numbering.values,
        "weight": weight,
    }
    storage.write(path, {**others, **model.network.arrays(), "neural": header})


def _completed(frontend: Frontend, guessing: Frontend) -> Frontend:
    """A frontend, with another's guesses for the factors that it does not give."""
    given = [f.recipe.argument for f in frontend.usual] + list("PLC" if frontend.tagger else "")
    guesses = (f for f in guessing.usual if f.recipe.argument not in given)
    return replace(frontend, usual=(*frontend.usual, *guesses))


def _partner(encoder: Encoder, counted: LanguageModel) -> Model:
    """The count model, if it can be mixed with a network that has this numbering."""
    if not isinstance(counted, Model):
        raise ModelError(
            "Only a count model can be mixed with a network. Use a model.npz from `flmopt search` "
            "or `flmopt train`."
        )
    counted.require_words("be mixed with a network")
    for factor, ours in encoder.numbering.values.items():
        if (theirs := counted.encoder.numbering.values.get(factor, ours)) != ours:
            example = min(set(ours) ^ set(theirs), default=ours[0])
            raise ModelError(
                f"The vocabularies differ: the network has {len(ours):,} values of {factor} and "
                f"the count model {len(theirs):,}, and only one has '{example}'. Give both the "
                "same training text and --vocab, and no --unk."
            )
    return counted
