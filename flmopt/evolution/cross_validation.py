"""Tuning a genome on the dev set, and judging it on events that its parameters never saw."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flmopt.evolution.mixture_genome import INHERITED, NEW, TUNED, Gene, MixtureGenome, member_of
from flmopt.factors.derived import Recipe
from flmopt.kernels import Floats
from flmopt.lm.mixer import Mixer
from flmopt.lm.mixture import Mixture
from flmopt.lm.queries import Queries
from flmopt.lm.tuning import Prior, Schedule, Scorer, by_half, cross_fit, fit
from flmopt.threads import thread_map

_SEEN, _HELD_OUT = range(2)
GENE_SCHEDULES = {NEW: Schedule(16, 720, 0.35), INHERITED: Schedule(8, 720, 0.15)}
_MIXER = Schedule(16, 1500, 0.3)
BRIEF, USUAL, THOROUGH = (Schedule(steps, 1500, 0.15) for steps in (8, 32, 44))  # joint tuning
_REFINING, _REFINING_SPREAD = Schedule(20, 1500, 0.15), 0.6


class CrossValidation:
    def __init__(self, queries: Queries, mixer: Mixer) -> None:
        self._queries, self._mixer = queries, mixer
        self._alone = np.zeros(len(queries.events))

    def mixer_of(self, genome: MixtureGenome) -> Mixer:
        """The mixer reads only the contexts that members have, so it costs a small model little."""
        read = {context for member in genome for gene in member for context in gene.part.contexts}
        contexts = tuple(c for c in self._mixer.contexts if c in read and len(genome) > 1)
        return replace(self._mixer, contexts=contexts)

    def tune(self, genome: MixtureGenome) -> MixtureGenome:
        """Tune each changed part to add most to the others, taken with equal weights."""
        members = [list(member) for member in genome]
        for member in members:
            for at, gene in enumerate(member):
                if gene.state == TUNED:
                    continue
                others = (self._product(other)[_SEEN] for other in members if other is not member)
                partner = self._product(member[:at] + member[at + 1 :])[_SEEN]
                rest = sum(others, self._alone) / partner
                scorer, schedule = gene.part.scorer(self._queries), GENE_SCHEDULES[gene.state]
                rows = cross_fit(scorer, gene.part.prior, gene.parameters, rest, schedule)
                member[at] = Gene.of(gene.part, rows, TUNED)
                self._scores(member[at], scorer)
        return tuple(map(tuple, members))

    def judge(self, genome: MixtureGenome, jobs: int | None = 1) -> tuple[Floats, Floats]:
        """The genome's held-out probabilities, and the two rows of its mixer's parameters."""
        p = np.stack(thread_map(self._product, genome, jobs), axis=1)
        mixer = self.mixer_of(genome)
        mixing, prior = mixer.on(self._queries), mixer.prior(len(genome))
        starts = np.tile(prior.mean, (2, 1))
        rows = cross_fit(mixing.scorer(p[_SEEN]), prior, starts, self._alone, _MIXER)
        return by_half(mixing.scorer(p[_HELD_OUT]), rows[::-1], len(self._alone)), rows

    def averaged(self, genome: MixtureGenome) -> Mixture:
        """The genome with the mean of the two halves' parameters."""
        rows = [*(gene.parameters for member in genome for gene in member), self.judge(genome)[1]]
        parameters = tuple(np.concatenate(rows, axis=1).mean(axis=0).tolist())
        return Mixture(tuple(map(member_of, genome)), self.mixer_of(genome), (), parameters)

    def mixture(
        self,
        genome: MixtureGenome,
        recipes: Sequence[Recipe],
        jobs: int | None,
        schedule: Schedule = USUAL,
    ) -> Mixture:
        """The genome with all its parameters tuned together, on both halves."""
        draft = self.averaged(genome)
        used = tuple(recipe for recipe in recipes if recipe.name in draft.factors)
        tuned = _tuned(draft, Prior.join(draft.priors), self._queries, schedule, jobs)
        return replace(tuned, recipes=used)

    def _product(self, genes: Sequence[Gene]) -> Floats:
        p = np.ones((2, len(self._alone)))
        for gene in genes:
            p *= self._scores(gene)
        return p

    def _scores(self, gene: Gene, scorer: Scorer | None = None) -> Floats:
        """The events' probabilities under their own half's parameters, and under the other's."""

        def score(gene: Gene) -> Floats:
            run, rows = scorer or gene.part.scorer(self._queries), gene.parameters
            return np.array([by_half(run, side, len(self._alone)) for side in (rows, rows[::-1])])

        return self._queries.solutions.get(score, gene)


def refined(mixture: Mixture, queries: Queries, jobs: int | None) -> Mixture:
    """The mixture adapted to other counts or events, under a narrow prior around its parameters."""
    usual = Prior.join(mixture.priors)
    near = usual._replace(mean=np.array(mixture.parameters), spread=_REFINING_SPREAD * usual.spread)
    return _tuned(mixture, near, queries, _REFINING, jobs)


def _tuned(
    mixture: Mixture, prior: Prior, queries: Queries, schedule: Schedule, jobs: int | None
) -> Mixture:
    scorer, events = mixture.joint_scorer(queries, jobs), len(queries.events)
    start = np.array(mixture.parameters)
    tuned = fit(scorer, prior, start, np.zeros(events), (0, events), schedule)
    return replace(mixture, parameters=tuple(tuned.round(4).tolist()))
