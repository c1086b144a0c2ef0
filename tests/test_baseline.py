"""The baseline has the search's order, and the winner is never worse than it on dev."""

import random

import pytest

import flmopt
from flmopt.evolution import clock


@pytest.fixture(scope="module")
def letters():
    """Train and dev of long words over three letters, which only a high order predicts."""
    rng = random.Random(0)
    words = ["".join(rng.choices("abc", k=14)) for _ in range(12)]
    return [
        flmopt.make_corpus([list("".join(rng.choices(words, k=5))) for _ in range(size)])
        for size in (150, 30)
    ]


def kneser_ney(texts, *orders):
    return min(flmopt.score_specs(map(flmopt.ngram, orders), *texts))


@pytest.mark.parametrize("options", [{}, {"single_graph": True}, {"space": "srilm"}])
def test_a_high_order_is_the_baselines_too(letters, options):
    found = flmopt.search(*letters, order=12, generations=0, **options).summary
    best, baseline = found["best"], found["baseline"]
    assert baseline["order"] > 5
    assert baseline["dev_ppl"] == pytest.approx(kneser_ney(letters, *range(2, 13)))
    assert best["dev_ppl"] <= baseline["dev_ppl"]
    if figures := best["cross_validated"]:
        assert figures["dev_ppl"] <= figures["baseline_dev_ppl"]
        assert figures["baseline_dev_ppl"] == pytest.approx(baseline["dev_ppl"])


@pytest.mark.parametrize("order", [1, 2])
def test_a_low_order_is_the_baselines_too(letters, order):
    found = flmopt.search(*letters, order=order, generations=0).summary
    assert found["baseline"]["order"] == order
    assert found["best"]["dev_ppl"] <= found["baseline"]["dev_ppl"]


def test_a_short_time_ends_with_the_baseline_which_srilm_can_train(
    letters, tmp_path, monkeypatch, cli
):
    monkeypatch.setattr(clock, "_LEAST_FIRST_SECONDS", 0)
    found = flmopt.search(*letters, space="srilm", time=1e-6, output=tmp_path / "run")
    best = found.summary["best"]
    assert best["from_baseline"]
    assert best["dev_ppl"] == found.summary["baseline"]["dev_ppl"]
    flmopt.write_corpus(letters[0], tmp_path / "train.txt")
    files = tmp_path / "run/best.flm", tmp_path / "train.txt", "-o", tmp_path / "m.npz"
    assert "-no-virtual-begin-sentence" in files[0].read_text()
    cli("train", *files, "--no-virtual-begin-sentence")
    assert flmopt.load(files[-1]).perplexity(letters[1]) == pytest.approx(best["dev_ppl"])


def test_a_start_of_a_high_order_raises_the_baselines(letters):
    found = flmopt.search(*letters, starts=[flmopt.ngram(9)], generations=0).summary
    assert found["baseline"]["dev_ppl"] == pytest.approx(kneser_ney(letters, *range(2, 10)))
    assert found["best"]["dev_ppl"] <= found["baseline"]["dev_ppl"]


@pytest.mark.parametrize("space", ["full", "srilm"])
def test_the_users_limits_come_before_the_baseline(letters, splits, space):
    options = {"space": space, "generations": 0, "population": 2}
    capped = flmopt.search(*letters, order=12, max_size=0.006, **options).summary
    assert capped["best"]["megabytes"] <= 0.006
    assert capped["baseline"]["dev_ppl"] < capped["best"]["dev_ppl"] < kneser_ney(letters, 3)
    tags_only = flmopt.search(*splits, factors="L", **options).model.spec
    assert {parent.factor for table in tags_only.tables for parent in table.parents} <= {"L"}
