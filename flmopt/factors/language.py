"""The language of each word, from word lists, frequencies, spelling and the words before it."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import chain, islice, repeat

from flmopt.corpus.corpus import BEGIN, END, UNKNOWN
from flmopt.corpus.tokens import PLACEHOLDERS
from flmopt.factors import lexicon
from flmopt.factors.lexicon import CACHED_WORDS, ENGLISH, HINDI
from flmopt.factors.lists import Lists
from flmopt.factors.pos import NAME
from flmopt.factors.romanise import is_devanagari

NATIVE, FOREIGN, NEITHER = range(3)

_MARKERS = frozenset([*PLACEHOLDERS, BEGIN, END, UNKNOWN])
_LONGEST = 40  # letters of a word that its spelling is judged by
_SPELLING_WORDS = 6000  # of each language, from which its spelling is learnt

# Evidence is the natural log of the odds for the native language. At `_SURE`, context is ignored.
_SURE = 50.0
_BY_SCRIPT = 100.0
_PLAIN_ENGLISH = -8.0
_RARE = 2e-8  # the frequency given to a word that no list has
_COMMON = 1e-5  # above this frequency, spelling is not asked
_SHARED = 2e-5  # above this frequency in both languages, a word belongs to both
_SPELLING_WEIGHT = 0.15
_UNLISTED_HINDI = 1.5  # Hindi in Latin letters has far more unlisted spellings than English
_SOUND_ALIKE = 0.03  # the share of a Hindi word's frequency that a spelling of its sound gets
_PULL = 1.4  # of the last word towards its language
_FADE = 0.4  # what is left of a word's pull one word later
# An English noun or adjective says little about the next word, as in `office me`.
_INSERTED = (None, "NOUN", "ADJ", "name-or-noun", NAME)
_INSERTED_PULL, _INSERTED_FADE = 0.5, 0.6
_OTHER_SCRIPT = -6.0  # where Hindi is written in Devanagari, Latin letters mean English

# What the words so far add to the evidence: the pull of their languages, and that of their script.
Leaning = tuple[float, float]
NO_LEANING: Leaning = (0.0, 0.0)


class LanguageIdentifier:
    def __init__(self, lists: Lists) -> None:
        self.codes = (lists.native.code, lists.foreign.code)
        self.own = (lists.native_words, lists.foreign_words)
        self._weigh = lru_cache(CACHED_WORDS)(self._weigh_word)

    def sides(self, words: Iterable[str], leaning: Leaning) -> tuple[list[int], Leaning]:
        """NATIVE, FOREIGN or (for a non-word) NEITHER for each word, and the leaning after them."""
        sides = []
        pull, prior = leaning
        for evidence, inserted in map(self._weigh, words):
            if evidence is None:
                sides.append(NEITHER)
            elif evidence == _BY_SCRIPT:
                sides.append(NATIVE)
                pull, prior = 0.0, _OTHER_SCRIPT
            elif evidence + pull + prior > 0:
                sides.append(NATIVE)
                pull = pull * _FADE + _PULL
            else:
                sides.append(FOREIGN)
                pull = pull * _INSERTED_FADE - _INSERTED_PULL if inserted else pull * _FADE - _PULL
        return sides, (pull, prior)

    def is_listed(self, key: str) -> bool:
        return any(
            key in own or key in lexicon.lexicon(code).classes or _frequency(key, code)
            for own, code in zip(self.own, self.codes, strict=True)
        )

    def _weigh_word(self, word: str) -> tuple[float | None, bool]:
        """A word's evidence, and whether it is of a kind that is inserted into Hindi alone."""
        key = lexicon.key_of(word)
        if self.codes != (HINDI, ENGLISH):
            return self._evidence(key), False
        return self._evidence(key), lexicon.lexicon(ENGLISH).classes.get(key) in _INSERTED

    def _evidence(self, key: str) -> float | None:
        native, foreign = key in self.own[NATIVE], key in self.own[FOREIGN]
        if not (native or foreign) and (key in _MARKERS or not any(map(str.isalpha, key))):
            return None
        if self.codes[NATIVE] == HINDI and not foreign and is_devanagari(key):
            return _BY_SCRIPT
        if native or foreign:
            return 0.0 if native and foreign else _SURE if native else -_SURE
        if self.codes == (HINDI, ENGLISH) and _is_plain_english(key):
            return _PLAIN_ENGLISH
        shares = [_frequency(key, code) for code in self.codes]
        if min(shares) > _SHARED:  # `to`, `me` and `main` are left mostly to their context
            return math.log(shares[NATIVE] / shares[FOREIGN]) / 2
        if not any(shares) and self._gram_odds.keys().isdisjoint(filter(str.isalpha, key)):
            return None  # a third script
        lean = 0.0 if max(shares) > _COMMON else self._spelling(key[:_LONGEST])
        odds = math.exp(max(-10.0, min(lean, 10.0)))
        return math.log((shares[NATIVE] + _RARE * odds) / (shares[FOREIGN] + _RARE / odds))

    def _spelling(self, key: str) -> float:
        odds = _SPELLING_WEIGHT * sum(map(self._gram_odds.get, _grams(key), repeat(0.0)))
        return odds + _UNLISTED_HINDI if self.codes[NATIVE] == HINDI and _has_vowel(key) else odds

    @cached_property
    def _gram_odds(self) -> dict[object, float]:
        """Naive Bayes over the letters and letter trigrams of each language's words."""
        counts = []
        for own, code in zip(self.own, self.codes, strict=True):
            known = lexicon.romanised().values() if code == HINDI else lexicon.frequencies(code)
            words = chain(islice(known, _SPELLING_WORDS), sorted(own))
            counts.append(Counter(_grams(" ".join(words))))
        native, foreign = counts
        scale = (foreign.total() + 1) / (native.total() + 1)
        return {
            gram: math.log((native[gram] * scale + 1) / (foreign[gram] + 1))
            for gram in native.keys() | foreign.keys()
        }


def _is_plain_english(key: str) -> bool:
    """Whether the English lexicon has the word, and the Hindi one does not."""
    common = lexicon.lexicon(ENGLISH).classes.get(key, NAME) != NAME
    return common and key not in lexicon.lexicon(HINDI).spellings


def _grams(text: str) -> Iterator[object]:
    return chain(text, zip(f" {text}", text, f"{text[1:]} ", strict=False))


def _frequency(key: str, code: str | None) -> float:
    shares = lexicon.frequencies(code)
    if code != HINDI or is_devanagari(key):
        return shares.get(key.casefold(), 0.0)
    share = shares.get(lexicon.hindi_word(key) or "", 0.0)
    if key in lexicon.lexicon(HINDI).spellings:
        return share
    return share * _SOUND_ALIKE ** (1 if _has_vowel(key) else 2)  # any abbreviation has a match


def _has_vowel(key: str) -> bool:
    return not set(key).isdisjoint("aeiou")
