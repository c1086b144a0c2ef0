"""Updating a network's weights. A step touches only the rows of the table that its batch used.

The cell learns by AdamW. The table and the bias learn by RMSprop, with one scale for each row. The
classes of `torch.optim` have no sparse update with weight decay, and take seconds to import.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from flmopt.kernels import Ints
from flmopt.lm.neural.network import Network
from flmopt.lm.trie import sort_rows

_SLOPE_DECAY, _SQUARE_DECAY = 0.9, 0.99  # Adam's β1 and β2
_ROW_SQUARE_DECAY = 0.998
_ROW_RATE = 0.5  # of the cell's rate, since an embedding adds the steps of many rows
_BIAS_RATE = 0.003
_WARM_UP = 20  # steps
_DENSE_EVERY = 16  # steps between two passes over the whole table
_RECENCY = 4  # the average weights step t by t to this power (Shamir and Zhang, 2013)


class Optimizer:
    def __init__(self, network: Network) -> None:
        self._network, self.steps = network, 0
        self._slopes = list(map(torch.zeros_like, network.cell_weights))
        self._squares = list(map(torch.zeros_like, network.cell_weights))
        self._row_squares = network.table.new_zeros(len(network.table))
        self._bias_squares = torch.zeros_like(network.bias)
        self._means = [weight.clone() for weight in network.weights]

    def step(
        self,
        embedded: list[tuple[Ints, Tensor]],
        words: Tensor,
        by_bias: Tensor,
        by_cell: list[Tensor],
    ) -> None:
        """`embedded` pairs the rows of some embeddings with their gradients."""
        network, settings = self._network, self._network.settings
        self.steps += 1
        rate = settings.rate * min(1, self.steps / _WARM_UP)
        self._adam(by_cell, rate)
        self._rmsprop(network.table, self._row_squares, *self._by_row(embedded), _ROW_RATE * rate)
        self._rmsprop(
            network.bias[:, None], self._bias_squares, words, by_bias[:, None], _BIAS_RATE
        )
        if self.steps % _DENSE_EVERY == 0:
            network.table *= max(0, 1 - rate * settings.weight_decay) ** _DENSE_EVERY
            for mean, weight in zip(self._means, network.weights, strict=True):
                mean.lerp_(weight, self._newest_share())

    def average(self) -> list[Tensor]:
        """The running average of the weights, with the latest steps in it."""
        share = self._newest_share() if self.steps % _DENSE_EVERY else 0.0
        pairs = zip(self._means, self._network.weights, strict=True)
        return [mean.lerp(weight, share) for mean, weight in pairs]

    def _newest_share(self) -> float:
        return (_RECENCY + 1) / (_RECENCY + max(1, self.steps / _DENSE_EVERY))

    def _adam(self, gradients: list[Tensor], rate: float) -> None:
        size = rate * (1 - _SQUARE_DECAY**self.steps) ** 0.5 / (1 - _SLOPE_DECAY**self.steps)
        own = self._network.cell_weights, gradients, self._slopes, self._squares
        for weight, gradient, slope, square in zip(*own, strict=True):
            slope.lerp_(gradient, 1 - _SLOPE_DECAY)
            square.mul_(_SQUARE_DECAY).addcmul_(gradient, gradient, value=1 - _SQUARE_DECAY)
            if weight.ndim > 1:
                weight.data.mul_(max(0, 1 - rate * self._network.settings.weight_decay))
            weight.data.addcdiv_(slope, square.sqrt().add_(1e-8), value=-size)

    def _rmsprop(
        self, table: Tensor, squares: Tensor, rows: Tensor, gradients: Tensor, rate: float
    ) -> None:
        latest = gradients.norm(dim=1).square_() / table.shape[1]
        squares.mul_(_ROW_SQUARE_DECAY).index_add_(0, rows, latest, alpha=1 - _ROW_SQUARE_DECAY)
        size = rate * (1 - _ROW_SQUARE_DECAY**self.steps) ** 0.5
        scales = -size / squares.index_select(0, rows).sqrt_().add_(1e-6)
        table.index_add_(0, rows, gradients.mul_(scales[:, None]))

    def _by_row(self, embedded: list[tuple[Ints, Tensor]]) -> tuple[Tensor, Tensor]:
        """The rows that were used, and for each the sum of its embeddings' gradients."""
        network = self._network
        rows = np.concatenate([rows.ravel() for rows, _ in embedded])
        widths = np.concatenate([np.full(*rows.shape) for rows, _ in embedded])
        owners = np.repeat(np.arange(len(widths), dtype=np.int32), widths)
        order, bounds = sort_rows(rows, len(network.table))
        used = np.flatnonzero(bounds[1:] != bounds[:-1])
        gradients = torch.cat([gradient for _, gradient in embedded])
        bags = network.tensor(owners[order]), gradients, network.tensor(bounds[used])
        return network.tensor(used), functional.embedding_bag(*bags, mode="sum")
