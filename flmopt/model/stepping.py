"""A model that is prepared to score one word at a time."""

import math
from collections.abc import Sequence
from itertools import chain, compress
from typing import TYPE_CHECKING

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Floats
from flmopt.lm.events import ABSENT
from flmopt.lm.lookups import Lookups
from flmopt.lm.steps import Next, Program, Step, Stepper, Steps
from flmopt.model.state import Read, Reader, State

if TYPE_CHECKING:
    from flmopt.model.open_vocabulary import OpenVocabulary

_BATCH = 256  # steps that are scored at a time, which bounds the memory that their histories take


class Stepping:
    """A word comes as the tokens that `reader` has made of it.

    With `open_vocabulary`, unknown words get a probability too.
    """

    def __init__(self, reader: Reader, lookups: Lookups, stepper: Stepper) -> None:
        self.reader, self._lookups, self._stepper = reader, lookups, stepper
        self._program = Program.of(lookups, stepper.scores)
        self._score = self._program.single
        self._word = lookups.factors.index(WORD) - len(lookups.factors)  # from a history's end
        self._begin = lookups.queries.events.sizes[WORD]

    def advance(
        self, state: State, word: Sequence[Read], open_vocabulary: "OpenVocabulary | None"
    ) -> tuple[float, State]:
        total = 0.0
        for text, token, known, tagger in word:
            (step, state), logprob = self.reader.follow(state, token, tagger), math.nan
            if known:
                p = self._score(step)
                logprob = math.log10(p) if p > 0 else -math.inf  # an unsmoothed model has zeros
            if open_vocabulary:
                logprob = open_vocabulary.logprob(self._previous(step), logprob, text)
            total += logprob
        return total, state

    def advance_many(
        self,
        states: Sequence[State],
        words: Sequence[Sequence[Read]],
        open_vocabulary: "OpenVocabulary | None",
    ) -> tuple[Floats, list[State]]:
        follow, steps, ends = self.reader.follow, list[Step](), list[State]()
        for state, word in zip(states, words, strict=True):
            for _, token, _, tagger in word:
                step, state = follow(state, token, tagger)
                steps.append(step)
            ends.append(state)
        reads = list(chain.from_iterable(words))
        known, p = [read.known for read in reads], np.full(len(steps), np.nan)
        p[np.array(known, bool)] = self.probabilities(list(compress(steps, known)))
        with np.errstate(divide="ignore"):
            logprobs = np.log10(p)
        if open_vocabulary:
            previous, texts = map(self._previous, steps), [read.word for read in reads]
            logprobs[:] = list(map(open_vocabulary.logprob, previous, logprobs.tolist(), texts))
        owners = np.arange(len(words)).repeat(np.fromiter(map(len, words), int, len(words)))
        return np.bincount(owners, logprobs, len(words)).astype(float), ends

    def spelled(self, state: State, form: str, open_vocabulary: "OpenVocabulary") -> float:
        """The log10 probability of a `Reader.unknown_form`, which needs none of its factors."""
        step = self.reader.follow(state, b"", None)[0]
        return open_vocabulary.logprob(self._previous(step), math.nan, form)

    def probabilities(self, steps: Sequence[Step]) -> Floats:
        """Of steps whose targets are in the vocabulary."""
        if len(steps) == 1:
            return np.array([self._score(steps[0])])
        p = np.empty(len(steps))
        for start in range(0, len(steps), _BATCH):
            batch = slice(start, start + _BATCH)
            p[batch] = self._program(Steps(self._lookups, steps[batch]))
        return p

    def distribution(self, step: Step, child: str) -> Floats:
        return self._stepper.distribution(Next(self._lookups, step, child))

    def _previous(self, step: Step) -> int:
        """The number of the word before a step, as `UnknownRate` numbers it."""
        if not step[1]:
            return self._begin
        number = memoryview(step[1]).cast("i")[self._word]
        return self._begin + 1 if number == ABSENT else number
