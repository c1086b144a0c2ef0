"""Which languages a text is in, from its scripts and its commonest words."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from flmopt.languages import frequencies
from flmopt.languages.language import (
    MAX_LANGUAGES,
    PARTNER,
    Language,
    Languages,
    built_in,
    in_words,
)
from flmopt.languages.lexicon import key_of, lexicon_of, zipf
from flmopt.languages.scripts import LATIN, OTHER, script_of

UNDETERMINED = "und"  # the code of a language that is known only from the text

_TYPES = 4000  # the commonest words of a text, which decide
_TOP_CENTIBELS = 450  # a language is recognised by its words down to 10**-4.5
_FLOOR = 1e-6  # the share of a word that no language found so far has
_DISTINCT = 20  # a word speaks for a language that has it so many times more often than those
_LEAST_SCRIPT = 0.01  # of the words, for a script to count
_PARTNER_PRIOR = 4.0  # nats, which decide a text of a few words
_BREADTH_WORDS = 60
_BESIDE = 0.1  # of the words, for a language beside an unknown one
_LEAST_LISTED = 0.15  # of the words that the other languages leave
_SPELT = 3e-4  # the share of a romanised spelling that a lexicon lists
_TELLING = 5e-4  # the share above which `english_mixing` asks whose a word is
# An unknown language takes a listed word that is this many times more frequent in the text.
# The limit on that product keeps the commonest words with their own language.
_FAR_MORE, _FAR_MORE_LIMIT = 300, 0.03
_UNEXPLAINED = 0.3  # a larger share of words outside all lists means an unknown language

Counts = dict[str, int]
Shares = dict[str, float]

log = logging.getLogger(__name__)


class _Least(NamedTuple):
    """The least evidence for a language, in words that speak for it."""

    share: float
    partner_share: float
    types: int
    breadth: float


# For a text's first language, its second, and any later one.
_LEAST = (_Least(0, 0, 1, 0.45), _Least(0.01, 0.007, 3, 0.5), _Least(0.025, 0.025, 10, 0.6))


class _Found(NamedTuple):
    language: Language
    words: float  # that speak for it


def find_languages(counts: Mapping[str, int], name: str = "text") -> Languages:
    """The languages of a text with these counts of words, and a message that names them."""
    languages = detect(counts)
    if any(language.code.startswith(UNDETERMINED) for language in languages):
        log.warning(
            "%s: fits no known pair of languages, so it is taken as %s. Name the languages with "
            "--languages; docs/languages.md shows how to add one.",
            name,
            in_words(languages),
        )
    else:
        log.info("%s: taken as %s. --languages names others.", name, in_words(languages))
    return languages


def detect(counts: Mapping[str, int]) -> Languages:
    """The commonest language comes first, but English comes last."""
    by_script: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for word, count in Counter(counts).most_common(_TYPES):
        if script := script_of(word):
            by_script[script][key_of(word)] += count
    total = sum(words.total() for words in by_script.values())
    found: list[_Found] = []
    # Kana tell that Han is Japanese, and a language's own script tells that it may be romanised.
    for script in sorted(by_script, key=lambda x: (x == LATIN, x != "Hiragana", x)):
        words, known = by_script[script], [x.language for x in found]
        is_new = script == LATIN or not any(script in language.scripts for language in known)
        if is_new and words.total() >= _LEAST_SCRIPT * total:
            found += _in_script(script, words, known, total)
    if not any(LATIN in x.language.scripts for x in found):
        found.append(_Found(built_in()[PARTNER], 0))
    found.sort(key=lambda x: (x.language.code == PARTNER, -x.words))
    return tuple(x.language for x in found[: MAX_LANGUAGES - 1] + found[MAX_LANGUAGES - 1 :][-1:])


def english_mixing(words: Sequence[str]) -> float:
    """A rough measure for one sentence: the chance that just one of two words is English."""
    english, others = _telling_words()
    keys = list(map(key_of, words))
    other = sum(key in others or script_of(key) not in (LATIN, None) for key in keys)
    return 2 * other * sum(key in english for key in keys) / max(len(keys), 1) ** 2


@cache
def _telling_words() -> tuple[set[str], set[str]]:
    """Common words that are mainly English, and common ones that English hardly has."""
    english = _top_words(built_in()[PARTNER], LATIN)
    tops = (_top_words(x, LATIN).items() for x in built_in().values() if x.code != PARTNER)
    common = [(key, share) for top in tops for key, share in top if share > _TELLING]
    shared = {key for key, share in common if share > 2 * english.get(key, 0.0)}
    others = {key for key, share in common if share > _DISTINCT * english.get(key, 0.0)}
    return english.keys() - shared, others


def _in_script(script: str, words: Counter[str], known: list[Language], total: int) -> list[_Found]:
    """The languages of the words of one script, beside those `known` from other scripts."""
    if script == LATIN:
        languages = [language for language in known if language.is_romanised]
        candidates = [x for x in built_in().values() if x.takes_latin and x not in known]
    else:
        languages, candidates = [], [x for x in built_in().values() if x.scripts[0] == script]
        if len(candidates) == 1:
            return [_Found(candidates[0], words.total())]
    shares = dict.fromkeys(words, _FLOOR)
    for language in languages:
        _explain(shares, language)
    tops = {language: _top_words(language, script) for language in candidates}
    found: list[_Found] = []
    while best := _next(tops, words, shares, _LEAST[min(len(known) + len(found), 2)], total):
        found.append(best)
        languages.append(best.language)
        del tops[best.language]
        _explain(shares, best.language)
    if not languages:  # a few words may show no more than a letter such as the Turkish ı
        letters = set("".join(words))
        owners = [x for x in candidates if not letters.isdisjoint(x.lower.values())]
        if owners and _covers(owners[0], words):
            return [_Found(owners[0], words.total())]
    # Romanised words have too many spellings to list, and a short list has too few words.
    listed = all(x.wordfreq and script in x.scripts for x in languages)
    rest = sum(count for key, count in words.items() if shares[key] <= _FLOOR)
    unexplained = listed and rest > _UNEXPLAINED * words.total() + 3
    if unexplained and not (not found and candidates and _covers(candidates[0], words)):
        found = [x for x in found if x.language.code == PARTNER or x.words > _BESIDE * total]
        return [*found, _Found(_undetermined(script, words, shares), rest)]
    if not languages and script != LATIN:
        language = candidates[0] if candidates else _undetermined(script, words, shares)
        return [_Found(language, words.total())]
    return found


def _next(
    tops: Mapping[Language, Shares], words: Counts, shares: Shares, least: _Least, total: int
) -> _Found | None:
    """The language that raises the text's likelihood most, of those that the text bears out."""
    best, best_gain = None, 0.0
    unknown = {key for key, share in shares.items() if share <= _FLOOR}
    for language, top in tops.items():
        own = [key for key in top.keys() & words.keys() if top[key] > _DISTINCT * shares[key]]
        count = sum(words[key] for key in own)
        gain = math.fsum(words[key] * math.log(top[key] / shares[key] / _DISTINCT) for key in own)
        if language.code == PARTNER:  # it may be there as nouns alone
            gain += _PARTNER_PRIOR
            borne_out = count > least.partner_share * total
        else:
            enough = count > least.share * total and len(own) >= min(least.types, total / 4)
            if not language.wordfreq or language.is_romanised:  # its short list fits by chance
                enough &= count > _LEAST_LISTED * sum(words[x] for x in unknown.union(own))
            borne_out = enough and _breadth(top, words, shares, count) >= least.breadth
        if borne_out and gain > best_gain:
            best, best_gain = _Found(language, count), gain
    return best


def _breadth(top: Shares, words: Counts, shares: Shares, count: int) -> float:
    """How many of a language's commonest words the text has, as a share of those expected.

    It is near 1 for a language of the text, and low for one that shares a few words by chance.
    """
    own = [key for key, share in top.items() if share > _DISTINCT * shares.get(key, _FLOOR)]
    scale = count / sum(top[key] for key in own)
    expected = {key: scale * top[key] for key in own[:_BREADTH_WORDS]}
    seen = sum(words.get(key, 0) > number / 4 for key, number in expected.items())
    return seen / sum(-math.expm1(-number) for number in expected.values())


def _explain(shares: Shares, language: Language) -> None:
    lexicon = lexicon_of(language)
    for key, share in shares.items():
        own = lexicon.shares.get(key) or lexicon.unaccented.get(key, 0.0)
        shares[key] = max(share, own, _SPELT * (key in lexicon.spellings))


def _covers(language: Language, words: Counter[str]) -> bool:
    """Whether a language's list has most of the words, as it has in a list of terms."""
    shares = lexicon_of(language).shares
    listed = sum(count for key, count in words.items() if key in shares)
    return listed > (1 - _UNEXPLAINED) * words.total()


def _undetermined(script: str, words: Counter[str], shares: Shares) -> Language:
    """A language whose words are those that the text has far more often than the known ones."""
    total = words.total()
    own = (
        key
        for key, count in words.most_common()
        if shares[key] <= _FLOOR
        or (count > 2 and _FAR_MORE * shares[key] < min(count / total, _FAR_MORE_LIMIT))
    )
    label = "Und" if script == LATIN else script.replace("_", "").title()
    return Language(
        f"{UNDETERMINED}-{script}",
        f"an unknown language in {script.replace('_', ' ')} script",
        label,
        () if script == OTHER else (script,),
        words=" ".join(islice(own, _TYPES)),
    )


@cache
def _top_words(language: Language, script: str) -> Shares:
    """The shares of a language's commonest words in a script, in falling order."""
    if script not in language.scripts:
        return lexicon_of(language).roman
    if not language.wordfreq:
        return zipf(language.words)
    bands = frequencies.bands(language.wordfreq, _TOP_CENTIBELS)
    return {key: share for share, words in bands for key in words if not key[0].isdigit()}
