"""A search that also writes its report."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from flmopt.arguments import checked_with
from flmopt.corpus.given import TextLike
from flmopt.corpus.make import as_split
from flmopt.evolution.options import DEFAULTS, SearchOptions
from flmopt.evolution.result import SearchResult
from flmopt.evolution.search import find_best
from flmopt.files import PathLike
from flmopt.model.frontend import Frontend


@checked_with(DEFAULTS)
def search(
    train: TextLike,
    dev: TextLike,
    test: TextLike | None = None,
    *,
    output: PathLike | None = None,
    command: str | None = None,
    pages: Sequence[int] | None = None,
    frontend: Frontend | None = None,
    **options: Unpack[SearchOptions],
) -> SearchResult:
    """Find the model of `train` with the lowest perplexity on `dev`, and report it on `test`.

    The texts are taken as they are, whereas `run` cleans and tags them. The best backoff graph and
    the front of size against perplexity come with the model, unless `space` names one search.
    `flmopt search --help` explains the options. `word_factors` are functions of the word, by name.
    `frontend` is that of the model whose run cleaned and tagged the texts, and the winner keeps it.
    Ctrl-C ends the search early, with the best model so far.

    With `output`, the run's folder is written. Its report shows `command`, and takes its interval
    over the test documents, or over `pages`, which gives each test sentence another document.
    """
    split, writers = as_split(train, dev, test), [reporter(command, pages, options)]
    return find_best(*split, output=output, frontend=frontend, writers=writers, **options)


def reporter(
    command: str | None, pages: Sequence[int] | None, options: Mapping[str, Any]
) -> Callable[[SearchResult, Path], None]:
    def report(result: SearchResult, folder: Path) -> None:
        from flmopt.report.drawing import draw
        from flmopt.report.page import write_report

        if result.graph:
            draw(result.graph.spec).save(folder / "graph.svg")
        write_report(result, folder / "report.html", command=command, pages=pages, options=options)

    return report
