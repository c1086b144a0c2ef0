"""The srilm space's first population, operators and tuning."""

import random
from dataclasses import replace

import numpy as np
import pytest
from generate import tagged_corpus

import flmopt
from flmopt.evolution.settings import SearchSettings, Task
from flmopt.evolution.srilm_plan import Plan
from flmopt.evolution.srilm_space import SrilmSpace
from flmopt.evolution.stop import Stop
from flmopt.lm.backoff.weights import tuned_weights

FORK = """1
W : 2 W(-2) P(-1) c l 4
W2,P1 W2,P1 wbdiscount gtmin 1 interpolate combine mean
P1 P1 wbdiscount gtmin 1 interpolate
W2 W2 wbdiscount gtmin 1 interpolate
0 0 wbdiscount gtmin 1 interpolate
"""


def space_with(splits, starts=(), **settings):
    task = Task(*splits[:2], None, list(starts), SearchSettings(space="srilm", **settings))
    return SrilmSpace(task, Stop())


def weighted(spec, share):
    top = spec.nodes[0]._replace(combine="wmean", weights=((2, share), (1, 1 - share)))
    return replace(spec, nodes=(top, *spec.nodes[1:]))


def test_tuning_finds_the_weight_that_a_grid_finds(splits, write):
    spec = flmopt.read_spec(write(FORK))
    evaluator = space_with(splits).evaluator
    tuned = tuned_weights(spec, evaluator.queries)[3]
    grid = np.arange(1, 100) / 100
    best = min(grid, key=lambda share: evaluator.perplexity(weighted(spec, float(share))))
    assert sum(tuned.values()) == pytest.approx(1)
    assert tuned[2] == pytest.approx(best, abs=0.03)
    assert abs(best - 0.5) > 0.1


def test_an_adopted_graph_has_its_outcome_and_its_key(splits):
    space, tuned = space_with(splits, population=40), 0
    random.seed(0)
    for genome in space.initial():
        if outcome := space.evaluate(genome):
            adopted = space.adopt(genome, outcome)
            assert space.evaluate(adopted) == outcome._replace(tuned=b"")
            assert space.key(adopted) == space.key(genome)
            assert outcome.dev_ppl <= space.evaluator.perplexity(genome)
            tuned += bool(outcome.tuned)
    assert tuned >= 5


def test_starts_that_differ_only_in_weights_are_both_scored_as_given(splits, write):
    starts = [weighted(flmopt.read_spec(write(FORK)), share) for share in (0.1, 0.9)]
    found = flmopt.search(*splits, space="srilm", starts=starts, generations=0)
    assert list(found.history["dev_ppl"][:2]) == flmopt.score_specs(starts, *splits[:2])


def test_every_graph_keeps_to_the_named_discounts_and_cutoff(splits):
    space = space_with(splits, discounts=("wbdiscount", "cdiscount 0.6"), max_cutoff=1, linear=True)
    random.seed(0)
    pool = space.initial()
    for _ in range(300):
        pool.append(space.mutate(random.choice(pool)))
    nodes = [node for spec in pool for node in spec.nodes]
    assert {(x.discount, x.constant) for x in nodes} == {("wbdiscount", 0), ("cdiscount", 0.6)}
    assert {(node.gtmin, node.is_linear) for node in nodes} == {(1, True)}


def test_a_plan_keeps_its_genes_under_another_header(splits):
    random.seed(0)
    for spec in space_with(splits).initial():
        plan = Plan.of(spec)
        moved = plan.under((flmopt.Parent("W", 9), *plan.header[::-1]))
        assert moved.under(plan.header) == plan


def test_a_space_of_fewer_factors_shares_an_evaluator(splits):
    task = Task(*splits[:2], None, [], SearchSettings(("P", "W"), space="srilm"))
    own, shared = (SrilmSpace(task, Stop(), x) for x in (None, space_with(splits).evaluator))
    for spec in own.essential():
        assert shared.evaluate(spec).dev_ppl == own.evaluate(spec).dev_ppl


def test_the_quick_budget_is_a_part_of_the_whole():
    for sentences in (10, 1000):
        space = space_with([tagged_corpus(0, 300), tagged_corpus(1, sentences)])
        assert 1 <= space.quick_generations <= space.generations // 3
