"""Drawing and varying the parts of a mixture. A part's structure is a set of contexts.

A product multiplies its contexts. A graph orders them from fine to coarse and backs off from each
to the finest ones below it, so any set gives a valid graph.
"""

import math
import random
from collections.abc import Iterable, Mapping, Sequence
from itertools import product

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.evolution.space import pick
from flmopt.lm.components.graph import Graph
from flmopt.lm.components.product import Product
from flmopt.lm.contexts import Context
from flmopt.lm.events import TRIGGER, Parent
from flmopt.lm.mixture import Member, Part

_COARSE, _FINE = 45, 200  # numbers of values that part coarse, middling and fine factors
_TRIGGERS: Context = (Parent(TRIGGER, 1),)
_MAX_LATTICE = 24


class ContextSampler:
    def __init__(self, sizes: Mapping[str, int], factors: Sequence[str], order: int) -> None:
        self.sizes = sizes
        self.lags = range(1, order)
        self.triggers = TRIGGER in factors
        usable = [f for f in factors if f != TRIGGER and not f.startswith("usual.")]
        self.factors = sorted(usable, key=lambda factor: (-sizes[factor], factor))
        self.tags = [factor for factor in self.factors if "." not in factor and factor != WORD]
        predictable = (f for f in factors if f.startswith(("class.", "usual.")))
        self.targets = [factor for factor in predictable if 2 < sizes[factor] <= 300]

    def word_graph(self, order: int) -> Member:
        """The n-gram chain."""
        words = [Parent(WORD, lag) for lag in self.lags[: order - 1] if WORD in self.factors]
        return (self.part(Graph, WORD, None, [words[:n] for n in range(len(words) + 1)]),)

    def member(self, kind: type[Part], target: str | None) -> Member:
        """A random member that predicts the word, after its class of `target` if there is one."""
        draw = self._lattice if kind is Graph else self._experts
        if target is None:
            return (self.part(kind, WORD, None, draw(small=False)),)
        first = self.part(kind, target, None, draw(small=kind is Graph))
        return first, self.part(kind, WORD, target, draw(small=True))

    def part(
        self, kind: type[Part], child: str, given: str | None, contexts: Iterable[Iterable[Parent]]
    ) -> Part:
        """The part that has these contexts, in a normal form."""
        chosen = {self._normal(context) for context in contexts} - {()}
        if kind is Product and chosen:
            return Product(child, given, tuple(sorted(chosen)))
        chosen = chosen - {_TRIGGERS} | {()}
        lags = sorted({parent.lag for context in chosen for parent in context})
        rungs = [sorted({_at(c, lag) for c in chosen}, key=self._fineness) for lag in lags]
        chosen.add(tuple(parent for ladder in rungs for parent in ladder[-1]))  # one top
        ranks = {
            c: [r.index(_at(c, lag)) for lag, r in zip(lags, rungs, strict=True)] for c in chosen
        }
        nodes = sorted(chosen, key=lambda context: (sum(ranks[context]), context))
        grid = np.array([ranks[node] for node in nodes]).reshape(len(nodes), -1)
        above = np.tril((grid[:, None] >= grid).all(axis=2), -1)
        direct = above & ~(above @ above)
        children = tuple(tuple(np.flatnonzero(row).tolist()) for row in direct)
        return Graph(child, given, tuple(nodes), children)

    def vary(self, context: Context, kind: type[Part]) -> Context:
        """A context near this one: a parent is added, dropped, replaced or moved."""
        if not self.lags or not self.factors:
            return ()
        if kind is Product and self.triggers and random.random() < 0.04:
            return _TRIGGERS
        parents = [] if context == _TRIGGERS else list(context)
        lag = pick({lag: lag**-1.0 for lag in self.lags})
        roll = random.random()
        if not parents or roll < 0.25:
            return (*parents, Parent(self.factor(), lag))
        old = parents.pop(random.randrange(len(parents)))
        if roll < 0.7:
            return (*parents, Parent(self.factor(), old.lag))
        return tuple(parents) if roll < 0.85 and parents else (*parents, Parent(old.factor, lag))

    def factor(self) -> str:
        return pick({factor: 1 if "." in factor else 2 for factor in self.factors})

    def _normal(self, context: Iterable[Parent]) -> Context:
        """A word hides the other factors of its token."""
        parents = set(context)
        kept = (p for p in parents if p.factor == WORD or Parent(WORD, p.lag) not in parents)
        return tuple(sorted(kept, key=lambda parent: (parent.lag, parent.factor)))

    def _fineness(self, rung: Context) -> tuple[bool, int, Context]:
        size = math.prod(self.sizes[parent.factor] for parent in rung)
        return any(parent.factor == WORD for parent in rung), size, rung

    def _between(self, low: float, high: float) -> list[str]:
        """A random induced class with that many values, or else a tag; nothing if there is none."""
        fitting = [f for f in self.factors if f != WORD and low < self.sizes[f] <= high]
        classes = [factor for factor in fitting if factor.startswith("class.")]
        return [random.choice(classes or fitting)] if fitting else []

    def _small_tags(self) -> list[str]:
        small = [tag for tag in self.tags if self.sizes[tag] <= _COARSE]
        return sorted(random.sample(small, min(2, len(small))))

    def _lattice(self, small: bool) -> list[Context]:
        """Each position steps from fine to coarse, and none stays finer than a nearer one."""
        word, tags = [WORD] * (WORD in self.factors), self._small_tags()
        coarse = self._between(0, _COARSE) if random.random() < 0.5 or not tags else tags
        middle = [self._between(_COARSE, _FINE), self._between(_FINE, math.inf)]
        random.shuffle(middle)
        rungs = [rung for rung in (word, *middle[: 2 - small], coarse) if rung]
        ladders = [rungs, [word, coarse] if small or len(rungs) > 3 else rungs]
        ladders += [[word]] * random.randint(not small, 2 - small)
        steps = [
            sorted(
                {(), *(tuple(Parent(f, lag) for f in rung) for rung in ladder)}, key=self._fineness
            )
            for lag, ladder in zip(self.lags, ladders, strict=False)
        ]
        contexts = []
        for choice in product(*steps):
            sizes = [self._fineness(rung)[:2] for rung in choice]
            if sizes == sorted(sizes, reverse=True):
                contexts.append(sum(choice, ()))
        return contexts[-_MAX_LATTICE:]

    def _experts(self, small: bool) -> list[Context]:
        word, coarse = [WORD] * (WORD in self.factors), self._between(0, _COARSE)
        middle, fine = self._between(_COARSE, _FINE), self._between(_FINE, math.inf)
        tags = self._small_tags()
        wanted = [[word], [[], word], [word, word], [middle], [coarse, coarse], [fine]]
        wanted += [[[tag]] for tag in self.tags[:3]]
        if not small:
            wanted += [[[], middle], [[], [], word], [middle, middle], [word, coarse], [tags, tags]]
            wanted += [[coarse] * 3, [[], [], coarse]]
        contexts = [
            tuple(Parent(f, lag) for lag, rung in zip(self.lags, rungs, strict=False) for f in rung)
            for rungs in wanted
        ]
        contexts += [self.vary(random.choice(contexts), Product) for _ in range(2)]
        return contexts + [_TRIGGERS] * self.triggers


def _at(context: Context, lag: int) -> Context:
    return tuple(parent for parent in context if parent.lag == lag)
