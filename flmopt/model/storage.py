"""The model file: an `.npz` archive of JSON texts and arrays of numbers."""

from typing import Any, NamedTuple

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.lm.counts import Learner, Learnt, NamedArrays, StoredCounts
from flmopt.lm.memo import release_memory
from flmopt.lm.model_spec import ModelSpec
from flmopt.lm.unknown_rate import UnknownRate
from flmopt.model import storage_version_2
from flmopt.model.archive import UNKNOWN_RATE, check, json_array, json_of, under
from flmopt.model.encoder import Encoder
from flmopt.model.frontend import Frontend
from flmopt.model.specs import check_format, spec_from_json, spec_to_json
from flmopt.model.stored_factors import FactorWriter, read_encoder, read_frontend
from flmopt.model.stored_tables import read_tables, write_tables

FORMAT, VERSION = "flmopt-model", 3
_FIRST_PACKED_VERSION = 3


class Contents(NamedTuple):
    encoder: Encoder
    frontend: Frontend
    spec: ModelSpec
    counts: StoredCounts
    unknown_rate: UnknownRate | None = None


def arrays_of(made_as: str, contents: Contents) -> NamedArrays:
    encoder, frontend, spec, counts, unknown_rate = contents
    directory, tables = write_tables(counts, spec.tables, encoder)
    release_memory()  # the pieces of the packed tables, before the file is built
    header = {
        "format": FORMAT,
        "version": VERSION,
        "made_as": made_as,
        "spec": spec_to_json(spec),
        "guesses": [factor.recipe.name for factor in frontend.usual],
        **directory,
    }
    writer = FactorWriter(encoder)
    arrays: dict[str, Any] = {"header": json_array(header), **tables, **writer.frontend(frontend)}
    for factor in encoder.numbering.values:
        arrays |= writer.factor(factor)
    for number, component in enumerate(spec.components):
        arrays |= learnt_arrays(number, counts.learnt(component))
    if unknown_rate:
        arrays[UNKNOWN_RATE] = unknown_rate.rates
    return arrays


def learnt_arrays(component: int, learnt: Learnt | None) -> NamedArrays:
    arrays = learnt.arrays() if learnt else {}
    return {_learnt_prefix(component) + name: array for name, array in arrays.items()}


def read_header(array: Any, format: str, version: int) -> Any:
    header = json_of(array)
    check_format(header, format, version)
    return header


def read(archive: NamedArrays) -> tuple[str, Contents]:
    """What the model was made as, and the model. Version 1 has neither that nor learnt arrays."""
    header = read_header(archive["header"], FORMAT, VERSION)
    spec = spec_from_json(header["spec"])
    if header["version"] < _FIRST_PACKED_VERSION:
        encoder = storage_version_2.read_encoder(header, spec)
        tables = storage_version_2.read_tables(archive, spec.tables, encoder)
        frontend = Frontend.from_json(header["frontend"])
    else:
        encoder = read_encoder(archive, spec)
        tables = read_tables(header, archive, spec.tables, encoder)
        frontend = read_frontend(archive, header["guesses"], encoder.numbering)
    _check_classes(spec, encoder)
    counts = StoredCounts(*tables, _read_learnt(archive, spec, encoder))
    rates = archive.get(UNKNOWN_RATE)
    rate = None if rates is None else UnknownRate.restore(rates, encoder.numbering.sizes[WORD])
    return header.get("made_as", "model"), Contents(encoder, frontend, spec, counts, rate)


def _learnt_prefix(component: int) -> str:
    return f"learnt {component} "


def _check_classes(spec: ModelSpec, encoder: Encoder) -> None:
    """Every word has a class, and every class has a word."""
    for given in {component.given for component in spec.components if component.given}:
        size = encoder.numbering.sizes[given]
        check(np.bincount(encoder.classes[given], minlength=size).all())


def _read_learnt(
    archive: NamedArrays, spec: ModelSpec, encoder: Encoder
) -> dict[Learner, Learnt | None]:
    fitted: dict[Learner, Learnt | None] = {}
    for number, component in enumerate(spec.components):
        own = under(_learnt_prefix(number), archive)
        fitted[component] = component.restore(own, encoder.numbering.sizes)
    return fitted
