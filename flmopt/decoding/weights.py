"""The weights of a ranking, and their file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields

import numpy as np

from flmopt.arguments import checked
from flmopt.decoding.nbest import NbestError
from flmopt.files import PathLike, parse_json, read_settings, write_json
from flmopt.kernels import Floats

FORMAT, VERSION = "flmopt-weights", 3
CORRECTIONS = (
    *("unigram", "spelling", "unknown", "repeat", "rare", "character"),
    *("shortening", "mean", "consensus"),
)
FEATURES = ("acoustic", "model", "first_pass", "word", *CORRECTIONS)

_NUMBERS = {1: 3, 2: 9, VERSION: 12}  # how many of the first fields a file of each version has
_LARGEST = 1e100


@checked
@dataclass(frozen=True)
class Weights:
    """acoustic + lm_weight · (mix · model + (1 − mix) · first pass) − word_penalty · words

    Each further weight multiplies one more feature of the hypothesis, and the product is added.
    So is the weight in `word_weights` of each of its words, in lower case and without punctuation.
    """

    lm_weight: float = 10.0
    word_penalty: float = 0.0
    mix: float = 0.5  # counts as 1 where the lists have no first-pass scores
    unigram_weight: float = 0.0  # the log probability of its known words without context
    spelling_weight: float = 0.0  # that of its unknown words' spelling, which `model` has once
    unknown_weight: float = 0.0  # the number of its unknown words
    repeat_weight: float = 0.0  # how many of those the document has had before
    rare_weight: float = 0.0  # the part of `model` that lies below 0.00001 for a word
    character_weight: float = 0.0  # the number of its characters
    shortening_weight: float = 0.0  # how many words fewer it has than the first pass's best
    mean_weight: float = 0.0  # `model` divided by the number of its words and its end
    consensus_weight: float = 0.0  # how well its words agree with those of its rivals
    word_weights: Mapping[str, float] = field(default_factory=dict, hash=False, repr=False)

    @classmethod
    def of(
        cls, by_feature: Mapping[str, float], by_word: Mapping[str, float] | None = None
    ) -> "Weights":
        """From a coefficient for each of `FEATURES`. That of `acoustic` is the unit."""
        unit = by_feature["acoustic"]
        own = {name: float(by_feature.get(name, 0) / unit) for name in FEATURES}
        language = own["model"] + own["first_pass"]
        return cls(
            language,
            0 - own["word"],
            own["model"] / language,
            **{f"{name}_weight": own[name] for name in CORRECTIONS},
            word_weights={word: float(x / unit) for word, x in (by_word or {}).items()},
        )

    def coefficients(self, has_first_pass: bool) -> Floats:
        """In the order of `FEATURES`."""
        ours = self.lm_weight * (self.mix if has_first_pass else 1)
        corrections = [getattr(self, f"{name}_weight") for name in CORRECTIONS]
        return np.array([1, ours, self.lm_weight - ours, -self.word_penalty, *corrections], float)

    def save(self, path: PathLike) -> None:
        write_json(path, {"format": FORMAT, "version": VERSION, **asdict(self)})

    @classmethod
    def read(cls, path: PathLike) -> "Weights":
        try:
            data = parse_json(read_settings(path, NbestError))
            names = [own.name for own in fields(cls)[: _NUMBERS[data["version"]]]]
            numbers = {name: float(data[name]) for name in names}
            words = data["word_weights"] if data["version"] == VERSION else {}
            words = {word: float(weight) for word, weight in words.items()}
            values = [*numbers.values(), *words.values()]
            if data["format"] == FORMAT and (np.abs(values) < _LARGEST).all():
                return cls(**numbers, word_weights=words)
        except (ValueError, LookupError, TypeError, OverflowError, AttributeError):
            pass
        raise NbestError(
            f"{path}: not a weights file of format version 1 to {VERSION}. Write one with --tune."
        )
