"""Text as events: the words and sentence ends, with each factor in a model's own numbering."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.arguments import checked_on_failure
from flmopt.corpus.corpus import BEGIN, END, NULL, UNKNOWN, Corpus
from flmopt.kernels import Ints, kernel

END_NUMBER = 0  # of </s>, in every factor
ABSENT = -1  # a value outside the vocabulary, or a context or pair that training never saw

# As a parent this factor has TRIGGERS values at once: its latest ones before the previous token.
# So a table that has it counts each event that many times, and pools all distances.
TRIGGER = "trigger.W"
TRIGGERS = 6
MAX_LAG = 100
MAX_PARENTS = 32  # of a context
MAX_NODES = 1024  # of a model
CHUNK = 1 << 20  # events. NumPy copies indices to 64 bits, so a long text is read in chunks.


class Parent(NamedTuple):
    factor: str
    lag: int  # 1 is the previous token

    @property
    def reach(self) -> int:
        """How many tokens back its value may lie."""
        return MAX_LAG if self.factor == TRIGGER else self.lag

    def __str__(self) -> str:
        is_mark = self.lag == 0 and self.factor.startswith(("document.", "text."))
        return self.factor if is_mark else f"{self.factor}({-self.lag})"


@checked_on_failure
@dataclass(frozen=True)
class Rules:
    """How text becomes events. The defaults are those of SRILM with `-nonull`."""

    virtual_begin: bool = True  # every position before the sentence is <s>, not only the last
    unk: bool = False  # unknown values are the event <unk>
    null: bool = False  # a missing factor is the value <NULL>, if training has it

    @classmethod
    def from_json(cls, data: Mapping[str, object]) -> "Rules":
        return cls(**{name: bool(value) for name, value in data.items()})


@dataclass(frozen=True)
class Events:
    """Chosen positions of a text. `</s>` is value 0, and `<s>` is one past the last value."""

    columns: Mapping[str, Ints]
    sizes: Mapping[str, int]
    offsets: Ints  # for each position, the number of tokens before it in its sentence
    document_offsets: Ints  # and the number of positions before it in its document
    rows: Ints
    virtual_begin: bool
    nulls: Mapping[str, int]  # the value <NULL> of the factors that have it
    classes: Mapping[str, Ints] = field(default_factory=dict)  # each word's value of a factor
    targets: Mapping[str, Ints] = field(default_factory=dict)  # asked in place of the text's own

    def __len__(self) -> int:
        return len(self.rows)

    def column(self, parent: Parent, unknown: int = ABSENT) -> Ints:
        factor, lag = parent
        if lag == 0 and factor in self.targets:
            return self.targets[factor]
        column, begin = self.columns[factor], self.sizes[factor]
        if factor == TRIGGER:
            return _latest(column, self.offsets, self.rows).ravel()
        before = begin if self.virtual_begin else ABSENT
        return _shift(column, self.offsets, self.rows, lag, unknown, begin, before)

    def training_column(self, parent: Parent) -> Ints:
        """As in SRILM, unknown values in the history count as one value that no query matches."""
        return self.column(parent, self.sizes[parent.factor] + 1 if parent.lag else ABSENT)

    def chunks(self) -> Iterator["Events"]:
        return (self.take(slice(first, first + CHUNK)) for first in range(0, len(self), CHUNK))

    def take(self, chosen: NDArray[np.intp] | slice) -> "Events":
        targets = {factor: values[chosen] for factor, values in self.targets.items()}
        return replace(self, rows=self.rows[chosen], targets=targets)

    def cropped(self, lookback: int) -> "Events":
        """The same events, with only the stretch of text that they can depend on."""
        low, high = max(int(self.rows.min()) - lookback, 0), int(self.rows.max()) + 1
        low = max(low - int(self.offsets[low]), 0)  # to the start of a sentence
        if (low, high) == (0, len(self.offsets)):
            return self
        places = np.arange(high - low, dtype=np.int32)
        return replace(
            self,
            columns={factor: column[low:high] for factor, column in self.columns.items()},
            offsets=self.offsets[low:high],
            document_offsets=np.minimum(self.document_offsets[low:high], places),
            rows=self.rows - low,
        )

    def asking(self, child: str, chosen: NDArray[np.intp], values: Ints) -> "Events":
        """Chosen events, with these values of the child in place of the text's own."""
        classes = {factor: by_word[values] for factor, by_word in self.classes.items()}
        return replace(self, rows=self.rows[chosen], targets={child: values, **classes})

    def known(self, child: str) -> "Events":
        """The events whose target is in the vocabulary. The others remain as history."""
        return replace(self, rows=self.rows[self.columns[child][self.rows] != ABSENT])


@dataclass(frozen=True)
class Numbering:
    """The values that each factor can take, `</s>` first."""

    values: Mapping[str, tuple[str, ...]]
    rules: Rules

    @classmethod
    def fit(cls, seen: Mapping[str, Collection[str]], rules: Rules) -> "Numbering":
        markers = {BEGIN, END} if rules.null else {BEGIN, END, NULL}
        values = {}
        for factor, own in seen.items():
            # A derived factor has the values of the vocabulary's words, and no other for unknowns.
            has_unknown = rules.unk and ("." not in factor or UNKNOWN in own)
            special = (END, UNKNOWN) if has_unknown else (END,)
            values[factor] = (*special, *sorted(set(own) - markers - {UNKNOWN}))
        return cls(values, rules)

    @cached_property
    def index(self) -> dict[str, dict[str, int]]:
        return {f: dict(zip(v, range(len(v)), strict=True)) for f, v in self.values.items()}

    def unknown(self, factor: str) -> int:
        """The number of a value outside the vocabulary."""
        return self.index[factor].get(UNKNOWN, ABSENT) if self.rules.unk else ABSENT

    def encode(self, corpus: Corpus, training: bool = False) -> Events:
        """With `unk`, SRILM reads a missing factor as <unk>, but not in the training text."""
        corpus.require(self.values)
        lengths = corpus.lengths + 1
        ends = np.cumsum(lengths, dtype=np.int32)
        rows = np.arange(corpus.words + len(corpus), dtype=np.int32)
        is_word = np.ones(len(rows), bool)
        is_word[ends - 1] = False
        columns = {}
        for factor, index in self.index.items():
            values, ids = corpus.columns[factor]
            unknown = self.unknown(factor)
            numbers = [index.get(v, ABSENT if training and v == NULL else unknown) for v in values]
            columns[factor] = np.zeros(len(rows), np.int32)
            columns[factor][is_word] = np.array(numbers, np.int32)[ids]
        starts = ends - lengths
        offsets = document_offsets = rows - np.repeat(starts, lengths)
        if corpus.documents is not None:
            document_starts = np.maximum.accumulate(np.where(corpus.document_starts, starts, 0))
            document_offsets = rows - np.repeat(document_starts, lengths)
        return self.events(columns, offsets, document_offsets, rows)

    @cached_property
    def sizes(self) -> dict[str, int]:
        return {factor: len(values) for factor, values in self.values.items()}

    def events(
        self, columns: Mapping[str, Ints], offsets: Ints, document_offsets: Ints, rows: Ints
    ) -> Events:
        """The events of a text that is numbered already."""
        nulls = {factor: index[NULL] for factor, index in self.index.items() if NULL in index}
        return Events(
            columns, self.sizes, offsets, document_offsets, rows, self.rules.virtual_begin, nulls
        )


@kernel
def _shift(
    column: Ints, offsets: Ints, rows: Ints, lag: int, unknown: int, begin: int, before: int
) -> Ints:
    """The value `lag` tokens before each row: `begin` at <s>, and `before` further back."""
    shifted = np.empty(len(rows), np.int32)
    for i, row in enumerate(rows):
        if offsets[row] >= lag:
            shifted[i] = column[row - lag] if column[row - lag] >= 0 else unknown
        else:
            shifted[i] = begin if offsets[row] == lag - 1 else before
    return shifted


@kernel
def _latest(column: Ints, offsets: Ints, rows: Ints) -> Ints:
    """For each row, the sentence's latest values before the previous token."""
    latest = np.full((TRIGGERS, len(rows)), ABSENT, np.int32)
    for i, row in enumerate(rows):
        found = 0
        for lag in range(2, min(offsets[row], MAX_LAG) + 1):
            if column[row - lag] >= 0 and found < TRIGGERS:
                latest[found, i] = column[row - lag]
                found += 1
    return latest
