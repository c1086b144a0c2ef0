"""The space of mixtures of tuned graphs and products."""

import hashlib
import io
import math
import random
from typing import Any

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.evolution.cross_validation import CrossValidation, in_two_halves
from flmopt.evolution.evaluator import DevEvaluator, default_memory, perplexity_of
from flmopt.evolution.factor_pool import SENTENCE, recipes, supplied_factors, uses
from flmopt.evolution.genome_json import (
    mixture_genome_from_json,
    mixture_genome_to_json,
    structure_digest,
)
from flmopt.evolution.mixture_genome import (
    INHERITED,
    TUNED,
    Gene,
    MixtureGenome,
    MixtureOperators,
    genome_of,
    member_of,
    new_genes,
)
from flmopt.evolution.pieces import Pieces
from flmopt.evolution.sampler import ContextSampler
from flmopt.evolution.settings import Task
from flmopt.evolution.space import Outcome
from flmopt.lm.backoff.spec import Spec
from flmopt.lm.components.graph import Graph
from flmopt.lm.components.product import Product
from flmopt.lm.gate import Gate
from flmopt.lm.mixture import RULES, Part, tables_of
from flmopt.model.describe import describe_member
from flmopt.model.encoder import Encoder, held_out_events
from flmopt.model.model import Model
from flmopt.model.specs import AnySpec

# Work is counted in the time that one node of a graph takes on one event.
_LOOKUP_WORK = 6  # of finding an event in one table
_MAX_PART_WORK = 120  # so that no candidate stalls a generation
_MAX_WORK = 850  # so that the winner scores text quickly
_CHARGE = 2e-5  # the share of perplexity that one unit of work must save
_LEAST_MEMORY = 500 * 10**6  # tuning needs room beside the caches


class FullSpace:
    def __init__(self, task: Task, evaluator: DevEvaluator | None = None) -> None:
        """`evaluator` is that of an earlier space on the same data, with at least these factors."""
        self._task, settings = task, task.settings
        factors = supplied_factors(task) + [recipe.name for recipe in recipes(task)]
        if evaluator is None:
            named = factors + [factor for spec in task.starts for factor in spec.factors]
            encoder = Encoder.fit(task.train, named, RULES, task.vocabulary, task.derived)
            halves = in_two_halves(held_out_events(encoder, task.dev))
            memory = task.memory or default_memory(task.train, _LEAST_MEMORY)
            evaluator = DevEvaluator(encoder, task.train, halves, memory)
        self.evaluator, dev = evaluator, evaluator.queries.events
        self._sampler = ContextSampler(dev.sizes, factors, settings.order)
        self._operators = MixtureOperators(self._sampler, settings.single_graph)
        words = self._sampler.word_graph(3)[0].contexts[1:]
        plain = settings.single_graph
        self._gate = Gate(() if plain else words, uses(task, SENTENCE) and not plain)
        self._validation = CrossValidation(self.evaluator.queries, self._gate)
        self.population = settings.population or 24
        self.generations = _budget(task.train.words, len(dev))
        self.mutate, self.mate = self._operators.mutate, self._operators.mate
        self.draw = self._operators.offer

    def initial(self) -> list[MixtureGenome]:
        """The user's specs, and random teams of all sizes, so that some fit any cap."""
        sampler, player, order = self._sampler, self._operators.player, self._task.settings.order
        teams = [self._team_from(spec) for spec in self._task.starts]
        for _ in range(2):
            targets = sorted(sampler.targets, key=lambda t: abs(math.log(sampler.sizes[t] / 60)))[
                :5
            ]
            random.shuffle(targets)
            players = [player(Product, target) for target in targets[:3]]
            players += [player(Graph, target) for target in [*targets[3:4], None]]
            size = 1 if self._task.settings.single_graph else len(players)
            teams += [genome_of(players[:n]) for n in (size, size // 2 + 1, 1)]
            teams.append((players[-1],))
        return teams + [(new_genes(sampler.word_graph(n)),) for n in (order, 3, 2, 1)]

    def key(self, genome: MixtureGenome) -> bytes:
        members = sorted(
            b"".join(structure_digest(gene.part) for gene in player) for player in genome
        )
        return hashlib.sha256(b"+".join(members)).digest()

    def describe(self, genome: MixtureGenome) -> str:
        members = " + ".join(describe_member(member_of(player)) for player in genome)
        return f"{members} #{self.key(genome).hex()[:10]}"

    def effort(self, genome: MixtureGenome) -> int:
        changed = (gene for player in genome for gene in player if gene.state != TUNED)
        return sum(
            len(gene.part.contexts) * (1 if gene.state == INHERITED else 5) for gene in changed
        )

    def evaluate(self, genome: MixtureGenome) -> Outcome | None:
        parts, queries = [gene.part for player in genome for gene in player], self.evaluator.queries
        works = [queries.memo.get(self._work, part) for part in parts]
        if max(works) > _MAX_PART_WORK:
            return None
        tables = tables_of(list(map(member_of, genome)), self._gate)
        work = sum(works) + _LOOKUP_WORK * len(tables)
        megabytes, cap = self.evaluator.megabytes(tables), self._task.settings.max_size
        if cap and megabytes > cap:
            return None
        team = self._validation.tune(genome)
        ppl = perplexity_of(self._validation.judge(team)[0])
        fitness = self._task.settings.charged(ppl, megabytes)
        fitness *= 1 + _CHARGE * (work + 10 * max(0, work - _MAX_WORK))
        pairs = zip(sum(genome, ()), sum(team, ()), strict=True)
        tuned = b"".join(new.data for old, new in pairs if old.state != TUNED)
        nodes = sum(len(part.contexts) for part in parts)
        return Outcome(ppl, fitness, nodes, megabytes, tuned)

    def adopt(self, genome: MixtureGenome, outcome: Outcome) -> MixtureGenome:
        data = io.BytesIO(outcome.tuned)
        return tuple(
            tuple(g if g.state == TUNED else Gene(g.part, data.read(len(g.data)), TUNED) for g in p)
            for p in genome
        )

    def to_json(self, genome: MixtureGenome, pieces: Pieces, tuned: bool) -> Any:
        return mixture_genome_to_json(genome, pieces, tuned)

    def from_json(self, data: Any, pieces: Pieces) -> MixtureGenome:
        return mixture_genome_from_json(data, pieces)

    def finish(self, genome: MixtureGenome) -> tuple[Model, dict[str, Any]]:
        derived = [factor.recipe for factor in self._task.derived]
        mixture = self._validation.mixture(genome, derived, self._task.jobs)
        return self.evaluator.model(mixture, self._task.jobs), {"by_size": self._by_size(genome)}

    def _work(self, part: Part) -> float:
        return part.work(self.evaluator.queries)

    def _by_size(self, team: MixtureGenome) -> list[dict[str, float]]:
        """What a smaller model costs: members leave one by one, the least missed first."""
        rows, choices = [], [team]
        while choices[0]:
            scored = [(self.evaluate(choice), choice) for choice in choices]
            outcome, team = min(((o, t) for o, t in scored if o), key=lambda item: item[0].dev_ppl)
            rows.append(
                {"members": len(team), "megabytes": outcome.megabytes, "dev_ppl": outcome.dev_ppl}
            )
            choices = [team[:i] + team[i + 1 :] for i in range(len(team))]
        return rows

    def _team_from(self, spec: AnySpec) -> MixtureGenome:
        if isinstance(spec, Spec):
            contexts = [spec.members(node.mask) for node in spec.graph]
            return (new_genes((self._sampler.part(Graph, WORD, None, contexts),)),)
        pieces = iter(spec.split(np.array(spec.parameters)))
        return genome_of(
            tuple(Gene.of(part, next(pieces), INHERITED) for part in member)
            for member in spec.members
        )


def _budget(train_words: int, dev_events: int) -> int:
    """Generations for about a minute on two cores, and fewer where dev can support few choices."""
    by_time = 1.6e7 / (train_words / 3 + 13 * dev_events)
    return max(3, round(min(max(by_time, 30), dev_events / 60, 100)))
