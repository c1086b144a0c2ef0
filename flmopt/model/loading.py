"""Opening a model file of any kind."""

import flmopt.model.inner_model  # noqa: F401  (registers a kind that a file may name)
from flmopt.files import PathLike
from flmopt.model import storage
from flmopt.model.archive import is_archive, opened
from flmopt.model.arpa.file import is_arpa, read_arpa
from flmopt.model.base import LanguageModel
from flmopt.model.model import Model


def load(path: PathLike, unk: bool = False) -> LanguageModel:
    """Open a model file or an ARPA file. Both hold only numbers and text, so they run no code.

    `unk` is for an ARPA file, as in `read_arpa`. A model file knows how it was trained.
    """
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
