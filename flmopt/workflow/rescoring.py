"""Rescoring n-best lists, from their files."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from flmopt.corpus.read import read_vocabulary
from flmopt.decoding.nbest import read_nbest
from flmopt.decoding.rescore import Rescorer, Weights
from flmopt.evaluation.transcripts import read_transcripts
from flmopt.model.loading import load


def rescore_files(
    model: Path,
    nbest: Path,
    ac_cost: Path | None,
    lm_cost: Path | None,
    ref: Path | None,
    noise_file: Path | None,
    noise: Sequence[str],
    weights_file: Path | None,
    tune: bool,
) -> dict[str, Any]:
    """The weights, the error rates if there are references, and each utterance's best words.

    The weights are read from their file, or with `tune` chosen on these lists and written to it.
    """
    weights = Weights.read(weights_file) if weights_file and not tune else Weights()
    references = read_transcripts(ref, "kaldi") if ref else {}
    dropped = [*noise, *(read_vocabulary(noise_file) if noise_file else ())]
    lists = read_nbest(nbest, ac_cost, lm_cost)
    rescorer = Rescorer(load(model), lists, dropped)
    if tune and weights_file:
        weights = rescorer.tune(references)
        weights.save(weights_file)
    report = rescorer.report(references, weights) if ref else {}
    return {"weights": asdict(weights), **report, "best": rescorer.best(weights)}
