"""Noise marks: what a transcript says of sounds that are no words, as `[noise]` or `<laugh>`.

A mark is known by its name as well as its brackets, since `[the]` is a word that an editor added,
and `<unk>`, `<url>` and `[CITY]` stand for words.
"""

import re
from collections.abc import Iterable

_SOUND = (
    r"(?:noise|laugh|chuckl|giggl|breath|cough|sneez|sniff|sigh|gasp|groan|yawn|cry|cries|sob"
    r"|whistl|clap|click|smack|lipsmack|throat|mumbl|paus|silen|applau|beep|hesitat|inhal|exhal)"
    r"(?:e|es|s|ed|ing|ping|bing|ter|ce|se|ion)?"
    r"|music|babble|unintelligible|inaudible|indistinct|crosstalk"
    r"|(?:no|non)[ _-]?speech|blank[ _-]?audio"
)
# In one pair of round brackets these are prose, as in "pay per click (PPC)".
_LABEL = "static|background|overlap|foreign|filler|garbage|sil|spn|nsn|fil|spk|sta|lau|nps|pp[bclo]"
_QUALIFIER = r"(?:v|vocal(?:i[sz]ed)?|spoken|background|lip|clears?|long|short|loud|other|human)"
_ASIDE = rf"(?:{_QUALIFIER}[ _-]?)?(?:{_SOUND})"
_NAME = rf"(?:{_QUALIFIER}[ _-]?)?(?:{_SOUND}|{_LABEL})"
_MARK = re.compile(
    rf"\[ ?{_NAME} ?\]|</?{_NAME} ?/?>|\{{{_NAME}\}}|\({_ASIDE}\)|\(\({_NAME}\)\)"
    r"|\+\+[a-z_]{2,20}\+\+"  # Sphinx's fillers
    r"|(?<!\S)!sil(?!\S)",  # Kaldi's silence
    re.IGNORECASE,
)
_OPENERS = "[<{(!+"
_OPENING = re.compile(f"[{re.escape(_OPENERS)}]")
_UNKNOWN = re.compile(r"\[unk\]", re.IGNORECASE)


def is_noise(token: str) -> bool:
    return bool(_MARK.fullmatch(token))


def without_noise(line: str) -> str:
    """Raw text without its marks. `[UNK]`, a word that was not made out, becomes `<unk>`."""
    if not _OPENING.search(line):
        return line
    return _UNKNOWN.sub(" <unk> ", _MARK.sub(" ", line))


def noise_among(tokens: Iterable[str]) -> list[str]:
    return [x for x in tokens if x[:1] in _OPENERS and is_noise(x)]
