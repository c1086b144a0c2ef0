"""How a run shares its generations and its time between its searches."""

import math
import time
from typing import NamedTuple

from flmopt.evolution.run import Budget

_FIXED_SECONDS_PER_WORD = 0.8e-6  # of training text, to read it and to report on it
_FIRST_GRACE = 1.3  # the share of the time that a first population may take where the text is small
_LEAST_FIRST_SECONDS = 2.0  # about what it takes to start the program


class Clock(NamedTuple):
    """What the user gave as --generations and --time."""

    started: float  # by time.monotonic
    generations: int | None
    seconds: float | None

    def share(self, share: float) -> "Clock":
        return self._replace(seconds=self.seconds and share * self.seconds)

    def budget(self, words: int, share: float = 1.0) -> Budget:
        """The generations get `share` of the time, and the first population all that it needs.

        The search stops sooner on a large text, where reading and reporting take long too.
        """
        if self.seconds is None:
            return Budget(self.started, self.generations)
        limit = _FIRST_GRACE * self.seconds - _FIXED_SECONDS_PER_WORD * words
        limit = max(limit, _LEAST_FIRST_SECONDS)
        return Budget(self.started, self.generations, share * min(self.seconds, limit), limit)

    def side_budget(self, words: int, share: float, usual: int) -> Budget | None:
        """For the front or the graph, which end at `share` of the time. None if that has passed."""
        seconds = self.budget(words, share).seconds
        if time.monotonic() >= self.started + seconds:
            return None
        limits = [self.generations, usual if seconds == math.inf else None]
        generations = min((limit for limit in limits if limit is not None), default=None)
        return Budget(self.started, generations, seconds, seconds)
