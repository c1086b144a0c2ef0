"""Bringing extra text into the form of the training text, so that a model can count it."""

import logging
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from flmopt.corpus.corpus import ALL, WORD, Corpus
from flmopt.corpus.extra import MAX_EXTRA_TEXTS, extra_name, most_similar
from flmopt.corpus.given import Texts
from flmopt.corpus.join import join_corpora
from flmopt.corpus.make import as_corpora
from flmopt.errors import CorpusError
from flmopt.model.frontend import Frontend

if TYPE_CHECKING:
    from flmopt.corpus.clean import Cleaning

_SAMPLE_SENTENCES = 500
_CLEAR_GAIN = 0.02  # in the share of known words, that shows that a text needs cleaning
_LEAST_KNOWN = 0.02
_NEARLY_ALL = 0.99

log = logging.getLogger("flmopt")


def counted_texts(
    train: Corpus, given: Texts, words: int, frontend: Frontend | None = None
) -> dict[str, Corpus]:
    """The texts besides `train` that a component may count: each extra text, and all as one."""
    prepared = prepare_extra(train, given, words, frontend)
    texts = {extra_name(index): text for index, text in enumerate(prepared)}
    return {ALL: join_corpora([train, *prepared], "all texts"), **texts} if texts else {}


def prepare_extra(
    train: Corpus, given: Texts, words: int, frontend: Frontend | None = None
) -> list[Corpus]:
    """The extra texts with the factors of `train`, and with at most `words` words in all.

    `frontend` has the cleaning and the tagger that made `train`, if it was made from raw text.
    """
    extra = as_corpora(given, "extra text")
    if len(extra) > MAX_EXTRA_TEXTS or words < 1:
        raise CorpusError(
            f"The limit is {MAX_EXTRA_TEXTS} extra texts, and --extra-words must be 1 or more. "
            "Put several files in one folder to give them as one text."
        )
    prepared, left = {}, words
    for nth, index in enumerate(sorted(range(len(extra)), key=lambda i: extra[i].words)):
        share = left // (len(extra) - nth)  # what a small text leaves goes to the larger ones
        prepared[index] = _prepared(train, extra[index], share, frontend or Frontend())
        left -= prepared[index].words
    return [prepared[index] for index in range(len(extra))]


def _prepared(train: Corpus, text: Corpus, words: int, frontend: Frontend) -> Corpus:
    text = Corpus(text.columns, text.lengths, text.name)  # only the counts matter, not the order
    untagged, in_case = text.factors == (WORD,), _case_of(train)
    if untagged and (cleaning := frontend.cleaning or _needed_cleaning(train, text, in_case)):
        text = cleaning.apply(text, False)
    fold = frontend.cleaning.fold if frontend.cleaning else in_case
    folded = text.mapped(WORD, fold)
    if _known_share(train, folded) < _LEAST_KNOWN:
        raise CorpusError(
            f"{text.name}: hardly any of its words occur in the training text, so it cannot help. "
            "Check that both have the same script and letter case."
        )
    if text.words > words:
        log.info("%s: keeping the %s words most like the training text.", text.name, f"{words:,}")
        text = text.select(most_similar(folded, train, words), text.name)
    tagger = frontend.tagger if untagged else None
    text = tagger.tag_corpus(text, fold) if tagger else text.mapped(WORD, fold)
    lacking = [factor for factor in train.factors if factor not in text.factors]
    bare = replace(text, columns={WORD: text.columns[WORD]})
    columns = {**Frontend.guessing(train, lacking).prepare(bare, True).columns, **text.columns}
    return replace(text, columns={factor: columns[factor] for factor in train.factors})


def _case_of(train: Corpus) -> Callable[[str], str]:
    """What brings a word into the letter case of the training text, if that has only one."""
    words = train.columns[WORD].values
    for change in (str.lower, str.upper):
        if sum(change(word) == word for word in words) >= _NEARLY_ALL * len(words):
            return lambda word: word if word.startswith("<") else change(word)
    return str


def _needed_cleaning(
    train: Corpus, text: Corpus, in_case: Callable[[str], str]
) -> "Cleaning | None":
    """The default cleaning, if it makes clearly more of the text's words known."""
    from flmopt.corpus.clean import Cleaning

    cleaning, step = Cleaning(), -(-len(text) // _SAMPLE_SENTENCES)
    sample = text.select(np.arange(len(text)) % step == 0, text.name)
    before, after = (
        _known_share(train, form.mapped(WORD, in_case))
        for form in (sample, cleaning.apply(sample, False))
    )
    if after < before + _CLEAR_GAIN:
        return None
    log.info("%s: cleaning it, which makes more of its words known.", text.name)
    return cleaning


def _known_share(train: Corpus, text: Corpus) -> float:
    known, (values, ids) = set(train.columns[WORD].values), text.columns[WORD]
    is_known = np.array([word in known for word in values], bool)
    return float(is_known[ids].sum() / max(len(ids), 1))
