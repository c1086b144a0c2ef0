"""SubRip (SRT) and WebVTT subtitles. A cue is one line of text, or one for each speaker."""

import html
import re
from collections.abc import Iterable, Iterator

from flmopt.corpus.formats.file import CorpusFile, Passage
from flmopt.corpus.formats.head import Head
from flmopt.errors import CorpusError

_TIMES = r"\d++:[\d:.,]++[^\S\n]*+-->[^\S\n]*+\d++:"
_FIRST_CUE = re.compile(_TIMES)
_CUE = re.compile(rf"\n(?:\n[^\n]++\n|\n\d++\n++|\d++\n)?{_TIMES}[^\n]*+")  # with its identifier
_COMMENT = re.compile(r"\n\n(?:NOTE|STYLE|REGION)(?!\S)[^\n]*+(?:\n(?![^\n]*-->)[^\n]++)*+")
_NOT_SPOKEN = {  # by the first character, which is quick to look for
    "<": re.compile(r"<(?:/?[a-zA-Z]|\d++:)[^<>\n]*+>"),  # styles, voices and the times of words
    "{": re.compile(r"\{\\[^{}\n]*+\}"),
    "[": re.compile(r"\[[^][\0]*+\]"),  # sounds and the names of speakers
    "♪": re.compile("♪"),
}
_WORD_TIME = re.compile(r"<\d++:[\d:.]++>")
_NEW_SPEAKER = re.compile(r"\n(?:[-–]|>>)[^\S\n]*+")
_BREAK = "\0"


def recognises(head: Head) -> bool:
    return head.rows[0].startswith("WEBVTT") or any(map(_FIRST_CUE.match, head.rows[:2]))


def passages(file: CorpusFile) -> Iterator[Passage]:
    text = "\n\n" + "\n".join(map(str.strip, file.text().split("\n")))
    is_vtt = text.lstrip().startswith("WEBVTT")
    before, *cues = _CUE.split(_COMMENT.sub("", text) if is_vtt else text)
    if not cues and not is_vtt and before.strip():
        raise CorpusError(
            f"{file.name}: has no cue with times such as '00:00:01,000 --> 00:00:03,500'. Name "
            "another --format."
        )
    speech = _BREAK.join(cues)
    rolls = bool(_WORD_TIME.search(speech))
    for first, pattern in _NOT_SPOKEN.items():
        speech = pattern.sub("", speech) if first in speech else speech
    if rolls:
        speech = _BREAK.join(_without_repeats(speech.split(_BREAK)))
    speech = _NEW_SPEAKER.sub(_BREAK, html.unescape(speech) if "&" in speech else speech)
    yield Passage(list(filter(str.strip, speech.replace("\n", " ").split(_BREAK))))


def _without_repeats(cues: Iterable[str]) -> Iterator[str]:
    """Automatic captions roll: a cue starts with the last line of the one before."""
    last = None
    for cue in cues:
        lines = [" ".join(words) for words in map(str.split, cue.split("\n")) if words]
        yield "\n".join(["", *(lines[1:] if lines[:1] == [last] else lines)])
        last = lines[-1] if lines else last
