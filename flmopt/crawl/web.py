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

from flmopt.corpus.network import network_settings
from flmopt.crawl.addresses import leads_inward, normalise, site_of
from flmopt.crawl.settings import MAX_WAIT, CrawlError, CrawlSettings, PageError
from flmopt.version import __version__

AGENT = "flmopt"
FORBIDDEN, DUPLICATE = "forbidden by robots.txt", "duplicate"
MAX_REDIRECTS = 5
MAX_FAILURES = 20  # addresses in a row, after which a site counts as down
TRIES = 3
CONNECTIONS = 32

_READABLE = re.compile(r"html|^$|/xml|(rss|atom|rdf)\+xml|gzip|octet-stream|text/plain", re.I)
_SITEMAP = re.compile(rb"<(\w+:)?(urlset|sitemapindex)[\s>]|\A(\xef\xbb\xbf)?\s*https?://")
HEAD = 2000  # the start of a document, which shows its kind


@dataclass(frozen=True)
class Download:
    """What a server sent: a page, a feed, a sitemap or robots.txt."""

    url: str
    content_type: str
    body: bytes
    robots_tags: tuple[str, ...] = ()  # its X-Robots-Tag headers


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
    """The given sites, and nothing else but the place to which a robots.txt has moved."""

    def __init__(self, sites: Iterable[str], settings: CrawlSettings) -> None:
        self.sites = {name: Site(settings.delay) for name in sites}
        self.sitemaps: list[str] = []  # those met in robots.txt, for the caller to take
        self._settings = settings
        self._hosts = dict(self.sites)  # and those that serve only a robots.txt
        self._robots: dict[str, Protego | PageError] = {}
        self._fetched: set[str] = set()
        self._connections = asyncio.Semaphore(CONNECTIONS)
        about = "; ".join(filter(None, ["collects text for a language model", settings.contact]))
        headers = {"User-Agent": f"{AGENT}/{__version__} ({about})", "Accept-Encoding": "gzip"}
        with network_settings(CrawlError):
            self.client = httpx.AsyncClient(headers=headers, timeout=None)

    async def get(self, url: str) -> Download:
        """Each step of a redirect is checked as a link would be."""
        for _ in range(MAX_REDIRECTS + 1):
            address = normalise(url)
            if address is None or site_of(address) not in self.sites:
                raise PageError("redirect off the given sites", f"to {url}", passing=True)
            if address in self._fetched:
                raise PageError(DUPLICATE)
            if not (await self._rules(address)).can_fetch(url, AGENT):
                raise PageError(FORBIDDEN)
            answer = await self._ask(self.sites[site_of(address)], url, is_page=True)
            if isinstance(answer, Download):
                self._fetched.add(address)
                return answer
            url = answer
        raise PageError("too many redirects")

    async def _get_robots(self, first: str) -> Download:
        """RFC 9309 asks that five redirects be followed, even to other hosts."""
        url = first
        for _ in range(MAX_REDIRECTS + 1):
            if (address := normalise(url)) is None:
                raise PageError("redirect to no web address", f"({url})")
            name = site_of(address)
            if name not in self.sites and await leads_inward(first, address):
                raise PageError("redirect to a private network", f"({address})")
            site = self._hosts.setdefault(name, Site(self._settings.delay))
            answer = await self._ask(site, url, is_page=False)
            if isinstance(answer, Download):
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
            text = (await self._get_robots(url)).body.decode("utf-8-sig", "replace")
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
                asyncio.timeout(self._settings.timeout),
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
                tags = tuple(response.headers.get_list("X-Robots-Tag"))
                return Download(url, content_type, await self._read(response), tags)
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
                stream = gzip.GzipFile(fileobj=io.BytesIO(body))
                body[:] = stream.read(HEAD)
                body += stream.read(max(self._limit(body) + 1 - len(body), 0))
                self._check_size(body)
        return bytes(body)

    def _limit(self, body: bytearray) -> int:
        is_sitemap = _SITEMAP.search(body, 0, HEAD)
        return self._settings.sitemap_bytes if is_sitemap else self._settings.page_bytes

    def _check_size(self, body: bytearray) -> None:
        if len(body) > (limit := self._limit(body)):
            raise PageError("too large", f"over {limit:,} bytes")


def _retry_after(header: str) -> float:
    """Seconds from now. The header has either those or a date."""
    if header.isdecimal():
        return float(header)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(header):
            return mktime_tz(date) - time()
    return 0
