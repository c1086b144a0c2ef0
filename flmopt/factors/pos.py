"""The built-in POS tagger: a class for each word, and rules that turn a class into a tag."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from flmopt.corpus.texts import Ids, numbered, taken, with_starts
from flmopt.languages.language import PARTNER, Language, built_in
from flmopt.languages.lexicon import lexicon_of

NAME = "PROPN"
START = "START"

LastWord = tuple[str, str, str]  # the word, class and tag that the rules look back at
NO_LAST_WORD: LastWord = (START, START, START)

NO_TAG = "X"

_UNTAGGED = {"": NO_TAG}
_LONGEST_ENDING = 6
_SYMBOLS = frozenset("%#&*/@")


class WordReading(NamedTuple):
    """A word taken to be of one language. `rule` maps contexts to tags, if the class needs it."""

    word: str
    word_class: str
    rule: dict[str, str] | None = None


SENTENCE_START = WordReading(START, START)  # stands between sentences


class WordClasses:
    """The classes of one language's words. Without a lexicon, a word's tag is X.

    In version 1 of a tagger, a name is PROPN in any language.
    """

    def __init__(self, language: Language, version: int) -> None:
        self._language, self._lexicon = language, lexicon_of(language)
        self.has_lexicon = bool(language.lexicon or language.tags)
        self._name_rule = None if language.lexicon or version == 1 else _UNTAGGED
        ordinals = filter(None, (x.ordinal for x in (*built_in().values(), language)))
        self._is_ordinal = re.compile("|".join(ordinals)).fullmatch
        self._is_short_form = re.compile(language.short_forms or "(?!)").fullmatch

    def read(self, key: str, name: bool) -> WordReading:
        lexicon = self._lexicon
        if name:
            return WordReading(key, NAME, self._name_rule)
        if not self._language.lexicon:
            return WordReading(key, lexicon.classes.get(key, NO_TAG))
        if lexicon.romaniser and not lexicon.romaniser.in_alphabet(key):
            if not (word := lexicon.native_word(key)):
                return WordReading(key, "NOUN")
            key = word
        word_class = self._class_of(key)
        if word_class == NAME and not lexicon.romaniser:  # its case or the lists say otherwise
            word_class = "NOUN"
        return WordReading(key, word_class, lexicon.rules.get(word_class))

    def is_name(self, word: str, key: str, inside: bool) -> bool:
        """Whether a word is a name or an abbreviation. `inside` a sentence, a capital tells."""
        if word == key and not self.has_lexicon and not self._language.short_forms:
            return False
        lexicon, word_class = self._lexicon, None
        if self.has_lexicon:
            word_class = lexicon.classes.get(lexicon.spellings.get(key, key)) or self._inflected(
                key
            )
        if word_class is None and lexicon.romaniser and self.has_lexicon and key.isascii():
            if lexicon_of(PARTNER).classes.get(key) == NAME:  # rahul, bihar
                return True
            word_class = lexicon.classes.get(lexicon.native_word(key))
        if word_class not in (None, "name-or-noun") or self._is_ordinal(key):
            return word_class == NAME
        if self._is_short_form(key):
            return True
        if word[1:] != word[1:].lower() and "-" not in word:  # SEO, iPhone
            return True
        if not (inside and self._language.capitals and word[:1].isupper()):
            return False
        ending = None if lexicon.romaniser else self._by_ending(key)
        return ending in (None, "ADV", "participle")  # Italy, Ahmed

    def contexts(self) -> set[str]:
        """The words, classes and tags that a rule looks back at."""
        return {context for rule in self._lexicon.rules.values() for context in rule}

    def _class_of(self, key: str) -> str:
        lexicon = self._lexicon
        if word_class := lexicon.classes.get(key):
            return word_class
        if self._is_ordinal(key):
            return "ADJ"
        last = key.rpartition("-")[2]  # the head of a compound
        if word_class := lexicon.classes.get(last) or self._inflected(last) or self._by_ending(key):
            return word_class
        return "rare" if "rare" in lexicon.rules and last not in lexicon.shares else "unlisted"

    def _inflected(self, key: str) -> str | None:
        """The class of a form such as one in -ing or -ed, whose stem is listed."""
        for ending, word_class in self._language.inflections.items():
            if key.endswith(ending):
                stem, classes = key.removesuffix(ending), self._lexicon.classes
                if any(form in classes for form in (stem, stem + "e", stem + "y", stem[:-1])):
                    return word_class
        return None

    def _by_ending(self, key: str) -> str | None:
        endings = self._lexicon.endings
        for start in range(max(len(key) - _LONGEST_ENDING, 2), len(key)):
            if word_class := endings.get(key[start:]):
                return word_class
        return None


def read_non_word(key: str) -> WordReading:
    if any(map(str.isnumeric, key)):
        return WordReading("0", "NUM")
    if any(map(str.isalpha, key)):  # a placeholder
        return WordReading(key, NO_TAG)
    marks = all(unicodedata.category(character)[0] == "P" for character in key)
    return WordReading(key, "PUNCT" if key == "|" or (marks and key not in _SYMBOLS) else "SYM")


def apply_rules(readings: Iterable[WordReading], last: LastWord) -> tuple[list[str], LastWord]:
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


def apply_rules_to_text(
    readings: Sequence[WordReading], ids: Ids, lengths: Ids
) -> tuple[list[str], Ids]:
    """The distinct tags, and the place among them of each token, which has `readings[ids]`."""
    readings = [*readings, SENTENCE_START]
    tokens = with_starts(ids, lengths, len(readings) - 1)
    names, tags = numbered([rule[""] if rule else word_class for _, word_class, rule in readings])
    needs_context = np.array([len(rule or ()) > 1 for _, _, rule in readings])[tokens]
    asked = needs_context | np.roll(needs_context, -1)  # those words, and the one before each
    found = apply_rules(taken(readings, tokens[asked]), NO_LAST_WORD)[0]
    names, ids = numbered(names + found)
    tags = tags[tokens]
    tags[asked] = ids[len(ids) - len(found) :]
    return names, tags[tokens < len(readings) - 1]
