"""The bootstrap interval of a ratio of sums, such as errors or log probabilities per word."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtrit

RESAMPLES = 4000
_BATCH = 100
_MAX_UNITS = 500


def ratio_interval(
    numerators: ArrayLike, denominators: ArrayLike, seed: int = 0
) -> tuple[float, float]:
    """The 95% interval of Σ numerators / Σ denominators, from resampling the units.

    Each argument has a number for each unit; for a paired test, the numerators are differences.
    With fewer than two units whose denominators are above zero, both ends are NaN.
    """
    units = np.array([numerators, denominators], float)
    if np.count_nonzero(units[1]) < 2:
        return math.nan, math.nan
    generator = np.random.default_rng(abs(seed))
    if (count := units.shape[1]) > _MAX_UNITS:  # sums of neighbours serve as units too
        units = np.add.reduceat(units, np.arange(_MAX_UNITS) * count // _MAX_UNITS, axis=1)
    top, bottom = units
    ratios = []
    for _ in range(RESAMPLES // _BATCH):
        drawn = generator.integers(len(top), size=(_BATCH, len(top)))
        above, below = top[drawn].sum(axis=1), bottom[drawn].sum(axis=1)
        ratios.append(above[below > 0] / below[below > 0])
    ends, ratio = np.percentile(np.concatenate(ratios), [2.5, 97.5]), top.sum() / bottom.sum()
    low, high = ratio + (ends - ratio) * _widening(bottom.sum() ** 2 / (bottom**2).sum())
    return float(low), float(high)


def _widening(units: float) -> float:
    """Percentiles alone are too narrow for few units, or for a few large among many small."""
    freedom = max(units - 1, 1)
    return math.sqrt(1 + 1 / freedom) * float(stdtrit(freedom, 0.975) / ndtri(0.975))
