"""Rescoring n-best lists, from their files."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flmopt.corpus.read import read_vocabulary
from flmopt.decoding.formats import read_nbest
from flmopt.decoding.nbest import NbestError
from flmopt.decoding.rescore import Rescorer
from flmopt.decoding.weights import Weights
from flmopt.evaluation.transcripts import read_transcripts


def rescore_files(
    model: Path,
    nbest: Path,
    ref: Path | None,
    noise_file: Path | None,
    noise: Sequence[str],
    weights_file: Path | None,
    tune: bool,
    **reading: Any,
) -> dict[str, Any]:
    """The weights, the error rates if there are references, and each utterance's best words.

    The weights are read from their file, or with `tune` chosen on these lists and written to it.
    Without a file they are scaled to the lists. `reading` has the options of `read_nbest`.
    """
    weights = Weights.read(weights_file) if weights_file and not tune else None
    dropped = [*noise, *(read_vocabulary(noise_file) if noise_file else ())]
    lists = read_nbest(nbest, **reading)
    references = read_transcripts(ref, "kaldi") if ref else lists.references
    if tune and not references:
        raise NbestError(f"{nbest}: has no references, and --tune needs them. Give --ref.")
    rescorer = Rescorer(model, lists, dropped)
    if tune and weights_file:
        weights = rescorer.tune(references)
        weights.save(weights_file)
    weights = weights or rescorer.scaled_weights
    is_judged = ref or len(references) == len(lists.lists)
    return {
        "weights": asdict(weights),
        "oov_percent": rescorer.oov_percent,
        **(rescorer.report(references, weights) if is_judged else {}),
        "best": rescorer.best(weights),
    }
