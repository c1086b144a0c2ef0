"""Hindi in Latin letters, as people type it. Both functions take many words, one a line."""

import re

_CONSONANTS = dict(
    zip(
        "कखगघङचछजझञटठडढणतथदधनपफबभमयरलळवशषसह",
        "k kh g gh n ch chh j jh n t th d dh n t th d dh n p f b bh m y r l l v sh sh s h".split(),  # noqa: SIM905
        strict=True,
    )
)
_SOUNDS = ("a", "i", "i", "u", "u", "ri", "e", "ai", "o", "au", "o")
_LETTERS = str.maketrans(
    _CONSONANTS
    | dict(zip("ािीुूृेैोौॉ", _SOUNDS, strict=True))
    | dict(zip("आइईउऊऋएऐओऔऑ", _SOUNDS, strict=True))
    | {"अ": "a", "ं": "n", "ः": "h", "्": ""}
)
_DEVANAGARI = re.compile("[ऀ-ॿ]")
# A consonant has a vowel of its own, silent at the end of a word and between two full syllables.
_OWN_VOWEL = re.compile("(?<=[क-ह])(?=[ंःअ-ह])")
_SILENT = re.compile("(?<=[aअ-औा-ौ][क-ह])a(?=[क-ह][ा-ौ])")
_FINAL_NASAL = re.compile("(?<=[ाीूेैो])ं$", re.MULTILINE)

_SAME = {  # applied in this order
    "ee": "i", "oo": "u", "ai": "e", "ei": "e", "au": "o", "ou": "o", "ye": "e", "ey": "e",
    "yi": "i", "iya": "ia", "chh": "ch", "chch": "ch", "sh": "s", "ph": "f", "w": "v", "z": "j",
    "q": "k", "mb": "nb", "mp": "np",
}  # fmt: skip
_UNSTABLE = re.compile(r"(?<=[b-z])a+(?=[b-z])|(.)(?=\1)")  # an inner `a`, and doubled letters


def is_devanagari(word: str) -> bool:
    return bool(_DEVANAGARI.search(word))


def to_latin(text: str) -> str:
    text = _SILENT.sub("", _OWN_VOWEL.sub("a", text.replace("ज्ञ", "ग्य")))
    return _FINAL_NASAL.sub("", text).translate(_LETTERS)


def sound(text: str) -> str:
    """What the spellings of a word share: `zaroorat`, `jarurat` and `jrurt` give one result."""
    for spelling, plain in _SAME.items():
        text = text.replace(spelling, plain)
    return _UNSTABLE.sub("", text)
