"""Steps: events that each bring their own history, as a decoder asks for them.

Bulk scoring prepares each table for the events of a text. A step cannot afford that. So a stepper
prepares all contexts of its tables once, and a step only looks up their ids.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Floats, Ints, bind
from flmopt.lm.events import END_NUMBER, Events
from flmopt.lm.lookups import MEMO_BYTES, Lookups
from flmopt.lm.queries import Queries
from flmopt.lm.stages import (
    NOTHING_KEPT,
    TARGETS,
    Batch,
    Calls,
    Stage,
    batch_of,
    calls_of,
    run,
    score_many,
    score_one,
)
from flmopt.lm.tuning import NO_GRADIENT, Scorer

_KEPT_STATES = 512
_INT32 = np.dtype(np.int32)

# The earlier sentences, the sentence so far, and the next token. A token has an int32 per factor.
Step = tuple[bytes, bytes, bytes]


class Steps:
    """Some steps whose targets are in the vocabulary."""

    def __init__(self, lookups: Lookups, steps: Sequence[Step]) -> None:
        self.lookups, self.each = lookups, steps

    @cached_property
    def events(self) -> Events:
        return events_of(self.lookups.queries.events, self.each)

    @cached_property
    def queries(self) -> Queries:
        """The steps as bulk scorers take them."""
        return Queries(self.lookups.queries.counts, self.events, MEMO_BYTES)


class Next:
    """A single step whose target is open, for a distribution."""

    def __init__(self, lookups: Lookups, step: Step, child: str) -> None:
        self._lookups, self.step, self._child = lookups, step, child

    @cached_property
    def batch(self) -> Batch:
        """Its steps have the targets `lookups.class_tokens`."""
        return self._batch_to(self._lookups.class_tokens)

    @cached_property
    def event(self) -> Events:
        return events_of(self._lookups.queries.events, [self.step])

    @cached_property
    def vocabulary(self) -> Queries:
        """An event for each value of the vocabulary."""
        return self.asking(np.arange(self.event.sizes[self._child], dtype=np.int32))

    def batch_to(self, words: Ints) -> Batch:
        """A step for each of some distinct words, with no other factor of the target."""
        tokens = np.zeros((len(words), len(self._lookups.factors)), np.int32)
        tokens[:, self._lookups.factors.index(WORD)] = words
        return self._batch_to(tokens)

    def asking(self, values: Ints) -> Queries:
        events = self.event.asking(self._child, np.zeros(len(values), np.intp), values)
        return Queries(self._lookups.queries.counts, events, MEMO_BYTES)

    def _batch_to(self, tokens: Ints) -> Batch:
        lookups = self._lookups
        batch = batch_of(
            lookups.shape, *_packed([(*self.step[:2], tokens.tobytes())]), NOTHING_KEPT
        )
        batch = batch._replace(found=batch.found.repeat(len(tokens), axis=1))
        batch.found[TARGETS] += np.arange(len(tokens), dtype=np.int32)
        run(calls_of((stage, 0) for stage in lookups.stages), batch, np.empty((0, 0)))
        return batch


# Gives the score of each step's target. A cache gives its masses after them.
StepScorer = Callable[[Steps], Floats]


@dataclass(frozen=True)
class Program:
    """A `StepScorer` made of stages, each of which has its row in a table of scores.

    The first `width` rows are the result. Functions fill their rows before the stages run.
    """

    lookups: Lookups
    stages: tuple[tuple[Stage, int], ...]
    functions: tuple[tuple[StepScorer, int], ...] = ()
    height: int = 1
    width: int = 1

    @classmethod
    def of(cls, lookups: Lookups, own: Stage | StepScorer, width: int = 1) -> "Program":
        if isinstance(own, Program):
            return own
        if isinstance(own, Stage):
            return cls(lookups, ((own, 0),), (), width, width)
        return cls(lookups, (), ((own, 0),), width, width)

    def after(self, other: "Program") -> "Program":
        """This program, with the other's rows below its own. The other runs first."""
        stages = tuple((stage, row + self.height) for stage, row in other.stages)
        functions = tuple((function, row + self.height) for function, row in other.functions)
        return replace(
            self,
            stages=stages + self.stages,
            functions=functions + self.functions,
            height=self.height + other.height,
        )

    def __call__(self, steps: Steps) -> Floats:
        scores, shape = np.empty((self.height, len(steps.each))), self.lookups.shape
        for function, row in self.functions:
            own = function(steps).reshape(-1, len(steps.each))
            scores[row : row + len(own)] = own
        if self.stages and self.lookups.reads_documents:
            for step, column in zip(steps.each, scores.T, strict=True):
                score_many(self._calls, shape, *_packed([step]), own := column[:, None].copy())
                column[:] = own[:, 0]
        elif self.stages:
            score_many(self._calls, shape, *_packed(steps.each), scores)
        return scores[: self.width].ravel()

    def on(self, batch: Batch, scores: Floats | None = None) -> Floats:
        """The table of scores of a program of stages, for steps that have been looked up."""
        scores = np.empty((self.height, batch.found.shape[1])) if scores is None else scores
        run(calls_of(self.stages), batch, scores)
        return scores

    @cached_property
    def single(self) -> Callable[[Step], float]:
        """The score of one step. This is the commonest call, in which each microsecond shows."""
        if self.functions:
            return lambda step: float(self(Steps(self.lookups, [step]))[0])
        plan, size = (
            np.vstack([self.lookups.shape, [self.height] * 3, self._calls]),
            self.lookups.kept,
        )
        score = bind(score_one, (plan,), (b"", 0, NOTHING_KEPT))
        kept = lru_cache(_KEPT_STATES)(lambda earlier, history: np.zeros(size))

        def single(step: Step) -> float:
            earlier, history, _ = step
            own = kept(earlier, history) if size else NOTHING_KEPT
            return score(b"".join(step), len(earlier), own)

        return single

    @cached_property
    def _calls(self) -> Calls:
        return calls_of([*((stage, 0) for stage in self.lookups.stages), *self.stages])


class Stepper(NamedTuple):
    """A component with fixed parameters, as functions of steps."""

    scores: StepScorer  # a `Program` is the fastest kind
    distribution: Callable[[Next], Floats]  # the scores of the whole vocabulary


def scored(scorer: Callable[[Queries], Scorer], parameters: Floats, queries: Queries) -> Floats:
    """What a bulk scorer gives all the events."""
    return scorer(queries)(parameters, 0, len(queries.events), NO_GRADIENT)[0]


def events_of(no_events: Events, steps: Sequence[Step]) -> Events:
    """An event for each step."""
    factors = no_events.columns
    text = np.frombuffer(b"".join([part for step in steps for part in step]), np.int32)
    columns = dict(zip(factors, text.reshape(-1, len(factors)).T.copy(), strict=True))
    lengths = np.array([sum(map(len, step)) // len(step[-1]) for step in steps], np.int32)
    ends = np.cumsum(lengths, dtype=np.int32)
    places = np.arange(len(columns[WORD]), dtype=np.int32)
    document_offsets = places - (ends - lengths).repeat(lengths)
    starts_sentence = document_offsets == 0
    starts_sentence[1:] |= columns[WORD][:-1] == END_NUMBER
    offsets = places - np.maximum.accumulate(places * starts_sentence)
    return replace(
        no_events,
        columns=columns,
        offsets=offsets,
        document_offsets=document_offsets,
        rows=ends - 1,
    )


def _packed(steps: Sequence[Step]) -> tuple[Ints, Ints]:
    """The `text` and `sizes` that `batch_of` takes."""
    parts = list(chain.from_iterable(steps))
    sizes = np.fromiter(map(len, parts), _INT32, len(parts))
    return np.frombuffer(b"".join(parts), _INT32), sizes.reshape(-1, 3)
