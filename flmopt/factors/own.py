"""A user's own factor inside a model: its values for the vocabulary, and perhaps its function."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from flmopt.corpus.corpus import UNKNOWN
from flmopt.corpus.word_factors import WordFunction
from flmopt.errors import ModelError


@dataclass(frozen=True, eq=False)
class OwnFactor:
    """A file holds no code, so a loaded model has only `known`.

    Any other word then has a value that training never saw, from which the model backs off.
    """

    name: str
    known: Mapping[str, str]
    function: Callable[[str], str] | None = None

    @classmethod
    def of(cls, name: str, function: Callable[[str], str], words: Iterable[str]) -> "OwnFactor":
        return cls(name, {word: function(word) for word in words}, function)

    def __call__(self, word: str) -> str:
        return self.known.get(word) or (self.function(word) if self.function else UNKNOWN)

    def with_function(self, given: Callable[[str], object]) -> "OwnFactor":
        function = WordFunction(self.name, given)
        self._require_same(function, "Give the function that the model was trained with.")
        return replace(self, function=function)

    def joined(self, other: "OwnFactor") -> "OwnFactor":
        """The factor of two models together."""
        self._require_same(other, "Train the models with one function, or with different names.")
        return OwnFactor(self.name, {**other.known, **self.known}, self.function or other.function)

    def _require_same(self, other: Callable[[str], str], remedy: str) -> None:
        for word, value in self.known.items():
            if (found := other(word)) not in (value, UNKNOWN):
                raise ModelError(
                    f"The model's {self.name} of '{word}' is '{value}', not '{found}'. {remedy}"
                )
