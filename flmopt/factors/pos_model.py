"""A trained POS tagger: maximum entropy over a word, the words before it and their tags.

Each word is a sequence of its own for CRFsuite, because Viterbi decoding would look ahead.
"""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flmopt.errors import ModelError
from flmopt.factors.pos import START
from flmopt.files import PathLike, parse_json, read_blocks, write_text

FORMAT, VERSION = "flmopt-pos", 1
MAX_TAGS = 200
MAX_WEIGHTS = 100_000_000  # features times tags
MAX_BYTES = 400_000_000
_TRAINING = {"c1": 0.02, "c2": 0.3, "max_iterations": 80}


class Clue(NamedTuple):
    """A word, and the class and tag that the built-in tagger gives it."""

    word: str
    word_class: str
    guess: str


class History(NamedTuple):
    """What the features know of the last word and of the one before it."""

    last_word: str = START
    last_class: str = START
    last_tag: str = START
    earlier_word: str = START
    earlier_tag: str = START

    def after(self, clue: Clue, tag: str) -> "History":
        return History(clue.word, clue.word_class, tag, self.last_word, self.last_tag)


class PosModel:
    def __init__(self, tags: Sequence[str], weights: Mapping[str, Mapping[str, float]]) -> None:
        if not 0 < len(tags) <= MAX_TAGS or len(tags) * len(weights) > MAX_WEIGHTS:
            raise ValueError(f"the limits are {MAX_TAGS} tags and {MAX_WEIGHTS:,} weights")
        if " ".join(tags).split() != list(tags):
            raise ValueError("a tag is empty or has a space")
        self.tags, self.weights = list(tags), weights
        self._rows = {feature: row for row, feature in enumerate(weights)}
        self._matrix = np.zeros((len(weights), len(tags)), np.float32)
        columns = {tag: column for column, tag in enumerate(tags)}
        for row, by_tag in enumerate(weights.values()):
            for tag, weight in by_tag.items():
                if not abs(weight) < 1e6:
                    raise ValueError(f"a weight is {weight}")
                self._matrix[row, columns[tag]] = weight

    @classmethod
    def fit(cls, sentences: Iterable[tuple[Sequence[Clue], Sequence[str]]]) -> "PosModel":
        import pycrfsuite

        # CRFsuite gives its weights back as text, so it sees only numbers.
        features: defaultdict[str, int] = defaultdict(count().__next__)
        labels: defaultdict[str, int] = defaultdict(count().__next__)
        trainer = pycrfsuite.Trainer("lbfgs", _TRAINING, verbose=False)
        for clues, tags in sentences:
            history = History()
            for clue, tag in zip(clues, tags, strict=True):
                numbers = [str(features[name]) for name in _features(clue, history)]
                trainer.append([numbers], [str(labels[tag])])
                history = history.after(clue, tag)
        with tempfile.TemporaryDirectory() as folder:
            trainer.train(path := str(Path(folder, "model")))
            with pycrfsuite.Tagger().open(path) as trained:
                learnt = trained.info().state_features
        names, tags = list(features), list(labels)
        weights: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for (feature, label), weight in learnt.items():
            if abs(weight) >= 0.01:
                weights[names[int(feature)]][tags[int(label)]] = round(weight, 2)
        return cls(tags, dict(weights))

    def tag(self, clues: Iterable[Clue], history: History) -> tuple[list[str], History]:
        """The tag of each word, and the history after them."""
        tags = []
        for clue in clues:
            rows = [row for row in map(self._rows.get, _features(clue, history)) if row is not None]
            tag = self.tags[self._matrix.take(rows, 0).sum(0).argmax()]
            tags.append(tag)
            history = history.after(clue, tag)
        return tags, history

    def to_json(self) -> dict[str, Any]:
        return {"format": FORMAT, "version": VERSION, "tags": self.tags, "weights": self.weights}

    @classmethod
    def from_json(cls, data: Any, name: str = "The POS model") -> "PosModel":
        try:
            if data["format"] != FORMAT:
                raise ValueError(f"its format is not {FORMAT}")
            if data["version"] != VERSION:
                raise ModelError(f"{name}: has format version {data['version']}. Upgrade flmopt.")
            return cls(data["tags"], data["weights"])
        except (AttributeError, KeyError, TypeError, ValueError) as cause:
            raise _damaged(name, cause) from None

    def save(self, path: PathLike) -> None:
        write_text(path, [json.dumps(self.to_json(), ensure_ascii=False, indent=0), "\n"])

    @classmethod
    def load(cls, path: PathLike) -> "PosModel":
        try:
            blocks = read_blocks(path, ModelError, limit=MAX_BYTES)
            return cls.from_json(parse_json("".join(block for _, block in blocks)), str(path))
        except ValueError as cause:
            raise _damaged(str(path), cause) from None


def _damaged(name: str, cause: Exception) -> ModelError:
    return ModelError(f"{name}: not a POS model ({cause}). Train one with `flmopt tagger`.")


def _features(clue: Clue, history: History) -> list[str]:
    word, word_class, guess = clue
    last_word, last_class, last_tag, earlier_word, earlier_tag = history
    return [
        "bias",
        f"w {word}",
        f"k {word_class}",
        f"g {guess}",
        *[f"s{size} {word[-size:]}" for size in (1, 2, 3, 4)],
        *[f"p{size} {word[:size]}" for size in (1, 2, 3)],
        f"n {min(len(word), 9)}",
        f"t1 {last_tag}",
        f"t2 {earlier_tag} {last_tag}",
        f"w1 {last_word}",
        f"w2 {earlier_word}",
        f"s1s {last_word[-2:]} {word_class}",
        f"t1w {last_tag} {word}",
        f"t1k {last_tag} {word_class}",
        f"t1s {last_tag} {word[-1:]}",
        f"k1k {last_class} {word_class}",
        f"w1w {last_word} {word}",
    ]
