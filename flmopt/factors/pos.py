"""The built-in POS tagger: a class for each word, and rules that turn a class into a tag."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from flmopt.factors import lexicon
from flmopt.factors.lexicon import ENGLISH, HINDI
from flmopt.factors.romanise import is_devanagari

NAME = "PROPN"
START = "START"

LastWord = tuple[str, str, str]  # the word, class and tag that the rules look back at
NO_LAST_WORD: LastWord = (START, START, START)

_ORDINAL = re.compile(r"\d+(?:st|nd|rd|th|-?व[ाीे]ं?)")
_ABBREVIATION = re.compile(r"[b-df-hj-np-tv-xz]{2,6}|(?:[a-z]\.)+[a-z]?|[a-z]+\d[a-z\d]*|\d+[a-z]+")
_INFLECTIONS = {"ing": "gerund", "ed": "participle", "ies": "NOUN", "ers": "NOUN"}
_LONGEST_ENDING = 6
_SYMBOLS = frozenset("%#&*/@")


class Reading(NamedTuple):
    """A word taken to be of one language. `rule` maps contexts to tags, if the class needs it."""

    word: str
    word_class: str
    rule: dict[str, str] | None = None


def read(key: str, code: str | None, name: bool) -> Reading:
    """A word of the language with this code. Without a lexicon, its tag is X."""
    if name:
        return Reading(key, NAME)
    if code not in (HINDI, ENGLISH):
        return Reading(key, "X")
    if code == HINDI and not is_devanagari(key):
        if not (word := lexicon.hindi_word(key)):
            return Reading(key, "NOUN")
        key = word
    word_class = _class_of(key, code)
    if word_class == NAME and code == ENGLISH:  # the lists say that it is no name
        word_class = "NOUN"
    return Reading(key, word_class, lexicon.rules().get((code, word_class)))


def read_non_word(key: str) -> Reading:
    if any(map(str.isnumeric, key)):
        return Reading("0", "NUM")
    if any(map(str.isalpha, key)):  # a placeholder
        return Reading(key, "X")
    marks = all(unicodedata.category(character)[0] == "P" for character in key)
    return Reading(key, "PUNCT" if key == "|" or (marks and key not in _SYMBOLS) else "SYM")


def is_name(word: str, key: str, code: str | None, capitals: bool) -> bool:
    """Whether a word is a proper noun or an abbreviation. With `capitals`, its first one tells."""
    known = lexicon.lexicon(code)
    word_class = known.classes.get(known.spellings.get(key, key))
    if word_class is None and code == ENGLISH:
        word_class = _inflected(key)
    elif word_class is None and code == HINDI and key.isascii():
        if lexicon.lexicon(ENGLISH).classes.get(key) == NAME:  # rahul, bihar
            return True
        word_class = known.classes.get(lexicon.hindi_word(key) or "")
    if word_class not in (None, "name-or-noun") or _ORDINAL.fullmatch(key):
        return word_class == NAME
    if code == ENGLISH and _ABBREVIATION.fullmatch(key):
        return True
    if word[1:] != word[1:].lower() and "-" not in word:  # SEO, iPhone
        return True
    if not (capitals and word[:1].isupper()):
        return False
    return code != ENGLISH or _by_ending(key, code) in (None, "ADV", "participle")  # Italy, Ahmed


def apply_rules(readings: Iterable[Reading], last: LastWord) -> tuple[list[str], LastWord]:
    """Each word's tag, from its class and the word, class and tag before it."""
    tags = []
    last_word, last_class, tag = last
    for word, word_class, rule in readings:
        if rule is None:
            tag = word_class
        else:
            tag = rule.get(last_word) or rule.get(last_class) or rule.get(tag) or rule[""]
        tags.append(tag)
        last_word, last_class = word, word_class
    return tags, (last_word, last_class, tag)


def _class_of(key: str, code: str) -> str:
    classes = lexicon.lexicon(code).classes
    if word_class := classes.get(key):
        return word_class
    if _ORDINAL.fullmatch(key):
        return "ADJ"
    last = key.rpartition("-")[2]  # the head of a compound
    listed = classes.get(last) or (code == ENGLISH and _inflected(last))
    if word_class := listed or _by_ending(key, code):
        return word_class
    return "unlisted" if code == ENGLISH or last in lexicon.frequencies(code) else "rare"


def _inflected(key: str) -> str | None:
    """The class of an English form in -ing, -ed, -ers or -ies whose stem is listed."""
    for ending, word_class in _INFLECTIONS.items():
        if key.endswith(ending):
            stem, classes = key.removesuffix(ending), lexicon.lexicon(ENGLISH).classes
            if any(form in classes for form in (stem, stem + "e", stem + "y", stem[:-1])):
                return word_class
    return None


def _by_ending(key: str, code: str) -> str | None:
    endings = lexicon.lexicon(code).endings
    for start in range(max(len(key) - _LONGEST_ENDING, 2), len(key)):
        if word_class := endings.get(key[start:]):
            return word_class
    return None
