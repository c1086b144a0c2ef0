"""Random factors and contexts, from which each kind of component builds its structure."""

import math
import random
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

from flmopt.corpus.corpus import TRAIN, WORD
from flmopt.lm.contexts import TRIGGER_CONTEXT, Context
from flmopt.lm.events import TRIGGER, Parent
from flmopt.lm.marks import document_mark, split_mark, text_mark

Item = TypeVar("Item")
Range = tuple[float, float]

# Factors by their number of values.
COARSE: Range = (0, 45)
MIDDLING: Range = (45, 200)
FINE: Range = (200, math.inf)

_MAX_TARGET_VALUES = 300
_TRIGGER_CHANCE = 0.04
_DOCUMENT_CHANCE = 0.1
_TEXT_CHANCE, _SAME_TEXT_CHANCE = 0.2, 0.8
_HALF_LIVES = (3, 8, 20, 50, 150, 500, 2000)  # of document contexts, in tokens
_PARENT_EDITS = {"add": 0.25, "replace": 0.45, "drop": 0.15, "move": 0.15}


def pick(weights: Mapping[Item, float]) -> Item:
    return random.choices(list(weights), list(weights.values()))[0]


class ContextSampler:
    def __init__(
        self,
        sizes: Mapping[str, int],
        factors: Sequence[str],
        order: int,
        documents: bool = False,
        texts: Sequence[str] = (TRAIN,),
    ) -> None:
        self.sizes, self.documents, self.texts = sizes, documents, texts
        self.lags = range(1, order)
        self.triggers = TRIGGER in factors
        usable = [f for f in factors if f != TRIGGER and not f.startswith("usual.")]
        self.factors = sorted(usable, key=lambda factor: (-sizes[factor], factor))
        self.word = [WORD] if WORD in self.factors else []
        self.tags = [factor for factor in self.factors if "." not in factor and factor != WORD]
        predictable = (f for f in factors if f.startswith(("class.", "usual.")))
        self.targets = [factor for factor in predictable if 2 < sizes[factor] <= _MAX_TARGET_VALUES]

    def roles(self, target: str | None) -> list[tuple[str, str | None]]:
        """What each component of a member predicts, and within which class."""
        return [(target, None), (WORD, target)] if target else [(WORD, None)]

    def word_contexts(self, order: int) -> list[Context]:
        """The contexts of an n-gram model, from the empty one up."""
        words = tuple(Parent(word, lag) for lag in self.lags[: order - 1] for word in self.word)
        return [words[:n] for n in range(len(words) + 1)]

    def vary(self, context: Context, triggers: bool = False) -> Context:
        """A context near this one: a parent is added, dropped, replaced or moved."""
        if not self.lags or not self.factors:
            return ()
        context, half_life, text = split_mark(context)
        if triggers and self.documents and (half_life or random.random() < _DOCUMENT_CHANCE):
            return self._vary_in_document(half_life, context)
        text_chance = _SAME_TEXT_CHANCE if text else _TEXT_CHANCE
        if triggers and len(self.texts) > 1 and random.random() < text_chance:
            return self._vary_in_text(text, context)
        if triggers and self.triggers and random.random() < _TRIGGER_CHANCE:
            return TRIGGER_CONTEXT
        parents = [] if context == TRIGGER_CONTEXT else list(context)
        lag = pick({lag: lag**-1.0 for lag in self.lags})
        edit = pick(_PARENT_EDITS)
        if edit == "add" or not parents:
            return (*parents, Parent(self.factor(), lag))
        old = parents.pop(random.randrange(len(parents)))
        if edit == "replace":
            return (*parents, Parent(self.factor(), old.lag))
        if edit == "drop" and parents:
            return tuple(parents)
        return (*parents, Parent(old.factor, lag))

    def _vary_in_document(self, half_life: int | None, parents: Context) -> Context:
        """A document context with another half-life, or with other parents."""
        if half_life is None or random.random() < 0.5:
            kept = () if parents == TRIGGER_CONTEXT else parents[: random.randint(0, len(parents))]
            return (document_mark(random.choice(_HALF_LIVES)), *kept)
        return (document_mark(half_life), *self.vary(parents))

    def _vary_in_text(self, text: str | None, parents: Context) -> Context:
        """The same context in a random text, or another context in the same text."""
        if text is None:
            return (
                text_mark(random.choice(self.texts)),
                *(p for p in parents if p.factor != TRIGGER),
            )
        return (text_mark(text), *self.vary(parents))

    def factor(self) -> str:
        """The corpus's own factors are twice as likely as derived ones."""
        return pick({factor: 1 if "." in factor else 2 for factor in self.factors})

    def factor_within(self, values: Range) -> list[str]:
        """A random induced class with that many values, or else a tag; nothing if there is none."""
        low, high = values
        fitting = [f for f in self.factors if f != WORD and low < self.sizes[f] <= high]
        classes = [factor for factor in fitting if factor.startswith("class.")]
        return [random.choice(classes or fitting)] if fitting else []

    def small_tags(self) -> list[str]:
        """Up to two random tags that have few values."""
        small = [tag for tag in self.tags if self.sizes[tag] <= COARSE[1]]
        return sorted(random.sample(small, min(2, len(small))))

    def some_tag(self) -> list[str]:
        """A random factor of the corpus, if it has one."""
        return random.sample(self.tags, min(1, len(self.tags)))

    def ending(self) -> list[str]:
        """A random suffix that has many values, if there is one."""
        suffixes = [f for f in self.factors if f.startswith("suffix.") and self.sizes[f] > FINE[0]]
        return random.sample(suffixes, min(1, len(suffixes)))

    def fineness(self, parents: Context) -> tuple[bool, int, Context]:
        """A key that sorts the forms of one token from coarse to fine."""
        size = math.prod(self.sizes[parent.factor] for parent in parents)
        return any(parent.factor == WORD for parent in parents), size, parents


def normal_form(context: Iterable[Parent]) -> Context:
    """A word hides the other factors of its token."""
    parents = set(context)
    kept = (p for p in parents if p.factor == WORD or Parent(WORD, p.lag) not in parents)
    return tuple(sorted(kept, key=lambda parent: (parent.lag, parent.factor)))
