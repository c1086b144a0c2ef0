"""A factor study's other space: the backoff graphs that SRILM can train."""

from collections.abc import Hashable, Mapping
from dataclasses import replace

from flmopt.corpus.corpus import WORD
from flmopt.evaluation.islands import Scope, Scored
from flmopt.evolution.evaluator import DevEvaluator
from flmopt.evolution.factor_pool import parent_pool
from flmopt.evolution.settings import SearchSettings, Task
from flmopt.evolution.srilm_plan import Builder, Plan
from flmopt.evolution.srilm_space import SrilmSpace, untuned
from flmopt.evolution.stop import Stop
from flmopt.lm.backoff.spec import Spec
from flmopt.lm.events import Parent


class SrilmGraphs:
    offspring = 24  # many, since siblings share most of their work

    def __init__(self, scope: Scope, evaluator: DevEvaluator, task: Task, stop: Stop) -> None:
        settings = SearchSettings((WORD, *scope.factors), scope.order, "srilm")
        task = replace(task, settings=settings)
        self._space, self._pool = SrilmSpace(task, stop, evaluator), parent_pool(task)
        self._builder = Builder(evaluator.queries.events.sizes, settings)

    def initial(self) -> list[Spec]:
        """Witten-Bell is valid on any corpus, and the largest graphs are the most promising."""
        graphs = sorted(self._space.initial(), key=lambda spec: -len(spec.nodes))
        valid = next(g for g in graphs if all(node.discount == "wbdiscount" for node in g.nodes))
        return [valid, *graphs]

    def mutate(self, genome: Spec) -> Spec:
        return self._space.mutate(genome)

    def mate(self, first: Spec, second: Spec) -> Spec:
        return self._space.mate(first, second)

    def adapt(self, genome: Spec, renamed: Mapping[str, str]) -> Spec:
        def adapted(parent: Parent) -> Parent:
            new = Parent(renamed.get(parent.factor, parent.factor), parent.lag)
            return parent if new in genome.parents else new

        plan = Plan(tuple(map(adapted, genome.parents)), Plan.of(genome).genes)
        kept = tuple(parent for parent in plan.header if parent in self._pool)
        return untuned(self._builder.build(plan.under(kept)))

    def key(self, genome: Spec) -> Hashable:
        return self._space.key(genome)

    def evaluate(self, genome: Spec) -> Scored[Spec] | None:
        outcome = self._space.evaluate(genome)
        return outcome and Scored(outcome.fitness, self._space.adopt(genome, outcome))

    def finish(self, genome: Spec) -> Spec:
        return genome
