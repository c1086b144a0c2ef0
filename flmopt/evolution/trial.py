"""Tuning a team on the dev set, and judging it on events that its parameters never saw."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flmopt.evolution.team import INHERITED, NEW, TUNED, Gene, Team, member_of
from flmopt.factors.derived import Recipe
from flmopt.kernels import Floats
from flmopt.lm.events import Events
from flmopt.lm.queries import Queries
from flmopt.lm.tuned.fit import Prior, Schedule, cross_fit, fit, held_out
from flmopt.lm.tuned.gate import Gate, mix
from flmopt.lm.tuned.mixture import Mixture

_MAX_EVENTS = 24_000
_BLOCKS = 10
_SCHEDULES = {NEW: Schedule(16, 720, 0.35), INHERITED: Schedule(8, 720, 0.15)}
_GATE = Schedule(16, 1500, 0.3)
_JOINT = Schedule(48, 1500, 0.12)


def in_two_halves(dev: Events) -> Events:
    """A sample of the events, each half shuffled. Neighbours, often alike, share a half."""
    generator = np.random.default_rng(0)
    half = np.arange(len(dev)) * _BLOCKS // len(dev) % 2
    order = np.argsort(half + generator.random(len(dev)))
    stride = -(-len(dev) // _MAX_EVENTS)
    return replace(dev, rows=dev.rows[order[::stride]].copy())


class Trial:
    def __init__(self, queries: Queries, gate: Gate) -> None:
        self._queries, self._gate = queries, gate
        self._alone = np.zeros(len(queries.events))

    def tune(self, team: Team) -> Team:
        """Tune each changed part to add most to the others, taken with equal weights."""
        players = [list(player) for player in team]
        for player in players:
            for at, gene in enumerate(player):
                if gene.state == TUNED:
                    continue
                others = (self._held_out(other) for other in players if other is not player)
                rest = sum(others, self._alone) / self._held_out(player[:at] + player[at + 1 :])
                scorer, schedule = gene.part.scorer(self._queries), _SCHEDULES[gene.state]
                rows = cross_fit(scorer, gene.part.prior, gene.parameters, rest, schedule)
                player[at] = Gene.of(gene.part, rows, TUNED)
        return tuple(map(tuple, players))

    def judge(self, team: Team) -> tuple[Floats, Floats]:
        """The team's held-out probabilities, and the two rows of its gate's parameters."""
        p, inputs = np.array(list(map(self._held_out, team))), self._gate.inputs(self._queries)

        def scorer(parameters: Floats, low: int, high: int, rest: Floats) -> tuple[Floats, Floats]:
            return mix(*inputs, p, 0, parameters, low, high, rest)[:2]

        prior = self._gate.prior(len(team))
        rows = cross_fit(scorer, prior, np.tile(prior.mean, (2, 1)), self._alone, _GATE)
        return held_out(scorer, rows, len(self._alone)), rows

    def mixture(self, team: Team, recipes: Sequence[Recipe]) -> Mixture:
        """The team with all its parameters tuned together, on both halves."""
        rows = [*(gene.parameters for player in team for gene in player), self.judge(team)[1]]
        draft = Mixture(tuple(map(member_of, team)), self._gate, (), ())
        prior, span = Prior.join(draft.priors), (0, len(self._alone))
        start = np.concatenate(rows, axis=1).mean(axis=0)
        tuned = fit(draft.scorer(self._queries), prior, start, self._alone, span, _JOINT)
        used = tuple(recipe for recipe in recipes if recipe.name in draft.factors)
        return replace(draft, recipes=used, parameters=tuple(tuned.round(4).tolist()))

    def _held_out(self, genes: Sequence[Gene]) -> Floats:
        p = self._alone + 1
        for gene in genes:
            p *= self._queries.solutions.get(self._score, gene)
        return p

    def _score(self, gene: Gene) -> Floats:
        return held_out(gene.part.scorer(self._queries), gene.parameters, len(self._alone))
