"""An interpolated backoff graph with tuned discounts, strengths and child weights.

At a node, p = (c − D_min(c,3) + B g) / (T − Σ D_k N_k + B), where B = (θ + Σ D_k N_k) e^(a·x) and
x describes the context: seen or not, log T, log of its distinct values. g is the children's mean,
weighted by a softmax of a linear function of each child's own x. No weight depends on the target,
so every node is a distribution.
"""

import random
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress, product
from typing import Any

import numpy as np

from flmopt.corpus.corpus import TRAIN, WORD
from flmopt.kernels import Floats, Ints
from flmopt.lm import wording
from flmopt.lm.component import Component, register, text_from_json
from flmopt.lm.components.graph_kernels import EDGE_SIZE, NODE_SIZE, GraphInputs, score_graph
from flmopt.lm.components.graph_stepper import graph_stepper
from flmopt.lm.contexts import (
    LOG_DISTINCT,
    LOG_TOTAL,
    TRIGGER_CONTEXT,
    Context,
    context_name,
    parse_context,
    statistics,
    table_of,
)
from flmopt.lm.counts import Table
from flmopt.lm.events import Parent
from flmopt.lm.lookups import Lookups
from flmopt.lm.marks import split_mark
from flmopt.lm.panels import Box, Panel, graph_panel, mean_shares
from flmopt.lm.queries import Queries
from flmopt.lm.sampler import COARSE, FINE, MIDDLING, ContextSampler, normal_form
from flmopt.lm.steps import Stepper
from flmopt.lm.tuning import Parameter, Prior, Scorer

_DISCOUNTS = (
    Parameter(0.85, spread=0.15, low=0.01, high=1.0),
    Parameter(1.25, spread=0.4, low=0.01, high=2.0),
    Parameter(1.5, spread=0.7, low=0.01, high=3.0),
)
_LOG_STRENGTH, _BACKOFF_SLOPE = Parameter(0, spread=1), Parameter(0.1, spread=0.7)
_NODE = (*_DISCOUNTS, _LOG_STRENGTH, _BACKOFF_SLOPE, _BACKOFF_SLOPE, _BACKOFF_SLOPE)
_EDGE = (Parameter(0, spread=1),) * EDGE_SIZE
_TYPICAL = np.array([[1, np.log1p(20) / 3, np.log1p(10) / 3]]).T  # x of 20 counts and 10 values
_MAX_DRAWN_NODES = 24


@register
@dataclass(frozen=True)
class Graph(Component):
    """Nodes come children first, from the empty context to the top.

    The parameters are D1, D2, D3, log θ and a for each node, then a bias and three slopes for each
    edge.
    """

    kind, title = "graph", "backoff graph"
    drawn = predicts_classes = True

    child: str
    given: str | None
    contexts: tuple[Context, ...]
    children: tuple[tuple[int, ...], ...]
    text: str = TRAIN

    @cached_property
    def tables(self) -> list[Table]:
        return [
            table_of(context, self.child, self.given).of_text(self.text)
            for context in self.contexts
        ]

    @cached_property
    def rows(self) -> dict[Hashable, int]:
        edges = [(context, below) for context, children in self._nodes for below in children]
        return {**dict.fromkeys(self.contexts, NODE_SIZE), **dict.fromkeys(edges, EDGE_SIZE)}

    @cached_property
    def prior(self) -> Prior:
        return Prior.of(_NODE * len(self.contexts) + _EDGE * sum(map(len, self.children)))

    def scorer(self, queries: Queries) -> Scorer:
        events = queries.events
        if self.given:
            sizes = np.bincount(events.classes[self.given])
            uniform = 1 / sizes[events.column(Parent(self.given, 0))]
        else:
            uniform = np.full(len(events), 1 / events.sizes[self.child])
        stats = np.stack([statistics(queries, table) for table in self.tables])
        return partial(score_graph, GraphInputs(stats, uniform, *self.edges))

    @property
    def edges(self) -> tuple[Ints, Ints]:
        """Where each node's edges start, and the node that each edge leads to."""
        starts = np.cumsum([0, *map(len, self.children)], dtype=np.int32)
        return starts, np.array([child for node in self.children for child in node], np.int32)

    def stepper(self, lookups: Lookups, parameters: Floats) -> Stepper:
        return graph_stepper(self, lookups, parameters)

    def to_json(self, parameters: Floats) -> dict[str, Any]:
        rows = {name: row.tolist() for name, row in self.by_row(parameters).items()}
        nodes = {
            context_name(context): {
                "discounts": rows[context][:3],
                "log_strength": rows[context][3],
                "backoff": rows[context][4:],
                "children": {context_name(below): rows[context, below] for below in children},
            }
            for context, children in reversed(self._nodes)
        }
        return {**self.json_head, "nodes": nodes}

    @classmethod
    def from_json(cls, data: Any) -> tuple["Graph", list[float]]:
        names, nodes = list(data["nodes"])[::-1], list(data["nodes"].values())[::-1]
        if not nodes:
            raise ValueError("a graph has no nodes")
        children = tuple(tuple(map(names[:i].index, n["children"])) for i, n in enumerate(nodes))
        own = [x for n in nodes for x in (*n["discounts"], n["log_strength"], *n["backoff"])]
        edges = [x for node in nodes for row in node["children"].values() for x in row]
        contexts = tuple(map(parse_context, names))
        graph = cls(str(data["predicts"]), data["within"], contexts, children, text_from_json(data))
        return graph, own + edges

    def describe(self) -> list[str]:
        lines = [
            f"  {context_name(context)} -> {' | '.join(map(context_name, children))}"
            for context, children in reversed(self._nodes)
            if children
        ]
        return [f"{self.role}: {self.title}", *(lines or ["  0"])]

    def panel(self, parameters: Floats, queries: Queries | None) -> Panel:
        rows, boxes = self.by_row(parameters), []
        for context, children in zip(self.contexts, self.children, strict=True):
            d1, d2, d3, log_strength = rows[context][:4]
            notes = f"D {d1:.2f} {d2:.2f} {d3:.2f}", f"θ {np.exp(log_strength):.2f}"
            edges = [(rows[context, self.contexts[i]], i) for i in children if len(children) > 1]
            logits = [row[0] + row[1:] @ self._features(i, queries) for row, i in edges]
            weights = mean_shares(np.array(logits)) if edges else ()
            boxes.append(Box(context, notes, children, weights))
        return graph_panel(wording.role(self.child, self.given, self.text), boxes)

    def counting(self, text: str) -> "Graph":
        return replace(self, text=text)

    @classmethod
    def draw(cls, sampler: ContextSampler, child: str, given: str | None) -> "Graph":
        if given:  # the class has taken most of what the farther tokens say
            forms = sampler.factor_within(MIDDLING), sampler.factor_within(FINE)
            near = [(Parent(f, lag),) for form in forms for f in form for lag in sampler.lags[:1]]
            return cls.over(sampler, child, given, [*near, *sampler.word_contexts(3)])
        return cls.over(sampler, child, given, _lattice(sampler, small=child != WORD))

    @classmethod
    def over(
        cls,
        sampler: ContextSampler,
        child: str,
        given: str | None,
        contexts: Iterable[Iterable[Parent]],
    ) -> "Graph":
        """Each context backs off to the finest ones below it, so any set gives a valid graph."""
        chosen = {normal_form(split_mark(tuple(context)).parents) for context in contexts}
        chosen = chosen - {TRIGGER_CONTEXT} | {()}
        lags = sorted({parent.lag for context in chosen for parent in context})
        forms = {context: _forms(context, lags) for context in chosen}
        ladders = [
            sorted(set(own), key=sampler.fineness) for own in zip(*forms.values(), strict=True)
        ]
        finest = [ladder[-1] for ladder in ladders]
        forms[sum(finest, ())] = finest  # one top
        ranks = {c: list(map(list.index, ladders, own)) for c, own in forms.items()}
        nodes = sorted(forms, key=lambda context: (sum(ranks[context]), context))
        grid = np.array([ranks[node] for node in nodes]).reshape(len(nodes), -1)
        above = np.tril((grid[:, None] >= grid).all(axis=2), -1)
        direct = above & ~(above @ above)
        children = tuple(tuple(compress(range(len(nodes)), row)) for row in direct.tolist())
        return cls(child, given, tuple(nodes), children)

    @property
    def _nodes(self) -> list[tuple[Context, list[Context]]]:
        """Each context, with those that it backs off to."""
        pairs = zip(self.contexts, self.children, strict=True)
        return [(context, [self.contexts[i] for i in children]) for context, children in pairs]

    def _features(self, node: int, queries: Queries | None) -> Floats:
        if queries is None:
            return _TYPICAL
        stats = statistics(queries, self.tables[node])
        return np.array([stats[LOG_TOTAL] > 0, stats[LOG_TOTAL], stats[LOG_DISTINCT]], float)


def _lattice(sampler: ContextSampler, small: bool) -> list[Context]:
    """Each position steps from fine to coarse, and none stays finer than a nearer one."""
    word, tags = sampler.word, sampler.small_tags()
    coarse = sampler.factor_within(COARSE) if random.random() < 0.5 or not tags else tags
    middle = [sampler.factor_within(MIDDLING), sampler.factor_within(FINE)]
    random.shuffle(middle)
    forms = [form for form in (word, *(middle[:1] if small else middle), coarse) if form]
    ladders = [forms, [word, coarse] if small or len(forms) > 3 else forms]
    ladders += [[word]] * (random.randint(0, 1) if small else random.randint(1, 2))
    steps = [
        sorted(
            {(), *(tuple(Parent(f, lag) for f in form) for form in ladder)}, key=sampler.fineness
        )
        for lag, ladder in zip(sampler.lags, ladders, strict=False)
    ]
    contexts = []
    for choice in product(*steps):
        sizes = [sampler.fineness(form)[:2] for form in choice]
        if sizes == sorted(sizes, reverse=True):
            contexts.append(sum(choice, ()))
    return contexts[-_MAX_DRAWN_NODES:]


def _forms(context: Context, lags: Iterable[int]) -> list[Context]:
    """What a context has of each token."""
    forms: dict[int, Context] = dict.fromkeys(lags, ())
    for parent in context:
        forms[parent.lag] += (parent,)
    return list(forms.values())
