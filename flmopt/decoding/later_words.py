"""What the first pass heard in the later utterances of a document."""

import numpy as np
from numpy.typing import NDArray

from flmopt.kernels import Floats, Ints

_SHARE = 0.3  # of these words' frequencies, against the model's probabilities
_PRIOR_TOKENS = 200  # keep the few words near a document's end from seeming frequent


def later_probabilities(
    words: Ints, lists: NDArray[np.intp], documents: NDArray[np.intp], is_best: NDArray[np.bool_]
) -> Floats:
    """A cache of the document's later words, as a weighted probability for each position.

    Each position has a word, a list and a document. It counts in the cache if it `is_best`, that
    is, in the first hypothesis of its list.
    """

    def later(groups: NDArray[np.intp]) -> NDArray[np.intp]:
        keys = groups * (lists[-1] + 1)
        counted = np.sort((keys + lists)[is_best])
        stops = np.searchsorted(counted, keys + lists[-1], "right")
        return np.asarray(stops - np.searchsorted(counted, keys + lists, "right"))

    matches = later(documents * (int(words.max()) + 1) + words)
    return _SHARE * matches / (later(documents) + _PRIOR_TOKENS)
