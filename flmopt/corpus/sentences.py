"""Where sentences end."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import regex

from flmopt.corpus.corpus import BEGIN, END
from flmopt.corpus.tokens import Tokenizer, tokenizer
from flmopt.languages.language import version_1

_STOPS = ".!?…।॥|؟۔。？！"
_CLOSERS = ")]}”»"
_MORE_CLOSERS = "」』）】》〉"  # since version 2
_QUOTES = frozenset("\"'’")
_CASED_LETTER = regex.compile(r"\p{LC}")


class Splitter:
    def __init__(self, rules: Tokenizer) -> None:
        self._old = rules.version == 1
        stops, closers = _STOPS, _CLOSERS
        abbreviations = version_1()[1]
        if not self._old:
            stops += _unicode_stops() + "".join(language.stops for language in rules.languages)
            closers += _MORE_CLOSERS
            abbreviations = " ".join(language.abbreviations for language in rules.languages)
        self.stops, self._closers = frozenset([*stops, BEGIN, END]), frozenset(closers)
        self._initials = {x for language in rules.languages for x in language.initials.split()}
        self._abbreviations = frozenset(abbreviations.casefold().split())
        self._is_acronym = regex.compile(rules.acronym, regex.IGNORECASE).fullmatch

    def spans(self, tokens: Sequence[str], spaced: bool = False) -> Iterator[tuple[int, int]]:
        """Each sentence's start and stop. It takes the marks and closing quotes at its end.

        Text whose dots are `spaced` from their words may have lost its capitals too.
        """
        start, stops = 0, self.stops
        for place in [i for i, token in enumerate(tokens) if token in stops]:
            if place < start or (tokens[place] == "." and self.is_inner_dot(tokens, place, spaced)):
                continue
            stop = place + 1
            while stop < len(tokens) and (
                tokens[stop] in stops
                or tokens[stop] in self._closers
                or (tokens[stop] in _QUOTES and _is_open(tokens[stop], tokens[start:stop]))
            ):
                stop += 1
            yield start, stop
            start = stop
        if start < len(tokens):
            yield start, len(tokens)

    def may_go_on(self, word: str) -> bool:
        """False if a dot after this word ends a sentence, whatever stands around them."""
        return (
            word.lower() == "no"
            or word.isdigit()
            or self._may_be_initial(word)
            or self._is_abbreviation(word)
        )

    def is_inner_dot(self, tokens: Sequence[str], place: int, spaced: bool) -> bool:
        """Whether the dot follows an abbreviation, an initial or a list item's number."""
        before, after = tokens[place - 1] if place else "", tokens[place + 1 : place + 3]
        number_follows = bool(after) and after[0][0].isdigit()
        if before.lower() == "no":
            return number_follows
        if (place == 1 and before.isdigit()) or self._is_abbreviation(before):
            return True
        if self._old or not self._may_be_initial(before):
            return False
        # `h`, `I` and `जी` are words too, so the tokens around them decide.
        earlier = tokens[place - 2] if place > 1 else "."
        in_a_row = len(after) == 2 and after[1] == "." and self._may_be_initial(after[0])
        capital = before.isupper() and before != "I"
        return spaced or capital or earlier == "." or in_a_row or number_follows

    def _is_abbreviation(self, word: str) -> bool:
        if word.replace("İ", "i").casefold() in self._abbreviations:
            return True
        if self._old and _CASED_LETTER.fullmatch(word):
            return True
        return "." in word and bool(self._is_acronym(word))

    def _may_be_initial(self, token: str) -> bool:
        return token in self._initials or (len(token) == 1 and bool(_CASED_LETTER.match(token)))


splitter = lru_cache(16)(Splitter)


def split_sentences(text: str) -> list[str]:
    """The sentences of a text as they were written. A line break ends one too."""
    sentences, rules = [], tokenizer()
    for line in text.splitlines():
        matches = list(rules.pattern.finditer(line))
        spans = splitter(rules).spans([match[0] for match in matches])
        starts = [matches[start].start() for start, _ in spans]
        sentences += [line[a:b].strip() for a, b in zip(starts, [*starts[1:], None], strict=False)]
    return sentences


def _unicode_stops() -> str:
    """The marks with the property Sentence_Terminal. All in common use are below U+12000."""
    characters = np.arange(0x12000, dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    return "".join(regex.findall(r"\p{Sentence_Terminal}", characters))


def _is_open(quote: str, tokens: Sequence[str]) -> bool:
    alike = ('"',) if quote == '"' else ("'", "‘", "’")
    return sum(map(tokens.count, alike)) % 2 == 1
