"""A model that is prepared to score one word at a time."""

import math
from collections.abc import Sequence
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from flmopt.corpus.corpus import WORD, Token
from flmopt.kernels import Floats
from flmopt.lm.events import ABSENT
from flmopt.lm.lookups import Lookups
from flmopt.lm.steps import Next, Program, Step, Stepper, Steps
from flmopt.model.state import Read, Reader, State

if TYPE_CHECKING:
    from flmopt.model.open_vocabulary import OpenVocabulary

_BATCH = 256  # steps that are scored at a time, which bounds the memory that their histories take


class Stepping:
    """`spelling` is given where the probabilities are to be those of an open vocabulary."""

    def __init__(self, reader: Reader, lookups: Lookups, stepper: Stepper) -> None:
        self._reader, self._lookups, self._stepper = reader, lookups, stepper
        self._program = Program.of(lookups, stepper.scores)
        self._score = self._program.single
        self._word = lookups.factors.index(WORD) - len(lookups.factors)  # from a history's end
        self._begin = lookups.queries.events.sizes[WORD]

    def advance(
        self, state: State, word: str | Token, spelling: "OpenVocabulary | None"
    ) -> tuple[float, State]:
        reader, total = self._reader, 0.0
        for text, token, known, tagger in reader.read_word(state.tagger, word):
            step, logprob = reader.step(state, token), math.nan
            if known:
                p = self._score(step)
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
        read_word, step_of, after = self._reader.read_word, self._reader.step, self._reader.after
        steps, reads, owners, ends = list[Step](), list[Read](), list[int](), list[State]()
        for state, word in zip(states, words, strict=True):
            for read in read_word(state.tagger, word):
                steps.append(step := step_of(state, read.token))
                reads.append(read)
                owners.append(len(ends))
                state = after(step, read.tagger)
            ends.append(state)
        known, p = [read.known for read in reads], np.full(len(steps), np.nan)
        if asked := list(compress(steps, known)):
            batches = (asked[start : start + _BATCH] for start in range(0, len(asked), _BATCH))
            p[known] = np.concatenate([self._program(Steps(self._lookups, x)) for x in batches])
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
