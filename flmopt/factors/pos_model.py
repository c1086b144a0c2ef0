"""A trained POS tagger: maximum entropy over a word, the words before it and their tags.

Each word is a sequence of its own for CRFsuite, because Viterbi decoding would look ahead.
"""

import json
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import count, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flmopt.arguments import checked
from flmopt.errors import ModelError
from flmopt.factors.pos import START, WordReading
from flmopt.files import PathLike, parse_json, read_blocks, write_text

FORMAT, VERSION = "flmopt-pos", 2
MAX_TAGS = 200
MAX_WEIGHTS = 100_000_000  # features times tags
MAX_BYTES = 400_000_000
_MAX_WEIGHT = 1e6  # a larger one shows a damaged file
_LEAST_WEIGHT = 0.01  # a smaller one is dropped after training
_TRAINING = {"c1": 0.02, "c2": 0.3, "max_iterations": 80}

# The features that look at the words and tags before a word, each with what it is made of.
CONTEXT = {
    "t1": ("last_tag",),
    "t2": ("earlier_tag", "last_tag"),
    "w1": ("last_word",),
    "w2": ("earlier_word",),
    "s1s": ("last_ending", "word_class"),
    "t1w": ("last_tag", "word"),
    "t1k": ("last_tag", "word_class"),
    "t1s": ("last_tag", "letter"),
    "k1k": ("last_class", "word_class"),
    "w1w": ("last_word", "word"),
}
_TEMPLATES = [" ".join([name, *(f"{{{x}}}" for x in parts)]) for name, parts in CONTEXT.items()]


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


def clues_of(readings: Iterable[WordReading], guesses: Iterable[str]) -> list[Clue]:
    pairs = zip(readings, guesses, strict=True)
    return [Clue(reading.word, reading.word_class, guess) for reading, guess in pairs]


class PosModel:
    """It tags the words of the `languages` of its training, or all words if it names none."""

    @checked
    def __init__(
        self,
        tags: Sequence[str],
        weights: Mapping[str, Mapping[str, float]],
        languages: Iterable[str] = (),
        version: int = VERSION,
    ) -> None:
        self.languages, self.version = tuple(map(str, languages)), version
        if not 0 < len(tags) <= MAX_TAGS or len(tags) * len(weights) > MAX_WEIGHTS:
            raise ValueError(f"the limits are {MAX_TAGS} tags and {MAX_WEIGHTS:,} weights")
        if " ".join(tags).split() != list(tags):
            raise ValueError("a tag is empty or has a space")
        self.tags, self.weights = list(tags), weights
        self.rows = {feature: row for row, feature in enumerate(weights)}
        self.matrix = np.zeros((len(weights) + 1, len(tags)), np.float32)  # the last for no feature
        columns = {tag: column for column, tag in enumerate(tags)}
        for row, by_tag in enumerate(weights.values()):
            for tag, weight in by_tag.items():
                if not abs(weight) < _MAX_WEIGHT:
                    raise ValueError(f"a weight is {weight}")
                self.matrix[row, columns[tag]] = weight

    def __repr__(self) -> str:
        return (
            f"<PosModel of {len(self.tags)} tags, for {', '.join(self.languages) or 'all words'}>"
        )

    @classmethod
    def fit(
        cls, sentences: Iterable[tuple[Sequence[Clue], Sequence[str]]], languages: Iterable[str]
    ) -> "PosModel":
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
            if abs(weight) >= _LEAST_WEIGHT:
                weights[names[int(feature)]][tags[int(label)]] = round(weight, 2)
        return cls(tags, dict(weights), languages)

    def tag(
        self, clues: Iterable[Clue], covered: Iterable[bool], history: History
    ) -> tuple[list[str], History]:
        """Each word's tag, and the history after them. A word not `covered` keeps its guess."""
        tags = []
        for clue, is_covered in zip(clues, covered, strict=True):
            tag = clue.guess
            if is_covered:
                rows = list(map(self.rows.get, _features(clue, history), repeat(-1)))
                tag = self.tags[self.matrix.take(rows, 0).sum(0).argmax()]
            tags.append(tag)
            history = history.after(clue, tag)
        return tags, history

    def to_json(self) -> dict[str, Any]:
        data = {"format": FORMAT, "version": self.version, "tags": self.tags}
        return data | {"languages": list(self.languages), "weights": self.weights}

    @classmethod
    def from_json(cls, data: Any, name: str = "The POS model") -> "PosModel":
        try:
            if data["format"] != FORMAT:
                raise ValueError(f"its format is not {FORMAT}")
            if data["version"] not in (1, VERSION):
                raise ModelError(f"{name}: has format version {data['version']}. Upgrade flmopt.")
            return cls(data["tags"], data["weights"], data.get("languages", ()), data["version"])
        except (AttributeError, KeyError, TypeError, ValueError) as cause:
            raise _damaged(name, cause) from None

    @checked
    def save(self, path: PathLike) -> None:
        write_text(path, [json.dumps(self.to_json(), ensure_ascii=False, indent=0), "\n"])

    @classmethod
    @checked
    def load(cls, path: PathLike) -> "PosModel":
        try:
            blocks = read_blocks(path, ModelError, limit=MAX_BYTES)
            return cls.from_json(parse_json("".join(block for _, block in blocks)), str(path))
        except ValueError as cause:
            raise _damaged(str(path), cause) from None


def _damaged(name: str, cause: Exception) -> ModelError:
    return ModelError(f"{name}: not a POS model ({cause}). Train one with `flmopt tagger`.")


def _features(clue: Clue, history: History) -> list[str]:
    """In the order in which their weights are summed, which decides between equal scores."""
    known = clue._asdict() | history._asdict()
    known |= {"letter": clue.word[-1:], "last_ending": history.last_word[-2:]}
    return own_features(clue) + [template.format_map(known) for template in _TEMPLATES]


def own_features(clue: Clue) -> list[str]:
    word, word_class, guess = clue
    return [
        "bias", f"w {word}", f"k {word_class}", f"g {guess}",
        f"s1 {word[-1:]}", f"s2 {word[-2:]}", f"s3 {word[-3:]}", f"s4 {word[-4:]}",
        f"p1 {word[:1]}", f"p2 {word[:2]}", f"p3 {word[:3]}", f"n {min(len(word), 9)}",
    ]  # fmt: skip
