"""A factor study, from the files of a split to the folder of its tables."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from flmopt.corpus.formats import Reading
from flmopt.corpus.read import read_file, read_vocabulary
from flmopt.evaluation.ablation import Row, ablate
from flmopt.files import Paths
from flmopt.model.loading import load
from flmopt.report import tables

log = logging.getLogger("flmopt")


def study_files(
    train: Paths,
    dev: Paths,
    test: Paths,
    output: Path,
    reading: Reading,
    models: Sequence[Path],
    vocab: Path | None,
    block: int | None,
    command: str,
    **options: Any,
) -> dict[str, Any]:
    """Returns the content of ablation.json. Other options are those of `ablate`.

    Intervals resample runs of `block` test sentences, or by default the test text's documents.
    """
    counted, tuning, testing = (read_file(path, reading) for path in (train, dev, test))
    options["models"] = {str(path): load(path) for path in models}
    options["vocabulary"] = read_vocabulary(vocab) if vocab else None
    pages = [number // block for number in range(len(testing))] if block else None
    with tables.claim(output) as folder:
        log.info("Studying %s words.", f"{counted.words:,}")
        study = ablate(counted, tuning, testing, progress=_log_row, **options)
        return tables.write_tables(study, folder, command=command, pages=pages)


def _log_row(row: Row) -> None:
    log.info("dev %8.2f  %s", row.dev.ppl, row.name)
