"""A model as the language model of a beam search, and in the place of `kenlm.Model`."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import lru_cache

import regex

from flmopt.arguments import checked, checked_on_failure
from flmopt.corpus.corpus import END, UNKNOWN, WORD, Token
from flmopt.decoding.text import SPELLED_UNKNOWN, ModelForms
from flmopt.model.base import NOTHING_KNOWN, LanguageModel
from flmopt.model.loading import ModelLike, as_model
from flmopt.model.state import Read, State

Stepped = tuple[float, State]

_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_KEPT_WORDS = 1 << 17
_LEAST = -99.0  # stands for a probability of zero, which a decoder cannot weigh


class BeamModel:
    """Scores a recogniser's words, in any letter case and over all strings.

    `spellings` are the recogniser's words or letters, which show whether it writes both cases.
    """

    def __init__(self, model: LanguageModel, spellings: Iterable[str]) -> None:
        model.require_words("guide a beam search")
        self.model, self.context = model, model.start()
        self.unigrams = model.distribution_once(NOTHING_KNOWN)
        self._forms = ModelForms(model, self.unigrams, list(spellings))
        self._tokens = lru_cache(_KEPT_WORDS)(self._tokens_of)
        self._reads = lru_cache(_KEPT_WORDS)(self._reads_of)
        self.unknown_form = lru_cache(_KEPT_WORDS)(self._unknown_form)
        # The model is prepared now, before a pool of processes copies it.
        self._stepping, self._spelling = model.stepping, model.open_vocabulary
        self._dropped = model.open_vocabulary.logprob(-1, -math.inf, SPELLED_UNKNOWN)
        self.steps([(self.context, model.vocabulary[-1])] * 2)  # loads the kernel of batches

    def step(self, state: State, word: str) -> Stepped:
        """A log10 probability. A word that cleaning drops costs what an unknown word costs."""
        logprob, state = self._stepping.advance(
            state, self._reads(state.tagger, word), self._spelling
        )
        return self._charged(logprob), state

    def steps(self, pairs: Sequence[tuple[State, str]]) -> dict[tuple[State, str], Stepped]:
        """`step` for many pairs at once. It is fastest where a state's pairs are neighbours."""
        reads = [self._reads(state.tagger, word) for state, word in pairs]
        logprobs, after = self._stepping.advance_many([x for x, _ in pairs], reads, self._spelling)
        charged = map(self._charged, logprobs.tolist())
        return dict(zip(pairs, zip(charged, after, strict=True), strict=True))

    def spelled(self, state: State, form: str) -> float:
        """What `step` gives a word that has an `unknown_form`, without the work for its state."""
        return self._charged(self._stepping.spelled(state, form, self._spelling))

    def end(self, state: State) -> float:
        return max(self.model.advance(state, END, open=True)[0], _LEAST)

    def knows(self, word: str) -> bool:
        return all(token[WORD] in self.model.open_vocabulary.known for token in self._tokens(word))

    def remember(self, transcript: str) -> None:
        """Make the transcript that was chosen the context of the next utterances."""
        tokens = [token for word in transcript.split() for token in self._tokens(word)]
        self.context = self.model.state_after([*tokens, END], self.context)

    def forget(self) -> None:
        """Start a new document."""
        self.context = self.model.start()

    def _charged(self, logprob: float) -> float:
        return max(logprob or self._dropped, _LEAST)

    def _unknown_form(self, word: str) -> str | None:
        tokens = self._tokens(word)
        return self._stepping.reader.unknown_form(tokens[0][WORD]) if len(tokens) == 1 else None

    def _reads_of(self, tagger: Hashable, word: str) -> list[Read]:
        return list(self._stepping.reader.read(tagger, self._tokens(word)))

    def _tokens_of(self, word: str) -> list[Token]:
        words = self._forms.words(word, whole=bool(_LETTERS.fullmatch(word)))
        return [{WORD: SPELLED_UNKNOWN if own == UNKNOWN else own} for own in words]


class SentenceScorer:
    """The methods of `kenlm.Model` that score a sentence. Words are split at spaces.

    With `open`, an unknown word is spelled. Without it, it is `<unk>` if the model has that word,
    and otherwise makes the score NaN.
    """

    @checked
    def __init__(self, model: ModelLike, open: bool = True) -> None:
        model = as_model(model)
        model.require_words("score sentences")
        self._model, self._open = model, open
        self._inside = model.state_after(NOTHING_KNOWN)

    @checked_on_failure
    def score(self, sentence: str, bos: bool = True, eos: bool = True) -> float:
        """The log10 probability of a sentence, after `<s>` and with `</s>` if these are set."""
        return sum(self._logprobs(sentence, bos, eos), 0.0)

    @checked_on_failure
    def perplexity(self, sentence: str) -> float:
        return float(10 ** (-self.score(sentence) / (len(sentence.split()) + 1)))

    def __contains__(self, word: str) -> bool:
        return word in self._model.encoder.numbering.index[WORD]

    def _logprobs(self, sentence: str, bos: bool, eos: bool) -> Iterator[float]:
        state = self._model.start() if bos else self._inside
        for word in (*sentence.split(), END) if eos else sentence.split():
            logprob, state = self._model.advance(state, word, open=self._open)
            yield logprob
