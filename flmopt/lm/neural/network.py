"""A recurrent language model whose input and output share the word embeddings."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Floats, Singles
from flmopt.lm.events import Events, Parent
from flmopt.lm.neural.batches import Batch, Sentences
from flmopt.lm.neural.sampling import Sample
from flmopt.lm.neural.settings import NetworkSettings

_LOGITS = 1 << 24  # that scoring holds at a time
_SPREAD = 0.05  # of the first embeddings


class Network(nn.Module):
    """`sizes` has the number of values of each input factor, the word's first."""

    def __init__(self, sizes: Mapping[str, int], settings: NetworkSettings) -> None:
        super().__init__()
        settings.check_room(sizes.values())
        self.sizes, self.settings = dict(sizes), settings
        self.epochs = 0  # that it has been trained for, in this process
        width, layers = settings.size, int(settings.layers)
        tables = (torch.randn(size + 2, width) * _SPREAD for size in sizes.values())
        self.embeddings = nn.ParameterList(tables)
        cell = nn.LSTM if settings.cell == "lstm" else nn.RNN
        self.cell = cell(width, width, layers, dropout=settings.dropout if layers > 1 else 0.0)
        self.bias = nn.Parameter(torch.zeros(sizes[WORD]))

    @classmethod
    def of(cls, sizes: Mapping[str, int], settings: NetworkSettings, weights: Any) -> "Network":
        """A stored network. `weights` maps the names of `arrays` to their values."""
        network = cls(sizes, settings).eval()
        for name, own in network.arrays().items():
            stored = weights[name]
            if (stored.shape, stored.dtype) != (own.shape, own.dtype):
                raise ValueError(name)
            own[:] = np.asarray_chkfinite(stored)
        return network

    def arrays(self) -> dict[str, Singles]:
        """Views of the weights, which must be on the CPU."""
        return {f"weights {name}": tensor.numpy() for name, tensor in self.state_dict().items()}

    def tensor(self, array: NDArray[Any]) -> Tensor:
        return torch.from_numpy(array).to(self.bias.device, non_blocking=True)

    def forward(self, batch: Batch) -> Tensor:
        """The state before each of the batch's rows."""
        first, *others = map(functional.embedding, self.tensor(batch.inputs), self.embeddings)
        states = self.cell(self._drop(sum(others, first)))[0]
        return self._drop(states.flatten(0, 1).index_select(0, self.tensor(batch.places)))

    def logits(self, states: Tensor, sample: Sample | None = None) -> Tensor:
        if sample is None:
            return functional.linear(states, self.embeddings[0][: len(self.bias)], self.bias)
        words = self.tensor(sample.words)
        bias = self.bias.index_select(0, words) + self.tensor(sample.log_weights)
        return functional.linear(states, self.embeddings[0].index_select(0, words), bias)

    @torch.no_grad()
    def probabilities(self, events: Events) -> Floats:
        """Events at one position share a softmax, so a whole distribution costs one."""
        targets = events.column(Parent(WORD, 0)).astype(np.int64)
        order, logprobs = np.argsort(events.rows), np.empty(len(events))
        counts = np.bincount(events.rows)
        firsts = np.cumsum(counts) - counts
        tokens = min(_LOGITS // len(self.bias) + 1, 4000)
        for batch in Sentences(events, list(self.sizes)).batches(tokens):
            table = self.logits(self(batch)).log_softmax(1)
            asked = counts[batch.rows]
            lines = np.repeat(np.arange(len(asked)), asked)
            shifts = firsts[batch.rows] - (np.cumsum(asked) - asked)
            chosen = order[shifts[lines] + np.arange(len(lines))]
            logprobs[chosen] = table[self.tensor(lines), self.tensor(targets[chosen])].cpu().numpy()
        return np.exp(logprobs)

    def _drop(self, values: Tensor) -> Tensor:
        return functional.dropout(values, self.settings.dropout, self.training)
