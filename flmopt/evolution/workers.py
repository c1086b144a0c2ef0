"""Scoring candidates through joblib: on this machine's threads, or on a Dask cluster."""

import pickle
import threading
import uuid
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import joblib

from flmopt.errors import SearchError
from flmopt.evolution.full_space import FullSpace
from flmopt.evolution.settings import Task
from flmopt.evolution.space import Outcome, Space
from flmopt.evolution.srilm_space import SrilmSpace

Score = Callable[[list[Any]], list[Outcome | None]]

_remote_spaces: dict[str, Space[Any]] = {}
_remote_lock = threading.Lock()


def space_of(task: Task) -> Space[Any]:
    return FullSpace(task) if task.settings.space == "full" else SrilmSpace(task)


@contextmanager
def workers(task: Task, space: Space[Any], scheduler: str | None) -> Iterator[Score]:
    with ExitStack() as stack:
        if scheduler:
            client = stack.enter_context(_connect(scheduler))
            # The corpus is sent once, as a job. Scattered data would be lost with its worker.
            with warnings.catch_warnings(action="ignore"):  # of the job's size
                sent = client.submit(pickle.loads, pickle.dumps(task), pure=False)
            stack.enter_context(joblib.parallel_config("dask", client=client))
            parallel = joblib.Parallel(-1, batch_size=1, pre_dispatch="all")
            call, fixed = joblib.delayed(_evaluate_remotely), (sent, uuid.uuid4().hex)
        else:
            parallel = joblib.Parallel(
                task.jobs or -1, "threading", batch_size=1, pre_dispatch="all"
            )
            call, fixed = joblib.delayed(space.evaluate), ()  # type: ignore[assignment]
        stack.enter_context(parallel)

        def score(genomes: list[Any]) -> list[Outcome | None]:
            """The slowest go first, so that no core waits for one at the end."""
            order = sorted(range(len(genomes)), key=lambda i: -space.effort(genomes[i]))
            outcomes = parallel(call(*fixed, genomes[i]) for i in order)
            return [outcome for _, outcome in sorted(zip(order, outcomes, strict=True))]

        yield score


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise SearchError(
            "A cluster needs Dask. In flmopt's folder, run: pip install '.[dask]'"
        ) from None
    try:
        return Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as cause:
        raise SearchError(
            f"No Dask scheduler answers at {scheduler} ({cause}). Check the address."
        ) from None


def _evaluate_remotely(task: Task, search: str, genome: Any) -> Outcome | None:
    """A worker keeps the caches of the latest search between candidates."""
    with _remote_lock:
        if search not in _remote_spaces:
            _remote_spaces.clear()
            _remote_spaces[search] = space_of(task)
        space = _remote_spaces[search]
    return space.evaluate(genome)
