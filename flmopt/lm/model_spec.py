"""A component that is a whole model: it holds its own parameters, and says how text is read."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import TRAIN
from flmopt.display import html_folded
from flmopt.factors.derived import Recipe
from flmopt.kernels import Floats
from flmopt.lm.component import Component, Member
from flmopt.lm.counts import text_of
from flmopt.lm.events import Events, Rules
from flmopt.lm.panels import Section
from flmopt.lm.queries import Queries
from flmopt.lm.sampler import ContextSampler
from flmopt.lm.tuning import Scorer, constant
from flmopt.lm.wording import counted


class ModelSpec(Component):
    """What `train` takes. Inside a mixture it is a member that has nothing left to tune."""

    smoothing: ClassVar[str]  # what a drawing's boxes show
    weights_vary: ClassVar[bool]  # with the context, so that a drawing needs a text for their means

    given, contexts = None, ()
    rules: Rules
    recipes: tuple[Recipe, ...]  # of the factors that it derives from the word

    @property
    def conditional(self) -> bool:
        """Whether the model sees the tags of the token that it predicts."""
        return False

    @property
    def texts(self) -> set[str]:
        """The names of the texts that training needs."""
        counted = {text_of(table.pattern) for table in self.tables}
        return {TRAIN, *counted, *(recipe.text for recipe in self.recipes)}

    @property
    def ngram_order(self) -> int | None:
        """The order, if this is one path of word n-grams, which an ARPA file holds exactly."""
        return None

    @property
    def flm(self) -> str | None:
        """The text of a `.flm` file, if SRILM can train this model."""
        return None

    @abstractmethod
    def probabilities(self, queries: Queries) -> Floats:
        """The probability of each event's target."""

    def batches(self, events: Events) -> Iterator[NDArray[np.intp]]:
        """The groups of events that are best scored together."""
        yield np.arange(len(events))

    def fallbacks(self, queries: Queries) -> list[str]:
        """The nodes that use fixed discounts, because their counts of counts give no valid ones."""
        return []

    @abstractmethod
    def sections(self, queries: Queries | None = None) -> list[Section]:
        """What a drawing shows of each member."""

    @abstractmethod
    def starting_members(self, sampler: ContextSampler) -> Sequence[Member]:
        """The members that stand for this model in the first population of a search."""

    @property
    def caches(self) -> Sequence[Component]:
        return ()

    def without_caches(self) -> Self:
        return self

    def scorer(self, queries: Queries) -> Scorer:
        return constant(self.probabilities(queries))

    @abstractmethod
    def to_json(self, parameters: Floats | None = None) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def from_json(cls, data: Any) -> tuple[Self, list[float]]: ...

    def __repr__(self) -> str:
        parts = counted(len(self.components), "part")
        return f"<{type(self).__name__} of {parts}, over {', '.join(self.factors)}>"

    def _repr_html_(self) -> str:
        return html_folded(repr(self)[1:-1], "\n".join(self.describe()))
