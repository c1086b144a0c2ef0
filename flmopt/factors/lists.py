"""The lists that a user can edit: the languages, their words, and the code-switching lists."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from flmopt.corpus import tokens
from flmopt.errors import CorpusError
from flmopt.files import PathLike, parse_json, read_lines, read_settings, together, write_text
from flmopt.languages.language import (
    MAX_LANGUAGES,
    Language,
    Languages,
    built_in,
    in_words,
    version_1,
)
from flmopt.languages.lexicon import key_of

VERSION = 2
SETTINGS = "languages.json"
TOKENS = "tokens.json"  # beside a pair of version 1, it says that newer rules made the tokens
FILES = {
    "native_words": "native.txt",
    "foreign_words": "foreign.txt",
    "names": "names.txt",
    "non_switching": "non-switching.txt",
    "switching": "switching.txt",
}
_BUILT = ("non_switching", "switching")
_SIDES = ("native", "foreign")
_EXAMPLE = '{"version": 2, "languages": ["tr", "de"]}'


@dataclass(frozen=True)
class Lists:
    """Speakers switch from the first language to the others. Words are held as keys.

    The native words are those of the first language, and the foreign ones those of the second.
    `version` is that of the rules by which the languages are told apart.
    """

    languages: Languages = field(default_factory=lambda: version_1()[0])
    native_words: frozenset[str] = frozenset()
    foreign_words: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()
    non_switching: frozenset[str] = frozenset()
    switching: frozenset[str] = frozenset()
    version: int = VERSION

    @classmethod
    def of_version_1(cls) -> "Lists":
        """The pair that version 1 had where none was named."""
        sides = ({"label": x.label, "code": x.code} for x in version_1()[0])
        return cls.from_json({"version": 1, **dict(zip(_SIDES, sides, strict=True))})

    def to_json(self) -> dict[str, Any]:
        return self._settings() | {name: sorted(getattr(self, name)) for name in FILES}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Lists":
        """Raises KeyError, TypeError or ValueError if the data is damaged."""
        if data["version"] == 1:
            languages = tuple(_of_version_1(side == _SIDES[0], **data[side]) for side in _SIDES)
        elif data["version"] == VERSION:
            languages = tuple(map(Language.from_json, data["languages"]))
        else:
            raise ValueError(f"version {data['version']} needs a newer flmopt")
        if not 0 < len(languages) <= MAX_LANGUAGES:
            raise ValueError(f"it needs 1 to {MAX_LANGUAGES} languages")
        if len({language.label for language in languages}) < len(languages):
            raise ValueError("two labels are the same")
        words: dict[str, Any] = {x: frozenset(" ".join(data.get(x, ())).split()) for x in FILES}
        return cls(languages, **words, version=int(data["version"]))

    def _settings(self) -> dict[str, Any]:
        if self.version > 1:
            return {"version": self.version, "languages": [x.to_json() for x in self.languages]}
        return {"version": 1} | {
            side: {"label": x.label, "code": x.wordfreq or None, "capitals": x.capitals}
            for side, x in zip(_SIDES, self.languages, strict=True)
        }


def _of_version_1(
    native: bool, label: str, code: str | None = None, capitals: bool = True
) -> Language:
    """Version 1 knew a language by wordfreq's list alone, apart from its own pair."""
    bare = Language(code or "", label, label, (), wordfreq=code or "", capitals=capitals).checked()
    known = built_in().get(bare.code)
    if known is None:
        return bare
    if known not in version_1()[0]:
        return replace(bare, name=known.name, lower=known.lower)
    # A script counted for the native language only, and with its whole Unicode block.
    scripts = tuple(f"Block={x}" for x in known.scripts if native and known.own_letters)
    later: dict[str, Any] = dict.fromkeys(("roman", "informal", "fillers"), "")
    return replace(known, label=label, capitals=capitals, scripts=scripts, **later)


def has_lists(folder: PathLike) -> bool:
    """Whether the folder has code-switching lists, and not just a language pair."""
    return any(Path(folder, FILES[field]).exists() for field in _BUILT)


def read_languages(folder: PathLike | None) -> Languages:
    """The languages that a folder names, if any."""
    if folder and (Path(folder, SETTINGS).exists() or has_lists(folder)):
        return _read_settings(Path(folder, SETTINGS)).languages
    return ()


def has_old_tokens(folder: PathLike | None) -> bool:
    """Whether the folder's lists were built from text that version 1 of the cleaning made."""
    if not (folder and has_lists(folder)) or Path(folder, TOKENS).exists():
        return False
    return _read_settings(Path(folder, SETTINGS)).version == 1


def read_lists(folder: PathLike, languages: Languages = ()) -> Lists:
    """Every file may be missing, but the two code-switching lists go together.

    `languages` serve where the folder names none, and must agree with it where it does.
    """
    built, named = has_lists(folder), read_languages(folder)
    if named and languages and [x.code for x in named] != [x.code for x in languages]:
        raise CorpusError(
            f"{Path(folder)}: its lists are for {in_words(named)}. Leave --languages out, or use "
            "a new folder."
        )
    lists = Lists(languages) if languages and not named else _read_settings(Path(folder, SETTINGS))
    words: dict[str, Any] = {}
    for name, file in FILES.items():
        if (path := Path(folder, file)).exists():
            words[name] = _read_words(path)
        elif built and name in _BUILT:
            raise CorpusError(
                f"{path}: is missing. Restore it, or build the lists from the training text again "
                "in a new folder."
            )
    lists = replace(lists, **words)
    for side, language in zip(_SIDES, lists.languages, strict=False):
        known = language.wordfreq or language.words or language.own_letters
        if not (known or getattr(lists, f"{side}_words")):
            raise CorpusError(
                f"{folder}: no words of {language.label}. List some in {side}.txt, or give the "
                f"language a code in {SETTINGS}."
            )
    if lists.foreign_words and len(lists.languages) == 1:
        raise CorpusError(f"{folder}: has foreign words, but one language. Name two.")
    return lists


def write_lists(lists: Lists, folder: PathLike) -> None:
    """Write the files that the folder lacks. None that is there is ever replaced."""
    there = read_lists(folder, read_languages(folder) or lists.languages)
    files = {SETTINGS: [json.dumps(lists._settings(), indent=1, ensure_ascii=False)]}
    same = {SETTINGS: there._settings() == lists._settings()}
    for attribute, name in FILES.items():
        files[name] = sorted(getattr(lists, attribute))
        same[name] = getattr(there, attribute) == getattr(lists, attribute)
    if lists.version == 1 and Path(folder, SETTINGS).exists() and not has_lists(folder):
        files[TOKENS], same[TOKENS] = [json.dumps({"version": tokens.VERSION})], True
    missing = [name for name in files if not Path(folder, name).exists()]
    for name in files:
        if name not in missing and not same[name]:
            raise CorpusError(
                f"{Path(folder, name)}: holds another list, and lists are never overwritten. Use "
                "them as they are, or write to a new folder."
            )
    with together():
        for name in missing:
            write_text(Path(folder, name), (line + "\n" for line in files[name]))


def _read_settings(path: Path) -> Lists:
    if not path.exists():
        return Lists.of_version_1()
    text = read_settings(path, CorpusError)
    try:
        return Lists.from_json(parse_json(text))
    except (KeyError, TypeError, ValueError) as cause:
        reason = f"no {cause}" if isinstance(cause, KeyError) else cause
        raise CorpusError(f"{path}: not a language pair ({reason}). Follow {_EXAMPLE}") from None


def _read_words(path: Path) -> frozenset[str]:
    words = set()
    for number, line in read_lines(path, CorpusError):
        if len(keys := key_of(line).split()) > 1:
            raise CorpusError(f"{path}:{number}: more than one word. Write one word a line.")
        words.update(keys)
    return frozenset(words)
