"""Reading text files line by line, and writing files atomically."""

import gzip
import json
import os
import shutil
import unicodedata
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from flmopt.errors import FlmoptError

PathLike = str | os.PathLike[str]

MAX_LINE = 10_000_000
MAX_FILE = 4_000_000_000


def read_lines(
    path: PathLike, error: type[FlmoptError], encoding: str = "utf-8"
) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines of a file in NFC. A name that ends in .gz means gzip."""
    opener = gzip.open if _is_gzip(path) else open
    number = size = 0
    try:
        # Undecodable bytes become surrogates, so that the line at fault is known.
        with opener(path, "rt", encoding=encoding, errors="surrogateescape") as file:
            while line := file.readline(MAX_LINE + 1):
                number += 1
                size += len(line)
                if len(line) > MAX_LINE or size > MAX_FILE:
                    raise error(
                        f"{path}:{number}: past the limit of {MAX_LINE:,} characters a line or "
                        f"{MAX_FILE:,} a file. Write one sentence a line, or use less text."
                    )
                if b"\0" in line.encode():
                    raise UnicodeError
                yield number, unicodedata.normalize("NFC", line.removeprefix("\ufeff"))
    except UnicodeError:
        raise error(
            f"{path}:{max(number, 1)}: not {encoding.upper()} text. Save the file as UTF-8; for a "
            "corpus, --encoding names another encoding. A gzipped file must end in .gz."
        ) from None
    except LookupError:
        raise error(f"{path}: unknown encoding '{encoding}'. Try utf-16 or cp1252.") from None
    except (OSError, EOFError, zlib.error) as cause:
        reason = getattr(cause, "strerror", None) or cause
        raise error(f"{path}: cannot be read ({reason}). Check the name and the file.") from None


@contextmanager
def atomic(path: PathLike) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all, creating its folder if need be."""
    target = Path(path)
    shared = _standard_stream(target)
    if shared or (target.exists() and not target.is_file()):  # these must not be replaced
        with os.fdopen(os.dup(shared), "wb") if shared else target.open("wb") as file:
            yield file
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)  # a private file stays private
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: PathLike, pieces: Iterable[str]) -> None:
    """Write UTF-8 atomically, gzipped if the name ends in .gz."""
    with atomic(path) as file:
        packed = _is_gzip(path) and gzip.GzipFile("", "wb", 1, file, mtime=0)
        with packed or nullcontext(file) as stream:
            stream.writelines(map(str.encode, pieces))


def write_json(path: PathLike, data: object) -> None:
    write_text(path, [json.dumps(data, indent=1), "\n"])


def _standard_stream(path: Path) -> int | None:
    """The descriptor of standard output or error, if the path is a name of one."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None


def _is_gzip(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"
