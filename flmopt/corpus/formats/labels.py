"""Which factor a column of tags is, told from the labels that corpora commonly use."""

import re
from collections.abc import Collection, Sequence

from flmopt.corpus.corpus import WORD, named_factors
from flmopt.corpus.factored import FACTOR_NAME
from flmopt.corpus.formats.file import CorpusFile
from flmopt.corpus.formats.head import NEARLY_ALL
from flmopt.errors import CorpusError

SKIPPED = "_"

_LANGUAGE = re.compile(
    r"lang[_-]?\d|l[12]|(?:shared|ne)_\w+|ar|bn|cy|da|de|en|es|eu|fa|fr|fy|ga|gn|gu|hi|id|it|ja|kk"
    r"|kn|ko|ml|mr|ms|ne|nl|pa|pt|qu|ru|sp|sw|ta|te|tl|tr|ur|vi|zh|ara|ben|cym|deu|egy|eng|fra|fre"
    r"|ger|guj|hin|hnd|ind|kan|mal|mar|msa|nep|nld|pan|por|rus|spa|tam|tel|tur|urd|zho|arabic"
    r"|bengali|chinese|dutch|english|french|german|hindi|kannada|malayalam|mandarin|marathi|nepali"
    r"|spanish|tamil|telugu|turkish|urdu",
    re.IGNORECASE,
)
_NO_LANGUAGE = re.compile(
    r"univ|other|rest|mixed|mix|ambiguous|acro|undef|unk|fw|name|emt|o|\w+[&+]\w+", re.IGNORECASE
)
_PART_OF_SPEECH = re.compile(  # Universal Dependencies, Penn and Brown, ICON and BIS
    r"ADJ|ADP|ADV|AUX|[CS]?CONJ|DET|INTJ|NOUN|NUM|PART|PRON|PROPN|PUNCT?|SYM|VERB|X|PRT|AT|CC|CD"
    r"|DT|EX|IN|JJ[RS]?|MD|NN?P?S?|PDT|POS|PP\w?|PRP\$?|RB[RS]?|RP|TO|UH|VB[DGNPZ]?|W(?:DT|P|RB)"
    r"|PSP|VM|VAUX|(?:G|N|V|PR|DM|RD|RP|QT|CC|RB|PART|PRON)_\w+|[.,:]",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"O|[BIES]-\S+")
_KINDS = {"N": [_ENTITY], "L": [_LANGUAGE, _NO_LANGUAGE], "P": [_PART_OF_SPEECH]}
_FEW_LANGUAGES = 12


def known_factor(labels: Sequence[str], least: float = 0.7) -> str | None:
    """L, P or N (entities and chunks), if that share of these running labels is of its kind."""
    for factor, patterns in _KINDS.items():
        known = {x for x in set(labels) if any(pattern.fullmatch(x) for pattern in patterns)}
        if factor == "N" and not set(labels) <= known | {SKIPPED}:
            continue
        if known and sum(map(known.__contains__, labels)) >= least * len(labels):
            return factor
    return None


def name_columns(columns: Sequence[Sequence[str]], file: CorpusFile) -> list[str]:
    """Each column's factor: as `--columns` gives it, or else as its values show."""
    if file.reading.columns is not None:
        return _given_names(file.reading.columns, len(columns), file.name)
    kinds = [SKIPPED if _is_counter(x) else known_factor(x, NEARLY_ALL) for x in columns]
    word = kinds.index(None) if None in kinds else 0
    names: list[str] = []
    for place, column in enumerate(columns):
        factor = known_factor(column, least=0.5) or ("L" if _are_languages(set(column)) else None)
        if place == word:
            names.append(WORD)
        elif set(column) <= {SKIPPED} or (place < word and kinds[place] == SKIPPED):
            names.append(SKIPPED)
        else:
            names.append(factor if factor and factor not in names else f"F{place + 1}")
    file.tell(f"read as {file.format.name}, with --columns {','.join(names)}.")
    return names


def is_language(label: str) -> bool:
    return bool(_LANGUAGE.fullmatch(label) or _NO_LANGUAGE.fullmatch(label))


def _is_counter(column: Sequence[str]) -> bool:
    return all(map(str.isdigit, column))


def _are_languages(labels: Collection[str]) -> bool:
    """A small set of labels, of which one is a language that we know."""
    return len(labels) <= _FEW_LANGUAGES and any(map(_LANGUAGE.fullmatch, labels))


def _given_names(given: str, width: int, file: str) -> list[str]:
    names = named_factors(given)
    used = [name for name in names if name != SKIPPED]
    well_formed = all(re.fullmatch(FACTOR_NAME, name) for name in used)
    if WORD not in used or len(set(used)) < len(used) or not well_formed:
        raise CorpusError(
            f"--columns is '{given}'. Give each column's factor once, with W for the word and _ "
            "for a column to skip, as in W,L,_,P."
        )
    if len(names) > width:
        raise CorpusError(
            f"{file}: has {width} columns, but --columns names {len(names)}. Name at most {width}."
        )
    return names + [SKIPPED] * (width - len(names))
