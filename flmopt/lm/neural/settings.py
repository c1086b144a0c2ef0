"""What a user asks of a network, and what must hold before one is built."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any, NamedTuple

from flmopt.errors import ModelError

CELLS = ("lstm", "rnn")
DEVICES = ("auto", "cpu", "cuda")
MAX_SIZE, MAX_LAYERS, MAX_BATCH = 4096, 8, 20_000
MAX_PARAMETERS = 500_000_000
RNN_DEFAULTS = {"size": 512, "dropout": 0.4, "weight_decay": 0.8, "rate": 0.006}


@dataclass(frozen=True)
class NetworkSettings:
    """The defaults are the best on All-CS's dev text. docs/lstm.md explains each."""

    cell: str = "lstm"
    size: int = 1024
    layers: int = 1
    dropout: float = 0.5
    word_dropout: float = 0.05
    weight_decay: float = 0.4
    rate: float = 0.016
    batch: int = 2000  # tokens
    epochs: int = 100
    patience: int = 3
    seed: int = 0

    @classmethod
    def of(cls, **given: Any) -> "NetworkSettings":
        """None means the cell's own default. A simple RNN fails at the LSTM's rate."""
        defaults: dict[str, Any] = RNN_DEFAULTS if given.get("cell") == "rnn" else {}
        return cls(**defaults | {name: x for name, x in given.items() if x is not None})

    def __post_init__(self) -> None:
        for valid, remedy in (
            (self.cell in CELLS, "The cell must be lstm or rnn."),
            (1 <= self.size <= MAX_SIZE, f"The size must be 1 to {MAX_SIZE}."),
            (1 <= self.layers <= MAX_LAYERS, f"There must be 1 to {MAX_LAYERS} layers."),
            (0 <= self.dropout < 1 > self.word_dropout >= 0, "Dropout must be 0 to below 1."),
            (0 < self.rate <= 1, "The learning rate must be above 0 and at most 1."),
            (0 <= self.weight_decay <= 10, "The weight decay must be 0 to 10."),
            (1 <= self.batch <= MAX_BATCH, f"A batch must have 1 to {MAX_BATCH} tokens."),
            (min(self.epochs, self.patience) >= 1, "Epochs and patience must be 1 or more."),
            (0 <= self.seed < 2**63, "The seed must be 0 or more, and below 2**63."),
        ):
            if not valid:
                raise ModelError(remedy)

    def check_room(self, sizes: Iterable[int]) -> None:
        """`sizes` are the numbers of values of the input factors."""
        if self.size * (sum(sizes) + 8 * self.layers * self.size) > MAX_PARAMETERS:
            raise ModelError(
                f"The network is past the limit of {MAX_PARAMETERS:,} parameters. Lower --size, "
                "or give a smaller --vocab."
            )


class Epoch(NamedTuple):
    number: int
    dev_ppl: float
    seconds: float  # since the first epoch began


def require_torch() -> None:
    if find_spec("torch") is None:
        raise ModelError(
            "Neural models need PyTorch. In flmopt's source folder, run: pip install '.[lstm]'"
        )
