"""N-best lists as JSON or JSON lines, under the names that recognisers and data sets use."""

import json
import logging
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any
from unicodedata import normalize

from flmopt.decoding.formats.rows import Row
from flmopt.decoding.nbest import Hypothesis, Lists, Nbest, NbestError
from flmopt.files import PathLike, parse_json

IDS = ("id", "utt_id", "utterance_id", "key", "audio_filepath")
LISTS = ("hypotheses", "hyps", "nbest", "beams", "input", "hypothesis", "sequences", "text")
TEXTS = ("text", "transcript", "hypothesis", "hyp")
SCORES = (
    *("logit_score", "am_score", "score", "scores", "sequences_scores", "sequence_score"),
    *("acoustic_score", "asr_score", "logprob", "log_prob", "confidence"),
)
REFERENCES = ("reference", "ref", "output", "transcription")

_NUMBERED = re.compile(r"hyp_?(\d{1,9})")
_SPECIAL = re.compile(r"<\|[\w.]*\|>|<pad>")  # tokens of Hugging Face's models

Record = Mapping[str, Any]

log = logging.getLogger("flmopt")


def read(path: PathLike, rows: Iterable[Row]) -> Nbest:
    lists, references, documents = Lists(), {}, {}
    records = list(_records(path, list(rows)))
    has_ids = any(_first(record, IDS) is not None for _, record in records)
    for place, (where, record) in enumerate(records, 1):
        try:
            name = "_".join(_words(str(_first(record, IDS, "" if has_ids else place))))
            if name in lists or not name:
                raise ValueError(f"the id '{name}' is missing or repeated")
            lists[name] = _hypotheses(record)
            if (reference := _first(record, REFERENCES)) is not None:
                references[name] = _words(reference)
            if (document := record.get("document")) not in (None, ""):
                documents[name] = str(document)
        except ValueError as cause:
            raise NbestError(f"{where}: {cause}. Mend the record.") from None
    if 0 < len(references) < len(lists):
        log.warning("%s: only some lists have a reference, so they give no error rate.", path)
    nbest = replace(Nbest.of(lists), references=references, documents=documents)
    if not nbest.has_first_pass:
        _sort(lists, path)
    return nbest


def _sort(lists: Lists, path: PathLike) -> None:
    """Put the best hypotheses first."""
    ends = [(listed[0].acoustic, listed[-1].acoustic) for listed in lists.values()]
    if any(first < last for first, last in ends) and all(first <= last for first, last in ends):
        log.warning(
            "%s: every list ends with a higher score than it starts with, and higher counts as "
            "better. If these are costs, negate them.",
            path,
        )
    for listed in lists.values():
        listed.sort(key=lambda hypothesis: -hypothesis.acoustic)


def _records(path: PathLike, rows: list[Row]) -> Iterator[tuple[str, Record]]:
    """Each utterance's record, with its place in the file. Names of fields are in lower case."""
    lines = {number: " ".join(fields) for number, fields in rows}
    try:
        text = "\n".join(lines.get(number, "") for number in range(1, rows[-1][0] + 1))
        values = enumerate(_utterances(parse_json(text)), 1)
        located = [(f"{path}: record {number}", value) for number, value in values]
    except ValueError as cause:
        if getattr(cause, "msg", "") != "Extra data":
            raise _not_json(f"{path}:{getattr(cause, 'lineno', 1)}", cause) from None
        located = [x for n, line in lines.items() for x in _json_line(line, f"{path}:{n}")]
    for where, value in located:
        if value is not None:
            yield where, _lower(value if isinstance(value, dict) else {LISTS[0]: value})


def _json_line(line: str, where: str) -> list[tuple[str, Any]]:
    try:
        value = parse_json(line)
    except ValueError as cause:
        raise _not_json(where, cause) from None
    return [(where, own) for own in (_utterances(value) if isinstance(value, dict) else [value])]


def _not_json(where: str, cause: ValueError) -> NbestError:
    reason = cause.msg if isinstance(cause, json.JSONDecodeError) else cause
    return NbestError(f"{where}: not valid JSON ({reason}). Write the file again.")


def _utterances(data: Any) -> list[Any]:
    """Of an array, of an object with a field for each id, of a batch, or of a single record."""
    if not isinstance(data, dict):
        return data if isinstance(data, list) else [data]
    if _first(_lower(data), LISTS) is None and all(
        isinstance(value, dict | list) for value in data.values()
    ):
        return [
            {"id": key, **own} if isinstance(own, dict) else {"id": key, LISTS[0]: own}
            for key, own in data.items()
        ]
    texts = data.get("text")
    if isinstance(texts, list) and texts and all(isinstance(own, list) for own in texts):
        columns = {name: own for name, own in data.items() if isinstance(own, list)}  # a batch
        if len(set(map(len, columns.values()))) > 1:
            raise ValueError("the fields of the batch differ in length")
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return [data]


def _hypotheses(record: Record) -> list[Hypothesis]:
    listed = next((record[name] for name in LISTS if isinstance(record.get(name), list)), None)
    if listed is None:
        numbered = {int(m[1]): record[m[0]] for m in map(_NUMBERED.fullmatch, record) if m}
        if not numbered:
            raise ValueError("it has no list named 'hypotheses'")
        listed = [numbered[number] for number in sorted(numbered)]
    items = list(map(_as_record, listed))
    for name in (*SCORES, "lm_score"):
        if isinstance(scores := record.get(name), list):
            if len(scores) != len(items):
                raise ValueError(f"it has {len(items)} hypotheses and {len(scores)} in '{name}'")
            items = [{name: score, **item} for score, item in zip(scores, items, strict=True)]
    if len({_first(item, SCORES) is None for item in items}) > 1:
        raise ValueError("only some of its hypotheses have a score")
    return list(map(_hypothesis, items)) or [Hypothesis([])]


def _as_record(item: Any) -> Record:
    if isinstance(item, list) and len(item) == 2 and not isinstance(item[1], str):
        return {"text": item[0], "score": item[1]}
    return _lower(item) if isinstance(item, dict) else {"text": item}


def _hypothesis(item: Record) -> Hypothesis:
    acoustic, language = _number(_first(item, SCORES, 0)), _number(_first(item, ["lm_score"], 0))
    if "logit_score" in item and language:  # Hugging Face's lm_score is the sum of both
        language -= acoustic
    return Hypothesis(_words(_first(item, TEXTS)), acoustic, language)


def _words(text: Any) -> list[str]:
    if isinstance(text, list) and all(isinstance(word, str) for word in text):
        text = " ".join(text)
    if not isinstance(text, str) or "\0" in text:
        raise ValueError(f"expected text, and found {json.dumps(text)[:40]}")
    return normalize("NFC", _SPECIAL.sub(" ", text)).split()


def _number(value: Any) -> float:
    try:
        if math.isfinite(number := float(value)):
            return number
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"the score {json.dumps(value)[:40]} is not a finite number")


def _first(record: Record, names: Iterable[str], default: Any = None) -> Any:
    return next((record[name] for name in names if record.get(name) is not None), default)


def _lower(record: Record) -> Record:
    return {name.lower(): value for name, value in record.items()}
