"""Whether one model's perplexity differs from another's by more than noise."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from flmopt.arguments import checked
from flmopt.bootstrap import ratio_interval
from flmopt.corpus.corpus import Corpus
from flmopt.errors import CorpusError
from flmopt.model.comparable import require_comparable
from flmopt.model.scores import Scores

Change = tuple[float, float, float]  # as a share, with the ends of its 95% interval
Pages = Sequence[int] | None  # each sentence's document; with None, the corpus's own


@checked
def paired_change(
    base: Scores,
    other: Scores,
    pages: Pages = None,
    seed: int = 0,
    *,
    where: Collection[bool | np.bool_] | None = None,
) -> Change:
    """The relative change in perplexity from `base` to `other`: -0.1 is 10% lower.

    The interval comes from resampling `pages`, which by default are the corpus's documents. With
    fewer than two it resamples the sentences, and its ends are NaN for a single sentence.
    `where` picks among the words and sentence ends, which are the rows of `to_frame`.
    """
    require_comparable(base, other)
    if where is not None and len(where) != len(base.logprobs):
        raise CorpusError(f"Give `where` a truth value for each of {len(base.logprobs):,} tokens.")
    scored = ~np.isnan(base.logprobs) & (True if where is None else np.asarray(where, bool))
    units = np.repeat(_units(base.corpus, pages), base.corpus.lengths + 1)[scored]
    units = np.unique(units, return_inverse=True)[1]
    with np.errstate(invalid="ignore", over="ignore"):  # an unsmoothed model has zeros
        losses = np.bincount(units, (base.logprobs - other.logprobs)[scored])
        ends = ratio_interval(losses, np.bincount(units), seed)
        change, low, high = 10 ** np.array([losses.sum() / np.float64(len(units)), *ends]) - 1
    return float(change), float(low), float(high)


def resampled(corpus: Corpus, pages: Pages = None) -> str:
    """What the intervals on this corpus treat as independent."""
    return "sentences" if _several_pages(corpus, pages) is None else "documents"


def _units(corpus: Corpus, pages: Pages) -> NDArray[np.integer]:
    units = _several_pages(corpus, pages)
    return np.arange(len(corpus)) if units is None else units


def _several_pages(corpus: Corpus, pages: Pages) -> NDArray[np.integer] | None:
    if pages is not None and len(pages) != len(corpus):
        raise CorpusError(
            f"{corpus.name}: has {len(corpus)} sentences, and {len(pages)} document numbers were "
            "given. Give one for each sentence."
        )
    own = corpus.documents if corpus.groups is None else corpus.groups
    units = own if pages is None else np.asarray(pages)
    return units if units is not None and (units != units[:1]).any() else None
