"""A model in the beam search of pyctcdecode, which Hugging Face's wav2vec2 uses."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from flmopt.decoding.beam import BeamModel
from flmopt.errors import ModelError
from flmopt.model.base import LanguageModel
from flmopt.model.state import State

_LN_10 = math.log(10)
_ORDER = 5  # with `prune_history`, pyctcdecode merges beams that end in the same four words
_KEPT_PREFIXES = 1 << 17
# A rough log10 price of an unknown word that is not yet complete. It only steers the pruning.
_LEAVING_VOCABULARY, _PER_LETTER = -1.0, -1.0


class PyctcdecodeLM(BeamModel):
    """The `language_model` of a `BeamSearchDecoderCTC`.

    A word scores `alpha` times its natural log probability, plus `beta`. A word that the model
    does not know has `unk_score_offset` added to its log10 probability.
    """

    order = _ORDER

    def __init__(
        self, model: LanguageModel, labels: Sequence[str], alpha: float = 0.5, beta: float = 1.5
    ) -> None:
        super().__init__(model, labels)
        self.alpha, self.beta, self.unk_score_offset, self.score_boundary = alpha, beta, 0.0, True
        self._masses = defaultdict[str, float](float)  # of the words that start with a prefix
        for word, p in zip(model.vocabulary[1:], self.unigrams[1:].tolist(), strict=True):
            lower = word.lower()
            for size in range(len(lower) + 1 if p > 0 else 0):
                self._masses[lower[:size]] += p
        self._look_ahead = lru_cache(_KEPT_PREFIXES)(self._prefix_logprob)

    def get_start_state(self) -> State:
        return self.context

    def score(self, state: State, word: str, is_last_word: bool = False) -> tuple[float, State]:
        """The last word is empty where the text ends in a space."""
        logprob, state = self.step(state, word) if word else (0.0, state)
        if word and self.unk_score_offset and not self.knows(word):
            logprob += self.unk_score_offset
        if is_last_word and self.score_boundary:
            logprob += self.end(state)
        return self.alpha * _LN_10 * logprob + (self.beta if word else 0.0), state

    def score_partial_token(self, partial_token: str) -> float:
        """An estimate of the word's score, so that beams inside and after a word compete fairly."""
        return self.alpha * _LN_10 * self._look_ahead(partial_token.lower()) + self.beta

    def reset_params(self, **parameters: Any) -> None:
        for name in ("alpha", "beta", "unk_score_offset", "score_boundary"):
            if parameters.get(name) is not None:
                setattr(self, name, parameters[name])

    def _prefix_logprob(self, prefix: str) -> float:
        known = next(n for n in range(len(prefix), -1, -1) if not n or prefix[:n] in self._masses)
        logprob = math.log10(self._masses.get(prefix[:known], 1.0))
        if known == len(prefix):
            return logprob
        spelled = _LEAVING_VOCABULARY + _PER_LETTER * (len(prefix) - known)
        return logprob + spelled + self.unk_score_offset


def pyctcdecode_decoder(
    model: LanguageModel, labels: Sequence[str], alpha: float = 0.5, beta: float = 1.5
) -> Any:
    """What `pyctcdecode.build_ctcdecoder` gives, with a flmopt model in the place of KenLM."""
    try:
        from pyctcdecode import Alphabet, BeamSearchDecoderCTC
    except ImportError:
        raise ModelError(
            "This needs pyctcdecode. Run `pip install --no-deps pyctcdecode pygtrie`."
        ) from None
    alphabet = Alphabet.build_alphabet(list(labels))
    return BeamSearchDecoderCTC(alphabet, PyctcdecodeLM(model, labels, alpha, beta))
