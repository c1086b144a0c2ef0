"""The cleaning that made a split, kept in its folder so that models of it clean new text alike."""

from pathlib import Path
from typing import TYPE_CHECKING

from flmopt.corpus.corpus import WORD, Corpus
from flmopt.errors import CorpusError, ModelError
from flmopt.files import PathLike, parse_json, read_settings, write_json

if TYPE_CHECKING:  # only a text that has a record pays for this import
    from flmopt.corpus.clean import Cleaning

RECORD = "cleaning.json"
_PARTS = ("train.txt", "dev.txt", "test.txt")


def write_record(cleaning: "Cleaning", folder: PathLike) -> None:
    write_json(Path(folder, RECORD), cleaning.to_json())


def recorded_cleaning(corpus: Corpus) -> "Cleaning | None":
    """The cleaning of a corpus that was read from the files of one split, and is still clean."""
    paths = list(map(Path, corpus.name.split(", ")))
    record = paths[0].parent / RECORD
    from_split = all(path.name in _PARTS and path.parent == record.parent for path in paths)
    untagged = corpus.columns.keys() - corpus.functions.keys() == {WORD}
    if not (from_split and untagged and record.is_file()):
        return None
    from flmopt.corpus.clean import Cleaning

    try:
        cleaning = Cleaning.from_json(parse_json(read_settings(record, CorpusError)))
    except (ValueError, ModelError):
        raise CorpusError(
            f"{record}: is damaged, or from a later flmopt. Split the text again, or remove it."
        ) from None
    return cleaning if all(cleaning.fold(x) == x for x in corpus.columns[WORD].values) else None
