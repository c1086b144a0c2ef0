"""A corpus in memory: one integer column for each factor."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.arguments import checked
from flmopt.display import SHOWN_ROWS, html_table
from flmopt.errors import CorpusError

WORD = "W"
BEGIN = "<s>"
END = "</s>"
NULL = "<NULL>"
UNKNOWN = "<unk>"
# The texts that a model may count: the training text, extra.1 and so on, and all of them as one.
TRAIN, ALL = "train", "all"
MAX_FACTORS = 64

Token = Mapping[str, str]


def named_factors(names: str | Iterable[str]) -> list[str]:
    """Factors as a user names them: a list, or text such as `W,P`."""
    return names.replace(",", " ").split() if isinstance(names, str) else list(names)


class Column(NamedTuple):
    """A factor's distinct values in sorted order, and each token's index among them."""

    values: tuple[str, ...]
    ids: NDArray[np.int32]

    @classmethod
    def of(cls, by_type: Sequence[str], types: NDArray[np.int32]) -> "Column":
        """The column in which token i has the value `by_type[types[i]]`."""
        values = tuple(sorted(set(by_type)))
        index = {value: i for i, value in enumerate(values)}
        return cls(values, np.array([index[value] for value in by_type], np.int32)[types])


@checked
@dataclass(frozen=True, eq=False, repr=False)
class Corpus:
    """Sentences of tokens without sentence markers. A factor that a token lacks is `<NULL>`.

    `documents` has each sentence's document number. The numbers never fall, so the sentences of a
    document are adjacent, but they may skip. It is None where each sentence stands alone.

    `groups` has each sentence's group, such as the table row that it came from. A split keeps a
    group together and an interval resamples it, but unlike a document it gives a model no context.
    It is None where the documents, or else the sentences, serve for that.

    `functions` made those columns that are a user's own factors. A model of the text keeps them.
    """

    columns: Mapping[str, Column]
    lengths: NDArray[np.int32]
    name: str = "text"
    documents: NDArray[np.int32] | None = None
    groups: NDArray[np.int32] | None = None
    functions: Mapping[str, Callable[[str], str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.groups is not None and len(self.groups) != len(self):
            raise CorpusError(f"{self.name}: give one group for each of its {len(self)} sentences.")
        if self.documents is None:
            return
        if len(self.documents) != len(self) or (np.diff(self.documents) < 0).any():
            raise CorpusError(
                f"{self.name}: give one document number for each of its {len(self)} sentences, "
                "in rising order."
            )

    @classmethod
    def from_types(
        cls, types: Sequence[Token], ids: NDArray[np.int32], lengths: NDArray[np.int32], name: str
    ) -> "Corpus":
        """Build the columns from the distinct tokens and each running token's index among them."""
        factors = set[str]().union(*types) - {WORD}
        if len(factors) >= MAX_FACTORS:
            raise CorpusError(
                f"{name}: {len(factors) + 1} factors, and the limit is {MAX_FACTORS}. "
                "If this is plain text, use --format plain."
            )
        columns = {
            factor: Column.of([token.get(factor, NULL) for token in types], ids)
            for factor in (WORD, *sorted(factors))
        }
        return cls(columns, lengths, name)

    @property
    def factors(self) -> tuple[str, ...]:
        return tuple(self.columns)

    @property
    def words(self) -> int:
        return len(self.columns[WORD].ids)

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the sentences, whatever the format or encoding of their file."""
        digest = hashlib.sha256(self.lengths.astype("<i4").tobytes())
        for factor, column in self.columns.items():
            digest.update(json.dumps([factor, column.values]).encode())
            digest.update(column.ids.astype("<i4").tobytes())
        return digest.hexdigest()

    @cached_property
    def document_starts(self) -> NDArray[np.bool_]:
        """Whether each sentence is the first of its document. One that stands alone is."""
        if self.documents is None:
            return np.ones(len(self), bool)
        return np.diff(self.documents, prepend=self.documents[:1] - 1).astype(bool)

    @property
    def units(self) -> NDArray[np.int32]:
        """Each sentence's unit of resampling: its group, or else its document, or else itself."""
        if self.groups is not None:
            return self.groups
        return np.cumsum(self.document_starts, dtype=np.int32) - 1

    @cached_property
    def documents_digest(self) -> str | None:
        """SHA-256 of the places where documents start, whatever their numbers."""
        if self.documents is None:
            return None
        return hashlib.sha256(self.document_starts.tobytes()).hexdigest()

    def word_counts(self) -> dict[str, int]:
        values, ids = self.columns[WORD]
        return dict(zip(values, np.bincount(ids, minlength=len(values)).tolist(), strict=True))

    def require(self, factors: Iterable[str]) -> None:
        for factor in factors:
            if factor not in self.columns:
                raise CorpusError(
                    f"{self.name}: no factor '{factor}' in this corpus (it has "
                    f"{', '.join(self.factors)}). Use one of those, or text tagged with it."
                )

    def mapped(self, factor: str, function: Callable[[str], str]) -> "Corpus":
        values, ids = self.columns[factor]
        column = Column.of(list(map(function, values)), ids)
        return replace(self, columns={**self.columns, factor: column})

    def select(self, chosen: NDArray[np.bool_], name: str) -> "Corpus":
        """The sentences that a mask chooses, with no trace of the others."""
        tokens, columns = np.repeat(chosen, self.lengths), {}
        for factor, (values, ids) in self.columns.items():
            used = np.bincount(ids[tokens], minlength=len(values)) > 0
            ranks = np.cumsum(used, dtype=np.int32) - 1
            kept = tuple(values[i] for i in np.flatnonzero(used).tolist())
            columns[factor] = Column(kept, ranks[ids[tokens]])
        documents = None if self.documents is None else self.documents[chosen]
        groups = None if self.groups is None else self.groups[chosen]
        return Corpus(columns, self.lengths[chosen], name, documents, groups, self.functions)

    def sentences(self, factor: str = WORD) -> Iterator[list[str]]:
        """Each sentence as the values of one factor."""
        self.require([factor])
        values, ids = self.columns[factor]
        flat = np.array(values, object)[ids].tolist()
        for start, stop in pairwise([0, *np.cumsum(self.lengths).tolist()]):
            yield flat[start:stop]

    def __iter__(self) -> Iterator[list[dict[str, str]]]:
        """Each sentence as tokens that map factors to values."""
        for rows in zip(*map(self.sentences, self.factors), strict=True):
            yield [dict(zip(self.factors, row, strict=True)) for row in zip(*rows, strict=True)]

    def __len__(self) -> int:
        return len(self.lengths)

    def __repr__(self) -> str:
        factors = ", ".join(self.factors)
        return f"<Corpus {self.name}: {len(self)} sentences, {self.words} words, {factors}>"

    def _repr_html_(self) -> str:
        first = self.select(np.arange(len(self)) < SHOWN_ROWS, self.name)
        lines = (map(" ".join, first.sentences(factor)) for factor in self.factors)
        return html_table(repr(self)[1:-1], self.factors, zip(*lines, strict=True))
