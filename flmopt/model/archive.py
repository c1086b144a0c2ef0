"""The `.npz` archive that holds a model: its entries, its size and its limits."""

import io
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib.format import write_array
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from flmopt.errors import FlmoptError, ModelError
from flmopt.files import PathLike, parse_json
from flmopt.files.expansion import MAX_EXPANSION, expansion_limit, padding_needed
from flmopt.lm.counts import NamedArrays

MAX_BYTES = 16 << 30
UNKNOWN_RATE = "unknown rate"
DECODED = "decoded bytes"  # of the tables. A model inside the model has such an array too.
_PADDING = "padding"
_ZIP_64_FROM = 1 << 30  # bytes of an array. It is well below the 2 GB that need the larger fields.


class Size(NamedTuple):
    """In bytes."""

    stored: int
    expanded: int


def packed(arrays: NamedArrays) -> memoryview:
    """The file. It is padded if it would otherwise expand past the limit."""
    file, size = _zipped(arrays)
    if missing := padding_needed(*size):
        file, _ = _zipped({**arrays, _PADDING: np.zeros(missing // 8 + 1, np.uint64)})
    return file.getbuffer()


def entries_size(arrays: NamedArrays) -> Size:
    """What these arrays add to a file."""
    size = _zipped(arrays)[1]
    return size._replace(stored=size.stored - _zipped({})[1].stored)


def json_array(data: object) -> NDArray[np.uint8]:
    text = json.dumps(data, ensure_ascii=False, separators=(",", ":"))
    return np.frombuffer(text.encode(), np.uint8)


def json_of(array: NDArray[Any]) -> Any:
    check(array.dtype == np.uint8)
    return parse_json(array.tobytes().decode())


def under(prefix: str, arrays: NamedArrays) -> NamedArrays:
    """The arrays whose names start with a prefix, by the rest of their names."""
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


def is_archive(path: PathLike) -> bool:
    """Whether a file is meant for a model's archive, damaged or not."""
    with suppress(OSError), open(path, "rb") as file:  # noqa: PTH123
        return file.read(4) == b"PK\3\4" or os.fspath(path).endswith(".npz")
    return True  # `opened` says why it cannot be read


@contextmanager
def opened(path: PathLike) -> Iterator[Any]:
    """The archive. Whatever goes wrong while it is read becomes a `ModelError`."""
    try:
        with open(path, "rb") as file, NpzFile(file, allow_pickle=False) as archive:  # noqa: PTH123
            _check_expansion(file, archive)
            yield archive
    except (FileNotFoundError, PermissionError, IsADirectoryError) as cause:
        raise ModelError(f"{path}: cannot be read ({cause.strerror}). Check the name.") from None
    except FlmoptError as cause:
        raise ModelError(f"{path}: {cause}") from None
    except MemoryError:
        raise ModelError(f"{path}: damaged, or too large for this machine's memory.") from None
    except Exception:  # zipfile, zlib, numpy, json and PyTorch each have their own
        raise ModelError(
            f"{path}: truncated, damaged or not a flmopt model. Copy it again, or train it again."
        ) from None


def check(condition: object) -> None:
    """`opened` reports a failure as damage."""
    if not condition:
        raise ValueError


def _check_expansion(file: IO[bytes], archive: Any) -> None:
    limit = min(MAX_BYTES, expansion_limit(os.fstat(file.fileno()).st_size))
    unzipped = _unzipped_bytes(archive.zip)
    if unzipped > limit or unzipped + _decoded_bytes(archive) > limit:
        raise ModelError(
            f"past the limit for a model: {MAX_BYTES >> 30} GB, and {MAX_EXPANSION} times "
            "the file's size once decompressed. Use a model as flmopt wrote it."
        )


def _unzipped_bytes(archive: zipfile.ZipFile) -> int:
    return sum(entry.file_size for entry in archive.infolist())


def _decoded_bytes(arrays: NamedArrays) -> int:
    return sum(abs(int(arrays[name].item())) for name in arrays if name.endswith(DECODED))


def _zipped(arrays: NamedArrays) -> tuple[io.BytesIO, Size]:
    """Text and small integers are deflated. Packed tables and weights would hardly shrink."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            entry = zipfile.ZipInfo(f"{name}.npy")
            if (array.dtype.kind == "u" and array.itemsize < 8) or name.endswith(UNKNOWN_RATE):
                entry.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(entry, "w", force_zip64=array.nbytes > _ZIP_64_FROM) as member:
                write_array(member, array, allow_pickle=False)
    return file, Size(file.tell(), _unzipped_bytes(archive) + _decoded_bytes(arrays))
