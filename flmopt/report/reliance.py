"""How much a model leans on each factor: the rise in perplexity when its history hides it.

A hidden value is one that training never saw, so the model backs off and remains a distribution.
Nothing is tuned again. What a factor adds to the best model without it is `ablate`'s question.
"""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from flmopt.evaluation.compare import Change, paired_change
from flmopt.evolution.factor_pool import AFFIXES, CLASSES, SENTENCE
from flmopt.lm.events import ABSENT, Events, Parent
from flmopt.lm.gate import KINDS
from flmopt.lm.mixture import Mixture
from flmopt.model.model import Model
from flmopt.model.scores import Scores
from flmopt.report.drawing import sample_events

_GROUPS = {"class": CLASSES, "prefix": AFFIXES, "suffix": AFFIXES, "trigger": SENTENCE}
_NO_WEIGHT = -50.0  # a logarithm


class Reliance(NamedTuple):
    group: str  # a factor of the corpus, or a group of derived ones
    factors: list[str]
    change: Change


def reliances(model: Model, scores: Scores) -> list[Reliance]:
    """On a sample of the text that the model gave `scores`, with the largest rise first."""
    events, child = sample_events(model, scores.corpus), model.child
    events = events.asking(child, np.arange(len(events)), events.column(Parent(child, 0)))
    sampled, rows = np.zeros(len(scores.logprobs), bool), []
    sampled[events.rows] = True
    for group, factors in _groups(model).items():
        logprobs = scores.logprobs.copy()
        hidden = _without_cache(model) if group == SENTENCE else model
        with np.errstate(divide="ignore"):
            logprobs[events.rows] = np.log10(hidden.probabilities(_hiding(events, factors)))
        change = paired_change(scores, replace(scores, logprobs=logprobs), where=sampled)
        rows.append(Reliance(group, factors, change))
    return sorted(rows, key=lambda row: -row.change[0])


def _groups(model: Model) -> dict[str, list[str]]:
    groups = defaultdict(list)
    if isinstance(model.spec, Mixture) and model.spec.gate.cache:
        groups[SENTENCE].append("cache")
    read = {parent.factor for table in model.spec.tables for parent in table.pattern if parent.lag}
    for factor in sorted(read, key=lambda name: (len(name), name)):
        kind, dot, argument = factor.partition(".")
        groups[_GROUPS.get(kind, argument) if dot else factor].append(factor)
    return groups


def _hiding(events: Events, factors: list[str]) -> Events:
    blank = np.full(len(events.offsets), ABSENT, np.int32)
    return replace(events, columns={**events.columns, **dict.fromkeys(factors, blank)})


def _without_cache(model: Model) -> Model:
    spec = model.spec
    if not (isinstance(spec, Mixture) and spec.gate.cache):
        return model
    parameters = spec.parameters[:-KINDS] + (_NO_WEIGHT,) * KINDS
    return replace(model, spec=replace(spec, parameters=parameters))
