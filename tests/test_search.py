import json
import random
from dataclasses import replace

import pytest
from generate import TRIGRAM, tagged_corpus

import flmopt
from flmopt.evolution import clock
from flmopt.evolution.pieces import Pieces
from flmopt.evolution.settings import SearchSettings, Task
from flmopt.evolution.space import Outcome
from flmopt.evolution.srilm_plan import MAX_NODES
from flmopt.evolution.workers import space_of
from flmopt.model.specs import spec_from_json, spec_to_json

SMALL = {"generations": 4, "population": 12}


@pytest.fixture(scope="module", params=["full", "srilm"])
def space(request):
    return request.param


@pytest.fixture(scope="module")
def result(splits, space):
    return flmopt.search(*splits, space=space, jobs=1, **SMALL)


def assert_same(first, second):
    assert first.model.spec == second.model.spec
    assert first.history.equals(second.history)


def test_the_winner_beats_the_baseline_and_is_the_saved_model(result, splits, tmp_path):
    best, baseline = result.summary["best"], result.summary["baseline"]
    assert best["test_ppl"] < 0.95 * baseline["test_ppl"]
    assert best["test_signature"]["vocabulary"] == baseline["test_signature"]["vocabulary"]
    result.write(tmp_path)
    assert flmopt.load(tmp_path / "model.npz").perplexity(splits[1]) == best["dev_ppl"]
    assert flmopt.load(tmp_path / "baseline.npz").perplexity(splits[2]) == baseline["test_ppl"]
    specs = [flmopt.read_spec(path) for path in tmp_path.glob("best.*")]
    assert flmopt.score_specs(specs, *splits[:2]) == pytest.approx([best["dev_ppl"]] * len(specs))


def test_no_model_is_scored_twice_and_the_best_is_kept(result, space):
    history = result.history
    assert history["model"].is_unique
    assert len(history) == result.summary["evaluations"]
    fittest = history.loc[history["fitness"].idxmin()]
    assert fittest["megabytes"] == result.summary["best"]["megabytes"]
    if space == "srilm":
        assert fittest["dev_ppl"] == pytest.approx(result.summary["best"]["dev_ppl"], rel=1e-12)
        assert result.model.fallbacks == []


@pytest.mark.parametrize("change", [{"jobs": 3}, {"memory": 2}])
def test_jobs_and_memory_change_nothing(result, splits, space, change):
    assert_same(result, flmopt.search(*splits, space=space, **SMALL, **change))


def test_the_test_text_changes_nothing(result, splits, space):
    other = flmopt.search(*splits[:2], tagged_corpus(9, 30, words=200), space=space, **SMALL)
    assert_same(result, other)
    assert other.summary["best"]["test_ppl"] != result.summary["best"]["test_ppl"]


def test_the_seed_matters_and_the_callers_generator_is_left_alone(result, splits, space):
    state = random.getstate()
    assert not flmopt.search(*splits, space=space, seed=1, **SMALL).history.equals(result.history)
    assert random.getstate() == state


def test_the_random_control_starts_from_the_same_population(result, splits, space):
    control = flmopt.search(*splits, space=space, strategy="random", **SMALL).history
    assert control.query("generation == 0").equals(result.history.query("generation == 0"))
    assert not control.equals(result.history)


def test_a_timed_run_records_the_generations_that_repeat_it(splits, space):
    timed = flmopt.search(*splits, space=space, time=0.3, population=12)
    assert_same(timed, flmopt.search(*splits, **timed.summary["settings"]))


def test_a_time_too_short_for_the_text_narrows_the_search(splits, space, tmp_path, monkeypatch):
    monkeypatch.setattr(clock, "_LEAST_FIRST_SECONDS", 0)
    timed = flmopt.search(*splits, space=space, time=1e-6, output=tmp_path)
    settings = timed.summary["settings"]
    assert len(timed.history) == settings["first_models"] == 1
    assert timed.history["nodes"][0] == 3  # the trigram
    assert not timed.task.derived or "classes" not in settings["factors"]
    assert_same(timed, flmopt.search(*splits, **settings))
    longer = flmopt.search(*splits, space=space, generations=1, output=tmp_path, resume=True)
    assert_same(longer, flmopt.search(*splits, **settings | {"generations": 1}))


@pytest.mark.parametrize("limit", [{"single_graph": True}, {"max_size": 0.08}])
def test_the_random_control_scores_as_many_models(splits, limit):
    options = {"generations": 5, "population": 12, **limit}
    genetic, control = (flmopt.search(*splits, strategy=s, **options) for s in ("ga", "random"))
    assert len(control.history) == len(genetic.history) > 5 * 12


def test_parameters_tuned_on_dev_do_not_enter_the_cross_validation(splits):
    tuned = flmopt.search(*splits, **SMALL).model.spec
    defaults = [value for prior in tuned.priors for value in prior.mean]
    first, second = (
        flmopt.search(*splits, starts=[spec], generations=0, first_models=2).history
        for spec in (tuned, replace(tuned, parameters=tuple(defaults)))
    )
    assert first.equals(second)


def test_named_factors_and_the_order_are_limits(splits, space):
    spec = flmopt.search(*splits, space=space, factors="W,L", order=2, **SMALL).model.spec
    parents = {parent for table in spec.tables for parent in table.pattern}
    assert {factor.removeprefix("usual.") for factor, _ in parents} <= {"W", "L"}
    assert max(lag for _, lag in parents) == 1
    assert space == "srilm" or not spec.caches


def test_a_size_cap_holds(result, splits, space):
    cap = result.summary["best"]["megabytes"] * 0.8
    capped = flmopt.search(*splits, space=space, max_size=cap, **SMALL)
    assert capped.history["megabytes"].max() <= cap
    with pytest.raises(flmopt.SearchError, match="size cap"):
        flmopt.search(*splits, space=space, max_size=1e-6, **SMALL)


def test_a_fixed_vocabulary_serves_winner_and_baseline(splits, space):
    words = [*splits[0].columns["W"].values[:100], "new"]
    found = flmopt.search(*splits, space=space, vocabulary=words, **SMALL)
    assert found.model.vocabulary == found.baseline.vocabulary == ("</s>", *sorted(words))
    assert found.model.distribution(["w1a"]).sum() == pytest.approx(1)


def test_a_search_starts_from_the_users_spec(result, splits, space):
    again = flmopt.search(*splits, space=space, starts=[result.model.spec], generations=0, seed=5)
    assert again.history["nodes"][0] == result.summary["best"]["nodes"]
    assert again.history["dev_ppl"][0] < 1.02 * result.history["dev_ppl"].min()


def test_single_graph_is_one_backoff_graph(splits, write):
    start = flmopt.read_spec(write(TRIGRAM))
    spec = flmopt.search(*splits, single_graph=True, starts=[start], **SMALL).model.spec
    assert [type(part).__name__ for part in spec.parts] == ["Graph"]
    assert not spec.caches


def test_a_space_with_few_models_ends_early(splits, space):
    found = flmopt.search(*splits, space=space, factors="W", order=1, generations=10_000)
    assert found.summary["generations"] < 100


def test_operators_always_give_valid_graphs(splits):
    space = space_of(Task(*splits[:2], None, [], SearchSettings(space="srilm", order=10)))
    random.seed(0)
    pool, pieces = space.initial(), Pieces()
    for _ in range(1500):
        first, second = random.sample(pool, 2)
        child = space.mutate(first) if random.random() < 0.7 else space.mate(first, second)
        child = space.adopt(child, Outcome(1, 1, 1, 1))
        assert child.graph[0].mask == 0
        assert len(child.graph) == len(child.nodes) <= MAX_NODES
        assert space.from_json(space.to_json(child, pieces, tuned=True), pieces) == child
        assert spec_from_json(json.loads(json.dumps(spec_to_json(child)))).tables == child.tables
        pool[random.randrange(len(pool))] = child


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"factors": "W,POS"}, "no factor 'POS' in this corpus .it has W, L, P"),
        ({"order": 0}, "order"),
        ({"space": "all"}, "space"),
        ({"jobs": 0}, "above 0"),
        ({"resume": True}, "folder"),
        ({"vocabulary": ["x"]}, "100.0% of its words are outside the vocabulary"),
    ],
)
def test_bad_settings(splits, options, message):
    with pytest.raises(flmopt.FlmoptError, match=message):
        flmopt.search(*splits, **options)


def test_a_start_may_not_see_the_target(splits, write):
    spec = flmopt.read_spec(write(TRIGRAM.replace("W(-2)", "P(0)").replace("W2", "P0")))
    with pytest.raises(flmopt.SearchError, match="earlier tokens only"):
        flmopt.search(*splits, starts=[spec])


def test_with_unk_every_unknown_word_is_scored_as_the_word_unk(space, tmp_path):
    def hide(word):
        return "<unk>" if word[1:-1] in ("7", "20") else word

    train, dev = (tagged_corpus(seed, 200).mapped("W", hide) for seed in (0, 1))
    found = flmopt.search(train, dev, space=space, unk=True, generations=0, output=tmp_path)
    assert found.summary["best"]["dev_oovs"] == found.summary["baseline"]["dev_oovs"] == 0
    model = flmopt.load(tmp_path / "model.npz")
    assert model.distribution(["new"]).sum() == pytest.approx(1)
    new, unk = (
        flmopt.make_corpus([[{"W": word, "P": "N", "L": "E"}] * 3]) for word in ("new", "<unk>")
    )
    assert model.perplexity(new) == model.perplexity(unk)
