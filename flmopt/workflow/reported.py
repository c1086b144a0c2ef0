"""A search that also writes its report."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from flmopt.corpus.corpus import Corpus
from flmopt.evolution.result import SearchResult
from flmopt.evolution.search import find_best
from flmopt.files import PathLike


def search(
    train: Corpus,
    dev: Corpus,
    test: Corpus | None = None,
    *,
    output: PathLike | None = None,
    command: str | None = None,
    pages: Sequence[int] | None = None,
    writers: Sequence[Callable[[SearchResult, Path], None]] = (),
    **options: Any,
) -> SearchResult:
    """Find the model of `train` with the lowest perplexity on `dev`, and report it on `test`.

    docs/search.md has the options. With `output`, the run's folder is written. Its report shows
    `command`, and takes its interval over the test documents, or over `pages`, which gives each
    test sentence another document.
    """

    def report(result: SearchResult, folder: Path) -> None:
        from flmopt.report.drawing import draw
        from flmopt.report.page import write_report

        if result.graph:
            draw(result.graph.spec).save(folder / "graph.svg")
        write_report(result, folder / "report.html", command=command, pages=pages, options=options)

    return find_best(train, dev, test, output=output, writers=[*writers, report], **options)
