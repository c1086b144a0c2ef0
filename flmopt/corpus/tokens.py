"""Where tokens and sentences end. Every repeat is bounded or possessive, so time is linear."""

import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import chain

import regex

from flmopt.corpus.corpus import BEGIN, END, UNKNOWN

PLACEHOLDERS = ("<url>", "<email>", "<handle>", "<phone>")

# Sequences that look like one letter, and what people type for one another.
_LOOKALIKES = {
    "ाे": "ो", "ाै": "ौ", "ाॅ": "ॉ", "अा": "आ", "अो": "ओ", "अौ": "औ", "अॉ": "ऑ",
    "आे": "ओ", "आै": "औ", "आॅ": "ऑ", "एे": "ऐ",
    "’": "'", "ʼ": "'", "‐": "-", "‑": "-",
}  # fmt: skip
_REPAIRS = [
    (regex.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\p{Default_Ignorable_Code_Point}", ""),  # joiners, soft hyphens, direction marks
        (r"([\u0901\u0902\u093e-\u094c]{1,3})\u093c", "\u093c\\1"),  # the nukta comes first
        (r"([\u0901\u0902])([\u093e-\u094c])", r"\2\1"),  # and the nasal sign last
        (r"(?P<sign>[\u0901\u0902\u093c\u093e-\u094d])\g<sign>+", r"\1"),  # two show as one
        ("|".join(_LOOKALIKES), lambda match: _LOOKALIKES[match[0]]),
        (r"\b(दु|नि|अत|पुन|प्रात|स्वत):", r"\1ः"),  # a colon typed for the visarga
    )
]
_NEEDS_REPAIR = regex.compile("|".join(pattern.pattern for pattern, _ in _REPAIRS))
_LETTERS = regex.compile(r"[\p{L}\p{M}\p{Nd}]+")  # NFKC would turn symbols such as ™ into letters

_INITIALS = "ए|बी|सी|डी|ई|एफ|जी|एच|जे|के|एल|एम|एन|ओ|पी|क्यू|आर|एस|टी|यू|वी|डब्ल्यू|एक्स|वाई|जेड"
_ACRONYM = rf"(?:\p{{LC}}\.){{1,9}}\p{{LC}}|(?:(?:{_INITIALS}|आई)\.){{1,9}}(?:{_INITIALS}|आई)"
_ABBREVIATION = regex.compile(
    rf"\p{{LC}}|{_ACRONYM}|{_INITIALS}|mrs?|ms|dr|prof|sr|jr|st|smt|shri|col|lt|capt|govt|dept|pvt"
    r"|ltd|inc|rs|vs|etc|approx|ph|fig|vol|feb|aug|sept|oct|nov|dec|bzw|usw|nr"
    r"|डॉ|डा|प्रो|पं|स्व|मो|रु|रू|नं|कि|मी|प्रा|लि|उ|प्र",
    regex.IGNORECASE,
)
_DOMAINS = (
    "com|org|net|edu|gov|info|biz|in|io|co|ai|app|dev|xyz|ly|gl|tv|uk|de|tr|pk|be(?=/)|me(?=/)"
)
_EXTENSIONS = (
    "js|html?|css|php|txt|exe|cpp|py|java|xml|json|pdf|docx?|xlsx?|jpe?g|png|zip|apk|mp\\d"
)
_LABEL = r"[\p{Latin}0-9][\p{Latin}0-9-]{0,62}+"
_PATH = r"""(?:[^\s<>"।|\w/]*+[\w/])*+"""  # punctuation at its end belongs to the sentence
_SCRIPT_CHANGE = r"(?<=\p{Latin}[\u0300-\u036f]{0,4})[ऄ-ह]|(?<=[ऄ-ह]\p{M}{0,4})\p{Latin}"
_TOKEN = regex.compile(
    rf"""(?P<written>{"|".join((*PLACEHOLDERS, UNKNOWN, BEGIN, END))})
    | (?P<email>[\p{{Latin}}0-9][\p{{Latin}}0-9_.+'-]{{0,63}}+@{_LABEL}(?:\.{_LABEL}){{1,8}})
    | (?P<url>(?:(?:https?|ftp)://|www\.(?=\w)){_PATH}
        | (?:{_LABEL}\.){{1,8}}(?:{_DOMAINS})\b(?:(?::\d{{1,5}})?(?:/|\?(?=\w{{1,30}}=)){_PATH})?)
    | (?P<handle>(?<!\w)@(?!\d++\b)\w++(?:\.[a-z0-9_]++)*+)
    | (?:{_ACRONYM})\b | \p{{Latin}}{{1,12}}\+\+(?![\w+]) | [cf]\#(?!\w)
    | (?<![\w.])\.(?:\d++|net)\b
    | [\p{{L}}\p{{N}}](?:
        (?!{_SCRIPT_CHANGE})[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]
        | ['’_-](?=[\p{{L}}\p{{N}}]) | (?<=\d)[.,:/](?=\d) | \.(?:{_EXTENSIONS})\b
      )*+
    | [\p{{P}}\p{{S}}]""",
    regex.VERBOSE | regex.IGNORECASE,
)
_STOPS = frozenset([*".!?…।॥|؟۔。？！", BEGIN, END])
_CLOSERS = frozenset(")]}”»")
_QUOTES = frozenset("\"'’")


def scan(text: str) -> list[str]:
    """The words, placeholders and sentence markers, and each punctuation mark by itself."""
    return list(chain.from_iterable(map(_scan_chunk, text.split())))


def is_word(token: str) -> bool:
    """Whether a token from `scan` is more than a punctuation mark or a symbol."""
    return len(token) > 1 or token.isalnum()


def normalize(word: str) -> str:
    """The one Unicode form of all those that show as this word."""
    for _ in range(8):  # one repair can make room for another
        if not unicodedata.is_normalized("NFKC", word):
            word = _LETTERS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), word)
        if not _NEEDS_REPAIR.search(word):
            break
        for pattern, replacement in _REPAIRS:
            word = pattern.sub(replacement, word)
    return word


def lower_case(token: str) -> str:
    """Unlike `casefold`, this keeps ß; unlike `lower`, it leaves no loose dot of a Turkish İ."""
    return unicodedata.normalize("NFC", token.replace("İ", "i").lower())


def sentence_spans(tokens: Sequence[str]) -> Iterator[tuple[int, int]]:
    """Each sentence's start and stop. It takes the marks and closing quotes after its last word."""
    start = 0
    for place in [i for i, token in enumerate(tokens) if token in _STOPS]:
        if place < start or (tokens[place] == "." and _is_inner_dot(tokens, place)):
            continue
        stop = place + 1
        while stop < len(tokens) and (
            tokens[stop] in _STOPS
            or tokens[stop] in _CLOSERS
            or (tokens[stop] in _QUOTES and _is_open(tokens[stop], tokens[start:stop]))
        ):
            stop += 1
        yield start, stop
        start = stop
    if start < len(tokens):
        yield start, len(tokens)


def split_sentences(text: str) -> list[str]:
    """The sentences of a text as they were written. A line break ends one too."""
    sentences = []
    for line in text.splitlines():
        matches = list(_TOKEN.finditer(line))
        starts = [matches[start].start() for start, _ in sentence_spans([m[0] for m in matches])]
        sentences += [line[a:b].strip() for a, b in zip(starts, [*starts[1:], None], strict=False)]
    return sentences


@lru_cache(maxsize=1 << 17)
def _scan_chunk(chunk: str) -> tuple[str, ...]:
    if chunk.isascii() and chunk.isalnum():
        return (chunk,)
    return tuple(map(_token, _TOKEN.finditer(normalize(chunk))))


def _token(match: regex.Match[str]) -> str:
    if match.lastgroup == "written":
        return match[0].lower()
    return f"<{match.lastgroup}>" if match.lastgroup else match[0]


def _is_inner_dot(tokens: Sequence[str], place: int) -> bool:
    """Whether the dot follows an abbreviation or the number of a list item, or is in `No. 5`."""
    before = tokens[place - 1] if place else ""
    if before.lower() == "no":
        return place + 1 < len(tokens) and tokens[place + 1][0].isdigit()
    return (place == 1 and before.isdigit()) or bool(_ABBREVIATION.fullmatch(before))


def _is_open(quote: str, tokens: Sequence[str]) -> bool:
    alike = ('"',) if quote == '"' else ("'", "‘", "’")
    return sum(map(tokens.count, alike)) % 2 == 1
