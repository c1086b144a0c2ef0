"""Writing files that appear whole or not at all."""

import bz2
import gzip
import json
import lzma
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from flmopt.errors import FlmoptError
from flmopt.files.names import PathLike, Paths, listed

_COMPRESSORS: dict[str, Callable[[BinaryIO], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", compresslevel=1, fileobj=file, mtime=0),
    ".bz2": partial(bz2.BZ2File, mode="wb"),
    ".xz": partial(lzma.LZMAFile, mode="wb", preset=1),
}
_DRAFTS: ContextVar[dict[Path, Path] | None] = ContextVar("drafts", default=None)


@contextmanager
def together() -> Iterator[dict[Path, Path]]:
    """The files written inside take their names only once all are complete, and in their order."""
    if (drafts := _DRAFTS.get()) is not None:
        yield drafts
        return
    token = _DRAFTS.set(drafts := {})
    try:
        yield drafts
        for draft, target in drafts.items():
            draft.replace(target)
    finally:
        _DRAFTS.reset(token)
        for draft in drafts:
            draft.unlink(missing_ok=True)


@contextmanager
def atomic(path: PathLike) -> Iterator[BinaryIO]:
    """Write a file by way of a hidden draft, creating its folder if need be."""
    target = Path(path)
    shared = _standard_stream(target)
    if shared or (target.exists() and not target.is_file()):  # these must not be replaced
        with os.fdopen(os.dup(shared), "wb") if shared else target.open("wb") as file:
            yield file
        return
    target = target.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{os.urandom(16).hex()}.part")
    with together() as drafts, _blaming(path, draft), draft.open("xb") as file:
        drafts[draft] = target
        if target.exists():
            shutil.copymode(target, draft)  # a private file stays private
        yield file
        file.flush()
        os.fsync(file.fileno())


def protect_inputs(output: Path | None, inputs: Iterable[Paths | None]) -> None:
    """Refuse to replace an input, or a file in a folder that is one."""
    if not (output and output.is_file()):
        return
    for path in (Path(path) for paths in inputs if paths for path in listed(paths)):
        if path.exists() and any(map(path.samefile, (output, *output.resolve().parents))):
            raise FlmoptError(f"{output}: is also an input. Write to another file.")


def write_text(path: PathLike, pieces: Iterable[str]) -> None:
    write_bytes(path, map(str.encode, pieces))


def write_bytes(path: PathLike, pieces: Iterable[bytes]) -> None:
    """Write atomically, compressed if the name ends in .gz, .bz2 or .xz."""
    compressed = _COMPRESSORS.get(Path(path).suffix.lower(), nullcontext)
    with atomic(path) as file, compressed(file) as stream:
        stream.writelines(pieces)


def append_line(path: Path, line: str) -> None:
    """A reader must drop a last line that has no newline, since a kill can tear it."""
    with _blaming(path, path), path.open("ab") as file:
        file.write(f"{line}\n".encode())


def json_text(data: object) -> str:
    """JSON has no NaN, so a figure that does not exist is null."""
    return json.dumps(json.loads(json.dumps(data), parse_constant=lambda _: None), indent=1)


def write_json(path: PathLike, data: object) -> None:
    write_text(path, [json_text(data), "\n"])


@contextmanager
def _blaming(path: PathLike, draft: Path) -> Iterator[None]:
    """A full disk's error names no file, and others name the draft."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            error.filename = str(path)
        raise


def _standard_stream(path: Path) -> int | None:
    """The descriptor of standard output or error, if the path is a name of one."""
    for descriptor in (1, 2):
        with suppress(OSError):
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                return descriptor
    return None
