"""Kaldi's n-best text with its costs, its lattices as text, and its table of word ids."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

from flmopt.decoding.formats.lattice import Arc, Lattice
from flmopt.decoding.formats.rows import Row, by_key, finite, read_rows
from flmopt.decoding.nbest import Hypothesis, Lists, Nbest, NbestError
from flmopt.files import PathLike

KEY = re.compile(r"(.+)-(\d{1,9})")
_SERIAL_NUMBER = re.compile(r".+-0\d\d+")
_ARC = re.compile(r"\d+ \d+ (\d+ )?\S+ [-+.\de]+,[-+.\de]+(,[\d_]*)?")
_LM_WEIGHT = 10.0  # Kaldi's usual one, which orders a lattice's paths
_FINAL = -1  # a state after all the final ones


def read_lists(
    path: PathLike, rows: Iterable[Row], ac_cost: PathLike | None, lm_cost: PathLike | None
) -> Nbest:
    text = by_key(path, rows)
    scores = zip(_scores(ac_cost, text), _scores(lm_cost, text), strict=True)
    ranked: dict[str, list[tuple[int, Hypothesis]]] = {}
    for (key, (number, tokens)), (acoustic, first_pass) in zip(text.items(), scores, strict=True):
        if not (match := KEY.fullmatch(key)):
            raise NbestError(f"{path}:{number}: '{key}' is not a key like utt-1. Mend the line.")
        if not (ac_cost or lm_cost) and _SERIAL_NUMBER.fullmatch(key):
            raise NbestError(
                f"{path}:{number}: '{key}' looks like the id of an utterance, and there are no "
                "scores, so this seems to be a transcript. Give n-best lists, with --ac-cost."
            )
        hypothesis = Hypothesis(tokens, acoustic, first_pass)
        ranked.setdefault(match[1], []).append((int(match[2]), hypothesis))
    lists = {name: [h for _, h in sorted(hypotheses)] for name, hypotheses in ranked.items()}
    return Nbest(lists, lm_cost is not None)


def with_words(lists: Lists, path: PathLike) -> Lists:
    """The lists with each id replaced by its word in `words.txt`."""
    table = {}
    for number, fields in read_rows(path):
        if len(fields) != 2 or not fields[1].isdecimal():
            raise NbestError(
                f"{path}:{number}: expected a word and its id. Give Kaldi's words.txt."
            )
        table[fields[1]] = fields[0]
    try:
        return {
            name: [h._replace(tokens=[table[token] for token in h.tokens]) for h in listed]
            for name, listed in lists.items()
        }
    except KeyError as cause:
        raise NbestError(
            f"{path}: has no word with the id {cause}. Give the words.txt of this decoding, or "
            "leave out --words if the lists have words."
        ) from None


def is_arc(fields: Sequence[str]) -> bool:
    return bool(_ARC.fullmatch(" ".join(fields)))


def read_lattices(path: PathLike, rows: Iterable[Row]) -> Iterator[tuple[str, Lattice]]:
    """What `lattice-copy ark:lat ark,t:-` writes: a key, then its arcs and final states."""
    name, arcs = None, list[Arc]()
    for (number, fields), (_, following) in pairwise(chain(rows, [(0, [])])):
        # A number alone is a final state, unless the arcs of state 0 follow it.
        starts = len(fields) == 1 and len(following) > 2 and following[0] == "0"
        if name is not None and fields[0].isdecimal() and not starts:
            arcs.append(_arc(fields, f"{path}:{number}"))
            continue
        if name is not None:
            yield name, _lattice(arcs, f"{path}: {name}")
        name, arcs = "_".join(fields), []
    if name is not None:
        yield name, _lattice(arcs, f"{path}: {name}")


def _lattice(arcs: list[Arc], where: str) -> Lattice:
    return Lattice(where, arcs, arcs[0].source if arcs else _FINAL, {_FINAL}, _LM_WEIGHT)


def _arc(fields: list[str], where: str) -> Arc:
    """`source [target [input] word] [graph cost,acoustic cost[,alignment]]`"""
    weighted = len(fields) in (2, 5) or (len(fields) == 4 and "," in fields[3].strip(","))
    labels, costs = (fields[:-1], fields[-1].split(",")) if weighted else (fields, ["0", "0"])
    if len(labels) > 4 or len(costs) < 2 or not "".join(labels[:2]).isdecimal():
        raise NbestError(
            f"{where}: expected 'state state word cost,cost,' or a final state. Write the lattices "
            "with Kaldi's lattice-copy ark:FILE ark,t:-."
        )
    graph, acoustic = (-finite(cost, where) for cost in costs[:2])
    if len(labels) == 1:
        return Arc(int(labels[0]), _FINAL, None, acoustic, graph)
    word = None if labels[-1] == "0" else labels[-1]
    return Arc(int(labels[0]), int(labels[1]), word, acoustic, graph)


def _scores(path: PathLike | None, keys: Iterable[str]) -> Iterator[float]:
    costs = by_key(path, read_rows(path)) if path else {}
    for key in keys:
        if path and key not in costs:
            raise NbestError(f"{path}: has no cost for {key}. Use the files of one decoding.")
        number, fields = costs.get(key, (0, ["0"]))
        yield -finite(" ".join(fields), f"{path}:{number}")
