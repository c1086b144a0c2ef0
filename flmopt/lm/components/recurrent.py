"""A recurrent network as a component. PyTorch is imported only when one is fitted or opened."""

import logging
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Floats
from flmopt.lm.component import Component, register
from flmopt.lm.components.cache import HITS, WORDS, weighted_sum
from flmopt.lm.counts import NamedArrays, TrainingCounts
from flmopt.lm.events import Events
from flmopt.lm.lookups import Lookups
from flmopt.lm.neural.batches import MAX_WORDS
from flmopt.lm.neural.settings import NetworkSettings, require_torch
from flmopt.lm.neural.similarity import default_log_weights
from flmopt.lm.queries import Queries
from flmopt.lm.steps import Stepper
from flmopt.lm.tuning import NO_GRADIENT, Parameter, Prior, Scorer, constant

if TYPE_CHECKING:
    from flmopt.lm.neural.scoring import NetworkScores, TrainedNetwork
    from flmopt.lm.neural.training import Training

_WORK = 25  # what a search charges. The user asked for networks, so it is below their true cost.

log = logging.getLogger("flmopt")


@register
@dataclass(frozen=True)
class Recurrent(Component):
    """`inputs` are the factors of earlier tokens that the network reads, the word first.

    The parameters are the log weights of its cache of similar states, if it has one.
    """

    kind, title = "recurrent", "recurrent network"
    child, given, contexts = WORD, None, ()

    inputs: tuple[str, ...]
    settings: NetworkSettings

    @property
    def history_factors(self) -> set[str]:
        return set(self.inputs)

    @property
    def lookback(self) -> int:
        """The oldest state in the cache depends on its sentence and that one's context."""
        settings = self.settings
        return MAX_WORDS + (settings.cache + settings.context if settings.context else 0)

    @property
    def reads_documents(self) -> bool:
        return self.settings.context > 0

    def training(self, text: Events) -> "Training":
        require_torch()
        from flmopt.lm.neural.training import Training

        return Training(self._sizes(text.sizes), self.settings, text)

    def fit(self, train: TrainingCounts) -> "TrainedNetwork":
        """With no dev text to stop it, the training runs for the epochs of its settings."""
        training = self.training(train.events)
        log.info("Training a network for %g epochs.", self.settings.epochs)
        training.go_on_alone_to(self.settings.epochs)
        return training.result()

    def restore(self, arrays: NamedArrays, sizes: Mapping[str, int]) -> "TrainedNetwork":
        require_torch()
        from flmopt.lm.neural.network import Network
        from flmopt.lm.neural.scoring import TrainedNetwork

        return TrainedNetwork(Network.of(self._sizes(sizes), self.settings, arrays))

    @cached_property
    def prior(self) -> Prior:
        means = default_log_weights() if self.settings.cache else ()
        return Prior.of([Parameter(mean, spread=1.5) for mean in means])

    def scorer(self, queries: Queries) -> Scorer:
        def network_scores(member: Recurrent) -> "NetworkScores":
            return cast("TrainedNetwork", queries.counts.learnt(member)).score(queries.events)

        scored = queries.memo.get(network_scores, self)
        return partial(_with_cache, scored) if self.settings.cache else constant(scored.p)

    def stepper(self, lookups: Lookups, parameters: Floats) -> Stepper:
        from flmopt.lm.neural.stepper import NetworkStepper

        def finish(scored: "NetworkScores") -> Floats:
            if not self.settings.cache:
                return scored.p
            return _with_cache(scored, parameters, 0, len(scored.p), NO_GRADIENT)[0]

        network = cast("TrainedNetwork", lookups.queries.counts.learnt(self))
        own = NetworkStepper(network, lookups.queries.events, finish)
        return Stepper(own.scores, own.distribution)

    def work(self, queries: Queries) -> float:
        return _WORK

    def to_json(self, parameters: Floats) -> dict[str, Any]:
        structure = {"inputs": list(self.inputs), "settings": asdict(self.settings)}
        return {"kind": self.kind, **structure, "log_weights": parameters.tolist()}

    @classmethod
    def from_json(cls, data: Any) -> tuple["Recurrent", list[float]]:
        if (inputs := tuple(map(str, data["inputs"])))[0] != WORD:
            raise ValueError(f"a network's first input must be {WORD}")
        return cls(inputs, NetworkSettings(**data["settings"])), list(data.get("log_weights", ()))

    def describe(self) -> list[str]:
        settings, unit = self.settings, "document" if self.reads_documents else "sentence"
        cache = f", with a cache of the {unit}'s similar states" if settings.cache else ""
        head = f"{self.role}: {settings.cell.upper()} of {settings.size} units{cache}, over"
        return [head, f"  {', '.join(self.inputs)}"]

    def _sizes(self, sizes: Mapping[str, int]) -> dict[str, int]:
        return {factor: sizes[factor] for factor in self.inputs}


def _with_cache(
    scored: "NetworkScores", log_weights: Floats, low: int, high: int, rest: Floats
) -> tuple[Floats, Floats]:
    """The `Scorer` of (softmax + Σ a_k hits_k) / (1 + Σ a_k words_k)."""
    hits, words = (
        partial(weighted_sum, scored.tallies[x], log_weights, low, high) for x in (HITS, WORDS)
    )
    added, mass = hits(NO_GRADIENT)[0], words(NO_GRADIENT)[0]
    p = (scored.p[low:high] + added) / (1 + mass)
    if not len(rest):
        return p, np.zeros(len(log_weights))
    # `weighted_sum` divides each event's tallies by its own total plus the `rest` that it is given.
    scale = (1 + mass) * (p + rest)
    return p, hits(scale - added)[1] - words(scale / np.maximum(p, 1e-30) - mass)[1]
