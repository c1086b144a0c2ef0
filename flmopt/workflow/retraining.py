"""Training a run's winner again on other text, with the run's cleaning and taggers."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from flmopt.corpus.corpus import WORD, Corpus
from flmopt.corpus.documents import clean_files
from flmopt.corpus.formats import EXTRA_WORDS, Reading
from flmopt.corpus.mismatch import mismatch
from flmopt.corpus.read import read_file
from flmopt.errors import CorpusError, ModelError
from flmopt.files import PathLike, Paths, parse_json, read_settings
from flmopt.lm.model_spec import ModelSpec
from flmopt.model.extra_text import prepare_extra
from flmopt.model.loading import load
from flmopt.model.model import Model, train

Extra = tuple[Sequence[Corpus | PathLike], int]  # the extra texts, and how many words of them count

MODEL, RESULT = "model.npz", "result.json"
_SPECS = ("best.json", "best.flm", "graph.flm")
_MOST_NEW_TAGS = 0.05  # the share of tokens whose tag the run has never seen

log = logging.getLogger("flmopt")


def retrain(
    run: PathLike,
    text: Paths | Corpus,
    vocabulary: Sequence[str] | None = None,
    *,
    spec: ModelSpec | None = None,
    reading: Reading | None = None,
    extra_text: Sequence[Corpus | PathLike] = (),
    extra_words: int = EXTRA_WORDS,
) -> Model:
    """The winner of a run's folder, or `spec`, counted on a corpus or on one or more files.

    Text without tags is cleaned and tagged as in the run, and so is all that the new model scores.
    A run that had a fixed vocabulary keeps it, unless another is given.
    """
    winner = winner_of(run)
    corpus = text if isinstance(text, Corpus) else _read(text, reading or Reading(), winner)
    if cause := _foreign(corpus, winner):
        raise CorpusError(f"{cause} Or give the text without tags, and the run will tag it.")
    if vocabulary is None and _had_vocabulary(Path(run)):
        vocabulary = winner.vocabulary[1:]
    extra = extra_text, extra_words
    return _like(winner, spec or winner.spec, corpus, vocabulary, extra, corpus is not text)


def train_files(
    spec: ModelSpec,
    source: Path,
    text: Paths,
    reading: Reading,
    vocabulary: Sequence[str] | None,
    extra: Extra,
) -> Model:
    """`source` is the folder or the file that `spec` came from. A run's own spec keeps its run."""
    if source.is_dir():
        return retrain(
            source,
            text,
            vocabulary,
            spec=spec,
            reading=reading,
            extra_text=extra[0],
            extra_words=extra[1],
        )
    if (run := _run_of(source)) is None:
        return train(spec, read_file(text, reading), vocabulary, *extra)
    winner = winner_of(run)
    corpus = _read(text, reading, winner)
    if _foreign(corpus, winner):
        return train(spec, corpus, vocabulary, *extra)
    return _like(winner, spec, corpus, vocabulary, extra, cleaned=True)


def winner_of(run: PathLike) -> Model:
    path = Path(run, MODEL)
    if not (path.is_file() and isinstance(model := load(path), Model)):
        raise ModelError(f"{run}: has no {MODEL}. Give the folder of a finished run, or a spec.")
    return model


def _run_of(spec_file: Path) -> Path | None:
    """The folder of the run that wrote this spec, if it still lies there."""
    folder = spec_file.absolute().parent
    if folder.name == "front":
        folder = folder.parent
    elif spec_file.name not in _SPECS:
        return None
    return folder if (folder / MODEL).is_file() else None


def _read(text: Paths, reading: Reading, winner: Model) -> Corpus:
    if not (cleaning := winner.frontend.cleaning):
        return read_file(text, reading)
    return clean_files(text, reading, cleaning).corpus


def _like(
    winner: Model,
    spec: ModelSpec,
    corpus: Corpus,
    vocabulary: Sequence[str] | None,
    extra: Extra,
    cleaned: bool,
) -> Model:
    frontend = winner.frontend
    if not frontend.cleaning:
        return train(spec, corpus, vocabulary, *extra)
    log.info("The model keeps the run's cleaning%s.", " and taggers" if frontend.tagger else "")
    corpus = replace(frontend, usual=()).prepare(corpus, keep_lines=cleaned)
    words = None if vocabulary is None else list(map(frontend.cleaning.fold, vocabulary))
    model = train(spec, corpus, words, prepare_extra(corpus, *extra, frontend), extra[1])
    return model.behind(replace(frontend, usual=() if frontend.tagger else model.frontend.usual))


def _foreign(corpus: Corpus, winner: Model) -> str | None:
    """Why the run's cleaning and taggers cannot have made this tagged text, if they cannot."""
    if corpus.factors == (WORD,) or not winner.frontend.cleaning:
        return None
    index = winner.encoder.numbering.index
    for factor in sorted({*winner.encoder.supplied} & {*corpus.factors} - {WORD}):
        values, ids = corpus.columns[factor]
        new = np.array([value not in index[factor] for value in values])[ids]
        if new.mean() > _MOST_NEW_TAGS:
            return (
                f"{corpus.name}: has tags that the run's taggers do not give, such as {factor}-"
                f"{values[ids[new.argmax()]]}. Use the files in the run's folder `tagged`."
            )
    return mismatch(corpus, index[WORD])


def _had_vocabulary(run: Path) -> bool:
    if not (run / RESULT).is_file():
        return False
    try:
        return bool(
            parse_json(read_settings(run / RESULT, ModelError))["digests"].get("vocabulary")
        )
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ModelError(f"{run / RESULT}: is damaged. Remove it, or run again.") from None
