"""N-best lists, in Kaldi's files and SRILM's. Scores are held as natural log probabilities."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from flmopt.errors import FlmoptError
from flmopt.files import PathLike, decoded, read_lines

_KEY = re.compile(r"(.+)-(\d{1,9})")
_SRILM = re.compile(r"([-+]?[.\d]+(e[-+]?\d+)? ){2}\d+", re.IGNORECASE)
_BYTELOG = 1024 * math.log(1.0001)


class NbestError(FlmoptError):
    """N-best lists, their costs or their weights cannot be used."""


class Hypothesis(NamedTuple):
    tokens: list[str]
    acoustic: float = 0.0
    first_pass: float = 0.0  # the first pass's language model


@dataclass(frozen=True)
class Nbest:
    """Each utterance's hypotheses, the first pass's best first."""

    lists: dict[str, list[Hypothesis]]
    has_first_pass: bool = False


def read_nbest(
    path: PathLike, ac_cost: PathLike | None = None, lm_cost: PathLike | None = None
) -> Nbest:
    """Read Kaldi's text with its costs, or a file or a folder of SRILM's lists."""
    files = [Path(path)]
    if Path(path).is_dir():
        files = sorted(file for file in Path(path).iterdir() if not file.name.startswith("."))
    _, fields = next(_rows(files[0]), (0, [])) if files else (0, [])
    if not fields:
        raise NbestError(f"{path}: holds no hypothesis. Give a file of n-best lists.")
    if files == [Path(path)] and _KEY.fullmatch(fields[0]) and not _is_srilm(fields):
        return _read_kaldi(path, ac_cost, lm_cost)
    if ac_cost or lm_cost:
        raise NbestError(
            f"{path}: cost files go with Kaldi's text, whose lines start with a key like utt-1. "
            "Leave them out for SRILM's lists."
        )
    lists = {}
    for file in files:
        name = re.sub(r"(\.(score|nbest|txt))?(\.gz)?$", "", decoded(file.name), count=1)
        if name in lists:
            raise NbestError(f"{file}: a second list for the utterance {name}. Remove one.")
        lists[name] = read_srilm_list(file)
    return Nbest(lists, any(h.first_pass for hypotheses in lists.values() for h in hypotheses))


def read_srilm_list(path: PathLike) -> list[Hypothesis]:
    """`ascore lscore nwords words`, or after the header NBestList1.0, `(bytelog) words`."""
    hypotheses, composite = list[Hypothesis](), False
    for number, fields in _rows(path):
        where = f"{path}:{number}"
        if fields == ["NBestList1.0"] and not hypotheses:
            composite = True
        elif composite:
            hypotheses.append(Hypothesis(fields[1:], _BYTELOG * _number(fields[0][1:-1], where)))
        elif _is_srilm(fields):
            scores = (math.log(10) * _number(field, where) for field in fields[:2])
            hypotheses.append(Hypothesis(fields[3:], *scores))
        else:
            raise NbestError(
                f"{where}: expected Kaldi's 'utt-1 words' or SRILM's 'ascore lscore nwords words'. "
                "Convert NBestList2.0 with SRILM's nbest-lattice -write-nbest."
            )
    return hypotheses or [Hypothesis([])]


def _read_kaldi(path: PathLike, ac_cost: PathLike | None, lm_cost: PathLike | None) -> Nbest:
    text = _keyed(path)
    scores = zip(_scores(ac_cost, text), _scores(lm_cost, text), strict=True)
    ranked: dict[str, list[tuple[int, Hypothesis]]] = {}
    for (key, (number, tokens)), (acoustic, first_pass) in zip(text.items(), scores, strict=True):
        if not (match := _KEY.fullmatch(key)):
            raise NbestError(f"{path}:{number}: '{key}' is not a key like utt-1. Mend the line.")
        hypothesis = Hypothesis(tokens, acoustic, first_pass)
        ranked.setdefault(match[1], []).append((int(match[2]), hypothesis))
    lists = {name: [h for _, h in sorted(hypotheses)] for name, hypotheses in ranked.items()}
    return Nbest(lists, lm_cost is not None)


def _scores(path: PathLike | None, keys: Iterable[str]) -> Iterator[float]:
    costs = _keyed(path) if path else {}
    for key in keys:
        if path and key not in costs:
            raise NbestError(f"{path}: has no cost for {key}. Use the files of one decoding.")
        number, fields = costs.get(key, (0, ["0"]))
        yield -_number(" ".join(fields), f"{path}:{number}")


def _keyed(path: PathLike) -> dict[str, tuple[int, list[str]]]:
    rows: dict[str, tuple[int, list[str]]] = {}
    for number, (key, *fields) in _rows(path):
        if key in rows:
            raise NbestError(f"{path}:{number}: {key} is also on line {rows[key][0]}. Remove one.")
        rows[key] = number, fields
    return rows


def _rows(path: PathLike) -> Iterator[tuple[int, list[str]]]:
    return ((n, fields) for n, line in read_lines(path, NbestError) if (fields := line.split()))


def _is_srilm(fields: Sequence[str]) -> bool:
    return bool(_SRILM.fullmatch(" ".join(fields[:3])))


def _number(text: str, where: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise NbestError(f"{where}: '{text}' is not a finite number. Mend the line.")
