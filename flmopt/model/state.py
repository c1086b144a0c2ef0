"""The state of a model part of the way through a text, and how words lead from state to state."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import lru_cache, partial
from itertools import groupby
from typing import NamedTuple
from unicodedata import normalize

from flmopt.corpus import factored
from flmopt.corpus.corpus import BEGIN, END, NULL, WORD, Token
from flmopt.errors import CorpusError
from flmopt.lm.events import ABSENT
from flmopt.lm.steps import Step
from flmopt.model.encoder import Encoder
from flmopt.model.frontend import Frontend

_KEPT_WORDS = 1 << 17
_KEPT_DOCUMENTS = 64


class State(NamedTuple):
    """All that a model's next probability depends on. Equal states have equal futures.

    A token is stored as a 32-bit number for each factor.
    """

    tagger: Hashable
    history: bytes = b""  # the latest tokens of the sentence
    earlier: bytes = b""  # those of the sentences before, in one object that hypotheses share


_state: Callable[[tuple[Hashable, bytes, bytes]], State] = partial(tuple.__new__, State)  # faster


class Read(NamedTuple):
    """A token that has been cleaned, tagged and numbered."""

    word: str
    token: bytes
    known: bool  # whether the vocabulary has it
    tagger: Hashable  # the tagger's state after it


class Reader:
    """Takes a model's states through words. It gives no probabilities."""

    def __init__(
        self, encoder: Encoder, frontend: Frontend, child: str, lookback: int, documents: bool
    ) -> None:
        self._encoder, self._frontend, self._documents = encoder, frontend, documents
        self._end = encoder.encode_token({WORD: END})
        self._child = list(encoder.numbering.values).index(child)
        self._kept = lookback * len(self._end)  # bytes
        self._read_word = lru_cache(_KEPT_WORDS)(self._read_one)
        self._joined = lru_cache(_KEPT_DOCUMENTS)(self._join)

    def read_word(self, tagger: Hashable, word: str | Token) -> list[Read]:
        """The tokens of one word. Cleaning may split it or drop it."""
        return self._read_word(tagger, word if isinstance(word, str) else tuple(word.items()))

    def read(self, tagger: Hashable, words: Iterable[str | Token]) -> Iterator[Read]:
        for token, after in self._tagged(tagger, words):
            numbered = self._encoder.encode_token(token)
            known = memoryview(numbered).cast("i")[self._child] != ABSENT
            yield Read(token.get(WORD, NULL), numbered, known, after)

    def unknown_form(self, word: str) -> str | None:
        """The one token that cleaning makes of a word, if the model has no number for it."""
        numbering, frontend = self._encoder.numbering, self._frontend
        tokens = frontend.clean([normalize("NFC", word)])
        if len(tokens) != 1 or numbering.rules.unk or word in (BEGIN, END):
            return None
        form = frontend.cleaning.fold(tokens[0]) if frontend.cleaning else tokens[0]
        return None if form in numbering.index[WORD] else form

    def follow(self, state: State, token: bytes, tagger: Hashable) -> tuple[Step, State]:
        """The step from a state to a token, and the state after it, in which `tagger` is.

        A sentence that has ended joins the earlier ones only when a hypothesis goes on.
        """
        _, history, earlier = state
        if self._documents and history.endswith(self._end):
            earlier, history = self._joined(earlier, history), b""
        if not self._kept or (token == self._end and not self._documents):
            return (earlier, history, token), State(tagger)
        after = _state((tagger, (history + token)[-self._kept :], earlier))
        return (earlier, history, token), after

    def latest(self, state: State, tokens: int) -> bytes:
        return state.history[-tokens * len(self._end) :] if tokens > 0 else b""

    def _join(self, earlier: bytes, sentence: bytes) -> bytes:
        return (earlier + sentence)[-self._kept :]

    def _read_one(self, tagger: Hashable, word: str | tuple[tuple[str, str], ...]) -> list[Read]:
        return list(self.read(tagger, [word if isinstance(word, str) else dict(word)]))

    def _tagged(
        self, tagger: Hashable, words: Iterable[str | Token]
    ) -> Iterator[tuple[Token, Hashable]]:
        """Tokens that have tags are taken as they are. The others go through the frontend."""
        frontend = self._frontend
        for tagged, tokens in groupby(map(self._parse, words), _is_ready):
            if not tagged:
                for word in frontend.clean([token[WORD] for token in tokens]):
                    token, tagger = frontend.step(tagger, word)
                    yield token, tagger
                continue
            for token in tokens:
                if (word := token.get(WORD, NULL)) == END:
                    yield token, (tagger := frontend.start())
                elif word != BEGIN:
                    yield token, (tagger := frontend.tagger and frontend.step(tagger, word)[1])

    def _parse(self, word: str | Token) -> Token:
        if not isinstance(word, str):
            return {factor: normalize("NFC", value) for factor, value in word.items()}
        word = normalize("NFC", word)
        if word in self._encoder.numbering.index[WORD] or not factored.is_factored(word):
            return {WORD: word}
        try:
            return factored.parse_token(
                word, {*self._encoder.supplied, *factored.factor_names([word])}
            )
        except ValueError as cause:
            raise CorpusError(f"{cause}.") from None


def _is_ready(token: Token) -> bool:
    """Whether a token has tags or is a sentence marker, so that it needs no cleaning."""
    return token.keys() != {WORD} or token[WORD] in (BEGIN, END)
