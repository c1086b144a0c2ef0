"""pyctcdecode's decoder, made to ask for the words of one frame together."""

from collections.abc import Sequence
from typing import Any

from pyctcdecode import Alphabet, BeamSearchDecoderCTC


class BatchingDecoder(BeamSearchDecoderCTC):  # type: ignore[misc]
    """It finds what its base class finds. It relies on a private method of version 0.5."""

    def __init__(self, labels: Sequence[str], language_model: Any) -> None:
        super().__init__(Alphabet.build_alphabet(list(labels)), language_model)

    @property
    def language_model(self) -> Any:
        """The `PyctcdecodeLM`, for its `remember` and `forget`."""
        return self._language_model

    def reset_params(self, *, doubt: float | None = None, **others: Any) -> None:
        super().reset_params(**others)
        self._language_model.reset_params(doubt=doubt)

    def _get_lm_beams(
        self, beams: Any, hotwords: Any, scored: Any, *rest: Any, **named: Any
    ) -> Any:
        """A beam starts with its text and the word that it has just ended, if any."""
        if ended := sorted({beam[:2] for beam in beams if beam[1]}):
            new = [(x, word) for x, word in ended if (f"{x} {word}".lstrip(), False) not in scored]
            self._language_model.expect([(scored[text, False][2], word) for text, word in new])
        return super()._get_lm_beams(beams, hotwords, scored, *rest, **named)
