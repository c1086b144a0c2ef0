"""Syllables: English by CMUdict and maximal legal onsets, and Devanagari by aksharas."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import NamedTuple

import regex

from flmopt.arguments import checked, checked_on_failure
from flmopt.corpus.corpus import NULL, WORD, Column, Corpus
from flmopt.corpus.given import TextLike
from flmopt.corpus.make import as_corpus
from flmopt.errors import CorpusError
from flmopt.factors import spoken
from flmopt.files import PathLike, encodings, read_lines

FIRST, LAST = "SF", "SL"  # the factors
BOUNDARY = "#"  # ends the last syllable of a word
_LONGEST_INITIALS = 5  # capitals, which are spelled out unless the dictionary has them
MAX_WORD = 200  # a token with more characters is kept whole

# How a word got its syllables, from the surest way to the least sure.
SOURCES = ("dictionary", "aksharas", "spelled out", "guessed", "kept whole", "silent")
_DICTIONARY, _AKSHARAS, _SPELLED, _GUESSED, _KEPT, _SILENT = SOURCES

_VOWEL_NAMES = "aa ae ah ao aw ay eh er ey ih iy ow oy uh uw"
_CONSONANT_NAMES = "b ch d dh f g hh jh k l m n ng p r s sh t th v w y z zh"
_VOWELS, _CONSONANTS = set(_VOWEL_NAMES.split()), set(_CONSONANT_NAMES.split())
_CLUSTERS = (
    "p_r t_r k_r b_r d_r g_r f_r th_r sh_r p_l k_l b_l g_l f_l s_l t_w k_w d_w g_w s_w th_w "
    "p_y k_y b_y g_y f_y v_y m_y hh_y hh_w s_p s_t s_k s_f s_m s_n "
    "s_p_r s_t_r s_k_r s_p_l s_k_l s_k_w s_p_y s_k_y"
)
_ONSETS = {"", *_CONSONANTS - {"ng"}, *_CLUSTERS.split()}
_HISSING, _VOICELESS = ("s", "z", "sh", "zh", "ch", "jh"), ("p", "t", "k", "f", "th")

_PART = regex.compile(
    rf"{spoken.NUMBER}|(?P<latin>[a-z]+(?:'[a-z]+)*)|(?P<sign>[&%+@])"
    r"|(?P<devanagari>[\p{Devanagari}&&[\p{L}\p{M}\p{N}]]+)"
    r"|[[\p{L}\p{M}\p{N}]--[a-z0-9\p{Devanagari}]]+",
    regex.VERSION1,
)
# Consonants that a virama joins, then a letter with its vowel sign and other marks.
_AKSHARA = regex.compile(r"(?:\p{L}\u093c?\u094d)*.\p{M}*")
# Other unknown words are abbreviations: `hai`, `kya` and `aur` are said, and `sfo` is spelled.
_SAYABLE = regex.compile(r"(?=.*[aeiouy]).{4,}|(?=.*[aeiou])(?:[^aeiou][aeiouhy]|a[aiu]).")
_UNHEARD = regex.compile(r"(?<=[a-z])\p{Mn}+|\p{Cf}")  # accents and joiners
_NOISE = regex.compile(r"<[^<>]+>|\[[^\[\]]+\]")
_PLAIN = str.maketrans({"’": "'", "ʼ": "'", "ı": "i", "ø": "o", "ł": "l", "æ": "ae", "œ": "oe"})


class Syllabified(NamedTuple):
    syllables: tuple[str, ...]
    source: str


class Syllabifier:
    """Splits words into syllables such as `t_ih k_ah_t`. A word's context plays no part.

    `pronunciations` names a file in CMUdict's format, whose entries replace all other readings.
    """

    @checked
    def __init__(self, pronunciations: PathLike | None = None, encoding: str = "utf-8") -> None:
        self._own = _read_pronunciations(pronunciations, encoding) if pronunciations else {}
        self._readings: dict[str, Syllabified] = {}

    def read(self, word: str) -> Syllabified:
        if word not in self._readings:
            self._readings[word] = self._read(word)
        return self._readings[word]

    @checked_on_failure
    def split(self, words: str | Iterable[str], boundaries: bool = False) -> list[str]:
        """The syllables of a sentence. With `boundaries`, each word's last one ends in `#`."""
        syllables: list[str] = []
        for word in words.split() if isinstance(words, str) else words:
            syllables += (own := self.read(word).syllables)
            if boundaries and own:
                syllables[-1] += BOUNDARY
        return syllables

    @checked
    def tag(self, corpus: TextLike) -> Corpus:
        """The corpus with each word's first and last syllable as the factors SF and SL."""
        corpus = as_corpus(corpus)
        words, ids = corpus.columns[WORD]
        split = [self.read(word).syllables or (NULL,) for word in words]
        ends = {FIRST: [s[0] for s in split], LAST: [s[-1] for s in split]}
        added = {name: Column.of(by_type, ids) for name, by_type in ends.items()}
        return replace(corpus, columns={**corpus.columns, **added})

    def sources(self, counts: Mapping[str, int]) -> dict[str, Counter[str]]:
        """The counted words, grouped by how they got their syllables."""
        groups = {source: Counter[str]() for source in SOURCES}
        for word, count in counts.items():
            groups[self.read(word).source][word] = count
        return {source: words for source, words in groups.items() if words}

    def _read(self, word: str) -> Syllabified:
        if len(word) > MAX_WORD:
            return Syllabified((word,), _KEPT)
        key = _fold(word)
        if key in self._own:
            return Syllabified(split_phones(self._own[key].split()), _DICTIONARY)
        if key in spoken.SHORT_FORMS:
            return self._say([spoken.SHORT_FORMS[key]])
        if phones := self._phones(key):
            return Syllabified(split_phones(phones), _DICTIONARY)
        if _NOISE.fullmatch(word) or ("_" in word and phones_of(word)):
            return Syllabified((word,), _KEPT)
        in_capitals = word.isupper() and len(word) <= _LONGEST_INITIALS
        initials = in_capitals or bool(regex.search("[0-9]", key))
        parts = [self._part(part, initials) for part in _PART.finditer(key)]
        source = max((part.source for part in parts), key=SOURCES.index, default=_SILENT)
        return Syllabified(tuple(s for part in parts for s in part.syllables), source)

    def _part(self, part: regex.Match[str], initials: bool) -> Syllabified:
        text = part[0]
        if part["whole"]:
            return self._say(spoken.say_number(part))
        if part["sign"]:
            return self._say([spoken.SHORT_FORMS[text]])
        if part["devanagari"]:
            return Syllabified(tuple(_AKSHARA.findall(text)), _AKSHARAS)
        if not part["latin"]:
            return Syllabified((text,), _KEPT)
        letters = text.replace("'", "")
        spelled = self._say(f"{letter}." for letter in letters)
        if len(letters) == 1 and text != part.string.strip("\"'(),;:!?"):  # u.s.a., not (a)
            return spelled
        if not (initials and len(letters) <= 2) and (phones := self._phones(text)):
            return Syllabified(split_phones(phones), _DICTIONARY)
        if initials or not _SAYABLE.fullmatch(letters):
            return spelled
        return Syllabified(split_phones(self._plural(text) or spoken.guess_phones(text)), _GUESSED)

    def _phones(self, key: str) -> list[str]:
        return (self._own.get(key) or _cmudict().get(key, "")).split()

    def _plural(self, key: str) -> list[str]:
        """The phones of a known word with `s` or `'s` added."""
        if not (phones := self._phones(regex.sub("'?s$", "", key))):
            return []
        last = phones[-1]
        return phones + (["ih", "z"] if last in _HISSING else ["s" if last in _VOICELESS else "z"])

    def _say(self, words: Iterable[str]) -> Syllabified:
        phones = (self._phones(word) or spoken.guess_phones(word) for word in words)
        return Syllabified(tuple(s for each in phones for s in split_phones(each)), _SPELLED)


def split_phones(phones: Sequence[str]) -> tuple[str, ...]:
    """Each vowel takes the longest run of consonants before it that can start an English word."""
    vowels = [i for i, phone in enumerate(phones) if phone in _VOWELS]
    cuts = [
        next(i for i in range(max(last + 1, at - 3), at + 1) if "_".join(phones[i:at]) in _ONSETS)
        for last, at in pairwise(vowels)
    ]
    return tuple("_".join(phones[start:stop]) for start, stop in pairwise([0, *cuts, len(phones)]))


def phones_of(syllable: str) -> list[str]:
    """An English syllable's phones as CMUdict writes them. Any other symbol has none."""
    phones = syllable.removesuffix(BOUNDARY).split("_")
    known = all(phone in _VOWELS or phone in _CONSONANTS for phone in phones)
    return [phone.upper() for phone in phones] if known else []


def dictionary_lines(syllables: Iterable[str]) -> Iterator[str]:
    """A recogniser's pronunciation dictionary for the English ones among these syllables."""
    for syllable in sorted(set(syllables)):
        if phones := phones_of(syllable):
            yield f"{syllable} {' '.join(phones)}\n"


def _fold(word: str) -> str:
    decomposed = unicodedata.normalize("NFD", word.casefold().translate(_PLAIN))
    return unicodedata.normalize("NFC", _UNHEARD.sub("", decomposed))


@cache
def _cmudict() -> dict[str, str]:
    """Later pronunciations have keys such as `the(2)`, so a word finds its first."""
    # pocketsphinx's `get_model_path` would follow POCKETSPHINX_PATH to the user's own models.
    text = (files("pocketsphinx") / "model/en-us/cmudict-en-us.dict").read_text("utf-8").lower()
    return dict(line.split(" ", 1) for line in text.splitlines())


def _read_pronunciations(path: PathLike, encoding: str) -> dict[str, str]:
    entries: dict[str, str] = {}
    with encodings({path: encoding}):
        lines = list(read_lines(path, CorpusError))
    for number, line in lines:
        word, *fields = regex.sub(r"^\s*;;;.*|\s#.*", "", line).split() or [""]
        phones = [field.lower().rstrip("012") for field in fields]
        if word and not phones_of("_".join(phones)):
            raise CorpusError(
                f"{path}:{number}: '{word}' needs CMUdict's phones after it, as in 'ticket T IH K "
                f"AH T'. Use only {' '.join(sorted(_VOWELS | _CONSONANTS)).upper()}."
            )
        if word:
            entries.setdefault(_fold(word), " ".join(phones))
    if not entries:
        raise CorpusError(f"{path}: has no pronunciations. Write lines like 'ticket T IH K AH T'.")
    return entries
