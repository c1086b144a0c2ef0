"""What a file's name says."""

import os
from collections.abc import Sequence
from pathlib import Path
from unicodedata import normalize

PathLike = str | os.PathLike[str]
Paths = PathLike | Sequence[PathLike]  # files, folders or `-`, which are read as one text

_NAMED = 3


def listed(paths: Paths) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def name_of(paths: Paths) -> str:
    """What a message calls these files."""
    names = list(map(str, listed(paths)))
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


def decoded(typed: str) -> str:
    """An argument or a file's name as text in NFC. In an ASCII locale it comes as surrogates."""
    return normalize("NFC", typed.encode(errors="surrogateescape").decode(errors="replace"))


def path_in_text(name: str) -> Path:
    """The file that a name inside a text file stands for, whatever the locale."""
    return Path(os.fsdecode(name.encode()))
