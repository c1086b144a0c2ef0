"""Written English as it is said: numbers, clitics and signs as words, and letters as sounds."""

import regex

# Tokens that CMUdict lacks, or reads as the names of letters.
SHORT_FORMS = {
    "'d": "would",
    "'ll": "will",
    "'m": "am",
    "'re": "are",
    "'s": "is",
    "'ve": "have",
    "n't": "not",
    "st.": "saint",
    "&": "and",
    "%": "percent",
    "+": "plus",
    "@": "at",
}
NUMBER = (
    r"(?P<dollars>\$)?(?P<whole>[0-9]{1,3}(?:,[0-9]{3})+(?![0-9])|[0-9]+)"
    r"(?::(?P<minutes>[0-5][0-9])(?![0-9])|\.(?P<decimals>[0-9]+)|(?P<nth>st|nd|rd|th)(?![a-z]))?"
)
_MAX_DIGITS = 12
_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
    "sixteen seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NAMES = dict(zip((*range(20), *range(20, 100, 10)), f"{_SMALL} {_TENS}".split(), strict=True))
_SCALES = {10**9: "billion", 10**6: "million", 1000: "thousand", 100: "hundred"}
_ORDINALS = {
    "one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth",
    "nine": "ninth", "twelve": "twelfth",
}  # fmt: skip

_SPELLINGS = (
    "tch=ch igh=ay tion=sh_ah_n sion=zh_ah_n ch=ch sh=sh th=th ph=f wh=w ck=k ng=ng qu=k_w bh=b "
    "dh=d gh=g jh=jh kh=k aa=aa ai=ey ay=ey au=ao aw=ao ea=iy ee=iy ei=ey ey=ey ew=uw ie=iy oa=ow "
    "oi=oy oy=oy oo=uw ou=aw ow=ow a=ae b=b c=k d=d e=eh f=f g=g h=hh i=ih j=jh k=k l=l m=m n=n "
    "o=aa p=p q=k r=r s=s t=t u=ah v=v w=w x=k_s y=iy z=z"
)
_SOUNDS = dict(rule.split("=") for rule in _SPELLINGS.split())
# The first rule that matches wins: those with a context, then the longest spelling.
_RULES = {
    "c(?=[eiy])": "s",
    "y(?=[aeiou])": "y",
    "er(?![aeiouy])": "er",
    "(?<=[aeiouy][^aeiouy]{1,3})e$": "",
    "a$": "aa",
    "i$": "iy",
    "o$": "ow",
    "u$": "uw",
    **_SOUNDS,
}
_RULE = regex.compile("|".join(f"({pattern})" for pattern in _RULES))
_PHONES = ["", *_RULES.values()]


def say_number(number: regex.Match[str]) -> list[str]:
    """The words for a match of `NUMBER`. Four digits from 1100 to 2099 are read as a year is."""
    digits = number["whole"].replace(",", "")
    minutes, decimals = number.group("minutes", "decimals")
    if len(digits) > _MAX_DIGITS or (digits[0] == "0" and not minutes and not number["nth"]):
        words = _say_digits(digits)
    elif number[0] == digits and 1100 <= int(digits) < 2100 and digits[1:3] != "00":
        words = _say(int(digits[:2])) + (_say_pair(digits[2:]) or ["hundred"])
    else:
        words = _say(int(digits))
    if number["nth"]:
        words[-1] = _ORDINALS.get(words[-1]) or regex.sub("y$", "ie", words[-1]) + "th"
    if minutes:
        words += _say_pair(minutes)
    if decimals:
        words += ["point", *_say_digits(decimals)]
    if number["dollars"]:
        words.append("dollar" if words == ["one"] else "dollars")
    return words


def guess_phones(letters: str) -> list[str]:
    """A rough reading of the letters a to z, for a word that no dictionary has."""
    single = regex.sub(r"([^aeiou])\1+", r"\1", letters.replace("'", ""))
    sounds = (_PHONES[match.lastindex or 0] for match in _RULE.finditer(single))
    return [phone for sound in sounds if sound for phone in sound.split("_")]


def _say(number: int) -> list[str]:
    if number in _NAMES:
        return [_NAMES[number]]
    if scale := next((scale for scale in _SCALES if scale <= number), None):
        head, rest = [*_say(number // scale), _SCALES[scale]], number % scale
    else:
        head, rest = _say(number - number % 10), number % 10
    return head + (_say(rest) if rest else [])


def _say_pair(digits: str) -> list[str]:
    """The end of a year or a time."""
    if digits == "00":
        return []
    return ["oh", *_say(int(digits))] if digits[0] == "0" else _say(int(digits))


def _say_digits(digits: str) -> list[str]:
    return [word for digit in digits for word in _say(int(digit))]
