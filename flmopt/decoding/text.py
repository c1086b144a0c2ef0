"""A recogniser's text in the letter case and punctuation of a model, or of an error rate."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np
import regex
from numpy.typing import NDArray

from flmopt.corpus.corpus import UNKNOWN, WORD, Column, Corpus
from flmopt.corpus.noise import is_noise
from flmopt.corpus.tokens import is_word, scan
from flmopt.kernels import Floats, Ints
from flmopt.languages.lexicon import lower_case
from flmopt.lm.neural.batches import ranges
from flmopt.model.base import LanguageModel

_MARK = regex.compile(r"<.+>|\[.+\]")  # such as <unk> or [noise]
_EDGES = regex.compile(r"^[\p{P}--['%#&@]]++|(?<![\p{P}--['%#&@-]])[\p{P}--['%#&@-]]++$", regex.V1)
_HAN = regex.compile(r"(\p{Han})")
_NEARLY_ALL = 0.99
SPELLED_UNKNOWN = "<unk/>"  # in no vocabulary, so that it costs what an unknown word costs


def spoken(tokens: Iterable[str]) -> list[str]:
    """Words as an error rate compares them: in lower case, without the punctuation around them.

    Han counts by character, as in the mixed error rate.
    """
    return list(chain.from_iterable(map(_units, tokens)))


@lru_cache(maxsize=1 << 17)
def _units(token: str) -> tuple[str, ...]:
    return tuple(filter(None, map(_bare, _HAN.split(token))))


def _bare(token: str) -> str:
    word = lower_case(token).replace("’", "'")
    return word if _MARK.fullmatch(word) else _EDGES.sub("", word)


class ModelForms:
    """Writes tokens as a model's training text would have had them."""

    def __init__(self, model: LanguageModel, unigrams: Floats, tokens: Sequence[str]) -> None:
        """`tokens` are the distinct ones of the lists."""
        self._model, words = model, model.vocabulary
        self._known = set(words)
        # Where words differ only in case, the likeliest comes last and stays.
        self._by_lower = {lower_case(words[i]): words[i] for i in np.argsort(unigrams).tolist()}
        self._case = _one_case(words) or str
        self._trusts_case = _one_case(tokens) is None
        cleaning = model.frontend.cleaning
        self._folds_itself = cleaning is not None and not cleaning.keep_case

    def prepare(self, corpus: Corpus) -> tuple[Corpus, NDArray[np.intp]]:
        """The text as the model scores it, and how many tokens of each sentence left no word."""
        values, ids = corpus.columns[WORD]
        if corpus.factors != (WORD,):
            return corpus.mapped(WORD, self._recased), np.zeros(len(corpus), np.intp)
        forms, frontend = list(map(self.words, values)), self._model.frontend
        sizes = np.array(list(map(len, forms)), np.intp)
        pieces = ranges((np.cumsum(sizes) - sizes)[ids], sizes[ids]).astype(np.int32)
        words = Column.of(list(chain.from_iterable(forms)), pieces)
        owed = np.array([len(frontend.clean(own)) or 1 for own in forms], np.intp)
        lengths, owed = (_by_sentence(own[ids], corpus.lengths) for own in (sizes, owed))
        corpus = Corpus({WORD: words}, lengths.astype(np.int32), corpus.name)
        corpus = frontend.prepare(corpus, keep_lines=True)
        lost = np.maximum(owed - corpus.lengths, 0)
        return corpus.mapped(WORD, lambda w: SPELLED_UNKNOWN if w == UNKNOWN else w), lost

    def words(self, token: str, whole: bool = False) -> list[str]:
        """What the model is given for one token. One that is `whole` is only recased."""
        if self._folds_itself:  # and its taggers want to see the case
            return [token]
        if (word := self._recased(token)) in self._known or whole:
            return [word]
        if is_noise(token) or _MARK.fullmatch(token):
            return [] if is_noise(token) else [word]
        if (word := self._recased(_bare(token))) in self._known:  # 'em, or 50%
            pieces = scan(token)
            if not any(piece in self._known for piece in pieces if not is_word(piece)):
                return [word]
        pieces = list(map(self._recased, scan(token)))
        return [piece for piece in pieces if piece in self._known or is_word(piece)]

    def _recased(self, word: str) -> str:
        if self._trusts_case and word in self._known:
            return word
        return self._by_lower.get(lower_case(word)) or self._case(word)


def _one_case(words: Sequence[str]) -> Callable[[str], str] | None:
    """The function that gives the case that nearly all these words have, if there is one."""
    cased = [w for w in words if w.lower() != w.upper() and not _MARK.fullmatch(w)]
    for case in (lower_case, str.upper):
        if sum(case(word) == word for word in cased) >= _NEARLY_ALL * len(cased):
            return case
    return None


def _by_sentence(by_token: NDArray[np.intp], lengths: Ints) -> NDArray[np.intp]:
    totals = np.cumulative_sum(by_token, include_initial=True)[np.cumsum(lengths)]
    return np.diff(totals, prepend=0)
