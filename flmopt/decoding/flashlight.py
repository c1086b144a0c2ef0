"""A model in the beam search of flashlight-text, which torchaudio's `ctc_decoder` uses."""

from collections.abc import Sequence
from functools import cache, lru_cache

from flmopt.decoding.beam import BeamModel
from flmopt.errors import ModelError
from flmopt.model.base import LanguageModel
from flmopt.model.state import State

try:
    from flashlight.lib.text.decoder import LM, LMState
except ImportError:
    raise ModelError("This needs flashlight-text. Run `pip install flashlight-text`.") from None


class FlashlightLM(LM):  # type: ignore[misc]
    """`words` are the decoder's words, in the order of their numbers. Scores are log10, as KenLM's.

    One object serves one search at a time. `beam.remember` gives it the context of a document.
    """

    def __init__(self, model: LanguageModel, words: Sequence[str]) -> None:
        LM.__init__(self)
        self.beam, self._words = BeamModel(model, words), list(words)
        self._states: dict[LMState, State] = {}
        self._first_step = lru_cache(len(words))(self.beam.step)  # utterances start alike
        # The decoder asks for the same step in many frames, and then no Python code runs.
        self._steps = self.__dict__["score"] = cache(self.score)

    def start(self, start_with_nothing: bool) -> LMState:
        """The decoder calls this for each utterance, so the last one's states are freed here."""
        self._steps.cache_clear()
        self._states = {(handle := LMState()): self.beam.context}
        return handle

    def score(self, state: LMState, index: int) -> tuple[LMState, float]:
        before, handle = self._states[state], LMState()
        step = self._first_step if before is self.beam.context else self.beam.step
        logprob, self._states[handle] = step(before, self._words[index])
        return handle, logprob

    def finish(self, state: LMState) -> tuple[LMState, float]:
        return state, self.beam.end(self._states[state])
