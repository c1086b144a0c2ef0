"""Opening a model file of any kind."""

import logging
import os
from collections.abc import Callable, Iterable
from pathlib import Path

import flmopt.model.inner_model  # noqa: F401  (registers a kind that a file may name)
from flmopt.arguments import checked
from flmopt.corpus.word_factors import WordFactors
from flmopt.errors import ModelError, SpecError
from flmopt.files import PathLike
from flmopt.lm.model_spec import ModelSpec
from flmopt.model import storage
from flmopt.model.archive import is_archive, opened
from flmopt.model.arpa.file import is_arpa, read_arpa
from flmopt.model.base import LanguageModel
from flmopt.model.model import Model
from flmopt.model.specs import read_spec, read_specs

ModelLike = LanguageModel | PathLike  # or its file, or a run's folder
SpecLike = ModelSpec | Model | PathLike  # or the file of either, or a run's folder

MODEL = "model.npz"  # in a run's folder

log = logging.getLogger("flmopt")


@checked
def load(
    path: PathLike, unk: bool = False, *, word_factors: WordFactors | None = None
) -> LanguageModel:
    """Open a model file, a run's winner or an ARPA file. They hold no code, and run none.

    `unk` is for an ARPA file, as in `read_arpa`. A model file knows how it was trained.
    `word_factors` gives a model's own factors their functions again.
    """
    model = read_model(path, unk)
    if word_factors is not None:
        return model.with_word_factors(word_factors)
    if names := [factor.name for factor in model.encoder.own]:
        log.warning(
            "%s: holds the values of %s for its vocabulary, so other words have none. In Python, "
            "load(path, word_factors=...) gives the functions again.",
            *(path, ", ".join(names)),
        )
    return model


def as_model(model: ModelLike, unk: bool = False) -> LanguageModel:
    return model if isinstance(model, LanguageModel) else load(model, unk)


def as_spec(spec: SpecLike) -> ModelSpec:
    found = as_subject(spec, read_model)
    if isinstance(found, Model):
        return found.spec
    if not isinstance(found, ModelSpec):
        raise SpecError(f"{spec}: an ARPA model has no spec. Give a .flm file, or ngram(order).")
    return found


def as_subject(
    given: ModelSpec | ModelLike, read: Callable[[PathLike], LanguageModel] = load
) -> ModelSpec | LanguageModel:
    """A spec or a model, whichever its file holds."""
    if isinstance(given, ModelSpec | LanguageModel):
        return given
    is_model = Path(given).is_dir() or is_archive(given) or is_arpa(given)
    return read(given) if is_model else read_spec(given)


def as_specs(specs: SpecLike | Iterable[SpecLike]) -> list[ModelSpec]:
    """A `.flm` file may hold several."""
    found: list[ModelSpec] = []
    for spec in [specs] if isinstance(specs, ModelSpec | Model | str | os.PathLike) else specs:
        if isinstance(spec, str | os.PathLike) and Path(spec).is_file() and not is_archive(spec):
            found += read_specs(spec)
        else:
            found.append(as_spec(spec))
    return found


def read_model(path: PathLike, unk: bool = False) -> LanguageModel:
    """`load`, without the warning about the model's own factors."""
    if Path(path).is_dir():
        path = Path(path, MODEL)
    elif Path(path).is_fifo():
        raise ModelError(f"{path}: a model cannot come from a pipe. Give its file, even a .gz.")
    elif Path(path).suffix in (".flm", ".json") and not is_archive(path):
        raise ModelError(f"{path}: a spec has no counts. Train it, or give the run's {MODEL}.")
    if not is_archive(path) and is_arpa(path):
        return read_arpa(path, unk)
    with opened(path) as archive:
        if "neural" in archive:
            from flmopt.model.neural import read_version_1

            return read_version_1(archive)
        made_as, contents = storage.read(archive)
        return _class_of(made_as)(*contents)


def _class_of(made_as: str) -> type[Model]:
    """Only a network pays for the imports of its module."""
    if made_as == Model.made_as:
        return Model
    from flmopt.model.neural import MixedModel, NeuralModel

    return {each.made_as: each for each in (NeuralModel, MixedModel)}[made_as]
