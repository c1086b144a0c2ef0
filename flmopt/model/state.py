"""The state of a model part of the way through a text, and the events that follow states."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from flmopt.lm.events import Events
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
    offsets = np.arange(lengths.sum(), dtype=np.int32) - np.repeat(ends - lengths, lengths)
    return encoder.events(columns, offsets, ends - 1)
