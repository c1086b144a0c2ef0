"""Tuning parameters by minibatch Adam, under a Gaussian prior around their defaults."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from flmopt.kernels import Floats, kernel

# Given parameters, a span of events and `rest` for each: the events' probabilities p, and the
# gradient of Σ log(p + rest). Within a mixture, `rest` is what the other members give the event.
Scorer = Callable[[Floats, int, int, Floats], tuple[Floats, Floats]]
LARGEST = 20.0  # of any parameter
NO_GRADIENT = np.empty(0)  # as `rest`
_SLOPE_DECAY, _SQUARE_DECAY = 0.7, 0.99  # Adam's β1 and β2


class Parameter(NamedTuple):
    """A parameter's default, its standard deviation, which also scales its steps, and bounds."""

    mean: float
    spread: float
    low: float = -LARGEST
    high: float = LARGEST


class Prior(NamedTuple):
    """The fields of `Parameter`, for many parameters."""

    mean: Floats
    spread: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, rows: Sequence[Parameter]) -> "Prior":
        return cls(*np.array(rows, float).reshape(-1, 4).T.copy())

    @classmethod
    def join(cls, priors: Sequence["Prior"]) -> "Prior":
        return cls(*map(np.concatenate, zip(*priors, strict=True)))


def constant(p: Floats) -> Scorer:
    """The scorer of probabilities that depend on no parameter."""
    return lambda parameters, low, high, rest: (p[low:high], np.zeros(len(parameters)))


class Schedule(NamedTuple):
    steps: int
    batch: int
    rate: float  # the first steps' size, in standard deviations of the prior


def fit(
    scorer: Scorer,
    prior: Prior,
    start: Floats,
    rest: Floats,
    span: tuple[int, int],
    schedule: Schedule,
) -> Floats:
    """Tune on a span of events, which must be in random order."""
    first, events = span[0], span[1] - span[0]
    batches = max(1, round(events / schedule.batch))
    parameters, moments = start.astype(float), np.zeros((2, len(start)))
    for step in range(schedule.steps if events else 0):
        low, high = (first + events * (step % batches + k) // batches for k in (0, 1))
        gradient = scorer(parameters, low, high, rest[low:high])[1]
        pace = schedule.rate * min(1, 2 * (1 - step / schedule.steps))
        _adam(parameters, gradient, events / (high - low), moments, step + 1, pace, prior)
    return parameters


def cross_fit(
    scorer: Scorer, prior: Prior, starts: Floats, rest: Floats, schedule: Schedule
) -> Floats:
    """One row of parameters tuned on each half of the events."""
    spans = zip(starts, _halves(len(rest)), strict=True)
    return np.array([fit(scorer, prior, start, rest, half, schedule) for start, half in spans])


def by_half(scorer: Scorer, rows: Floats, events: int) -> Floats:
    """Each event's probability under its half's row of parameters.

    With the rows of `cross_fit` reversed, no event is scored by parameters that it has tuned.
    """
    spans = zip(rows, _halves(events), strict=True)
    return np.concatenate([scorer(row.copy(), *half, NO_GRADIENT)[0] for row, half in spans])


def _halves(events: int) -> tuple[tuple[int, int], tuple[int, int]]:
    return (0, events // 2), (events // 2, events)


@kernel
def _adam(
    parameters: Floats,
    gradient: Floats,
    scale: float,
    moments: Floats,
    step: int,
    pace: float,
    prior: Prior,
) -> None:
    """One step of Adam on the log posterior. `scale` takes a batch's gradient to the set's."""
    mean, spread, low, high = prior
    bias, square_bias = 1 - _SLOPE_DECAY**step, 1 - _SQUARE_DECAY**step
    for i in range(len(parameters)):
        slope = scale * gradient[i] * spread[i] - (parameters[i] - mean[i]) / spread[i]
        moments[0, i] += (1 - _SLOPE_DECAY) * (slope - moments[0, i])
        moments[1, i] += (1 - _SQUARE_DECAY) * (slope * slope - moments[1, i])
        move = moments[0, i] / bias / (math.sqrt(moments[1, i] / square_bias) + 1.0)
        parameters[i] = min(max(parameters[i] + pace * spread[i] * move, low[i]), high[i])
