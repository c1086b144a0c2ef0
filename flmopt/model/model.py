"""A trained model: a spec, the numbering of its factors, and what it knows of the training text."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from flmopt.arguments import checked
from flmopt.corpus.corpus import TRAIN, WORD, Corpus
from flmopt.corpus.formats import EXTRA_WORDS
from flmopt.corpus.given import Texts
from flmopt.corpus.mismatch import require_words
from flmopt.errors import CorpusError
from flmopt.factors.derived import fit_recipes
from flmopt.files import PathLike, atomic
from flmopt.kernels import Floats
from flmopt.lm.counts import Learner, Learnt, NamedArrays, StoredCounts, TrainingCounts
from flmopt.lm.events import Events
from flmopt.lm.lookups import Lookups
from flmopt.lm.model_spec import ModelSpec
from flmopt.lm.parts import by_previous_word, count_tables
from flmopt.lm.queries import Queries
from flmopt.lm.steps import Stepper
from flmopt.lm.unknown_rate import UnknownRate
from flmopt.model import archive, storage
from flmopt.model.base import LanguageModel
from flmopt.model.encoder import Encoder, Vocabulary
from flmopt.model.extra_text import counted_texts
from flmopt.model.frontend import Frontend

_LEAST_MEMO_BYTES = 200 << 20
_BYTES_PER_SCORED_EVENT, _BYTES_PER_COUNTED_EVENT = 500, 100  # of the memo, for a large text


@checked
@dataclass(frozen=True, eq=False, repr=False)
class Model(LanguageModel):
    made_as: ClassVar[str] = "model"  # in its file, so that it opens as the class that it was

    spec: ModelSpec
    counts: StoredCounts
    unknown_rate: UnknownRate | None = None

    @classmethod
    def take(
        cls,
        spec: ModelSpec,
        encoder: Encoder,
        counts: TrainingCounts,
        text: Corpus,
        jobs: int | None = None,
    ) -> Self:
        """The model of a spec, from the counts of its training text."""
        encoder = encoder.select(spec.factors)
        guessable = encoder.supplied if spec.child == WORD and not spec.conditional else []
        rate = UnknownRate.fit(counts.events, encoder.numbering.unknown(WORD), spec.lookback > 0)
        frontend = Frontend.guessing(text, guessable)
        fitted: dict[Learner, Learnt | None] = {x: counts.learnt(x) for x in spec.components}
        stored = count_tables(counts, spec.tables, jobs)  # last, since the tables fill the memory
        return cls(encoder, frontend, spec, replace(stored, fitted=fitted), rate)

    @property
    def child(self) -> str:
        return self.spec.child

    @property
    def conditional(self) -> bool:
        return self.spec.conditional

    @property
    def ngram_order(self) -> int | None:
        return self.spec.ngram_order

    @cached_property
    def lookback(self) -> int:
        return self.spec.lookback

    @cached_property
    def reads_documents(self) -> bool:
        return self.spec.reads_documents

    @property
    def only_counts(self) -> bool:
        """Whether its tables are all that it knows of the training text."""
        return not any(self.counts.fitted.values())

    @property
    def fallbacks(self) -> list[str]:
        """The nodes that use fixed discounts, because their counts of counts give no valid ones."""
        return self.spec.fallbacks(self.queries(self.next_event([])))

    def behind(self, frontend: Frontend) -> Self:
        """The same model, with the cleaning and the tagger that made its training text."""
        needed = len(self.encoder.supplied) > 1
        return replace(self, frontend=frontend if needed else replace(frontend, tagger=None))

    @checked
    def save(self, path: PathLike) -> None:
        content = archive.packed(self.arrays())
        with atomic(path) as file:
            file.write(content)

    @cached_property
    def megabytes(self) -> float:
        """The size of the file that `save` writes, in units of 10**6 bytes."""
        return len(archive.packed(self.arrays())) / 1e6

    def arrays(self) -> NamedArrays:
        contents = storage.Contents(
            self.encoder, self.frontend, self.spec, self.counts, self.unknown_rate
        )
        return storage.arrays_of(self.made_as, contents)

    def probabilities(self, events: Events) -> Floats:
        p = np.empty(len(events))
        batches = by_previous_word if self.ngram_order else self.spec.batches
        for batch in batches(events) if len(events) else ():
            queries = self.queries(events.take(batch).cropped(self.lookback))
            p[batch] = self.spec.probabilities(queries)
        return p

    def queries(self, events: Events) -> Queries:
        memory = max(_LEAST_MEMO_BYTES, _BYTES_PER_SCORED_EVENT * len(events))
        return Queries(self.counts, events, memory)

    def _stepper(self) -> tuple[Lookups, Stepper]:
        lookups = Lookups(self.counts, self.encoder.no_events)
        return lookups, self.spec.stepper(lookups, np.empty(0))

    def _facts(self) -> list[tuple[str, str]]:
        return [("Structure", repr(self.spec)[1:-1]), *super()._facts()]

    def _unknown_rate(self) -> UnknownRate:
        return self.unknown_rate or super()._unknown_rate()


def count(
    spec: ModelSpec,
    corpus: Corpus,
    vocabulary: Vocabulary,
    only: NDArray[np.intp] | None = None,
    others: Mapping[str, Corpus] | None = None,
) -> tuple[Encoder, TrainingCounts]:
    """`only` chooses the events that are counted, and `others` come from `counted_texts`."""
    if spec.child == WORD:
        require_words(corpus)
    others = {name: text for name, text in (others or {}).items() if name in spec.texts}
    if missing := sorted(spec.texts - {TRAIN, *others}):
        raise CorpusError(
            f"This model also counts extra text ({', '.join(missing)}). Give each --extra-text of "
            "its search again, in the same order."
        )
    derived = fit_recipes(spec.recipes, corpus, others=others)
    encoder = Encoder.fit(corpus, spec.factors, spec.rules, vocabulary, derived)
    if len(encoder.numbering.values[spec.child]) == 1:
        raise CorpusError(f"{corpus.name}: no token has a value of {spec.child}. Check the format.")
    tokens = sum(text.words + len(text) for text in (corpus, *others.values()))
    memory = max(_LEAST_MEMO_BYTES, _BYTES_PER_COUNTED_EVENT * tokens)
    if only is None:
        return encoder, encoder.counts(corpus, memory, others)
    return encoder, TrainingCounts(encoder.encode(corpus, training=True).take(only), memory)


def train(
    spec: ModelSpec,
    corpus: Corpus,
    vocabulary: Vocabulary = None,
    extra_text: Texts = (),
    extra_words: int = EXTRA_WORDS,
) -> Model:
    """`flmopt.train`, for a spec and a corpus that have been read."""
    others = counted_texts(corpus, extra_text, extra_words)
    return Model.take(spec, *count(spec, corpus, vocabulary, others=others), corpus)
