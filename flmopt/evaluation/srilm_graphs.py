"""A factor study's other space: the backoff graphs that SRILM can train."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace

from flmopt.corpus.corpus import WORD
from flmopt.evaluation.islands import Scope, Scored
from flmopt.evolution.evaluator import DevEvaluator
from flmopt.evolution.factor_pool import parent_pool
from flmopt.evolution.settings import SearchSettings, Task
from flmopt.evolution.srilm_genome import GraphOperators, _rename, plan_of
from flmopt.evolution.srilm_space import SrilmSpace
from flmopt.evolution.stop import Stop
from flmopt.lm.backoff.spec import Spec
from flmopt.lm.events import Parent


class SrilmGraphs:
    def __init__(self, scope: Scope, evaluator: DevEvaluator, task: Task, stop: Stop) -> None:
        settings = SearchSettings((WORD, *scope.factors), scope.order, "srilm")
        task = replace(task, settings=settings)
        self._space, self._pool = SrilmSpace(task, stop, evaluator), parent_pool(task)
        self._operators = GraphOperators(evaluator.queries.events.sizes, self._pool, settings)

    def initial(self) -> Iterator[Spec]:
        """Witten-Bell is valid on any corpus. The others are n-grams that back off to tags."""
        words = [parent for parent in self._pool if parent.factor == WORD]
        yield self._operators.chain(words[:2], "wbdiscount")
        for reach in range(3):
            tags = [p for p in self._pool if p.factor != WORD and p.lag <= reach]
            yield self._operators.chain(words + tags, "kndiscount")
        yield self._operators.draw()
        yield self._operators.draw()

    def mutate(self, genome: Spec) -> Spec:
        return self._operators.mutate(genome)

    def mate(self, first: Spec, second: Spec) -> Spec:
        return self._operators.mate(first, second)

    def adapt(self, genome: Spec, renamed: Mapping[str, str]) -> Spec:
        plan = plan_of(genome)
        for old in (parent for parent in genome.parents if parent not in self._pool):
            new = Parent(renamed.get(old.factor, old.factor), old.lag)
            plan = _rename(plan, old, new if new in self._pool and new not in plan.header else None)
        return self._operators.build(plan)

    def key(self, genome: Spec) -> Hashable:
        return self._space.key(genome)

    def evaluate(self, genome: Spec) -> Scored[Spec] | None:
        outcome = self._space.evaluate(genome)
        return outcome and Scored(outcome.fitness, genome)

    def finish(self, genome: Spec) -> Spec:
        return genome
