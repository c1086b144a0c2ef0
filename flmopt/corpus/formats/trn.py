"""sclite's `trn`: on each line an utterance's words, then its id in brackets."""

import re
from collections.abc import Iterator

from flmopt.corpus.formats.file import CorpusFile, Passage
from flmopt.corpus.formats.head import NEARLY_ALL, Head
from flmopt.corpus.formats.kaldi import by_recording, is_id
from flmopt.errors import CorpusError

_SCORE = re.compile(r"\s+-?\d+$")  # PocketSphinx writes one after the id


def recognises(head: Head) -> bool:
    rows = [row for row in head.rows if not row.startswith(";;")]
    ids = [_id(row[row.rindex("(") + 1 : -1]) for row in rows if row.endswith(")") and "(" in row]
    return bool(ids) and len(set(filter(is_id, ids))) >= NEARLY_ALL * len(rows)


def passages(file: CorpusFile) -> Iterator[Passage]:
    return by_recording(file, ((key, text) for _, key, text in utterances(file)))


def utterances(file: CorpusFile) -> Iterator[tuple[int, str, str]]:
    """Each line's number, id and text."""
    for first, block in file.blocks():
        for number, line in enumerate(map(str.strip, block.split("\n")), first):
            if not line or line.startswith(";;"):
                continue
            text, bracket, rest = line.rpartition("(")
            if not (bracket and rest.endswith(")") and (key := _id(rest[:-1]))):
                raise CorpusError(
                    f"{file.name}:{number}: a trn line ends with its id in brackets, as in "
                    "'a b c (utt-1)'. Add the id, or name another --format."
                )
            if "{" in text and "{" in text.split():
                raise CorpusError(
                    f"{file.name}:{number}: sclite's alternatives, '{{ a / b }}', are not read. "
                    "Write one of them, and put the others in a --spelling map."
                )
            yield number, key, text


def _id(bracketed: str) -> str:
    fields = bracketed.split()
    has_score = len(fields) == 2 and _SCORE.search(bracketed.rstrip()) and not fields[0].isalpha()
    return fields[0] if has_score else " ".join(fields)
