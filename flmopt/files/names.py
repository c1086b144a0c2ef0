"""What a file's name says."""

import os
from pathlib import Path

PathLike = str | os.PathLike[str]


def is_gzip(path: PathLike) -> bool:
    return Path(path).suffix.lower() == ".gz"


def path_in_text(name: str) -> Path:
    """The file that a name inside a text file stands for, whatever the locale."""
    return Path(os.fsdecode(name.encode()))
