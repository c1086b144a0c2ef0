"""The one protocol of all that a model is made of, and the registry of its kinds.

A new kind is a frozen dataclass that derives from `Component` and has `@register` above it. It
needs `kind`, `scorer`, `to_json` and `from_json`. Everything else has a default.
"""

import random
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import accumulate
from typing import Any, ClassVar, TypeVar

import numpy as np

from flmopt.corpus.corpus import TRAIN
from flmopt.corpus.extra import checked_text
from flmopt.errors import SpecError
from flmopt.kernels import Floats
from flmopt.lm import wording
from flmopt.lm.contexts import Context, context_name
from flmopt.lm.counts import Arrays, Learnt, NamedArrays, Table, TrainingCounts
from flmopt.lm.events import Parent
from flmopt.lm.lookups import Lookups
from flmopt.lm.panels import Box, Panel
from flmopt.lm.queries import Queries
from flmopt.lm.sampler import ContextSampler
from flmopt.lm.steps import Stepper, Steps, scored
from flmopt.lm.tuning import Prior, Scorer, constant


class Component(ABC):
    """A structure that predicts `child`, within the target's class of `given` if there is one.

    It is a hashable value. What it learns from the training text is kept beside the counts, and the
    parameters that dev tunes are kept by its mixture.
    """

    kind: ClassVar[str]  # its name in files
    title: ClassVar[str] = ""  # its name in prose, if that is another
    normalised: ClassVar[bool] = True  # whether its scores sum to one, as a member's must
    drawn: ClassVar[bool] = False  # whether the search draws members of this kind
    predicts_classes: ClassVar[bool] = False  # and words within a class, and not only all words
    takes_triggers: ClassVar[bool] = False
    newcomer_scale: ClassVar[float] = 1.0  # of the default parameters of a context that is added

    child: str
    given: str | None
    contexts: tuple[Context, ...]
    text: str = TRAIN  # the text that it counts

    # Fitting on the training text

    @property
    def tables(self) -> Sequence[Table]:
        """The counts that it reads. Components share equal tables."""
        return ()

    @property
    def history_factors(self) -> set[str]:
        """The factors that it reads of earlier tokens."""
        return {parent.factor for table in self.tables for parent in table.pattern if parent.lag}

    @property
    def factors(self) -> tuple[str, ...]:
        counted = {parent.factor for table in self.tables for parent in table.parents}
        counted |= {table.pattern[-1].factor for table in self.tables}
        return tuple(sorted({self.child, *counted, *self.history_factors}))

    @property
    def components(self) -> Sequence["Component"]:
        """Itself, and all that lie inside it."""
        return (self,)

    def fit(self, train: TrainingCounts) -> Learnt | None:
        """What it learns besides its tables. `scorer` gets it from `queries.counts.learnt`."""
        return None

    def restore(self, arrays: NamedArrays, sizes: Mapping[str, int]) -> Learnt | None:
        """The result of `fit`, from a file's arrays. Raises ValueError if they are not valid."""
        return Arrays(arrays) if arrays else None

    # Tuning on dev, and scoring

    @property
    def prior(self) -> Prior:
        return Prior.of([])

    @property
    def rows(self) -> Mapping[Hashable, int]:
        """The name and length of each run of parameters. Offspring inherit runs by their names."""
        return {None: len(self.prior.mean)}

    def by_row(self, parameters: Floats) -> dict[Hashable, Floats]:
        """Views of the parameters, by the names of `rows`."""
        spans = zip(self.rows.items(), accumulate(self.rows.values()), strict=True)
        return {name: parameters[..., stop - size : stop] for (name, size), stop in spans}

    @abstractmethod
    def scorer(self, queries: Queries) -> Scorer:
        """The score of each event's target, as a function of the parameters."""

    def mass(self, queries: Queries) -> Scorer:
        """The sum of its scores over the vocabulary at each event."""
        return constant(np.ones(len(queries.events)))

    def work(self, queries: Queries) -> float:
        """The cost of scoring one event, counted in nodes of a graph."""
        return len(self.tables)

    # Stepping

    @property
    def lookback(self) -> int:
        """How many earlier tokens a score can depend on. A state keeps these."""
        return max((parent.reach for table in self.tables for parent in table.parents), default=0)

    @property
    def reads_documents(self) -> bool:
        """Whether it also looks at the earlier sentences of the same document."""
        return False

    def stepper(self, lookups: Lookups, parameters: Floats) -> Stepper:
        """How it scores a decoder's steps. The default uses `scorer`, which is right but slow."""

        def scores(steps: Steps) -> Floats:
            own = scored(self.scorer, parameters, steps.queries)
            if self.normalised:
                return own
            return np.append(own, scored(self.mass, parameters, steps.queries))

        return Stepper(scores, lambda after: scored(self.scorer, parameters, after.vocabulary))

    # Saving and describing

    @abstractmethod
    def to_json(self, parameters: Floats) -> dict[str, Any]:
        """Its structure and parameters, with `kind` among the keys."""

    @classmethod
    @abstractmethod
    def from_json(cls, data: Any) -> tuple["Component", list[float]]:
        """The component and its parameters."""

    @property
    def json_head(self) -> dict[str, Any]:
        """The fields of `to_json` that say what it predicts and what it counts."""
        head = {"predicts": self.child, "within": self.given, "kind": self.kind}
        return head if self.text == TRAIN else head | {"counts": self.text}

    @property
    def role(self) -> str:
        role = f"{self.child} within {self.given}" if self.given else self.child
        return role if self.text == TRAIN else f"{role} from {self.text}"

    @property
    def label(self) -> str:
        """A few words, for a search's history."""
        return f"{self.kind}({self.role}, {len(self.contexts)})"

    def describe(self) -> list[str]:
        """Lines for the terminal."""
        names = ", ".join(map(context_name, self.contexts))
        head = f"{self.role}: {self.title or self.kind}"
        return [f"{head} of", f"  {names}"] if names else [head]

    def panel(self, parameters: Floats, queries: Queries | None) -> Panel:
        """What a drawing shows. Weights that vary are averaged over `queries`, if given."""
        role, title = wording.role(self.child, self.given, self.text), self.title or self.kind
        boxes = [Box(context, (title,)) for context in self.contexts or [()]]
        return Panel(title, role, f"Predicts {role} by a {title}.", boxes)

    # Searching. Random choices come from the global generator, as DEAP's do.

    @classmethod
    def draw(cls, sampler: ContextSampler, child: str, given: str | None) -> "Component":
        """A random component of this kind."""
        return cls.over(sampler, child, given, [sampler.vary((), cls.takes_triggers)])

    @classmethod
    def over(
        cls,
        sampler: ContextSampler,
        child: str,
        given: str | None,
        contexts: Iterable[Iterable[Parent]],
    ) -> "Component":
        """The component of this kind with these contexts. A kind that has any needs this."""
        raise SpecError(f"A search cannot vary a {cls.title or cls.kind}. Start from another spec.")

    def counting(self, text: str) -> "Component":
        """The same structure on another text, if its kind can count one."""
        return self

    def weak_context(self, parameters: Floats) -> Context:
        """A context that a mutation may well remove."""
        return random.choice(self.contexts)


Member = tuple[Component, ...]  # predicts the word, or its class and then the word within it
Kind = TypeVar("Kind", bound=type[Component])

KINDS: dict[str, type[Component]] = {}


def register(kind: Kind) -> Kind:
    KINDS[kind.kind] = kind
    return kind


def drawn_kinds() -> list[type[Component]]:
    """In an order that does not depend on the order of imports."""
    return [KINDS[name] for name in sorted(KINDS) if KINDS[name].drawn]


def component_from_json(data: Any) -> tuple[Component, list[float]]:
    if data["kind"] not in KINDS:
        raise SpecError(
            f"'{data['kind']}' is not a kind of component. Use one of {', '.join(sorted(KINDS))}, "
            "or upgrade flmopt."
        )
    return KINDS[data["kind"]].from_json(data)


def text_from_json(data: Any) -> str:
    return checked_text(data.get("counts", TRAIN))


def draw_member(sampler: ContextSampler, kind: type[Component], target: str | None) -> Member:
    """A random member that predicts the word, after its class of `target` if there is one."""
    roles = sampler.roles(target if kind.predicts_classes else None)
    return tuple(kind.draw(sampler, *role) for role in roles)
