"""The end of a search: its best candidate as a model, unless the baseline is better on dev."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from flmopt.errors import SearchError
from flmopt.evolution.baseline import Baseline
from flmopt.evolution.full_space import FullSpace
from flmopt.evolution.networks import Candidate
from flmopt.evolution.settings import Task
from flmopt.evolution.space import Outcome, Space
from flmopt.model.model import Model

_CLEAR_GAIN = 0.95  # below this share of the baseline's perplexity, dev is not scored again


class Winner(NamedTuple):
    model: Model
    outcome: Outcome
    extras: dict[str, Any]  # for `best` in result.json


def choose_winner(
    task: Task, space: Space[Any], fittest: Sequence[Candidate], baseline: Baseline
) -> Winner:
    """The fittest genome is judged by the figure that the search gave it, and by its final one."""
    genome, outcome = _first_within_cap(task, space, fittest)
    fallback, charged = baseline.fallback, task.settings.charged
    if fallback is None:
        return _finished(space, genome, outcome, baseline)
    judged = _as_judged(space, fallback.model) or fallback.dev_ppl
    bar = charged(judged, fallback.megabytes)
    if charged(outcome.dev_ppl, outcome.megabytes) < _CLEAR_GAIN * bar:
        return _finished(space, genome, outcome, baseline)
    if charged(outcome.dev_ppl, outcome.megabytes) <= bar:
        winner = _finished(space, genome, outcome, baseline)
        final = charged(winner.model.perplexity(task.dev), outcome.megabytes)
        if final <= charged(fallback.dev_ppl, fallback.megabytes):
            return winner
    outcome = Outcome(
        judged,
        bar,
        sum(len(x.contexts) for x in fallback.model.spec.components),
        fallback.megabytes,
    )
    extras = {"from_baseline": True, **_cross_validated(space, outcome, baseline)}
    return Winner(fallback.model, outcome, extras)


def _first_within_cap(task: Task, space: Space[Any], fittest: Sequence[Candidate]) -> Candidate:
    """A search that leaves a fold out can only estimate the size of a model of the whole text."""
    if not isinstance(space, FullSpace):
        return fittest[0]
    for genome, estimated in fittest:
        outcome = space.on_dev(genome, estimated)
        if outcome.megabytes <= (task.settings.max_size or math.inf):
            return Candidate(genome, outcome)
    raise SearchError("No model of the whole training text is within the cap. Raise --max-size.")


def _finished(space: Space[Any], genome: Any, outcome: Outcome, baseline: Baseline) -> Winner:
    return Winner(space.finish(genome), outcome, _cross_validated(space, outcome, baseline))


def _as_judged(space: Space[Any], model: Model) -> float | None:
    """The full space judges on a sample of a large dev text, so its rivals need the same events."""
    return space.whole.perplexity(model.spec) if isinstance(space, FullSpace) else None


def _cross_validated(space: Space[Any], outcome: Outcome, baseline: Baseline) -> dict[str, Any]:
    if not isinstance(space, FullSpace):
        return {}
    figures = {"dev_ppl": outcome.dev_ppl, "baseline_dev_ppl": _as_judged(space, baseline.model)}
    return {"cross_validated": {**figures, "events": len(space.whole.queries.events)}}
