"""A node whose children are multiplied, each raised to a tuned power.

A child is one context's counts, smoothed towards the unigram u. Its ratio to u is the same for all
values that the context has not seen, so only seen pairs need work:

    log p(v) = e log u(v) + Σ_children that saw v [(a + b log T) r + s log c + t] − log Z
    r = log(1 + (c − D) / ((θ + D q) u(v)))

Z sums over the classes, or over the words of one class, so it is cheap.
"""

import random
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import chain
from typing import Any

import numpy as np

from flmopt.corpus.corpus import TRAIN
from flmopt.kernels import Floats, Ints
from flmopt.lm import wording
from flmopt.lm.component import Component, register, text_from_json
from flmopt.lm.components.graph import Graph
from flmopt.lm.components.product_kernels import (
    CHILD_SIZE,
    FULL_LIST_COST,
    MAX_MATCHES,
    DocumentCounts,
    Pairs,
    ProductInputs,
    Unigram,
    decay_of,
    list_document_pairs,
    list_pairs,
    score_product,
)
from flmopt.lm.components.product_stepper import product_stepper
from flmopt.lm.contexts import TRIGGER_CONTEXT, Context, context_name, parse_context, table_of
from flmopt.lm.counts import Table
from flmopt.lm.document import MAX_DOCUMENT_LAG, matches
from flmopt.lm.events import Parent
from flmopt.lm.lookups import Lookups
from flmopt.lm.marks import Marked, document_mark, split_mark, text_mark
from flmopt.lm.panels import Box, Panel
from flmopt.lm.queries import Queries
from flmopt.lm.sampler import COARSE, FINE, MIDDLING, ContextSampler, normal_form
from flmopt.lm.steps import Stepper
from flmopt.lm.trie import sort_rows
from flmopt.lm.tuning import Parameter, Prior, Scorer

_PAIRS_PER_NODE = 20  # as many pairs take the time of one node of a graph
_UNSHARED_WORK, _LISTING_WORK, _MATCH_WORK = 40.0, 15.0, 0.35  # in nodes too
_UNIGRAM_PSEUDOCOUNT = 0.1
_UNIGRAM_POWER = Parameter(1.05, spread=0.2)
_SLOPE, _BONUS = Parameter(0, spread=0.15), Parameter(0, spread=0.3)
_WORDS_HALF_LIFE, _SENTENCES_HALF_LIFE, _FOLLOWERS_HALF_LIFE = 8, 150, 500  # in tokens
_OVERLAP = 0.6  # children repeat what others say, so their default power falls with their number


@register
@dataclass(frozen=True)
class Product(Component):
    """The parameters are e, then a, b, s and t for each context."""

    kind = "product"
    drawn = predicts_classes = takes_triggers = True
    newcomer_scale = 0.5  # the other children already say most of what a new one knows

    child: str
    given: str | None
    contexts: tuple[Context, ...]
    text: str = TRAIN

    @cached_property
    def tables(self) -> list[Table]:
        children = (split_mark(context) for context in ((), *self.contexts))
        return [self.table(child) for child in children if not child.half_life]

    @property
    def history_factors(self) -> set[str]:
        factors = {parent.factor for c in self.contexts for parent in split_mark(c).parents}
        return factors | {self.child} if self.reads_documents else factors

    @property
    def reads_documents(self) -> bool:
        return len(self.tables) <= len(self.contexts)

    @property
    def lookback(self) -> int:
        farthest = max(parent.reach for context in self.contexts for parent in context)
        return farthest + MAX_DOCUMENT_LAG if self.reads_documents else farthest

    @cached_property
    def rows(self) -> dict[Hashable, int]:
        return {None: 1, **dict.fromkeys(self.contexts, CHILD_SIZE)}

    @cached_property
    def prior(self) -> Prior:
        power = Parameter((1 + len(self.contexts)) ** -_OVERLAP, spread=0.2)
        return Prior.of([_UNIGRAM_POWER, *[power, _SLOPE, _SLOPE, _BONUS] * len(self.contexts)])

    def work(self, queries: Queries) -> float:
        sizes = np.diff(self._unigram(queries).bounds)[self._groups(queries)]
        pairs = sizes.sum()
        for context in self.contexts:
            listed = np.diff(self._pairs(queries, context).spans).reshape(-1, len(sizes))
            pairs += np.where(listed == sizes, FULL_LIST_COST * listed, listed).sum()
        nodes = 1 + len(self.contexts) + float(pairs) / len(sizes) / _PAIRS_PER_NODE
        return nodes + self._document_work(queries)

    def scorer(self, queries: Queries) -> Scorer:
        unigram = self._unigram(queries)
        children = [self._pairs(queries, context) for context in self.contexts]
        slots = [len(child.spans) // len(queries.events) for child in children]
        inputs = ProductInputs(
            log_u=np.log(unigram.u),
            bounds=unigram.bounds,
            groups=self._groups(queries),
            target=unigram.place[queries.events.column(Parent(self.child, 0))],
            owners=np.repeat(np.arange(len(children), dtype=np.int32), slots),
            offsets=np.cumsum([0, *(len(child.places) for child in children)], dtype=np.int32),
        )
        joined = Pairs(*map(np.concatenate, zip(*children, strict=True)))
        return partial(score_product, inputs, joined)

    def stepper(self, lookups: Lookups, parameters: Floats) -> Stepper:
        return product_stepper(self, self._unigram(lookups.queries), lookups, parameters)

    def to_json(self, parameters: Floats) -> dict[str, Any]:
        rows = {name: row.tolist() for name, row in self.by_row(parameters).items()}
        return {
            **self.json_head,
            "unigram_power": rows[None][0],
            "children": {context_name(context): rows[context] for context in self.contexts},
        }

    @classmethod
    def from_json(cls, data: Any) -> tuple["Product", list[float]]:
        if not (contexts := tuple(map(parse_context, data["children"]))):
            raise ValueError("a product has no children")
        parameters = [data["unigram_power"], *chain(*data["children"].values())]
        return cls(
            str(data["predicts"]), data["within"], contexts, text_from_json(data)
        ), parameters

    def panel(self, parameters: Floats, queries: Queries | None) -> Panel:
        rows, role = self.by_row(parameters), wording.role(self.child, self.given, self.text)
        powers = [float(rows[context][0]) for context in self.contexts]
        ranked = sorted(zip(powers, self.contexts, strict=True), reverse=True)
        boxes = [Box(context, (f"power {power:.2f}",)) for power, context in ranked]
        sentence = f"Predicts {role} {wording.about_product(self.contexts, powers)}"
        return Panel(self.kind, role, sentence, boxes)

    def counting(self, text: str) -> "Product":
        return replace(self, text=text)

    @classmethod
    def draw(cls, sampler: ContextSampler, child: str, given: str | None) -> Component:
        return cls.over(sampler, child, given, _experts(sampler, small=given is not None))

    @classmethod
    def over(
        cls,
        sampler: ContextSampler,
        child: str,
        given: str | None,
        contexts: Iterable[Iterable[Parent]],
    ) -> Component:
        """With no context left to multiply, this is the graph of the unigram alone."""
        chosen = tuple(sorted(set(map(normal_form, contexts)) - {()}))
        return cls(child, given, chosen) if chosen else Graph.over(sampler, child, given, ())

    def weak_context(self, parameters: Floats) -> Context:
        """Of three random children, the one whose tuned powers are smallest."""
        rows = self.by_row(parameters)
        return min(random.choices(self.contexts, k=3), key=lambda c: np.abs(rows[c]).sum())

    def table(self, child: Marked) -> Table:
        return table_of(child.parents, self.child, self.given).of_text(child.text or self.text)

    def matched(self, child: Marked) -> Context:
        """For a child of the document, what an earlier position must share with the event."""
        return (*child.parents, Parent(self.given, 0)) if self.given else child.parents

    def _pairs(self, queries: Queries, context: Context) -> Pairs:
        def listed_pairs(key: tuple[Context, Table]) -> Pairs:
            child = split_mark(context)
            if child.half_life:
                counts = self._document_counts(queries, child)
                return list_document_pairs(counts, self._unigram(queries))
            table = self.table(child)
            contexts, level = queries.ids(table.pattern[:-1]), queries.counts.level(table.pattern)
            return list_pairs(contexts, level, queries.counts.counts(table), self._unigram(queries))

        return queries.memo.get(listed_pairs, (context, self.tables[0]))

    def _document_counts(self, queries: Queries, child: Marked) -> DocumentCounts:
        events, found = queries.events, matches(queries, self.matched(child))
        order = np.lexsort((events.rows, found.stop)).astype(np.int32)
        values = events.columns[self.child]
        return DocumentCounts(*found, events.rows, order, values, decay_of(child.half_life))

    def _document_work(self, queries: Queries) -> float:
        """A document's pairs are listed anew for each event, and no two events share their sums."""
        work = _UNSHARED_WORK if self.reads_documents else 0.0
        for child in map(split_mark, self.contexts):
            if child.half_life:
                counts = self._document_counts(queries, child)
                most = min(len(counts.decay), MAX_MATCHES)
                walked = np.minimum(counts.stop - counts.first, most).mean()
                work += _LISTING_WORK + float(walked) * _MATCH_WORK
        return work

    def _groups(self, queries: Queries) -> Ints:
        events = queries.events
        return events.column(Parent(self.given, 0)) if self.given else queries.ids(())

    def _unigram(self, queries: Queries) -> Unigram:
        def arranged_unigram(table: Table) -> Unigram:
            size = queries.events.sizes[self.child]
            classes = queries.events.classes[self.given] if self.given else np.zeros(size, np.int32)
            order, bounds = sort_rows(classes, int(classes.max()) + 1)
            seen = queries.counts.level(table.pattern).values
            counts = np.bincount(seen, queries.counts.counts(table), size) + _UNIGRAM_PSEUDOCOUNT
            u = counts / np.bincount(classes, counts)[classes]
            return Unigram(np.argsort(order).astype(np.int32), classes, bounds, u[order])

        return queries.memo.get(arranged_unigram, self.tables[0])


def _experts(sampler: ContextSampler, small: bool) -> list[Context]:
    """Contexts that each know something else. Each is written as the factors at lag 1, 2 and 3."""
    word, coarse = sampler.word, sampler.factor_within(COARSE)
    middle, fine = sampler.factor_within(MIDDLING), sampler.factor_within(FINE)
    tags, tag = sampler.small_tags(), sampler.some_tag()
    wanted = [[word], [[], word], [word, word], [middle], [fine], [coarse, coarse]]
    wanted += [[sampler.ending()], [tag], [tags, tags]]
    if not small:
        wanted += [[[], middle], [[], [], word], [middle, middle], [coarse, coarse, coarse]]
    contexts = [
        tuple(Parent(f, lag) for lag, form in zip(sampler.lags, forms, strict=False) for f in form)
        for forms in wanted
    ]
    contexts.append(sampler.vary(random.choice(contexts), triggers=True))
    if len(sampler.texts) > 1:
        ngrams = sampler.word_contexts(2 if small else 3)  # they pull other text towards train
        contexts += [(text_mark(TRAIN), *context) for context in ngrams]
    if sampler.documents:
        contexts += _document_experts(sampler, small)
    return [*contexts, TRIGGER_CONTEXT] if sampler.triggers else contexts


def _document_experts(sampler: ContextSampler, small: bool) -> list[Context]:
    """The last few words and the last few sentences, and what followed the same word."""
    half_lives = [_SENTENCES_HALF_LIFE] if small else [_WORDS_HALF_LIFE, _SENTENCES_HALF_LIFE]
    contexts: list[Context] = [(document_mark(n),) for n in half_lives]
    followers = document_mark(_FOLLOWERS_HALF_LIFE)
    return contexts + [(followers, *word) for word in sampler.word_contexts(2)[1:]]
