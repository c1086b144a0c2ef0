"""SRILM's factored text, in which a token is `W-word:P-NOUN:L-Hnd`."""

import re
from collections import Counter
from collections.abc import Collection, Iterator

from flmopt.corpus.corpus import BEGIN, END, NULL, WORD, Corpus, Token

FACTOR_NAME = r"[^\W\d]\w*"
_FIRST_TAG = re.compile(rf"({FACTOR_NAME})-")
_LATER_TAG = re.compile(rf":({FACTOR_NAME})-")
_PART_BREAK = re.compile(rf":(?={FACTOR_NAME}-)")

# SRILM cannot hold a colon or a space in a value, so they are written as character references.
_SPECIAL = re.compile(r"[:\s]|&(?=#\d+;)")
_REFERENCE = re.compile(r"&#(\d{1,5});")


def is_factored(token: str) -> bool:
    """Whether the token has a `W-` or `:TAG-` part, or is a sentence marker."""
    return token.startswith("W-") or token in (BEGIN, END) or bool(_LATER_TAG.search(token))


def factor_names(tokens: Collection[str]) -> set[str]:
    """The tags that these tokens use. The `e` of an untagged `e-mail:P-NOUN` is not one."""
    names = set(_LATER_TAG.findall(" ".join(tokens))) | {WORD}
    first = Counter(match[1] for match in map(_FIRST_TAG.match, tokens) if match)
    return names | {name for name, count in first.items() if 2 * count > len(tokens) > 1}


def parse_token(text: str, names: Collection[str]) -> Token:
    """Split a token into factors. A part with no tag is the word, and may hold colons."""
    token: dict[str, str] = {}
    for part in _PART_BREAK.split(text):
        name, dash, value = part.partition("-")
        if not dash or (name not in names and ":W-" not in text):
            name, value = WORD, part
        if name in token:
            raise ValueError(
                f"'{text}' has the factor {name} twice. Write a colon inside a value as &#58;"
            )
        token[name] = value
    if WORD not in token:
        for name, value in token.items():
            head, _, word = value.partition(":")
            if head and word:
                token |= {name: head, WORD: word}
                break
    return {name: _unescape(value) for name, value in token.items() if value}


def format_lines(corpus: Corpus) -> Iterator[str]:
    """Each distinct value is formatted once."""
    parts: list[Iterator[list[str]]] = []
    for factor in corpus.factors:
        colon = ":" if parts else ""
        texts = (format_token({factor: value}) for value in corpus.columns[factor].values)
        column = corpus.columns[factor]._replace(values=tuple(x and colon + x for x in texts))
        parts.append(Corpus({factor: column}, corpus.lengths).sentences(factor))
    for rows in zip(*parts, strict=True):
        yield " ".join(map("".join, zip(*rows, strict=True))) + "\n"


def format_token(token: Token) -> str:
    return ":".join(
        f"{name}-{escaped(value)}" for name, value in token.items() if value != NULL or name == WORD
    )


def escaped(value: str) -> str:
    return _SPECIAL.sub(_reference, value) if _SPECIAL.search(value) else value


def _reference(match: re.Match[str]) -> str:
    return f"&#{ord(match[0])};"


def _unescape(value: str) -> str:
    def character(match: re.Match[str]) -> str:
        decoded = chr(int(match[1]))
        return decoded if decoded in ":&" or decoded.isspace() else match[0]

    return _REFERENCE.sub(character, value) if "&" in value else value
