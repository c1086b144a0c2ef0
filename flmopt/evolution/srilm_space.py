"""The space of single models that SRILM can train from the same files."""

from dataclasses import replace
from typing import Any

from flmopt.errors import SearchError
from flmopt.evolution.evaluator import DevEvaluator
from flmopt.evolution.factor_pool import parent_pool
from flmopt.evolution.genome_json import graph_from_json, graph_to_json
from flmopt.evolution.pieces import Pieces
from flmopt.evolution.settings import Task
from flmopt.evolution.space import Outcome, TableCounter
from flmopt.evolution.srilm_genome import GraphOperators
from flmopt.evolution.stop import Stop
from flmopt.lm.backoff import solver
from flmopt.lm.backoff.flm import format_flm
from flmopt.lm.backoff.spec import Spec
from flmopt.lm.events import Rules
from flmopt.model.encoder import Encoder, held_out_events
from flmopt.model.model import Model

_DENSE_WORK = 10**8  # steps that a candidate may spend on sums over the vocabulary
_NODE_CHARGE = 1e-4  # the share of perplexity that one node must save
_POPULATION = 96


class SrilmSpace:
    def __init__(self, task: Task, stop: Stop, evaluator: DevEvaluator | None = None) -> None:
        """`evaluator` is that of an earlier space on the same data, with at least these factors."""
        self._task, settings = task, task.settings
        self._pool = parent_pool(task)
        self._starts = [
            replace(spec, rules=replace(spec.rules, unk=settings.unk))
            for spec in task.starts
            if isinstance(spec, Spec)
        ]
        if len(self._starts) < len(task.starts):
            raise SearchError(
                "A mixture cannot start a search of the srilm space. Give a .flm file."
            )
        if evaluator is None:
            named = [factor for spec in self._starts for factor in spec.factors]
            factors = [settings.child, *(parent.factor for parent in self._pool), *named]
            encoder = Encoder.fit(task.train, factors, Rules(unk=settings.unk), task.vocabulary)
            events = held_out_events(encoder, task.dev, settings.child)
            evaluator = DevEvaluator(encoder, task.train, events, task.memory)
        self.evaluator, dev = evaluator, evaluator.queries.events
        self.ngram_evaluator: DevEvaluator | None = None  # SRILM pads a sentence with many <s>
        self._counter = TableCounter(self.evaluator, stop)
        self._operators = GraphOperators(dev.sizes, self._pool, settings)
        started = (solver.dense_work(spec, self.evaluator.queries) for spec in self._starts)
        self._dense_work = max([_DENSE_WORK, *started])
        self.population = settings.population or _POPULATION
        by_time = min(max(20_000_000 // task.train.words, 20), 80)
        self.generations = min(by_time, max(len(dev) // 30, 10))  # as many as dev can support
        self.quick_generations = max(self.generations // 6, 1)  # beside another search
        self.mutate, self.mate = self._operators.mutate, self._operators.mate

    def initial(self) -> list[Spec]:
        """The user's specs, n-grams of each order, and random graphs.

        Witten-Bell never needs a fallback, so some candidate is valid on any corpus.
        """
        settings, operators = self._task.settings, self._operators
        words = [parent for parent in self._pool if parent.factor == settings.child]
        headers = [
            [p for p in self._pool if p.lag < 3],
            *(words[:n] for n in range(len(words) + 1)),
        ]
        first, *others = settings.discounts or ("kndiscount", "wbdiscount")
        discounts = first, *others, settings.default_discount or first
        chains = [operators.chain(h, d) for d in dict.fromkeys(discounts) for h in headers]
        drawn = [operators.draw() for _ in range(self.population - len(chains))]
        return self._starts + chains + drawn

    def essential(self) -> list[Spec]:
        settings = self._task.settings
        words = [parent for parent in self._pool if parent.factor == settings.child]
        discount = settings.discounts[0] if settings.discounts else "kndiscount"
        return [*self._starts, self._operators.chain(words[:2], discount)]

    def draw(self, best: Spec) -> Spec:
        return self._operators.draw()

    def key(self, genome: Spec) -> bytes:
        return solver.digest(genome)

    def describe(self, genome: Spec) -> str:
        return "; ".join(" ".join(line.split()) for line in format_flm(genome).splitlines()[1:])

    def effort(self, genome: Spec) -> int:
        return sum(1 if node.is_linear else 10 for node in genome.nodes)

    def evaluate(self, genome: Spec) -> Outcome | None:
        evaluator, cap = self.evaluator, self._task.settings.max_size
        if not self._counter.count(genome.tables, cap):
            return None
        if solver.dense_work(genome, evaluator.queries) > self._dense_work:
            return None
        megabytes = evaluator.megabytes(genome.tables)
        if (cap and megabytes > cap) or solver.fallbacks(genome, evaluator.queries):
            return None
        ppl, nodes = evaluator.perplexity(genome), len(genome.graph)
        return Outcome(
            ppl,
            self._task.settings.charged(ppl, megabytes) * (1 + _NODE_CHARGE * nodes),
            nodes,
            megabytes,
        )

    def adopt(self, genome: Spec, outcome: Outcome) -> Spec:
        return genome

    def to_json(self, genome: Spec, pieces: Pieces, tuned: bool) -> Any:
        return graph_to_json(genome, pieces)

    def from_json(self, data: Any, pieces: Pieces) -> Spec:
        return graph_from_json(data, pieces)

    def finish(self, genome: Spec) -> tuple[Model, dict[str, Any]]:
        return self.evaluator.model(genome, self._task.jobs), {}
