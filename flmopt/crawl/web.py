"""Polite requests: robots.txt, pauses, retries, redirects and bounded responses.

Requests are coroutines because only cancellation bounds a response that trickles in.
"""

import asyncio
import gzip
import io
import re
import zlib
from asyncio import sleep
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz
from time import monotonic, time
from urllib.parse import urljoin

import httpx
from protego import Protego

from flmopt.crawl.addresses import normalise, site_of
from flmopt.crawl.settings import MAX_WAIT, CrawlError, CrawlSettings, PageError
from flmopt.version import __version__

AGENT = "flmopt"
FORBIDDEN, DUPLICATE = "forbidden by robots.txt", "duplicate"
MAX_REDIRECTS = 5
MAX_FAILURES = 20  # addresses in a row, after which a site counts as down
TRIES = 3
CONNECTIONS = 32

_READABLE = re.compile(r"html|^$|/xml|(rss|atom|rdf)\+xml|gzip|octet-stream", re.IGNORECASE)


@dataclass(frozen=True)
class Download:
    """What a server sent: a page, a feed, a sitemap or robots.txt."""

    url: str
    content_type: str
    encoding: str
    body: bytes


@dataclass
class Site:
    """One request at a time, with a pause after each."""

    delay: float
    last: float = float("-inf")  # when the last response ended
    extra: float = 0  # a longer pause, for the next request only
    failures: int = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @property
    def pause(self) -> float:
        return max(self.delay, self.extra)

    @property
    def closed(self) -> str | None:
        """Why this run leaves the site alone, if it does."""
        if self.pause > MAX_WAIT:
            return f"site asks for a pause of over {MAX_WAIT} s"
        return "site keeps failing" if self.failures >= MAX_FAILURES else None


class _StatusError(PageError):
    def __init__(self, status: int) -> None:
        super().__init__(f"HTTP {status}", passing=status in (408, 429) or status >= 500)


class Web:
    """The given sites, and nothing else."""

    def __init__(self, sites: Iterable[str], settings: CrawlSettings) -> None:
        self.sites = {name: Site(settings.delay) for name in sites}
        self.sitemaps: list[str] = []  # those met in robots.txt, for the caller to take
        self._timeout, self._limit = settings.timeout, int(settings.max_size * 1e6)
        self._robots: dict[str, Protego | PageError] = {}
        self._fetched: set[str | None] = set()
        self._connections = asyncio.Semaphore(CONNECTIONS)
        about = "; ".join(filter(None, ["collects text for a language model", settings.contact]))
        headers = {"User-Agent": f"{AGENT}/{__version__} ({about})", "Accept-Encoding": "gzip"}
        try:
            self.client = httpx.AsyncClient(headers=headers, timeout=None)
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as cause:
            raise CrawlError(f"Check the proxy variables and SSL_CERT_FILE: {cause}") from None

    async def get(self, url: str, is_page: bool = True) -> Download:
        """Each step of a redirect is checked as a link would be."""
        for _ in range(MAX_REDIRECTS + 1):
            address = normalise(url)
            if address is None or site_of(address) not in self.sites:
                raise PageError("redirect off the given sites", f"to {url}", passing=True)
            if is_page and address in self._fetched:
                raise PageError(DUPLICATE)
            if is_page and not (await self._rules(address)).can_fetch(url, AGENT):
                raise PageError(FORBIDDEN)
            answer = await self._ask(self.sites[site_of(address)], url, is_page)
            if isinstance(answer, Download):
                self._fetched.add(address)
                return answer
            url = answer
        raise PageError("too many redirects")

    async def _rules(self, address: str) -> Protego:
        url = urljoin(address, "/robots.txt")
        if url not in self._robots:
            self._robots[url] = await self._read_rules(url)
        rules = self._robots[url]
        if isinstance(rules, PageError):
            raise PageError("robots.txt cannot be read", f"{rules} {rules.detail}".strip(), True)
        return rules

    async def _read_rules(self, url: str) -> Protego | PageError:
        """As in RFC 9309, a missing file allows everything and an unreachable one nothing."""
        try:
            text = (await self.get(url, is_page=False)).body.decode("utf-8-sig", "replace")
        except PageError as error:
            if error.passing or not isinstance(error, _StatusError):
                return error
            text = ""
        rules, site = Protego.parse(text), self.sites[site_of(url)]
        site.delay = max(site.delay, rules.crawl_delay(AGENT) or 0)
        self.sitemaps.extend(filter(None, (normalise(link, url) for link in rules.sitemaps)))
        return rules

    async def _ask(self, site: Site, url: str, is_page: bool) -> Download | str:
        """A download, or the address that it has moved to."""
        async with site.turn:
            for attempt in range(1, TRIES + 1):
                if site.closed:
                    raise PageError(site.closed, passing=True)
                await sleep(site.last + site.pause - monotonic())
                site.extra = 0
                try:
                    answer = await self._request(site, url, is_page)
                except PageError as error:
                    fault = error
                    if not fault.passing or fault.reason == "timeout":
                        break
                    site.extra = max(site.extra, min(site.delay * 2**attempt, MAX_WAIT))
                else:
                    site.failures = 0
                    return answer
                finally:
                    site.last = monotonic()
            site.failures = site.failures + 1 if fault.passing else 0
            raise fault

    async def _request(self, site: Site, url: str, is_page: bool) -> Download | str:
        try:
            async with (
                self._connections,
                asyncio.timeout(self._timeout),
                self.client.stream("GET", url) as response,
            ):
                site.extra = _retry_after(response.headers.get("Retry-After", ""))
                if response.next_request:
                    return str(response.next_request.url)
                if not response.is_success:
                    raise _StatusError(response.status_code)
                content_type = response.headers.get("Content-Type", "")
                if is_page and not _READABLE.search(content_type):
                    raise PageError("not a page", content_type)
                body = await self._read(response)
                return Download(url, content_type, response.encoding or "utf-8", body)
        except TimeoutError:
            raise PageError("timeout", passing=True) from None
        except httpx.HTTPError as cause:
            raise PageError("connection failed", str(cause), passing=True) from None
        except (httpx.InvalidURL, ValueError, OSError, EOFError, zlib.error) as cause:
            raise PageError("broken response", str(cause)) from None

    async def _read(self, response: httpx.Response) -> bytes:
        """httpx would decompress without a bound, so the body is taken raw."""
        coding = response.headers.get("Content-Encoding", "").lower()
        if coding in ("br", "compress", "deflate", "zstd"):
            raise PageError("broken response", f"{coding} was not asked for")
        body = bytearray()
        async for chunk in response.aiter_raw():
            body += chunk
            self._check_size(body)
        for _ in range(2):  # a sitemap.xml.gz may be compressed again for the transfer
            if body.startswith(b"\x1f\x8b"):
                body[:] = gzip.GzipFile(fileobj=io.BytesIO(body)).read(self._limit + 1)
                self._check_size(body)
        return bytes(body)

    def _check_size(self, body: bytearray) -> None:
        if len(body) > self._limit:
            raise PageError("too large", f"over {self._limit:,} bytes")


def _retry_after(header: str) -> float:
    """Seconds from now. The header has either those or a date."""
    if header.isdecimal():
        return float(header)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(header):
            return mktime_tz(date) - time()
    return 0
