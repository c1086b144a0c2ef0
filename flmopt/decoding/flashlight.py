"""A model in the beam search of flashlight-text, which torchaudio's `ctc_decoder` uses."""

from collections.abc import Sequence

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
        self._steps: dict[tuple[LMState, int], tuple[LMState, float]] = {}

    def start(self, start_with_nothing: bool) -> LMState:
        """The decoder calls this for each utterance, so the last one's states are freed here."""
        self._states, self._steps = {(handle := LMState()): self.beam.context}, {}
        return handle

    def score(self, state: LMState, index: int) -> tuple[LMState, float]:
        """The decoder asks for the same step in many frames."""
        if (step := self._steps.get((state, index))) is None:
            logprob, after = self.beam.step(self._states[state], self._words[index])
            step = self._steps[state, index] = LMState(), logprob
            self._states[step[0]] = after
        return step

    def finish(self, state: LMState) -> tuple[LMState, float]:
        return state, self.beam.end(self._states[state])
