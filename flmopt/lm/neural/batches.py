"""Events as padded batches of sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.errors import CorpusError
from flmopt.lm.events import Events, Parent

MAX_WORDS = 5000  # in a sentence
Indices = NDArray[np.int64]


class Batch(NamedTuple):
    inputs: Indices  # factor × time × sentence: the previous token's values
    places: Indices  # of the rows, in time × sentence
    rows: Indices  # the positions in the text that have an event


class Sentences:
    """The sentences that hold some events, each as far as its last event.

    A factor with n values has two more as an input: n is `<s>`, and n + 1 is an unknown value.
    """

    def __init__(self, events: Events, factors: Sequence[str]) -> None:
        check_length(events)
        every = replace(events, rows=np.arange(len(events.offsets), dtype=np.int32))
        self._inputs = np.array([every.column(Parent(f, 1), events.sizes[f] + 1) for f in factors])
        self._wanted = np.zeros(len(every), bool)
        self._wanted[events.rows] = True
        latest_first = np.flatnonzero(self._wanted)[::-1]
        offsets = events.offsets[latest_first]
        self._starts, last = np.unique(latest_first - offsets, return_index=True)
        self._lengths = offsets[last] + 1

    def batches(self, tokens: int, shuffle: np.random.Generator | None = None) -> Iterator[Batch]:
        """Sentences of like length go together, so that there is little padding."""
        # In training the lengths vary a little, or a batch would teach where sentences end.
        jitter = shuffle.uniform(1, 1.5, len(self._lengths)) if shuffle else 1
        order = np.argsort(self._lengths * jitter, kind="stable")
        numbers = np.cumsum(self._lengths[order]) // tokens
        groups = np.split(order, np.flatnonzero(np.diff(numbers)) + 1) if len(order) else []
        if shuffle:
            shuffle.shuffle(groups)
        for group in groups:
            time = np.arange(self._lengths[group].max())[:, None]
            grid = self._starts[group] + np.minimum(time, self._lengths[group] - 1)
            places = np.flatnonzero(self._wanted[grid] & (time < self._lengths[group]))
            yield Batch(self._inputs[:, grid].astype(np.int64), places, grid.ravel()[places])


def check_length(events: Events, name: str = "text") -> None:
    if (longest := events.offsets.max(initial=0)) > MAX_WORDS:
        raise CorpusError(
            f"{name}: a sentence has {longest:,} words, and a network's limit is {MAX_WORDS:,}. "
            "Write one sentence a line."
        )
