"""Training by AdamW. Dev judges a running average of the weights, and stops the training."""

import copy
import logging
import math
import time
from collections.abc import Callable, Mapping
from itertools import count

import numpy as np
import torch
from torch.nn import functional

from flmopt.corpus.corpus import WORD
from flmopt.errors import ModelError
from flmopt.lm.events import Events
from flmopt.lm.neural import sampling
from flmopt.lm.neural.batches import Batch, Sentences
from flmopt.lm.neural.network import Network
from flmopt.lm.neural.settings import DEVICES, Epoch, NetworkSettings

_RECENCY = 4  # the average weights step t by t to this power (Shamir and Zhang, 2013)
_MAX_NORM = 1.0
_LEAST_GAIN = 0.001  # an epoch that lowers dev perplexity by a smaller share tries the patience

log = logging.getLogger("flmopt")


def choose_device(name: str) -> str:
    if name not in DEVICES:
        raise ModelError(f"Unknown device '{name}'. Use one of {', '.join(DEVICES)}.")
    if name != "cpu" and torch.cuda.is_available():
        return "cuda"
    if name == "cuda":
        raise ModelError("PyTorch finds no GPU. Use --device cpu.")
    return "cpu"


def fit(
    sizes: Mapping[str, int],
    settings: NetworkSettings,
    train: Events,
    dev: Events | None = None,
    device: str = "cpu",
    progress: Callable[[Epoch], None] = lambda epoch: None,
) -> Network:
    """The network of the best epoch on `dev`, on the CPU. Ctrl-C ends the training early.

    Without `dev`, it is the network of the last epoch.
    """
    with torch.random.fork_rng([torch.cuda.current_device()] if device == "cuda" else []):
        torch.manual_seed(settings.seed)
        network = Network(sizes, settings)
        try:
            learner = _Learner(network, train, device)
            best = _last_epoch(learner) if dev is None else _best_epoch(learner, dev, progress)
        except torch.cuda.OutOfMemoryError:
            raise ModelError(
                "The GPU is out of memory. Lower --batch or --size, or use --device cpu."
            ) from None
    if best is None:
        raise ModelError("The training diverged. Lower --rate.")
    return best.cpu()


class _Learner:
    def __init__(self, network: Network, train: Events, device: str) -> None:
        self.settings = settings = network.settings
        self._words = train.columns[WORD].astype(np.int64)
        counts = np.bincount(self._words[train.rows], minlength=len(network.bias)) + 0.5
        network.bias.data[:] = torch.from_numpy(np.log(counts / counts.mean()))
        self._chances = sampling.chances_of(counts.astype(float))
        self.average = copy.deepcopy(network).to(device).eval()
        self._network = network.to(device)
        weights = list(network.parameters())
        groups = [
            {"params": [w for w in weights if w.ndim > 1], "weight_decay": settings.weight_decay},
            {"params": [w for w in weights if w.ndim == 1], "weight_decay": 0.0},
        ]
        self._optimizer = torch.optim.AdamW(groups, settings.rate, fused=True)
        self._sentences = Sentences(train, list(network.sizes))
        self._random, self._steps = np.random.default_rng(settings.seed), count()
        halves = device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        self._precision = torch.autocast(device, torch.bfloat16, enabled=halves)

    def epoch(self) -> None:
        unknown = len(self._network.bias) + 1
        for batch in self._sentences.batches(self.settings.batch, self._random):
            # A hidden word keeps its tags, as an unknown word does. <s> is never hidden.
            words = batch.inputs[0, 1:]
            words[self._random.random(words.shape) < self.settings.word_dropout] = unknown
            self._step(batch)
        self.average.epochs += 1

    def _step(self, batch: Batch) -> None:
        network, targets, sample = self._network, self._words[batch.rows], None
        if self._chances is not None:
            sample = sampling.draw(self._chances, targets, self._random)
        wanted = network.tensor(sample.targets if sample else targets)
        states = network(batch)
        with self._precision:
            loss = functional.cross_entropy(network.logits(states, sample), wanted, reduction="sum")
        self._optimizer.zero_grad()
        torch.autograd.backward(loss / self.settings.batch)
        torch.nn.utils.clip_grad_norm_(network.parameters(), _MAX_NORM)
        self._optimizer.step()
        share = (_RECENCY + 1) / (_RECENCY + 1 + next(self._steps))
        for mean, weight in zip(self.average.parameters(), network.parameters(), strict=True):
            mean.data.lerp_(weight.data, share)


def _last_epoch(learner: _Learner) -> Network:
    for _ in range(learner.settings.epochs):
        learner.epoch()
    return learner.average


def _best_epoch(
    learner: _Learner, dev: Events, progress: Callable[[Epoch], None]
) -> Network | None:
    best, lowest, gained, started = None, math.inf, 0, time.monotonic()
    try:
        for number in range(1, learner.settings.epochs + 1):
            learner.epoch()
            with np.errstate(divide="ignore", over="ignore"):
                dev_ppl = float(np.exp(-np.log(learner.average.probabilities(dev)).mean()))
            if not math.isfinite(dev_ppl):
                break
            if dev_ppl < lowest * (1 - _LEAST_GAIN):
                gained = number
            if dev_ppl < lowest:
                best, lowest = copy.deepcopy(learner.average), dev_ppl
            progress(Epoch(number, dev_ppl, round(time.monotonic() - started, 2)))
            if number - gained >= learner.settings.patience:
                break
    except KeyboardInterrupt:
        if best is None:
            raise
        log.warning("Interrupted. Finishing with the best epoch so far.")
    return best
