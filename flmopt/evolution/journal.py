"""A run's journal: its identity, then one line for each generation.

A line holds the generation's genomes with their outcomes, and names the survivors. That is the
whole state of a search, so resuming runs no genetic operator. A line that a kill has torn is
dropped, and that generation is bred and scored again.
"""

import logging
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from flmopt.errors import SearchError, SpecError
from flmopt.evolution.loop import Generation
from flmopt.evolution.pieces import Pieces, compact_json
from flmopt.evolution.settings import SearchSettings, Task
from flmopt.evolution.space import FIGURES, Outcome, Space
from flmopt.files import parse_json, write_text
from flmopt.files.folder import JOURNAL
from flmopt.files.writing import append_line
from flmopt.lm.model_spec import ModelSpec
from flmopt.model.specs import read_spec, spec_from_json, spec_to_json
from flmopt.version import __version__

FORMAT, VERSION = "flmopt-journal", 2
_BESIDE_VERSION_1 = "journal-2.jsonl"
_DAMAGE = ValueError, LookupError, TypeError, AttributeError, SpecError

log = logging.getLogger("flmopt")


class Journal:
    def __init__(self, folder: Path, identity: dict[str, Any], name: str = JOURNAL) -> None:
        self.path = folder / name
        self.digests = identity["digests"]
        self.earlier_winners: list[ModelSpec] = []  # of a run with a version 1 journal
        self._earlier_generations = 0
        self._header = {"format": FORMAT, "version": VERSION, "flmopt": __version__, **identity}
        self._narrowed: dict[str, Any] = {}  # the settings that a short time has changed
        self._lines: list[bytes] = []
        self._pieces = Pieces()
        if self.path.exists() and self._open() == 1:
            self._succeed_version_1(folder)

    def __len__(self) -> int:
        """The number of generations that it had when it was opened."""
        return len(self._lines)

    @property
    def last_generation(self) -> int:
        return max(len(self), self._earlier_generations) - 1

    def continued(self, task: Task) -> Task:
        """The task as the recorded run had it."""
        settings = replace(task.settings, **self._narrowed)
        return replace(task, starts=[*self.earlier_winners, *task.starts], settings=settings)

    def generations(self, space: Space[Any]) -> Iterator[Generation[Any]]:
        candidates = 0
        for number, line in enumerate(self._lines):
            try:
                generation = self._parse(line, number, space)
                candidates += len(generation.genomes)
                if not all(0 <= survivor < candidates for survivor in generation.survivors):
                    raise ValueError("a survivor is no candidate")
            except _DAMAGE:
                raise SearchError(
                    f"{self.path}:{number + 2}: damaged. Delete this line and all after it, then "
                    "resume."
                ) from None
            yield generation
        self._pieces.forget_decoded()

    def begin(self) -> None:
        """Write the header, which lets the folder be resumed."""
        added = {
            "continues": list(map(spec_to_json, self.earlier_winners)),
            "narrowed": self._narrowed,
        }
        write_text(self.path, [compact_json(self._header | added), "\n"])

    def append(
        self, generation: Generation[Any], space: Space[Any], settings: SearchSettings
    ) -> None:
        """`settings` are those in force, which a short time may have narrowed."""
        if generation.number == 0:
            asked, in_force = self._header["settings"], settings.to_json()
            self._narrowed = {name: v for name, v in in_force.items() if v != asked[name]}
            self.begin()
        known, survivors = len(self._pieces.texts), set(generation.survivors)
        candidates = []
        pairs = zip(generation.genomes, generation.outcomes, strict=True)
        for number, (genome, outcome) in enumerate(pairs, generation.first):
            figures = {name: getattr(outcome, name) for name in FIGURES} if outcome else {}
            stored = space.to_json(genome, self._pieces, tuned=number in survivors)
            candidates.append({"genome": stored, **figures})
        fields = {
            "generation": str(generation.number),
            "first": str(generation.first),
            "pieces": f"[{','.join(self._pieces.texts[known:])}]",
            "candidates": compact_json(candidates),
            "survivors": compact_json(generation.survivors),
        }
        body = ",".join(f'"{name}":{text}' for name, text in fields.items())
        append_line(self.path, f'{{{body},"crc":{_checksum(f"{{{body}}}")}}}')

    def _parse(self, line: bytes, number: int, space: Space[Any]) -> Generation[Any]:
        entry = parse_json(line.decode())
        if entry.pop("crc") != _checksum(compact_json(entry)) or entry["generation"] != number:
            raise ValueError("the line was changed or moved")
        self._pieces.extend(map(compact_json, entry["pieces"]))
        rows = entry["candidates"]
        genomes = [space.from_json(row["genome"], self._pieces) for row in rows]
        outcomes = [Outcome(*map(row.get, FIGURES)) if "fitness" in row else None for row in rows]
        return Generation(number, entry["first"], genomes, outcomes, entry["survivors"])

    def _open(self) -> int:
        """Read the file and check its identity. Returns its format version."""
        *lines, torn = self.path.read_bytes().split(b"\n")
        version = self._check(lines[0] if lines else b"")
        self._lines = lines[1:]
        if not self._lines:
            self._narrowed = {}
        if version == VERSION:
            os.truncate(self.path, self.path.stat().st_size - len(torn))
        return version

    def _succeed_version_1(self, folder: Path) -> None:
        """Version 1 has no genomes. The file stays as it is, and a new journal lies beside it."""
        self._earlier_generations = len(self)
        self._lines, self.path = [], folder / _BESIDE_VERSION_1
        if self.path.exists():
            self._open()
            return
        plan = "There is no best.json, so the search runs again with the recorded settings."
        if (folder / "best.json").exists():
            self.earlier_winners = [read_spec(folder / "best.json")]
            plan = "The search goes on from best.json."
        log.warning("%s has a version 1 journal, which holds no models. %s", folder, plan)

    def _check(self, line: bytes) -> int:
        with suppress(*_DAMAGE):
            stored = parse_json(line.decode())
            if stored["format"] == FORMAT and stored["version"] in (1, VERSION):
                narrowed = stored.get("narrowed", {})
                self._narrowed = {k: tuple(v) if k == "factors" else v for k, v in narrowed.items()}
                SearchSettings(**self._narrowed)  # raises if they are damaged
                self._refuse_changes(stored)
                self.earlier_winners = list(map(spec_from_json, stored.get("continues", [])))
                return int(stored["version"])
        raise SearchError(
            f"{self.path}: not a journal of format version 1 or {VERSION}. Upgrade flmopt, or "
            "start again in another folder."
        )

    def _refuse_changes(self, stored: Any) -> None:
        """A setting may have the value that was first asked for, or the narrowed one."""
        changed = []
        for group in ("digests", "settings"):
            in_force = stored[group] | stored.get("narrowed", {})
            for name, value in self._header[group].items():
                if value not in (stored[group].get(name, value), in_force.get(name, value)):
                    changed.append(name)
        if changed:
            raise SearchError(
                f"{self.path.parent}: cannot resume, because the data or settings have changed "
                f"({', '.join(changed)}). Restore them, or start again in another folder."
            )


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())
