"""Lower case, in a text where only some of the languages have a rule of their own for it."""

from collections.abc import Callable
from functools import lru_cache, partial

from flmopt.languages.language import Language, Languages
from flmopt.languages.lexicon import grams, lexicon_of, lower_case

_FOREIGN = 10  # the weight of a form that another of the languages has


def lower_case_in(languages: Languages) -> Callable[[str], str]:
    """Turkish `Irmak` becomes `ırmak`, while German `Ich` beside it becomes `ich`."""
    special = next((language for language in languages if language.lower), None)
    if special is None:
        return lower_case
    return partial(_lower_case, special, str.maketrans(dict(special.lower)), languages)


def _lower_case(special: Language, table: dict[int, str], languages: Languages, word: str) -> str:
    if (changed := word.translate(table)) == word:
        return lower_case(word)
    own, usual = lower_case(changed), lower_case(word)
    # The stem decides where an apostrophe sets off the ending, as in `Instagram'da`.
    own_stem, usual_stem = (form.partition("'")[0] for form in (own, usual))
    shares = [lexicon_of(x).shares.get(usual_stem, 0.0) for x in languages if x is not special]
    listed = lexicon_of(special).shares
    # That list has foreign words under its own rule too, such as `ınstagram`.
    own_share = listed.get(own_stem, 0.0)
    usual_share = max(listed.get(usual_stem, 0.0), _FOREIGN * max(shares, default=0.0))
    if own_share or usual_share:
        return own if own_share >= usual_share else usual
    others = (_fit(usual, x) for x in languages if x is not special)
    return own if _fit(own, special) >= max(others, default=0) else usual


def _fit(word: str, language: Language) -> int:
    """How many of a word's letters and trigrams the language's common words have."""
    return sum(map(_common_grams(language).__contains__, grams(word)))


@lru_cache(8)
def _common_grams(language: Language) -> frozenset[object]:
    return frozenset(gram for gram, count in lexicon_of(language).spelling().items() if count > 2)
