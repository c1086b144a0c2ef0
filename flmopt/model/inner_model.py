"""A trained model of any kind as a member of a mixture, with a vocabulary of its own."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, NamedTuple, cast

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.errors import ModelError
from flmopt.kernels import Floats, Ints
from flmopt.lm import wording
from flmopt.lm.component import Component, register
from flmopt.lm.counts import NamedArrays, TrainingCounts
from flmopt.lm.events import ABSENT, Events, Parent
from flmopt.lm.lookups import Lookups, joined
from flmopt.lm.panels import Box, Panel
from flmopt.lm.queries import Queries
from flmopt.lm.steps import Next, Step, Stepper, Steps
from flmopt.lm.tuning import Scorer, constant
from flmopt.model import storage
from flmopt.model.archive import under
from flmopt.model.arpa.model import ArpaModel
from flmopt.model.base import LanguageModel
from flmopt.model.model import Model

_BY_VALUE, _BY_WORD, _MODEL = "by value ", "by word ", "model "
_KEPT_TEXTS = 256


class Translated(NamedTuple):
    """A model, and the way from the mixture's numbering to its own."""

    model: LanguageModel
    by_value: Mapping[str, Ints]  # for a factor that the mixture has too: each value's own number
    by_word: Mapping[str, Ints]  # for any other factor: each word's value

    def probabilities(self, events: Events) -> Floats:
        """A word outside the model's own vocabulary gets nothing from it."""
        columns = {name: numbers[events.columns[source]] for name, source, numbers in self.ways()}
        own = self.model.encoder.events(
            columns, events.offsets, events.document_offsets, events.rows
        )
        targets = self.by_value[WORD][events.column(Parent(WORD, 0))]
        known, p = np.flatnonzero(targets != ABSENT), np.zeros(len(events))
        p[known] = self.model.probabilities(own.asking(WORD, known, targets[known]))
        return p

    def ways(self) -> Iterator[tuple[str, str, Ints]]:
        """Each own factor, the mixture's that gives it, and its number for each value of that."""
        numbering = self.model.encoder.numbering
        for factor in numbering.values:
            source, table = (
                (factor, self.by_value) if factor in self.by_value else (WORD, self.by_word)
            )
            numbers = np.append(table[factor], ABSENT)
            numbers[numbers == ABSENT] = numbering.unknown(factor)
            yield factor, source, numbers.astype(np.int32)

    def stepper(self, factors: Sequence[str]) -> Stepper:
        """The model's own steps, for tokens that have the mixture's `factors`."""
        model, words, stepping = self.model, self.by_value[WORD], self.model.stepping
        ways = [(source, numbers) for _, source, numbers in self.ways()]
        lines, numbers = joined([factors.index(x) for x, _ in ways], [own for _, own in ways])

        @lru_cache(_KEPT_TEXTS)
        def translated(text: bytes) -> bytes:
            values = np.frombuffer(text, np.int32).reshape(-1, len(factors))[:, lines[:, 0]]
            return numbers[np.where(values < 0, lines[:, 2], lines[:, 1] + values)].tobytes()

        @cache
        def token_of(word: int) -> bytes:
            return model.encoder.encode_token({WORD: model.vocabulary[word]})

        def own_step(step: Step, word: int) -> Step:
            earlier = translated(step[0]) if model.reads_documents else b""
            return earlier, translated(step[1]), token_of(word)

        def scores(steps: Steps) -> Floats:
            asked = [words[memoryview(x[2]).cast("i")[factors.index(WORD)]] for x in steps.each]
            known, p = [i for i, x in enumerate(asked) if x != ABSENT], np.zeros(len(asked))
            p[known] = stepping.probabilities([own_step(steps.each[i], asked[i]) for i in known])
            return p

        def distribution(after: Next) -> Floats:
            return np.append(stepping.distribution(own_step(after.step, 0), WORD), 0.0)[words]

        return Stepper(scores, distribution)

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

    def stepper(self, lookups: Lookups, parameters: Floats) -> Stepper:
        return cast(Translated, lookups.queries.counts.learnt(self)).stepper(lookups.factors)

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
