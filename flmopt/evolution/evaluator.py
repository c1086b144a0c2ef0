"""Scoring many models of one training text on one dev text, without building them."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from flmopt.arguments import checked
from flmopt.corpus.corpus import Corpus
from flmopt.corpus.given import TextLike
from flmopt.corpus.make import as_split
from flmopt.corpus.vocabulary import Words, as_words
from flmopt.factors.derived import fit_recipes
from flmopt.kernels import Floats, kernel
from flmopt.lm.component import Component
from flmopt.lm.counts import Table
from flmopt.lm.events import Events
from flmopt.lm.model_spec import ModelSpec
from flmopt.lm.queries import Queries
from flmopt.model.encoder import Encoder, held_out_events
from flmopt.model.file_size import FileSize
from flmopt.model.frontend import Frontend
from flmopt.model.loading import SpecLike, as_specs
from flmopt.model.model import Model
from flmopt.model.scores import perplexity
from flmopt.threads import thread_map


def default_memory(corpus: Corpus, least: int = 700 * 10**6) -> int:
    """The process needs about three times as much."""
    return min(max(least, 1500 * corpus.words), 1200 * 10**6)


class DevEvaluator:
    """Caches counts and dev statistics within `memory` bytes. Threads may share it."""

    def __init__(
        self,
        encoder: Encoder,
        corpus: Corpus,
        dev: Events,
        memory: int | None = None,
        others: Mapping[str, Corpus] | None = None,
        frontend: Frontend | None = None,
    ) -> None:
        """`frontend` is the one that `Model.behind` will attach, which adds to a model's size."""
        memory = memory or default_memory(corpus)
        self.encoder, self._corpus, self._frontend = encoder, corpus, frontend
        self.counts = encoder.counts(corpus, memory * 3 // 5, others)
        self.queries = Queries(self.counts, dev, memory * 2 // 5)

    @cached_property
    def _file_size(self) -> FileSize:
        """Its caches form a cycle, which keeps the counts until the next garbage collection."""
        return FileSize(self.encoder, self.counts, self._corpus, self._frontend)

    def perplexity(self, spec: ModelSpec) -> float:
        return perplexity_of(spec.probabilities(self.queries))

    def megabytes(self, tables: Iterable[Table], components: Iterable[Component] = ()) -> float:
        """A close upper bound on the file of a model with these tables and components.

        A backoff spec needs only its tables. A mixture also needs the parts of its members.
        """
        return self._file_size.bytes(tables, components) / 1e6

    def model(self, spec: ModelSpec, jobs: int | None) -> Model:
        return Model.take(spec, self.encoder, self.counts, self._corpus, jobs)


def perplexity_of(probabilities: Floats) -> float:
    return perplexity(float(_log_sum(probabilities) / math.log(10)), len(probabilities))


@kernel
def _log_sum(p: Floats) -> float:
    """A logarithm is slow, so one serves as many factors as a float can hold."""
    total, product = 0.0, 1.0
    for value in p:
        if product < 1e-100:
            total, product = total + math.log(product), 1.0
        product *= value
    return total + math.log(product)


@checked
def score_specs(
    specs: SpecLike | Iterable[SpecLike],
    train: TextLike,
    dev: TextLike,
    vocabulary: Words | None = None,
    jobs: int | None = None,
) -> list[float]:
    """Each spec's dev perplexity. Specs share their counts, as they do in a search."""
    specs, vocabulary = as_specs(specs), as_words(vocabulary)
    train, dev, _ = as_split(train, dev, None)
    groups = defaultdict(list)  # of the specs that can read the text in the same way
    for spec in specs:
        groups[spec.rules, spec.child, spec.recipes].append(spec)
    evaluators: dict[ModelSpec, DevEvaluator] = {}
    for (rules, child, recipes), group in groups.items():
        factors = [factor for spec in group for factor in spec.factors]
        encoder = Encoder.fit(train, factors, rules, vocabulary, fit_recipes(recipes, train, jobs))
        evaluator = DevEvaluator(encoder, train, held_out_events(encoder, dev, child))
        evaluators |= dict.fromkeys(group, evaluator)
    return thread_map(lambda spec: evaluators[spec].perplexity(spec), specs, jobs)
