"""The model file: an `.npz` archive of a JSON header and arrays of numbers."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from flmopt.corpus.corpus import TRAIN, WORD
from flmopt.errors import FlmoptError, ModelError
from flmopt.factors.derived import WordFactor
from flmopt.files import PathLike, atomic, parse_json
from flmopt.files.expansion import MAX_EXPANSION, expansion_limit
from flmopt.kernels import Ints
from flmopt.lm.counts import (
    Counts,
    Learner,
    Learnt,
    NamedArrays,
    Pattern,
    StoredCounts,
    Table,
    prefixes,
    text_of,
)
from flmopt.lm.events import Numbering
from flmopt.lm.model_spec import ModelSpec
from flmopt.lm.trie import Level
from flmopt.lm.unknown_rate import UnknownRate
from flmopt.model.encoder import Encoder
from flmopt.model.frontend import Frontend
from flmopt.model.specs import check_format, spec_from_json, spec_to_json

FORMAT, VERSION = "flmopt-model", 2
MAX_BYTES = 16 << 30
_UNKNOWN_RATE = "unknown rate"
_ENTRY_BYTES = 400  # of the archive's own, for each array


class Contents(NamedTuple):
    encoder: Encoder
    frontend: Frontend
    spec: ModelSpec
    counts: StoredCounts
    unknown_rate: UnknownRate | None = None


def write(path: PathLike, arrays: NamedArrays) -> None:
    with atomic(path) as file:
        np.savez(file, allow_pickle=False, **arrays)


def json_array(data: object) -> NDArray[np.uint8]:
    return np.frombuffer(json.dumps(data, ensure_ascii=False).encode(), np.uint8)


def under(prefix: str, arrays: NamedArrays) -> NamedArrays:
    """The arrays whose names start with a prefix, by the rest of their names."""
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


def arrays_of(made_as: str, contents: Contents) -> NamedArrays:
    encoder, frontend, spec, counts, unknown_rate = contents
    header = {
        "format": FORMAT,
        "version": VERSION,
        "made_as": made_as,
        "spec": spec_to_json(spec),
        "frontend": frontend.to_json(),
        "values": encoder.numbering.values,
        "derived": {f.recipe.name: f.to_json() for f in encoder.derived},
    }
    arrays: dict[str, Any] = {"header": json_array(header)}
    for item in stored_items(spec.tables):
        arrays |= {name: a.astype(_dtype(a)) for name, a in _arrays(counts, item).items()}
    for number, component in enumerate(spec.components):
        if learnt := counts.learnt(component):
            arrays |= {_learnt_prefix(number) + name: a for name, a in learnt.arrays().items()}
    if unknown_rate:
        arrays[_UNKNOWN_RATE] = unknown_rate.rates
    return arrays


def stored_items(tables: Iterable[Table]) -> dict[Table | Pattern, None]:
    """The tables, and the trie levels that they need, each once."""
    items: list[Table | Pattern] = []
    for table in tables:
        items += [*prefixes(table.pattern), table]
    return dict.fromkeys(items)


def stored_bytes(counts: Counts, item: Table | Pattern) -> int:
    return sum(len(a) * _dtype(a).itemsize + _ENTRY_BYTES for a in _arrays(counts, item).values())


def learnt_bytes(learnt: Learnt | None) -> int:
    return sum(a.nbytes + _ENTRY_BYTES for a in learnt.arrays().values()) if learnt else 0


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


def read(archive: Any) -> tuple[str, Contents]:
    """What the model was made as, and the model. Version 1 has neither that nor learnt arrays."""
    header = read_header(archive["header"], FORMAT, VERSION)
    spec = spec_from_json(header["spec"])
    encoder = _read_encoder(header, spec)
    tables = _read_tables(archive, spec.tables, encoder)
    counts = StoredCounts(*tables, _read_learnt(archive, spec, encoder))
    frontend = Frontend.from_json(header["frontend"])
    rates = archive.get(_UNKNOWN_RATE)
    rate = None if rates is None else UnknownRate.restore(rates, encoder.numbering.sizes[WORD])
    return header.get("made_as", "model"), Contents(encoder, frontend, spec, counts, rate)


def _learnt_prefix(component: int) -> str:
    return f"learnt {component} "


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


def _read_encoder(header: dict[str, Any], spec: ModelSpec) -> Encoder:
    values = {factor: tuple(map(str, seen)) for factor, seen in dict(header["values"]).items()}
    derived = [WordFactor.from_json(r, header["derived"][r.name]) for r in spec.recipes]
    encoder = Encoder(Numbering(values, spec.rules), tuple(derived)).select(spec.factors)
    for component in spec.components:
        if given := component.given:
            _check(np.array_equal(np.unique(encoder.classes[given]), range(len(values[given]))))
    _check(all(values.values()))
    return encoder


def _read_learnt(archive: Any, spec: ModelSpec, encoder: Encoder) -> dict[Learner, Learnt | None]:
    fitted: dict[Learner, Learnt | None] = {}
    for number, component in enumerate(spec.components):
        own = under(_learnt_prefix(number), archive)
        fitted[component] = component.restore(own, encoder.numbering.sizes)
    return fitted


def _read_tables(
    archive: Any, tables: Iterable[Table], encoder: Encoder
) -> tuple[dict[Pattern, Level], dict[Table, Ints]]:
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
                limit = _value_limit(pattern, encoder)
                sizes = array(f"sizes {_name(pattern)}", size, limit + 1)
                values = array(f"values {_name(pattern)}", int(sizes.sum()), limit)
                levels[pattern] = Level(
                    np.cumulative_sum(sizes, dtype=np.int32, include_initial=True), values
                )
            size = len(levels[pattern].values)
        counts[table] = array(_counts_name(table), size, 2**31)
    return levels, counts


def _value_limit(pattern: Pattern, encoder: Encoder) -> int:
    """A text's mark has one value. A parent also has <s>, and one for all unknown values."""
    if len(pattern) == 1 and text_of(pattern) != TRAIN:
        return 1
    factor, lag = pattern[-1]
    return encoder.numbering.sizes[factor] + (2 if lag else 0)


def _check(condition: object) -> None:
    if not condition:
        raise ValueError
