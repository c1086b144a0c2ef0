"""A recurrent language model in which an embedding is the sum of one row for each factor.

On the input these are the previous token's factors. On the output they are the word and the factors
that are derived from it, so a rare word shares most of its embedding with words like it.
"""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Ints
from flmopt.lm.events import ABSENT, Events, Parent
from flmopt.lm.neural.batches import Indices
from flmopt.lm.neural.settings import NetworkSettings

Memory = list[Any]  # of each layer: its state, or None for a state of zero


class Network:
    """`sizes` has the number of values of each factor, the word's first. The weights start unset.

    A factor with n values has n + 2 rows of `table`: n is `<s>`, and n + 1 is an unknown value.
    """

    def __init__(
        self, sizes: Mapping[str, int], settings: NetworkSettings, device: str = "cpu"
    ) -> None:
        settings.check_room(sizes.values())
        self.sizes, self.settings, self.device = dict(sizes), settings, device
        *firsts, rows = accumulate((size + 2 for size in sizes.values()), initial=0)
        self._first_rows = dict(zip(sizes, firsts, strict=True))
        self.table = torch.empty(rows, settings.size, device=device)
        self.bias = torch.empty(sizes[WORD], device=device)
        cell = nn.LSTM if settings.cell == "lstm" else nn.RNN
        self.layers = [  # made on no device, since PyTorch would draw from its global generator
            cell(settings.size, settings.size, device="meta").to_empty(device=device)
            for _ in range(int(settings.layers))
        ]

    @classmethod
    def of(
        cls, sizes: Mapping[str, int], settings: NetworkSettings, arrays: Any, device: str = "cpu"
    ) -> "Network":
        """A stored network. `arrays` has the names that the method `arrays` gives."""
        network = cls(sizes, settings, device)
        for name, own in network._named().items():
            stored = arrays[name]
            if stored.shape != own.shape or stored.dtype not in (np.float16, np.float32):
                raise ValueError(name)
            own.copy_(torch.tensor(stored))
            if not own.isfinite().all():
                raise ValueError(name)
        return network

    def arrays(self) -> dict[str, NDArray[Any]]:
        """The weights, as 16-bit floats where that loses nothing."""
        exact = all(torch.equal(own.half().float(), own) for own in self.weights)
        named = self._named().items()
        return {name: (own.half() if exact else own).cpu().numpy() for name, own in named}

    @property
    def cell_weights(self) -> list[Tensor]:
        return [weight for layer in self.layers for weight in layer.parameters()]

    @property
    def weights(self) -> list[Tensor]:
        return [self.table, self.bias, *(weight.data for weight in self.cell_weights)]

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    def input_rows(self, events: Events, positions: Indices) -> Ints:
        """For each position, the rows of the token before it."""
        at = replace(events, rows=positions.ravel().astype(np.int32))
        rows = [
            at.column(Parent(factor, 1), self.sizes[factor] + 1) + first
            for factor, first in self._first_rows.items()
        ]
        return np.stack(rows, axis=1)

    def output_rows(self, events: Events) -> Ints:
        """The rows of each word of the vocabulary."""
        rows = [np.arange(self.sizes[WORD], dtype=np.int32)]
        for factor, first in self._first_rows.items():
            if (values := events.classes.get(factor)) is not None:
                rows.append(np.where(values == ABSENT, self.sizes[factor] + 1, values) + first)
        return np.stack(rows, axis=1)

    def embed(self, rows: Ints) -> Tensor:
        return functional.embedding_bag(self.tensor(rows), self.table, mode="sum")

    def read(
        self,
        inputs: Tensor,
        memory: Memory | None = None,
        drop: Callable[[Tensor], Tensor] = lambda values: values,
    ) -> tuple[Tensor, Memory]:
        """The states for embeddings of shape time × stream × size, and the memory after them."""
        values, after = drop(inputs), []
        for layer, before in zip(self.layers, memory or [None] * len(self.layers), strict=True):
            values, state = layer(values, before)
            values = drop(values)
            after.append(state)
        return values, after

    def _named(self) -> dict[str, Tensor]:
        tables = torch.split(self.table, [size + 2 for size in self.sizes.values()])
        named = {"bias": self.bias} | {f"embeddings.{k}": rows for k, rows in enumerate(tables)}
        for number, layer in enumerate(self.layers):
            for name, weight in layer.named_parameters():
                named[f"cell.{name.removesuffix('0')}{number}"] = weight.data
        return {f"weights {name}": weight for name, weight in named.items()}


@contextmanager
def one_thread() -> Iterator[None]:
    """PyTorch's sums depend on its number of threads, and small networks gain little from more."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
