"""A mixture's structure and parameters as JSON that a person can read."""

import re
from itertools import chain
from typing import Any

import numpy as np

from flmopt.corpus.corpus import WORD
from flmopt.errors import SpecError
from flmopt.factors.derived import Recipe
from flmopt.kernels import Floats
from flmopt.lm.backoff.spec import MAX_NODES, MAX_PARENTS
from flmopt.lm.components.graph import Graph
from flmopt.lm.components.product import Product
from flmopt.lm.contexts import Context, context_name
from flmopt.lm.events import MAX_LAG, TRIGGER, Parent
from flmopt.lm.gate import Gate
from flmopt.lm.mixture import Member, Mixture, Part, by_row
from flmopt.lm.tuning import Prior


def mixture_to_json(mixture: Mixture) -> dict[str, Any]:
    *pieces, gate = mixture.split(np.array(mixture.parameters))
    weights, cache = np.split(gate, [len(mixture.members) * mixture.gate.width])
    parts = map(_part_to_json, mixture.parts, pieces)
    rows = zip(mixture.members, weights.reshape(len(mixture.members), -1).tolist(), strict=True)
    return {
        "derived": {recipe.name: recipe.hints for recipe in mixture.recipes},
        "weights_from": list(map(context_name, mixture.gate.contexts)),
        "cache": cache.tolist(),
        "members": [{"weight": row, "parts": [next(parts) for _ in m]} for m, row in rows],
    }


def mixture_from_json(data: dict[str, Any]) -> Mixture:
    members, parameters = [], list[float]()
    for member in data["members"]:
        parts, values = zip(*map(_part_from_json, member["parts"]), strict=True)
        members.append(parts)
        parameters += chain(*values)
    parameters += [value for member in data["members"] for value in member["weight"]]
    mixture = Mixture(
        tuple(members),
        Gate(tuple(map(_context, data["weights_from"])), bool(data["cache"])),
        tuple(Recipe(name, tuple(hints)) for name, hints in data["derived"].items()),
        tuple(map(float, parameters + data["cache"])),
    )
    _check(mixture)
    return mixture


def _part_to_json(part: Part, parameters: Floats) -> dict[str, Any]:
    head = {"predicts": part.child, "within": part.given}
    rows = {name: row.tolist() for name, row in by_row(part, parameters).items()}
    if isinstance(part, Product):
        children = {context_name(context): rows[context] for context in part.contexts}
        return {**head, "kind": "product", "unigram_power": rows[None][0], "children": children}
    nodes = {}
    for context, indices in reversed(list(zip(part.contexts, part.children, strict=True))):
        below = [part.contexts[i] for i in indices]
        nodes[context_name(context)] = {
            "discounts": rows[context][:3],
            "log_strength": rows[context][3],
            "backoff": rows[context][4:],
            "children": {context_name(child): rows[context, child] for child in below},
        }
    return {**head, "kind": "graph", "nodes": nodes}


def _part_from_json(data: dict[str, Any]) -> tuple[Part, list[float]]:
    head = str(data["predicts"]), data["within"]
    if data["kind"] == "product":
        product = Product(*head, tuple(map(_context, data["children"])))
        return product, [data["unigram_power"], *chain(*data["children"].values())]
    names, nodes = list(data["nodes"])[::-1], list(data["nodes"].values())[::-1]
    children = tuple(tuple(map(names[:i].index, n["children"])) for i, n in enumerate(nodes))
    own = [x for n in nodes for x in (*n["discounts"], n["log_strength"], *n["backoff"])]
    edges = [x for node in nodes for row in node["children"].values() for x in row]
    return Graph(*head, tuple(map(_context, names)), children), own + edges


def _context(name: str) -> Context:
    parents = []
    for text in () if name == context_name(()) else name.split():
        match = re.fullmatch(r"([\w.]+)\(-(\d{1,9})\)", text)
        if not match or not 0 < int(match[2]) <= MAX_LAG:
            raise SpecError(f"'{text}' is not a parent. Write one like W(-1), up to (-{MAX_LAG}).")
        parents.append(Parent(match[1], int(match[2])))
    if len(parents) > MAX_PARENTS:
        raise SpecError(f"a context may have {MAX_PARENTS} parents. Use fewer.")
    return tuple(parents)


def _check(mixture: Mixture) -> None:
    """Refuse what would not be a distribution over the words."""
    classes = {recipe.name for recipe in mixture.recipes if recipe.kind != "trigger"}
    if not mixture.members or not all(_predicts_word(m, classes) for m in mixture.members):
        raise SpecError("each member must predict W, or a derived factor and then W within it.")
    if sum(len(part.contexts) for part in mixture.parts) > MAX_NODES:
        raise SpecError(f"a model may have {MAX_NODES} nodes. Use fewer.")
    if () in mixture.gate.contexts:
        raise SpecError("weights_from needs contexts that have a parent.")
    for owner in (*mixture.parts, mixture.gate):
        for context in owner.contexts:
            triggered = any(parent.factor == TRIGGER for parent in context)
            if triggered and (len(context) > 1 or not isinstance(owner, Product)):
                raise SpecError(f"{TRIGGER} must be a whole child of a product.")
    prior, values = Prior.join(mixture.priors), np.array(mixture.parameters)
    complete = len(values) == len(prior.mean) and all(part.contexts for part in mixture.parts)
    if not complete or not ((prior.low <= values) & (values <= prior.high)).all():
        raise SpecError(
            "parameters are missing or out of range. Keep discount k between 0.01 and k, and all "
            "others between -20 and 20."
        )


def _predicts_word(member: Member, classes: set[str]) -> bool:
    roles = [(part.child, part.given) for part in member]
    first = member[0].child
    return roles == ([(first, None), (WORD, first)] if first in classes else [(WORD, None)])
