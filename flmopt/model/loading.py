"""Opening a model file of any kind."""

from flmopt.files import PathLike
from flmopt.model import storage
from flmopt.model.arpa.file import is_arpa, read_arpa
from flmopt.model.base import LanguageModel
from flmopt.model.model import Model


def load(path: PathLike) -> LanguageModel:
    """Open a model file or an ARPA file. Both hold only numbers and text, so they run no code."""
    if not storage.is_archive(path) and is_arpa(path):
        return read_arpa(path)
    if storage.holds(path, "neural"):
        from flmopt.model.neural import read_neural  # only these models need PyTorch

        return read_neural(path)
    return Model(*storage.read(path))
