"""A factored model as SRILM defines it, as a component that can be trained, saved and drawn."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, Self

from flmopt.arguments import checked, checked_on_failure
from flmopt.corpus.corpus import TRAIN, WORD
from flmopt.errors import SpecError
from flmopt.kernels import Floats
from flmopt.lm import wording
from flmopt.lm.backoff import solver
from flmopt.lm.backoff.flm import format_flm, parse_flm
from flmopt.lm.backoff.stepper import backoff_stepper
from flmopt.lm.backoff.structure import KNESER_NEY, Node, Structure
from flmopt.lm.component import Member, register, text_from_json
from flmopt.lm.components.graph import Graph
from flmopt.lm.contexts import Context
from flmopt.lm.counts import Table
from flmopt.lm.events import Parent, Rules
from flmopt.lm.lookups import Lookups
from flmopt.lm.model_spec import ModelSpec
from flmopt.lm.panels import Box, Panel, Section, graph_panel
from flmopt.lm.queries import Queries
from flmopt.lm.sampler import ContextSampler
from flmopt.lm.steps import Stepper
from flmopt.lm.wording import counted


@register
@checked_on_failure
@dataclass(frozen=True, repr=False)
class Spec(Structure, ModelSpec):
    """A backoff graph over sets of parents, with a discount at each node."""

    kind, title = "backoff", "backoff graph"
    smoothing, weights_vary = "smoothing", False
    recipes = ()

    text: str = TRAIN

    def __repr__(self) -> str:
        given = f" given {', '.join(map(str, self.parents))}" if self.parents else ""
        return f"<Spec of {self.child}{given}: {counted(len(self.nodes), 'node')}>"

    def _table(self, node: Node) -> Table:
        return super()._table(node).of_text(self.text)

    @cached_property
    def contexts(self) -> tuple[Context, ...]:  # type: ignore[override]
        return tuple(self.members(node.mask) for node in self.graph)

    @property
    def conditional(self) -> bool:
        return any(parent.lag == 0 for parent in self.parents)

    @property
    def ngram_order(self) -> int | None:
        contexts = [table.pattern[:-1] for table in self.node_tables]
        words = tuple(Parent(WORD, lag) for lag in range(1, len(contexts)))
        return len(contexts) if contexts == [words[:n] for n in range(len(contexts))] else None

    @property
    def flm(self) -> str | None:
        return format_flm(self) if self.begin_quirk and self.text == TRAIN else None

    def probabilities(self, queries: Queries) -> Floats:
        return solver.probabilities(self, queries)

    def stepper(self, lookups: Lookups, parameters: Floats) -> Stepper:
        if self.conditional or not self.is_linear:
            return super().stepper(lookups, parameters)
        return backoff_stepper(self, lookups)

    def fallbacks(self, queries: Queries) -> list[str]:
        return solver.fallbacks(self, queries)

    def starting_members(self, sampler: ContextSampler) -> Sequence[Member]:
        """One tuned graph with the same contexts."""
        return [(Graph.over(sampler, WORD, None, self.contexts),)]

    def counting(self, text: str) -> "Spec":
        return replace(self, text=text)

    def to_json(self, parameters: Floats | None = None) -> dict[str, Any]:
        rules = {"rules": asdict(self.rules), "begin_quirk": self.begin_quirk}
        text = {} if self.text == TRAIN else {"counts": self.text}
        return {"kind": self.kind, **text, **rules, "flm": format_flm(self).splitlines()}

    @classmethod
    def from_json(cls, data: Any) -> tuple[Self, list[float]]:
        (spec,) = parse_flm(enumerate(data["flm"], 1), "flm", cls)
        rules = Rules.from_json(data["rules"])
        return replace(
            spec, text=text_from_json(data), rules=rules, begin_quirk=bool(data["begin_quirk"])
        ), []

    def describe(self) -> list[str]:
        return format_flm(self).splitlines()[1:]

    def sections(self, queries: Queries | None = None) -> list[Section]:
        return [Section(1, 1.0, [self.panel()])]

    def panel(self, parameters: Floats | None = None, queries: Queries | None = None) -> Panel:
        places = {node.mask: place for place, node in enumerate(self.graph)}
        boxes = [self._box(node, places) for node in self.graph]
        return graph_panel(wording.role(self.child, None, self.text), boxes)

    def _box(self, node: Node, places: dict[int, int]) -> Box:
        constant = f" {node.constant:g}" if node.discount == "cdiscount" else ""
        cutoff = f", gtmin {node.gtmin}" if node.gtmin > 1 else ""
        way = "interpolate" if node.interpolate else "back off"
        notes = [node.discount + constant, way + cutoff]
        if node.count_parent is not None and node.discount in KNESER_NEY:
            notes.append(f"counts of {self.name(node.count_parent)}")
        shares: list[float] = []
        if len(node.children) > 1:
            notes.append(f"combine {node.combine}")
            if node.combine in ("max", "min"):
                notes.append(node.strategy)
            elif node.combine != "prod":
                given = dict(node.weights if node.combine == "wmean" else ())
                shares = [given.get(child, 1.0) for child in node.children]
        children = tuple(places[child] for child in node.children)
        weights = tuple(share / sum(shares) for share in shares)
        return Box(self.members(node.mask), tuple(notes), children, weights)


@checked
def ngram(order: int, discount: str = "kndiscount", child: str = WORD) -> Spec:
    """An interpolated n-gram with one <s> and no cutoffs. By default, the baseline."""
    if order < 1:
        raise SpecError("The order of an n-gram must be 1 or more.")
    nodes = tuple(
        Node((1 << n) - 1, 1 << n >> 1, discount, interpolate=True) for n in reversed(range(order))
    )
    parents = tuple(Parent(child, lag) for lag in range(1, order))
    return Spec(child, parents, nodes, Rules(virtual_begin=False), begin_quirk=False)
