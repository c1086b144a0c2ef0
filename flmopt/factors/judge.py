"""Each word's language, class and code-switching location, under one set of lists."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from flmopt.factors import identify, pos
from flmopt.factors.identify import NEITHER, NO_LEANING, Evidence, Kind, Leaning
from flmopt.factors.lists import Lists
from flmopt.factors.texts import Ids, Text, distinct, with_starts
from flmopt.languages.casing import lower_case_in
from flmopt.languages.language import UNLISTED
from flmopt.languages.lexicon import CACHED_WORDS, key_of, lower_case

YES, NO = "Yes", "No"

_ALWAYS = repeat(True)

Use = tuple[str, str, int, bool]  # a word, its key, its language, and whether it is inside


class Judged(NamedTuple):
    reading: pos.Reading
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
    ) -> tuple[Iterator[Judged], Leaning]:
        """The next tokens of a sentence. `inside` says whether a token came before these."""
        sides, leaning = self._identifier.sides(map(self._cached_evidence, words), leaning)
        return map(self._cached_result, words, sides, chain((inside,), _ALWAYS)), leaning

    def judge_text(self, text: Text) -> tuple[list[Judged], Ids]:
        """The results, and each token's place among them."""
        uses, ids = self._uses(text)
        return [self._judge(*use) for use in uses], ids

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
            counts = np.bincount(ids, minlength=len(uses)).tolist()
            for (word, key, side, inside), count in zip(uses, counts, strict=True):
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

    def _uses(self, text: Text) -> tuple[list[Use], Ids]:
        """The distinct ways in which words are used, and each token's place among them."""
        keys = list(map(self._key, text.words))
        evidence = list(map(self._identifier.weigh, keys))
        width = len(self._classes) + 1
        codes = (text.ids * width + self._sides(evidence, text) + 1) * 2 + text.is_inside()
        used, ids = distinct(codes, 2 * width * len(keys))
        rows = (x.tolist() for x in (used // (2 * width), used // 2 % width - 1, used % 2 == 1))
        return [(text.words[i], keys[i], *use) for i, *use in zip(*rows, strict=True)], ids

    def _sides(self, evidence: list[Evidence], text: Text) -> Ids:
        if all(kind is Kind.BY_SCRIPT or kind is Kind.NO_WORD for kind, _, _, _ in evidence):
            return np.array([side for _, side, _, _ in evidence], np.int32)[text.ids]
        tokens, is_token = with_starts(evidence, text.ids, text.lengths, identify.START)
        return np.array(self._identifier.sides(tokens, NO_LEANING)[0], np.int32)[is_token]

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
