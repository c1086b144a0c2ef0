"""ESPnet's decoding folder, with `logdir/output.J/Nbest_recog/text` and `score` in it."""

import re
from pathlib import Path

from flmopt.decoding.formats.rows import by_key, finite, read_rows
from flmopt.decoding.nbest import Hypothesis, Nbest, NbestError

_TENSOR = re.compile(r"^tensor\(|[,)].*")


def rank_folders(folder: Path) -> list[Path]:
    """The folders `Nbest_recog`, by rank and then by job. There are none in another kind."""
    found = (own for above in ("", "*/", "logdir/*/") for own in folder.glob(f"{above}*best_recog"))
    return sorted(set(found), key=lambda own: (_numbers(own.name), _numbers(own.parent.name), own))


def read(folders: list[Path]) -> Nbest:
    ranked: dict[str, dict[str, Hypothesis]] = {}
    for folder in folders:
        text, scores = (
            by_key(path, read_rows(path)) for path in (folder / "text", folder / "score")
        )
        for key, (_, tokens) in text.items():
            if key not in scores or folder.name in ranked.setdefault(key, {}):
                raise NbestError(
                    f"{folder}: {key} lacks a score, or is also in another folder of this name. "
                    "Give the whole folder of one decoding."
                )
            number, fields = scores[key]
            score = finite(_TENSOR.sub("", "".join(fields[:1])), f"{folder / 'score'}:{number}")
            ranked[key][folder.name] = Hypothesis(tokens, score)
    return Nbest({key: list(hypotheses.values()) for key, hypotheses in ranked.items()})


def _numbers(name: str) -> list[int]:
    return list(map(int, re.findall(r"\d+", name)))
