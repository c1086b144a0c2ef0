"""A mixture of tuned models: its structure, its parameters and their joint gradient."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.factors.derived import Recipe
from flmopt.kernels import Floats
from flmopt.lm.components.graph import Graph
from flmopt.lm.components.product import Product
from flmopt.lm.counts import Table
from flmopt.lm.events import Rules
from flmopt.lm.gate import Gate, mix
from flmopt.lm.queries import Queries
from flmopt.lm.tuning import NO_GRADIENT, Prior, Scorer
from flmopt.threads import thread_map

Part = Graph | Product
Member = tuple[Part, ...]  # predicts the word, or its class and then the word within that class

RULES = Rules(virtual_begin=False)
_THREADED_EVENTS = 2000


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
        return tuple(sorted({parent.factor for table in self.tables for parent in table.pattern}))

    @cached_property
    def priors(self) -> list[Prior]:
        return [*(part.prior for part in self.parts), self.gate.prior(len(self.members))]

    def split(self, parameters: Floats) -> list[Floats]:
        return np.split(parameters, np.cumsum([len(prior.mean) for prior in self.priors[:-1]]))

    def probabilities(self, queries: Queries) -> Floats:
        """The probability of each event's word. A thread holds one part's statistics at a time."""
        *pieces, gate = self.split(np.array(self.parameters))
        span = 0, len(queries.events), NO_GRADIENT
        own = list(zip(self.parts, pieces, strict=True))
        jobs = None if len(queries.events) > _THREADED_EVENTS else 1
        p = thread_map(lambda pair: pair[0].scorer(queries)(pair[1], *span)[0], own, jobs)
        x, cache = self.gate.inputs(queries)
        return mix(x, cache, self._by_member(p), 0, gate, *span)[0]

    def scorer(self, queries: Queries, jobs: int | None = 1) -> Scorer:
        """The whole mixture as a function of all its parameters. Its `rest` must be zero."""
        scorers = thread_map(lambda part: part.scorer(queries), self.parts, jobs)
        owners = [m for m, member in enumerate(self.members) for _ in member]
        inputs = self.gate.inputs(queries)

        def score(parameters: Floats, low: int, high: int, rest: Floats) -> tuple[Floats, Floats]:
            *pieces, gate = self.split(parameters)

            def run(rests: list[Floats]) -> list[tuple[Floats, Floats]]:
                parts = range(len(scorers))
                return thread_map(lambda i: scorers[i](pieces[i], low, high, rests[i]), parts, jobs)

            p = [own for own, _ in run([NO_GRADIENT] * len(scorers))]
            result, by_gate, shares = mix(*inputs, self._by_member(p), low, gate, low, high, rest)
            others = 1 / np.maximum(shares, 1e-30) - 1
            by_part = run([own * others[m] for own, m in zip(p, owners, strict=True)])
            return result, np.concatenate([*(gradient for _, gradient in by_part), by_gate])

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
