"""A cache of arrays that is bounded in bytes and shared by threads."""

import ctypes
import platform
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import numpy as np

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

_ENTRY_BYTES = 500


class Memo:
    """Forgets the least recently used values. Its state never changes a result, only the time."""

    def __init__(self, budget: int) -> None:
        self._free = budget
        self._entries: OrderedDict[Hashable, tuple[Any, int]] = OrderedDict()
        self._pending: dict[Hashable, threading.Lock] = {}
        self._lock = threading.Lock()

    def get(self, compute: Callable[[Key], Value], key: Key) -> Value:
        """`compute(key)`, computed by one thread while others that need it wait."""
        name = (compute.__name__, key)
        while True:
            with self._lock:
                if entry := self._entries.get(name):
                    self._entries.move_to_end(name)
                    return cast(Value, entry[0])
                if (busy := self._pending.get(name)) is None:
                    busy = self._pending[name] = threading.Lock()
                    busy.acquire()
                    break
            with busy:
                pass
        try:
            value = compute(key)
            self._store(name, value)
        finally:
            del self._pending[name]
            busy.release()
        return value

    def _store(self, name: Hashable, value: object) -> None:
        size = _ENTRY_BYTES + _bytes(value)
        with self._lock:
            self._entries[name] = value, size
            self._free -= size
            while self._free < 0 and self._entries:
                self._free += self._entries.popitem(last=False)[1][1]


def release_memory() -> None:
    """Give the heap's free pages back. glibc keeps them, but puts no large array there."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _bytes(value: object) -> int:
    if isinstance(value, tuple):
        return sum(map(_bytes, value))
    return value.nbytes if isinstance(value, np.ndarray) else 0
