"""SRILM's `.flm` files."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, TypeVar

from flmopt.corpus.factored import FACTOR_NAME
from flmopt.errors import SpecError
from flmopt.lm.backoff.structure import (
    DISCOUNTS,
    GOOD_TURING,
    RAW_COUNTS,
    RAW_DISCOUNTS,
    UNSMOOTHED,
    Node,
    NodeError,
    Structure,
    set_name,
)
from flmopt.lm.events import MAX_NODES, Parent

_PARENT = re.compile(rf"({FACTOR_NAME})\s*\(\s*([-+]?\d+)\s*\)")
_HEADER = re.compile(
    rf"(?P<child>{FACTOR_NAME})\s*:\s*(?P<count>\d+)\s+(?P<parents>(?:{_PARENT.pattern}\s*)*)"
    r"(?P<count_file>[^\s()]\S*)\s+(?P<lm_file>\S+)\s+(?P<nodes>\d+)"
)
_OPTIONS = (
    f"a discount, gtmin, gtmax, interpolate, kn-count-parent, {RAW_COUNTS}, {RAW_DISCOUNTS}, "
    "combine and strategy"
)
_MAX_DIGITS = 6  # of the number of models
_MAX_HEADER = 4000  # characters

Parsed = TypeVar("Parsed", bound=Structure)
Lines = Iterator[tuple[int, str]]


def parse_parent(text: str) -> Parent:
    if not (match := _PARENT.fullmatch(text)):
        raise SpecError(f"'{text}' is not a parent. Write one like W(-1).")
    if int(match[2]) > 0:
        raise SpecError(
            f"{text} looks ahead to a later token, so the model would give no probability of a "
            "sentence. Remove it. Earlier tokens have a minus sign."
        )
    return Parent(match[1], -int(match[2]))


def parse_flm(lines: Iterable[tuple[int, str]], name: str, kind: type[Parsed]) -> list[Parsed]:
    """All the models of a file, from its numbered lines."""
    statements = _statements(lines)
    number, text = next(statements, (1, ""))
    if not text.isdecimal() or len(text) > _MAX_DIGITS or int(text) < 1:
        raise SpecError(f"{name}:{number}: a spec starts with its number of models, such as 1.")
    return [_parse_model(statements, name, number, kind) for _ in range(int(text))]


def format_flm(spec: Structure) -> str:
    lines = ["1", _format_header(spec)]
    lines += [_format_node(spec.parents, node) for node in spec.nodes]
    return "\n".join(lines) + "\n"


def one_line(spec: Structure) -> str:
    """The header and the nodes, parted by semicolons."""
    return "; ".join([_format_header(spec), *[_compact_node(spec.parents, x) for x in spec.nodes]])


def _format_header(spec: Structure) -> str:
    parents = "".join(f"{parent} " for parent in spec.parents)
    files = f"{spec.count_file} {spec.lm_file}"
    return f"{spec.child} : {len(spec.parents)} {parents}{files} {len(spec.nodes)}"


@lru_cache(maxsize=1 << 14)
def _compact_node(parents: tuple[Parent, ...], node: Node) -> str:
    return " ".join(_format_node(parents, node).split())


def _format_node(parents: tuple[Parent, ...], node: Node) -> str:
    name = partial(set_name, parents)
    own, drops = name(node.mask).ljust(len(name(-1))), name(node.mask & node.drops)
    return f"  {own}  {drops}  {_format_options(node, name)}"


def _format_options(node: Node, name: Callable[[int], str]) -> str:
    default = Node(0, 0)
    words = [] if node.discount == GOOD_TURING else [node.discount]
    if node.discount == "cdiscount":
        words.append(repr(node.constant))
    words.append(f"gtmin {node.gtmin}")
    if node.gtmax != default.gtmax or node.discount == GOOD_TURING:
        words.append(f"gtmax {node.gtmax}")
    if node.interpolate:
        words.append("interpolate")
    if node.count_parent is not None:
        words.append(f"kn-count-parent {name(node.count_parent)}")
    if node.kn_counts:
        words.append(node.kn_counts)
    if len(node.children) > 1:
        words.append(f"combine {node.combine}")
        words += (f"{name(child)} {weight!r}" for child, weight in node.weights)
    if len(node.children) > 1 and node.combine in ("max", "min"):
        words.append(f"strategy {node.strategy}")
    return " ".join(words)


def _statements(lines: Iterable[tuple[int, str]]) -> Lines:
    """Lines without comments, joined where one ends in a backslash."""
    first, parts = 0, list[str]()
    for number, line in lines:
        if text := " ".join(line.partition("##")[0].split()):
            first = first if parts else number
            parts.append(text.removesuffix("\\"))
            if not text.endswith("\\"):
                yield first, " ".join(parts).strip()
                parts = []
    if text := " ".join(parts).strip():
        yield first, text


def _parse_model(statements: Lines, name: str, previous: int, kind: type[Parsed]) -> Parsed:
    start, text = next(statements, (previous, ""))
    numbers = [start]
    try:
        header, parents = _parse_header(text)
        nodes: list[Node] = []
        while len(nodes) < int(header["nodes"]):
            number, text = next(statements, (start, ""))
            numbers.append(number)
            if not text:
                raise SpecError(
                    f"the header promises {header['nodes']} node lines, but {len(nodes)} follow. "
                    "Add the missing lines, or correct the number."
                )
            nodes.append(_parse_node(text.split(), parents))
        numbers.append(start)
        spec = kind(header["child"], parents, tuple(nodes))
    except NodeError as error:
        raise SpecError(f"{name}:{numbers[error.index + 1]}: {error}") from None
    except SpecError as error:
        raise SpecError(f"{name}:{numbers[-1]}: {error}") from None
    return replace(spec, count_file=header["count_file"], lm_file=header["lm_file"])


def _parse_header(text: str) -> tuple[re.Match[str], tuple[Parent, ...]]:
    if len(text) > _MAX_HEADER or not (header := _HEADER.fullmatch(text)):
        raise SpecError("expected a header like 'W : 2 W(-1) P(-1) m.count m.lm 4'.")
    parents = tuple(parse_parent(match[0]) for match in _PARENT.finditer(header["parents"]))
    if len(parents) != int(header["count"]):
        raise SpecError(
            f"the header promises {header['count']} parents, but lists {len(parents)}. "
            "Correct the number, and write each parent like W(-1)."
        )
    if int(header["nodes"]) > MAX_NODES:
        raise SpecError(f"a model may have {MAX_NODES} nodes. Use fewer.")
    return header, parents


def _parse_node(fields: list[str], parents: Sequence[Parent]) -> Node:
    if len(fields) < 2:
        raise SpecError("a node line needs the node and the parents that it may drop.")
    mask, drops = (_parse_mask(text, parents) for text in fields[:2])
    node = Node(mask, mask & drops)
    words = iter(fields[2:])
    for option in words:
        try:
            changes = _parse_option(option, words, node, parents)
        except (ValueError, StopIteration):
            raise SpecError(
                f"'{option}' lacks a valid value. Write it like 'gtmin 2', 'cdiscount 0.7', "
                "'combine mean' or 'combine wmean P1 0.7 L1 0.3', with a weight for each child."
            ) from None
        if node.discount not in (GOOD_TURING, changes.get("discount", node.discount)):
            raise SpecError(f"'{option}' follows '{node.discount}'. Give a node one discount.")
        node = node._replace(**changes)
    return node


def _parse_option(
    option: str, words: Iterator[str], node: Node, parents: Sequence[Parent]
) -> dict[str, Any]:
    match option:
        case "cdiscount":
            return {"discount": option, "constant": float(next(words))}
        case _ if option in (*DISCOUNTS, UNSMOOTHED):
            return {"discount": option}
        case "gtmin" | "gtmax":
            return {option: min(int(next(words)), 2**31)}
        case "interpolate":
            return {option: True}
        case "kn-count-parent":
            return {"count_parent": _parse_mask(next(words), parents)}
        case _ if option in (RAW_COUNTS, RAW_DISCOUNTS):
            return {"kn_counts": RAW_COUNTS if node.kn_counts == RAW_COUNTS else option}
        case "strategy":
            return {option: next(words)}
        case "combine":
            rule = next(words)
            weighted = node.children if rule == "wmean" else []
            weights = [(_parse_mask(next(words), parents), float(next(words))) for _ in weighted]
            return {option: "mean" if rule == "avg" else rule, "weights": tuple(weights)}
    raise SpecError(f"unknown option '{option}'. A node takes {_OPTIONS}.")


def _parse_mask(text: str, parents: Sequence[Parent]) -> int:
    if re.fullmatch(r"0x[\da-f]{1,16}|0b[01]{1,64}|0|[1-9]\d{0,18}", text, re.I | re.ASCII):
        return int(text, 0)
    if re.fullmatch(r"0[0-7]{1,21}", text):
        return int(text, 8)
    plain = {f"{factor}{lag}": 1 << bit for bit, (factor, lag) in enumerate(parents)}
    signed = {
        f"{factor}{sign}{lag}": 1 << bit
        for bit, (factor, lag) in enumerate(parents)
        for sign in ("-" if lag else "-+")
    }
    bits = plain | signed
    names = re.compile("|".join(map(re.escape, sorted(bits, key=len, reverse=True))))
    if not bits or names.sub("", text).strip(","):
        raise SpecError(
            f"'{text}' is not a set of this model's parents ({', '.join(plain) or 'none'}). "
            "Use those names, a bit mask, or 0 for the empty set."
        )
    return sum({bits[name] for name in names.findall(text)})
