"""Running kernels on several cores."""

from collections.abc import Callable, Sequence
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_map(
    function: Callable[[Item], Result], items: Sequence[Item], jobs: int | None = None
) -> list[Result]:
    """`map` on `jobs` threads, by default one for each core."""
    if len(items) < 2 or jobs == 1:
        return list(map(function, items))
    import joblib  # short commands never pay for the import

    parallel = joblib.Parallel(min(jobs or joblib.cpu_count(), len(items)), backend="threading")
    return list(parallel(map(joblib.delayed(function), items)))
