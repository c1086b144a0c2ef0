"""Texts and vocabularies whose perplexity would be low and mean nothing, with the cause."""

from collections.abc import Callable, Collection, Iterable
from typing import NamedTuple

import numpy as np
import regex

from flmopt.corpus.corpus import WORD, Corpus
from flmopt.errors import CorpusError

_LEAST_WORDS = 50  # a shorter text may be odd by chance
_MOST_OF_ONE_WORD = 0.75
_MASK, _MOST_MASKED = "_", 0.02  # a treebank whose text is licensed apart has this for each word
_MOST_UNKNOWN = 0.8
_LEAST_LOST, _MOST_LOST = 3, 0.01  # the number and share of words that another form may cost
_RARE = 0.01  # a form that a smaller share of the words has is not in use
_MARKS = regex.compile(r"^\p{P}+|\p{P}+$")


class _Form(NamedTuple):
    """A way of writing words that a text or a vocabulary may lack."""

    name: str
    marks: Callable[[str], bool]
    variants: Callable[[str], Iterable[str]]  # of a word, with and without it
    remedy: str


def _cases(word: str) -> Iterable[str]:
    return word.lower(), word.upper(), word.capitalize()


def _bare(word: str) -> str:
    return _MARKS.sub("", word)


_SAME_CASE = "Give both the same letter case; `flmopt clean` writes lower case."
_FORMS = (
    _Form("capital letters", lambda word: word != word.lower(), _cases, _SAME_CASE),
    _Form("small letters", lambda word: word != word.upper(), _cases, _SAME_CASE),
    _Form(
        "punctuation on its words",
        lambda word: _bare(word) not in (word, ""),
        lambda word: [_bare(word)],
        "Prepare the text as the training text was, for example with `flmopt clean`.",
    ),
)


def require_words(corpus: Corpus, vocabulary: Collection[str] | None = None) -> None:
    """Refuse a text that has no real words, or whose words are not those of the vocabulary."""
    if cause := mismatch(corpus, vocabulary):
        raise CorpusError(cause)


def mismatch(corpus: Corpus, vocabulary: Collection[str] | None = None) -> str | None:
    """The cause and the remedy, or None for a sound text. `vocabulary` must have fast look-up."""
    counts = corpus.word_counts()
    cause = _placeholders(corpus, counts) if corpus.words >= _LEAST_WORDS else None
    if not cause and vocabulary is not None:
        cause = _unknown_words(counts, vocabulary)
    return cause and f"{corpus.name}: {cause}"


def _placeholders(corpus: Corpus, counts: dict[str, int]) -> str | None:
    if counts.get(_MASK, 0) > _MOST_MASKED * corpus.words:
        values, ids = corpus.columns[WORD]
        owners = np.repeat(np.arange(len(corpus)), corpus.lengths)
        masked = np.bincount(owners[ids == values.index(_MASK)], minlength=len(corpus))
        if (share := masked[masked == corpus.lengths].sum() / corpus.words) > _MOST_MASKED:
            return (
                f"{share:.0%} of its words are in sentences that have '_' for every word, as in a "
                "treebank that comes without its text. Put the words back, as its README explains."
            )
    commonest = max(counts, key=counts.__getitem__)
    if (share := counts[commonest] / corpus.words) > _MOST_OF_ONE_WORD:
        return (
            f"{share:.0%} of its words are '{commonest}', so it holds placeholders or labels. Give "
            "the file that has the words, or name their column."
        )
    return None


def _unknown_words(counts: dict[str, int], vocabulary: Collection[str]) -> str | None:
    unknown = {word: count for word, count in counts.items() if word not in vocabulary}
    total, oovs = sum(counts.values()), sum(unknown.values())
    rate = f"{oovs / max(total, 1):.1%} of its words are outside the vocabulary"
    for form in _FORMS:
        known = {x: v for x in unknown for v in form.variants(x) if v in vocabulary}
        if sum(map(unknown.__getitem__, known)) < max(_LEAST_LOST, _MOST_LOST * total):
            continue
        if (in_text := _uses(counts, form)) != _uses(dict.fromkeys(vocabulary, 1), form):
            word = max(known, key=unknown.__getitem__)
            return (
                f"{rate}, and only the {'text' if in_text else 'vocabulary'} has {form.name}: the "
                f"text has '{word}' and the vocabulary '{known[word]}'. {form.remedy}"
            )
    if total >= _LEAST_WORDS and oovs > _MOST_UNKNOWN * total:
        return (
            f"{rate}, such as '{max(unknown, key=unknown.__getitem__)}', so a perplexity would "
            "mean nothing. Check that both have the same language, script and format."
        )
    return None


def _uses(counts: dict[str, int], form: _Form) -> bool:
    """Symbols such as <UNK> and [noise] are written in any way."""
    marked = (n for x, n in counts.items() if form.marks(x) and not x.startswith(("<", "[")))
    return sum(marked) > _RARE * sum(counts.values())
