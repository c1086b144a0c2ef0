"""Transcripts in plain, Kaldi, sclite and JSON files, and pairing them by utterance."""

import logging
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple
from unicodedata import normalize

from flmopt.arguments import checked
from flmopt.corpus.corpus import BEGIN, END
from flmopt.corpus.formats import TRANSCRIPTS, WITH_IDS, Reading, jsonl, kaldi, plain
from flmopt.corpus.formats.file import CorpusFile
from flmopt.corpus.read import corpus_of
from flmopt.errors import CorpusError
from flmopt.files import PathLike, encodings

log = logging.getLogger("flmopt")

Transcripts = dict[str, list[str]]
Line = tuple[int, str, str]  # an utterance's line number, id and text

MISSING = ("error", "empty", "skip")
MAX_SYMBOLS = 10_000  # an alignment takes time and memory in the square of this

_ID_FIELDS = ("id", "utt_id", "utterance_id", "utt", "key", "audio_filepath", "file", "path")
_REFERENCE_FIELDS = ("reference", "ref")
_HYPOTHESIS_FIELDS = ("pred_text", "hypothesis", "hyp", "prediction")  # they come before `text`


class Side(NamedTuple):
    """The references or the hypotheses, as their file has them."""

    path: PathLike
    utterances: Transcripts
    has_ids: bool  # or else each key is a line's number


@checked
def read_transcripts(
    path: PathLike, format: str = "auto", encoding: str = "utf-8", column: str | None = None
) -> Transcripts:
    """Each utterance's symbols, without `<s>` and `</s>`.

    In a plain file the id is the line's number, and a blank line is an empty utterance.
    """
    return _read(path, format, encoding, column, _REFERENCE_FIELDS).utterances


def transcripts_of(files: Sequence[CorpusFile]) -> Transcripts:
    """The utterances of files in a format with ids."""
    transcripts: Transcripts = {}
    for file in files:
        own = _by_id(file.format.reader.utterances(file), file.name)
        if shared := [key for key in own if key in transcripts]:
            raise CorpusError(
                f"{file.name}: an earlier file has some of its ids ({_some(shared)}). Give each "
                "utterance its own id."
            )
        transcripts |= own
    return transcripts


def format_transcripts(transcripts: Mapping[str, Sequence[str]], format: str) -> Iterator[str]:
    """The lines that `read_transcripts` reads back."""
    for key, symbols in transcripts.items():
        fields = {"plain": symbols, "kaldi": [key, *symbols], "trn": [*symbols, f"({key})"]}
        yield " ".join(fields[format]) + "\n"


@checked
def read_paired(
    reference: PathLike,
    hypothesis: PathLike,
    format: str = "auto",
    encoding: str = "utf-8",
    missing: str = "error",
    column: str | None = None,
) -> tuple[Transcripts, Transcripts]:
    """References and hypotheses with the same ids. The files may be in different formats.

    An id that one file lacks is an `error`, an `empty` hypothesis, or an utterance to `skip`.
    """
    if missing not in MISSING:
        raise CorpusError(f"Unknown rule '{missing}'. Use one of {', '.join(MISSING)}.")
    said = _read(reference, format, encoding, column, _REFERENCE_FIELDS)
    heard = _read(hypothesis, format, encoding, column, _HYPOTHESIS_FIELDS)
    if not any(said.utterances.values()):
        raise CorpusError(f"{reference}: the references are empty. Give one utterance a line.")
    if not heard.utterances and (format == "auto" or not said.has_ids):
        log.warning("%s: is empty, so all the references count as deletions.", hypothesis)
        return said.utterances, {key: [] for key in said.utterances}
    if format == "auto":
        said, heard = _with_shared_ids(said, heard)
    if said.has_ids and heard.has_ids:
        return _pair_ids(said.utterances, heard.utterances, reference, hypothesis, missing)
    if said.has_ids or (heard.has_ids and heard.utterances):
        one, other = (reference, hypothesis) if said.has_ids else (hypothesis, reference)
        raise CorpusError(
            f"{one}: has utterance ids, but {other} does not have them. Give both files ids or "
            "neither, or name their --format."
        )
    return _pair_lines(said.utterances, heard.utterances, reference, hypothesis)


def _read(
    path: PathLike, format: str, encoding: str, column: str | None, fields: Sequence[str]
) -> Side:
    if format not in TRANSCRIPTS:
        raise CorpusError(f"Unknown format '{format}'. Use one of {', '.join(TRANSCRIPTS)}.")
    with encodings({path: encoding}):
        file = CorpusFile(path, Reading(format, column, keep_noise=True))
        kind = file.format.name
        if kind in WITH_IDS:
            return Side(path, transcripts_of([file]), has_ids=True)
        if kind == "jsonl":
            return _read_records(file, fields)
        lines: Iterable[str]
        if kind == "plain":
            lines = (line for passage in plain.passages(file) for line in passage.lines)
        elif file.format.tagged:
            lines = map(" ".join, corpus_of(file, keep_lines=file.format.by_line).sentences())
        else:
            raise CorpusError(
                f"{path}: seems to be in the format {kind}, whose utterances cannot be paired. "
                "Write one utterance a line, as `flmopt clean` does, or name another --format."
            )
        rows = ((number, str(number), line) for number, line in enumerate(lines, 1))
        return Side(path, _by_id(rows, file.name), has_ids=False)


def _read_records(file: CorpusFile, fields: Sequence[str]) -> Side:
    """Records are paired by their ids if all have one, and otherwise by their order."""
    keys, rows = [], list[Line]()
    for place, (number, record, text) in enumerate(jsonl.texts(file, fields), 1):
        keys.append(jsonl.value(record, _ID_FIELDS) if isinstance(record, dict) else None)
        rows.append((number, str(place), text))
    if has_ids := None not in keys:
        rows = [(number, str(key), text) for key, (number, _, text) in zip(keys, rows, strict=True)]
    return Side(file.path, _by_id(rows, file.name), has_ids)


def _by_id(rows: Iterable[Line], name: str) -> Transcripts:
    transcripts: Transcripts = {}
    lines: dict[str, int] = {}
    for number, written, text in rows:
        key, symbols = normalize("NFC", written), normalize("NFC", text).split()
        if lines.setdefault(key, number) != number:
            raise CorpusError(
                f"{name}:{number}: the utterance id '{key}' is repeated from line {lines[key]}. "
                "Give each utterance its own id, or name another --format."
            )
        if len(symbols) > MAX_SYMBOLS:
            raise CorpusError(
                f"{name}:{number}: {len(symbols):,} symbols, and an utterance may have "
                f"{MAX_SYMBOLS:,}. Write one utterance a line."
            )
        if BEGIN in text or END in text:
            symbols = [symbol for symbol in symbols if symbol not in (BEGIN, END)]
        transcripts[key] = symbols
    return transcripts


def _with_shared_ids(said: Side, heard: Side) -> tuple[Side, Side]:
    """Labels that are not evidently ids in one file are ids if the other file has them too."""
    if said.has_ids and heard.has_ids:
        return said, heard
    lines = [[line for line in side.utterances.values() if line] for side in (said, heard)]
    ours, theirs = (
        list(side.utterances) if side.has_ids else [line[0] for line in own]
        for side, own in zip((said, heard), lines, strict=True)
    )
    if 2 * len(set(ours) & set(theirs)) <= min(len(ours), len(theirs)):
        return said, heard
    if not (said.has_ids or heard.has_ids or kaldi.are_shared_ids(lines[0], theirs)):
        return said, heard
    return _keyed_by_first_word(said), _keyed_by_first_word(heard)


def _keyed_by_first_word(side: Side) -> Side:
    if side.has_ids:
        return side
    log.info("%s: read as kaldi, since both files have the same ids.", side.path)
    lines = side.utterances.items()
    rows = ((int(number), line[0], " ".join(line[1:])) for number, line in lines if line)
    return Side(side.path, _by_id(rows, str(side.path)), has_ids=True)


def _pair_ids(
    said: Transcripts, heard: Transcripts, reference: PathLike, hypothesis: PathLike, missing: str
) -> tuple[Transcripts, Transcripts]:
    if said.keys().isdisjoint(heard) and heard:
        raise CorpusError(
            f"{hypothesis}: has none of the utterance ids of {reference} ({_some(said)}). "
            "Check the --format, and that both files are of the same test set."
        )
    for path, have, other, want in (
        (hypothesis, heard, reference, said),
        (reference, said, hypothesis, heard),
    ):
        if absent := [key for key in want if key not in have]:
            fault = f"{path}: missing {len(absent):,} of the ids in {other} ({_some(absent)})."
            if missing == "error":
                raise CorpusError(f"{fault} Add them, or use --missing empty or --missing skip.")
            deleted = missing == "empty" and have is heard
            log.warning("%s They %s.", fault, "count as deletions" if deleted else "are left out")
    keys = [key for key in said if missing == "empty" or key in heard]
    return {key: said[key] for key in keys}, {key: heard.get(key, []) for key in keys}


def _pair_lines(
    said: Transcripts, heard: Transcripts, reference: PathLike, hypothesis: PathLike
) -> tuple[Transcripts, Transcripts]:
    """Line by line, unless the files only match once their blank lines are gone."""
    full, answered = ([key for key, line in side.items() if line] for side in (said, heard))
    keys = answers = [key for key in said if said[key] or heard.get(key)]
    if int(full[-1]) > len(heard) or (answered and int(answered[-1]) > len(said)):
        if len(full) != len(answered):
            raise CorpusError(
                f"{hypothesis}: has {len(heard):,} lines ({len(heard) - len(answered):,} blank), "
                f"and {reference} has {len(said):,} ({len(said) - len(full):,} blank). Plain files "
                "are paired line by line: leave a blank line for each empty hypothesis and no "
                "others, or use files with ids and --format."
            )
        log.warning(
            "%s: its lines match those of %s only without the blank ones, which are left out.",
            hypothesis,
            reference,
        )
        keys, answers = full, answered
    elif blank := [key for key in keys if not said[key]]:
        log.warning(
            "%s:%s: is blank where the hypothesis is not, which counts as insertions. If the "
            "lines are out of step, remove the stray blank lines.",
            reference,
            blank[0],
        )
    pairs = {key: heard[answer] for key, answer in zip(keys, answers, strict=True)}
    return {key: said[key] for key in keys}, pairs


def _some(keys: Collection[str]) -> str:
    return ", ".join(list(keys)[:5]) + (", …" if len(keys) > 5 else "")
