"""Reading what recognisers write. A file's first lines show its format."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from flmopt.arguments import checked
from flmopt.corpus.formats.kaldi import recording
from flmopt.decoding.formats import espnet, kaldi, records, slf, srilm
from flmopt.decoding.formats.lattice import Lattice
from flmopt.decoding.formats.rows import Row, read_rows
from flmopt.decoding.nbest import Hypothesis, Lists, Nbest, NbestError
from flmopt.files import PathLike, decoded

PATHS, MAX_PATHS = 100, 10_000  # taken from a lattice
_HEAD = 50  # lines
_SUFFIX = re.compile(r"(\.(score|nbest|txt|lat|slf|htk))?(\.(gz|bz2|xz))?$")

FileList = tuple[Path, str, list[Hypothesis]]  # a file, an utterance in it, and its hypotheses


@checked
def read_nbest(
    path: PathLike,
    ac_cost: PathLike | None = None,
    lm_cost: PathLike | None = None,
    *,
    words: PathLike | None = None,
    documents: str = "auto",
    paths: int = PATHS,
) -> Nbest:
    """Read n-best lists or lattices from a file or a folder.

    The costs go with Kaldi's text, and `words` is Kaldi's `words.txt` for lists of word ids. A
    lattice gives its `paths` best word sequences.
    """
    if not 1 <= paths <= MAX_PATHS:
        raise NbestError(f"{paths} paths from each lattice. Ask for 1 to {MAX_PATHS:,}.")
    nbest = _read(Path(path), ac_cost, lm_cost, paths)
    if not nbest.lists:
        raise NbestError(f"{path}: holds no hypothesis. Give a file of n-best lists.")
    if words:
        nbest = replace(nbest, lists=kaldi.with_words(nbest.lists, words))
    by_rule = {
        "auto": nbest.documents,
        "none": {},
        "file": dict.fromkeys(nbest.lists, ""),
        "ids": {name: recording(name) for name in nbest.lists},
    }
    if documents not in by_rule:
        raise NbestError(f"Unknown rule '{documents}'. Use one of {', '.join(by_rule)}.")
    return replace(nbest, documents=by_rule[documents])


def _read(path: Path, ac_cost: PathLike | None, lm_cost: PathLike | None, paths: int) -> Nbest:
    head, rows = ([], iter(())) if path.is_dir() else _peek(path)
    first = head[0][1] if head else [""]
    is_lattice = slf.recognises(head) or _has_kaldi_arcs(head)
    if kaldi.KEY.fullmatch(first[0]) and not (is_lattice or srilm.starts_with_scores(first)):
        return kaldi.read_lists(path, rows, ac_cost, lm_cost)
    if ac_cost or lm_cost:
        raise NbestError(
            f"{path}: cost files go with Kaldi's text, whose lines start with a key like utt-1. "
            "Leave them out for other lists."
        )
    if first[0].startswith(("{", "[")):
        return records.read(path, rows)
    if not path.is_dir():
        return _joined(_utterances(path, head, rows, paths) if head else ())
    if folders := espnet.rank_folders(path):
        return espnet.read(folders)
    files = sorted(file for file in path.iterdir() if not file.name.startswith("."))
    return _joined(x for file in files for x in _utterances(file, *_peek(file), paths))


def _utterances(file: Path, head: list[Row], rows: Iterable[Row], paths: int) -> Iterator[FileList]:
    """Of a file of lattices, or of one of SRILM's lists."""

    def best(lattice: Lattice) -> list[Hypothesis]:
        return list(islice(lattice.paths(), paths))

    stem = "_".join(_SUFFIX.sub("", decoded(file.name), count=1).split())
    if slf.recognises(head):
        name, lattice = slf.read(file, rows)
        yield file, name or stem, best(lattice)
    elif _has_kaldi_arcs(head):
        yield from ((file, name, best(own)) for name, own in kaldi.read_lattices(file, rows))
    else:
        yield file, stem, srilm.read(file, rows)


def _joined(utterances: Iterable[FileList]) -> Nbest:
    lists: Lists = {}
    for file, name, hypotheses in utterances:
        if name in lists:
            raise NbestError(f"{file}: a second list for the utterance {name}. Remove one.")
        lists[name] = hypotheses
    return Nbest.of(lists)


def _peek(path: Path) -> tuple[list[Row], Iterator[Row]]:
    """The first rows, and all of them. A pipe can be read only once."""
    rows = read_rows(path)
    head = list(islice(rows, _HEAD))
    return head, chain(head, rows)


def _has_kaldi_arcs(head: list[Row]) -> bool:
    starts_with_key = bool(head) and not srilm.starts_with_scores(head[0][1])
    return starts_with_key and any(kaldi.is_arc(fields) for _, fields in head)
