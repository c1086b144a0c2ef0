"""A crawl's addresses and pages, in SQLite. Each visit is one transaction, so a kill loses none."""

import hashlib
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from flmopt.crawl.addresses import site_of
from flmopt.crawl.pages import Page
from flmopt.crawl.settings import CrawlError, PageError
from flmopt.crawl.web import DUPLICATE, FORBIDDEN

APPLICATION, VERSION = int.from_bytes(b"flmc"), 1
MAX_ADDRESSES = 500_000  # for each site

# An outcome is NULL while the address waits, '' if it was used, and else the reason for skipping.
_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    BEGIN;
    CREATE TABLE addresses (
        url TEXT UNIQUE, site TEXT, depth INT, outcome TEXT, detail TEXT, passing INT);
    CREATE INDEX waiting ON addresses (site, depth) WHERE outcome IS NULL;
    CREATE TABLE pages (url TEXT UNIQUE, digest BLOB UNIQUE, text TEXT);
    PRAGMA application_id = {APPLICATION};
    PRAGMA user_version = {VERSION};
    COMMIT;"""


@contextmanager
def open_state(path: Path) -> Iterator["CrawlState"]:
    """Hold the file for one crawl, creating it if need be."""
    try:
        with closing(sqlite3.connect(path, timeout=0)) as db:
            db.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            if not db.execute("SELECT * FROM sqlite_master").fetchall():
                db.executescript(_SCHEMA)
            stamp = db.execute("SELECT * FROM pragma_application_id, pragma_user_version")
            if stamp.fetchall() != [(APPLICATION, VERSION)]:
                raise CrawlError(
                    f"{path}: not a crawl's state of format version {VERSION}. Upgrade flmopt, or "
                    "write to another file."
                )
            db.execute("PRAGMA synchronous = NORMAL")
            yield CrawlState(db)
    except sqlite3.Error as cause:
        if cause.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise CrawlError(f"{path}: a crawl is using it. Write to another file.") from None
        raise CrawlError(
            f"{path}: {cause}. Check its permissions and the free space, or write to another file."
        ) from None


class CrawlState:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        with db:
            db.execute("UPDATE addresses SET outcome = NULL, passing = 0 WHERE passing")
        count = "SELECT site, count(*) FROM addresses {} GROUP BY site"
        self._known = Counter(dict(db.execute(count.format(""))))
        self.visits = Counter(dict(db.execute(count.format("WHERE outcome != ?"), [FORBIDDEN])))

    def add(self, urls: Iterable[str], depth: int) -> None:
        with self._db:
            self._add(urls, depth)

    def next(self, site: str, max_depth: int) -> tuple[str, int] | None:
        """The site's nearest waiting address, with its depth."""
        found: tuple[str, int] | None = self._db.execute(
            "SELECT url, depth FROM addresses WHERE outcome IS NULL AND site = ? AND depth <= ? "
            "ORDER BY depth, rowid LIMIT 1",
            (site, max_depth),
        ).fetchone()
        return found

    def keep(self, url: str, depth: int, final_url: str, page: Page) -> None:
        with self._db:
            outcome = page.skipped
            if page.text:
                row = final_url, hashlib.sha256(page.text.encode()).digest(), page.text
                if not self._db.execute(
                    "INSERT OR IGNORE INTO pages VALUES (?, ?, ?)", row
                ).rowcount:
                    outcome = DUPLICATE
            self._add(page.links, depth + 1)
            self._settle(url, outcome)

    def skip(self, url: str, error: PageError) -> None:
        with self._db:
            self._settle(url, error.reason, error.detail, error.passing)

    def pages(self) -> Iterator[tuple[str, str]]:
        """By address, so that the order does not depend on which site answered first."""
        return self._db.execute("SELECT url, text FROM pages ORDER BY url")

    def unused(self) -> Iterator[tuple[str, str, int, str | None, str | None]]:
        """The skipped and waiting addresses, each with its site, depth, outcome and detail."""
        return self._db.execute(
            "SELECT url, site, depth, outcome, detail FROM addresses WHERE outcome IS NOT ''"
        )

    def _add(self, urls: Iterable[str], depth: int) -> None:
        for url in urls:
            site = site_of(url)
            if self._known[site] < MAX_ADDRESSES:
                self._known[site] += self._db.execute(
                    "INSERT INTO addresses (url, site, depth) VALUES (?, ?, ?) ON CONFLICT (url) "
                    "DO UPDATE SET depth = excluded.depth WHERE excluded.depth < depth",
                    (url, site, depth),
                ).rowcount

    def _settle(self, url: str, outcome: str, detail: str = "", passing: bool = False) -> None:
        self.visits[site_of(url)] += outcome != FORBIDDEN
        self._db.execute(
            "UPDATE addresses SET outcome = ?, detail = ?, passing = ? WHERE url = ?",
            (outcome, detail, passing, url),
        )
