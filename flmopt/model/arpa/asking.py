"""What a model says of word n-grams, with the earlier words unknown and each word's usual tags."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Floats, Ints
from flmopt.lm import trie
from flmopt.lm.backoff.spec import Spec
from flmopt.lm.counts import tuples
from flmopt.lm.events import ABSENT, END_NUMBER, Events, Parent
from flmopt.model.arpa.model import MAX_ORDER
from flmopt.model.base import encode_alone
from flmopt.model.model import Model
from flmopt.model.state import State
from flmopt.threads import cores, thread_map

_FEW_WORDS = 1000
_ASKED_AT_ONCE, _MOST_THREADS = 250_000, 4  # these bound the memory


class Asker:
    """Turns n-grams into the model's events."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._events = encode_alone(model, model.vocabulary[1:])
        # Each factor's value for </s>, each word, and an unknown word.
        self._by_word: Mapping[str, Ints] = {
            factor: np.concatenate([[END_NUMBER], column[::2], [ABSENT]]).astype(np.int32)
            for factor, column in self._events.columns.items()
        }
        self.reach = max(parent.lag for table in model.spec.tables for parent in table.pattern)

    @cached_property
    def is_slow(self) -> bool:
        """Whether each context needs a sum over many words, as after SRILM's `combine max`."""
        adds = all(x.is_linear for x in self.model.spec.components if isinstance(x, Spec))
        return not adds and len(self.model.vocabulary) > _FEW_WORDS

    def ask(self, grams: Ints) -> Floats:
        """The probability of each row's last word."""
        lows = range(0, len(grams), _ASKED_AT_ONCE)
        jobs = min(cores(), _MOST_THREADS) if self.model.ngram_order else 1  # a mixture has its own

        def part(low: int) -> Floats:
            return self.model.probabilities(self._events_of(grams[low : low + _ASKED_AT_ONCE]))

        return np.concatenate([np.empty(0), *thread_map(part, lows, jobs)])

    def distribution(self, word: int) -> Floats:
        """After one word, which may be <s>."""
        model = self.model
        if word == len(model.vocabulary):
            return model.distribution()
        return model.distribution(model.state_after([{WORD: model.vocabulary[word]}], self._hidden))

    @cached_property
    def _hidden(self) -> State:
        """After enough unknown words to hide <s>."""
        return self.model.state_after([{}] * (self.reach - 1))

    def _events_of(self, grams: Ints) -> Events:
        """Each distinct context is written out once, after enough unknown words to hide <s>."""
        begin = len(self.model.vocabulary)
        is_new = np.append(True, np.diff(grams[:, :-1], axis=0).any(axis=1))
        width = max(self.reach + 1, grams.shape[1])
        text = np.full((is_new.sum(), width), begin, np.int32)
        text[:, width - grams.shape[1] : -1] = grams[is_new, :-1]
        offsets = np.full(text.shape, width - 1, np.int32)
        offsets[grams[is_new, 0] == begin] = grams.shape[1] - 2
        events = replace(
            self._events,
            columns={factor: values[text.ravel()] for factor, values in self._by_word.items()},
            offsets=offsets.ravel(),
            document_offsets=np.zeros(text.size, np.int32),
            rows=np.arange(width - 1, text.size, width, dtype=np.int32),
        )
        return events.asking(WORD, np.cumsum(is_new) - 1, grams[:, -1].copy())


def seen_grams(model: Model, order: int) -> list[Ints]:
    """For each order, the sorted word n-grams that the tables hold, and all parts of them."""
    begin, found = (
        len(model.vocabulary),
        [[np.empty((0, n), np.int32)] for n in range(1, order + 1)],
    )
    for path in dict.fromkeys(table.pattern for table in model.spec.tables):
        lags = next(lag for lag in range(MAX_ORDER + 1) if lag == order or (WORD, lag) not in path)
        if lags > 1:
            columns = dict(zip(path, tuples(model.counts, path), strict=True))
            rows = np.stack([columns[Parent(WORD, lag)] for lag in reversed(range(lags))], axis=1)
            found[lags - 1].append(rows)
    seen: list[Ints] = []
    for own in reversed(found):
        rows = _unique(np.concatenate(own + [x for s in seen[:1] for x in (s[:, 1:], s[:, :-1])]))
        valid = (rows[:, 0] <= begin) & (rows[:, 1:] < begin).all(axis=1)
        seen.insert(0, rows[valid])
        if rows.shape[1] > 1:  # a row with a second <s> or an unknown word still has a valid end
            found[rows.shape[1] - 2].append(rows[~valid, 1:])
    return seen


def _unique(rows: Ints) -> Ints:
    """The distinct rows, in sorted order."""
    ids, example = np.zeros(len(rows), np.int32), np.zeros(1, np.int32)
    for column in np.ascontiguousarray(rows.T):
        _, ids, example = trie.number(ids, len(example), column)
    return rows[example]
