"""The jobs of SRILM's `fngram-count` and `fngram`."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from flmopt.corpus.corpus import Corpus
from flmopt.errors import SpecError
from flmopt.files import Paths, path_in_text, protect_inputs, together, write_text
from flmopt.lm.backoff.spec import Spec
from flmopt.model.model import Model, count
from flmopt.srilm import fngram

log = logging.getLogger("flmopt")


@together()
def count_models(
    flags: fngram.Flags, text: Paths, lm: bool, write_counts: bool, write_vocab: Path | None
) -> Corpus:
    """Write what the flags ask for, to the files that the specs name. Returns the training text."""
    specs, numberings = flags.specs(), []
    corpus, counted = flags.read_training(text)
    vocabulary = flags.vocabulary(corpus.factors)
    outputs = [path_in_text(name) for spec in specs for name in (spec.lm_file, spec.count_file)]
    for output in (write_vocab, *outputs):
        protect_inputs(output, [text, flags.factor_file, flags.vocab])
    if lm and len({spec.lm_file for spec in specs}) < len(specs):
        raise SpecError(f"{flags.factor_file}: two models have one file. Rename one.")
    corpus.require(factor for spec in specs for factor in spec.factors)
    for spec in specs:
        encoder, counts = count(spec, corpus, vocabulary, counted)
        numberings.append(encoder.numbering)
        if write_counts:
            lines = fngram.count_lines(spec, encoder.numbering, counts)
            write_text(path_in_text(spec.count_file), lines)
        if lm:
            model = Model.take(spec, encoder, counts, corpus)
            model.save(path_in_text(spec.lm_file))
            if nodes := model.fallbacks:
                log.warning("%s: fixed discounts at %s", spec.lm_file, " ".join(nodes))
    if write_vocab:
        write_text(write_vocab, fngram.vocabulary_lines(numberings))
    return corpus


def apply_models(
    flags: fngram.Flags,
    ppl: Paths | None,
    skipoovs: bool,
    debug: int,
    rescore: Path | None,
    lmw: float,
    wtw: float,
    write_vocab: Path | None,
) -> Iterator[str]:
    """The lines that `fngram` prints."""
    specs = flags.specs()
    models = [flags.model(spec) for spec in specs]
    if write_vocab:
        write_text(write_vocab, fngram.vocabulary_lines([m.encoder.numbering for m in models]))
    if ppl:
        yield from _perplexity_lines(
            specs, models, flags.read(ppl), skipoovs, debug, not flags.no_score_marks
        )
    if rescore:
        from flmopt.decoding.fngram import fngram_lines

        yield from fngram_lines(models, flags, rescore, lmw, wtw)


def _perplexity_lines(
    specs: Sequence[Spec],
    models: Sequence[Model],
    corpus: Corpus,
    skipoovs: bool,
    debug: int,
    ends: bool,
) -> Iterator[str]:
    scores = [fngram.logprobs_of(model, corpus, skipoovs, ends) for model in models]
    if debug:
        yield from fngram.sentence_lines(specs, corpus, scores, debug == 2, ends)
    for index, logprobs in enumerate(scores):
        yield f"Perplexity on file: {corpus.name}\nLanguage model: {index}"
        yield fngram.totals(logprobs, len(corpus))
