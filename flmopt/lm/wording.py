"""Factors and backoff paths in plain words."""

import math
from collections.abc import Iterable, Sequence

from flmopt.corpus.corpus import ALL, TRAIN, WORD
from flmopt.lm.contexts import Context
from flmopt.lm.events import TRIGGER, Parent
from flmopt.lm.marks import split_mark

MEAN_WEIGHTS = "The weights vary with the context. These are their means on the search's dev text."
NO_WEIGHTS = "The members' weights vary with the context. `flmopt draw --text` measures them."

_SUPPLIED = {
    "W": "word",
    "P": "part of speech",
    "L": "language",
    "C": "code-switching location",
    "S": "lemma",
    "M": "morphology",
}
_DERIVED = {
    "class": "{}-way class",
    "suffix": "{}-character ending",
    "prefix": "{}-character beginning",
}
_SHORT = {"class": "c", "suffix": "suf", "prefix": "pre"}
_MEANINGS = {  # of a derived factor, by its argument
    "class": "one of {} induced word classes",
    "suffix": "the word's ending of length {}",
    "prefix": "the word's beginning of length {}",
    "usual": "the word's most frequent value of {}",
    "trigger": "the sentence's earlier uncommon words",
    "document": "a sign that the document so far is counted, with a half-life of {} tokens",
    "text": "a sign that the text '{}' is counted",
}


def noun(factor: str) -> str:
    kind, _, argument = factor.partition(".")
    if kind == "usual":
        return f"usual {noun(argument)}"
    if factor == TRIGGER:
        return "earlier uncommon words"
    return _DERIVED[kind].format(argument) if kind in _DERIVED else _SUPPLIED.get(factor, factor)


def short_name(factor: str) -> str:
    """A factor's name in a drawing's box, such as c64 for class.64."""
    kind, dot, argument = factor.partition(".")
    return _SHORT[kind] + argument if dot and kind in _SHORT else factor


def key(factors: Iterable[str]) -> list[str]:
    """A sentence that says what the names in a drawing stand for, with one example of each kind."""
    meanings = {}
    for factor in sorted(set(factors), key=lambda name: ("." in name, name != WORD, name)):
        kind, dot, argument = factor.partition(".")
        if dot and kind in _MEANINGS:
            meanings[kind] = f"{short_name(factor)} is {_MEANINGS[kind].format(argument)}"
        elif factor in _SUPPLIED:
            meanings[factor] = f"{factor} is the {_SUPPLIED[factor]}"
    return [f"Here {listed(meanings.values())}."] if meanings else []


def listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}" if number == 1 else f"{number:,} {thing}s"


def member(number: int, weight: float) -> str:
    return f"Member {number}" if math.isnan(weight) else f"Member {number}, weight {weight:.2f}"


def role(child: str, given: str | None, text: str = TRAIN) -> str:
    predicted = f"the {noun(child)} within its {noun(given)}" if given else f"the {noun(child)}"
    return predicted if text == TRAIN else f"{predicted} (counting {_text(text)})"


def _text(name: str) -> str:
    names = {TRAIN: "the training text", ALL: "all the texts"}
    return names.get(name, name.replace("extra.", "extra text "))


def about_graph(path: Sequence[Context], nodes: int, weighted: bool) -> str:
    """What a graph does, given the path that stands for it, from the top down."""
    if not path[0]:
        return "from its frequency alone."
    last_use = {parent.lag: step for step, context in enumerate(path) for parent in context}
    steps = [_dropped_token(path, lag) for lag in sorted(last_use, key=last_use.__getitem__)]
    way = "it" if len(path) == nodes else "its heaviest path" if weighted else "one of its paths"
    return (
        f"from {listed(map(_parent, path[0]))}. Where that context is rare or new, {way} "
        f"gives up {', then '.join(steps)}."
    )


def about_product(contexts: Sequence[Context], powers: Sequence[float]) -> str:
    strongest = contexts[powers.index(max(powers))]
    if len(contexts) == 1:
        return f"from {listed(map(_parent, strongest))}."
    return (
        f"by multiplying the evidence of {len(contexts)} contexts. The highest power goes to "
        f"{listed(map(_parent, strongest))}."
    )


def _dropped_token(path: Sequence[Context], lag: int) -> str:
    """A token of the history, and the coarser forms that it takes before the path drops it."""
    forms = dict.fromkeys(
        tuple(noun(p.factor) for p in context if p.lag == lag) for context in path
    )
    _, *coarser = filter(None, forms)
    way = f" (by way of its {', then its '.join(map(listed, coarser))})" if coarser else ""
    return _parent(Parent("token", lag)) + way


def _parent(parent: Parent) -> str:
    name = noun(parent.factor)
    if (mark := split_mark((parent,))).half_life:
        return f"the document so far (half-life {mark.half_life} tokens)"
    if mark.text:
        return f"the counts of {_text(mark.text)}"
    if parent.factor == TRIGGER:
        return f"the sentence's {name}"
    near = {0: f"the current {name}", 1: f"the previous {name}"}
    return near.get(parent.lag, f"the {name} {parent.lag} back")
