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
from flmopt.model.mean_weights import sample_events
from flmopt.model.model import Model
from flmopt.model.scores import Scores

_GROUPS = {"class": CLASSES, "prefix": AFFIXES, "suffix": AFFIXES, "trigger": SENTENCE}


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
        hidden = replace(model, spec=model.spec.without_caches()) if group == SENTENCE else model
        with np.errstate(divide="ignore"):
            logprobs[events.rows] = np.log10(hidden.probabilities(_hiding(events, factors)))
        change = paired_change(scores, replace(scores, logprobs=logprobs), where=sampled)
        rows.append(Reliance(group, factors, change))
    return sorted(rows, key=lambda row: -row.change[0])


def _groups(model: Model) -> dict[str, list[str]]:
    groups = defaultdict(list)
    if model.spec.caches:
        groups[SENTENCE].append("cache")
    for factor in sorted(model.spec.history_factors, key=lambda name: (len(name), name)):
        kind, dot, argument = factor.partition(".")
        groups[_GROUPS.get(kind, argument) if dot else factor].append(factor)
    return groups


def _hiding(events: Events, factors: list[str]) -> Events:
    blank = np.full(len(events.offsets), ABSENT, np.int32)
    return replace(events, columns={**events.columns, **dict.fromkeys(factors, blank)})
