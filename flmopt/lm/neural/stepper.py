"""A network's steps. It reads one token for each new state, and all words share that softmax."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Floats, Ints, Singles
from flmopt.lm.events import Events
from flmopt.lm.neural import similarity
from flmopt.lm.neural.network import Memory, one_thread
from flmopt.lm.neural.scoring import NetworkScores, TrainedNetwork
from flmopt.lm.steps import Next, Step, Steps, events_of

_KEPT_BYTES = 100 << 20  # of readings
_MOST_NEW = 16  # more histories than these in one call are faster in bulk, as a product of matrices


class _Reading(NamedTuple):
    """What a network has made of a history."""

    memory: Memory
    states: Singles  # those that the cache remembers, and then the present one
    words: Ints  # that followed each state but the present one
    p: Floats  # by the softmax


class NetworkStepper(TrainedNetwork):
    """`finish` turns what the network gives into probabilities."""

    def __init__(
        self, trained: TrainedNetwork, no_events: Events, finish: Callable[[NetworkScores], Floats]
    ) -> None:
        super().__init__(trained._network)
        self._no_events, self._finish = no_events, finish
        self._word = list(no_events.columns).index(WORD)
        self._vocabulary = np.arange(no_events.sizes[WORD], dtype=np.int32)
        self._token = bytes(self._vocabulary.itemsize * len(no_events.columns))
        size = 8 * len(self._vocabulary) + 4 * self.settings.size * (self.settings.cache + 1)
        # A history's list is empty until it has been read.
        self._slot: Callable[[bytes, bytes], list[_Reading]] = lru_cache(
            max(_KEPT_BYTES // size, 2 * _MOST_NEW)
        )(lambda earlier, history: [])

    def scores(self, steps: Steps) -> Floats:
        by_history: dict[tuple[bytes, bytes], list[int]] = {}
        for number, (earlier, history, _) in enumerate(steps.each):
            by_history.setdefault((earlier, history), []).append(number)
        if len(by_history) > _MOST_NEW:
            return self._finish(self.score(steps.events))
        p = np.empty(len(steps.each))
        for key, numbers in by_history.items():
            targets = np.array([self._word_of(steps.each[n][2]) for n in numbers], np.int32)
            p[numbers] = self._scores(self._reading(*key), targets)
        return p

    def distribution(self, after: Next) -> Floats:
        reading = self._reading(*after.step[:2])
        if not self.settings.cache:
            return reading.p.copy()
        # A word that the cache lacks has its softmax times a number that is the same for all.
        cached = np.unique(reading.words[reading.words >= 0])
        others = reading.p.copy()
        others[cached] = -1
        asked = np.append(cached, others.argmax()).astype(np.int32)
        own = self._scores(reading, asked)
        p = reading.p * (own[-1] / reading.p[asked[-1]])
        p[asked] = own
        return np.asarray(p)

    def _scores(self, reading: _Reading, targets: Ints) -> Floats:
        if not self.settings.cache:
            return reading.p[targets]
        places, bias = np.full(len(targets), len(reading.words)), self._network.bias.cpu().numpy()
        tallies = similarity.tallies(reading.states, reading.words, bias, places, places, targets)
        return self._finish(NetworkScores(reading.p[targets], np.ascontiguousarray(tallies)))

    def _reading(self, earlier: bytes, history: bytes) -> _Reading:
        earlier, width = earlier if self.settings.context else b"", len(self._token)
        if not (slot := self._slot(earlier, history)):
            with torch.no_grad(), one_thread():
                if history and (before := self._slot(earlier, history[:-width])):
                    slot.append(self._read_on(before[0], history[-width:]))
                else:
                    slot.append(self._read_all((earlier, history, self._token)))
        return slot[0]

    def _read_on(self, before: _Reading, token: bytes) -> _Reading:
        events = events_of(self._no_events, [(b"", token, self._token)])
        words = np.append(before.words, np.int32(self._word_of(token)))
        return self._after(events, 1, before.memory, before.states, words)

    def _read_all(self, step: Step) -> _Reading:
        events, settings = events_of(self._no_events, [step]), self.settings
        row = int(events.rows[0])
        first = max(row - int(events.offsets[row]) - settings.context, 0)
        remembered = np.arange(max(row - settings.cache, 0), row + 1)
        states = self._states(events, remembered, keep=True)[:-1]
        return self._after(events, first, None, states, events.columns[WORD][remembered[:-1]])

    def _after(
        self, events: Events, first: int, memory: Memory | None, states: Singles, words: Ints
    ) -> _Reading:
        """Read the positions from `first` to the one event. The rest is what came before it."""
        network, positions = self._network, np.arange(first, events.rows[0] + 1)
        inputs = network.embed(network.input_rows(events, positions))
        outputs, memory = network.read(inputs[:, None], memory)
        state, forgotten = outputs[-1].cpu().numpy(), max(len(words) - self.settings.cache, 0)
        p = self._softmax(events, state, np.zeros(len(self._vocabulary), int), self._vocabulary)
        return _Reading(memory, np.concatenate([states[forgotten:], state]), words[forgotten:], p)

    def _word_of(self, token: bytes) -> int:
        return memoryview(token).cast("i")[self._word]
