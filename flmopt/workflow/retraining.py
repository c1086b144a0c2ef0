"""Training a run's winner again on other text, with the run's cleaning and taggers."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from flmopt.arguments import checked
from flmopt.corpus.corpus import WORD, Corpus
from flmopt.corpus.documents import clean_files
from flmopt.corpus.formats import EXTRA_WORDS, Reading
from flmopt.corpus.given import TextLike, Texts, opened, paths_in
from flmopt.corpus.make import as_corpus
from flmopt.corpus.mismatch import mismatch
from flmopt.corpus.read import read_file
from flmopt.corpus.vocabulary import Words, as_words
from flmopt.corpus.word_factors import WordFactors, with_word_factors
from flmopt.errors import CorpusError, ModelError
from flmopt.files import PathLike, Paths, parse_json, read_settings
from flmopt.lm.model_spec import ModelSpec
from flmopt.model.extra_text import prepare_extra
from flmopt.model.loading import MODEL, SpecLike, as_spec, read_model
from flmopt.model.model import Model, train

Extra = tuple[Texts, int]  # the extra texts, and how many words of them count

RESULT = "result.json"
_SPECS = ("best.json", "best.flm", "graph.flm")
_MOST_NEW_TAGS = 0.05  # the share of tokens whose tag the run has never seen

log = logging.getLogger("flmopt")


@checked
def retrain(
    run: PathLike,
    text: TextLike,
    vocabulary: Words | None = None,
    *,
    spec: SpecLike | None = None,
    reading: Reading | None = None,
    extra_text: Texts = (),
    extra_words: int = EXTRA_WORDS,
    word_factors: WordFactors | None = None,
) -> Model:
    """The winner of a run's folder, or `spec`, counted on another text.

    Text without tags is cleaned and tagged as in the run, and so is all that the new model scores.
    A run that had a fixed vocabulary keeps it, unless another is given. A run that had
    `word_factors` needs them again, since its files hold no code.
    """
    winner, digests = winner_of(run), _digests(Path(run))
    spec, given = winner.spec if spec is None else as_spec(spec), opened(text, "train")
    paths = paths_in(given, whole=True)
    corpus = _read(paths, reading or Reading(), winner) if paths else as_corpus(given, "train")
    _require_functions(
        run, spec, {*digests.get("word_factors", ())} - {*corpus.factors}, word_factors
    )
    if cause := _foreign(corpus, winner):
        raise CorpusError(f"{cause} Or give the text without tags, and the run will tag it.")
    words = as_words(vocabulary)
    if words is None and digests.get("vocabulary"):
        words = list(winner.vocabulary[1:])
    return _like(winner, spec, corpus, words, (extra_text, extra_words), bool(paths), word_factors)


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
    if not (path.is_file() and isinstance(model := read_model(path), Model)):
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
    word_factors: WordFactors | None = None,
) -> Model:
    frontend = winner.frontend
    if not frontend.cleaning:
        return train(spec, with_word_factors(corpus, word_factors), vocabulary, *extra)
    log.info("The model keeps the run's cleaning%s.", " and taggers" if frontend.tagger else "")
    corpus = replace(frontend, usual=()).prepare(corpus, keep_lines=cleaned)
    corpus = with_word_factors(corpus, word_factors)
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


def _require_functions(
    run: PathLike, spec: ModelSpec, names: set[str], given: WordFactors | None
) -> None:
    """`names` are the run's own factors. A spec may also use one through its classes."""
    hints = (hint for recipe in spec.recipes for hint in recipe.hints)
    used = {factor.removeprefix("usual.") for factor in (*spec.factors, *hints)}
    if lacking := sorted(names & used - {*(given or ())}):
        raise ModelError(
            f"{run}: its factor {lacking[0]} was a function, which no file holds. In Python, give "
            "it again with retrain(run, text, word_factors=...)."
        )


def _digests(run: Path) -> dict[str, Any]:
    """Those of the run's inputs, which show what it was given."""
    if not (run / RESULT).is_file():
        return {}
    try:
        return dict(parse_json(read_settings(run / RESULT, ModelError))["digests"])
    except (ValueError, LookupError, TypeError, AttributeError):
        raise ModelError(f"{run / RESULT}: is damaged. Remove it, or run again.") from None
