"""Steps: events that each bring their own history, as a decoder asks for them.

Bulk scoring prepares each table for the events of a text. A step cannot afford that. So a stepper
prepares all contexts of its tables once, and a step only looks up their ids.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from flmopt.corpus.corpus import TRAIN, WORD
from flmopt.errors import ModelError
from flmopt.kernels import Floats, Ints, bind, kernel
from flmopt.lm import trie
from flmopt.lm.counts import Counts, Pattern, text_of
from flmopt.lm.document import Scanner
from flmopt.lm.events import ABSENT, END_NUMBER, MAX_LAG, TRIGGER, TRIGGERS, Events, Parent
from flmopt.lm.queries import Queries
from flmopt.lm.tuning import NO_GRADIENT, Scorer

ZEROS, PLACES = range(2)  # the first rows of `Steps.found`: 0, and the place in the sentence
# What `bind` takes as examples of the arrays of `Steps`.
TEXT, LENGTHS, FOUND = np.frombuffer(b"", np.int32), np.zeros(0, np.int32), np.zeros((0, 0), "i4")
_MEMO_BYTES = 200 << 20
_INT32 = np.dtype(np.int32)

# The earlier sentences, the sentence so far, and the next token. A token has an int32 per factor.
Step = tuple[bytes, bytes, bytes]


class Lookups:
    """What the steppers of a model need to know of each step, each in a row of `Steps.found`.

    Steppers that ask for the same share a row. They ask before the first step.
    """

    def __init__(self, counts: Counts, no_events: Events) -> None:
        """`no_events` has the model's factors, in the order in which a token has them."""
        self.queries = Queries(counts, no_events, _MEMO_BYTES)
        self.factors = list(no_events.columns)
        self._values: dict[tuple[Parent, int], int] = {}
        self._ids: dict[tuple[Pattern, int], tuple[int, int, int]] = {}

    def value(self, parent: Parent, trigger: int = 0) -> int:
        """The row with each step's value of a parent."""
        key = parent, trigger if parent.factor == TRIGGER else 0
        return self._values.setdefault(key, self._rows)

    def ids(self, pattern: Pattern) -> list[int]:
        """The row with each step's id in a pattern, or a row for each trigger."""
        return [self._id(pattern, n) for n in range(TRIGGERS if _has_trigger(pattern) else 1)]

    @cached_property
    def find(self) -> Callable[[Ints, Ints], Ints]:
        """From the `text` and `lengths` of some steps to their `found`."""
        events, counts = self.queries.events, self.queries.counts
        wanted, sizes = [], np.array([events.sizes[factor] for factor in self.factors], np.int32)
        for ((factor, lag), trigger), row in self._values.items():
            nth, begin = trigger if factor == TRIGGER else -1, events.sizes[factor]
            before = begin if events.virtual_begin else ABSENT
            wanted.append((row, self.factors.index(factor), lag, nth, begin, before))
        fixed = np.array(wanted, np.int32).reshape(-1, 6), self._rows, sizes
        read = bind(_read_values, fixed, (TEXT, LENGTHS))
        if not self._ids:
            return read
        searches = [(pattern, rows) for (pattern, _), rows in self._ids.items()]
        descend = bind(trie.descend, (trie.forest_of(searches, counts.level),), (FOUND,))

        def find(text: Ints, lengths: Ints) -> Ints:
            descend(found := read(text, lengths))
            return found

        return find

    @cached_property
    def class_tokens(self) -> list[bytes]:
        """Token k has value k of each class that is asked for, or the last one."""
        sizes = self.queries.events.sizes
        asked = [sizes[factor] for (factor, lag), _ in self._values if not lag and factor != WORD]
        last = [sizes[factor] - 1 for factor in self.factors]
        tokens = np.minimum.outer(np.arange(max(asked, default=1)), last).astype(np.int32)
        return [token.tobytes() for token in tokens]

    @property
    def _rows(self) -> int:
        return PLACES + 1 + len(self._values) + len(self._ids)

    def _id(self, pattern: Pattern, trigger: int) -> int:
        if not pattern or (len(pattern) == 1 and text_of(pattern) != TRAIN):
            return ZEROS
        key = pattern, trigger if _has_trigger(pattern) else 0
        if key not in self._ids:
            prefix, value = self._id(pattern[:-1], trigger), self.value(pattern[-1], trigger)
            self._ids[key] = self._rows, prefix, value
        return self._ids[key][0]


class Steps:
    """Some steps whose targets are in the vocabulary."""

    def __init__(self, lookups: Lookups, steps: Sequence[Step]) -> None:
        self._lookups, self._steps = lookups, steps
        if len(steps) == 1:  # the commonest call, in which each microsecond shows
            text = steps[0][1] + steps[0][2]
            self.lengths = _single_length(len(text))
        else:
            text = b"".join(sentences := [history + token for _, history, token in steps])
            self.lengths = np.fromiter(map(len, sentences), _INT32, len(steps)) >> 2
        self.text = np.frombuffer(text, _INT32)  # each sentence with its target
        self.found = lookups.find(self.text, self.lengths)

    @cached_property
    def events(self) -> Events:
        return events_of(self._lookups.queries.events, self._steps)

    @cached_property
    def queries(self) -> Queries:
        """The steps as bulk scorers take them."""
        return self.queries_of(self.events)

    @cached_property
    def scanner(self) -> Scanner:
        return Scanner(self.events)

    def queries_of(self, events: Events) -> Queries:
        return Queries(self._lookups.queries.counts, events, _MEMO_BYTES)


class Next(Steps):
    """A single step whose target is open, for a distribution."""

    def __init__(self, lookups: Lookups, step: Step, child: str) -> None:
        """Its own steps have the targets `lookups.class_tokens`."""
        super().__init__(lookups, [(*step[:2], token) for token in lookups.class_tokens])
        self._step, self._child = step, child

    @cached_property
    def event(self) -> Events:
        return events_of(self._lookups.queries.events, [self._step])

    @cached_property
    def events(self) -> Events:
        text = np.frombuffer(b"".join(self._lookups.class_tokens), np.int32)
        tokens = text.reshape(-1, len(self._lookups.factors))
        targets = dict(zip(self._lookups.factors, tokens.T.copy(), strict=True))
        return replace(self.event, rows=self.event.rows.repeat(len(tokens)), targets=targets)

    @cached_property
    def vocabulary(self) -> Queries:
        """An event for each value of the vocabulary."""
        return self.asking(np.arange(self.event.sizes[self._child], dtype=np.int32))

    def steps_to(self, words: Ints) -> Steps:
        """A step for each of a few words, with no other factor of the target."""
        tokens = np.zeros((len(words), len(self._lookups.factors)), np.int32)
        tokens[:, self._lookups.factors.index(WORD)] = words
        return Steps(self._lookups, [(*self._step[:2], token.tobytes()) for token in tokens])

    def asking(self, values: Ints) -> Queries:
        chosen = np.zeros(len(values), np.intp)
        return self.queries_of(self.event.asking(self._child, chosen, values))


class Stepper(NamedTuple):
    """A component with fixed parameters, as functions of steps."""

    scores: Callable[[Steps], Floats]  # of each step's target; a cache's masses follow them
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


@lru_cache(maxsize=1024)
def _single_length(size: int) -> Ints:
    return np.array([size >> 2], np.int32)


def _has_trigger(pattern: Pattern) -> bool:
    return any(parent.factor == TRIGGER for parent in pattern)


@kernel
def _read_values(wanted: Ints, rows: int, sizes: Ints, text: Ints, lengths: Ints) -> Ints:
    """`Events.column` for steps. `wanted` has a line for each row that holds a parent's values."""
    found, stop, width = np.zeros((rows, len(lengths)), np.int32), 0, len(sizes)
    for step, length in enumerate(lengths):
        foreign = length % width
        for start in range(stop, stop + length - foreign, width):
            for k in range(width):
                foreign |= text[np.uint64(start + k)] >= sizes[k]
        if foreign:  # later kernels do not check their indices
            raise ModelError("This state is another model's. Begin with this model's `start()`.")
        stop += length
        target, place = stop - width, length // width - 1
        found[PLACES, step] = place
        for k in range(len(wanted)):
            at, lag, trigger = target + wanted[k, 1], wanted[k, 2], wanted[k, 3]
            value = ABSENT
            if trigger >= 0:
                for back in range(2, min(place, MAX_LAG) + 1):
                    trigger -= text[at - back * width] >= 0
                    if trigger < 0:
                        value = text[at - back * width]
                        break
            elif lag <= place:
                value = text[at - lag * width]
            else:
                value = wanted[k, 4] if lag == place + 1 else wanted[k, 5]
            found[wanted[k, 0], step] = value
    return found
