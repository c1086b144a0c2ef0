"""Reading text files, within limits."""

import codecs
import io
import json
import math
import os
import shlex
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import IO, Any
from unicodedata import combining, normalize

from flmopt.arguments import checked
from flmopt.errors import FlmoptError
from flmopt.files.containers import (
    DAMAGE,
    is_compressed,
    open_bytes,
    refuse_other_containers,
    stored_size,
)
from flmopt.files.expansion import check_expansion, expansion_limit
from flmopt.files.names import PathLike

MAX_LINE = 10_000_000  # characters
MAX_MARKS = 1000  # in a row; normalising takes time in the square of this
MAX_FILE = 4_000_000_000  # bytes
MAX_SETTINGS = 10_000_000  # bytes of a spec, or of another file that holds no text of a corpus
_BLOCK = 1 << 18
_USUAL_EXPANSION = 6
_SAMPLE = 4096  # characters of a block

# Undecodable bytes become NUL, so that their line is known. UTF-16 read as UTF-8 has NULs too.
codecs.register_error(_AS_NUL := "flmopt.nul", lambda fault: ("\0", getattr(fault, "end", 0)))

_ENCODINGS: ContextVar[tuple[tuple[Path, str], ...]] = ContextVar("encodings", default=())


@checked
@contextmanager
def encodings(by_path: Mapping[PathLike, str]) -> Iterator[None]:
    """Have every reader take these files, or the files in these folders, in these encodings.

    This is the only way that an encoding reaches a reader: an `encoding` argument opens such a
    block. Where a file is named twice, the outer block wins.
    """
    named = ((_place(path), encoding) for path, encoding in by_path.items())
    token = _ENCODINGS.set((*_ENCODINGS.get(), *named))
    try:
        yield
    finally:
        _ENCODINGS.reset(token)


def read_lines(
    path: PathLike, error: type[FlmoptError], limit: int = MAX_FILE
) -> Iterator[tuple[int, str]]:
    """The numbered lines of a file in NFC, each with its newline."""
    return lines_of(read_blocks(path, error, limit))


def lines_of(blocks: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    for first, block in blocks:
        for number, line in enumerate(block[:-1].split("\n"), first):
            yield number, normalize("NFC", line) + "\n"


def read_settings(path: PathLike, error: type[FlmoptError]) -> str:
    """A small file that people may edit, with plain spaces, since JSON knows no others."""
    lines = read_lines(path, error, limit=MAX_SETTINGS)
    return "\n".join(" ".join(line.split()) for _, line in lines)


def read_blocks(
    path: PathLike, error: type[FlmoptError], limit: int = MAX_FILE
) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each with the number of its first. They are not yet in NFC."""
    number, encoding = 1, _encoding_of(path)
    refuse_other_containers(path, error)
    try:
        with _open_text(path, encoding) as file:
            for block in _blocks(file, path, limit, error):
                if (fault := block.find("\0")) >= 0:
                    number += block.count("\n", 0, fault)
                    raise UnicodeError
                last = number + block.count("\n") - 1
                if len(block) - block.rfind("\n", 0, -1) - 2 > MAX_LINE:
                    raise error(
                        f"{path}:{last}: past the limit of {MAX_LINE:,} characters a line. Write "
                        "one sentence a line."
                    )
                if (fault := _pile_of_marks(block)) >= 0:
                    number += block.count("\n", 0, fault)
                    raise error(
                        f"{path}:{number}: past the limit of {MAX_MARKS:,} combining marks in a "
                        "row. Remove the line."
                    )
                yield number, block.removeprefix("\ufeff").replace("\n\ufeff", "\n")
                number = last + 1
    except UnicodeError:
        raise error(
            f"{path}:{number}: not {encoding.upper()} text. Save it as UTF-8, or name its encoding "
            f"(such as utf-16 or cp1252) with --encoding {shlex.quote(f'{path}=NAME')}. A "
            "compressed file must end in .gz, .bz2, .xz or .zip."
        ) from None
    except LookupError:
        raise error(f"{path}: unknown encoding '{encoding}'. Try utf-16 or cp1252.") from None
    except DAMAGE as cause:
        reason = getattr(cause, "strerror", None) or cause
        raise error(f"{path}: cannot be read ({reason}). Check the name and the file.") from None


def parse_json(text: str) -> Any:
    """Raises ValueError for all that is amiss, such as an escape for half a character."""
    try:
        data = json.loads(text)
        if "\\ud" in text or "\\uD" in text:
            json.dumps(data, ensure_ascii=False).encode()
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return data


@contextmanager
def _open_text(path: PathLike, encoding: str) -> Iterator[IO[str]]:
    with open_bytes(path) as file:
        text = io.TextIOWrapper(file, encoding, _AS_NUL)
        try:
            yield text
        finally:
            if not file.closed:
                text.detach()  # or standard input would be closed with it


def _place(path: PathLike) -> Path:
    return Path(os.path.realpath(path))  # unlike `resolve`, this leaves a loop of links to `open`


def _encoding_of(path: PathLike) -> str:
    place = _place(path)
    places = {place, *place.parents}
    return next((name for own, name in _ENCODINGS.get() if own in places), "utf-8")


def _blocks(file: IO[str], path: PathLike, limit: int, error: type[FlmoptError]) -> Iterator[str]:
    """A file that is too large is refused before its second block, and a pipe at the limit.

    Measuring a compressed file means decompressing it twice. So it is measured only once it has
    expanded more than usual, or when a block is very repetitive.
    """
    size, stored = 0, stored_size(path) or 0
    usual = stored * _USUAL_EXPANSION if is_compressed(path) else 0
    due: float = usual if usual <= limit else 0  # the file is measured once `size` passes this
    for block in iter(partial(file.read, _BLOCK), ""):
        if size > due:
            _check_size(path, limit, error)
            due = math.inf
        elif 0 < due < math.inf and _is_repetitive(block):
            due = 0
        block += "" if block.endswith("\n") else file.readline(MAX_LINE + 1)
        if (size := size + len(block)) > limit:
            raise error(_too_large(path, limit))
        yield block if block.endswith("\n") else block + "\n"


def _is_repetitive(block: str) -> bool:
    sample = block[:_SAMPLE].encode(errors="replace")
    return len(zlib.compress(sample, 1)) * _USUAL_EXPANSION < len(sample)


def _check_size(path: PathLike, limit: int, error: type[FlmoptError]) -> None:
    size = stored = stored_size(path) or 0
    if is_compressed(path) and 0 < stored <= limit:
        allowed, size = min(limit, expansion_limit(stored)), 0
        with open_bytes(path) as file:
            while size <= allowed and (data := file.read(1 << 20)):
                size += len(data)
        check_expansion(path, stored, min(size, limit), error)
    if size > limit:
        raise error(_too_large(path, limit))


def _pile_of_marks(block: str) -> int:
    """A place in a run of too many marks, or -1. A run of twice the limit is always found."""
    for at in range(0, len(block), MAX_MARKS):
        if combining(block[at]) and all(map(combining, block[at : at + MAX_MARKS + 1])):
            return at
    return -1


def _too_large(path: PathLike, limit: int) -> str:
    return f"{path}: past the limit of {limit:,} bytes for such a file. Give a smaller one."
