"""When two perplexities can be compared."""

import numpy as np

from flmopt.errors import CorpusError
from flmopt.model.scores import Scores

_SHARED = ("vocabulary", "child", "conditional", "unk", "open")


def require_comparable(base: Scores, other: Scores) -> None:
    """Perplexities compare only on the same events, out of the same vocabulary."""
    differing = [key for key in _SHARED if base.signature.get(key) != other.signature.get(key)]
    if not differing:
        ours, theirs = (scores.corpus.columns[scores.child] for scores in (base, other))
        arrays = (ours.ids, theirs.ids), (base.corpus.lengths, other.corpus.lengths)
        if ours.values == theirs.values and all(np.array_equal(*pair) for pair in arrays):
            return
    raise CorpusError(
        f"{base.corpus.name}: the two models differ in {', '.join(differing) or 'text'}, so their "
        "perplexities cannot be compared. Give both the same vocabulary, and score the same text."
    )
