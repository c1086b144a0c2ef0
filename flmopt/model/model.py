"""A trained count model: a spec, the numbering of its factors, and its counts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from flmopt.corpus.corpus import WORD, Corpus
from flmopt.errors import CorpusError
from flmopt.factors.derived import fit_recipes
from flmopt.files import PathLike
from flmopt.kernels import Floats
from flmopt.lm.backoff import solver
from flmopt.lm.backoff.spec import Spec
from flmopt.lm.counts import StoredCounts, TrainingCounts
from flmopt.lm.events import Events, Parent
from flmopt.lm.mixture import Mixture
from flmopt.lm.queries import Queries
from flmopt.model import storage
from flmopt.model.base import LanguageModel
from flmopt.model.encoder import Encoder, Vocabulary
from flmopt.model.frontend import Frontend
from flmopt.model.specs import AnySpec

_CACHE_BYTES = 200 << 20
_CHUNK = 50_000  # events that a mixture scores at a time


@dataclass(frozen=True, eq=False, repr=False)
class Model(LanguageModel):
    spec: AnySpec
    counts: StoredCounts

    @classmethod
    def take(
        cls,
        spec: AnySpec,
        encoder: Encoder,
        counts: TrainingCounts,
        text: Corpus,
        jobs: int | None = None,
    ) -> "Model":
        """The model of a spec, from the counts of its training text."""
        encoder = encoder.select(spec.factors)
        guessable = encoder.supplied if spec.child == WORD and not spec.conditional else []
        frontend = Frontend.guessing(text, guessable)
        return cls(encoder, frontend, spec, StoredCounts.take(counts, spec.tables, jobs))

    @property
    def child(self) -> str:
        return self.spec.child

    @property
    def conditional(self) -> bool:
        return self.spec.conditional

    @property
    def fallbacks(self) -> list[str]:
        """The nodes that use fixed discounts, because their counts of counts give no valid ones."""
        if isinstance(self.spec, Mixture):
            return []
        return solver.fallbacks(self.spec, self._queries(self.next_event([])))

    def behind(self, frontend: Frontend) -> "Model":
        """The same model, with the cleaning and the tagger that made its training text."""
        needed = len(self.encoder.supplied) > 1
        return replace(self, frontend=frontend if needed else replace(frontend, tagger=None))

    def save(self, path: PathLike) -> None:
        storage.write(path, self.arrays())

    def arrays(self) -> dict[str, Any]:
        """What the model's file holds."""
        return storage.arrays_of(self.encoder, self.frontend, self.spec, self.counts)

    def probabilities(self, events: Events) -> Floats:
        if isinstance(self.spec, Spec):
            return solver.probabilities(self.spec, self._queries(events))
        # Events with the same history read the same counts, so they are scored one after another.
        history = [events.column(Parent(WORD, lag)) for lag in (2, 1)]
        order, p = np.lexsort(history), np.empty(len(events))
        for chunk in np.array_split(order, -(-len(order) // _CHUNK) or 1):
            p[chunk] = self.spec.probabilities(self._queries(events.take(chunk)))
        return p

    def _queries(self, events: Events) -> Queries:
        return Queries(self.counts, events, max(_CACHE_BYTES, 500 * len(events)))


def count(spec: AnySpec, corpus: Corpus, vocabulary: Vocabulary) -> tuple[Encoder, TrainingCounts]:
    derived = fit_recipes(spec.recipes, corpus) if isinstance(spec, Mixture) else []
    encoder = Encoder.fit(corpus, spec.factors, spec.rules, vocabulary, derived)
    if len(encoder.numbering.values[spec.child]) == 1:
        raise CorpusError(f"{corpus.name}: no token has a value of {spec.child}. Check the format.")
    events = encoder.encode(corpus, training=True)
    return encoder, TrainingCounts(events, max(_CACHE_BYTES, 100 * len(events)))


def train(spec: AnySpec, corpus: Corpus, vocabulary: Vocabulary = None) -> Model:
    """Count a corpus for a spec. `vocabulary` replaces the training words as the model's words."""
    return Model.take(spec, *count(spec, corpus, vocabulary), corpus)
