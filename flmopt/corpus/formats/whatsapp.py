"""WhatsApp's exported chats, from Android and iOS: the messages without times and senders."""

import re
from collections.abc import Iterator

from flmopt.corpus.formats.file import CorpusFile, Passage
from flmopt.corpus.formats.head import Head
from flmopt.errors import CorpusError

_SPACE = r"[^\S\n]"
_HALF_DAY = rf"[^\W\d_]{{1,9}}+(?:\.{_SPACE}?[mM]\.|\.)?"  # pm, p. m., nachm.
_WHEN = (
    rf"\d{{1,4}}+[./-]\d\d?+[./-]\d{{1,4}}+[.,،]{{0,2}}+{_SPACE}++"
    rf"(?:{_HALF_DAY}{_SPACE}?)?\d\d?+[:.]\d\d(?:[:.]\d\d)?+(?:{_SPACE}?{_HALF_DAY})?"
)
_STAMP = rf"\n[\u200e\u200f]?(?:{_WHEN}{_SPACE}++[-–]|\[{_WHEN}\]){_SPACE}"
_SENDER = r'[^:\n"“]{1,80}+:'
_MESSAGE = re.compile(_STAMP + _SENDER)
_START = re.compile(rf"{_STAMP}(?:{_SENDER}{_SPACE}*+|[^\n]*+)")  # without a sender, it is a notice
_NOTICE = re.compile(  # in a message's place; iOS starts its own with a left-to-right mark
    r"\n(?:\u200e[^\n]*+|<[^<>\n]*+>|null|POLL:|[^\n]{1,99}\.\w{3,4} \([^()\n]++\)"
    r"|(?:This message was|You) deleted(?: this message)?\.?|Missed (?:voice|video) call"
    r"|(?:image|video|audio|sticker|GIF|document) omitted|Waiting for this message"
    r"|Se eliminó este mensaje\.?|Eliminaste este mensaje\.?"
    r"|Messages and calls are end-to-end encrypted[^\n]*+)(?=[^\S\n]*+\n)"
)
_EDITED = re.compile(r"<(?:This message was edited|Se editó este mensaje\.?)>")


def recognises(head: Head) -> bool:
    messages = sum(bool(_MESSAGE.match(f"\n{row}")) for row in head.rows)
    return 3 * messages > len(head.rows) or bool(messages and _START.match(f"\n{head.rows[0]}"))


def passages(file: CorpusFile) -> Iterator[Passage]:
    stamps = 0
    for _, block in file.blocks():
        text = "\n" + block.replace("\xa0", " ").replace("\t", " ")
        if not stamps and (first := _START.search(text)):  # a title may stand above it
            text = text[first.start() :]
        text, count = _START.subn("\n", text)
        stamps += count
        text = _EDITED.sub("", _NOTICE.sub("", text)).replace("\u200e", "")
        if lines := list(filter(str.strip, text.split("\n"))):
            yield Passage(lines)
    if file.head.rows and not stamps:
        raise CorpusError(
            f"{file.name}: has no message such as '12/03/24, 9:15 pm - Name: text'. Name another "
            "--format."
        )
