"""Test perplexity against the number of evaluations, for the genetic search and random search.

Both strategies have the same first population. Each figure is the median of three seeds. Give any
of `all-cs`, `bangor` and `sagt`; all three take about 15 minutes.
"""

import statistics
import sys
from dataclasses import replace

from common import ALL_CS, BANGOR, SAGT, header, read, row

from flmopt.evolution.derived_factors import with_derived_factors
from flmopt.evolution.loop import Evolution
from flmopt.evolution.mixture_evolution import MixtureEvolution
from flmopt.evolution.run import Budget
from flmopt.evolution.settings import SearchSettings, Task
from flmopt.evolution.stop import Stop
from flmopt.evolution.workers import space_of, workers

CORPORA = {"all-cs": ALL_CS, "bangor": BANGOR, "sagt": SAGT}
CAPS = {"all-cs": (3, 8), "bangor": (3, 8), "sagt": (0.25, 3, 8)}  # SAGT's winner has under 1 MB
SRILM_STOPS, CAPPED_STOPS = (0, 500, 2000), (0, 150, 500)  # evaluations; 0 is the first population


def curve(task, space, test, stops):
    """The test perplexity of the fittest model, once each number of evaluations is reached."""
    algorithm = MixtureEvolution if task.settings.space == "full" else Evolution
    evolution, figures = algorithm(space, task.settings), []
    with workers(task, space, None, Stop()) as pool:
        evolution.step(pool.score)
        for stop in stops:
            while len(evolution.history) < stop and evolution.step(pool.score):
                pass
            figures.append(space.finish(evolution.parents[0].genome).perplexity(test))
    return figures


def medians(task, test, stops, **limits):
    task = replace(task, settings=SearchSettings(**limits))
    task = with_derived_factors(task, Budget(0, None), None, Stop())
    for strategy in ("ga", "random"):
        curves = []
        for seed in range(3):
            own = replace(task, settings=replace(task.settings, strategy=strategy, seed=seed))
            curves.append(curve(own, space_of(own), test, stops))
        yield [statistics.median(figures) for figures in zip(*curves, strict=True)]


if __name__ == "__main__":
    header("Corpus", "Space", "Evaluations", "Genetic", "Random", "Genetic against random")
    for name in sys.argv[1:] or CORPORA:
        train, dev, test = read(CORPORA[name])
        task = Task(train, dev, None, [], SearchSettings())
        cases = {"srilm": (SRILM_STOPS, {"space": "srilm"})}
        cases |= {f"{mb:g} MB": (CAPPED_STOPS, {"max_size": mb}) for mb in CAPS[name]}
        for label, (stops, limits) in cases.items():
            genetic, control = medians(task, test, stops, **limits)
            counts = " / ".join(f"{stop:,}" if stop else "first" for stop in stops)
            curves = (" / ".join(f"{ppl:.1f}" for ppl in own) for own in (genetic, control))
            row(name, label, counts, *curves, f"{genetic[-1] / control[-1] - 1:+.1%}")
