"""What a user asks of a network, and what must hold before one is built."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, Literal, NamedTuple, TypedDict

from flmopt.errors import ModelError

CELLS = ("lstm", "rnn")
DEVICES = ("auto", "cpu", "cuda")
MAX_SIZE, MAX_LAYERS, MAX_BATCH = 4096, 8, 20_000
MAX_PARAMETERS = 500_000_000
MAX_REACH = 5000  # of the context and of the cache, in tokens
RNN_RATE = 0.002

# How the defaults follow the training text's tokens. The class's defaults suit _USUAL_TOKENS.
_USUAL_TOKENS, _USUAL_EPOCHS = 235_000, 7
_EPOCHS_POWER, _DECAY_POWER = 0.35, 0.65  # of the usual tokens over the text's
_MOST_EPOCHS, _MOST_DECAY = 12, 1.5
_MOST_TOKENS = 5_000_000  # that a network learns from, in all its epochs together
_BY_TOKENS: dict[float, dict[str, Any]] = {
    20_000: {"size": 64, "batch": 256},
    400_000: {},
    700_000: {"size": 192, "dropout": 0.15, "rate": 0.005},
    math.inf: {"size": 256, "dropout": 0.1, "rate": 0.004, "batch": 1024, "sample": 400},
}


@dataclass(frozen=True)
class NetworkSettings:
    """docs/methods.md explains each. `for_text` fits them to the size of a text."""

    cell: str = "lstm"
    size: int = 128
    layers: int = 1
    dropout: float = 0.2
    word_dropout: float = 0.1
    weight_decay: float = 0.3
    rate: float = 0.006
    batch: int = 512  # tokens
    sample: int = 256  # words in a training step's softmax, besides its targets
    epochs: float = _USUAL_EPOCHS
    patience: int = 3
    seed: int = 0
    context: int = 0  # tokens of the document that are read before a sentence
    cache: int = 0  # tokens in the cache of similar states

    @classmethod
    def for_text(cls, tokens: int, **given: Any) -> "NetworkSettings":
        """The settings for a text of this size. One that is missing or None gets its default.

        More text takes a larger network, less regularisation and fewer epochs.
        """
        tokens = max(tokens, 1)
        defaults: dict[str, Any] = next(row for most, row in _BY_TOKENS.items() if tokens <= most)
        scale = _USUAL_TOKENS / tokens
        epochs = min(_USUAL_EPOCHS * scale**_EPOCHS_POWER, _MOST_EPOCHS, _MOST_TOKENS / tokens)
        decay = min(cls.weight_decay * scale**_DECAY_POWER, _MOST_DECAY)
        defaults = defaults | {"epochs": _two_digits(epochs), "weight_decay": _two_digits(decay)}
        if given.get("cell") == "rnn":  # which fails at the LSTM's rate
            defaults["rate"] = RNN_RATE
        return cls(**defaults | {name: x for name, x in given.items() if x is not None})

    def __post_init__(self) -> None:
        for valid, remedy in (
            (self.cell in CELLS, "The cell must be lstm or rnn."),
            (1 <= self.size <= MAX_SIZE, f"The size must be 1 to {MAX_SIZE}."),
            (1 <= self.layers <= MAX_LAYERS, f"There must be 1 to {MAX_LAYERS} layers."),
            (0 <= self.dropout < 1 and 0 <= self.word_dropout < 1, "Dropout must be 0 to below 1."),
            (0 < self.rate <= 1, "The learning rate must be above 0 and at most 1."),
            (0 <= self.weight_decay <= 10, "The weight decay must be 0 to 10."),
            (1 <= self.batch <= MAX_BATCH, f"A batch must have 1 to {MAX_BATCH} tokens."),
            (self.sample >= 1, "The sample must have 1 or more words."),
            (0 < self.epochs <= 10**6, "The epochs must be above 0 and at most a million."),
            (self.patience >= 1, "The patience must be 1 or more."),
            (
                0 <= self.context <= MAX_REACH and 0 <= self.cache <= MAX_REACH,
                f"The context and the cache must have 0 to {MAX_REACH} tokens.",
            ),
            (0 <= self.seed < 2**63, "The seed must be 0 or more, and below 2**63."),
        ):
            if not valid:
                raise ModelError(remedy)

    def parameters(self, sizes: Iterable[int]) -> int:
        """About how many weights there are. `sizes` are the numbers of values of the factors."""
        return self.size * (sum(sizes) + 8 * self.layers * self.size)

    def check_room(self, sizes: Iterable[int]) -> None:
        if self.parameters(sizes) > MAX_PARAMETERS:
            raise ModelError(
                f"The network is past the limit of {MAX_PARAMETERS:,} parameters. Lower --size, "
                "or give a smaller --vocab."
            )


class NetworkOptions(TypedDict, total=False):
    """The settings as keywords of `train_network`. None, the default, is chosen by `for_text`."""

    cell: Literal["lstm", "rnn"] | None
    size: int | None
    layers: int | None
    dropout: float | None
    word_dropout: float | None
    weight_decay: float | None
    rate: float | None
    batch: int | None
    sample: int | None
    epochs: float | None
    patience: int | None
    seed: int | None
    context: int | None
    cache: int | None


def _two_digits(value: float) -> float:
    return float(f"{value:.2g}")


class Epoch(NamedTuple):
    number: int
    dev_ppl: float
    seconds: float  # since the first epoch began


def require_torch() -> None:
    if find_spec("torch") is None:
        raise ModelError(
            "Neural models need PyTorch. In flmopt's source folder, run: pip install '.[lstm]'"
        )
