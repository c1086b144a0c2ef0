"""Running kernels on several cores."""

import ctypes
import os
import platform
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from operator import length_hint
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_M_ARENA_MAX = -8  # from glibc's malloc.h


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None
) -> list[Result]:
    """`map` on `jobs` threads, by default one for each core."""
    threads = 1 if length_hint(items, 2) < 2 else jobs or cores()
    if threads < 2:
        return list(map(function, items))
    share_one_heap()
    with ThreadPoolExecutor(threads) as pool:  # joblib looks for results only every 10 ms
        return list(pool.map(function, items))


@cache
def cores() -> int:
    """The cores that this process may use, within any container's quota."""
    import joblib

    return int(joblib.cpu_count())


@cache
def share_one_heap() -> None:
    """Call this before starting threads that share caches.

    glibc gives each thread its own heap. What a cache frees in one heap cannot serve the thread
    that fills it next, so a search would need nearly twice the memory.
    """
    if platform.libc_ver()[0] == "glibc" and "MALLOC_ARENA_MAX" not in os.environ:
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
