"""A user's own factor, given as a function of the word."""

import pickle
import random
from dataclasses import replace

import numpy as np
import pytest

import flmopt
from flmopt import CorpusError, ModelError, SearchError

OWN = {"LEN": len}
NEW = ["abab zzz cd cdc", "yyyy ab", "zzz"]


def sentences(seed, count):
    """The length of a word says which words may follow it, and most words are rare."""
    generator, lines = random.Random(seed), []
    for _ in range(count):
        words = []
        for _ in range(3):
            size = generator.randint(3, 7)
            words += "".join(generator.choices("abcd", k=size)), f"{size}" + "x" * 8
        lines.append(" ".join(words))
    return lines


TRAIN, DEV, TEST = sentences(0, 300), sentences(1, 60), sentences(2, 60)
BIGRAM = flmopt.ngram(2)
SPEC = replace(BIGRAM, parents=(flmopt.Parent("LEN", 1),))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own") / "run"
    options = {"output": folder, "generations": 0, "jobs": 1, "factors": "W", "order": 2}
    return flmopt.search(TRAIN, DEV, TEST, word_factors=OWN, **options), folder, options


def tagged(lines):
    return [[{"W": x, "LEN": str(len(x))} for x in line.split()] for line in lines]


def stepped(model, lines):
    state, logprobs = model.start(), []
    for line in lines:
        for word in [*line, "</s>"]:
            logprob, state = model.advance(state, word)
            logprobs.append(logprob)
    return logprobs


def test_the_search_uses_it_and_it_applies_to_new_text(run):
    result, *_ = run
    assert result.model.perplexity(TEST) < 0.8 * result.baseline.perplexity(TEST)
    assert result.model.perplexity(TEST) == result.summary["best"]["test_ppl"]
    assert result.graph.perplexity(TEST) < 0.8 * result.baseline.perplexity(TEST)
    assert result.model.score("zzz qqqq").to_frame()["LEN"].tolist()[:2] == ["3", "4"]


def test_the_report_says_where_its_values_come_from(run):
    page = (run[1] / "report.html").read_text("utf-8")
    assert "LEN were computed from the word" in page
    assert "s tagger" not in page


def test_a_saved_model_has_the_values_and_takes_the_function_again(run, caplog):
    result, folder, _ = run
    bare = flmopt.load(folder)
    assert "values of LEN" in caplog.text
    assert "has no value" in bare._repr_html_()
    assert bare.perplexity(TRAIN) == result.model.perplexity(TRAIN)
    assert bare.perplexity(TEST) > result.model.perplexity(TEST)
    again = flmopt.load(folder, word_factors={**OWN, "UNUSED": str})
    assert pickle.loads(pickle.dumps(again)).perplexity(TEST) == result.model.perplexity(TEST)
    with pytest.raises(ModelError, match="was trained with"):
        bare.with_word_factors({"LEN": lambda word: len(word) + 1})
    with pytest.raises(ModelError, match="has the factor LEN"):
        bare.with_word_factors({"LENGTH": len})


@pytest.mark.parametrize("unk", [False, True])
def test_steps_agree_with_bulk_scores(run, unk, tmp_path):
    spec = replace(SPEC, rules=replace(SPEC.rules, unk=unk))
    trained = flmopt.train(spec, [*TRAIN, "<unk> a"], word_factors=OWN)
    trained.save(tmp_path / "model.npz")
    plain = [line.split() for line in (*NEW, *TEST[:5])]
    factored = [[f"W-{word}:P-x" for word in words] for words in plain]
    for model in (trained, flmopt.load(tmp_path / "model.npz"), run[0].model, flmopt.load(run[1])):
        for text in (plain, factored):
            np.testing.assert_allclose(stepped(model, text), model.score(text).logprobs, rtol=1e-5)
        assert model.distribution(["zzz"]).sum() == pytest.approx(1)


def test_it_equals_a_column_of_the_same_values():
    expected = flmopt.train(SPEC, tagged(TRAIN)).perplexity(tagged(TEST))
    assert flmopt.train(SPEC, TRAIN, word_factors=OWN).perplexity(TEST) == expected


def test_resuming_needs_the_same_function(run):
    result, _, options = run
    known = set(result.model.vocabulary)
    for changed in ({}, {"LEN": str.isalpha}, {"LEN": lambda x: len(x) if x in known else 0}):
        with pytest.raises(SearchError, match="cannot resume"):
            flmopt.search(TRAIN, DEV, TEST, word_factors=changed, resume=True, **options)
    same = {"LEN": lambda word: str(len(word))}
    resumed = flmopt.search(TRAIN, DEV, TEST, word_factors=same, resume=True, **options)
    assert resumed.summary["best"]["test_ppl"] == result.summary["best"]["test_ppl"]


def test_retraining_needs_the_function(run):
    result, folder, _ = run
    with pytest.raises(ModelError, match="word_factors"):
        flmopt.retrain(folder, TRAIN)
    again = flmopt.retrain(folder, TRAIN, word_factors=OWN)
    assert again.perplexity(TEST) == pytest.approx(result.model.perplexity(TEST))


def test_it_survives_interpolation_and_export(tmp_path):
    ours, plain = flmopt.train(SPEC, TRAIN, word_factors=OWN), flmopt.train(BIGRAM, TRAIN)
    mixed = flmopt.interpolate_models([plain, ours], weights=[1, 1])
    mean = (10 ** ours.score(TEST).logprobs + 10 ** plain.score(TEST).logprobs) / 2
    mixed.save(tmp_path / "mixed.npz")
    for model in (mixed, flmopt.load(tmp_path / "mixed.npz", word_factors=OWN)):
        np.testing.assert_allclose(10 ** model.score(TEST).logprobs, mean, rtol=1e-5)
    flmopt.write_arpa(ours, tmp_path / "own.arpa", 2)
    flmopt.write_arpa(flmopt.train(SPEC, tagged(TRAIN)), tmp_path / "column.arpa", 2)
    assert (tmp_path / "own.arpa").read_bytes() == (tmp_path / "column.arpa").read_bytes()


def test_it_keeps_to_a_size_cap_with_extra_text():
    options = {"generations": 0, "jobs": 1, "factors": "W", "order": 2, "space": "full"}
    extra = sentences(3, 100)
    found = flmopt.search(TRAIN, DEV, word_factors=OWN, extra_text=extra, max_size=0.012, **options)
    assert "LEN" in found.model.spec.factors
    assert found.model.megabytes <= 0.012


def test_rescoring_gives_unseen_words_their_values():
    guesses = [flmopt.Hypothesis(["zzzz", f"{size}xxxxxxxx"]) for size in range(3, 8)]
    model, nbest = flmopt.train(SPEC, TRAIN, word_factors=OWN), flmopt.Nbest({"u": guesses})
    assert flmopt.Rescorer(model, nbest).best(flmopt.Weights()) == {"u": ["zzzz", "4xxxxxxxx"]}


def test_a_mixture_with_a_network_keeps_it():
    pytest.importorskip("torch")
    counted = flmopt.train(SPEC, TRAIN, word_factors=OWN)
    network = flmopt.train_network(TRAIN, DEV, like=counted, factors="W", epochs=1, size=8)
    mixed = flmopt.interpolate(network, counted, DEV)
    assert mixed.perplexity(DEV) <= 1.01 * counted.perplexity(DEV)


def test_the_study_has_its_row():
    options = {"evaluations": 8, "seeds": 1, "default_search": False, "jobs": 1}
    study = flmopt.ablate(TRAIN, DEV, TEST, factors="W", word_factors=OWN, **options)
    rows = {row.name: row.test.ppl for row in study.rows}
    assert rows["Words + LEN"] < 0.8 * rows["Words"]
    assert "Words + LEN" in study._repr_html_()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"LEN": {}.__getitem__}, "failed on the word"),
        ({"LEN": lambda word: 0.5}, "gave float 0.5"),
        ({"LEN": list}, "gave list"),
        ({"LEN": lambda word: "</s>"}, "Return a label"),
        ({"W": len}, "already"),
        ({"classes": len}, "cannot name"),
        ({"A.b": len}, "cannot name"),
    ],
)
def test_a_faulty_function_or_name_is_refused(given, message):
    with pytest.raises(CorpusError, match=message):
        flmopt.search(TRAIN, DEV, word_factors=given)
