"""What holds text: compressed files, zip archives, folders and standard input."""

import bz2
import gzip
import logging
import lzma
import os
import re
import sys
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

from flmopt.errors import FlmoptError
from flmopt.files.expansion import check_expansion
from flmopt.files.names import PathLike, Paths, listed

STANDARD_INPUT = "-"
GROUPS_SUFFIX = ".groups"
MAX_FILES = 1_000_000  # in a folder or an archive

DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError)

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_NOT_READ = {  # what a name says that the file is, and the remedy
    ".xlsx .xlsm .xls .ods .numbers": ("a spreadsheet", "Save it as CSV in UTF-8"),
    ".docx .odt .rtf .pdf .epub .pptx": ("a formatted document", "Save it as plain text"),
    ".tar .tgz .tbz2 .txz .7z .rar": ("an archive other than zip", "Unpack it and give the folder"),
    ".zst .lz4": ("compressed in a way other than gzip, bz2 or xz", "Decompress it"),
    ".parquet .arrow .feather .sqlite .pkl": ("a binary table", "Export it as JSON lines"),
}
_MEDIA = re.compile(
    r"\.(?:wav|flac|mp3|sph|ogg|opus|m4a|aac|mp4|mkv|mov|webm|jpe?g|png|gif|webp|vcf|npz)$", re.I
)
_ABOUT = re.compile(r"(?:readme|licen[cs]e|copying)(?:\.(?:md|txt|rst))?", re.IGNORECASE)
_KALDI_TABLES = ("wav.scp", "utt2spk", "segments")

log = logging.getLogger("flmopt")


def text_files(paths: Paths, error: type[FlmoptError]) -> list[PathLike]:
    """The files that these paths stand for, in order. A zip's member is `archive.zip/member`."""
    files: list[PathLike] = []
    for path in listed(paths):
        if is_standard_input(path) or not (Path(path).is_dir() or _is_zip(path)):
            files.append(path)
            continue
        inside = _texts_among(_contents(Path(path), error), Path(path))
        if not inside:
            raise error(f"{path}: holds no text files. Check the name.")
        files += inside if _is_zip(path) else text_files(inside, error)
    if not files:
        raise error("No file was given. Give at least one.")
    return files


def is_standard_input(path: PathLike) -> bool:
    return os.fspath(path) == STANDARD_INPUT


def inner_name(path: PathLike) -> str:
    """A file's name in lower case, without its folder and its compression."""
    name = Path(Path(path).name.lower())
    return name.stem if name.suffix in _DECOMPRESSORS else name.name


def stored_size(path: PathLike) -> int | None:
    """The bytes that a file takes where it is kept. A pipe has no size."""
    if archive := _archive_of(path):
        return _member(archive, path).compress_size
    return (
        None if is_standard_input(path) or not Path(path).is_file() else Path(path).stat().st_size
    )


def is_compressed(path: PathLike) -> bool:
    return Path(path).suffix.lower() in _DECOMPRESSORS or _archive_of(path) is not None


def refuse_other_containers(path: PathLike, error: type[FlmoptError]) -> None:
    suffix = Path(inner_name(path)).suffix
    for suffixes, (kind, remedy) in _NOT_READ.items():
        if suffix in suffixes.split():
            raise error(f"{path}: a {suffix} file is {kind}, which flmopt does not read. {remedy}.")


@contextmanager
def open_bytes(path: PathLike) -> Iterator[IO[bytes]]:
    """A file's bytes, decompressed if its name says so. This raises one of `DAMAGE`."""
    if is_standard_input(path):
        yield sys.stdin.buffer
        return
    archive = _archive_of(path)
    with archive.open(_member(archive, path)) if archive else Path(path).open("rb") as stored:
        if decompress := _DECOMPRESSORS.get(Path(path).suffix.lower()):
            with decompress(stored) as file:
                yield file
        else:
            yield stored


def _contents(place: Path, error: type[FlmoptError]) -> list[Path]:
    try:
        if place.is_dir():
            walk = os.walk(place, onerror=_raise)
            files = [Path(folder, name) for folder, _, names in walk for name in names]
        else:
            members = [x for x in _open_zip(place).infolist() if not x.is_dir()]
            check_expansion(place, place.stat().st_size, sum(x.file_size for x in members), error)
            files = [place / member.filename.lstrip("/") for member in members]
    except DAMAGE as cause:
        raise error(f"{place}: cannot be read ({cause}). Check the name and the file.") from None
    if len(files) > MAX_FILES:
        raise error(f"{place}: past the limit of {MAX_FILES:,} files. Join them into fewer.")
    return files


def _texts_among(files: Sequence[Path], place: Path) -> list[PathLike]:
    """Leave out what is evidently no part of a corpus. Of a Kaldi folder, only `text` is."""
    shown = [
        file
        for file in files
        if not any(part.startswith((".", "__MACOSX")) for part in file.relative_to(place).parts)
        and file.suffix != GROUPS_SUFFIX
    ]
    kaldi = {file.parent for file in shown if file.name in _KALDI_TABLES}
    texts = [
        file
        for file in shown
        if not (_MEDIA.search(file.name) or _ABOUT.fullmatch(file.name))
        and (kaldi.isdisjoint(file.parents) or file.name == "text")
        and kaldi.isdisjoint(file.parent.parents)
    ]
    if len(texts) < len(shown):
        log.info("%s: reading %d of its %d files as text.", place, len(texts), len(shown))
    return [*sorted(texts, key=_natural_order)]


def _natural_order(path: Path) -> tuple[list[str], Path]:
    """2.txt comes before 10.txt."""
    return [re.sub("[0-9]+", lambda digits: digits[0].zfill(20), part) for part in path.parts], path


def _is_zip(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".zip" and Path(path).is_file()


def _archive_of(path: PathLike) -> zipfile.ZipFile | None:
    if ".zip" not in os.fspath(path).lower():
        return None
    return next((_open_zip(x) for x in (Path(path), *Path(path).parents) if _is_zip(x)), None)


def _open_zip(path: Path) -> zipfile.ZipFile:
    status = path.stat()
    return _opened(path, (status.st_ino, status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=1)  # or each member would read the archive's whole index again
def _opened(path: Path, _version: tuple[int, ...]) -> zipfile.ZipFile:
    return zipfile.ZipFile(path)


def _member(archive: zipfile.ZipFile, path: PathLike) -> zipfile.ZipInfo:
    """The archive's own name stands for its only file."""
    name = Path(path).relative_to(archive.filename or "").as_posix()
    if name == ".":
        names = [x for x in archive.namelist() if not x.endswith("/") and "__MACOSX" not in x]
        if len(names) != 1:
            raise zipfile.BadZipFile(f"it holds {len(names)} files, and one is needed here")
        name = names[0]
    try:
        return archive.getinfo(name)
    except KeyError:
        raise zipfile.BadZipFile("the archive has no such file") from None


def _raise(error: OSError) -> None:
    raise error
