"""Scoring many models of one training text on one dev text, without building them."""

import math
from collections.abc import Iterable, Sequence

from flmopt.corpus.corpus import Corpus
from flmopt.kernels import Floats, kernel
from flmopt.lm.backoff import solver
from flmopt.lm.backoff.spec import Spec
from flmopt.lm.counts import Pattern, Table, TrainingCounts
from flmopt.lm.events import Events
from flmopt.lm.queries import Queries
from flmopt.model import storage
from flmopt.model.encoder import Encoder, held_out_events
from flmopt.model.model import Model
from flmopt.model.model import train as train_model
from flmopt.model.scores import perplexity
from flmopt.model.specs import AnySpec
from flmopt.threads import thread_map


def default_memory(corpus: Corpus, least: int = 700 * 10**6) -> int:
    """The process needs about three times as much."""
    return min(max(least, 1500 * corpus.words), 1200 * 10**6)


class DevEvaluator:
    """Caches counts and dev statistics within `memory` bytes. Threads may share it."""

    def __init__(
        self, encoder: Encoder, corpus: Corpus, dev: Events, memory: int | None = None
    ) -> None:
        memory = memory or default_memory(corpus)
        self.encoder, self._corpus = encoder, corpus
        self.counts = TrainingCounts(encoder.encode(corpus, training=True), memory * 3 // 5)
        self.queries = Queries(self.counts, dev, memory * 2 // 5)
        self._bytes: dict[Table | Pattern, int] = {}

    def perplexity(self, spec: Spec) -> float:
        return perplexity_of(solver.probabilities(spec, self.queries))

    def megabytes(self, tables: Iterable[Table]) -> float:
        """The room that these tables take in a model's file."""
        items = storage.stored_items(tables)
        for item in items:
            if item not in self._bytes:
                self._bytes[item] = storage.stored_bytes(self.counts, item)
        return sum(map(self._bytes.__getitem__, items)) / 1e6

    def model(self, spec: AnySpec, jobs: int | None) -> Model:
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


def score_specs(
    specs: Iterable[AnySpec],
    train: Corpus,
    dev: Corpus,
    vocabulary: Sequence[str] | None = None,
    jobs: int | None = None,
) -> list[float]:
    """Each spec's dev perplexity. Specs share their counts, as they do in a search."""
    specs = list(specs)
    backoffs = [spec for spec in specs if isinstance(spec, Spec)]
    evaluators = {}
    for key in dict.fromkeys((spec.rules, spec.child) for spec in backoffs):
        factors = [f for spec in backoffs if (spec.rules, spec.child) == key for f in spec.factors]
        encoder = Encoder.fit(train, factors, key[0], vocabulary)
        evaluators[key] = DevEvaluator(encoder, train, held_out_events(encoder, dev, key[1]))

    def score(spec: AnySpec) -> float:
        if isinstance(spec, Spec):
            return evaluators[spec.rules, spec.child].perplexity(spec)
        return train_model(spec, train, vocabulary).perplexity(dev)

    return thread_map(score, specs, jobs)
