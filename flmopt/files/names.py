"""What a file's name says."""

import os
from pathlib import Path
from unicodedata import normalize

PathLike = str | os.PathLike[str]


def is_gzip(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"


def decoded(typed: str) -> str:
    """An argument or a file's name as text in NFC. In an ASCII locale it comes as surrogates."""
    return normalize("NFC", typed.encode(errors="surrogateescape").decode(errors="replace"))


def path_in_text(name: str) -> Path:
    """The file that a name inside a text file stands for, whatever the locale."""
    return Path(os.fsdecode(name.encode()))
