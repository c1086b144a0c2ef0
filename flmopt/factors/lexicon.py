"""What flmopt knows of words before it sees a text: its own lexicons, and wordfreq's frequencies.

Each table is loaded when a word first needs it.
"""

import hashlib
import tomllib
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from flmopt.corpus.tokens import lower_case
from flmopt.factors import romanise

HINDI, ENGLISH = "hi", "en"
CACHED_WORDS = 1 << 16  # bounds each cache, so that memory does not grow with the text

_FILES = {HINDI: "hindi.toml", ENGLISH: "english.toml", "rules": "rules.toml"}


class Lexicon(NamedTuple):
    classes: dict[str, str]
    endings: dict[str, str]
    spellings: dict[str, str]  # a word in Latin letters, and the listed word that it stands for


def key_of(word: str) -> str:
    """The form under which a word is listed: no case, joiners, nuktas or candrabindus."""
    if word.isascii():
        return word.lower()
    return _plain_marks(lower_case(word))


@cache
def lexicon(code: str | None) -> Lexicon:
    """The built-in lexicon of a language, which is empty for all but Hindi and English."""
    data = _table(code) if code in (HINDI, ENGLISH) else {}
    forms = {
        stem + ending: group["class"]
        for group in reversed(data.get("forms", []))
        for stem in group["stems"].split()
        for ending in group["endings"]
    }
    words, endings, spellings = (
        _invert(data.get(part, {})) for part in ("words", "endings", "spellings")
    )
    return Lexicon(forms | words, endings, spellings)


@cache
def rules() -> dict[tuple[str, str], dict[str, str]]:
    """For each language and class, the tag after each context, and under "" the default."""
    return {
        (code, name): _invert({tag: after for tag, after in rule.items() if tag != "else"})
        | {"": rule["else"]}
        for code, classes in _table("rules").items()
        for name, rule in classes.items()
    }


@cache
def frequencies(code: str | None) -> dict[str, float]:
    """Each word's share of running text, down to one in a million, most frequent first."""
    if code is None:
        return {}
    import wordfreq

    shares: dict[str, float] = {}
    for centibels, words in enumerate(wordfreq.get_frequency_list(code, "small")):
        for key in _plain_marks(" ".join(words)).split():
            shares.setdefault(key, 10 ** (-centibels / 100))
    return shares


def frequency_codes() -> list[str]:
    import wordfreq

    return sorted(wordfreq.available_languages("small"))


@cache
def romanised() -> dict[str, str]:
    """Each Hindi word that wordfreq or the lexicon has, and its spelling in Latin letters."""
    known = frequencies(HINDI) | lexicon(HINDI).classes
    words = [word for word in known if romanise.is_devanagari(word)]
    return dict(zip(words, romanise.to_latin("\n".join(words)).split("\n"), strict=True))


@lru_cache(16)  # language, name and class are asked in turn
def hindi_word(key: str) -> str | None:
    """The Hindi word that a word in Latin letters most likely stands for."""
    if word := lexicon(HINDI).spellings.get(key):
        return word
    sound = romanise.sound(key)
    plural = sound.endswith("on") and _by_sound().get(sound[:-1])  # its nasal may be typed or not
    return _by_sound().get(sound) or plural or None


@cache
def digest() -> str:
    """Changes when the built-in lists do, and with them the tags."""
    return hashlib.sha256("".join(map(_text, _FILES)).encode()).hexdigest()[:16]


@cache
def _by_sound() -> dict[str, str]:
    words = romanised()
    sounds = romanise.sound("\n".join(words.values())).split("\n")
    return dict(zip(reversed(sounds), reversed(words), strict=True))  # the most frequent wins


def _text(name: str) -> str:
    return (files("flmopt") / "wordlists" / _FILES[name]).read_text("utf-8")


def _table(name: str) -> dict[str, Any]:
    return tomllib.loads(_plain_marks(unicodedata.normalize("NFC", _text(name))))


def _invert(groups: dict[str, str]) -> dict[str, str]:
    """Each word, and the name of the first group that has it."""
    return {word: name for name in reversed(groups) for word in groups[name].split()}


def _plain_marks(text: str) -> str:
    text = text.replace("\u200c", "").replace("\u200d", "").replace("\u093c", "")
    return text.replace("ँ", "ं").replace("’", "'")
