"""The networks of a search: which are trained, for how long, and whether they join the winner."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from flmopt.corpus.corpus import WORD
from flmopt.errors import ModelError
from flmopt.evolution import factor_pool
from flmopt.evolution.evaluator import DevEvaluator
from flmopt.evolution.full_space import FullSpace
from flmopt.evolution.mixture_genome import MixtureGenome, member_of, new_genes
from flmopt.evolution.settings import Task
from flmopt.evolution.space import Outcome
from flmopt.evolution.stop import Stop
from flmopt.lm.components.recurrent import Recurrent
from flmopt.lm.counts import Learnt, Table
from flmopt.lm.events import Parent
from flmopt.lm.neural.settings import NetworkSettings
from flmopt.model.loading import MODEL, load
from flmopt.model.model import Model
from flmopt.threads import thread_map

if TYPE_CHECKING:
    from flmopt.lm.neural.training import Training

GENERATIONS_SHARE = 0.1  # of the usual generations, since beside networks they add little
TIME_SHARE = 0.25  # of --time, for the generations

# The derived factors of each network. They differ, because unlike networks mix best.
_DERIVED = (
    ("suffix.2", "suffix.3", "prefix.3", "prefix.5", "class.24", "class.90", "class.250"),
    ("suffix.1", "suffix.3", "prefix.3", "prefix.5", "class.40", "class.128", "class.500"),
)
_CONTEXT, _CACHE = 32, 500  # tokens
_ROUND_TOKENS = 25_000  # that each network learns from between two looks at the clock
_SECONDS_BETWEEN_NOTICES = 10

log = logging.getLogger("flmopt")


class Candidate(NamedTuple):
    genome: MixtureGenome
    outcome: Outcome


def with_networks(
    task: Task,
    space: FullSpace,
    best: Candidate,
    stop: Stop,
    folder: Path | None,
    earlier: Model | None,
) -> tuple[Candidate, float]:
    """The best mixture with the networks that help it, and the epochs that they were trained for.

    `folder` may hold the model of an earlier run of this search, whose networks are used again.
    So are those of `earlier`, the winner of an earlier stage.
    """
    if task.settings.neural_epochs == 0:
        return best, 0
    members = _planned(task, space.evaluator)
    if not members:
        log.info("No network fits in the size cap.")
        return best, task.settings.neural_epochs or 0
    trained = _held_by(_stored_model(folder), members) | _held_by(earlier, members)
    fresh = _train([member for member in members if member not in trained], space, task.jobs, stop)
    trained = {m: n for m in members if (n := trained.get(m) or fresh.get(m))} or fresh
    if not trained:
        return best, 0
    for member, network in trained.items():
        space.evaluator.counts.adopt(member, network)
    thread_map(lambda member: member.scorer(space.evaluator.queries), trained, task.jobs)
    with stop.deferred():
        chosen = _choose(space, best, list(trained))
    kept = sum(member_of(genes)[0] in trained for genes in chosen.genome)
    figures = kept, len(trained), best.outcome.dev_ppl, chosen.outcome.dev_ppl
    log.info("%d of %d networks joined. Cross-validated dev went from %.2f to %.2f.", *figures)
    return chosen, next(iter(trained)).settings.epochs


def adopt_networks(earlier: Model, space: FullSpace) -> None:
    """A network learns from the training text alone, so a later stage would train the same one."""
    members = [part for part in earlier.spec.components if isinstance(part, Recurrent)]
    for member, network in _held_by(earlier, members).items():
        space.evaluator.counts.adopt(member, network)


def _planned(task: Task, evaluator: DevEvaluator) -> list[Recurrent]:
    """The plan follows from the size of the text, and never from the machine."""
    supplied, text = factor_pool.supplied_factors(task), evaluator.counts.events
    offered = {recipe.name for recipe in factor_pool.recipes(task)}
    tags = [factor for factor in supplied if factor != WORD]
    in_documents = factor_pool.uses_documents(task)
    caches = in_documents or factor_pool.uses(task, factor_pool.SENTENCE)
    members = []
    for number, derived in enumerate(_DERIVED):
        named = (*(f"usual.{tag}" for tag in tags), *derived)
        settings = NetworkSettings.for_text(
            len(text),
            epochs=task.settings.neural_epochs,
            context=_CONTEXT if in_documents else 0,
            cache=_CACHE if caches else 0,
            seed=(len(_DERIVED) * task.settings.seed + number) % 2**63,
        )
        members.append(Recurrent((WORD, *tags, *(f for f in named if f in offered)), settings))
    cap = task.settings.max_size
    return [member for member in members if not cap or _megabytes(member, evaluator) < cap]


def _megabytes(member: Recurrent, evaluator: DevEvaluator) -> float:
    """Its weights, of two bytes each, and the values of its factors."""
    weights = member.settings.parameters(
        map(evaluator.counts.events.sizes.__getitem__, member.inputs)
    )
    return 2 * weights / 1e6 + evaluator.megabytes(Table((Parent(f, 1),)) for f in member.inputs)


def _stored_model(folder: Path | None) -> Model | None:
    with suppress(ModelError):
        if folder and isinstance(model := load(folder / MODEL), Model):
            return model
    return None


def _held_by(model: Model | None, members: Sequence[Recurrent]) -> dict[Recurrent, Learnt]:
    """Those of the networks that the model has."""
    return {m: learnt for m in members if model and (learnt := model.counts.learnt(m))}


def _train(
    members: Sequence[Recurrent], space: FullSpace, jobs: int | None, stop: Stop
) -> dict[Recurrent, Learnt]:
    """The networks advance together, so after a stop one number of epochs repeats them all."""
    if not members or stop.due:
        return {}
    text, epochs, done = space.evaluator.counts.events, members[0].settings.epochs, 0.0
    figures = len(members), members[0].settings.size, epochs
    log.info("Training %d networks of %d units for %g epochs.", *figures)
    trainings = [member.training(text) for member in members]
    stride, noticed = max(0.001, _ROUND_TOKENS / len(text)), time.monotonic()
    while done < epochs and not (done and stop.due):
        done = min(round(done + stride, 3), epochs)
        _advance(trainings, done, jobs)
        if time.monotonic() - noticed > _SECONDS_BETWEEN_NOTICES:
            log.info("Networks: epoch %.1f of %g.", done, epochs)
            noticed = time.monotonic()
    networks = [training.result() for training in trainings]
    return {replace(m, settings=n.settings): n for m, n in zip(members, networks, strict=True)}


def _advance(trainings: Sequence["Training"], epochs: float, jobs: int | None) -> None:
    thread_map(lambda training: training.go_on_alone_to(epochs), trainings, jobs)


def _choose(space: FullSpace, best: Candidate, networks: Sequence[Recurrent]) -> Candidate:
    """Add the networks, then drop members for as long as that gives a fitter mixture."""
    present = set(map(member_of, best.genome))
    offered = tuple(new_genes((x,)) for x in networks if (x,) not in present)
    current = _fittest(space, [best.genome + offered])
    if current is None:  # over the size cap, so build up from a network
        current = _fittest(space, [(genes,) for genes in offered]) or best
        pool = best.genome + offered
        while larger := _fitter(space, current, _one_more(current.genome, pool)):
            current = larger
    while smaller := _fitter(space, current, _one_fewer(current.genome)):
        current = smaller
    return min(best, current, key=lambda candidate: candidate.outcome.fitness)


def _one_more(genome: MixtureGenome, pool: MixtureGenome) -> list[MixtureGenome]:
    present = set(map(member_of, genome))
    return [(*genome, genes) for genes in pool if member_of(genes) not in present]


def _one_fewer(genome: MixtureGenome) -> list[MixtureGenome]:
    return [genome[:i] + genome[i + 1 :] for i in range(len(genome)) if len(genome) > 1]


def _fitter(space: FullSpace, than: Candidate, genomes: list[MixtureGenome]) -> Candidate | None:
    found = _fittest(space, genomes)
    return found if found and found.outcome.fitness < than.outcome.fitness else None


def _fittest(space: FullSpace, genomes: list[MixtureGenome]) -> Candidate | None:
    scored = [
        Candidate(space.adopt(genome, outcome), outcome)
        for genome in genomes
        if (outcome := space.evaluate(genome))
    ]
    return min(scored, key=lambda candidate: candidate.outcome.fitness, default=None)
