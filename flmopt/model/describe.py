"""Models in words, for the terminal and the history."""

import numpy as np

from flmopt.lm.backoff.flm import format_flm
from flmopt.lm.backoff.spec import Spec
from flmopt.lm.components.graph import Graph
from flmopt.lm.contexts import context_name
from flmopt.lm.mixture import Member, Part
from flmopt.model.specs import AnySpec


def describe(spec: AnySpec) -> str:
    if isinstance(spec, Spec):
        return format_flm(spec).partition("\n")[2].rstrip()
    lines, gate = [], spec.split(np.array(spec.parameters))[-1]
    weights = np.exp(gate[:: spec.gate.width][: len(spec.members)])
    for number, (member, weight) in enumerate(zip(spec.members, weights, strict=True), 1):
        lines.append(f"Member {number}, typical weight {weight / weights.sum():.2f}")
        lines += (line for part in member for line in _describe_part(part))
    return "\n".join(lines + ["With a cache of the sentence's earlier words"] * spec.gate.cache)


def describe_member(member: Member) -> str:
    return " ".join(f"{_kind(p)}({_role(p)}, {len(p.contexts)})" for p in member)


def _describe_part(part: Part) -> list[str]:
    names = list(map(context_name, part.contexts))
    if not isinstance(part, Graph):
        return [f"  {_role(part)}: product of", f"    {', '.join(names)}"]
    edges = [
        (n, " | ".join(names[i] for i in c)) for n, c in zip(names, part.children, strict=True)
    ]
    lines = [f"    {name} -> {children}" if children else "    0" for name, children in edges]
    return [f"  {_role(part)}: backoff graph", *reversed(lines[1:] or lines)]


def _kind(part: Part) -> str:
    return "graph" if isinstance(part, Graph) else "product"


def _role(part: Part) -> str:
    return f"{part.child} within {part.given}" if part.given else part.child
