"""A factor study's default space: one backoff graph with tuned smoothing."""

import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.evaluation.islands import Scope, Scored
from flmopt.evolution.cross_validation import GENE_SCHEDULES
from flmopt.evolution.evaluator import perplexity_of
from flmopt.evolution.mixture_genome import INHERITED, NEW, TUNED, Gene
from flmopt.evolution.space import chance
from flmopt.lm.components.graph import Graph
from flmopt.lm.contexts import Context
from flmopt.lm.events import Parent
from flmopt.lm.mixture import Mixture
from flmopt.lm.queries import Queries
from flmopt.lm.sampler import ContextSampler, normal_form, pick
from flmopt.lm.tuning import Schedule, by_half, cross_fit, fit

_FINAL = Schedule(64, 1500, 0.15)
_NODE_CHARGE = 1.4e-4  # the share of perplexity that one node must save
_MAX_NODES = 48
_FIRST_GRAPHS = 6
_EDITS = {"add": 0.5, "exchange": 0.25, "remove": 0.25}
# That a first graph has a context, by its farthest lag.
_WORD_CHANCES = {1: 1, 2: 0.9, 3: 0.7, 4: 0.3, 5: 0.1}
_TAG_CHANCES = {1: 1, 2: 0.9, 3: 0.4}


class TunedGraphs:
    """Parameters are tuned on each half of dev, and judged on the other."""

    offspring = 6

    def __init__(self, scope: Scope, queries: Queries) -> None:
        self._scope, self._queries = scope, queries
        sizes = self._queries.events.sizes
        self._sampler = ContextSampler(sizes, (WORD, *scope.factors), scope.order)
        self._alone = np.zeros(len(self._queries.events))

    def initial(self) -> Iterator[Gene]:
        for _ in range(_FIRST_GRAPHS):
            graph = self._over(self._lattice())
            yield Gene.of(graph, graph.prior.mean, NEW)

    def mutate(self, genome: Gene) -> Gene:
        contexts, edit = list(genome.part.contexts), pick(_EDITS)
        added = [self._varied(random.choice(contexts)) for _ in range(random.randint(1, 2))]
        if edit != "add":
            contexts.remove(random.choice(contexts))
        return genome.inherit(self._over(contexts if edit == "remove" else contexts + added))

    def mate(self, first: Gene, second: Gene) -> Gene:
        ours, theirs = set(first.part.contexts), set(second.part.contexts)
        chosen = [context for context in sorted(ours ^ theirs) if chance(0.5)]
        return first.inherit(self._over([*(ours & theirs), *chosen]))

    def adapt(self, genome: Gene, renamed: Mapping[str, str]) -> Gene:
        """Nodes and edges keep their parameters. Where several merge, the lowest gives them."""
        graph, factors, lags = genome.part, self._sampler.factors, self._sampler.lags
        names: dict[Any, Any] = {}
        for context in graph.contexts:
            parents = (Parent(renamed.get(factor, factor), lag) for factor, lag in context)
            names[context] = normal_form(
                p for p in parents if p.factor in factors and p.lag in lags
            )
        adapted = self._over(names.values())
        names |= {(a, b): (names[a], names[b]) for a, b in product(graph.contexts, repeat=2)}
        old = {names[name]: row for name, row in reversed(graph.by_row(genome.parameters).items())}
        parameters = np.tile(adapted.prior.mean, (2, 1))
        for name, row in adapted.by_row(parameters).items():
            row[:] = old.get(name, row)
        return Gene.of(adapted, parameters, INHERITED)

    def key(self, genome: Gene) -> tuple[Context, ...]:
        return genome.part.contexts

    def evaluate(self, genome: Gene) -> Scored[Gene] | None:
        graph = genome.part
        if len(graph.contexts) > _MAX_NODES:
            return None
        scorer, schedule = graph.scorer(self._queries), GENE_SCHEDULES[genome.state]
        rows = cross_fit(scorer, graph.prior, genome.parameters, self._alone, schedule)
        ppl = perplexity_of(by_half(scorer, rows[::-1], len(self._alone)))
        return Scored(ppl * (1 + _NODE_CHARGE * len(graph.contexts)), Gene.of(graph, rows, TUNED))

    def finish(self, genome: Gene) -> Mixture:
        """The graph, tuned on all of dev."""
        graph, start = genome.part, genome.parameters.mean(axis=0)
        scorer, span = graph.scorer(self._queries), (0, len(self._alone))
        tuned = fit(scorer, graph.prior, start, self._alone, span, _FINAL).round(4).tolist()
        mixture = Mixture.of([graph], [1])
        return replace(mixture, parameters=(*tuned, *mixture.parameters[len(tuned) :]))

    def _over(self, contexts: Iterable[Iterable[Parent]]) -> Graph:
        return Graph.over(self._sampler, WORD, None, contexts)

    def _varied(self, context: Context) -> Context:
        """The context with another form of one token: its word, nothing, or some or all tags."""
        lag, tags = pick({lag: lag**-0.5 for lag in self._sampler.lags}), self._scope.factors
        forms = [(WORD,), ()]
        if tags:
            forms += [tags, tuple(random.sample(tags, random.randint(1, len(tags))))]
        others = (parent for parent in context if parent.lag != lag)
        return (*others, *(Parent(factor, lag) for factor in random.choice(forms)))

    def _lattice(self) -> list[Context]:
        """The n-gram's contexts, and a random share of those that skip words or use their tags."""
        contexts, lags = self._sampler.word_contexts(self._scope.order), self._sampler.lags
        forms = dict.fromkeys([(WORD,), self._scope.factors, ()])
        for choice in product(forms, repeat=len(lags)):
            tokens = [(lag, form) for lag, form in zip(lags, choice, strict=True) if form]
            reach = tokens[-1][0] if tokens else 0
            words_alone = all(form == (WORD,) for _, form in tokens)
            if chance((_WORD_CHANCES if words_alone else _TAG_CHANCES).get(reach, 0)):
                contexts.append(tuple(Parent(f, lag) for lag, form in tokens for f in form))
        return contexts
