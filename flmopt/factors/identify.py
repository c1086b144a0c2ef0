"""The language of each word, from its script, word lists, spelling and the words before it."""

import math
import re
from collections.abc import Iterable
from enum import Enum
from functools import cached_property, lru_cache
from itertools import repeat
from typing import NamedTuple

from flmopt.corpus.corpus import BEGIN, END, UNKNOWN
from flmopt.corpus.tokens import PLACEHOLDERS
from flmopt.factors.lists import Lists
from flmopt.factors.pos import NAME
from flmopt.languages.language import MAX_LANGUAGES, PARTNER
from flmopt.languages.lexicon import grams, has_vowel, lexicon_of, without_marks
from flmopt.languages.scripts import LATIN, script_of

NEITHER = -1  # in the place of a language's number, for a token that is no word

_MARKERS = frozenset([*PLACEHOLDERS, BEGIN, END, UNKNOWN])
_LONGEST = 40  # letters of a word that its spelling is judged by
_STRETCHED = re.compile(r"(.)\1\1+")  # sooooo
_PARTS = re.compile(r"[-_'+#.]+")

# A margin is the natural log of the odds for one language. At `_SURE`, context is ignored.
_SURE = 50.0
_PLAIN_WORD = 8.0
_FILLER = 0.1
_MOST_FROM_SPELLING = 10.0
_RARE = 2e-8  # the share of running text that is given to a word that no list has
_COMMON = 1e-5  # above this share, spelling is not asked
_LISTED = 1e-6  # nor above this one, if no other language has the word
_SHARED = 2e-5  # above this share in two languages, a word belongs to both
_UNLISTED_ROMAN = 1.5  # a romanised language has far more unlisted spellings than English
_OWN_SCRIPT = 6.0  # where a language is written in its own script, Latin letters mean another
# An English noun or adjective in an Indian language says little of the next word: `office me`.
_INSERTED_CLASSES = (None, "NOUN", "ADJ", "name-or-noun", NAME)
_INSERTED_PULL, _INSERTED_FADE = 0.5, 0.6


class EvidenceWeights(NamedTuple):
    """The constants that differ between the versions of a tagger."""

    pull: float  # of the last word towards its language
    fade: float  # what is left of a word's pull one word later
    step: float  # the pull is rounded to a multiple of this, so that it has few values
    spelling: float
    borrowed: float  # the share of an English word's frequency that it has in other lists


WEIGHTS = {1: EvidenceWeights(1.4, 0.4, 0, 0.15, 0), 2: EvidenceWeights(1.0, 0.4, 0.5, 0.2, 0.04)}


class Kind(Enum):
    WORD = 0
    INSERTED = 1  # if it is of the second language
    BY_SCRIPT = 2
    NO_WORD = 3
    START = 4  # stands between sentences


Evidence = tuple[Kind, int, int, float]  # the two likeliest languages, and the first one's margin
NO_WORD: Evidence = (Kind.NO_WORD, NEITHER, NEITHER, 0.0)
START: Evidence = (Kind.START, NEITHER, NEITHER, 0.0)

# The language that the last words favour, their pull, and the one seen in its own script.
Leaning = tuple[int, float, int]
NO_LEANING: Leaning = (NEITHER, 0.0, NEITHER)


class LanguageIdentifier:
    def __init__(self, lists: Lists) -> None:
        self.languages, self._old = lists.languages, lists.version == 1
        self._weights = WEIGHTS[lists.version]
        self._lexicons = list(map(lexicon_of, self.languages))
        self._own = [
            lists.native_words,
            lists.foreign_words,
            *repeat(frozenset[str](), MAX_LANGUAGES),
        ]
        self._own_words = lists.native_words | lists.foreign_words
        numbered = list(enumerate(self.languages))
        self._scripts = [(i, x.own_letters.search) for i, x in numbered if x.own_letters]
        self._latin = tuple(i for i, x in numbered if x.takes_latin)
        self._romanised = [x.is_romanised for x in self.languages]
        self._partner = next((i for i, x in numbered if x.wordfreq == PARTNER), NEITHER)
        self._inserts = self._romanised[0] and self._partner != NEITHER
        self._fillers = {word: i for i, x in reversed(numbered) for word in x.fillers.split()}
        self._lexicons_of = lru_cache(None)(lambda sides: [self._lexicons[i] for i in sides])
        self._gram_odds = lru_cache(None)(self._learn_spelling)

    def sides(self, evidence: Iterable[Evidence], leaning: Leaning) -> tuple[list[int], Leaning]:
        """The number of each word's language or NEITHER, and the leaning after the words."""
        sides, romanised = [], self._romanised
        lead, pull, written = leaning
        word_pull, word_fade, step, *_ = self._weights
        word, inserted, by_script, start = Kind.WORD, Kind.INSERTED, Kind.BY_SCRIPT, Kind.START
        for kind, side, second, margin in evidence:
            if kind is word or kind is inserted:
                margin += pull if lead == side else -pull if lead == second else 0.0
                if written != NEITHER:
                    margin += _OWN_SCRIPT * ((written == second) - (written == side))
                gain, fade = word_pull, word_fade
                if margin <= 0:
                    side = second
                    if kind is inserted:
                        gain, fade = _INSERTED_PULL, _INSERTED_FADE
                if side == lead:
                    pull = pull * fade + gain
                elif (pull := pull * fade - gain) < 0:
                    lead, pull = side, -pull
                if step:
                    pull = (pull / step + 0.5) // 1 * step
            elif kind is by_script:
                lead, pull, written = NEITHER, 0.0, side if romanised[side] else written
            elif kind is start:
                lead, pull, written = NO_LEANING
            sides.append(side)
        return sides, (lead, pull, written)

    def is_listed(self, key: str) -> bool:
        return key in self._own_words or any(
            key in lexicon.classes or lexicon.share(key) for lexicon in self._lexicons
        )

    def weigh(self, key: str) -> Evidence:
        """What a word says of its language, whatever stands before it."""
        own = key in self._own_words
        if not (own or key.isalpha() or (key not in _MARKERS and any(map(str.isalpha, key)))):
            return NO_WORD
        candidates, latin = self._latin, True
        if not key.isascii() and (found := tuple([i for i, has in self._scripts if has(key)])):
            candidates, latin = found, False
        if own and (latin or len(candidates) > 1 or key in self._own[1 - candidates[0]]):
            return Kind(self._is_inserted(key)), 0, 1, self._own_margin(key)
        if len(candidates) > 1:
            return self._weigh_among(key, candidates, latin)
        if not candidates or (latin and not self._is_in_latin_language(key, candidates[0])):
            return NO_WORD
        return Kind.BY_SCRIPT, candidates[0], candidates[0], _SURE

    def _is_in_latin_language(self, key: str, side: int) -> bool:
        return key.isascii() or not self.languages[side].scripts or script_of(key) == LATIN

    def _own_margin(self, key: str) -> float:
        return _SURE * ((key in self._own[0]) - (key in self._own[1]))

    def _is_inserted(self, key: str) -> bool:
        return self._inserts and self._english.get(key) in _INSERTED_CLASSES

    @cached_property
    def _english(self) -> dict[str, str]:
        return self._lexicons[self._partner].classes

    def _weigh_among(self, key: str, candidates: tuple[int, ...], latin: bool) -> Evidence:
        kind = Kind.INSERTED if self._is_inserted(key) else Kind.WORD
        if latin and self._inserts and len(candidates) == 2 and self._is_plain_english(key):
            return kind, 0, self._partner, -_PLAIN_WORD
        if (owner := self._fillers.get(key)) is not None and len(candidates) == 2:
            return kind, *candidates, _FILLER if owner == candidates[0] else -_FILLER
        shares = self._shares(key, candidates)
        if not any(shares) and not self._has_known_letters(key, candidates, latin):
            return NO_WORD
        best, closest = 0, (0, 0, math.inf)
        for rival in range(1, len(candidates)):  # the winner so far meets each other language
            pair = candidates[best], candidates[rival]
            margin = self._margin(key, pair, shares[best], shares[rival], latin)
            if margin < abs(closest[2]):
                closest = (*pair, margin)
            best = best if margin > 0 else rival
        return kind if closest[1] == self._partner else Kind.WORD, *closest

    def _is_plain_english(self, key: str) -> bool:
        """Whether the English lexicon has the word, and the romanised language does not."""
        if self._english.get(key, NAME) == NAME:
            return False
        own = self._lexicons[0]
        same = lexicon_of(own.language.sounds_like) if own.language.sounds_like else own
        return key not in same.spellings and key not in own.roman

    def _shares(self, key: str, candidates: tuple[int, ...]) -> list[float]:
        """A word's share of running text in each language, or else that of a plainer form."""
        lexicons = self._lexicons_of(candidates)
        if self._old:
            return [lexicon.share(key) for lexicon in lexicons]
        shares = [lexicon.typed_share(key) for lexicon in lexicons]
        if not any(shares):
            for form in _plainer_forms(key):
                if any(shares := [lexicon.share(form) for lexicon in lexicons]):
                    break
        if self._partner in candidates and (english := shares[candidates.index(self._partner)]):
            for place, lexicon in enumerate(lexicons):
                if (own := shares[place]) and lexicon.has_english:
                    shares[place] = max(own - self._weights.borrowed * english, own / 10)
        return shares

    def _margin(
        self, key: str, pair: tuple[int, int], first: float, second: float, latin: bool
    ) -> float:
        """The log odds for the first of two languages, in which a word has these shares."""
        if first > _SHARED and second > _SHARED:  # context mostly decides `to`, `me` and `main`
            return math.log(first / second) / 2
        odds = 1.0
        is_uncommon = first <= _COMMON and second <= _COMMON
        if is_uncommon and (self._old or (first and second) or first + second < _LISTED):
            key, table = key[:_LONGEST], self._gram_odds(pair, latin)
            lean = self._weights.spelling * sum(map(table.get, grams(key), repeat(0.0)))
            if latin and (more := self._romanised[pair[0]] - self._romanised[pair[1]]):
                lean += more * _UNLISTED_ROMAN * has_vowel(key)
            odds = math.exp(max(-_MOST_FROM_SPELLING, min(lean, _MOST_FROM_SPELLING)))
        return math.log((first + _RARE * odds) / (second + _RARE / odds))

    def _has_known_letters(self, key: str, candidates: tuple[int, ...], latin: bool) -> bool:
        """False for a word in a script that none of the languages has."""
        if not self._old and (not latin or key.isascii()):
            return True
        table = self._gram_odds((candidates[0], candidates[1]), latin)
        return not table.keys().isdisjoint(filter(str.isalpha, key))

    def _learn_spelling(self, pair: tuple[int, int], latin: bool) -> dict[object, float]:
        """Naive Bayes over the letters and letter trigrams of two languages' words."""
        first, second = (self._lexicons[i].spelling(sorted(self._own[i]), latin) for i in pair)
        scale = (second.total() + 1) / (first.total() + 1)
        return {
            gram: math.log((first.get(gram, 0) * scale + 1) / (second.get(gram, 0) + 1))
            for gram in first.keys() | second.keys()
        }


def _plainer_forms(key: str) -> list[str]:
    """A word without its stretched letters, without its marks, and its longest part."""
    forms = []
    if _STRETCHED.search(key):
        forms += [_STRETCHED.sub(r"\1", key), _STRETCHED.sub(r"\1\1", key)]
    if not key.isascii():
        forms.append(without_marks(key))
    if not key.isalnum():
        forms.append(max(_PARTS.split(key), key=len))
    return forms
