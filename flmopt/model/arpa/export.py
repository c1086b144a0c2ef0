"""Any word model as an ARPA file.

Each listed n-gram gets the model's own probability, asked with the earlier words unknown and each
word's usual tags. Backoff weights then normalise every context. A chain of word n-grams comes out
exactly. Other models also know much about n-grams that training never saw, so the likeliest of
those are listed too.
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import WORD, Column, Corpus
from flmopt.errors import ModelError
from flmopt.files import PathLike
from flmopt.kernels import Floats, Ints
from flmopt.lm import trie
from flmopt.lm.counts import tuples
from flmopt.lm.events import ABSENT, Events, Parent
from flmopt.model.arpa.file import write_grams
from flmopt.model.arpa.model import MAX_ORDER, NEVER, Grams
from flmopt.model.base import LanguageModel
from flmopt.model.model import Model

_TRIED = 8  # unseen n-grams tried for each seen one
_ADDED = 2  # and the most that are listed for each seen one


def write_arpa(model: LanguageModel, path: PathLike, order: int | None = None) -> None:
    """`order` defaults to that of a word n-gram chain, and otherwise to three."""
    if not (isinstance(model, Model) and model.only_counts):
        raise ModelError("Only a count model can be exported. Give a model.npz of a search.")
    model.require_words("be written as ARPA")
    exact, size = model.spec.ngram_order, len(model.vocabulary)
    order = (exact or 3) if order is None else order
    if not 1 <= order <= MAX_ORDER:
        raise ModelError(f"The order must be 1 to {MAX_ORDER}.")
    asker = _Asker(model)
    words = np.arange(size + 1, dtype=np.int32)[:, None]
    grams = [Grams(words, np.append(_log(asker.ask(words[:-1])), NEVER), np.zeros(size + 1))]
    for seen in _seen(model, min(order, exact or order))[1:]:
        grams[-1:] = _next_order(asker, grams, seen, widen=not exact)
    write_grams(path, model.vocabulary, grams)


class _Asker:
    """Turns n-grams into the model's events."""

    def __init__(self, model: Model) -> None:
        self.model = model
        words = model.vocabulary[1:]
        ids = np.arange(len(words), dtype=np.int32)
        alone = Corpus({WORD: Column.of(words, ids)}, np.ones(len(words), np.int32))
        self._events = model.encoder.encode(
            replace(model.frontend, cleaning=None).prepare(alone, True)
        )
        # Each factor's value for </s>, each word, and an unknown word.
        self._by_word: Mapping[str, Ints] = {
            factor: np.concatenate([[0], column[::2], [ABSENT]]).astype(np.int32)
            for factor, column in self._events.columns.items()
        }
        self._reach = max(parent.lag for table in model.spec.tables for parent in table.pattern)

    def ask(self, grams: Ints) -> Floats:
        step = 1_000_000  # bounds the memory
        parts = (self._events_of(grams[low : low + step]) for low in range(0, len(grams), step))
        return np.concatenate([np.empty(0), *map(self.model.probabilities, parts)])

    def _events_of(self, grams: Ints) -> Events:
        """Each distinct context is written out once, after enough unknown words to hide <s>."""
        begin = len(self.model.vocabulary)
        is_new = np.append(True, np.diff(grams[:, :-1], axis=0).any(axis=1))
        width = max(self._reach + 1, grams.shape[1])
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


def _seen(model: Model, order: int) -> list[Ints]:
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
    return [rows for n, rows in enumerate(seen) if len(rows) or n < 2]


def _next_order(asker: _Asker, grams: list[Grams], seen: Ints, widen: bool) -> list[Grams]:
    """The last of `grams` with its backoff weights, and the next order."""
    contexts = grams[-1].words
    rows = seen
    if widen:  # a context is judged common by the number of words seen after it
        followers = np.bincount(_positions(contexts, seen[:, :-1])[0], None, len(contexts))
        tries = _TRIED * (followers if len(seen) else np.full(len(contexts), 5))
        rows = _unique(np.concatenate([seen, _candidates(grams, tries)]))
    owner, shorter = _positions(contexts, rows[:, :-1], rows[:, 1:])
    p, below = asker.ask(rows), 10 ** grams[-1].logprobs[shorter]
    if widen:  # keep the unseen n-grams that backoff would get most wrong
        q = below * _backoffs(owner, p, below, len(contexts))[owner]
        loss = followers[owner] * (p * np.log(p / q) - p + q)
        loss[_positions(rows, seen)[0]] = np.inf
        kept = np.sort(np.argsort(-loss, kind="stable")[: len(seen) * (1 + _ADDED)])
        rows, owner, p, below = rows[kept], owner[kept], p[kept], below[kept]
    backoffs = _log(_backoffs(owner, p, below, len(contexts)))
    return [grams[-1]._replace(backoffs=backoffs), Grams(rows, _log(p), np.zeros(len(rows)))]


def _backoffs(owner: Ints, p: Floats, below: Floats, contexts: int) -> Floats:
    left, left_below = (1 - np.bincount(owner, x, contexts) for x in (p, below))
    return np.where(left_below > 1e-12, np.maximum(left, 0) / np.maximum(left_below, 1e-12), 1.0)


def _candidates(grams: list[Grams], wanted: NDArray[np.intp]) -> Ints:
    """After each context, the likeliest words of the order below, up to `wanted`."""
    words, logprobs, _ = grams[-1]
    if len(grams) == 1:
        first, available = np.zeros(len(words), np.intp), np.full(len(words), len(words) - 1)
        ranked = np.argsort(-logprobs, kind="stable")
    else:
        owner, shorter = _positions(grams[-2].words, words[:, :-1], words[:, 1:])
        ranked, sizes = (
            np.lexsort((-logprobs, owner)),
            np.bincount(owner, None, len(grams[-2].words)),
        )
        first, available = (np.cumsum(sizes) - sizes)[shorter], sizes[shorter]
    counts = np.minimum(wanted, available).astype(np.intp) * (words[:, -1] != 0)
    context = np.repeat(np.arange(len(words)), counts)
    rank = np.arange(len(context)) - (np.cumsum(counts) - counts)[context]
    return np.column_stack([words[context], words[ranked[first[context] + rank], -1]])


def _index(rows: Ints) -> tuple[list[trie.Level], Ints]:
    """The trie of some rows, and one of them for each distinct row in sorted order."""
    levels, ids, example = [], np.zeros(len(rows), np.int32), np.zeros(1, np.int32)
    for column in np.ascontiguousarray(rows.T):
        level, ids, example = trie.number(ids, len(example), column)
        levels.append(level)
    return levels, example


def _unique(rows: Ints) -> Ints:
    return rows[_index(rows)[1]]


def _positions(table: Ints, *asked: Ints) -> list[Ints]:
    """Where rows stand in a sorted table that has them all."""
    found = [np.zeros(len(rows), np.int32) for rows in asked]
    for i, level in enumerate(_index(table)[0]):
        found = [
            trie.find(*level, x, rows[:, i].copy()) for x, rows in zip(found, asked, strict=True)
        ]
    return found


def _log(p: Floats) -> Floats:
    return np.asarray(np.log10(np.maximum(p, 10**NEVER)))
