"""Each word's language, class and code-switching location, under one set of lists."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from flmopt.corpus.texts import Ids, Text, distinct, taken, with_starts
from flmopt.factors import identify, pos
from flmopt.factors.identify import NEITHER, NO_LEANING, Evidence, Kind, Leaning
from flmopt.factors.lists import Lists
from flmopt.languages.casing import lower_case_in
from flmopt.languages.language import UNLISTED
from flmopt.languages.lexicon import CACHED_WORDS, key_of, lower_case

YES, NO = "Yes", "No"

_ALWAYS = repeat(True)


class Uses(NamedTuple):
    """The distinct ways in which a text uses its words."""

    words: list[str]
    keys: list[str]
    sides: list[int]
    inside: list[bool]


class Judged(NamedTuple):
    reading: pos.WordReading
    language: int  # its number among the languages
    label: str
    location: str


class Judge:
    """`judge_words` caches each word's result, and `judge_text` works by distinct words."""

    def __init__(self, lists: Lists, strict: bool = False) -> None:
        self.lists, self._strict = lists, strict
        self._identifier = identify.LanguageIdentifier(lists)
        self._classes = [pos.WordClasses(language, lists.version) for language in lists.languages]
        lower = lower_case if lists.version == 1 else lower_case_in(lists.languages)
        self._key = key_of if lower is lower_case else lambda word: key_of(lower(word))
        self._cached_evidence = lru_cache(CACHED_WORDS)(self._weigh)
        self._cached_result = lru_cache(CACHED_WORDS)(self._judge_word)

    def judge_words(
        self, words: Sequence[str], leaning: Leaning, inside: bool
    ) -> tuple[list[Judged], Leaning]:
        """The next tokens of a sentence. `inside` says whether a token came before these."""
        sides, leaning = self._identifier.sides(map(self._cached_evidence, words), leaning)
        return list(map(self._cached_result, words, sides, chain((inside,), _ALWAYS))), leaning

    def judge_text(self, text: Text) -> tuple[list[Judged], Ids]:
        """The results, and each token's place among them."""
        uses, ids = self._uses(text)
        return list(map(self._judge, *uses)), ids

    def remembered(self, last_word: pos.LastWord) -> pos.LastWord:
        """Only what a rule can look back at, so that more states are equal."""
        word, word_class, tag = (x if x in self._contexts else " " for x in last_word)
        return word, word_class, tag

    def learn(self, texts: Iterable[Text]) -> Lists:
        """A word is a name if most of its uses say so. A sentence's first capital says nothing."""
        votes: Counter[str] = Counter()
        native, foreign = set[str](), set[str]()
        for text in texts:
            uses, ids = self._uses(text)
            for word, key, side, inside, count in zip(
                *uses, np.bincount(ids).tolist(), strict=True
            ):
                if side == NEITHER or len(key.split()) != 1:
                    continue
                (foreign if side else native).add(key)
                if self._classes[side].is_name(word, key, inside):
                    votes[key] += count
                elif inside or word.islower():
                    votes[key] -= count
        names = self.lists.names or frozenset(+votes)
        return replace(
            self.lists,
            names=names,
            switching=frozenset(foreign - names),
            non_switching=frozenset(native | (foreign & names)),
        )

    @cached_property
    def _contexts(self) -> set[str]:
        return {context for classes in self._classes for context in classes.contexts()}

    def _uses(self, text: Text) -> tuple[Uses, Ids]:
        """The uses, and each token's place among them."""
        keys = list(map(self._key, text.words))
        evidence = list(map(self._identifier.weigh, keys))
        width = len(self._classes) + 1
        codes = (text.ids * width + self._sides(evidence, text) + 1) * 2 + text.is_inside()
        used, ids = distinct(codes, 2 * width * len(keys))
        types, sides = used // (2 * width), used // 2 % width - 1
        words, keys = taken(text.words, types), taken(keys, types)
        return Uses(words, keys, sides.tolist(), (used % 2 == 1).tolist()), ids

    def _sides(self, evidence: list[Evidence], text: Text) -> Ids:
        evidence = [*evidence, identify.START]
        tokens = with_starts(text.ids, text.lengths, len(evidence) - 1)
        sides = np.array([x[1] for x in evidence], np.int32)[tokens]
        by_script = np.array([x[0] is Kind.BY_SCRIPT for x in evidence])[tokens]
        # A second word in a row that one script decides leaves the leaning as it is.
        asked = ~(by_script & np.roll(by_script, 1) & (sides == np.roll(sides, 1)))
        sides[asked] = self._identifier.sides(taken(evidence, tokens[asked]), NO_LEANING)[0]
        return sides[tokens < len(evidence) - 1]

    def _weigh(self, word: str) -> Evidence:
        return self._identifier.weigh(self._key(word))

    def _judge_word(self, word: str, side: int, inside: bool) -> Judged:
        return self._judge(word, self._key(word), side, inside)

    def _judge(self, word: str, key: str, side: int, inside: bool) -> Judged:
        lists = self.lists
        yes, no = key in lists.switching, key in lists.non_switching
        if side == NEITHER:
            location = YES if yes else NO if no else UNLISTED
            return Judged(pos.read_non_word(key), side, UNLISTED, location)
        classes = self._classes[side]
        name = key in lists.names or (not (yes or no) and classes.is_name(word, key, inside))
        if yes != no:
            location = YES if yes else NO
        elif self._strict and not yes:
            location = UNLISTED
        else:
            location = YES if side and not name else NO
        listed = not self._strict or self._identifier.is_listed(key)
        label = lists.languages[side].label if listed else UNLISTED
        return Judged(classes.read(key, name), side, label, location)
