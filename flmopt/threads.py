"""Running kernels on several cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_map(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int | None = None
) -> list[Result]:
    """`map` on `jobs` threads, by default one for each core."""
    threads = min(jobs or cores(), len(items))
    if threads < 2:
        return list(map(function, items))
    with ThreadPoolExecutor(threads) as pool:  # joblib looks for results only every 10 ms
        return list(pool.map(function, items))


@cache
def cores() -> int:
    """The cores that this process may use, within any container's quota."""
    import joblib

    return int(joblib.cpu_count())
