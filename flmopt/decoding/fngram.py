"""What `fngram -rescore` prints."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from flmopt.corpus.corpus import UNKNOWN, Corpus
from flmopt.corpus.make import make_corpus
from flmopt.decoding.formats import srilm
from flmopt.decoding.formats.rows import read_rows
from flmopt.files import PathLike
from flmopt.kernels import Floats
from flmopt.model.base import LanguageModel
from flmopt.srilm.fngram import Flags

# Base 10. The models of one file may predict tags, or see them, so spelling does not apply.
OOV_LOGPROB = -10.0


def fngram_lines(
    models: Sequence[LanguageModel], flags: Flags, path: PathLike, weight: float, per_word: float
) -> Iterator[str]:
    """An SRILM list with new language scores, as `fngram -rescore` prints it."""
    hypotheses = srilm.read(path, read_rows(path))
    corpus = flags.fold(make_corpus((h.tokens for h in hypotheses), str(path)))
    scores = sum(_sentence_logprobs(model, corpus, not flags.no_score_marks) for model in models)
    rows = zip(hypotheses, weight * scores + per_word * corpus.lengths, corpus.lengths, strict=True)
    for hypothesis, score, words in rows:
        acoustic = hypothesis.acoustic / math.log(10)
        yield " ".join([f"{acoustic:.10g} {score:.6g} {words}", *hypothesis.tokens])


def _sentence_logprobs(model: LanguageModel, corpus: Corpus, ends: bool) -> Floats:
    """Each sentence's log10 probability, with every unknown word charged."""
    scores = model.score(corpus, keep_lines=True)
    logprobs, lengths = np.fmax(scores.logprobs, OOV_LOGPROB), scores.corpus.lengths
    # <unk> stands for all unknown words, so its probability is not that of any one of them.
    words, ids = scores.corpus.columns[model.child]
    known = set(model.vocabulary) - {UNKNOWN}
    unknown = np.array([word not in known for word in words], bool)[ids]
    logprobs[np.insert(unknown, np.cumsum(lengths), False)] = OOV_LOGPROB
    if not ends:
        logprobs[np.cumsum(lengths + 1) - 1] = 0
    return np.add.reduceat(logprobs, np.cumsum(lengths + 1) - lengths - 1)
