"""Public corpora, by pinned address and SHA-256. public.toml lists them."""

import logging
import os
import tomllib
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from importlib.resources import files
from io import BytesIO
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

import httpx
import pooch

from flmopt.arguments import checked
from flmopt.corpus.network import network_settings, proxy_variables
from flmopt.errors import FlmoptError
from flmopt.files import PathLike

SERVER = "https://raw.githubusercontent.com"
MAX_DOWNLOAD = 20_000_000
TIMEOUT = 30


class FetchError(FlmoptError):
    """A public corpus cannot be downloaded, or its files are not the pinned ones."""


@dataclass(frozen=True)
class PublicCorpus:
    name: str
    about: str
    licence: str
    credit: str
    repository: str
    commit: str
    sha256: dict[str, str]  # for each file, by its path in the folder
    folder: str = ""
    archive: str = ""  # a zip file in the folder, if the files are in one
    keeps_folders: bool = False  # in the cache, because the files' names are not distinct

    @property
    def source(self) -> str:
        return f"https://github.com/{self.repository}/tree/{self.commit}"

    def address(self, file: str, server: str = SERVER) -> str:
        path = "/".join(filter(None, [self.repository, self.commit, self.folder, file]))
        return f"{server.rstrip('/')}/{quote(path)}"


@dataclass(frozen=True)
class FetchedCorpus:
    corpus: PublicCorpus
    files: list[Path]


@checked
def public_corpora() -> dict[str, PublicCorpus]:
    """The corpora that `fetch_corpus` knows, by name."""
    listed = tomllib.loads((files("flmopt.corpus") / "public.toml").read_text("utf-8"))
    return {name: PublicCorpus(name, **entry) for name, entry in listed.items()}


@checked
def fetch_corpus(
    name: str, cache: PathLike | None = None, mirror: str | None = None
) -> FetchedCorpus:
    """Check a corpus's files in `cache`/`name`, and download those that are missing.

    The cache is FLMOPT_DATA by default, or else the user's cache folder. Nothing is written to it
    and no connection is made when the files are there.
    """
    known = public_corpora()
    if not (corpus := known.get(name.lower())):
        raise FetchError(f"No public corpus '{name}'. Use one of {', '.join(known)}.")
    root = Path(cache or os.environ.get("FLMOPT_DATA") or pooch.os_cache("flmopt")).expanduser()
    names = [file if corpus.keeps_folders else Path(file).name for file in corpus.sha256]
    paths = [root / corpus.name / own for own in names]
    archive = lru_cache(_content)  # downloads it once for all its files
    for path, (file, sha256) in zip(paths, corpus.sha256.items(), strict=True):
        if not path.exists():
            read = partial(_unpacked, archive, file) if corpus.archive else _content
            _download(corpus.address(corpus.archive or file, mirror or SERVER), path, sha256, read)
        elif pooch.file_hash(path) != sha256:  # pooch would overwrite an edit
            raise FetchError(
                f"{path}: differs from the published file. Move or delete it, then fetch again."
            )
    return FetchedCorpus(corpus, paths)


def _download(url: str, path: Path, sha256: str, read: Callable[[str], bytes]) -> None:
    def write(url: str, draft: str, _: object) -> None:
        with _renewed(Path(draft)) as file:
            file.write(read(url))

    pooch.get_logger().setLevel(logging.WARNING)
    logging.getLogger(__name__).info("Downloading %s", url)
    try:
        pooch.retrieve(url, sha256, path.name, path.parent, downloader=write)
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as cause:
        reason = str(cause).partition(" for url")[0]
        proxy = f" and the proxy in {names}" if (names := proxy_variables()) else ""
        raise FetchError(
            f"{url}: cannot be downloaded ({reason}). Check the connection{proxy}, or copy the "
            f"file to {path}."
        ) from None
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        raise FetchError(
            f"{url}: the download has the wrong SHA-256, so it was dropped. Try again; a proxy or "
            "a login page may have answered instead."
        ) from None
    except OSError as cause:
        raise FetchError(
            f"{path}: missing, and cannot be written ({cause.strerror or 'Permission denied'}). "
            "Name a writable folder with FLMOPT_DATA or --cache."
        ) from None


def _content(url: str) -> bytes:
    """pooch's own downloader has no bound on size."""
    with network_settings(FetchError):
        client = httpx.Client(follow_redirects=True, timeout=TIMEOUT)
    with client, client.stream("GET", url) as response, BytesIO() as file:
        for chunk in response.raise_for_status().iter_bytes():
            file.write(chunk)
            if file.tell() > MAX_DOWNLOAD:
                raise httpx.HTTPError(f"past the limit of {MAX_DOWNLOAD:,} bytes")
        return file.getvalue()


def _unpacked(download: Callable[[str], bytes], file: str, url: str) -> bytes:
    with zipfile.ZipFile(BytesIO(download(url))) as archive, archive.open(file) as member:
        return member.read(MAX_DOWNLOAD)


def _renewed(draft: Path) -> BinaryIO:
    """pooch's draft is private. A new file has the umask's mode, so a cache can be shared."""
    draft.unlink(missing_ok=True)
    return draft.open("xb")
