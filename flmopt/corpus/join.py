"""Several corpora as one."""

import logging
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import Column, Corpus

log = logging.getLogger("flmopt")


def join_corpora(parts: Sequence[Corpus], name: str) -> Corpus:
    """Their sentences in order, with the factors that all have. No document spans two parts."""
    if len(parts) == 1:
        return parts[0]
    shared = [x for x in parts[0].factors if all(x in part.columns for part in parts)]
    for factor in sorted({x for part in parts for x in part.factors} - set(shared)):
        lacking = next(part.name for part in parts if factor not in part.columns)
        log.warning("%s: has no factor %s, so it is left out of all the files.", lacking, factor)
    columns = {x: _join_columns([part.columns[x] for part in parts]) for x in shared}
    lengths = np.concatenate([part.lengths for part in parts])
    documents = groups = None
    if any(part.documents is not None for part in parts):
        starts = np.concatenate([part.document_starts for part in parts])
        documents = np.cumsum(starts, dtype=np.int32) - 1
    if any(part.groups is not None for part in parts):
        groups = join_numbers([part.units for part in parts])
    return Corpus(columns, lengths, name, documents, groups)


def join_numbers(parts: Sequence[NDArray[np.int32]]) -> NDArray[np.int32]:
    """Each part's numbers are raised above those of the parts before it."""
    offsets = np.cumsum([0, *(part.max(initial=-1) + 1 for part in parts[:-1])])
    raised = [part + offset for part, offset in zip(parts, offsets, strict=True)]
    return np.concatenate(raised).astype(np.int32)


def _join_columns(columns: Sequence[Column]) -> Column:
    offsets = np.cumsum([0, *(len(column.values) for column in columns[:-1])]).tolist()
    ids = [column.ids + offset for column, offset in zip(columns, offsets, strict=True)]
    return Column.of([x for column in columns for x in column.values], np.concatenate(ids))
