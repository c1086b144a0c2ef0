"""A product's steps, from the listed pairs of all its contexts."""

from typing import TYPE_CHECKING, cast

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.kernels import Floats, bind
from flmopt.lm.components.product_kernels import (
    Pairs,
    ProductInputs,
    ProductTables,
    Unigram,
    list_document_pairs,
    list_pairs,
    reached_pairs,
    score_values,
    shares_of,
    step_inputs,
    step_product,
)
from flmopt.lm.counts import Counts, Table
from flmopt.lm.events import Parent
from flmopt.lm.marks import Marked, split_mark
from flmopt.lm.steps import FOUND, LENGTHS, ZEROS, Lookups, Next, Steps
from flmopt.lm.tuning import NO_GRADIENT

if TYPE_CHECKING:
    from flmopt.lm.components.product import Product

_NO_SINGLES = np.zeros(0, np.float32)
_NO_PAIRS = Pairs(np.zeros((0, 2), np.int32), _NO_SINGLES, LENGTHS, _NO_SINGLES, _NO_SINGLES)


class ProductStepper:
    def __init__(
        self, product: "Product", unigram: Unigram, lookups: Lookups, parameters: Floats
    ) -> None:
        self._product, self._unigram, self._parameters = product, unigram, parameters
        place, classes = unigram.place, lookups.queries.events.classes
        self._by_word = place if product.child == WORD else place[classes[product.child]]
        children = list(map(split_mark, product.contexts))
        self._of_document = {n: child for n, child in enumerate(children) if child.half_life}
        listed, slots, owners, contexts = [_NO_PAIRS] * len(children), [], [], 0
        for number, child in enumerate(children):
            if not child.half_life:
                table = product.table(child)
                listed[number] = _all_pairs(lookups.queries.counts, table, unigram)
                rows = lookups.ids(table.pattern[:-1])
                slots += [(row, contexts) for row in rows]
                owners += [number] * len(rows)
                contexts += len(listed[number].spans)
        tables = ProductTables(
            slots=np.array(slots, np.int32).reshape(-1, 2),
            class_row=lookups.value(Parent(product.given, 0)) if product.given else ZEROS,
            target_row=lookups.value(Parent(product.child, 0)),
            place=unigram.place,
        )
        offsets = np.cumsum([0, *(len(child.places) for child in listed)], dtype=np.int32)
        no_events = LENGTHS, LENGTHS, np.array(owners, np.int32), offsets
        inputs = ProductInputs(np.log(unigram.u), unigram.bounds, *no_events)
        self._fixed = tables, inputs, Pairs(*map(np.concatenate, zip(*listed, strict=True)))
        self._owners = np.array([*owners, *self._of_document], np.int32)
        self._step = bind(step_product, (*self._fixed, parameters), (FOUND,))

    def scores(self, steps: Steps) -> Floats:
        """For a product with no child of the document."""
        return self._step(steps.found)

    def with_document(self, steps: Steps) -> Floats:
        return self._score(steps, len(steps.lengths), np.empty(len(self._unigram.u)))

    def distribution(self, after: Next) -> Floats:
        """A step in each class leaves the scores of all values."""
        bounds, z = self._unigram.bounds, np.empty(len(self._unigram.u))
        self._score(after, len(bounds) - 1, z)
        return shares_of(z, bounds, self._by_word)

    def _score(self, steps: Steps, count: int, z: Floats) -> Floats:
        inputs, pairs = step_inputs(*self._fixed, steps.found)
        if self._of_document:
            own = [self._document_pairs(steps, child) for child in self._of_document.values()]
            parts = [reached_pairs(inputs, pairs), *own]
            offsets = np.zeros_like(inputs.offsets)
            offsets[list(self._of_document)] = np.cumsum([len(x.places) for x in parts[:-1]])
            inputs = inputs._replace(owners=self._owners, offsets=offsets)
            pairs = Pairs(*map(np.concatenate, zip(*parts, strict=True)))
        return score_values(inputs, pairs, self._parameters, 0, count, NO_GRADIENT, z)[0]

    def _document_pairs(self, steps: Steps, child: Marked) -> Pairs:
        scanner, key = steps.scanner, (child, self._product.role)
        if key not in scanner.kept:
            counts = self._product.document_counts(scanner.events, child, scanner.matches)
            scanner.kept[key] = list_document_pairs(counts, self._unigram)
        return cast(Pairs, scanner.kept[key])


def _all_pairs(counts: Counts, table: Table, unigram: Unigram) -> Pairs:
    level = counts.level(table.pattern)
    contexts = np.arange(len(level.starts) - 1, dtype=np.int32)
    return list_pairs(contexts, level, counts.counts(table), unigram)
