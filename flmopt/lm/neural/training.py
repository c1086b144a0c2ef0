"""Training a network. All chance comes from its own generator, so threads may each train one."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from flmopt.corpus.corpus import WORD
from flmopt.errors import ModelError
from flmopt.lm.events import ABSENT, Events
from flmopt.lm.neural import sampling
from flmopt.lm.neural.batches import Indices, training_grids
from flmopt.lm.neural.network import Memory, Network, one_thread
from flmopt.lm.neural.optimizer import Optimizer
from flmopt.lm.neural.scoring import TrainedNetwork
from flmopt.lm.neural.settings import DEVICES, Epoch, NetworkSettings

_SPREAD = 0.03  # of the first embeddings
_MASKS = 8  # dropout's masks are slices of one that is this many times as long
_FORGET = 0.2  # in a document, the chance that a stream which begins a sentence begins from zero
_MAX_NORM = 1.0  # of the cell's gradient, for each token
_THREADED_SIZE = 512  # a smaller network trains on one core, as those of a search do
_LEAST_GAIN = 0.001  # an epoch that lowers dev perplexity by a smaller share counts as no gain
_DIVERGED = "The training diverged. Lower --rate."

log = logging.getLogger("flmopt")


def choose_device(name: str) -> str:
    if name not in DEVICES:
        raise ModelError(f"Unknown device '{name}'. Use one of {', '.join(DEVICES)}.")
    if name != "cpu" and torch.cuda.is_available():
        return "cuda"
    if name == "cuda":
        raise ModelError("PyTorch finds no GPU. Use --device cpu.")
    return "cpu"


class Training:
    """The rate is constant, so a training that stops early is the same as a shorter one."""

    def __init__(
        self, sizes: Mapping[str, int], settings: NetworkSettings, text: Events, device: str = "cpu"
    ) -> None:
        self._settings, self._text, self._epochs = settings, text, 0.0
        self._random = random = np.random.default_rng(settings.seed)
        self._network = network = Network(sizes, settings, device)
        self._targets = words = np.full(len(text.offsets), ABSENT, np.int32)
        words[text.rows] = text.columns[WORD][text.rows]  # the other positions are only history
        counts = np.bincount(words[words != ABSENT], minlength=sizes[WORD]) + 0.5
        self._initialise(np.log(counts / counts.mean()))
        self._chances = sampling.chances_of(counts.astype(float), settings.sample)
        self._outputs = network.output_rows(text)
        self._optimizer, self._memory = Optimizer(network), Memory()
        self._grids = training_grids(text, settings.batch, settings.context > 0, random)
        kept = (
            random.random(_MASKS * settings.batch * settings.size, np.float32) >= settings.dropout
        )
        self._mask = network.tensor(kept / np.float32(1 - settings.dropout))

    def go_on_to(self, epochs: float) -> None:
        steps = math.ceil(epochs * len(self._text.offsets) / self._settings.batch)
        with torch.enable_grad():
            while self._optimizer.steps < steps:
                self._step(next(self._grids))
        self._epochs = epochs

    def go_on_alone_to(self, epochs: float) -> None:
        """`go_on_to` on one core, so that the result is the same for any number of cores."""
        with one_thread():
            self.go_on_to(epochs)

    def result(self, device: str = "cpu") -> TrainedNetwork:
        """The average of the weights so far, rounded to the 16 bits that a file keeps."""
        settings = replace(self._settings, epochs=self._epochs)
        network = Network(self._network.sizes, settings, device)
        for own, mean in zip(network.weights, self._optimizer.average(), strict=True):
            if not own.copy_(mean.half()).isfinite().all():
                raise ModelError(_DIVERGED)
        return TrainedNetwork(network)

    def _initialise(self, bias: np.ndarray) -> None:
        network, bound = self._network, self._settings.size**-0.5
        network.bias.copy_(network.tensor(bias))
        rows = self._random.standard_normal(network.table.shape, np.float32)
        network.table.copy_(network.tensor(rows * _SPREAD))
        for weight in network.cell_weights:
            weight.data.copy_(network.tensor(self._random.uniform(-bound, bound, weight.shape)))

    def _step(self, grid: Indices) -> None:
        network, words = self._network, self._targets[grid.ravel()].astype(np.int64)
        rows, begin = network.input_rows(self._text, grid), network.sizes[WORD]
        # A hidden word keeps its other factors, as an unknown word does. <s> is never hidden.
        hidden = self._random.random(len(rows)) < self._settings.word_dropout
        rows[hidden & (rows[:, 0] != begin), 0] = begin + 1
        inputs = network.embed(rows).requires_grad_()
        memory = self._carried(grid[0])
        states, self._memory = network.read(inputs.view(*grid.shape, -1), memory, self._drop)
        states = states.flatten(0, 1)
        if not (known := words != ABSENT).all():
            states, words = states[network.tensor(known)], words[known]

        # The softmax's gradient is simple, and much quicker by hand than through autograd.
        sample = sampling.draw(self._chances, words, self._random)
        candidates, outputs = network.tensor(sample.words), self._outputs[sample.words]
        embeddings, values = network.embed(outputs), states.detach()
        bias = network.bias.index_select(0, candidates) + network.tensor(sample.log_weights)
        errors = torch.addmm(bias, values, embeddings.T).softmax(1)
        errors[network.tensor(np.arange(len(words))), network.tensor(sample.targets)] -= 1
        wanted = [inputs, *network.cell_weights]
        by_input, *by_cell = torch.autograd.grad(states, wanted, errors @ embeddings)
        self._clip(by_input, by_cell)
        embedded = [(rows, by_input), (outputs, errors.T @ values)]
        self._optimizer.step(embedded, candidates, errors.sum(0), by_cell)

    def _carried(self, positions: Indices) -> Memory:
        """The streams' memory. Scoring begins from zero, so some streams do that here too."""
        forgets = self._text.offsets[positions] == 0
        if self._settings.context:
            forgets &= self._random.random(len(positions)) < _FORGET
        keeps = self._network.tensor(~forgets)[:, None]
        return [
            tuple(x.detach() * keeps for x in own) if type(own) is tuple else own.detach() * keeps
            for own in self._memory
        ]

    def _drop(self, values: Tensor) -> Tensor:
        start = int(self._random.integers(len(self._mask) - values.numel()))
        return values * self._mask[start : start + values.numel()].view(values.shape)

    def _clip(self, by_input: Tensor, by_cell: list[Tensor]) -> None:
        norm = torch.stack([gradient.norm() for gradient in by_cell]).norm()
        scale = (_MAX_NORM * self._settings.batch / norm).clamp(max=1)
        for gradient in (by_input, *by_cell):
            gradient *= scale


def fit_on_dev(
    sizes: Mapping[str, int],
    settings: NetworkSettings,
    train: Events,
    dev: Events,
    device: str,
    progress: Callable[[Epoch], None],
) -> TrainedNetwork:
    """The network of the best epoch on `dev`, on the CPU. Ctrl-C ends the training early."""
    try:
        best = _best_epoch(
            Training(sizes, settings, train, device), settings, dev, device, progress
        )
    except torch.cuda.OutOfMemoryError:
        raise ModelError(
            "The GPU is out of memory. Lower --batch or --size, or use --device cpu."
        ) from None
    if best is None:
        raise ModelError(_DIVERGED)
    return TrainedNetwork(Network.of(sizes, best.settings, best.arrays()))


def _best_epoch(
    training: Training,
    settings: NetworkSettings,
    dev: Events,
    device: str,
    progress: Callable[[Epoch], None],
) -> TrainedNetwork | None:
    best, lowest, gained, started = None, math.inf, 0, time.monotonic()
    go_on_to = training.go_on_alone_to if settings.size < _THREADED_SIZE else training.go_on_to
    try:
        for number in range(1, math.ceil(settings.epochs) + 1):
            go_on_to(min(number, settings.epochs))
            latest = training.result(device)
            with np.errstate(divide="ignore", over="ignore"):
                dev_ppl = float(np.exp(-np.log(latest.score(dev).p).mean()))
            if not math.isfinite(dev_ppl):
                break
            if dev_ppl < lowest * (1 - _LEAST_GAIN):
                gained = number
            if dev_ppl < lowest:
                best, lowest = latest, dev_ppl
            progress(Epoch(number, dev_ppl, round(time.monotonic() - started, 2)))
            if number - gained >= settings.patience:
                break
    except KeyboardInterrupt:
        if best is None:
            raise
        log.warning("Interrupted. Finishing with the best epoch so far.")
    return best
