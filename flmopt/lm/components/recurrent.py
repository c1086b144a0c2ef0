"""A recurrent network as a component. PyTorch is imported only when one is fitted or opened."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, cast

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Floats
from flmopt.lm.component import Component, register
from flmopt.lm.counts import NamedArrays, TrainingCounts
from flmopt.lm.neural.batches import MAX_WORDS
from flmopt.lm.neural.settings import NetworkSettings, require_torch
from flmopt.lm.queries import Queries
from flmopt.lm.tuning import Scorer, constant

if TYPE_CHECKING:
    from flmopt.lm.neural.network import Network


@register
@dataclass(frozen=True)
class Recurrent(Component):
    """`inputs` are the factors of earlier tokens that the network reads, the word first."""

    kind, title = "recurrent", "recurrent network"
    child, given, contexts = WORD, None, ()

    inputs: tuple[str, ...]
    settings: NetworkSettings

    @property
    def history_factors(self) -> set[str]:
        return set(self.inputs)

    @property
    def lookback(self) -> int:
        return MAX_WORDS

    def fit(self, train: TrainingCounts) -> "Network":
        """With no dev text to stop it, the training runs for the epochs of its settings."""
        require_torch()
        from flmopt.lm.neural.training import fit

        events = train.events.known(WORD)
        return fit(self._sizes(events.sizes), self.settings, events)

    def restore(self, arrays: NamedArrays, sizes: Mapping[str, int]) -> "Network":
        require_torch()
        from flmopt.lm.neural.network import Network

        return Network.of(self._sizes(sizes), self.settings, arrays)

    def scorer(self, queries: Queries) -> Scorer:
        network = cast("Network", queries.counts.learnt(self))
        return constant(network.probabilities(queries.events))

    def to_json(self, parameters: Floats) -> dict[str, Any]:
        return {"kind": self.kind, "inputs": list(self.inputs), "settings": asdict(self.settings)}

    @classmethod
    def from_json(cls, data: Any) -> tuple["Recurrent", list[float]]:
        if (inputs := tuple(map(str, data["inputs"])))[0] != WORD:
            raise ValueError(f"a network's first input must be {WORD}")
        return cls(inputs, NetworkSettings(**data["settings"])), []

    def describe(self) -> list[str]:
        cell, size = self.settings.cell.upper(), self.settings.size
        return [f"{self.role}: {cell} of {size} units over {', '.join(self.inputs)}"]

    def _sizes(self, sizes: Mapping[str, int]) -> dict[str, int]:
        return {factor: sizes[factor] for factor in self.inputs}
