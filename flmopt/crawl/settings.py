"""What a user asks of a crawl, and the ways in which it fails."""

import math
from dataclasses import dataclass
from typing import TypedDict

from flmopt.errors import FlmoptError

MAX_WAIT = 600  # seconds between two requests; a site that asks for more is left for a later run
MAX_MEGABYTES = 100  # of one response
SITEMAP_BYTES = 50 << 20  # what the sitemaps protocol allows


class CrawlError(FlmoptError):
    """A crawl cannot run with these addresses, settings or files."""


class PageError(Exception):
    """One address is skipped. If the fault is `passing`, the next run tries it again."""

    def __init__(self, reason: str, detail: str = "", passing: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.detail, self.passing = reason, detail, passing


class CrawlOptions(TypedDict, total=False):
    """The settings as keywords of `crawl_sites`."""

    max_pages: int
    max_depth: int
    max_size: float
    time: float
    timeout: float
    delay: float
    contact: str


@dataclass(frozen=True)
class CrawlSettings:
    """docs/commands.md explains each."""

    max_pages: int = 5000  # for each site
    max_depth: int = 10
    max_size: float = 10.0  # megabytes
    time: float = 86_400.0
    timeout: float = 30.0
    delay: float = 1.0
    contact: str = ""

    @property
    def page_bytes(self) -> int:
        return int(self.max_size * 1e6)

    @property
    def sitemap_bytes(self) -> int:
        """A user who lowers the limit on size lowers it for sitemaps too."""
        lowered = self.max_size < CrawlSettings.max_size
        return self.page_bytes if lowered else max(self.page_bytes, SITEMAP_BYTES)

    def __post_init__(self) -> None:
        for valid, remedy in (
            (self.max_pages >= 1, "The limit on pages must be at least 1."),
            (0 <= self.max_depth <= 1_000_000, "The limit on depth must be 0 to 1,000,000."),
            (
                0 < self.max_size <= MAX_MEGABYTES,
                f"The size must be above 0 and at most {MAX_MEGABYTES} MB.",
            ),
            (self.time > 0, "The time must be above 0."),
            (0 < self.timeout < math.inf, "The timeout must be above 0."),
            (0 <= self.delay <= MAX_WAIT, f"The delay must be 0 to {MAX_WAIT} seconds."),
            (
                self.contact.isascii() and self.contact.isprintable(),
                "The contact must be one line of ASCII, such as an e-mail address.",
            ),
        ):
            if not valid:
                raise CrawlError(remedy)
