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
_LONGEST_ENDING = 6
_SYMBOLS = frozenset("%#&*/@")


class Reading(NamedTuple):
    """A word taken to be of one language. `rule` maps contexts to tags, if the class needs it."""

    word: str
    kind: str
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
    kind = _class_of(key, code)
    if kind == NAME and code == ENGLISH:  # the lists say that it is no name
        kind = "NOUN"
    return Reading(key, kind, lexicon.rules().get((code, kind)))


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
    kind = known.classes.get(known.spellings.get(key, key))
    if kind is None and code == ENGLISH:
        kind = _inflected(key)
    elif kind is None and code == HINDI and key.isascii():
        if lexicon.lexicon(ENGLISH).classes.get(key) == NAME:  # rahul, bihar
            return True
        kind = known.classes.get(lexicon.hindi_word(key) or "")
    if kind not in (None, "name-or-noun") or _ORDINAL.fullmatch(key):
        return kind == NAME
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
    last_word, last_kind, tag = last
    for word, kind, rule in readings:
        if rule is None:
            tag = kind
        else:
            tag = rule.get(last_word) or rule.get(last_kind) or rule.get(tag) or rule[""]
        tags.append(tag)
        last_word, last_kind = word, kind
    return tags, (last_word, last_kind, tag)


def _class_of(key: str, code: str) -> str:
    classes = lexicon.lexicon(code).classes
    if kind := classes.get(key):
        return kind
    if _ORDINAL.fullmatch(key):
        return "ADJ"
    last = key.rpartition("-")[2]  # the head of a compound
    if kind := classes.get(last) or (code == ENGLISH and _inflected(last)) or _by_ending(key, code):
        return kind
    return "unlisted" if code == ENGLISH or last in lexicon.frequencies(code) else "rare"


def _inflected(key: str) -> str | None:
    """The class of an English form in -ing, -ed, -ers or -ies whose stem is listed."""
    for ending, kind in (("ing", "gerund"), ("ed", "participle"), ("ies", "NOUN"), ("ers", "NOUN")):
        if key.endswith(ending):
            stem, classes = key.removesuffix(ending), lexicon.lexicon(ENGLISH).classes
            if any(form in classes for form in (stem, stem + "e", stem + "y", stem[:-1])):
                return kind
    return None


def _by_ending(key: str, code: str) -> str | None:
    endings = lexicon.lexicon(code).endings
    for start in range(max(len(key) - _LONGEST_ENDING, 2), len(key)):
        if kind := endings.get(key[start:]):
            return kind
    return None
