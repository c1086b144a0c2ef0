"""CoNLL-U treebanks: the word, POS, lemma, morphology and language of each syntactic word."""

import re
from collections.abc import Iterator
from functools import cache

from flmopt.corpus.corpus import WORD, Token
from flmopt.corpus.formats.file import CorpusFile
from flmopt.corpus.formats.head import Head
from flmopt.corpus.formats.kaldi import recording
from flmopt.corpus.formats.labels import is_language
from flmopt.corpus.formats.lines import LINE_END, NEW_DOCUMENT, TokenLines
from flmopt.errors import CorpusError

_ID = re.compile(r"\d+([-.]\d+)?")
_LANGUAGE = [  # in MISC, the first of these that a word has
    re.compile(rf"(?:^|\|){key}=([^|]+)", re.IGNORECASE)
    for key in ("CSID", "Lang", r"(?:Lang(?:uage|O|_?ID)|LID|CS)")
]
_CODE = re.compile("[a-z]{2,3}")
_SENTENCE_ID = re.compile(r"#\s*sent_id\s*=?\s*(\S+)")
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
    by_ids, document = file.reading.documents == "ids", None
    for number, line in file.lines():
        if not (line := line.strip()) or line.startswith("#"):
            if not by_ids:
                new_document = new_document or bool(_NEWDOC.match(line))
            elif (key := _SENTENCE_ID.match(line)) and recording(key[1]) != document:
                new_document, document = True, recording(key[1])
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
        misc = f"{fields[9]}|{fields[8]}" if fields[8].isalpha() else fields[9]
        yield "\t".join((fields[1], fields[3], fields[2], fields[5], misc))
    yield LINE_END


def parse(lines: TokenLines, file: CorpusFile) -> list[Token]:
    """A column that is `_` throughout is no factor, but tagged words may all lack features."""
    parsed, language = [], cache(_language)
    for row in lines.types:
        *values, misc = row.split("\t")
        token = dict(zip((WORD, "P", "S", "M"), (v.strip() or "_" for v in values), strict=True))
        token["L"] = language(misc)
        parsed.append(token)
    unused = {factor for factor in "PLSM" if all(token[factor] == "_" for token in parsed)}
    if "P" not in unused:
        unused.discard("M")
    return [{k: v for k, v in token.items() if k not in unused} for token in parsed]


def _language(misc: str) -> str:
    """The value of a key for the language, or else a bare label such as `hi`."""
    for pattern in _LANGUAGE:
        if match := pattern.search(misc):
            return match[1]
    bare = (item.strip() for item in misc.split("|") if "=" not in item)
    return next((x for x in bare if is_language(x) or _CODE.fullmatch(x)), "_")
