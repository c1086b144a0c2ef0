"""The coordinates of the report's charts."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

_WIDTH, _HEIGHT = 290, 170  # of a plot, in pixels
_BELOW, _ABOVE = 0.995, 1.005  # leave a margin around the plotted perplexities


def progress_chart(history: pd.DataFrame, baseline: float) -> dict[str, Any]:
    """The lowest dev perplexity so far and each generation's median, in the plot's pixels."""
    by_generation = history.groupby("generation")["dev_ppl"]
    best, last = by_generation.min().cummin(), max(int(history["generation"].max()), 1)
    ticks = _ticks(best.min() * _BELOW, max(best.max(), by_generation.median().median()) * _ABOVE)

    def x(generation: float) -> float:
        return round(_WIDTH * generation / last, 1)

    def y(ppl: float) -> float:
        return round(_HEIGHT * max(ticks[-1] - ppl, 0) / (ticks[-1] - ticks[0]), 1)

    def points(series: "pd.Series[float]") -> list[tuple[float, float]]:
        return [(x(at), y(ppl)) for at, ppl in zip(series.index, series, strict=True) if y(ppl)]

    return {
        "width": _WIDTH,
        "height": _HEIGHT,
        "best": points(best),
        "median": points(by_generation.median()),
        "baseline": y(baseline) if baseline > ticks[0] else 0,
        "rows": {f"{tick:g}": y(tick) for tick in ticks},
        "columns": {f"{t:g}": x(t) for t in _ticks(0, last) if t <= last and t == int(t)},
    }


def front_chart(front: Sequence[Mapping[str, Any]]) -> dict[str, Any] | None:
    """Each model of the front in the plot's pixels. None if there are fewer than two."""
    if len(front) < 2:
        return None
    figures = [point["cross_validated_dev_ppl"] for point in front]
    rows = _ticks(min(figures) * _BELOW, max(figures) * _ABOVE)
    columns = _ticks(0, front[-1]["megabytes"] * 1.02)

    def x(megabytes: float) -> float:
        return round(_WIDTH * megabytes / columns[-1], 1)

    def y(ppl: float) -> float:
        return round(_HEIGHT * (rows[-1] - ppl) / (rows[-1] - rows[0]), 1)

    return {
        "width": _WIDTH,
        "height": _HEIGHT,
        "points": [(x(own["megabytes"]), y(ppl)) for own, ppl in zip(front, figures, strict=True)],
        "rows": {f"{tick:g}": y(tick) for tick in rows},
        "columns": {f"{tick:g}": x(tick) for tick in columns},
    }


def _ticks(low: float, high: float) -> list[float]:
    """About five round numbers that enclose a range."""
    unit = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(unit * k for k in (1, 2, 5, 10) if unit * k * 6 >= high - low)
    return [step * k for k in range(math.floor(low / step), math.ceil(high / step) + 1)]
