"""A language is a value that is made of data alone. docs/formats.md describes each field."""

import tomllib
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any, Self

import regex

from flmopt.arguments import checked
from flmopt.errors import CorpusError
from flmopt.files import PathLike, read_settings
from flmopt.languages import frequencies
from flmopt.languages.romanise import Romanisation
from flmopt.languages.scripts import LATIN, letters_of

VERSION = 1
UNLISTED = "unk"  # the label of no language
PARTNER = "en"  # the language that most others mix with
MAX_LANGUAGES = 6
WORDLISTS = files("flmopt") / "wordlists"

_PATTERNS = ("joiners", "ordinal", "short_forms")


def _table() -> Any:
    return field(default_factory=dict, hash=False)


@dataclass(frozen=True, repr=False)
class Language:
    """A list of words is one string, with spaces between the words."""

    code: str
    name: str
    label: str  # its value of the factor L
    scripts: tuple[str, ...] = (LATIN,)  # Unicode's names; with none, the words alone decide

    # Cleaning
    lower: Mapping[str, str] = _table()  # capitals whose small letter is not the usual one
    lookalikes: Mapping[str, str] = _table()  # sequences, and the one way to write them
    repairs: Mapping[str, str] = _table()  # the same, as regular expressions
    joiners: str = ""  # matches a joiner where it is part of the spelling
    whole_letters: str = ""  # that NFKC must not take apart
    stops: str = ""  # that end a sentence, beside those that Unicode lists
    abbreviations: str = ""
    initials: str = ""

    # Telling its words from others
    wordfreq: str = ""  # the code of its list there
    words: str = ""  # the commonest first
    informal: str = ""  # common in speech or chat, and rarer in wordfreq
    fillers: str = ""  # sounds of hesitation, which other languages share
    roman: str = ""  # words as they are typed in Latin letters, the commonest first
    romanisation: Mapping[str, Any] = _table()
    spelt_like: tuple[str, ...] = ()  # languages whose romanised words look like its own
    sounds_like: str = ""  # a language whose romanised words are its own too
    same_letters: Mapping[str, str] = _table()  # differences that word lists ignore

    # Parts of speech
    capitals: bool = True  # whether a capital inside a sentence marks a name; not so in German
    lexicon: str = ""  # a built-in one
    tags: Mapping[str, str] = _table()  # each tag's words
    ordinal: str = ""
    short_forms: str = ""
    inflections: Mapping[str, str] = _table()
    treebank: str = ""  # a name for `flmopt fetch`
    prefixes: str = ""  # words that a treebank sets apart, and people join to the next word
    contractions: Mapping[str, str] = _table()  # for two words of a treebank, what people write

    @cached_property
    def own_letters(self) -> "regex.Pattern[str] | None":
        """Finds a letter of its scripts other than Latin."""
        others = [script for script in self.scripts if script != LATIN]
        return regex.compile(letters_of(others)) if others else None

    @cached_property
    def romaniser(self) -> Romanisation | None:
        return Romanisation(**self.romanisation) if self.romanisation else None

    @property
    def is_romanised(self) -> bool:
        """Whether it has another script, but people also type it in Latin letters."""
        return bool(self.own_letters and (self.roman or self.romanisation))

    @property
    def takes_latin(self) -> bool:
        return LATIN in self.scripts or not self.scripts or self.is_romanised

    def to_json(self) -> str | dict[str, Any]:
        """A built-in language is stored as its code, and any other in full."""
        if built_in().get(self.code) == self:
            return self.code
        plain = Language("", "", "")
        own = (x.name for x in fields(self) if getattr(self, x.name) != getattr(plain, x.name))
        return {"version": VERSION} | {name: getattr(self, name) for name in own}

    @classmethod
    def from_json(cls, data: Any) -> "Language":
        """Raises KeyError, TypeError or ValueError if the data is damaged."""
        if not isinstance(data, str):
            return cls._of(data).checked()
        if data not in built_in():
            raise ValueError(f"no built-in language has the code '{data}'")
        return built_in()[data]

    def checked(self) -> Self:
        """Raises ValueError with the reason, if a field has a value that cannot be used."""
        plain = Language("", "", "")
        for name in (x.name for x in fields(self)):
            value, kind = getattr(self, name), type(getattr(plain, name))
            inner = value.values() if type(value) is dict and name != "romanisation" else ()
            inner = value if type(value) is tuple else inner
            if type(value) is not kind or not all(isinstance(x, str) for x in inner):
                raise ValueError(f"{name} is of the wrong type")
        if not self.label.isalnum() or self.label == UNLISTED:
            raise ValueError(f"a label is letters and digits, and not {UNLISTED}")
        if self.wordfreq and self.wordfreq not in frequencies.codes():
            raise ValueError(f"wordfreq's code is one of {' '.join(frequencies.codes())}")
        for code in filter(None, (*self.spelt_like, self.sounds_like)):
            if not (code in built_in() and built_in()[code].romanisation):
                raise ValueError(f"'{code}' is not a built-in language with a romanisation")
        if self.lexicon not in {x.lexicon for x in built_in().values()}:
            raise ValueError(f"there is no lexicon '{self.lexicon}'")
        if any(len(tag.split()) != 1 for tag in self.tags) or "" in self.lookalikes:
            raise ValueError("a tag has a space, or a tag or a lookalike is empty")
        self._check_patterns()
        return self

    def _check_patterns(self) -> None:
        try:
            _ = self.own_letters, self.romaniser, str.maketrans(dict(self.lower))
            patterns = [getattr(self, name) for name in _PATTERNS]
            for pattern in (*patterns, *self.repairs, f"[a{self.whole_letters}]"):
                regex.compile(pattern)
            for pattern, new in (*self.repairs.items(), *self.contractions.items()):
                regex.sub(f"{pattern}|", new, "")  # which tries the replacement too
        except (regex.error, IndexError, AttributeError, TypeError) as cause:
            raise ValueError(f"a script, a pattern or the romanisation is wrong: {cause}") from None

    @classmethod
    def _of(cls, data: Mapping[str, Any]) -> "Language":
        values: dict[str, Any] = {
            k: tuple(v) if isinstance(v, list) else v for k, v in dict(data).items()
        }
        if (version := values.pop("version", VERSION)) != VERSION:
            raise ValueError(f"version {version} needs a newer flmopt")
        if unknown := sorted(values.keys() - {x.name for x in fields(cls)}):
            raise ValueError(f"there is no field '{unknown[0]}'")
        if "label" not in values:
            raise ValueError("it has no label")
        return cls(**{"name": values["label"], **values})

    def __repr__(self) -> str:
        return f"<Language {self.code}: {self.name}>"


Languages = tuple[Language, ...]
Named = str | Iterable[Language | PathLike] | None  # such as "es,en" or ["es", "sw.toml"]


@cache
def built_in() -> dict[str, Language]:
    """By code. Where words cannot decide among languages of one script, the first is taken."""
    found = {}
    for file in (WORDLISTS / "languages").iterdir():
        if (code := file.name.removesuffix(".toml")) != file.name:
            found[code] = Language._of(tomllib.loads(file.read_text("utf-8")) | {"code": code})
    order = sorted(found, key=lambda x: (_rank(found[x]), x))
    return {code: found[code] for code in order}


def _rank(language: Language) -> tuple[bool, ...]:
    """The languages that flmopt knows best come first."""
    return language.code != PARTNER, not language.treebank, not language.abbreviations


@cache
def version_1() -> tuple[Languages, str]:
    """The pair that files of version 1 mean where they name none, and their abbreviations."""
    data = tomllib.loads((WORDLISTS / "version-1.toml").read_text("utf-8"))
    return languages_named(data["languages"]), data["abbreviations"]


@checked
def languages_named(named: Named) -> Languages:
    """Each language is given by its code, label or name, by its TOML file, or as a value."""
    if named is None:
        return ()
    items = filter(None, map(str.strip, named.split(","))) if isinstance(named, str) else named
    languages = tuple(x if isinstance(x, Language) else _find(str(x)) for x in items)
    labels = [language.label for language in languages]
    if len(set(labels)) < len(labels) or len(labels) > MAX_LANGUAGES:
        raise CorpusError(
            f"The languages are {', '.join(labels)}. Name at most {MAX_LANGUAGES}, each with a "
            "label of its own."
        )
    return languages


def read_language(path: PathLike) -> Language:
    """A language of the user's own. Its code is the file's name, unless the file gives one."""
    text = unicodedata.normalize("NFC", read_settings(path, CorpusError))
    try:
        language = Language._of({"code": Path(path).stem} | tomllib.loads(text)).checked()
    except (TypeError, ValueError) as cause:
        raise CorpusError(f"{path}: not a language ({cause}). See docs/formats.md.") from None
    if not (language.own_letters or language.wordfreq or language.words):
        raise CorpusError(f"{path}: no words of {language.name}. List the commonest in `words`.")
    return language


def in_words(languages: Languages) -> str:
    """Such as `Spanish (Spa) and English (Eng)`."""
    *others, last = (f"{language.name} ({language.label})" for language in languages)
    return f"{', '.join(others)} and {last}" if others else last


def _find(name: str) -> Language:
    if name.lower().endswith(".toml"):
        return read_language(name)
    for language in built_in().values():
        if name.lower() in (language.code, language.label.lower(), language.name.lower()):
            return language
    raise CorpusError(
        f"No built-in language '{name}'. Use one of {' '.join(sorted(built_in()))}, or describe "
        "it in a .toml file as docs/languages.md shows."
    )
