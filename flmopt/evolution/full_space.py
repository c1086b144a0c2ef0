"""The space of mixtures of tuned graphs and products."""

import base64
import hashlib
import io
import math
import random
from typing import Any

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.evolution.palette import SENTENCE, recipes, supplied_factors, uses
from flmopt.evolution.settings import Task
from flmopt.evolution.shapes import Shapes
from flmopt.evolution.space import Outcome
from flmopt.evolution.team import (
    INHERITED,
    TUNED,
    Gene,
    Operators,
    Team,
    member_of,
    recruit,
    team_of,
)
from flmopt.evolution.trial import Trial, in_two_halves
from flmopt.lm.spec import Spec
from flmopt.lm.tuned.fit import LARGEST
from flmopt.lm.tuned.gate import Gate
from flmopt.lm.tuned.graph import Graph
from flmopt.lm.tuned.mixture import RULES, Part, tables_of
from flmopt.lm.tuned.product import Product
from flmopt.model.bench import Bench, default_memory, held_out_events, perplexity_of
from flmopt.model.describe import describe_member
from flmopt.model.encoder import Encoder
from flmopt.model.model import Model
from flmopt.model.specs import AnySpec

# Work is counted in the time that one node of a graph takes on one event.
_LOOKUP_WORK = 6  # of finding an event in one table
_MAX_PART_WORK = 120  # so that no candidate stalls a generation
_MAX_WORK = 850  # so that the winner scores text quickly
_CHARGE = 2e-5  # the share of perplexity that one unit of work must save
_LEAST_MEMORY = 500 * 10**6  # tuning needs room beside the caches


class FullSpace:
    def __init__(self, task: Task, bench: Bench | None = None) -> None:
        """`bench` is that of an earlier space on the same data, with at least these factors."""
        self._task, settings = task, task.settings
        factors = supplied_factors(task) + [recipe.name for recipe in recipes(task)]
        if bench is None:
            named = factors + [factor for spec in task.starts for factor in spec.factors]
            encoder = Encoder.fit(task.train, named, RULES, task.vocabulary, task.derived)
            halves = in_two_halves(held_out_events(encoder, task.dev))
            memory = task.memory or default_memory(task.train, _LEAST_MEMORY)
            bench = Bench(encoder, task.train, halves, memory)
        self.bench, dev = bench, bench.queries.events
        self._shapes = Shapes(dev.sizes, factors, settings.order)
        self._operators = Operators(self._shapes, settings.single_graph)
        words = self._shapes.word_graph(3)[0].contexts[1:]
        plain = settings.single_graph
        self._gate = Gate(() if plain else words, uses(task, SENTENCE) and not plain)
        self._trial = Trial(self.bench.queries, self._gate)
        self.population = settings.population or 24
        self.generations = _budget(task.train.words, len(dev))
        self.mutate, self.mate = self._operators.mutate, self._operators.mate
        self.draw = self._operators.offer

    def initial(self) -> list[Team]:
        """The user's specs, and random teams of all sizes, so that some fit any cap."""
        shapes, player, order = self._shapes, self._operators.player, self._task.settings.order
        teams = [self._team_from(spec) for spec in self._task.starts]
        for _ in range(2):
            targets = sorted(shapes.targets, key=lambda t: abs(math.log(shapes.sizes[t] / 60)))[:5]
            random.shuffle(targets)
            players = [player(Product, target) for target in targets[:3]]
            players += [player(Graph, target) for target in [*targets[3:4], None]]
            size = 1 if self._task.settings.single_graph else len(players)
            teams += [team_of(players[:n]) for n in (size, size // 2 + 1, 1)]
            teams.append((players[-1],))
        return teams + [(recruit(shapes.word_graph(n)),) for n in (order, 3, 2, 1)]

    def key(self, genome: Team) -> bytes:
        members = sorted(b"".join(gene.digest for gene in player) for player in genome)
        return hashlib.sha256(b"+".join(members)).digest()

    def describe(self, genome: Team) -> str:
        members = " + ".join(describe_member(member_of(player)) for player in genome)
        return f"{members} #{self.key(genome).hex()[:10]}"

    def effort(self, genome: Team) -> int:
        changed = (gene for player in genome for gene in player if gene.state != TUNED)
        return sum(
            len(gene.part.contexts) * (1 if gene.state == INHERITED else 5) for gene in changed
        )

    def evaluate(self, genome: Team) -> Outcome | None:
        parts, queries = [gene.part for player in genome for gene in player], self.bench.queries
        works = [queries.cache.get(self._work, part) for part in parts]
        if max(works) > _MAX_PART_WORK:
            return None
        tables = tables_of(list(map(member_of, genome)), self._gate)
        work = sum(works) + _LOOKUP_WORK * len(tables)
        megabytes, cap = self.bench.megabytes(tables), self._task.settings.max_size
        if cap and megabytes > cap:
            return None
        team = self._trial.tune(genome)
        ppl = perplexity_of(self._trial.judge(team)[0])
        fitness = self._task.settings.charged(ppl, megabytes)
        fitness *= 1 + _CHARGE * (work + 10 * max(0, work - _MAX_WORK))
        pairs = zip(sum(genome, ()), sum(team, ()), strict=True)
        tuned = base64.b64encode(b"".join(new.data for old, new in pairs if old.state != TUNED))
        nodes = sum(len(part.contexts) for part in parts)
        return Outcome(ppl, fitness, nodes, megabytes, tuned.decode())

    def adopt(self, genome: Team, outcome: Outcome) -> Team:
        tuned = base64.b64decode(outcome.tuned)
        size = sum(len(gene.data) for player in genome for gene in player if gene.state != TUNED)
        if len(tuned) != size or not (np.abs(np.frombuffer(tuned, "<f4")) <= LARGEST).all():
            raise ValueError("these are not the genome's parameters")
        data = io.BytesIO(tuned)
        return tuple(
            tuple(g if g.state == TUNED else Gene(g.part, data.read(len(g.data)), TUNED) for g in p)
            for p in genome
        )

    def finish(self, genome: Team) -> tuple[Model, dict[str, Any]]:
        derived = [factor.recipe for factor in self._task.derived]
        mixture = self._trial.mixture(genome, derived, self._task.jobs)
        return self.bench.model(mixture, self._task.jobs), {"by_size": self._by_size(genome)}

    def _work(self, part: Part) -> float:
        return part.work(self.bench.queries)

    def _by_size(self, team: Team) -> list[dict[str, float]]:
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

    def _team_from(self, spec: AnySpec) -> Team:
        if isinstance(spec, Spec):
            contexts = [spec.members(node.mask) for node in spec.graph]
            return (recruit((self._shapes.part(Graph, WORD, None, contexts),)),)
        pieces = iter(spec.split(np.array(spec.parameters)))
        return team_of(
            tuple(Gene.of(part, next(pieces), INHERITED) for part in member)
            for member in spec.members
        )


def _budget(train_words: int, dev_events: int) -> int:
    """Generations for about a minute on two cores, and fewer where dev can support few choices."""
    by_time = 1.6e7 / (train_words / 3 + 13 * dev_events)
    return max(3, round(min(max(by_time, 30), dev_events / 60, 100)))
