"""Reading models of versions 1 and 2, whose header has all text and whose arrays are plain."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from flmopt.factors.derived import WordFactor
from flmopt.kernels import Ints
from flmopt.lm.counts import NamedArrays, Pattern, Table, prefixes
from flmopt.lm.events import Numbering
from flmopt.lm.model_spec import ModelSpec
from flmopt.lm.trie import Level
from flmopt.model.archive import check
from flmopt.model.encoder import Encoder
from flmopt.model.table_layout import level_name, value_limit


def read_encoder(header: dict[str, Any], spec: ModelSpec) -> Encoder:
    values = {factor: tuple(map(str, seen)) for factor, seen in dict(header["values"]).items()}
    check(all(values.values()))
    derived = [WordFactor.from_json(r, header["derived"][r.name]) for r in spec.recipes]
    return Encoder(Numbering(values, spec.rules), tuple(derived)).select(spec.factors)


def read_tables(
    archive: NamedArrays, tables: Iterable[Table], encoder: Encoder
) -> tuple[dict[Pattern, Level], dict[Table, Ints]]:
    """Kernels do not check their indices, so every bound is checked here."""

    def array(name: str, length: int, limit: int) -> Ints:
        stored = archive[name]
        check(stored.dtype.kind == "u" and stored.shape == (length,))
        check(stored.max(initial=0) < limit)
        return np.asarray(stored, np.int32)

    levels, counts = dict[Pattern, Level](), {}
    for table in tables:
        size = 1
        for pattern in prefixes(table.pattern):
            if pattern not in levels:
                limit = value_limit(pattern, encoder)
                sizes = array(f"sizes {level_name(pattern)}", size, limit + 1)
                values = array(f"values {level_name(pattern)}", int(sizes.sum()), limit)
                levels[pattern] = Level(
                    np.cumulative_sum(sizes, dtype=np.int32, include_initial=True), values
                )
            size = len(levels[pattern].values)
        source = f" from {level_name(table.source)}" if table.source else ""
        counts[table] = array(f"counts {level_name(table.pattern)}{source}", size, 2**31)
    return levels, counts
