"""Fitting a search's derived factors, on all the training text and without its fold."""

import logging
from collections.abc import Callable
from dataclasses import replace

from flmopt.corpus.corpus import ALL
from flmopt.evolution import factor_pool
from flmopt.evolution.held_out import fold_of
from flmopt.evolution.journal import Journal
from flmopt.evolution.run import Budget
from flmopt.evolution.settings import Task
from flmopt.evolution.stop import Stop, Stopped
from flmopt.factors.derived import fit_recipes

_CLASS_SECONDS_PER_WORD = 4e-6  # of training text, to induce all sizes and make some use of them

log = logging.getLogger("flmopt")


def with_derived_factors(task: Task, budget: Budget, journal: Journal | None, stop: Stop) -> Task:
    """The task with its fold too. A new search goes without classes if it has no time for them."""
    is_new, task = journal is None or not len(journal), replace(task, fold=fold_of(task))
    if factor_pool.uses(task, factor_pool.CLASSES):
        words = task.others.get(ALL, task.train).words + (task.fold.rest.words if task.fold else 0)
        if is_new and _CLASS_SECONDS_PER_WORD * words > budget.first_seconds:
            log.info("The time is too short to induce word classes.")
            task = factor_pool.without_classes(task)
        else:
            log.info("Inducing word classes.")
    try:
        return _fitted(task, stop.check)
    except Stopped:
        if not is_new:
            raise KeyboardInterrupt from None  # the journal's models need all their factors
        return _fitted(factor_pool.without_classes(task), lambda: None)


def _fitted(task: Task, check: Callable[[], None]) -> Task:
    """The factors of an earlier stage are not fitted again."""
    wanted, fitted = factor_pool.recipes(task), {factor.recipe: factor for factor in task.derived}
    new = [recipe for recipe in wanted if recipe not in fitted]
    fitted |= zip(new, fit_recipes(new, task.train, task.jobs, check, task.others), strict=True)
    if fold := task.fold:
        fold = fold._replace(derived=fit_recipes(wanted, fold.rest, task.jobs, check))
    return replace(task, derived=[fitted[recipe] for recipe in wanted], fold=fold)
