"""A POS model on a whole text at once: all first words, then all second words, and so on.

It sums the same weights in the same order as `PosModel.tag`, so the tags are the same.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.texts import Ids, distinct, starts_of
from flmopt.factors.pos import START, WordReading
from flmopt.factors.pos_model import CONTEXT, Clue, PosModel, clues_of, own_features

Symbols = NDArray[np.int64]


class Guessed(NamedTuple):
    """Token i has `readings[ids[i]]`, and the built-in tag `names[guesses[i]]`."""

    readings: Sequence[WordReading]
    ids: Ids
    names: list[str]
    guesses: Ids
    covered: NDArray[np.bool_]  # where the model's tag replaces the guess
    lengths: Ids


class _Index:
    """The model's features of context, with a number for each word, class or tag in them."""

    def __init__(self, model: PosModel) -> None:
        numbers: defaultdict[str, int] = defaultdict(count(1).__next__)  # 0 is for all others
        found: dict[str, list[tuple[int, int]]] = {name: [(-1, -1)] for name in CONTEXT}
        for feature, row in model.rows.items():
            name, _, rest = feature.partition(" ")
            if len(CONTEXT.get(name, ())) == 1:
                found[name].append((numbers[rest], row))
            elif name in CONTEXT:  # a word may hold a space too, so each one may be the border
                place = -1
                while (place := rest.find(" ", place + 1)) >= 0:
                    key = numbers[rest[:place]] << 32 | numbers[rest[place + 1 :]]
                    found[name].append((key, row))
        self._numbers = dict(numbers)
        self._tables = {name: np.array(sorted(pairs)).T.copy() for name, pairs in found.items()}

    def symbols(self, strings: Iterable[str]) -> Symbols:
        return np.fromiter(map(self._numbers.get, strings, repeat(0)), np.int64)

    def rows(self, name: str, known: dict[str, Symbols]) -> Symbols:
        """Each token's row of weights for one feature, or -1."""
        first, *second = (known[part] for part in CONTEXT[name])
        asked = first << 32 | second[0] if second else first
        keys, rows = self._tables[name]
        places = np.searchsorted(keys, asked, "right") - 1
        return np.where(keys[places] == asked, rows[places], -1)


def tag_guessed(model: PosModel, text: Guessed) -> tuple[list[str], Ids]:
    """The tags, and each token's place among them."""
    index, names = _Index(model), [*model.tags, *text.names]
    clues, clue_ids = _clues(text)
    own, tag_symbols = _own_scores(model, clues), index.symbols(names)
    words, classes = [x.word for x in clues], [x.word_class for x in clues]
    by_clue = {
        "word": index.symbols(words),
        "word_class": index.symbols(classes),
        "letter": index.symbols([word[-1:] for word in words]),
        "ending": index.symbols([word[-2:] for word in words]),
    }
    order = np.argsort(-text.lengths, kind="stable")  # so the sentences that go on are a prefix
    starts, tags = starts_of(text.lengths)[order], text.guesses + len(model.tags)
    start, ending = (np.full(len(starts), x) for x in index.symbols([START, START[-2:]]))
    last = {"word": start, "word_class": start, "ending": ending, "tag": start}
    earlier = last
    longer = len(starts) - np.cumsum(np.bincount(text.lengths))[:-1]
    for place, size in enumerate(longer.tolist()):
        tokens = starts[:size] + place
        ids = clue_ids[tokens]
        now = {name: symbols[ids] for name, symbols in by_clue.items()}
        known = now | {f"last_{x.removeprefix('word_')}": last[x][:size] for x in last}
        known |= {f"earlier_{x}": earlier[x][:size] for x in ("word", "tag")}
        scores = own.take(ids, 0)
        for name in CONTEXT:
            scores += model.matrix.take(index.rows(name, known), 0)
        tags[tokens] = np.where(text.covered[tokens], scores.argmax(1), tags[tokens])
        last, earlier = now | {"tag": tag_symbols[tags[tokens]]}, last
    return names, tags


def _clues(text: Guessed) -> tuple[list[Clue], Ids]:
    width = len(text.names)
    used, ids = distinct(
        text.ids.astype(np.int64) * width + text.guesses, len(text.readings) * width
    )
    readings = map(text.readings.__getitem__, (used // width).tolist())
    guesses = map(text.names.__getitem__, (used % width).tolist())
    return clues_of(readings, guesses), ids


def _own_scores(model: PosModel, clues: Sequence[Clue]) -> NDArray[np.float32]:
    """For each clue and tag, the sum over the features that need no context."""
    features = chain.from_iterable(map(own_features, clues))
    rows = np.fromiter(map(model.rows.get, features, repeat(-1)), np.int32)
    scores = np.zeros((len(clues), len(model.tags)), np.float32)
    for column in rows.reshape(len(clues), -1).T if clues else ():
        scores += model.matrix.take(column, 0)
    return scores
