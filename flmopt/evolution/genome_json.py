"""The genomes of both spaces as JSON, for the journal. docs/formats.md describes the format."""

import base64
import hashlib
from dataclasses import asdict
from functools import lru_cache
from typing import Any

import numpy as np

from flmopt.evolution.mixture_genome import NEW, TUNED, Gene, MixtureGenome
from flmopt.evolution.pieces import Pieces, compact_json
from flmopt.lm.backoff.spec import Spec
from flmopt.lm.backoff.structure import Node
from flmopt.lm.component import Component, component_from_json
from flmopt.lm.events import Parent, Rules
from flmopt.lm.tuning import LARGEST


def mixture_genome_to_json(genome: MixtureGenome, pieces: Pieces, tuned: bool) -> Any:
    """A gene is its part's number and, if `tuned`, the number of its rows of parameters."""

    def numbers(gene: Gene) -> list[int]:
        texts = [_structure(gene.part)]
        if tuned:
            texts.append(compact_json(base64.b64encode(gene.data).decode()))
        return list(map(pieces.number, texts))

    return [list(map(numbers, member)) for member in genome]


def mixture_genome_from_json(data: Any, pieces: Pieces) -> MixtureGenome:
    def gene(numbers: list[int]) -> Gene:
        untuned = pieces.read(numbers[0], _untuned_gene)
        if len(numbers) == 1:
            return untuned
        rows = pieces.read(numbers[1], base64.b64decode)
        in_range = (np.abs(np.frombuffer(rows, "<f4")) <= LARGEST).all()
        if len(rows) != len(untuned.data) or not in_range:
            raise ValueError("these are not the part's parameters")
        return Gene(untuned.part, rows, TUNED)

    return tuple(tuple(map(gene, member)) for member in data)


@lru_cache(maxsize=512)
def structure_digest(part: Component) -> bytes:
    return hashlib.sha256(_structure(part).encode()).digest()


@lru_cache(maxsize=512)
def _structure(part: Component) -> str:
    """The part as best.json has it, with its default parameters."""
    return compact_json(part.to_json(part.prior.mean))


def _untuned_gene(data: Any) -> Gene:
    part, parameters = component_from_json(data)
    return Gene.of(part, np.array(parameters), NEW)


def graph_to_json(spec: Spec, pieces: Pieces) -> Any:
    """The numbers of the header and the nodes.

    A .flm file would not do: it leaves out options without effect, which offspring still inherit.
    """
    header = _header(spec.child, spec.parents, spec.rules, spec.begin_quirk)
    return list(map(pieces.number, [header, *map(_node, spec.nodes)]))


def graph_from_json(data: Any, pieces: Pieces) -> Spec:
    header = pieces.read(data[0], dict)
    return Spec(
        header["child"],
        tuple(Parent(factor, lag) for factor, lag in header["parents"]),
        tuple(pieces.read(number, _node_from_json) for number in data[1:]),
        Rules(**header["rules"]),
        header["begin_quirk"],
    )


@lru_cache(maxsize=512)
def _header(child: str, parents: tuple[Parent, ...], rules: Rules, begin_quirk: bool) -> str:
    return compact_json(
        {"child": child, "parents": parents, "rules": asdict(rules), "begin_quirk": begin_quirk}
    )


@lru_cache(maxsize=1 << 14)
def _node(node: Node) -> str:
    return compact_json(node._asdict())


def _node_from_json(data: Any) -> Node:
    return Node(**data | {"weights": tuple(map(tuple, data["weights"]))})
