"""A language in Latin letters, as people type it."""

import re
from collections.abc import Iterable, Sequence


class Romanisation:
    """`to_latin` and `sound` also take many words at once, one a line."""

    def __init__(
        self,
        alphabet: str,
        letters: str,
        rewrites: Iterable[Sequence[str]] = (),
        sounds: str = "",
        unstable: str = r"(.)(?=\1)",
        nasal_ending: str = "",
    ) -> None:
        try:
            self.in_alphabet = re.compile(alphabet).search
            self._rewrites = [(re.compile(pattern), new) for pattern, new in rewrites]
            self._unstable = re.compile(unstable)
        except re.error as cause:
            raise ValueError(f"a pattern of the romanisation is wrong: {cause}") from None
        self._letters = str.maketrans({item[0]: item[1:] for item in letters.split()})
        self._sounds = [item.partition(":")[::2] for item in sounds.split()]
        self.nasal_ending = nasal_ending

    def to_latin(self, text: str) -> str:
        for pattern, new in self._rewrites:
            text = pattern.sub(new, text)
        return text.translate(self._letters)

    def sound(self, text: str) -> str:
        """What the spellings of a word share: `zaroorat`, `jarurat` and `jrurt` give one result."""
        for spelling, plain in self._sounds:
            text = text.replace(spelling, plain)
        return self._unstable.sub("", text)
