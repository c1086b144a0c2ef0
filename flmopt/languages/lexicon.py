"""What flmopt knows of a language's words before it sees a text.

Each table is loaded when a word first needs it.
"""

import hashlib
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache, cached_property, lru_cache
from itertools import chain, islice
from typing import Any

import regex

from flmopt.languages import frequencies
from flmopt.languages.language import PARTNER, WORDLISTS, Language, built_in

CACHED_WORDS = 1 << 18  # bounds each cache, so that memory does not grow with the text

_RULES = "rules"
_SPELLING_WORDS = 6000  # of a language, from which its spelling is learnt
_ROMANISED_WORDS = 30_000  # the commonest, which a word in Latin letters may stand for
_INFORMAL = 3e-4  # the share of running text that is given to an informal word
_UNACCENTED = 0.3  # the share of a word's uses that are typed without its accents
_SOUND_ALIKE = 0.03  # the share of a word's frequency that a spelling of its sound gets
_VOWELS = frozenset("aeiou")
_MARKS = regex.compile(r"\p{Mn}+")


def lower_case(token: str) -> str:
    """Unlike `casefold`, this keeps ß; unlike `lower`, it leaves no loose dot of a Turkish İ."""
    if token.isascii():
        return token.lower()
    return unicodedata.normalize("NFC", token.replace("İ", "i").lower())


def key_of(word: str) -> str:
    """The form under which a word is listed: no case, no joiners, and one of the same letters."""
    return word.lower() if word.isascii() else _plain_marks(lower_case(word))


def without_marks(text: str) -> str:
    return _MARKS.sub("", unicodedata.normalize("NFD", text)).replace("ı", "i")


def has_vowel(key: str) -> bool:
    return not _VOWELS.isdisjoint(key)


def grams(text: str) -> Iterator[object]:
    """The letters and the letter trigrams."""
    return chain(text, zip(f" {text}", text, f"{text[1:]} ", strict=False))


def zipf(words: str) -> dict[str, float]:
    """The shares of running text that Zipf's law gives to words in the order of frequency."""
    keys = dict.fromkeys(key_of(words).split())
    return {key: 0.06 / (rank + 3) for rank, key in enumerate(keys)}


class Lexicon:
    def __init__(self, language: Language) -> None:
        self.language = language
        self.romaniser = language.romaniser
        self._in_latin = not language.own_letters
        self.has_english = self._in_latin and language.wordfreq != PARTNER  # in wordfreq's list
        self.native_word = lru_cache(CACHED_WORDS)(self._native_word)

    @cached_property
    def classes(self) -> dict[str, str]:
        forms = {
            stem + ending: group["class"]
            for group in reversed(self._data.get("forms", []))
            for stem in group["stems"].split()
            for ending in group["endings"]
        }
        own = _invert({tag: key_of(words) for tag, words in self.language.tags.items()})
        return forms | _invert(self._data.get("words", {})) | own

    @cached_property
    def endings(self) -> dict[str, str]:
        return _invert(self._data.get("endings", {}))

    @cached_property
    def spellings(self) -> dict[str, str]:
        """A word in Latin letters, and the listed word that it stands for."""
        return _invert(self._data.get("spellings", {}))

    @cached_property
    def rules(self) -> dict[str, dict[str, str]]:
        """For each class, the tag after each context, and under "" the default."""
        owner = next(x for x in built_in().values() if x.lexicon == self.language.lexicon)
        rules = {}
        for name, rule in _table(_RULES).get(owner.code, {}).items() if owner.lexicon else ():
            contexts = {tag: after for tag, after in rule.items() if tag != "else"}
            rules[name] = _invert(contexts) | {"": rule["else"]}
        return rules

    @cached_property
    def shares(self) -> dict[str, float]:
        """Each word's share of running text, the most frequent first."""
        shares: dict[str, float] = {}
        code = self.language.wordfreq
        for share, words in frequencies.bands(code) if code else ():
            for key in _plain_marks(" ".join(words)).split():
                shares.setdefault(key, share)
        informal = dict.fromkeys(key_of(self.language.informal).split(), _INFORMAL)
        for key, share in (informal | zipf(self.language.words) | self.roman).items():
            shares[key] = max(share, shares.get(key, 0.0))
        return shares

    @cached_property
    def roman(self) -> dict[str, float]:
        return zipf(self.language.roman)

    @cached_property
    def unaccented(self) -> dict[str, float]:
        """The shares of words in Latin letters that are typed without their accents."""
        if not self._in_latin:
            return {}
        accented = [key for key in reversed(self.shares) if not key.isascii()]
        plain = without_marks(" ".join(accented)).split(" ")
        return {new: _UNACCENTED * self.shares[x] for x, new in zip(accented, plain, strict=False)}

    def share(self, key: str) -> float:
        """A word's share of running text. In Latin letters it also matches a word by its sound."""
        if self.language.sounds_like and key.isascii():
            return self.roman.get(key) or lexicon_of(self.language.sounds_like).share(key)
        if not self.romaniser or self.romaniser.in_alphabet(key):
            return self.shares.get(key.casefold(), 0.0)
        share = self.shares.get(self.native_word(key), 0.0)
        if key not in self.spellings:  # any abbreviation has a match
            share *= _SOUND_ALIKE ** (1 if has_vowel(key) else 2)
        return max(share, self.roman.get(key, 0.0))

    def typed_share(self, key: str) -> float:
        """As `share`, but a word may lack its accents."""
        if not self._in_latin:
            return self.share(key)
        share, plain = self.shares.get(key.casefold(), 0.0), self.unaccented.get(key, 0.0)
        return share if share > plain else plain

    def spelling(self, more_words: Iterable[str] = (), latin: bool = True) -> Counter[object]:
        """The counts of the letters and trigrams of its common words."""
        known: Iterable[str] = islice(self.shares, _SPELLING_WORDS)
        if latin and (self.romaniser or self.language.is_romanised):
            like = [self, *map(lexicon_of, self.language.spelt_like)]
            lists = [x.romanised.values() for x in like if x.romaniser]
            borrowed = (islice(words, _SPELLING_WORDS // len(lists)) for words in lists)
            known = chain(*borrowed, [*self.roman] * 3)
        return Counter(grams(" ".join(chain(known, more_words))))

    @cached_property
    def romanised(self) -> dict[str, str]:
        """Each word that wordfreq or the lexicon has, and its spelling in Latin letters."""
        if not self.romaniser:
            return {}
        words = list(filter(self.romaniser.in_alphabet, self.shares | self.classes))[
            :_ROMANISED_WORDS
        ]
        return dict(zip(words, self.romaniser.to_latin("\n".join(words)).split("\n"), strict=False))

    def _native_word(self, key: str) -> str:
        """The word that a word in Latin letters most likely stands for, or nothing."""
        if key in self.spellings or not self.romaniser:
            return self.spellings.get(key, "")
        sound, nasal = self.romaniser.sound(key), self.romaniser.nasal_ending
        shorter = self._by_sound.get(sound[:-1], "") if nasal and sound.endswith(nasal) else ""
        return self._by_sound.get(sound) or shorter

    @cached_property
    def _by_sound(self) -> dict[str, str]:
        words = self.romanised
        sounds = self.romaniser.sound("\n".join(words.values())) if self.romaniser else ""
        return dict(zip(reversed(sounds.split("\n")), reversed(words), strict=False))

    @cached_property
    def _data(self) -> dict[str, Any]:
        return _table(self.language.lexicon) if self.language.lexicon else {}


def lexicon_of(language: Language | str) -> Lexicon:
    """Of a language, or of the built-in language with this code."""
    return _lexicon(built_in()[language] if isinstance(language, str) else language)


def digest(languages: Iterable[Language]) -> str:
    """Changes when the built-in lists of these languages do, and with them the tags."""
    names = [*(x.lexicon for x in languages if x.lexicon), _RULES]
    names += [f"languages/{x.code}" for x in languages if x.roman or x.informal or x.words]
    files = (WORDLISTS / f"{name}.toml" for name in names)
    text = "".join(file.read_text("utf-8") for file in files if file.is_file())
    return hashlib.sha256(text.encode()).hexdigest()[:16]


_lexicon = lru_cache(64)(Lexicon)


@cache
def _table(name: str) -> dict[str, Any]:
    text = (WORDLISTS / f"{name}.toml").read_text("utf-8")
    return tomllib.loads(_plain_marks(unicodedata.normalize("NFC", text)))


def _invert(groups: dict[str, str]) -> dict[str, str]:
    """Each word, and the name of the first group that has it."""
    return {word: name for name in reversed(groups) for word in groups[name].split()}


@cache
def _same_letters() -> list[tuple[str, str]]:
    own = (pair for language in built_in().values() for pair in language.same_letters.items())
    return [("\u200c", ""), ("\u200d", ""), ("’", "'"), *own]


def _plain_marks(text: str) -> str:
    for letter, same in _same_letters():
        if letter in text:
            text = text.replace(letter, same)
    return text
