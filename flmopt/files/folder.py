"""Holding an output folder for one job at a time."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from flmopt.errors import SearchError
from flmopt.files.names import PathLike

JOURNAL = "journal.jsonl"
_RUN_FILES = (
    JOURNAL,
    "result.json",
    "best.json",
    "best.flm",
    "graph.flm",
    "graph.svg",
    "front",
    "model.npz",
    "baseline.npz",
    "history.csv",
    "report.html",
)


@contextmanager
def claim(output: PathLike, resume: bool, also: Iterable[str] = ()) -> Iterator[Path]:
    """Hold a folder for one search. An earlier run in it is only ever continued.

    `also` names more files that the caller will write.
    """
    folder = Path(output)
    if folder.exists() and not folder.is_dir():
        raise SearchError(f"{folder}: is a file. Name a folder for the run.")
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock", blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise SearchError(f"{folder}: a search is running there. Use another folder.") from None
    try:
        found = [name for name in (*also, *_RUN_FILES) if (folder / name).exists()]
        if found and not (resume and JOURNAL in found):
            remedy = ", or --resume to continue it" if JOURNAL in found else ""
            raise SearchError(
                f"{folder}: already holds a run ({found[-1]}). Use another folder{remedy}."
            )
        yield folder
    finally:
        lock.release()
