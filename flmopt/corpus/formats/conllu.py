"""CoNLL-U treebanks: the word, POS, lemma, morphology and language of each syntactic word."""

import re
from collections.abc import Iterator

from flmopt.corpus.corpus import WORD, Token
from flmopt.corpus.formats import Reading
from flmopt.corpus.formats.file import CorpusFile
from flmopt.corpus.formats.head import Head
from flmopt.corpus.formats.lines import LINE_END, NEW_DOCUMENT, TokenLines
from flmopt.errors import CorpusError

_ID = re.compile(r"\d+([-.]\d+)?")
_LANGUAGE = [re.compile(rf"(?:^|\|){key}=([^|]+)", re.IGNORECASE) for key in ("CSID", "Lang")]
_NEWDOC = re.compile(r"#\s*newdoc(?:\b|_id)", re.IGNORECASE)
_COLUMNS = 10


def recognises(head: Head) -> bool:
    fields = head.rows[0].split("\t")
    return len(fields) == _COLUMNS and fields[0] in ("1", "0.1", *(f"1-{n}" for n in range(2, 10)))


def tokens(file: CorpusFile) -> list[Iterator[str]]:
    return [_rows(file)]


def _rows(file: CorpusFile) -> Iterator[str]:
    """Each word's row, less the columns that are not factors.

    A sentence starts at word 1, so lost or doubled blank lines change nothing.
    """
    started = new_document = False
    for number, line in file.lines():
        if not (line := line.strip()) or line.startswith("#"):
            new_document = new_document or bool(_NEWDOC.match(line))
            continue
        fields = line.split("\t")
        if len(fields) != _COLUMNS or not _ID.fullmatch(fields[0]) or not fields[1]:
            raise CorpusError(
                f"{file.name}:{number}: a CoNLL-U row has {_COLUMNS} columns separated by tabs, "
                "with a number and a word first. Mend the row, or name another --format."
            )
        if not fields[0].isdigit():  # a multiword token or an empty node
            continue
        if fields[0] == "1" and started:
            yield LINE_END
        if new_document:
            yield NEW_DOCUMENT
        started, new_document = True, False
        yield "\t".join((fields[1], fields[3], fields[2], fields[5], fields[9]))
    yield LINE_END


def parse(lines: TokenLines, reading: Reading) -> list[Token]:
    """A column that is `_` throughout is no factor, but tagged words may all lack features."""
    parsed = []
    for row in lines.types:
        *values, misc = row.split("\t")
        token = dict(zip((WORD, "P", "S", "M"), (v.strip() or "_" for v in values), strict=True))
        match = _LANGUAGE[0].search(misc) or _LANGUAGE[1].search(misc)
        token["L"] = match[1] if match else "_"
        parsed.append(token)
    unused = {factor for factor in "PLSM" if all(token[factor] == "_" for token in parsed)}
    if "P" not in unused:
        unused.discard("M")
    return [{k: v for k, v in token.items() if k not in unused} for token in parsed]
