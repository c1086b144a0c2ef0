"""A mixture of tuned models: its structure, its parameters and their joint gradient."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.factors.derived import Recipe
from flmopt.kernels import Floats
from flmopt.lm.counts import Table
from flmopt.lm.events import Rules
from flmopt.lm.queries import Queries
from flmopt.lm.tuned.fit import NO_GRADIENT, Prior, Scorer
from flmopt.lm.tuned.gate import Gate, mix
from flmopt.lm.tuned.graph import Graph
from flmopt.lm.tuned.product import Product

Part = Graph | Product
Member = tuple[Part, ...]  # predicts the word, or its class and then the word within that class

RULES = Rules(virtual_begin=False)


@dataclass(frozen=True)
class Mixture:
    """`parameters` holds those of each part in turn, then the gate's."""

    members: tuple[Member, ...]
    gate: Gate
    recipes: tuple[Recipe, ...]
    parameters: tuple[float, ...]

    child = WORD
    rules = RULES
    conditional = False

    @property
    def parts(self) -> list[Part]:
        return [part for member in self.members for part in member]

    @cached_property
    def tables(self) -> tuple[Table, ...]:
        return tables_of(self.members, self.gate)

    @property
    def factors(self) -> tuple[str, ...]:
        return tuple(sorted({parent.factor for table in self.tables for parent in table.path}))

    @cached_property
    def priors(self) -> list[Prior]:
        return [*(part.prior for part in self.parts), self.gate.prior(len(self.members))]

    def split(self, parameters: Floats) -> list[Floats]:
        return np.split(parameters, np.cumsum([len(prior.mean) for prior in self.priors[:-1]]))

    def probabilities(self, queries: Queries) -> Floats:
        """The probability of each event's word. One part's statistics are in memory at a time."""
        *pieces, gate = self.split(np.array(self.parameters))
        span = 0, len(queries.events), NO_GRADIENT
        own = zip(self.parts, pieces, strict=True)
        p = self._by_member([part.scorer(queries)(piece, *span)[0] for part, piece in own])
        x, cache = self.gate.inputs(queries)
        return mix(x, cache, p, 0, gate, *span)[0]

    def scorer(self, queries: Queries) -> Scorer:
        """The whole mixture as a function of all its parameters. Its `rest` must be zero."""
        scorers, inputs = [part.scorer(queries) for part in self.parts], self.gate.inputs(queries)
        owners = [m for m, member in enumerate(self.members) for _ in member]

        def score(parameters: Floats, low: int, high: int, rest: Floats) -> tuple[Floats, Floats]:
            *pieces, gate = self.split(parameters)
            runs = [partial(run, own, low, high) for run, own in zip(scorers, pieces, strict=True)]
            p = [run(NO_GRADIENT)[0] for run in runs]
            result, by_gate, shares = mix(*inputs, self._by_member(p), low, gate, low, high, rest)
            others = 1 / np.maximum(shares, 1e-30) - 1
            by_part = [runs[i](p[i] * others[m])[1] for i, m in enumerate(owners)]
            return result, np.concatenate([*by_part, by_gate])

        return score

    def _by_member(self, by_part: list[Floats]) -> Floats:
        rows = iter(by_part)
        return np.array([np.prod([next(rows) for _ in member], axis=0) for member in self.members])


def by_row(part: Part, parameters: Floats) -> dict[Hashable, Floats]:
    """A part's parameters by the node, edge or child that they belong to."""
    stops = accumulate(part.rows.values())
    spans = zip(part.rows.items(), stops, strict=True)
    return {name: parameters[..., stop - size : stop] for (name, size), stop in spans}


def tables_of(members: Sequence[Member], gate: Gate) -> tuple[Table, ...]:
    tables = [table for member in members for part in member for table in part.tables]
    return tuple(dict.fromkeys(tables + gate.tables))
