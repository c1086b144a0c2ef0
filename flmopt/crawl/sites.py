"""A crawl from its start addresses to its file."""

import json
import logging
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import asdict, dataclass, field
from itertools import chain
from pathlib import Path
from typing import Unpack

from anyio.from_thread import BlockingPortal, start_blocking_portal

from flmopt.arguments import checked_with
from flmopt.corpus.sentences import split_sentences
from flmopt.corpus.tokens import scan
from flmopt.crawl.addresses import site_of, start_address
from flmopt.crawl.pages import parse
from flmopt.crawl.settings import CrawlError, CrawlOptions, CrawlSettings, PageError
from flmopt.crawl.state import CrawlState, open_state
from flmopt.crawl.web import Download, Web
from flmopt.files import PathLike, write_text
from flmopt.languages.scripts import writing_of

VERSION = 1
MAX_SITES = 1000

_SECONDS_BETWEEN_LINES = 10
_log = logging.getLogger(__name__)


@dataclass
class CrawlSummary:
    """What a crawl and its earlier runs have given."""

    pages: int = 0
    words: int = 0
    skipped: dict[str, int] = field(default_factory=dict)  # addresses for each reason
    examples: dict[str, str] = field(default_factory=dict)  # the first of them
    interrupted: bool = False

    def skip(self, reason: str, url: str, detail: str | None = None) -> None:
        self.skipped[reason] = self.skipped.get(reason, 0) + 1
        self.examples.setdefault(reason, f"{url} ({detail})" if detail else url)


@checked_with(asdict(CrawlSettings()))
def crawl_sites(
    urls: str | Iterable[str],
    output: PathLike,
    *,
    code_switched: bool = False,
    **options: Unpack[CrawlOptions],
) -> CrawlSummary:
    """Write the articles of the sites of `urls` as JSON lines.

    `options` are those of `CrawlSettings`.
    Progress is kept in `output` + ".state", and a call with the same output continues from it.
    No file is written if there is no text.
    """
    settings = CrawlSettings(**options)
    starts = [start_address(url) for url in ([urls] if isinstance(urls, str) else urls)]
    web = Web(map(site_of, starts), settings)
    if not 1 <= len(web.sites) <= MAX_SITES:
        raise CrawlError(f"Give the addresses of 1 to {MAX_SITES:,} sites.")
    summary = CrawlSummary()
    with open_state(_state_path(Path(output))) as state:
        state.add(starts, 0)
        crawler = _Crawler(web, state, settings)
        try:
            with start_blocking_portal() as portal, portal.wrap_async_context_manager(web.client):
                crawler.run(portal)
        except KeyboardInterrupt:
            summary.interrupted = True
        lines = _lines(state, code_switched, summary)
        if first := next(lines, None):
            write_text(output, chain([first], lines))
        stop = "interrupted" if summary.interrupted else "past the limit on time"
        for url, site, depth, outcome, detail in state.unused():
            summary.skip(outcome or crawler.obstacle(site, depth) or stop, url, outcome and detail)
    return summary


def _state_path(output: Path) -> Path:
    path = Path(f"{output}.state")
    if path.exists():
        _log.info("Continuing the crawl in %s.", path)
    elif output.exists():
        raise CrawlError(
            f"{output}: exists, and there is no {path.name} to continue from. Move it, or write "
            "to another file."
        )
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


class _Crawler:
    """Keeps one request open for each site. Parsing and storing stay in the calling thread."""

    def __init__(self, web: Web, state: CrawlState, settings: CrawlSettings) -> None:
        self._web, self._state, self._settings = web, state, settings
        self._open: dict[Future[Download], tuple[str, int]] = {}

    def run(self, portal: BlockingPortal) -> None:
        end = time.monotonic() + self._settings.time
        due = time.monotonic() + _SECONDS_BETWEEN_LINES
        try:
            while (now := time.monotonic()) < end and self._request(portal):
                if now >= due:
                    visits = self._state.visits.total()
                    _log.info("addresses visited: %d, sites active: %d", visits, len(self._open))
                    due = now + _SECONDS_BETWEEN_LINES
                for future in wait(self._open, min(end, due) - now, FIRST_COMPLETED).done:
                    self._record(future, *self._open.pop(future))
        finally:
            for future in self._open:
                future.cancel()

    def obstacle(self, site: str, depth: int = 0) -> str | None:
        """Why an address is not requested, if anything is in the way."""
        if site not in self._web.sites:
            return "link off the given sites"
        if depth > self._settings.max_depth:
            return "past the limit on depth"
        if self._state.visits[site] >= self._settings.max_pages:
            return "past the limit on pages"
        return self._web.sites[site].closed

    def _request(self, portal: BlockingPortal) -> bool:
        """Give each idle site its next address, and say whether any request is open."""
        for site in self._web.sites.keys() - {site_of(url) for url, _ in self._open.values()}:
            waiting = not self.obstacle(site) and self._state.next(site, self._settings.max_depth)
            if waiting:
                self._open[portal.start_task_soon(self._web.get, waiting[0])] = waiting
        return bool(self._open)

    def _record(self, future: Future[Download], url: str, depth: int) -> None:
        while self._web.sitemaps:
            self._state.add([self._web.sitemaps.pop(0)], 1)
        try:
            download = future.result()
            self._state.keep(url, depth, download.url, parse(download, is_start=not depth))
        except PageError as error:
            self._state.skip(url, error)


def _lines(state: CrawlState, code_switched: bool, summary: CrawlSummary) -> Iterator[str]:
    for url, article in state.pages():
        text = "\n".join(filter(_is_mixed, split_sentences(article))) if code_switched else article
        if not text:
            summary.skip("no code-switched sentence", url)
            continue
        summary.pages += 1
        summary.words += len(text.split())
        yield json.dumps({"url": url, "text": text, "version": VERSION}, ensure_ascii=False) + "\n"


def _is_mixed(sentence: str) -> bool:
    """Words of two scripts. An address or a handle is no word, and nor is a letter such as π."""
    words = (token for token in scan(sentence) if len(token) > 1 or token.lower() == token.upper())
    return len({*map(writing_of, words)} - {None}) > 1
