"""The state of a model part of the way through a text, and the events that follow states."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.lm.events import END_NUMBER, Events
from flmopt.model.encoder import Encoder


class State(NamedTuple):
    """All that a model's next probability depends on. Equal states have equal futures."""

    tagger: Hashable
    history: bytes = b""  # the numbered factors of the latest tokens, as 32-bit integers


def remember(history: bytes, token: bytes, lookback: int) -> bytes:
    """A history with one more token, and no more than `lookback` in all."""
    return (history + token)[-lookback * len(token) :] if lookback else b""


def events_after(encoder: Encoder, steps: Sequence[tuple[bytes, bytes]]) -> Events:
    """One event for each pair of a history and the token that follows it."""
    factors = encoder.numbering.values
    text = np.frombuffer(b"".join(history + token for history, token in steps), np.int32)
    columns = dict(zip(factors, text.reshape(-1, len(factors)).T.copy(), strict=True))
    lengths = np.array([len(history) // len(token) + 1 for history, token in steps], np.int32)
    ends = np.cumsum(lengths, dtype=np.int32)
    places = np.arange(lengths.sum(), dtype=np.int32)
    document_offsets = places - np.repeat(ends - lengths, lengths)
    starts_sentence = (document_offsets == 0) | (np.roll(columns[WORD], 1) == END_NUMBER)
    offsets = places - np.maximum.accumulate(np.where(starts_sentence, places, 0))
    return encoder.events(columns, offsets, document_offsets, ends - 1)
