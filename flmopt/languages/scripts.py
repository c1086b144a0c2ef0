"""The script of a letter and of a word, by Unicode's properties."""

from collections.abc import Iterable
from functools import cache

import regex

LATIN, HAN = "Latin", "Han"
OTHER = "other"

# The scripts that Unicode recommends for general use (UAX 31), and others of living languages.
NAMES = """Latin Devanagari Han Arabic Cyrillic Bengali Tamil Telugu Malayalam Kannada Gujarati
Gurmukhi Oriya Sinhala Hiragana Katakana Hangul Bopomofo Thai Lao Khmer Myanmar Tibetan Greek Hebrew
Armenian Georgian Ethiopic Thaana Syriac Nko Tifinagh Adlam Vai Mongolian Yi Cherokee
Canadian_Aboriginal Ol_Chiki Meetei_Mayek Chakma Syloti_Nagri Limbu Lepcha Newa Hanifi_Rohingya
Balinese Javanese Sundanese Batak Buginese Tagalog Cham Kayah_Li Lisu Miao Tai_Le New_Tai_Lue
Tai_Tham Tai_Viet Coptic Osage Bamum Mandaic""".split()  # noqa: SIM905

_LETTER = regex.compile(r"[\p{L}--\p{Common}--\p{Inherited}]", regex.V1)
_PLACEHOLDER = regex.compile(r"<[^<>]+>")


def letters_of(scripts: Iterable[str]) -> str:
    """A pattern for one character of these scripts."""
    return "[" + "".join(rf"\p{{{script}}}" for script in scripts) + "]"


@cache
def script_of_letter(character: str) -> str | None:
    """None for all that is no letter, and for a letter that scripts share."""
    if not _LETTER.match(character):
        return None
    return next((name for name in NAMES if _pattern(name).match(character)), OTHER)


def script_of(word: str) -> str | None:
    """The script of the first letter. A placeholder such as `<url>` has none."""
    if word.startswith("<") and _PLACEHOLDER.match(word):
        return None
    return next(filter(None, map(script_of_letter, word)), None)


def writing_of(word: str) -> str | None:
    """As `script_of`, but the scripts that Japanese and Chinese write together count as Han."""
    script = script_of(word)
    return HAN if script in ("Hiragana", "Katakana", "Bopomofo") else script


@cache
def _pattern(script: str) -> "regex.Pattern[str]":
    return regex.compile(letters_of([script]))
