"""Scoring events with a trained network, by the whole softmax."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Floats, Singles
from flmopt.lm.events import Events, Parent
from flmopt.lm.neural import similarity
from flmopt.lm.neural.batches import Indices, Pieces, ranges
from flmopt.lm.neural.network import Network, one_thread

_BLOCK = 1 << 15  # positions whose states are held at a time
_TOKENS = 2000  # that the cell reads at a time
_LOGITS = 1 << 21  # that are held at a time
_FEW_ROWS = 512  # a call with no more is taken for a decoder's step
_STATES_A_ROW = 2  # a call that needs more is taken for rescoring, where rivals have one history
_KEPT_TOKENS = 150_000  # whose states are kept for later steps


class NetworkScores(NamedTuple):
    p: Floats  # by the softmax
    tallies: Singles  # of the cache of similar states, for each bin and event


class TrainedNetwork:
    """A network whose weights no longer change. Threads may share it."""

    def __init__(self, network: Network) -> None:
        self._network, self.settings = network, network.settings
        self._outputs: Tensor | None = None
        self._kept: dict[tuple[int, bytes], Singles] = {}
        self._kept_tokens = 0

    def arrays(self) -> dict[str, NDArray[Any]]:
        return self._network.arrays()

    def score(self, events: Events) -> NetworkScores:
        """Events at one position share their work, so a whole distribution costs one softmax."""
        bins = similarity.BINS if self.settings.cache else 0
        scored = NetworkScores(np.empty(len(events)), np.zeros((2, bins, len(events)), np.float32))
        targets, order = events.column(Parent(WORD, 0)), np.argsort(events.rows, kind="stable")
        cuts = np.flatnonzero(np.diff(events.rows[order] // _BLOCK)) + 1
        with torch.no_grad(), one_thread():
            for block in np.split(order, cuts) if len(order) else ():
                rows, lines = np.unique(events.rows[block].astype(np.int64), return_inverse=True)
                offsets = events.document_offsets if self.settings.context else events.offsets
                reach = np.minimum(offsets[rows], self.settings.cache)
                unread = np.maximum(rows - reach, np.append(0, rows[:-1] + 1))
                positions = ranges(unread, rows + 1 - unread)
                repeats = len(rows) <= _FEW_ROWS or len(positions) > _STATES_A_ROW * len(rows)
                states = self._states(events, positions, repeats)
                places = np.searchsorted(positions, rows)
                scored.p[block] = self._softmax(events, states[places], lines, targets[block])
                if bins:
                    words, bias = events.columns[WORD][positions], self._network.bias.cpu().numpy()
                    scored.tallies[..., block] = similarity.tallies(
                        states, words, bias, places[lines], reach[lines], targets[block]
                    )
        return scored

    def _states(self, events: Events, positions: Indices, keep: bool) -> Singles:
        """The state before each of these ascending positions."""
        pieces = Pieces.of(events, positions, self.settings.context)
        read = self._read_or_recall if keep and self.settings.context else self._read
        covered = ranges(pieces.starts, pieces.stops - pieces.starts)
        return read(events, pieces)[np.searchsorted(covered, positions)]

    def _read(self, events: Events, pieces: Pieces) -> Singles:
        """The states of the pieces' sentences, one sentence after another."""
        network, lengths = self._network, pieces.stops - pieces.starts
        states = np.empty((lengths.sum(), self.settings.size), np.float32)
        shifts = np.cumsum(lengths) - pieces.stops
        for group in pieces.groups(_TOKENS):
            grid, wanted = pieces.take(group).grid()
            inputs = network.embed(network.input_rows(events, grid)).view(*grid.shape, -1)
            states[(grid + shifts[group])[wanted]] = network.read(inputs)[0].cpu().numpy()[wanted]
        return states

    def _read_or_recall(self, events: Events, pieces: Pieces) -> Singles:
        """`_read` for decoding and rescoring, which ask for the same sentences many times."""
        if self._kept_tokens > _KEPT_TOKENS:
            self._kept, self._kept_tokens = {}, 0
        kept, lengths = self._kept, pieces.stops - pieces.firsts
        rows = self._network.input_rows(events, ranges(pieces.firsts, lengths))
        own = pieces.stops - pieces.starts
        texts = (text.tobytes() for text in np.split(rows, np.cumsum(lengths)[:-1]))
        keys = list(zip(own.tolist(), texts, strict=True))
        if new := {key: number for number, key in enumerate(keys) if key not in kept}:
            chosen = np.array(list(new.values()))
            states = self._read(events, pieces.take(chosen))
            kept.update(zip(new, np.split(states, np.cumsum(own[chosen])[:-1]), strict=True))
            self._kept_tokens += len(states)
        return np.concatenate([kept[key] for key in keys])

    def _softmax(self, events: Events, states: Singles, lines: Indices, words: Any) -> Floats:
        """The probability of each word under its line of `states`. The lines are ascending."""
        network = self._network
        if self._outputs is None:
            self._outputs = network.embed(network.output_rows(events))
        height = min(_LOGITS // len(network.bias) + 32, len(states))
        buffer, logprobs = network.bias.new_empty(height, len(network.bias)), []
        for low in range(0, len(states), height):
            values = network.tensor(states[low : low + height])
            table = torch.addmm(network.bias, values, self._outputs.T, out=buffer[: len(values)])
            torch.log_softmax(table, 1, out=table)
            asked = slice(*np.searchsorted(lines, [low, low + height]))
            logprobs.append(table[network.tensor(lines[asked] - low), network.tensor(words[asked])])
        return np.asarray(np.exp(torch.cat(logprobs).cpu().numpy(), dtype=float))
