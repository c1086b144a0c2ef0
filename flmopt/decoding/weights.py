"""The weights of a ranking, and their file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields

import numpy as np

from flmopt.decoding.nbest import NbestError
from flmopt.files import PathLike, parse_json, read_settings, write_json
from flmopt.kernels import Floats

FORMAT, VERSION = "flmopt-weights", 2
CORRECTIONS = ("unigram", "spelling", "unknown", "repeat", "rare", "character")
FEATURES = ("acoustic", "model", "first_pass", "word", *CORRECTIONS)

_IN_VERSION_1 = 3  # of the fields
_LARGEST = 1e100


@dataclass(frozen=True)
class Weights:
    """acoustic + lm_weight · (mix · model + (1 − mix) · first pass) − word_penalty · words

    Each further weight multiplies one more feature of the hypothesis, and the product is added.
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

    @classmethod
    def of(cls, by_feature: Mapping[str, float]) -> "Weights":
        """From a coefficient for each of `FEATURES`. That of `acoustic` is the unit."""
        own = {name: float(by_feature.get(name, 0) / by_feature["acoustic"]) for name in FEATURES}
        language = own["model"] + own["first_pass"]
        corrections = (own[name] for name in CORRECTIONS)
        return cls(language, 0 - own["word"], own["model"] / language, *corrections)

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
            wanted = {1: fields(cls)[:_IN_VERSION_1], VERSION: fields(cls)}[data["version"]]
            values = [float(data[field.name]) for field in wanted]
            if data["format"] == FORMAT and (np.abs(values) < _LARGEST).all():
                return cls(*values)
        except (ValueError, LookupError, TypeError, OverflowError):
            pass
        raise NbestError(
            f"{path}: not a weights file of format version 1 to {VERSION}. Write one with --tune."
        )
