"""The lists that a user can edit: a language pair, its words, and the code-switching lists."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from flmopt.errors import CorpusError
from flmopt.factors.lexicon import ENGLISH, HINDI, frequency_codes, key_of
from flmopt.files import PathLike, parse_json, read_lines, read_settings, together, write_text

VERSION = 1
UNLISTED = "unk"
SETTINGS = "languages.json"
FILES = {
    "native_words": "native.txt",
    "foreign_words": "foreign.txt",
    "names": "names.txt",
    "non_switching": "non-switching.txt",
    "switching": "switching.txt",
}
_BUILT = ("non_switching", "switching")
_EXAMPLE = '{"version": 1, "native": {"label": "Tur", "code": "tr"}, "foreign": {"label": "Deu"}}'


@dataclass(frozen=True)
class Language:
    label: str
    code: str | None = None  # wordfreq's, for its frequencies
    capitals: bool = True  # whether a capital inside a sentence marks a name; not so in German

    def __post_init__(self) -> None:
        if not (isinstance(self.label, str) and self.label.isalnum()) or self.label == UNLISTED:
            raise ValueError(f"a label is letters and digits, and not {UNLISTED}")
        if not isinstance(self.capitals, bool):
            raise ValueError("capitals is true or false")
        if self.code not in (None, HINDI, ENGLISH) and self.code not in frequency_codes():
            raise ValueError(f"a code is null or one of {' '.join(frequency_codes())}")


@dataclass(frozen=True)
class Lists:
    """Speakers switch from the native language to the foreign one. Words are held as keys."""

    native: Language = Language("Hnd", HINDI)
    foreign: Language = Language("Eng", ENGLISH)
    native_words: frozenset[str] = frozenset()
    foreign_words: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()
    non_switching: frozenset[str] = frozenset()
    switching: frozenset[str] = frozenset()

    def to_json(self) -> dict[str, Any]:
        return self._settings() | {field: sorted(getattr(self, field)) for field in FILES}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Lists":
        """Raises KeyError, TypeError or ValueError if the data is damaged."""
        if data["version"] != VERSION:
            raise ValueError(f"version {data['version']} needs a newer flmopt")
        native, foreign = Language(**data["native"]), Language(**data["foreign"])
        if native.label == foreign.label:
            raise ValueError("the two labels are the same")
        words = {field: frozenset(" ".join(data.get(field, ())).split()) for field in FILES}
        return cls(native, foreign, **words)

    def _settings(self) -> dict[str, Any]:
        return {"version": VERSION, "native": asdict(self.native), "foreign": asdict(self.foreign)}


def has_lists(folder: PathLike) -> bool:
    """Whether the folder has code-switching lists, and not just a language pair."""
    return any(Path(folder, FILES[field]).exists() for field in _BUILT)


def read_lists(folder: PathLike) -> Lists:
    """Every file may be missing, but the two code-switching lists go together."""
    lists, built = _read_pair(Path(folder, SETTINGS)), has_lists(folder)
    words: dict[str, Any] = {}
    for field, name in FILES.items():
        if (path := Path(folder, name)).exists():
            words[field] = _read_words(path)
        elif built and field in _BUILT:
            raise CorpusError(
                f"{path}: is missing. Restore it, or build the lists from the training text again "
                "in a new folder."
            )
    lists = replace(lists, **words)
    for side, language in (("native", lists.native), ("foreign", lists.foreign)):
        if not (language.code or getattr(lists, f"{side}_words")):
            raise CorpusError(
                f"{folder}: no words of {language.label}. List some in {side}.txt, or give the "
                f"language a code in {SETTINGS}."
            )
    return lists


def write_lists(lists: Lists, folder: PathLike) -> None:
    """Write the files that the folder lacks. None that is there is ever replaced."""
    there = read_lists(folder)
    files = {SETTINGS: [json.dumps(lists._settings(), indent=1)]}
    same = {SETTINGS: there._settings() == lists._settings()}
    for field, name in FILES.items():
        files[name] = sorted(getattr(lists, field))
        same[name] = getattr(there, field) == getattr(lists, field)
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


def _read_pair(path: Path) -> Lists:
    if not path.exists():
        return Lists()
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
