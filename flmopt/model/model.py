"""A trained model: a spec, the numbering of its factors, and its counts."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from flmopt.corpus.corpus import WORD, Corpus, Token
from flmopt.corpus.read import make_corpus
from flmopt.errors import CorpusError
from flmopt.factors.derived import fit_recipes
from flmopt.files import PathLike
from flmopt.kernels import Floats
from flmopt.lm import backoff
from flmopt.lm.counts import StoredCounts, TrainingCounts
from flmopt.lm.events import Events, Parent
from flmopt.lm.queries import Queries
from flmopt.lm.spec import Spec
from flmopt.lm.tuned.mixture import Mixture
from flmopt.model import storage
from flmopt.model.encoder import Encoder
from flmopt.model.scores import Scores
from flmopt.model.specs import AnySpec

_SCORING_BYTES = 200 << 20
_CHUNK = 50_000  # events that a mixture scores at a time


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    spec: AnySpec
    encoder: Encoder
    counts: StoredCounts

    @property
    def vocabulary(self) -> tuple[str, ...]:
        """The values that the model predicts, in the order of `distribution`. `</s>` is first."""
        return self.encoder.lexicon.values[self.spec.child]

    @property
    def fallbacks(self) -> list[str]:
        """The nodes that use fixed discounts, because their counts of counts give no valid ones."""
        if isinstance(self.spec, Mixture):
            return []
        return backoff.fallbacks(self.spec, self._queries(self._encode_history([], None)))

    def score(self, corpus: Corpus) -> Scores:
        """The log10 probability of each word and sentence end."""
        events = self.encoder.encode(corpus).known(self.spec.child)
        logprobs = np.full(len(events.offsets), np.nan)
        logprobs[events.rows] = np.log10(self._probabilities(events))
        signature = {**self._signature, "text": corpus.digest[:16]}
        return Scores(corpus, self.spec.child, logprobs, signature)

    def perplexity(self, corpus: Corpus) -> float:
        return self.score(corpus).ppl

    def distribution(
        self, history: str | Sequence[str | Token] = (), current: Token | None = None
    ) -> Floats:
        """The probability of each value of `vocabulary` after the start of a sentence.

        A token is a word, factored text or a mapping; factors that it lacks match no context.
        `current` gives a conditional model the tags of the token that it predicts.
        """
        events, size = self._encode_history(history, current), len(self.vocabulary)
        targets = {self.spec.child: np.arange(size, dtype=np.int32), **events.classes}
        rows = np.repeat(events.rows, size)
        return self._probabilities(replace(events, rows=rows, targets=targets))

    def save(self, path: PathLike) -> None:
        storage.write(path, self.spec, self.encoder, self.counts)

    def __repr__(self) -> str:
        return f"<Model of {len(self.vocabulary)} values, with {len(self.counts.tables)} tables>"

    @cached_property
    def _signature(self) -> dict[str, Any]:
        digest = hashlib.sha256(json.dumps(self.vocabulary).encode()).hexdigest()
        rules = {"child": self.spec.child, "conditional": self.spec.conditional}
        return {"vocabulary": digest[:16], **rules, **asdict(self.spec.rules)}

    def _encode_history(
        self, history: str | Sequence[str | Token], current: Token | None
    ) -> Events:
        """The one event that follows the history."""
        past = [token for sentence in make_corpus([history], "history") for token in sentence]
        tokens = [*past, current or {}]
        ids, lengths = np.arange(len(tokens), dtype=np.int32), np.array([len(tokens)], np.int32)
        corpus = Corpus.from_types(tokens, ids, lengths, "history", self.encoder.supplied)
        return replace(self.encoder.encode(corpus), rows=ids[-1:])

    def _queries(self, events: Events) -> Queries:
        return Queries(self.counts, events, max(_SCORING_BYTES, 500 * len(events)))

    def _probabilities(self, events: Events) -> Floats:
        spec = self.spec
        if isinstance(spec, Spec):
            return backoff.probabilities(spec, self._queries(events))
        # Events with the same history read the same counts, so they are scored one after another.
        history = [events.column(Parent(WORD, lag)) for lag in (2, 1)]
        order, p = np.lexsort(history), np.empty(len(events))
        for chunk in np.array_split(order, -(-len(order) // _CHUNK) or 1):
            p[chunk] = spec.probabilities(self._queries(events.take(chunk)))
        return p


def train(spec: AnySpec, corpus: Corpus, vocabulary: Sequence[str] | None = None) -> Model:
    """Count a corpus for a spec. `vocabulary` replaces the training words as the model's words."""
    derived = fit_recipes(spec.recipes, corpus) if isinstance(spec, Mixture) else []
    encoder = Encoder.fit(corpus, spec.factors, spec.rules, vocabulary, derived)
    if len(encoder.lexicon.values[spec.child]) == 1:
        raise CorpusError(f"{corpus.name}: no token has a value of {spec.child}. Check the format.")
    events = encoder.encode(corpus, training=True)
    counts = TrainingCounts(events, max(_SCORING_BYTES, 100 * len(events)))
    return Model(spec, encoder, StoredCounts.take(counts, spec.tables))


def load(path: PathLike) -> Model:
    """Open a file that `Model.save` wrote. It holds only numbers and text, so it runs no code."""
    return Model(*storage.read(path))
