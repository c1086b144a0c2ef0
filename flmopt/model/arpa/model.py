"""The model of an ARPA file: word n-grams with backoff weights, as decoders hold them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Floats, Ints, kernel
from flmopt.lm import trie
from flmopt.lm.backoff.stepper import step_through
from flmopt.lm.counts import NamedArrays, StoredCounts
from flmopt.lm.events import ABSENT, Events, Numbering, Parent, Rules
from flmopt.lm.lookups import Lookups
from flmopt.lm.stages import ZEROS
from flmopt.lm.steps import Program, Stepper, Steps
from flmopt.lm.trie import Level
from flmopt.model import archive
from flmopt.model.base import LanguageModel
from flmopt.model.encoder import Encoder
from flmopt.model.frontend import Frontend
from flmopt.threads import thread_map

MAX_ORDER = 20
NEVER = -99.0  # ARPA's log probability for what cannot occur
_ROUNDING = 3e-6  # of a sum of probabilities whose logarithms have six decimals


class Grams(NamedTuple):
    """The n-grams of one order. Weights are base-10 logarithms."""

    words: Ints  # a row for each n-gram, oldest word first; <s> is one past the vocabulary
    logprobs: Floats
    backoffs: Floats


_ORDER_ARRAYS = "context starts", "contexts", "backoffs", "pair starts", "targets", "logprobs"


class _Order(NamedTuple):
    contexts: Level
    backoffs: Floats  # for each context
    pairs: Level
    logprobs: Floats  # for each pair


@dataclass(frozen=True, eq=False, repr=False)
class ArpaModel(LanguageModel):
    unigrams: Floats
    orders: tuple[_Order, ...]
    next_spelling: Ints  # for each number, that of the same word's next spelling, or ABSENT

    @classmethod
    def of(cls, numbering: Numbering, grams: Sequence[Grams], next_spelling: Ints) -> "ArpaModel":
        """Index n-grams as the engine does: contexts by their latest word first, then pairs."""
        unigrams = np.full(len(next_spelling), NEVER)
        unigrams[grams[0].words[:, 0]] = grams[0].logprobs
        return cls(Encoder(numbering), Frontend(), unigrams, tuple(_orders(grams)), next_spelling)

    @property
    def has_unknown_outside(self) -> bool:
        """Whether the other words add up to one without `<unk>`, as `write_arpa` leaves them."""
        if (unk := self.encoder.numbering.unknown(WORD)) == ABSENT:
            return False
        p = 10 ** self.unigrams[: len(self.vocabulary)]
        is_outside = abs(p.sum() - p[unk] - 1) < _ROUNDING < p[unk] / 10
        return bool(is_outside) and not any((x.pairs.values == unk).any() for x in self.orders)

    def with_unknown_inside(self) -> "ArpaModel":
        """Each context's probabilities are divided by their total, which is 1 + p(`<unk>`)."""
        odds = 10 ** self.unigrams[[self.encoder.numbering.unknown(WORD)]]
        unigrams, orders = self.unigrams - np.log10(1 + odds), []
        for contexts, backoffs, pairs, logprobs in self.orders:
            shorter = odds.repeat(np.diff(contexts.starts))
            odds = shorter * 10 ** backoffs[:-1]
            backoffs = backoffs + np.append(np.log10((1 + shorter) / (1 + odds)), 0)
            logprobs = logprobs - np.append(np.log10(1 + odds).repeat(np.diff(pairs.starts)), 0)
            orders.append(_Order(contexts, backoffs, pairs, logprobs))
        return replace(self, unigrams=unigrams, orders=tuple(orders))

    def arrays(self) -> NamedArrays:
        """For an interpolation, whose file holds its members."""
        numbering = self.encoder.numbering
        words = archive.json_array(
            {"words": numbering.values[WORD], "rules": asdict(numbering.rules)}
        )
        arrays: dict[str, Any] = {
            "words": words,
            "unigrams": self.unigrams,
            "next spelling": self.next_spelling,
        }
        for lag, (contexts, backoffs, pairs, logprobs) in enumerate(self.orders, 1):
            own = zip(_ORDER_ARRAYS, (*contexts, backoffs, *pairs, logprobs), strict=True)
            arrays |= {f"{lag} {name}": array for name, array in own}
        return arrays

    @classmethod
    def restore(cls, arrays: NamedArrays) -> "ArpaModel":
        """Raises ValueError if the arrays are not valid. Kernels do not check their indices."""
        header = archive.json_of(arrays["words"])
        numbering = Numbering(
            {WORD: tuple(map(str, header["words"]))}, Rules.from_json(header["rules"])
        )
        spellings, orders, known = arrays["next spelling"].astype(np.int32), list[_Order](), 1
        while own := archive.under(f"{len(orders) + 1} ", arrays):
            starts, words, backoffs, pair_starts, targets, logprobs = map(
                own.__getitem__, _ORDER_ARRAYS
            )
            contexts = _checked_level(starts, words, known)
            pairs = _checked_level(pair_starts, targets, known := len(words))
            orders.append(
                _Order(
                    contexts, backoffs.reshape(known + 1), pairs, logprobs.reshape(len(targets) + 1)
                )
            )
        ascending = (spellings > np.arange(len(spellings))) & (spellings < len(spellings))
        if len(spellings) < numbering.sizes[WORD] or not (ascending | (spellings == ABSENT)).all():
            raise ValueError("the spellings")
        unigrams = arrays["unigrams"].reshape(len(spellings))
        return cls(Encoder(numbering), Frontend(), unigrams, tuple(orders), spellings)

    @property
    def lookback(self) -> int:
        return len(self.orders)

    def probabilities(self, events: Events) -> Floats:
        """A word that the file has in several Unicode forms gets the best of their values."""
        target, rows = events.column(Parent(WORD, 0)), np.arange(len(events))
        logprobs = self._backed_off(events, target)
        while (has_more := self.next_spelling[target] != ABSENT).any():
            rows, target = rows[has_more], self.next_spelling[target[has_more]]
            logprobs[rows] = np.maximum(logprobs[rows], self._backed_off(events.take(rows), target))
        return 10**logprobs

    def _backed_off(self, events: Events, target: Ints) -> Floats:
        context = np.zeros(len(events), np.int32)
        logprobs = self.unigrams[target]
        for lag, order in enumerate(self.orders, 1):
            context = trie.find(*order.contexts, context, events.column(Parent(WORD, lag)))
            pair = trie.find(*order.pairs, context, target)
            logprobs = np.where(pair >= 0, order.logprobs[pair], order.backoffs[context] + logprobs)
        return logprobs

    def _stepper(self) -> tuple[Lookups, Stepper]:
        levels, rows, word = dict[tuple[Parent, ...], Level](), [], Parent(WORD, 0)
        lookups = Lookups(StoredCounts(levels, {}, {}), self.encoder.no_events)
        for lag, order in enumerate(self.orders, 1):
            context = tuple(Parent(WORD, n + 1) for n in range(lag))
            levels[context], levels[*context, word] = order.contexts, order.pairs
            rows.append((*lookups.ids(context), *lookups.ids((*context, word))))
        target, respelled = lookups.value(word), (self.next_spelling != ABSENT).any()
        by_pair = [10**own for own in (self.unigrams, *(x.logprobs for x in self.orders))]
        by_context = [np.ones(1), *(10**order.backoffs for order in self.orders)]
        path, uniform = np.eye(len(by_pair), k=-1), np.zeros(len(by_pair))
        stage = step_through([(ZEROS, target), *rows], path, by_pair, by_context, uniform)
        step = Program.of(lookups, stage)

        def scores(steps: Steps) -> Floats:
            words = np.frombuffer(b"".join([token for _, _, token in steps.each]), np.int32)
            if (self.next_spelling[words] != ABSENT).any():
                return self.probabilities(steps.events)
            return step(steps)

        return lookups, Stepper(
            scores if respelled else step, lambda after: self.probabilities(after.vocabulary.events)
        )


def _orders(grams: Sequence[Grams]) -> list[_Order]:
    """An n-gram may be a context itself, and its prefix is the context of its last word."""
    found = thread_map(lambda x: _prefix_rows(x[0].words, x[1].words), list(pairwise(grams)))
    # An order's contexts are its own n-grams, and any prefixes that were not found among them.
    paths = [
        lower.words if is_found else np.concatenate([lower.words, upper.words[:, :-1]])
        for (lower, upper), (is_found, _) in zip(pairwise(grams), found, strict=True)
    ]
    numbered = list(_latest_first(paths))

    def order(lag: int) -> _Order:
        (lower, upper), (contexts, ids) = grams[lag : lag + 2], numbered[lag]
        (is_found, rows), listed = found[lag], len(lower.words)
        prefixes = ids[rows] if is_found else ids[listed:]
        pairs, places, _ = trie.number(prefixes, len(contexts.values), upper.words[:, -1].copy())
        backoffs, logprobs = np.zeros(len(contexts.values) + 1), np.zeros(len(pairs.values) + 1)
        backoffs[ids[:listed]], logprobs[places] = lower.backoffs, upper.logprobs
        return _Order(contexts, backoffs, pairs, logprobs)

    return thread_map(order, range(len(paths)))


def _latest_first(paths: Sequence[Ints]) -> Iterator[tuple[Level, Ints]]:
    """One trie of rows of one word, two and so on: each level, and the ids of the rows it ends."""
    ids, known = np.zeros(sum(map(len, paths)), np.int32), 1
    for lag, ending in enumerate(paths):
        column = np.concatenate([path[:, -1 - lag] for path in paths[lag:]])
        level, ids, _ = trie.number(ids, known, column)
        yield level, ids[: len(ending)].copy()
        ids, known = ids[len(ending) :], len(level.values)


@kernel
def _prefix_rows(lower: Ints, upper: Ints) -> tuple[bool, Ints]:
    """Whether the prefixes of `upper` come in the order of `lower`, and then the row of each."""
    rows, row = np.empty(len(upper), np.int32), 0
    for i in range(len(upper)):
        while row < len(lower):
            differences = 0
            for column in range(lower.shape[1]):
                differences |= lower[np.uint64(row), column] ^ upper[i, column]
            if not differences:
                break
            row += 1
        if row == len(lower):
            return False, rows[:0]
        rows[i] = row
    return True, rows


def _checked_level(starts: Ints, values: Ints, prefixes: int) -> Level:
    level = Level(starts.astype(np.int32).reshape(prefixes + 1), values.astype(np.int32).ravel())
    if (np.diff(level.starts, prepend=0, append=len(values)) < 0).any() or (level.values < 0).any():
        raise ValueError("a level of the trie")
    return level
