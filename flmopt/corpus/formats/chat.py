"""CHAT transcripts, as TalkBank and the Bangor corpora have them: the words that were spoken."""

import re
from collections.abc import Iterator
from itertools import chain

from flmopt.corpus.corpus import UNKNOWN
from flmopt.corpus.formats.file import CorpusFile, Passage
from flmopt.corpus.formats.head import Head
from flmopt.corpus.formats.lines import LINE_END
from flmopt.errors import CorpusError

_HEADER = re.compile(r"@(?:UTF8$|Begin$|(?:Languages|Participants|PID|Font):\s)")
_SPEAKER = re.compile(r"\*[A-Z][A-Z0-9]{1,6}:\t")
_TURN = re.compile(r"\n\*[^\s:]++:([^\n]*+(?:\n\s*+(?<=[ \t])[^\s@*%][^\n]*+)*+)")
_LINK = re.compile("\x15[^\x15\0]*+\x15")  # to the recording
_CODE = re.compile(r"\[[^][\0]*+\]")  # a comment, a correction, or a mark of repetition
_NOT_SPOKEN = ("&=", "&*", "&{", "&}", "+", "0", "#")  # events, terminators, omitted words, pauses
_BATCH = 2000  # turns
_NOT_MADE_OUT = ("xxx", "xx", "yyy")
_IN_WORD = re.compile(r"^&[-+~]?|[@$].*|\([^()]*\)|[:^ˈˌ↑↓≠“”\"⌈⌉⌊⌋°∆∇‡„<>]")


def recognises(head: Head) -> bool:
    return bool(_HEADER.match(head.rows[0])) or sum(map(bool, map(_SPEAKER.match, head.rows))) > 1


def passages(file: CorpusFile) -> Iterator[Passage]:
    turns = " ".join(chain.from_iterable(tokens(file))).split(LINE_END)
    yield Passage(list(filter(str.strip, turns)))


def tokens(file: CorpusFile) -> Iterator[Iterator[str]]:
    """Fillers and repeated words stay, since a recogniser hears them."""
    turns = _TURN.findall("\n" + file.text())
    if not turns and file.head.rows and not _HEADER.match(file.head.rows[0]):
        raise CorpusError(f"{file.name}: has no turn such as '*MAR: hola'. Name another --format.")
    spoken = _Spoken().__getitem__
    for start in range(0, len(turns), _BATCH):
        text = f" {LINE_END} ".join([*turns[start : start + _BATCH], ""])
        yield chain.from_iterable(map(spoken, _CODE.sub(" ", _LINK.sub(" ", text)).split()))


class _Spoken(dict[str, list[str]]):
    """The spoken words of each written one. This is quicker than `functools.cache`."""

    def __missing__(self, written: str) -> list[str]:
        words = self[written] = _spoken(written).split()
        return words


def _spoken(written: str) -> str:
    """`(be)cause` is `cause`, `mall@s:eng` is `mall`, and `ice+cream` is `ice cream`."""
    if written == LINE_END:
        return written
    word = written.lstrip("<")
    if word.startswith(_NOT_SPOKEN):
        return ""
    word = _IN_WORD.sub("", word).strip(".,;!?")
    if word in _NOT_MADE_OUT:
        return UNKNOWN
    is_word = word != "www" and any(map(str.isalnum, word))  # www is speech left untranscribed
    return word.replace("+", " ") if is_word else ""
