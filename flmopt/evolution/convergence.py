"""The rule that ends a default search: more work no longer pays on events that chose nothing."""

from collections.abc import Callable
from itertools import islice
from typing import Any

from flmopt.evolution.loop import Evolution

_PATIENCE = 10_000  # work, which is the nodes of all the candidates that were scored
_CAPPED_PATIENCE = 20_000  # under a size cap, gains are larger and come in leaps
_RECENT_SHARE = 1 / 3  # of all work so far, where that is more than the patience
_LEAST_GAIN = 0.003


class Convergence:
    """A `Budget.goes_on`. `checked` gives the best candidate's fitness on the check events."""

    def __init__(self, checked: Callable[[Any, Any], float]) -> None:
        self._checked = checked
        self._course: dict[int, tuple[int, float]] = {}  # by generation: the work, and the figure
        self._rows = self._work = 0

    def __call__(self, evolution: Evolution[Any]) -> bool:
        if evolution.generation not in self._course:
            self._work += sum(row["nodes"] for row in islice(evolution.history, self._rows, None))
            self._rows = len(evolution.history)
            figure = self._checked(evolution.parents[0].genome, evolution.best)
            self._course[evolution.generation] = self._work, figure
        patience = _CAPPED_PATIENCE if evolution.settings.max_size else _PATIENCE
        recent = max(patience, _RECENT_SHARE * self._work)
        before = [figure for work, figure in self._course.values() if work <= self._work - recent]
        now = self._course[evolution.generation][1]
        return not before or now < (1 - _LEAST_GAIN) * min(before)
