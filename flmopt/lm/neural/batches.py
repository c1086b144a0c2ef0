"""Which positions of a text a network reads together, in training and in scoring."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.errors import CorpusError
from flmopt.lm.events import Events

MAX_WORDS = 5000  # in a sentence
STEPS_BACK = 16  # how far a gradient goes back in time
_PASSAGE = 64  # sentences of a document that stay together in training
Indices = NDArray[np.int64]


def training_grids(
    events: Events, batch: int, in_documents: bool, generator: np.random.Generator
) -> Iterator[Indices]:
    """Positions as time × stream, without end. Each stream goes on in the next grid.

    A stream is shuffled sentences, or shuffled passages of documents. So there is no padding.
    """
    size, time = len(events.offsets), min(STEPS_BACK, batch)
    streams = batch // time
    sentences = np.flatnonzero(events.offsets == 0)
    documents = np.flatnonzero(events.document_offsets == 0)
    while True:
        starts = sentences
        if in_documents:
            starts = np.union1d(documents, sentences[generator.integers(_PASSAGE) :: _PASSAGE])
        order = generator.permutation(len(starts))
        positions = ranges(starts[order], np.diff(starts, append=size)[order])
        grids = -(-size // (time * streams))
        yield from np.resize(positions, (streams, grids, time)).transpose(1, 2, 0)


class Pieces(NamedTuple):
    """Runs of positions that a network reads from a state of zero, one for each sentence."""

    firsts: Indices  # where the reading begins
    starts: Indices  # of the sentences. The states before these are not used.
    stops: Indices

    @classmethod
    def of(cls, events: Events, positions: Indices, context: int) -> "Pieces":
        """Those of some ascending positions, each after `context` tokens of its document."""
        starts = positions - events.offsets[positions]
        is_last = np.append(starts[1:] != starts[:-1], True)
        starts, stops = starts[is_last], positions[is_last] + 1
        return cls(starts - np.minimum(events.document_offsets[starts], context), starts, stops)

    def take(self, chosen: Indices) -> "Pieces":
        return Pieces(*(field[chosen] for field in self))

    def groups(self, tokens: int) -> list[Indices]:
        """Pieces of like length go together, so that there is little padding."""
        lengths = self.stops - self.firsts
        order = np.argsort(lengths, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(np.cumsum(lengths[order]) // tokens)) + 1)

    def grid(self) -> tuple[Indices, NDArray[np.bool_]]:
        """Positions as time × piece, and which of them lie in the pieces' sentences."""
        grid = self.firsts + np.arange((self.stops - self.firsts).max())[:, None]
        return np.minimum(grid, self.stops - 1), (self.starts <= grid) & (grid < self.stops)


def ranges(starts: Indices, lengths: Indices) -> Indices:
    """The numbers of several ranges, one range after another."""
    shifts = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return np.asarray(shifts + np.arange(len(shifts)))


def check_length(events: Events, name: str = "text") -> None:
    if (longest := events.offsets.max(initial=0)) > MAX_WORDS:
        raise CorpusError(
            f"{name}: a sentence has {longest:,} words, and a network's limit is {MAX_WORDS:,}. "
            "Write one sentence a line."
        )
