"""Where tokens end. Every repeat is bounded or possessive, so time is linear."""

import logging
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache
from itertools import chain, zip_longest

import regex

from flmopt.corpus.corpus import BEGIN, END, UNKNOWN
from flmopt.languages.language import Languages, built_in, version_1
from flmopt.languages.lexicon import CACHED_WORDS
from flmopt.languages.scripts import OTHER, letters_of, script_of_letter

VERSION = 2  # of the cleaning rules. Stored models keep the version that they were trained with.
PLACEHOLDERS = ("<url>", "<email>", "<handle>", "<phone>")
UNSPACED = ("characters", "words", "keep")

_REPAIR_ROUNDS = 8  # one repair can make room for another
_LONGEST_CACHED = 80  # characters between two spaces
_LOOKALIKES = {"’": "'", "ʼ": "'", "‐": "-", "‑": "-"}
_TRAILING = ',.;:!?।،؟)"”'
_IGNORABLE = r"\p{Default_Ignorable_Code_Point}"  # joiners, soft hyphens, direction marks

_DOMAINS = "com|org|net|edu|gov|biz|io|co|xyz|ly|gl|tv|uk|tr|pk|be(?=/)|me(?=/)"
_WORD_DOMAINS = "in|info|ai|app|dev|de"  # `chalo.in` is two words, unless a path follows
_EXTENSIONS = (
    "js|html?|css|php|txt|exe|cpp|py|java|xml|json|pdf|docx?|xlsx?|jpe?g|png|zip|apk|mp\\d"
)
_LABEL = r"[\p{Latin}0-9][\p{Latin}0-9-]{0,62}+"
_MAILBOX = r"[\p{Latin}0-9][\p{Latin}0-9_.+'-]{0,63}+"
_PATH = r"""(?:[^\s<>"।|\w/]*+[\w/])*+"""  # punctuation at its end belongs to the sentence
_SCRIPT_CHANGE_1 = r"(?<=\p{Latin}[\u0300-\u036f]{0,4})[ऄ-ह]|(?<=[ऄ-ह]\p{M}{0,4})\p{Latin}"

# Scripts without spaces. Those of the second kind have no unit smaller than the word.
_BY_CHARACTER = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Bopomofo}ーｰﾞﾟ"
_BY_WORD = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED_LETTERS = _BY_CHARACTER + _BY_WORD
_UNSPACED = regex.compile(
    rf"""(?:(?<!\w)@|://[!-~]{{1,200}}(?<=[/=]))\w++(*SKIP)(*FAIL)  # a handle or an address
    | ((?:[{_BY_CHARACTER}]\p{{M}}*+)++) | ([{_BY_WORD}]++) | ([，。！？；：、])""",
    regex.VERBOSE,
)
_HAS_UNSPACED = regex.compile(f"[{UNSPACED_LETTERS}]")
_CHARACTER = regex.compile(r"\X")

Replacement = str | Callable[["regex.Match[str]"], str]


class Tokenizer:
    """The rules of all these languages apply at once, as each is bound to its own script."""

    def __init__(self, languages: Languages, version: int, unspaced: str) -> None:
        self.languages, self.version, self.unspaced = languages, version, unspaced
        self.marks = set(_TRAILING)  # the tokens so far that are no words
        self._cache = _Chunks(self)
        whole = "".join(language.whole_letters for language in languages)
        # NFKC would turn symbols such as ™ into letters.
        self._letters = regex.compile(rf"[[\p{{L}}\p{{M}}\p{{Nd}}]--[ {whole}]]+", regex.V1)
        self._repairs = list(_repairs(languages))
        self._needs_repair = regex.compile("|".join(x.pattern for x, _ in self._repairs)).search
        scripts = [script for x in languages if x.repairs for script in x.scripts or ["Any"]]
        starts = {sequence[0] for x in languages for sequence in (*x.lookalikes, *_LOOKALIKES)}
        classes = f"{_IGNORABLE}{letters_of(scripts)[1:-1]}{regex.escape(''.join(starts))}"
        self._may_need_repair = regex.compile(f"[{classes}]").search  # which is much quicker
        initials = "|".join(regex.escape(x) for y in languages for x in y.initials.split())
        self.acronym = rf"(?:\p{{LC}}\.){{1,9}}\p{{LC}}|(?:(?:{initials})\.){{1,9}}(?:{initials})"

    def scan(self, text: str) -> list[str]:
        """The words, placeholders and sentence markers, and each punctuation mark by itself."""
        return list(chain.from_iterable(map(self._cache.__getitem__, text.split())))

    def normalize(self, word: str) -> str:
        """The one Unicode form of all those that show as this word."""
        for _ in range(_REPAIR_ROUNDS):
            if not unicodedata.is_normalized("NFKC", word):
                word = self._letters.sub(lambda x: unicodedata.normalize("NFKC", x[0]), word)
            if not (self._may_need_repair(word) and self._needs_repair(word)):
                break
            for pattern, replacement in self._repairs:
                word = pattern.sub(replacement, word)
        return word

    def scan_chunk(self, chunk: str) -> tuple[str, ...]:
        """The tokens of the characters between two spaces."""
        if chunk.isascii():
            return (chunk,) if chunk.isalnum() else self._tokens(chunk)
        chunk = self.normalize(chunk)
        if self.version > 1 and len(chunk) > 1 and _HAS_UNSPACED.search(chunk):
            return self._scan_unspaced(chunk)
        return self._tokens(chunk)

    @cached_property
    def pattern(self) -> "regex.Pattern[str]":
        """Matches each token. In version 2, a match may still hold words of several scripts."""
        old = self.version == 1
        domain = f"{_DOMAINS}|(?:{_WORD_DOMAINS})" + ("" if old else r"(?=/)|(?<=\.(?:ac|nic)\.)in")
        second_level = "" if old else r"(?:\.in\b)?"
        return regex.compile(
            rf"""(?P<written>{"|".join((*PLACEHOLDERS, UNKNOWN, BEGIN, END))})
            | (?P<email>{_MAILBOX}@{_LABEL}(?:\.{_LABEL}){{1,8}})
            | (?P<url>(?:(?:https?|ftp)://|www\.(?=\w)){_PATH}
                | (?:{_LABEL}\.){{1,8}}(?:{domain})\b{second_level}
                  (?:(?::\d{{1,5}})?(?:/|\?(?=\w{{1,30}}=)){_PATH})?)
            | (?P<handle>(?<!\w)@(?!\d++\b)\w++(?:\.[a-z0-9_]++)*+)
            | (?:{self.acronym})\b | \p{{Latin}}{{1,12}}\+\+(?![\w+]) | [cf]\#(?!\w)
            | (?<![\w.])\.(?:\d++|net)\b
            | [\p{{L}}\p{{N}}](?:
                {f"(?!{_SCRIPT_CHANGE_1})" if old else ""}[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]
                | ['’_-](?=[\p{{L}}\p{{N}}]) | (?<=\d)[.,:/](?=\d) | \.(?:{_EXTENSIONS})\b
              )*+
            | [\p{{P}}\p{{S}}]""",
            regex.VERBOSE | regex.IGNORECASE,
        )

    def _scan_unspaced(self, chunk: str) -> tuple[str, ...]:
        tokens: list[str] = []
        parts = iter(_UNSPACED.split(chunk))
        for between, characters, words, mark in zip_longest(parts, parts, parts, parts):
            if between:
                tokens += self._cached_tokens(between)
            if characters and self.unspaced == "characters" and characters.isalpha():
                tokens += characters
            elif run := characters or words or mark:
                tokens += chain.from_iterable(
                    map(self._cached_tokens, self._units(run, bool(characters)))
                )
        return tuple(tokens)

    def _units(self, run: str, by_character: bool) -> Iterable[str]:
        if self.unspaced == "keep" or len(run) == 1:
            return [run]
        if by_character and self.unspaced == "characters":
            return _CHARACTER.findall(run)
        return _word_breaker()(run, "")

    @cached_property
    def _cached_tokens(self) -> Callable[[str], tuple[str, ...]]:
        return lru_cache(CACHED_WORDS)(self._tokens)

    def _tokens(self, chunk: str) -> tuple[str, ...]:
        word = chunk.rstrip(_TRAILING)
        if word and _is_plain_word(word[0])(word):  # most chunks, so they skip the long pattern
            return (word, *chunk[len(word) :])
        tokens: list[str] = []
        for match in self.pattern.finditer(chunk):
            token, kind = match[0], match.lastgroup
            if kind:
                tokens.append(token.lower() if kind == "written" else f"<{kind}>")
            elif token.isascii() or self.version == 1 or len(words := _in_parts(token)) == 1:
                tokens.append(token)
            else:
                tokens += chain.from_iterable(map(self._tokens, words))
        self.marks.update(token for token in tokens if not is_word(token))
        return tuple(tokens)


class _Chunks(dict[str, tuple[str, ...]]):
    """A cache that is faster than `lru_cache`. It starts again when it is full."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._scan = tokenizer.scan_chunk

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        tokens = self._scan(chunk)
        if len(self) >= CACHED_WORDS:
            self.clear()
        if len(chunk) <= _LONGEST_CACHED:
            self[chunk] = tokens
        return tokens


@lru_cache(16)
def tokenizer(
    own: Languages = (), version: int = VERSION, unspaced: str = UNSPACED[0]
) -> Tokenizer:
    """With the rules of all built-in languages, and of the user's `own`."""
    languages = version_1()[0] if version == 1 else (*built_in().values(), *own)
    return Tokenizer(languages, version, unspaced)


def scan(text: str) -> list[str]:
    """The tokens of a text under the default rules."""
    return tokenizer().scan(text)


def by_script(word: str) -> list[str]:
    """The tokens of a word that has several scripts or an unspaced one, and any other as it is."""
    if word.isascii() or not (_HAS_UNSPACED.search(word) or len(_in_parts(word)) > 1):
        return [word]
    return list(filter(is_word, scan(word))) or [word]


def is_word(token: str) -> bool:
    """Whether a token from `scan` is more than a punctuation mark or a symbol."""
    return len(token) > 1 or token.isalnum()


def _repairs(languages: Languages) -> Iterator[tuple["regex.Pattern[str]", Replacement]]:
    """Patterns with their replacements, in the order in which they apply."""
    lookalikes = _LOOKALIKES | {a: b for x in languages for a, b in x.lookalikes.items()}

    def either(sequences: Iterable[str]) -> tuple["regex.Pattern[str]", Replacement]:
        return regex.compile("|".join(map(regex.escape, sequences))), lambda x: lookalikes[x[0]]

    if with_joiners := [sequence for sequence in lookalikes if "\u200d" in sequence]:
        yield either(with_joiners)
    spelling = "|".join(language.joiners for language in languages if language.joiners)
    yield regex.compile(f"(?={_IGNORABLE})(?!{spelling})." if spelling else _IGNORABLE), ""
    for language in languages:
        yield from ((regex.compile(pattern), new) for pattern, new in language.repairs.items())
    yield either(lookalikes)


@cache
def _word_breaker() -> Callable[[str, str], Iterable[str]]:
    from icu4py.breakers import WordBreaker

    logging.getLogger(__name__).info(
        "Unspaced text is split into words by ICU, which sees later characters too. "
        "Perplexities of such words are a little optimistic."
    )
    return WordBreaker


@cache
def _is_plain_word(first: str) -> Callable[[str], object]:
    """A test for a word that has only letters and marks of the script of this first character."""
    script = script_of_letter(first)
    return _plain_word(script) if script not in (None, OTHER) else lambda _: False


@cache
def _plain_word(script: str) -> Callable[[str], object]:
    return regex.compile(rf"[{letters_of([script])}&&[\p{{L}}\p{{M}}]]+", regex.V1).fullmatch


def _in_parts(word: str) -> list[str]:
    """A word in parts of one script each. Digits and marks stay with the letters before them."""
    scripts = list(map(script_of_letter, word))
    if len({*scripts, None}) <= 2 or _HAS_UNSPACED.match(word):
        return [word]
    parts, start, last = [], 0, None
    for place, script in enumerate(scripts):
        if script and last and script != last:
            parts.append(word[start:place])
            start = place
        last = script or last
    return [*parts, word[start:]]
