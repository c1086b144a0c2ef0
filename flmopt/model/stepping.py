"""A model that is prepared to score one word at a time."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from flmopt.corpus.corpus import WORD, Token
from flmopt.kernels import Floats
from flmopt.lm.events import ABSENT
from flmopt.lm.steps import Lookups, Next, Step, Stepper, Steps
from flmopt.model.state import Reader, State

if TYPE_CHECKING:
    from flmopt.model.open_vocabulary import OpenVocabulary

_BATCH = 256  # steps that are scored at a time, so that their arrays stay in the processor's cache


class Stepping:
    """`spelling` is given where the probabilities are to be those of an open vocabulary."""

    def __init__(self, reader: Reader, lookups: Lookups, stepper: Stepper) -> None:
        self._reader, self._lookups, self._stepper = reader, lookups, stepper
        self._word = lookups.factors.index(WORD) - len(lookups.factors)  # from a history's end
        self._begin = lookups.queries.events.sizes[WORD]

    def advance(
        self, state: State, word: str | Token, spelling: "OpenVocabulary | None"
    ) -> tuple[float, State]:
        reader, total = self._reader, 0.0
        for text, token, known, tagger in reader.read_word(state.tagger, word):
            step, logprob = reader.step(state, token), math.nan
            if known:
                p = self._stepper.scores(Steps(self._lookups, (step,))).item()
                logprob = math.log10(p) if p > 0 else -math.inf  # an unsmoothed model has zeros
            total += spelling.logprob(self._previous(step), logprob, text) if spelling else logprob
            state = reader.after(step, tagger)
        return total, state

    def advance_many(
        self,
        states: Sequence[State],
        words: Sequence[str | Token],
        spelling: "OpenVocabulary | None",
    ) -> tuple[Floats, list[State]]:
        reader, steps, reads, owners, ends = self._reader, [], [], [], []
        for number, (state, word) in enumerate(zip(states, words, strict=True)):
            for read in reader.read_word(state.tagger, word):
                steps.append(step := reader.step(state, read.token))
                reads.append(read)
                owners.append(number)
                state = reader.after(step, read.tagger)
            ends.append(state)
        known, p = [i for i, read in enumerate(reads) if read.known], np.full(len(steps), np.nan)
        for start in range(0, len(known), _BATCH):
            batch = known[start : start + _BATCH]
            p[batch] = self._stepper.scores(Steps(self._lookups, [steps[i] for i in batch]))
        with np.errstate(divide="ignore"):
            logprobs = np.log10(p)
        if spelling:
            previous, texts = map(self._previous, steps), (read.word for read in reads)
            logprobs[:] = list(map(spelling.logprob, previous, logprobs.tolist(), texts))
        return np.bincount(np.array(owners, int), logprobs, len(states)).astype(float), ends

    def distribution(self, step: Step, child: str) -> Floats:
        return self._stepper.distribution(Next(self._lookups, step, child))

    def _previous(self, step: Step) -> int:
        """The number of the word before a step, as `UnknownRate` numbers it."""
        if not step[1]:
            return self._begin
        number = memoryview(step[1]).cast("i")[self._word]
        return self._begin + 1 if number == ABSENT else number
