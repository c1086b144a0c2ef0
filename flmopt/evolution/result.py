"""What a search found, and the run's folder."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import pandas as pd

from flmopt.corpus.corpus import Corpus
from flmopt.errors import SearchError
from flmopt.evolution.settings import Task
from flmopt.files import PathLike, together, write_json, write_text
from flmopt.lm.backoff.spec import Spec
from flmopt.model.model import Model
from flmopt.model.scores import Scores
from flmopt.model.specs import write_spec

FORMAT, VERSION = "flmopt-result", 1
JOURNAL = "journal.jsonl"
_FILES = (
    JOURNAL,
    "result.json",
    "best.json",
    "best.flm",
    "model.npz",
    "baseline.npz",
    "history.csv",
    "report.html",
)


class Compared(NamedTuple):
    baseline: Scores
    best: Scores


@dataclass(frozen=True, eq=False)
class SearchResult:
    model: Model
    baseline: Model
    history: pd.DataFrame = field(repr=False)  # one row for each candidate
    summary: dict[str, Any] = field(repr=False)  # the content of result.json
    task: Task = field(repr=False)
    test: Corpus | None = field(repr=False)
    scores: dict[str, Compared] = field(repr=False)  # of dev, and of test if there is one

    @together()
    def write(self, folder: Path) -> None:
        """result.json comes last, so the files that it describes are there when it is."""
        self.model.save(folder / "model.npz")
        self.baseline.save(folder / "baseline.npz")
        write_spec(self.model.spec, folder / "best.json")
        if isinstance(self.model.spec, Spec):
            write_spec(self.model.spec, folder / "best.flm")
        write_text(folder / "history.csv", [self.history.to_csv(index=False, lineterminator="\n")])
        write_json(folder / "result.json", self.summary)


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
        found = [name for name in (*also, *_FILES) if (folder / name).exists()]
        if found and not (resume and JOURNAL in found):
            remedy = ", or --resume to continue it" if JOURNAL in found else ""
            raise SearchError(
                f"{folder}: already holds a run ({found[-1]}). Use another folder{remedy}."
            )
        yield folder
    finally:
        lock.release()
