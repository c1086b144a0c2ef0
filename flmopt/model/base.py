"""What every kind of model offers: scores, distributions, next words and samples."""

import hashlib
import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from flmopt.corpus.corpus import END, WORD, Corpus, Token
from flmopt.corpus.read import make_corpus
from flmopt.errors import ModelError
from flmopt.kernels import Floats
from flmopt.lm.events import Events
from flmopt.model.encoder import Encoder
from flmopt.model.frontend import Frontend
from flmopt.model.scores import Scores

History = str | Sequence[str | Token]

log = logging.getLogger("flmopt")


@dataclass(frozen=True, eq=False, repr=False)
class LanguageModel(ABC):
    encoder: Encoder
    frontend: Frontend

    @property
    def child(self) -> str:
        return WORD

    @property
    def conditional(self) -> bool:
        """Whether the model sees the tags of the token that it predicts."""
        return False

    @abstractmethod
    def probabilities(self, events: Events) -> Floats:
        """Of events whose targets are in the vocabulary."""

    @property
    def vocabulary(self) -> tuple[str, ...]:
        """The values that the model predicts, in the order of `distribution`. `</s>` is first."""
        return self.encoder.numbering.values[self.child]

    def score(self, corpus: Corpus, keep_lines: bool = False) -> Scores:
        """The log10 probability of each word and sentence end.

        Text without tags is first cleaned and tagged as the training text was. Cleaning may cut a
        line into sentences, unless `keep_lines` is set.
        """
        guessed = self.frontend.guessed(corpus)
        if guessed:
            log.info(
                "%s has no tags, so each word gets its most frequent %s in training.",
                *(corpus.name, ", ".join(guessed)),
            )
        corpus = self.frontend.prepare(corpus, keep_lines)
        events = self.encoder.encode(corpus).known(self.child)
        logprobs = np.full(len(events.offsets), np.nan)
        with np.errstate(divide="ignore"):  # an unsmoothed model has zeros
            logprobs[events.rows] = np.log10(self.probabilities(events))
        signature = {**self._signature, "text": corpus.digest[:16], "guessed_factors": guessed}
        return Scores(corpus, self.child, logprobs, signature)

    def perplexity(self, corpus: Corpus) -> float:
        return self.score(corpus).ppl

    def distribution(self, history: History = (), current: Token | None = None) -> Floats:
        """The probability of each value of `vocabulary` after the start of a sentence.

        A token is a word, factored text or a mapping. `current` gives a conditional model the tags
        of the token that it predicts.
        """
        events, size = self.next_event(history, current), len(self.vocabulary)
        asked = events.asking(self.child, np.zeros(size, np.intp), np.arange(size, dtype=np.int32))
        return self.probabilities(asked)

    def next_words(self, history: History = (), count: int = 10) -> list[tuple[str, float]]:
        """The likeliest values after a history, with their probabilities."""
        p = self.distribution(history)
        return [(self.vocabulary[i], float(p[i])) for i in np.argsort(-p, kind="stable")[:count]]

    def sample(
        self, count: int = 1, seed: int = 0, prefix: str = "", max_words: int = 50
    ) -> Iterable[list[str]]:
        """Sentences drawn from the model, one at a time."""
        self.require_words("give samples")
        generator = np.random.default_rng(abs(seed))
        for _ in range(count):
            words = prefix.split()
            for _ in range(max_words):
                p = self.distribution(words)
                if (word := self.vocabulary[generator.choice(len(p), p=p / p.sum())]) == END:
                    break
                words.append(word)
            yield words

    def require_words(self, job: str) -> None:
        if self.child != WORD or self.conditional:
            raise ModelError(
                f"Only a model that predicts W from earlier tokens can {job}. Train one with the "
                "child W and no parent at lag 0."
            )

    def next_event(self, history: History, current: Token | None = None) -> Events:
        """The one event that follows a history."""
        text = self.frontend.prepare(make_corpus([history], "history"), keep_lines=True)
        tokens = [*(token for sentence in text for token in sentence), current or {}]
        ids, lengths = np.arange(len(tokens), dtype=np.int32), np.array([len(tokens)], np.int32)
        corpus = Corpus.from_types(tokens, ids, lengths, "history", self.encoder.supplied)
        return replace(self.encoder.encode(corpus), rows=ids[-1:])

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.vocabulary)} values of {self.child}>"

    @cached_property
    def _signature(self) -> dict[str, Any]:
        digest = hashlib.sha256(json.dumps(self.vocabulary).encode()).hexdigest()
        rules = {"child": self.child, "conditional": self.conditional}
        return {"vocabulary": digest[:16], **rules, **asdict(self.encoder.numbering.rules)}
