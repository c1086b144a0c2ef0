"""The model file: an `.npz` archive of a JSON header and unsigned integer arrays."""

import json
import os
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile

from flmopt.errors import FlmoptError, ModelError
from flmopt.factors.derived import WordFactor
from flmopt.files import PathLike, atomic, parse_json
from flmopt.files.reading import MAX_EXPANSION, expansion_limit
from flmopt.kernels import Ints
from flmopt.lm.counts import Counts, Pattern, StoredCounts, Table, prefixes
from flmopt.lm.events import Numbering
from flmopt.lm.mixture import Mixture
from flmopt.lm.trie import Level
from flmopt.model.encoder import Encoder
from flmopt.model.frontend import Frontend
from flmopt.model.specs import AnySpec, check_format, spec_from_json, spec_to_json

FORMAT, VERSION = "flmopt-model", 1
MAX_BYTES = 16 << 30
_ENTRY_BYTES = 400  # of the archive's own, for each array


def arrays_of(
    encoder: Encoder, frontend: Frontend, spec: AnySpec, counts: StoredCounts
) -> dict[str, Any]:
    header = {
        "format": FORMAT,
        "version": VERSION,
        "spec": spec_to_json(spec),
        "frontend": frontend.to_json(),
        "values": encoder.numbering.values,
        "derived": {f.recipe.name: f.to_json() for f in encoder.derived},
    }
    arrays: dict[str, Any] = {"header": header}
    for item in stored_items(spec.tables):
        arrays |= {name: a.astype(_dtype(a)) for name, a in _arrays(counts, item).items()}
    return arrays


def write(path: PathLike, arrays: dict[str, Any]) -> None:
    """A dictionary among the arrays is stored as the bytes of its JSON."""
    encoded: dict[str, Any] = {
        name: np.frombuffer(json.dumps(value, ensure_ascii=False).encode(), np.uint8)
        for name, value in arrays.items()
        if isinstance(value, dict)
    }
    with atomic(path) as file:
        np.savez(file, **arrays | encoded)


def stored_items(tables: Iterable[Table]) -> dict[Table | Pattern, None]:
    """The tables, and the trie levels that they need, each once."""
    items: list[Table | Pattern] = []
    for table in tables:
        items += [*prefixes(table.pattern), table]
    return dict.fromkeys(items)


def stored_bytes(counts: Counts, item: Table | Pattern) -> int:
    return sum(len(a) * _dtype(a).itemsize + _ENTRY_BYTES for a in _arrays(counts, item).values())


def is_archive(path: PathLike) -> bool:
    """Whether a file is meant for a model's archive, damaged or not."""
    with suppress(OSError), open(path, "rb") as file:  # noqa: PTH123
        return file.read(4) == b"PK\3\4" or os.fspath(path).endswith(".npz")
    return True  # `opened` says why it cannot be read


def holds(path: PathLike, array: str) -> bool:
    """Whether a file is an archive with an array of this name."""
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        return f"{array}.npy" in archive.namelist()
    return False


@contextmanager
def opened(path: PathLike) -> Iterator[Any]:
    """The archive. Whatever goes wrong while it is read becomes a `ModelError`."""
    try:
        with open(path, "rb") as file, NpzFile(file, allow_pickle=False) as archive:  # noqa: PTH123
            assert archive.zip
            limit = min(MAX_BYTES, expansion_limit(os.fstat(file.fileno()).st_size))
            if sum(entry.file_size for entry in archive.zip.infolist()) > limit:
                raise ModelError(
                    f"past the limit for a model: {MAX_BYTES >> 30} GB, and {MAX_EXPANSION} times "
                    "the file's size once decompressed. Use a model as flmopt wrote it."
                )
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


def read_header(array: Any, format: str, version: int) -> Any:
    header = parse_json(array.tobytes().decode())
    check_format(header, format, version)
    return header


def read(path: PathLike) -> tuple[Encoder, Frontend, AnySpec, StoredCounts]:
    with opened(path) as archive:
        header = read_header(archive["header"], FORMAT, VERSION)
        spec = spec_from_json(header["spec"])
        encoder = _read_encoder(header, spec)
        frontend = Frontend.from_json(header["frontend"])
        return encoder, frontend, spec, _read_counts(archive, spec.tables, encoder)


def _name(pattern: Pattern) -> str:
    return " ".join(map(str, pattern))


def _counts_name(table: Table) -> str:
    source = f" from {_name(table.source)}" if table.source else ""
    return f"counts {_name(table.pattern)}{source}"


def _arrays(counts: Counts, item: Table | Pattern) -> dict[str, Ints]:
    if isinstance(item, Table):
        return {_counts_name(item): counts.counts(item)}
    starts, values = counts.level(item)
    return {f"sizes {_name(item)}": np.diff(starts), f"values {_name(item)}": values}


def _dtype(array: Ints) -> np.dtype[Any]:
    return np.min_scalar_type(array.max(initial=0))


def _read_encoder(header: dict[str, Any], spec: AnySpec) -> Encoder:
    values = {factor: tuple(map(str, seen)) for factor, seen in dict(header["values"]).items()}
    recipes = spec.recipes if isinstance(spec, Mixture) else ()
    derived = [WordFactor.from_json(r, header["derived"][r.name]) for r in recipes]
    encoder = Encoder(Numbering(values, spec.rules), tuple(derived)).select(spec.factors)
    for member in spec.members if isinstance(spec, Mixture) else ():
        if given := member[-1].given:
            _check(np.array_equal(np.unique(encoder.classes[given]), range(len(values[given]))))
    _check(all(values.values()))
    return encoder


def _read_counts(archive: Any, tables: Iterable[Table], encoder: Encoder) -> StoredCounts:
    """Kernels do not check their indices, so every bound is checked here."""

    def array(name: str, length: int, limit: int) -> Ints:
        stored = archive[name]
        _check(stored.dtype.kind == "u" and stored.shape == (length,))
        _check(stored.max(initial=0) < limit)
        return np.asarray(stored, np.int32)

    levels, counts = dict[Pattern, Level](), {}
    for table in tables:
        size = 1
        for pattern in prefixes(table.pattern):
            if pattern not in levels:
                limit = len(encoder.numbering.values[pattern[-1].factor]) + 2 * (
                    pattern[-1].lag > 0
                )
                sizes = array(f"sizes {_name(pattern)}", size, limit + 1)
                values = array(f"values {_name(pattern)}", int(sizes.sum()), limit)
                levels[pattern] = Level(
                    np.cumulative_sum(sizes, dtype=np.int32, include_initial=True), values
                )
            size = len(levels[pattern].values)
        counts[table] = array(_counts_name(table), size, 2**31)
    return StoredCounts(levels, counts)


def _check(condition: object) -> None:
    if not condition:
        raise ValueError
