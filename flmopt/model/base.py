"""What every kind of model offers: scores, steps, distributions, next words and samples."""

import hashlib
import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from flmopt.arguments import checked, checked_on_failure
from flmopt.corpus.corpus import END, WORD, Column, Corpus, Token
from flmopt.corpus.given import TextLike
from flmopt.corpus.make import as_corpus
from flmopt.corpus.mismatch import mismatch
from flmopt.corpus.word_factors import WordFactors
from flmopt.display import html_table
from flmopt.errors import CorpusError, ModelError
from flmopt.kernels import Floats
from flmopt.lm.counts import NamedArrays
from flmopt.lm.events import ABSENT, Events, Parent
from flmopt.lm.lookups import Lookups
from flmopt.lm.steps import Step, Stepper, events_of
from flmopt.lm.unknown_rate import UnknownRate
from flmopt.model.encoder import Encoder
from flmopt.model.frontend import Frontend
from flmopt.model.open_vocabulary import OpenVocabulary, event_words
from flmopt.model.scores import Scores
from flmopt.model.state import Reader, State
from flmopt.model.stepping import Stepping

History = State | str | Sequence[str | Token]

log = logging.getLogger("flmopt")

NOTHING_KNOWN: tuple[Token, ...] = ({}, {})  # a history after which a model gives its unigrams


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

    @property
    def ngram_order(self) -> int | None:
        """The order, if this is one path of word n-grams, which an ARPA file holds exactly."""
        return None

    @property
    @abstractmethod
    def lookback(self) -> int:
        """How many earlier tokens a probability can depend on."""

    @property
    def reads_documents(self) -> bool:
        """Whether the earlier sentences of a document are context too."""
        return False

    @abstractmethod
    def arrays(self) -> NamedArrays:
        """All that a file needs to hold of the model."""

    @abstractmethod
    def probabilities(self, events: Events) -> Floats:
        """Of events whose targets are in the vocabulary."""

    @property
    def vocabulary(self) -> tuple[str, ...]:
        """The values that the model predicts, in the order of `distribution`. `</s>` is first."""
        return self.encoder.numbering.values[self.child]

    @cached_property
    def open_vocabulary(self) -> OpenVocabulary:
        """The spelling model is counted from the vocabulary when it is first needed."""
        self.require_words("give unknown words a probability")
        return OpenVocabulary.of(self.vocabulary, self._unknown_rate())

    @checked
    def score(
        self,
        corpus: TextLike,
        keep_lines: bool = False,
        *,
        open: bool = False,
        strict: bool = False,
    ) -> Scores:
        """The log10 probability of each word and sentence end. With `open`, of unknown words too.

        Text without tags is first cleaned and tagged as the training text was. Cleaning may cut a
        line into sentences, unless `keep_lines` is set. A text whose words are not the model's, as
        in another letter case, gets a warning, and with `strict` it is refused.
        """
        corpus = as_corpus(corpus, keep_lines=keep_lines)
        guessed = self.frontend.guessed(corpus)
        if guessed:
            log.info(
                "%s has no tags, so each word gets its most frequent %s in training.",
                *(corpus.name, ", ".join(guessed)),
            )
        corpus = self.frontend.prepare(corpus, keep_lines)
        known = self.encoder.numbering.index[WORD]
        if self.child == WORD and (strict or not keep_lines) and (cause := mismatch(corpus, known)):
            if strict:
                raise CorpusError(cause)
            log.warning("%s", cause)
        events = self.encoder.encode(corpus)
        logprobs = self._logprobs(events)
        signature = {**self._signature, "text": corpus.digest[:16], "guessed_factors": guessed}
        documents = corpus.documents_digest if self.reads_documents else None
        signature["context"] = "document" if documents else "sentence"
        signature["documents"] = documents and documents[:16]
        corpus = self.encoder.with_own(corpus)
        if not open:
            return Scores(corpus, self.child, logprobs, signature)
        words = event_words(corpus)
        logprobs = self.open_vocabulary.logprobs(events, logprobs, words)
        unknown = self.open_vocabulary.unknown(words)
        return Scores(corpus, self.child, logprobs, {**signature, "open": True}, unknown)

    @checked
    def perplexity(self, corpus: TextLike) -> float:
        """Of the words in the vocabulary and the sentence ends."""
        return self.score(corpus, strict=True).ppl

    @checked
    def with_word_factors(self, word_factors: WordFactors) -> Self:
        """A loaded model with the functions of its own factors, which then apply to unseen words.

        They must agree with the stored values. Those that the model does not use are ignored.
        """
        if lacking := [x.name for x in self.encoder.own if x.name not in word_factors]:
            raise ModelError(f"The model has the factor {lacking[0]}. Give its function too.")
        own = tuple(x.with_function(word_factors[x.name]) for x in self.encoder.own)
        return replace(self, encoder=replace(self.encoder, own=own))

    def start(self) -> State:
        """The state at the start of a document."""
        return State(self.frontend.start())

    @checked_on_failure
    def advance(
        self, state: State, word: str | Token, *, open: bool = False
    ) -> tuple[float, State]:
        """The log10 probability that `score` gives the next word, and the state after it.

        A word without tags is cleaned and tagged. `</s>` ends a sentence.
        """
        read = self._reader.read_word(state.tagger, word)
        return self.stepping.advance(state, read, self.open_vocabulary if open else None)

    @checked_on_failure
    def advance_many(
        self, states: Sequence[State], words: Sequence[str | Token], *, open: bool = False
    ) -> tuple[Floats, list[State]]:
        """`advance` for each pair of a state and a word, which is much faster than one by one."""
        if len(states) != len(words):
            raise ModelError(f"{len(states)} states and {len(words)} words. Give a word for each.")
        reads = list(map(self._reader.read_word, [state.tagger for state in states], words))
        return self.stepping.advance_many(states, reads, self.open_vocabulary if open else None)

    def merge_key(self, state: State, words: int = 4) -> Hashable:
        """A key for a decoder that merges hypotheses which end in the same `words` words.

        A state is an exact key itself, but with a cache it holds the whole sentence. This key
        leaves out the older words, whose effect is small.
        """
        return state.tagger, self._reader.latest(state, words), hash(state.earlier)

    @checked_on_failure
    def distribution(self, history: History = (), current: Token | None = None) -> Floats:
        """The probability of each value of `vocabulary`, after a state or a sentence's start.

        A token is a word, factored text or a mapping. `current` gives a conditional model the tags
        of the token that it predicts.
        """
        return self.stepping.distribution(self._next_step(history, current), self.child)

    def distribution_once(self, history: History = ()) -> Floats:
        """`distribution` by bulk scoring, which saves preparing the model for steps."""
        events, size = self.next_event(history), len(self.vocabulary)
        asked = events.asking(self.child, np.zeros(size, np.intp), np.arange(size, dtype=np.int32))
        return self.probabilities(asked)

    @checked
    def next_words(self, history: History = (), count: int = 10) -> list[tuple[str, float]]:
        """The likeliest values after a history, with their probabilities."""
        p = (self.distribution if "stepping" in vars(self) else self.distribution_once)(history)
        return [(self.vocabulary[i], float(p[i])) for i in np.argsort(-p, kind="stable")[:count]]

    @checked
    def sample(
        self, count: int = 1, seed: int = 0, prefix: str = "", max_words: int = 50
    ) -> Iterable[list[str]]:
        """Sentences drawn from the model, one at a time."""
        self.require_words("give samples")
        generator = np.random.default_rng(abs(seed))
        for _ in range(count):
            words, state = prefix.split(), self.state_after(prefix)
            for _ in range(max_words):
                p = self.distribution(state)
                if (word := self.vocabulary[generator.choice(len(p), p=p / p.sum())]) == END:
                    break
                words.append(word)
                state = self.state_after([word], state)
            yield words

    def require_words(self, job: str) -> None:
        if self.child != WORD or self.conditional:
            raise ModelError(
                f"Only a model that predicts W from earlier tokens can {job}. Train one with the "
                "child W and no parent at lag 0."
            )

    @checked_on_failure
    def state_after(self, history: History, state: State | None = None) -> State:
        """The state that some tokens lead to, by default from the start. They are not scored."""
        if isinstance(history, State):
            return history
        state = state or self.start()
        reader, words = self._reader, history.split() if isinstance(history, str) else history
        for read in reader.read(state.tagger, words):
            state = reader.follow(state, read.token, read.tagger)[1]
        return state

    def next_event(self, history: History, current: Token | None = None) -> Events:
        """The one event that follows a history."""
        return events_of(self.encoder.no_events, [self._next_step(history, current)])

    def open_logprobs(self, events: Events, words: Column) -> Floats:
        """Log10 probabilities over all strings. `words` has the text of each event's target."""
        return self.open_vocabulary.logprobs(events, self._logprobs(events), words)

    def __getstate__(self) -> dict[str, Any]:
        """What steps have prepared cannot be pickled, and a copy prepares it again."""
        return {name: x for name, x in vars(self).items() if name not in ("_reader", "stepping")}

    def __repr__(self) -> str:
        size, factors = f"{len(self.vocabulary):,}", ", ".join(self._named_factors())
        return f"<{type(self).__name__} of {size} values of {self.child}, with factors {factors}>"

    def _repr_html_(self) -> str:
        return html_table(repr(self)[1:-1], (), self._facts())

    def _named_factors(self) -> list[str]:
        return [*self.encoder.supplied, *(factor.name for factor in self.encoder.own)]

    def _facts(self) -> list[tuple[str, str]]:
        """What a notebook shows."""
        stages = {"cleaned": self.frontend.cleaning, "tagged": self.frontend.tagger}
        done = [name for name, stage in stages.items() if stage]
        done += ["given each word's usual tags"] if self.frontend.usual else []
        facts = [("New text", f"is {' and '.join(done) or 'taken as it is'}")]
        for factor in self.encoder.own:
            unseen = "gets it from the function" if factor.function else "has no value of it"
            facts.append((f"Own factor {factor.name}", f"a word outside the vocabulary {unseen}"))
        if derived := [factor.recipe.name for factor in self.encoder.derived]:
            facts.append(("Derived factors", ", ".join(derived)))
        return facts

    def _unknown_rate(self) -> UnknownRate:
        after_nothing_known = self.distribution_once(NOTHING_KNOWN)
        return UnknownRate.guess(after_nothing_known, self.encoder.numbering.unknown(WORD))

    def _logprobs(self, events: Events) -> Floats:
        """NaN where the target is outside the vocabulary."""
        known = events.column(Parent(self.child, 0)) != ABSENT
        logprobs = np.full(len(events), np.nan)
        with np.errstate(divide="ignore"):  # an unsmoothed model has zeros
            logprobs[known] = np.log10(self.probabilities(events.take(np.flatnonzero(known))))
        return logprobs

    @abstractmethod
    def _stepper(self) -> tuple[Lookups, Stepper]:
        """How the model scores steps, and what it looks up for them."""

    @cached_property
    def stepping(self) -> Stepping:
        """The model as it is prepared for steps."""
        return Stepping(self._reader, *self._stepper())

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.encoder, self.frontend, self.child, self.lookback, self.reads_documents)

    def _next_step(self, history: History, current: Token | None) -> Step:
        token = self.encoder.encode_token(current or {})
        return self._reader.follow(self.state_after(history), token, None)[0]

    @cached_property
    def _signature(self) -> dict[str, Any]:
        digest = hashlib.sha256(json.dumps(self.vocabulary).encode()).hexdigest()
        rules = {"child": self.child, "conditional": self.conditional}
        return {"vocabulary": digest[:16], **rules, **asdict(self.encoder.numbering.rules)}


def encode_alone(model: LanguageModel, words: Sequence[str]) -> Events:
    """Each word as a sentence, tagged but not cleaned. So every second position is a `</s>`."""
    ids = np.arange(len(words), dtype=np.int32)
    alone = Corpus({WORD: Column.of(words, ids)}, np.ones(len(words), np.int32))
    frontend = replace(model.frontend, cleaning=None)
    return model.encoder.encode(frontend.prepare(alone, keep_lines=True))
