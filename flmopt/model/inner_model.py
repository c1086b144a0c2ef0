"""A trained model of any kind as a member of a mixture, with a vocabulary of its own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.errors import ModelError
from flmopt.kernels import Floats, Ints
from flmopt.lm import wording
from flmopt.lm.component import Component, register
from flmopt.lm.counts import NamedArrays, TrainingCounts
from flmopt.lm.events import ABSENT, Events, Parent
from flmopt.lm.panels import Box, Panel
from flmopt.lm.queries import Queries
from flmopt.lm.tuning import Scorer, constant
from flmopt.model import storage
from flmopt.model.archive import under
from flmopt.model.arpa.model import ArpaModel
from flmopt.model.base import LanguageModel
from flmopt.model.model import Model

_BY_VALUE, _BY_WORD, _MODEL = "by value ", "by word ", "model "


class Translated(NamedTuple):
    """A model, and the way from the mixture's numbering to its own."""

    model: LanguageModel
    by_value: Mapping[str, Ints]  # for a factor that the mixture has too: each value's own number
    by_word: Mapping[str, Ints]  # for any other factor: each word's value

    def probabilities(self, events: Events) -> Floats:
        """A word outside the model's own vocabulary gets nothing from it."""
        numbering, columns = self.model.encoder.numbering, {}
        for factor in numbering.values:
            source, table = (
                (factor, self.by_value) if factor in self.by_value else (WORD, self.by_word)
            )
            numbers = np.append(table[factor], ABSENT)
            numbers[numbers == ABSENT] = numbering.unknown(factor)
            columns[factor] = numbers.astype(np.int32)[events.columns[source]]
        own = self.model.encoder.events(
            columns, events.offsets, events.document_offsets, events.rows
        )
        targets = self.by_value[WORD][events.column(Parent(WORD, 0))]
        known, p = np.flatnonzero(targets != ABSENT), np.zeros(len(events))
        p[known] = self.model.probabilities(own.asking(WORD, known, targets[known]))
        return p

    def arrays(self) -> NamedArrays:
        groups = {_BY_VALUE: self.by_value, _BY_WORD: self.by_word, _MODEL: self.model.arrays()}
        return {prefix + name: a for prefix, group in groups.items() for name, a in group.items()}


@register
@dataclass(frozen=True)
class InnerModel(Component):
    kind, title = "trained", "trained model"
    child, given, contexts = WORD, None, ()

    name: str
    inputs: tuple[str, ...]  # the mixture's factors that it reads
    tokens_back: int
    documents: bool

    @property
    def history_factors(self) -> set[str]:
        return set(self.inputs)

    @property
    def lookback(self) -> int:
        return self.tokens_back

    @property
    def reads_documents(self) -> bool:
        return self.documents

    def fit(self, train: TrainingCounts) -> Translated:
        raise ModelError(f"{self.name} was trained apart. Train each model, and interpolate again.")

    def restore(self, arrays: NamedArrays, sizes: Mapping[str, int]) -> Translated:
        own, by_value, by_word = (under(x, arrays) for x in (_MODEL, _BY_VALUE, _BY_WORD))
        model = Model(*storage.read(own)[1]) if "header" in own else ArpaModel.restore(own)
        model.require_words("be interpolated")
        for factor, size in model.encoder.numbering.sizes.items():
            shared = factor == WORD or factor in by_value
            numbers = by_value[factor] if shared else by_word[factor]
            form = np.dtype(np.int32), (sizes[factor if shared else WORD],)
            in_range = ((numbers >= ABSENT) & (numbers < size)).all()
            if (numbers.dtype, numbers.shape) != form or not in_range:
                raise ValueError(factor)
        return Translated(model, by_value, by_word)

    def scorer(self, queries: Queries) -> Scorer:
        return constant(cast(Translated, queries.counts.learnt(self)).probabilities(queries.events))

    def to_json(self, parameters: Floats) -> dict[str, Any]:
        reads = {"inputs": self.inputs, "lookback": self.tokens_back, "documents": self.documents}
        return {"kind": self.kind, "name": self.name, **reads}

    @classmethod
    def from_json(cls, data: Any) -> tuple["InnerModel", list[float]]:
        inputs = tuple(map(str, data["inputs"]))
        return cls(
            str(data["name"]), inputs, abs(int(data["lookback"])), bool(data["documents"])
        ), []

    def describe(self) -> list[str]:
        return [self.name]

    def panel(self, parameters: Floats, queries: Queries | None) -> Panel:
        role = wording.role(WORD, None)
        return Panel(
            self.title, role, f"Predicts {role} as {self.name} does.", [Box((), (self.name,))]
        )
