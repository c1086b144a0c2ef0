"""What many genomes share, such as a node or a component, is stored once and named by number."""

import json
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

Piece = TypeVar("Piece")


def compact_json(data: object) -> str:
    return json.dumps(data, separators=(",", ":"))


class Pieces:
    """JSON texts, numbered from 0 in the order of their first use."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self._numbers: dict[str, int] = {}
        self._decoded: dict[int, Any] = {}

    def number(self, text: str) -> int:
        if text not in self._numbers:
            self.extend([text])
        return self._numbers[text]

    def extend(self, texts: Iterable[str]) -> None:
        for text in texts:
            self._numbers[text] = len(self.texts)
            self.texts.append(text)

    def read(self, number: int, decode: Callable[[Any], Piece]) -> Piece:
        if number not in self._decoded:
            self._decoded[number] = decode(json.loads(self.texts[number]))
        return cast(Piece, self._decoded[number])

    def forget_decoded(self) -> None:
        self._decoded.clear()
