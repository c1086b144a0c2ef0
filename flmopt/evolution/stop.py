"""Ending a search early, by Ctrl-C or by the clock, at a point where that is safe.

Python raises KeyboardInterrupt wherever it happens to be. Inside a call to numba that becomes a
SystemError, and inside a cache it can leave a lock held. So Ctrl-C only sets a flag here, which
the search checks between tables and between candidates.
"""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Stopped(Exception):  # noqa: N818
    """The work in hand was abandoned, because Ctrl-C or the deadline came."""


class Stop:
    """Threads may share it."""

    def __init__(self) -> None:
        self.interrupted = False
        self.deadline = math.inf  # by time.monotonic
        self._deferred = False

    @property
    def due(self) -> bool:
        return not self._deferred and (self.interrupted or time.monotonic() >= self.deadline)

    def check(self) -> None:
        if self.due:
            raise Stopped

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """For the work without which there would be no result."""
        before, self._deferred = self._deferred, True
        try:
            yield
        finally:
            self._deferred = before


@contextmanager
def stop_on_ctrl_c() -> Iterator[Stop]:
    """The first Ctrl-C asks for a stop. A second raises KeyboardInterrupt at once.

    A program that has its own handler keeps it.
    """
    stop, presses = Stop(), 0

    def handle(*_: object) -> None:
        nonlocal presses
        presses += 1
        stop.interrupted = True
        if presses > 1:
            raise KeyboardInterrupt

    in_main_thread = threading.current_thread() is threading.main_thread()
    ours = in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if ours:
        signal.signal(signal.SIGINT, handle)
    try:
        yield stop
    except SystemError:
        if presses > 1:
            raise KeyboardInterrupt from None
        raise
    finally:
        if ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)
