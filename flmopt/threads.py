"""Running kernels on several cores."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from operator import length_hint
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int | None = None
) -> list[Result]:
    """`map` on `jobs` threads, by default one for each core."""
    threads = 1 if length_hint(items, 2) < 2 else jobs or cores()
    if threads < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(threads) as pool:  # joblib looks for results only every 10 ms
        return list(pool.map(function, items))


@cache
def cores() -> int:
    """The cores that this process may use, within any container's quota."""
    import joblib

    return int(joblib.cpu_count())
