"""Transcripts in plain, Kaldi `text` and sclite `trn` files, and pairing them by utterance."""

import logging
import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from flmopt.corpus.corpus import BEGIN, END
from flmopt.corpus.formats import TRANSCRIPTS
from flmopt.errors import CorpusError
from flmopt.files import PathLike, encodings, read_lines

log = logging.getLogger("flmopt")

Transcripts = dict[str, list[str]]

MISSING = ("error", "empty", "skip")
MAX_SYMBOLS = 10_000  # an alignment takes time and memory in the square of this

_TRN_ID = re.compile(r"\(\s*([^()\s][^()]*)\)\s*$")


def read_transcripts(path: PathLike, format: str = "plain", encoding: str = "utf-8") -> Transcripts:
    """Each utterance's symbols, without `<s>` and `</s>`.

    In a plain file the id is the line's number, and a blank line is an empty utterance.
    """
    if format not in TRANSCRIPTS:
        raise CorpusError(f"Unknown format '{format}'. Use one of {', '.join(TRANSCRIPTS)}.")
    with encodings({path: encoding}):
        return _read(path, format)


def _read(path: PathLike, format: str) -> Transcripts:
    transcripts: Transcripts = {}
    lines: dict[str, int] = {}
    for number, line in read_lines(path, CorpusError):
        if format != "plain" and (not line.strip() or line.lstrip().startswith(";;")):
            continue
        key, symbols = _parse(line, format, path, number)
        if lines.setdefault(key, number) != number:
            raise CorpusError(
                f"{path}:{number}: the utterance id '{key}' is repeated from line {lines[key]}. "
                f"Give each utterance its own id, or check that the format is {format}."
            )
        if len(symbols) > MAX_SYMBOLS:
            raise CorpusError(
                f"{path}:{number}: {len(symbols):,} symbols, and an utterance may have "
                f"{MAX_SYMBOLS:,}. Write one utterance a line."
            )
        if BEGIN in line or END in line:
            symbols = [symbol for symbol in symbols if symbol not in (BEGIN, END)]
        transcripts[key] = symbols
    return transcripts


def format_transcripts(transcripts: Mapping[str, Sequence[str]], format: str) -> Iterator[str]:
    """The lines that `read_transcripts` reads back."""
    for key, symbols in transcripts.items():
        fields = {"plain": symbols, "kaldi": [key, *symbols], "trn": [*symbols, f"({key})"]}
        yield " ".join(fields[format]) + "\n"


def read_paired(
    reference: PathLike,
    hypothesis: PathLike,
    format: str = "plain",
    encoding: str = "utf-8",
    missing: str = "error",
) -> tuple[Transcripts, Transcripts]:
    """References and hypotheses with the same ids.

    An id that one file lacks is an `error`, an `empty` hypothesis, or an utterance to `skip`.
    """
    if missing not in MISSING:
        raise CorpusError(f"Unknown rule '{missing}'. Use one of {', '.join(MISSING)}.")
    paths = reference, hypothesis
    said, heard = (read_transcripts(path, format, encoding) for path in paths)
    if not any(said.values()):
        raise CorpusError(f"{reference}: the references are empty. Give one utterance a line.")
    if format == "plain" and not heard:
        log.warning("%s: is empty, so all the references count as deletions.", hypothesis)
        heard = {key: [] for key in said}
    if format == "plain":
        return _pair_lines(said, heard, *paths)
    return _pair_ids(said, heard, *paths, missing)


def _parse(line: str, format: str, path: PathLike, number: int) -> tuple[str, list[str]]:
    if format == "plain":
        return str(number), line.split()
    if format == "kaldi":
        key, *symbols = line.split()
        return key, symbols
    if not (match := _TRN_ID.search(line)):
        raise CorpusError(
            f"{path}:{number}: a trn line ends with its id in brackets, as in 'a b c (utt-1)'. "
            "Add the id, or name another --format."
        )
    symbols = line[: match.start()].split()
    if "{" in symbols:
        raise CorpusError(
            f"{path}:{number}: sclite's alternatives, '{{ a / b }}', are not read. Write one of "
            "them, and put the others in a --spelling map."
        )
    return match[1].rstrip(), symbols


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
    if _have_ids([said[key] for key in keys], list(pairs.values())):
        log.warning("%s: the lines seem to have ids. If so, use --format kaldi or trn.", reference)
    return {key: said[key] for key in keys}, pairs


def _have_ids(said: list[list[str]], heard: list[list[str]]) -> bool:
    """Whether both files start, or end, each line with one of the same distinct labels."""
    if not all(said) or not all(heard):
        return False
    for end, shape in ((0, re.compile(r"\d")), (-1, _TRN_ID)):
        ids = {line[end] for line in said}
        if len(ids) == len(said) and all(map(shape.search, ids)):
            return ids == {line[end] for line in heard}
    return False


def _some(keys: Collection[str]) -> str:
    return ", ".join(list(keys)[:5]) + (", …" if len(keys) > 5 else "")
