"""Train, test and dev splits that share no copied sentence and no near-copy of one."""

import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from flmopt.arguments import checked
from flmopt.corpus.copies import CopyGroups, Indices, comparable_words, near_copies
from flmopt.corpus.documents import Documents, read_documents
from flmopt.corpus.given import TextLike
from flmopt.corpus.repeats import find_repeats
from flmopt.corpus.split_record import RECORD, write_record
from flmopt.errors import CorpusError
from flmopt.files import PathLike, together

NAMES = ("train", "test", "dev")  # in the ratio's order; an earlier split keeps a near-copy

_DROPPED = len(NAMES)
_FAIR = 0.5  # the least part of its share that each split should get
_DEALS = 3  # the most tries to make up for near-copies that were dropped
_PIECES = 4  # a block or a group of pages is at most this many times smaller than a split

Shares = NDArray[np.float64]

log = logging.getLogger(__name__)


@checked
@dataclass(frozen=True)
class Split:
    train: Documents
    test: Documents
    dev: Documents
    duplicates: int  # sentences removed as copies of earlier ones
    near_copies: int  # sentences removed from test or dev for a near-copy in another split
    cut_pages: int  # pages in more than one split, because whole ones could not fill the splits

    @property
    def parts(self) -> dict[str, Documents]:
        return dict(zip(NAMES, (self.train, self.test, self.dev), strict=True))

    def summary(self) -> dict[str, Any]:
        sizes = {
            name: {
                "sentences": len(part.corpus),
                "words": part.corpus.words,
                "pages": len(np.unique(part.pages)),
            }
            for name, part in self.parts.items()
        }
        counts = ("duplicates", "near_copies", "cut_pages")
        return sizes | {name: getattr(self, name) for name in counts}


@checked
def split_corpus(
    documents: Documents | TextLike, seed: int = 0, ratio: Sequence[float] = (12, 2, 1)
) -> Split:
    """Remove copies, then deal documents so that the sentences are in the ratio train:test:dev."""
    if len(ratio) != len(NAMES) or min(ratio) <= 0 or not math.isfinite(sum(ratio)) or seed < 0:
        raise CorpusError(
            "A split needs three positive numbers for train, test and dev, such as 12:2:1, "
            "and a seed of 0 or more."
        )
    if not isinstance(documents, Documents):
        documents = read_documents(documents)
    name, shares = documents.corpus.name, np.array(ratio) / sum(ratio)
    words = comparable_words(documents.corpus, documents.cleaning)
    copied, natural = find_repeats(documents, words)
    first = ~copied
    pages = documents.pages[first].astype(np.int64)
    groups, members = near_copies(words, first & ~natural)
    places = _place(
        pages, CopyGroups(groups, np.flatnonzero(~natural[first])[members]), shares, seed
    )
    if not _fairness(places, shares):
        raise CorpusError(
            f"{name}: its {len(pages):,} distinct sentences are too few or too alike to fill "
            "three splits that share no near-copy. Use more text, or more varied text."
        )
    kept = places != _DROPPED
    cut = int((np.bincount(np.unique(pages[kept] * _DROPPED + places[kept]) // _DROPPED) > 1).sum())
    if cut:
        log.warning("%s: whole documents cannot fill the splits; cut into blocks: %d", name, cut)
    if _fairness(places, shares) < _FAIR:
        log.warning("%s: near-copies or a lack of text keep the splits far from the ratio.", name)
    everywhere = np.full(len(first), _DROPPED)
    everywhere[first] = places
    train, test, dev = (documents.select(everywhere == i, part) for i, part in enumerate(NAMES))
    return Split(train, test, dev, int((~first).sum()), int((~kept).sum()), cut)


def split_paths(folder: PathLike) -> list[Path]:
    """Where `write_split` will write. A folder that holds any of these files is refused."""
    paths = [Path(folder, f"{name}.txt") for name in NAMES]
    for path in (*paths, Path(folder, RECORD)):
        if path.exists():
            raise CorpusError(f"{path}: exists already. Use another folder, or remove the split.")
    return paths


@checked
def write_split(split: Split, folder: PathLike) -> None:
    """Write train.txt, test.txt, dev.txt and the record of their cleaning, or none of them."""
    with together():
        for path, part in zip(split_paths(folder), split.parts.values(), strict=True):
            part.write(path)
        if not split.train.tagged:
            write_record(split.train.cleaning, folder)


def _place(pages: Indices, copies: CopyGroups, shares: Shares, seed: int) -> Indices:
    """Each sentence's split, by the first way of dealing that is fair, or else the fairest."""
    tried = []
    for units in _ways(pages, copies, max(int(len(pages) * shares.min() / _PIECES), 1)):
        tried.append(_deal_and_drop(units, copies, shares, seed))
        if _fairness(tried[-1], shares) >= _FAIR:
            break
    return max(tried, key=lambda places: _fairness(places, shares))


def _ways(pages: Indices, copies: CopyGroups, piece: int) -> Iterator[Indices]:
    """Each sentence's unit of dealing, from the way that we like most to the one we like least.

    Pages that near-copies link stay together, so nothing need be dropped. But links can chain
    through much of a corpus, which then would all go to train, so a large group is let go first.
    """
    order = np.argsort(pages, kind="stable")
    within = np.arange(len(pages)) - np.searchsorted(pages[order], pages[order])
    blocks = np.empty_like(pages)
    blocks[order] = np.cumsum(within % piece == 0) - 1
    for units in (pages, blocks):
        linked = _link(units, copies)
        yield np.where(np.bincount(linked)[linked] <= piece, linked, linked.max() + 1 + units)
        yield linked
    yield _link(np.arange(len(pages)), copies)


def _link(units: Indices, copies: CopyGroups) -> Indices:
    """Each sentence's connected set of units, where a group of near-copies connects its members."""
    ends, size = units[copies.members], int(units.max()) + 1
    inside = np.diff(copies.groups) == 0
    edges = coo_array((np.ones(inside.sum()), (ends[:-1][inside], ends[1:][inside])), (size, size))
    labels = connected_components(edges, directed=False)[1].astype(np.int64)
    return labels[units]


def _deal_and_drop(units: Indices, copies: CopyGroups, shares: Shares, seed: int) -> Indices:
    """Deal, drop near-copies across splits, and deal more to a split that this left short."""
    units = np.unique(units, return_inverse=True)[1]
    sizes = np.bincount(units)
    order = np.random.default_rng(seed).permutation(len(sizes))
    targets = shares * len(units)
    for _ in range(_DEALS):
        places = _deal(sizes, order, targets)[units]
        dealt = _counts(places)
        earliest = np.full(len(copies.groups), _DROPPED)
        np.minimum.at(earliest, copies.groups, places[copies.members])
        places[copies.members[places[copies.members] > earliest[copies.groups]]] = _DROPPED
        kept = _counts(places)
        if kept.sum() == len(units):
            break
        targets = shares * kept.sum() * np.clip(dealt / np.maximum(kept, 1), 1, 2)
    return places


def _deal(sizes: Indices, order: Indices, targets: Shares) -> Indices:
    """Dev, then test, takes each unit that brings it nearer its target. Train has the rest."""
    places = np.zeros(len(sizes), np.int64)
    for place in (2, 1):
        free = order[places[order] == 0]
        wanted = float(targets[place])
        for unit, size in zip(free.tolist(), sizes[free].tolist(), strict=True):
            if size < 2 * wanted:
                places[unit] = place
                wanted -= size
        if len(free) and place not in places:
            places[free[sizes[free].argmin()]] = place
    return places


def _counts(places: Indices) -> Indices:
    return np.bincount(places, minlength=_DROPPED)[:_DROPPED]


def _fairness(places: Indices, shares: Shares) -> float:
    """The part of its share that the worst served split has."""
    counts = _counts(places)
    return float((counts / (shares * counts.sum())).min())
