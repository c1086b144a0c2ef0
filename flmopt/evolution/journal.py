"""A run's journal: its identity, then each generation's outcomes on one line.

Breeding is a function of the seed and the outcomes so far, so replaying the outcomes rebuilds the
search exactly. A line that a kill has torn is dropped, and that generation is scored again.
"""

import json
import os
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from flmopt.errors import SearchError
from flmopt.evolution.space import Outcome, Space
from flmopt.files import parse_json, write_text
from flmopt.version import __version__

FORMAT, VERSION = "flmopt-journal", 1


class Journal:
    def __init__(self, path: Path, identity: dict[str, Any]) -> None:
        self.path = path
        self._header = {"format": FORMAT, "version": VERSION, "flmopt": __version__, **identity}
        self._lines: list[bytes] = []
        if path.exists():
            *lines, torn = path.read_bytes().split(b"\n")
            self._check(lines[0] if lines else b"")
            self._lines = lines[1:]
            os.truncate(path, path.stat().st_size - len(torn))

    def __len__(self) -> int:
        return len(self._lines)

    def recall(
        self, generation: int, space: Space[Any], genomes: Sequence[Any], keys: Sequence[bytes]
    ) -> list[Outcome | None]:
        with suppress(ValueError, LookupError, TypeError):
            entry = parse_json(self._lines[generation].decode())
            if entry["candidates"] == _checksum(keys):
                rows = zip(entry["outcomes"], genomes, strict=True)
                return [None if row is None else _outcome(row, space, x) for row, x in rows]
        raise SearchError(
            f"{self.path}:{generation + 2}: damaged, or written by a version of flmopt that "
            "breeds other candidates. Delete this line and all after it, then resume."
        )

    def record(self, keys: Sequence[bytes], outcomes: Sequence[Outcome | None]) -> None:
        if not self.path.exists():
            write_text(self.path, [json.dumps(self._header), "\n"])
        line = json.dumps({"candidates": _checksum(keys), "outcomes": outcomes})
        with self.path.open("ab") as file:
            file.write(line.encode() + b"\n")

    def _check(self, line: bytes) -> None:
        try:
            stored = parse_json(line.decode())
            if (stored["format"], stored["version"]) != (FORMAT, VERSION):
                raise ValueError
            changed = [
                name
                for group in ("digests", "settings")
                for name, value in self._header[group].items()
                if stored[group].get(name, value) != value
            ]
        except (ValueError, LookupError, TypeError, AttributeError):
            raise SearchError(
                f"{self.path}: not a journal of format version {VERSION}. Upgrade flmopt, or "
                "start again in another folder."
            ) from None
        if changed:
            raise SearchError(
                f"{self.path.parent}: cannot resume, because the data or settings have changed "
                f"({', '.join(changed)}). Restore them, or start again in another folder."
            )


def _outcome(row: Any, space: Space[Any], genome: Any) -> Outcome:
    outcome = Outcome(*row)
    if not all(0 < figure < 1e300 for figure in outcome[:-1]):
        raise ValueError
    space.adopt(genome, outcome)  # raises if its parameters do not fit
    return outcome


def _checksum(keys: Sequence[bytes]) -> int:
    return zlib.crc32(b"".join(keys))
