"""The space of single models that SRILM can train from the same files."""

import hashlib
from dataclasses import replace
from functools import lru_cache, partial
from itertools import combinations
from typing import Any

from flmopt.errors import SearchError
from flmopt.evolution.evaluator import DevEvaluator
from flmopt.evolution.factor_pool import parent_pool
from flmopt.evolution.genome_json import graph_from_json, graph_to_json
from flmopt.evolution.pieces import Pieces
from flmopt.evolution.settings import Task
from flmopt.evolution.space import Outcome, TableCounter, chance
from flmopt.evolution.srilm_genome import GraphOperators
from flmopt.evolution.srilm_plan import WHOLE
from flmopt.evolution.stop import Stop
from flmopt.lm.backoff import solver
from flmopt.lm.backoff.flm import one_line
from flmopt.lm.backoff.spec import Spec
from flmopt.lm.backoff.structure import LINEAR, Node
from flmopt.lm.backoff.weights import tuned_weights
from flmopt.lm.counts import Table
from flmopt.lm.events import Parent, Rules
from flmopt.model.encoder import Encoder, held_out_events
from flmopt.model.model import Model

_DENSE_WORK = 10**8  # steps that a candidate may spend on sums over the vocabulary
_NODE_CHARGE = 1.0  # what one node must add to the natural log probability of dev
_POPULATION = 32
# A budget is generations times the work of a candidate, which is counted in dev events.
_WORK, _QUICK_WORK = 3_500_000, 600_000
_WORDS_PER_EVENT = 20  # so many training words cost as much as one dev event
_CACHED_WORDS = 500_000  # a larger text outgrows the caches, so its tables are counted again
_EVENTS_PER_GENERATION = 30  # a small dev text supports few choices
_TUNED_MUTANTS, _TUNED_CROSSES = 0.01, 0.1  # the shares of offspring whose weights are tuned
_FIRST_DRAWS = 2  # more would cost much counting, and seldom beat a fan
_FIRST_WORDS = 3, 4  # in a fan
_FIRST_TAGS = 4  # of which the first population tries every pair


class _Untuned(Spec):
    """A candidate whose weights are tuned when it is scored."""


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
        firsts = {_structure_key(spec): spec for spec in reversed(self._starts)}
        self._twins = [spec for spec in self._starts if spec not in firsts.values()]
        if evaluator is None:
            named = [factor for spec in self._starts for factor in spec.factors]
            factors = [settings.child, *(parent.factor for parent in self._pool), *named]
            encoder = Encoder.fit(task.train, factors, Rules(unk=settings.unk), task.vocabulary)
            events = held_out_events(encoder, task.dev, settings.child)
            evaluator = DevEvaluator(encoder, task.train, events, task.memory)
        self.evaluator, dev = evaluator, evaluator.queries.events
        self.ngram_evaluator: DevEvaluator | None = None  # SRILM pads a sentence with many <s>
        self._counter = TableCounter(self.evaluator, stop)
        self._megabytes = lru_cache(maxsize=1 << 10)(self._counted_megabytes)
        self._needs_fallback = lru_cache(1 << 14)(partial(solver.needs_fallback, evaluator.queries))
        self._operators = GraphOperators(dev.sizes, self._pool, settings)
        started = (solver.dense_work(spec, self.evaluator.queries) for spec in self._starts)
        self._dense_work = max([_DENSE_WORK, *started])
        self.population = settings.population or _POPULATION
        self.generations, self.quick_generations = _budgets(task.train.words, len(dev))

    def initial(self) -> list[Spec]:
        """The user's specs, n-grams, a chain with tags, fans of parallel paths, and random graphs.

        Witten-Bell never needs a fallback, so some candidate is valid on any corpus.
        """
        settings, operators = self._task.settings, self._operators
        words = [parent for parent in self._pool if parent.factor == settings.child]
        wide = self._fan_headers(words)
        headers = [*(words[:n] for n in range(len(words) + 1)), wide[-1]]
        first, *others = settings.discounts or ("kndiscount", "wbdiscount")
        discounts = first, *others, settings.default_discount or first
        chains = [operators.chain(h, d) for d in dict.fromkeys(discounts) for h in headers]
        fans = [untuned(operators.fan(header)) for header in wide]
        wanted = (settings.population or 0) - len(chains) - len(fans)
        drawn = [self.draw() for _ in range(max(wanted, _FIRST_DRAWS))]
        return self._starts + chains + fans + drawn

    def _fan_headers(self, words: list[Parent]) -> list[list[Parent]]:
        """The words, with some other factors of the nearest token."""
        nearest = [p for p in self._pool if p.lag == self._pool[0].lag and p not in words]
        tags = sorted(nearest, key=self._operators.is_tag, reverse=True)[:_FIRST_TAGS]
        choices = [*combinations(tags, 2), tags[:3]]
        return [[*words[:n], *choice] for choice in choices for n in _FIRST_WORDS]

    def essential(self) -> list[Spec]:
        settings = self._task.settings
        words = [parent for parent in self._pool if parent.factor == settings.child]
        discount = settings.discounts[0] if settings.discounts else "kndiscount"
        return [*self._starts, self._operators.chain(words[:2], discount)]

    def draw(self, best: Spec | None = None) -> Spec:
        return untuned(self._operators.draw())

    def mutate(self, genome: Spec) -> Spec:
        mutant = self._operators.mutate(genome)
        is_due = mutant.parents != genome.parents or chance(_TUNED_MUTANTS)
        return untuned(mutant) if is_due else mutant

    def mate(self, first: Spec, second: Spec) -> Spec:
        cross = self._operators.mate(first, second)
        return untuned(cross) if chance(_TUNED_CROSSES) else cross

    def key(self, genome: Spec) -> bytes:
        """Weights are left out, since scoring may tune them, unless they tell two starts apart."""
        return solver.digest(genome) if genome in self._twins else _structure_key(genome)

    def describe(self, genome: Spec) -> str:
        return one_line(genome)

    def effort(self, genome: Spec) -> int:
        passes = 3 if isinstance(genome, _Untuned) else 1
        return passes * sum([1 if node.combine in LINEAR else 10 for node in genome.nodes])

    def evaluate(self, genome: Spec) -> Outcome | None:
        evaluator, nodes = self.evaluator, len(genome.graph)
        if (
            (megabytes := self._megabytes(genome.tables)) is None
            or solver.dense_work(genome, evaluator.queries) > self._dense_work
            or any(map(self._needs_fallback, genome.graph, genome.node_tables))
        ):
            return None
        ppl = evaluator.perplexity(genome)
        tuned = self._tuned(genome) if isinstance(genome, _Untuned) else b""
        if tuned:
            ppl, tuned = min((ppl, b""), (evaluator.perplexity(_weighted(genome, tuned)), tuned))
        charge = 1 + _NODE_CHARGE * nodes / len(evaluator.queries.events)
        fitness = self._task.settings.charged(ppl, megabytes) * charge
        return Outcome(ppl, fitness, nodes, megabytes, tuned)

    def _counted_megabytes(self, tables: tuple[Table, ...]) -> float | None:
        """None if the tables are over the size cap."""
        cap = self._task.settings.max_size
        if not self._counter.count(tables, cap):
            return None
        megabytes = self.evaluator.megabytes(tables)
        return None if cap and megabytes > cap else megabytes

    def _tuned(self, genome: Spec) -> bytes:
        """A byte for each weight of each mean."""
        shares = tuned_weights(genome, self.evaluator.queries)
        forks = [node for node in genome.nodes if node.mask in shares]
        return bytes(max(round(WHOLE * shares[x.mask][c]), 1) for x in forks for c in x.children)

    def adopt(self, genome: Spec, outcome: Outcome) -> Spec:
        return _weighted(genome, outcome.tuned) if isinstance(genome, _Untuned) else genome

    def to_json(self, genome: Spec, pieces: Pieces, tuned: bool) -> Any:
        return graph_to_json(genome, pieces)

    def from_json(self, data: Any, pieces: Pieces) -> Spec:
        return graph_from_json(data, pieces)

    def finish(self, genome: Spec) -> Model:
        return self.evaluator.model(genome, self._task.jobs)


def _budgets(words: int, events: int) -> tuple[int, int]:
    """The generations of a search that runs alone, and of one that is part of a default run."""
    work = events + words * max(words / _CACHED_WORDS, 1) / _WORDS_PER_EVENT
    supported = max(events // _EVENTS_PER_GENERATION, 10)
    alone = min(max(int(_WORK / work), 30), 200, supported)
    return alone, min(max(int(_QUICK_WORK / work), 3), alone // 3)


def untuned(spec: Spec) -> Spec:
    return _Untuned(spec.child, spec.parents, spec.nodes, spec.rules)


def _weighted(spec: Spec, tuned: bytes) -> Spec:
    weights, nodes = iter(tuned), list(spec.nodes)
    for place, node in enumerate(nodes):
        if tuned and node.is_mean and len(node.children) > 1:
            own = tuple((child, float(next(weights))) for child in node.children)
            nodes[place] = node._replace(combine="wmean", weights=own)
    return Spec(spec.child, spec.parents, tuple(nodes), spec.rules)


def _structure_key(spec: Spec) -> bytes:
    nodes = b"".join(map(_node_key, spec.graph))
    return hashlib.sha256(_header_key(spec.parents) + nodes).digest()


@lru_cache(maxsize=256)
def _header_key(parents: tuple[Parent, ...]) -> bytes:
    return repr(parents).encode()


@lru_cache(maxsize=1 << 14)
def _node_key(node: Node) -> bytes:
    return repr(tuple(node._replace(combine="mean", weights=()) if node.is_mean else node)).encode()
