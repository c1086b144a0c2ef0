"""Scoring candidates on this machine's threads, or on a Dask cluster."""

import logging
import pickle
import threading
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import joblib

from flmopt.errors import SearchError
from flmopt.evolution.full_space import FullSpace
from flmopt.evolution.settings import Task
from flmopt.evolution.space import Outcome, Space
from flmopt.evolution.srilm_space import SrilmSpace
from flmopt.evolution.stop import Stop, Stopped
from flmopt.threads import cores, share_one_heap

_POLL_SECONDS = 0.2  # how often a wait for the cluster looks for Ctrl-C and the deadline

_remote_spaces: dict[str, Space[Any]] = {}
_remote_lock = threading.Lock()

log = logging.getLogger("flmopt")

# Yields the genomes' outcomes in order, and raises `Stopped` in place of the first that it lacks.
_InOrder = Callable[[Sequence[Any]], Iterator[Outcome | None]]


class Workers(NamedTuple):
    space: Space[Any]
    in_order: _InOrder

    def score(self, genomes: Sequence[Any]) -> list[Outcome | None]:
        """The slowest go first, so that no core waits for one at the end."""
        order = sorted(range(len(genomes)), key=lambda i: -self.space.effort(genomes[i]))
        outcomes = self.in_order([genomes[i] for i in order])
        return [outcome for _, outcome in sorted(zip(order, outcomes, strict=True))]


def space_of(task: Task, stop: Stop | None = None) -> Space[Any]:
    stop = stop or Stop()
    return FullSpace(task, stop) if task.settings.space == "full" else SrilmSpace(task, stop)


@contextmanager
def workers(task: Task, space: Space[Any], scheduler: str | None, stop: Stop) -> Iterator[Workers]:
    pool = _cluster(task, scheduler, stop) if scheduler else _threads(space, task.jobs, stop)
    with pool as in_order:
        yield Workers(space, in_order)


@contextmanager
def _threads(space: Space[Any], jobs: int | None, stop: Stop) -> Iterator[_InOrder]:
    """joblib looks for results only every 10 ms, so they come back in futures of their own."""

    running: Iterable[None] = ()

    def attempt(genome: Any, future: Future[Outcome | None]) -> None:
        try:
            stop.check()
            future.set_result(space.evaluate(genome))
        except Exception as cause:
            future.set_exception(cause)

    def in_order(genomes: Sequence[Any]) -> Iterator[Outcome | None]:
        nonlocal running
        list(running)  # joblib takes new jobs only once it has handed over the last
        futures = [Future[Outcome | None]() for _ in genomes]
        running = parallel(map(joblib.delayed(attempt), genomes, futures))
        try:
            wait(futures, _POLL_SECONDS)  # waking for each result would take the threads' GIL
            yield from (future.result() for future in futures)
        except Stopped:
            wait(futures)  # until every thread has stopped
            raise

    def in_turn(genomes: Sequence[Any]) -> Iterator[Outcome | None]:
        for genome in genomes:
            stop.check()
            yield space.evaluate(genome)

    if (threads := jobs or cores()) == 1:
        yield in_turn
        return
    share_one_heap()
    options = {"batch_size": 1, "pre_dispatch": "all", "return_as": "generator"}
    with joblib.Parallel(threads, "threading", **options) as parallel:
        try:
            yield in_order
        except Exception:  # a second Ctrl-C does not wait
            list(running)
            raise
        list(running)


@contextmanager
def _cluster(task: Task, scheduler: str, stop: Stop) -> Iterator[_InOrder]:
    """joblib's Dask back end would not do: given one thread, it runs the jobs on this machine."""

    def in_order(genomes: Sequence[Any]) -> Iterator[Outcome | None]:
        jobs = [
            client.submit(_evaluate_remotely, sent, search, pickle.dumps(genome), pure=False)
            for genome in genomes
        ]
        for job in jobs:
            yield _wait_for(job, stop)

    with _connect(scheduler) as client:
        if not client.nthreads():
            log.warning("The cluster has no workers. Waiting for one.")
        # The corpus is sent once, as a job. Scattered data would be lost with its worker.
        with warnings.catch_warnings(action="ignore"):  # of the job's size
            sent = client.submit(pickle.loads, pickle.dumps(task), pure=False)
        search = uuid.uuid4().hex
        yield in_order


def _wait_for(job: Any, stop: Stop) -> Any:
    while True:
        stop.check()
        with suppress(TimeoutError):
            return job.result(_POLL_SECONDS)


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


def _evaluate_remotely(task: Task, search: str, genome: bytes) -> Outcome | None:
    """A worker keeps the caches of the latest search between candidates."""
    with _remote_lock:
        if search not in _remote_spaces:
            _remote_spaces.clear()
            _remote_spaces[search] = space_of(task)
        space = _remote_spaces[search]
    return space.evaluate(pickle.loads(genome))
