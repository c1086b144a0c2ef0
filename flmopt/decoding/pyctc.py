"""A model in the beam search of pyctcdecode, which Hugging Face's wav2vec2 uses."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from flmopt.arguments import checked
from flmopt.decoding.beam import BeamModel, Stepped
from flmopt.errors import ModelError
from flmopt.model.base import LanguageModel
from flmopt.model.loading import ModelLike, as_model
from flmopt.model.state import State

_LN_10 = math.log(10)
_ALPHA, _BETA = 0.7, 1.5  # between the best values for real and for synthetic dev speech
_ORDER = 5  # with `prune_history`, pyctcdecode merges beams that end in the same four words
_KEPT_PREFIXES = 1 << 17
_LEAST_BATCH = 4  # fewer steps are faster one by one
_PER_LETTER = -1.0  # a rough log10 price of a letter of an unknown word that is not yet complete


@dataclass(slots=True)
class _Postponed:
    """The state after an unknown word. Most such beams die, so its factors are not guessed yet."""

    before: State
    word: str
    state: State | None = None


class PyctcdecodeLM(BeamModel):
    """The `language_model` of a `BeamSearchDecoderCTC`.

    A word scores `alpha` times its natural log probability, plus `beta`. A word that the model
    does not know has `unk_score_offset` added to its log10 probability.
    """

    order = _ORDER
    doubt = 4.0  # charged while a word is outside the vocabulary. It prunes, and is in no total.

    def __init__(
        self,
        model: LanguageModel,
        labels: Sequence[str],
        alpha: float = _ALPHA,
        beta: float = _BETA,
    ) -> None:
        super().__init__(model, labels)
        self.alpha, self.beta, self.unk_score_offset, self.score_boundary = alpha, beta, 0.0, True
        self._ready: dict[tuple[State, str], Stepped] = {}
        self._masses = defaultdict[str, float](float)  # of the words that start with a prefix
        for word, p in zip(model.vocabulary[1:], self.unigrams[1:].tolist(), strict=True):
            lower = word.lower()
            for size in range(len(lower) + 1 if p > 0 else 0):
                self._masses[lower[:size]] += p
        self._look_ahead = lru_cache(_KEPT_PREFIXES)(self._prefix_logprob)

    def get_start_state(self) -> State:
        return self.context

    def score(
        self, state: State | _Postponed, word: str, is_last_word: bool = False
    ) -> tuple[float, State | _Postponed]:
        """The last word is empty where the text ends in a space."""
        after: State | _Postponed
        logprob, after = 0.0, (before := self._state(state))
        if word and (ready := self._ready.get((before, word))):
            logprob, after = ready
        elif word and (form := self.unknown_form(word)):
            logprob, after = self.spelled(before, form), _Postponed(before, word)
        elif word:
            logprob, after = self.step(before, word)
        if word and self.unk_score_offset and not self.knows(word):
            logprob += self.unk_score_offset
        if is_last_word:
            after = self._state(after)
            logprob += self.end(after) if self.score_boundary else 0.0
        return self.alpha * _LN_10 * logprob + (self.beta if word else 0.0), after

    def expect(self, pairs: Sequence[tuple[State | _Postponed, str]]) -> None:
        """Score in one batch the words that the decoder is about to ask for."""
        known = [(self._state(x), word) for x, word in pairs if not self.unknown_form(word)]
        self._ready = self.steps(known) if len(known) >= _LEAST_BATCH else {}

    def score_partial_token(self, partial_token: str) -> float:
        """An estimate of the word's score, so that beams inside and after a word compete fairly."""
        logprob, is_new = self._look_ahead(partial_token.lower())
        if is_new:
            return self.alpha * _LN_10 * (logprob + self.unk_score_offset) + self.beta - self.doubt
        return self.alpha * _LN_10 * logprob + self.beta

    def reset_params(self, **parameters: Any) -> None:
        for name in ("alpha", "beta", "unk_score_offset", "score_boundary", "doubt"):
            if parameters.get(name) is not None:
                setattr(self, name, parameters[name])

    def _state(self, own: State | _Postponed) -> State:
        if isinstance(own, State):
            return own
        if own.state is None:
            own.state = self.step(own.before, own.word)[1]
        return own.state

    def _prefix_logprob(self, prefix: str) -> tuple[float, bool]:
        """Also says whether no word of the vocabulary starts so."""
        known = next(n for n in range(len(prefix), -1, -1) if not n or prefix[:n] in self._masses)
        logprob = math.log10(self._masses.get(prefix[:known], 1.0))
        return logprob + _PER_LETTER * (len(prefix) - known), known < len(prefix)


@checked
def pyctcdecode_decoder(
    model: ModelLike, labels: Sequence[str], alpha: float = _ALPHA, beta: float = _BETA
) -> Any:
    """What `pyctcdecode.build_ctcdecoder` gives, with a flmopt model in the place of KenLM."""
    try:
        from flmopt.decoding.pyctc_batches import BatchingDecoder
    except ImportError:
        raise ModelError(
            "This needs pyctcdecode. Run `pip install --no-deps pyctcdecode pygtrie`."
        ) from None
    return BatchingDecoder(labels, PyctcdecodeLM(as_model(model, unk=True), labels, alpha, beta))
