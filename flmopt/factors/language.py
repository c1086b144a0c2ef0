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
from flmopt.factors.romanise import is_devanagari

NATIVE, FOREIGN, NEITHER = range(3)

_MARKERS = frozenset([*PLACEHOLDERS, BEGIN, END, UNKNOWN])
_LONGEST = 40  # letters of a word that its spelling is judged by
_SPELLING_WORDS = 12_000  # of each language, from which its spelling is learnt

# Evidence is the natural log of the odds for the native language. At `_SURE`, context is ignored.
_SURE = 50.0
_BY_SCRIPT = 100.0
_LEXICON_ONLY = 8.0
_RARE = 3e-7  # the frequency given to a word that no list has
_COMMON = 1e-5  # above this frequency, spelling is not asked
_SPELLING_WEIGHT = 0.3
_SOUND_ALIKE = 0.05  # the share of a Hindi word's frequency that a spelling of its sound gets
_PRIOR = 0.5
_PULL = 1.2  # of the last word towards its language
_FADE = 0.5  # what is left of a word's pull one word later
_OTHER_SCRIPT = -7.0  # where Hindi is written in Devanagari, Latin letters mean English


class Identifier:
    def __init__(self, lists: Lists) -> None:
        self.codes = (lists.native.code, lists.foreign.code)
        self.own = (lists.native_words, lists.foreign_words)
        self.evidence = lru_cache(CACHED_WORDS)(self._evidence)

    def sides(self, keys: Iterable[str]) -> list[int]:
        """NATIVE or FOREIGN for each word of a sentence, and NEITHER for a non-word."""
        sides, pull, prior = [], 0.0, _PRIOR
        for evidence in map(self.evidence, keys):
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
                pull = pull * _FADE - _PULL
        return sides

    def is_listed(self, key: str) -> bool:
        return any(
            key in own or key in lexicon.lexicon(code).classes or _frequency(key, code)
            for own, code in zip(self.own, self.codes, strict=True)
        )

    def _evidence(self, key: str) -> float | None:
        native, foreign = key in self.own[NATIVE], key in self.own[FOREIGN]
        if not (native or foreign) and (key in _MARKERS or not any(map(str.isalpha, key))):
            return None
        if self.codes[NATIVE] == HINDI and not foreign and is_devanagari(key):
            return _BY_SCRIPT
        if native or foreign:
            return _SURE * (native - foreign)
        if self.codes == (HINDI, ENGLISH):
            native = key in lexicon.lexicon(HINDI).spellings
            foreign = lexicon.lexicon(ENGLISH).classes.get(key, "PROPN") != "PROPN"
            if native != foreign:
                return _LEXICON_ONLY * (native - foreign)
        shares = [_frequency(key, code) for code in self.codes]
        lean = 0.0 if max(shares) > _COMMON else _SPELLING_WEIGHT * self._spelling(key[:_LONGEST])
        odds = math.exp(max(-10.0, min(lean, 10.0)))
        return math.log((shares[NATIVE] + _RARE * odds) / (shares[FOREIGN] + _RARE / odds))

    def _spelling(self, key: str) -> float:
        return sum(map(self._trigram_odds.get, _trigrams(key), repeat(0.0)))

    @cached_property
    def _trigram_odds(self) -> dict[tuple[str, ...], float]:
        """Naive Bayes over the letter trigrams of each language's words."""
        counts = []
        for own, code in zip(self.own, self.codes, strict=True):
            known = lexicon.romanised().values() if code == HINDI else lexicon.frequencies(code)
            words = chain(islice(known, _SPELLING_WORDS), sorted(own))
            counts.append(Counter(_trigrams(" ".join(words))))
        native, foreign = counts
        scale = (foreign.total() + 1) / (native.total() + 1)
        return {
            gram: math.log((native[gram] * scale + 1) / (foreign[gram] + 1))
            for gram in native.keys() | foreign.keys()
        }


def _trigrams(text: str) -> Iterator[tuple[str, ...]]:
    return zip(f" {text}", text, f"{text[1:]} ", strict=False)


def _frequency(key: str, code: str | None) -> float:
    shares = lexicon.frequencies(code)
    if code != HINDI or is_devanagari(key):
        return shares.get(key.casefold(), 0.0)
    share = shares.get(lexicon.hindi_word(key) or "", 0.0)
    return share if key in lexicon.lexicon(HINDI).spellings else share * _SOUND_ALIKE
