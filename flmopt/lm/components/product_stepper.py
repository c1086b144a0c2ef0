"""A product's steps, from the listed pairs of all its contexts."""

from itertools import accumulate
from typing import TYPE_CHECKING

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Floats, Ints
from flmopt.lm.components.product_kernels import (
    Pairs,
    ProductInputs,
    ProductTables,
    Unigram,
    decay_of,
    list_pairs,
    score_steps,
    shares_of,
    step_product,
)
from flmopt.lm.counts import Counts, Table
from flmopt.lm.document import MAX_DOCUMENT_LAG
from flmopt.lm.events import Parent
from flmopt.lm.lookups import Lookups, joined
from flmopt.lm.marks import split_mark
from flmopt.lm.stages import ZEROS, Stage
from flmopt.lm.steps import Next, Program, Stepper

if TYPE_CHECKING:
    from flmopt.lm.components.product import Product

_NO_INTS, _NO_SINGLES = np.zeros(0, np.int32), np.zeros(0, np.float32)
_NO_PAIRS = Pairs(np.zeros((0, 2), np.int32), _NO_SINGLES, _NO_INTS, _NO_SINGLES, _NO_SINGLES)


def product_stepper(
    product: "Product", unigram: Unigram, lookups: Lookups, parameters: Floats
) -> Stepper:
    slots, owners, pairs = _counted_children(product, unigram, lookups)
    documents, decays, later_owners = _document_children(product, lookups)
    owned, offsets = np.array(owners + later_owners, np.int32), np.zeros(len(parameters), np.int32)
    tables = ProductTables(
        slots=slots,
        class_row=lookups.value(Parent(product.given, 0)) if product.given else ZEROS,
        target_row=lookups.value(Parent(product.child, 0)),
        unigram=unigram,
        inputs=ProductInputs(np.log(unigram.u), unigram.bounds, _NO_INTS, _NO_INTS, owned, offsets),
        pairs=pairs,
        parameters=parameters,
        documents=documents,
        decays=decays,
        column=lookups.column(product.child) if later_owners else 0,
        kept=-1 if product.child == WORD else lookups.keep(len(unigram.u)),
    )
    place, classes = unigram.place, lookups.queries.events.classes
    by_word = place if product.child == WORD else place[classes[product.child]]

    def distribution(after: Next) -> Floats:
        """A step in each class leaves the scores of all values."""
        score_steps(tables, after.batch, len(unigram.bounds) - 1, z := np.empty(len(unigram.u)))
        return shares_of(z, unigram.bounds, by_word)

    return Stepper(Program.of(lookups, Stage(step_product, tables)), distribution)


def _counted_children(
    product: "Product", unigram: Unigram, lookups: Lookups
) -> tuple[Ints, list[int], Pairs]:
    """The line and the child of each slot that has a table, and the pairs of all those tables."""
    listed, rows, owners = [_NO_PAIRS] * len(product.contexts), list[int](), list[int]()
    for number, child in enumerate(map(split_mark, product.contexts)):
        if not child.half_life:
            table = product.table(child)
            listed[number] = _all_pairs(lookups.queries.counts, table, unigram)
            rows += lookups.ids(table.pattern[:-1])
            owners += [number] * (len(rows) - len(owners))
    starts = accumulate((len(own.places) for own in listed), initial=0)
    moved = [own.spans + start for own, start in zip(listed, starts, strict=False)]
    lines, spans = joined([ZEROS] * len(listed), moved)
    lines = lines[owners]
    lines[:, 0] = rows
    rest = (np.concatenate(field) for field in list(zip(*listed, strict=True))[1:])
    return lines, owners, Pairs(spans, *rest)


def _document_children(product: "Product", lookups: Lookups) -> tuple[Ints, Floats, list[int]]:
    """`ProductTables.documents` and `decays`, and the number of each such child."""
    children = {n: x for n, x in enumerate(map(split_mark, product.contexts)) if x.half_life}
    lines = np.zeros((len(children), 2), np.int32)
    decays = np.zeros((len(children), MAX_DOCUMENT_LAG + 1))
    for k, child in enumerate(children.values()):
        decay = decay_of(child.half_life)
        lines[k] = lookups.matches(product.matched(child)), len(decay)
        decays[k, : len(decay)] = decay
    return lines, decays, list(children)


def _all_pairs(counts: Counts, table: Table, unigram: Unigram) -> Pairs:
    level = counts.level(table.pattern)
    contexts = np.arange(len(level.starts) - 1, dtype=np.int32)
    return list_pairs(contexts, level, counts.counts(table), unigram)
