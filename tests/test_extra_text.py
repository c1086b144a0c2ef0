"""Counting extra text in a search, and interpolating trained models."""

import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from generate import tagged_corpus
from stepping import assert_steps_as_it_scores
from test_tuned import KINDS, mixture

import flmopt
from flmopt.corpus.extra import most_similar
from flmopt.lm.components.product import Product
from flmopt.lm.marks import text_mark
from flmopt.lm.mixer import Mixer
from flmopt.model.extra_text import counted_texts

STORED = Path(__file__).parent / "stored"
SMALL = {"generations": 2, "population": 6}


def words_of(corpus):
    return flmopt.make_corpus(corpus.sentences())


def shuffled(corpus):
    rng, words = random.Random(0), [word for sentence in corpus.sentences() for word in sentence]
    return flmopt.make_corpus(rng.sample(words, len(sentence)) for sentence in corpus)


@pytest.fixture(scope="module")
def texts():
    """Little training text, and ten times as much of the same kind without tags."""
    train, dev, test = (
        tagged_corpus(seed, size, words=30) for seed, size in enumerate((80, 80, 40))
    )
    return train, dev, test, words_of(tagged_corpus(3, 800, words=30))


@pytest.fixture(scope="module")
def run(texts, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return flmopt.search(*texts[:3], extra_text=[texts[3]], output=folder, **SMALL), folder


@pytest.mark.parametrize("kind", ["graph", "product"])
def test_a_component_that_counts_a_text_equals_one_trained_on_it(kind, splits):
    train, extra = splits[:2]
    spec = mixture(KINDS[kind], Mixer())
    vocabulary = sorted({*train.columns["W"].values, *extra.columns["W"].values})
    spec = replace(spec, recipes=tuple(replace(recipe, text="extra.1") for recipe in spec.recipes))
    counting = replace(spec, members=((spec.parts[0].counting("extra.1"),),))
    found = flmopt.train(counting, train, vocabulary, [extra]).score(splits[2]).logprobs
    expected = flmopt.train(mixture(KINDS[kind], Mixer()), extra, vocabulary).score(splits[2])
    np.testing.assert_allclose(found, expected.logprobs, rtol=1e-9)


def test_a_child_of_another_text_on_paper(tmp_path):
    # After b, the extra text has one a. It keeps 0.3 of 4, and the training unigram gets the rest.
    product = Product("W", None, ((text_mark("extra.1"), flmopt.Parent("W", 1)),))
    flmopt.write_spec(
        flmopt.Mixture(((product,),), Mixer(), (), (1, 1, 0, 0, 0, 0, 0, 0)), tmp_path / "s.json"
    )
    train, extra = flmopt.make_corpus(["a b", "a a"]), flmopt.make_corpus(["b a"])
    model = flmopt.train(flmopt.read_spec(tmp_path / "s.json"), train, extra_text=[extra])
    unigram = np.array([2.1, 2.1, 1.1]) / 5.3
    assert model.distribution(["b"]) == pytest.approx(([0, 0.3, 0] + 3.7 * unigram) / 4)


def test_extra_text_helps_the_winner_and_the_baseline(run, texts):
    summary, without = run[0].summary, flmopt.search(*texts[:3], **SMALL).summary
    assert summary["best"]["dev_ppl_without_extra_text"] == without["best"]["dev_ppl"]
    assert summary["best"]["test_ppl"] < without["best"]["test_ppl"]
    assert summary["kneser_ney"]["test_ppl"] == without["baseline"]["test_ppl"]
    assert summary["baseline"]["test_ppl"] < 0.95 * without["baseline"]["test_ppl"]
    assert summary["best"]["test_oovs"] == without["best"]["test_oovs"]


def test_useless_extra_text_never_makes_dev_worse(texts):
    found = flmopt.search(*texts[:2], extra_text=[shuffled(texts[3])], **SMALL)
    without = flmopt.search(*texts[:2], **SMALL)
    assert found.summary["best"]["dev_ppl"] <= without.summary["best"]["dev_ppl"]


def test_the_winner_is_a_distribution_that_is_saved_stepped_and_retrained(run, texts):
    (result, folder), (train, _, test, extra) = run, texts
    spec = flmopt.read_spec(folder / "best.json")
    for model in (flmopt.load(folder / "model.npz"), flmopt.train(spec, train, extra_text=[extra])):
        assert model.perplexity(test) == result.summary["best"]["test_ppl"]
        assert model.distribution(["w1b", "never"]).sum() == pytest.approx(1)
    assert_steps_as_it_scores(model, flmopt.make_corpus(list(test)[:2]))
    baseline = flmopt.load(folder / "baseline.npz")
    assert baseline.perplexity(test) == result.summary["baseline"]["test_ppl"]
    with pytest.raises(flmopt.CorpusError, match="--extra-text"):
        flmopt.train(spec, train)


def test_neither_jobs_nor_the_test_text_nor_a_cut_journal_changes_it(run, texts, tmp_path):
    result, folder = run
    other = flmopt.search(*texts[:2], tagged_corpus(9, 9), extra_text=texts[3:], jobs=1, **SMALL)
    assert other.model.spec == result.model.spec
    for journal in folder.glob("journal*"):
        lines = journal.read_bytes().splitlines(keepends=True)
        (tmp_path / journal.name).write_bytes(
            b"".join(lines[: 2 if "extra" in journal.name else 9])
        )
    options = {"output": tmp_path, "resume": True, **SMALL}
    with pytest.raises(flmopt.SearchError, match="extra_text"):
        flmopt.search(*texts[:3], **options)
    resumed = flmopt.search(*texts[:3], extra_text=texts[3:], **options)
    assert resumed.model.spec == result.model.spec
    assert resumed.history.equals(result.history)


def test_extra_text_takes_the_form_and_the_tags_of_the_training_text(texts):
    train = texts[0]
    raw = flmopt.make_corpus(["W1A, w2b. W1C!", "w1b"] * 20)
    prepared = counted_texts(train, [raw], 1000)["extra.1"]
    assert list(prepared.sentences())[:3] == [["w1a", "w2b"], ["w1c"], ["w1b"]]
    assert next(prepared.sentences("P")) == ["N", "V"]
    upper = counted_texts(train.mapped("W", str.upper), [texts[3]], 10**6)["extra.1"]
    assert set(upper.columns["W"].values) == set(map(str.upper, texts[3].columns["W"].values))
    with pytest.raises(flmopt.CorpusError, match="same script"):
        counted_texts(train, [flmopt.make_corpus(["और कुछ"])], 1000)


def test_of_too_much_text_the_sentences_most_like_the_training_text_are_kept(splits):
    like = words_of(tagged_corpus(3, 300))
    rng, words = random.Random(0), like.columns["W"].values  # the same words, but all equally often
    unlike = [rng.choices(words, k=len(sentence)) for sentence in like]
    mixed = flmopt.make_corpus([*unlike, *like.sentences()])
    kept = most_similar(mixed, splits[0], like.words // 2)
    assert 0.95 * like.words // 2 < mixed.lengths[kept].sum() <= like.words // 2
    assert kept[len(like) :].sum() > 4 * kept[: len(like)].sum()
    shares = counted_texts(splits[0], [mixed, flmopt.make_corpus(["w1a w1b"])], 500)
    assert (shares["extra.2"].words, shares["extra.1"].words > 480) == (2, True)


@pytest.fixture(scope="module")
def models(texts, run, tmp_path_factory):
    """Two mixtures whose classes differ, and an ARPA file with other words."""
    path = tmp_path_factory.mktemp("arpa") / "m.arpa"
    flmopt.write_arpa(flmopt.train(flmopt.ngram(3), tagged_corpus(4, 200, words=90)), path)
    spec = mixture(KINDS["mixture with cache"], Mixer())
    return [flmopt.train(spec, texts[0]), flmopt.train(spec, texts[1]), flmopt.load(path)]


def test_an_interpolation_is_the_weighted_mean_over_all_the_words(models, texts, tmp_path):
    flmopt.interpolate_models(models, weights=[5, 3, 2]).save(tmp_path / "m.npz")
    mixed = flmopt.load(tmp_path / "m.npz")
    assert set(mixed.vocabulary) == {word for model in models for word in model.vocabulary}
    known = set(mixed.vocabulary)
    text = flmopt.make_corpus(s for s in texts[2] if {token["W"] for token in s} <= known)
    p = np.nan_to_num([10 ** model.score(text).logprobs for model in models])
    np.testing.assert_allclose(10 ** mixed.score(text).logprobs, [0.5, 0.3, 0.2] @ p, rtol=1e-8)
    assert mixed.distribution(["never", "w1b"]).sum() == pytest.approx(1, abs=1e-4)
    assert_steps_as_it_scores(mixed, flmopt.make_corpus(list(texts[2])[:3]))


def test_dev_gives_the_likeliest_weights(models, texts):
    pair, dev = [models[0], models[2]], texts[2]
    best = flmopt.interpolate_models(pair, dev).perplexity(dev)
    for weight in (0.1, 0.3, 0.5, 0.7, 0.9):
        fixed = flmopt.interpolate_models(pair, weights=[weight, 1 - weight])
        assert best <= fixed.perplexity(dev) + 1e-6


def test_the_command_mixes_a_model_of_raw_text_with_an_arpa_file_that_rescores(
    cli, write, tmp_path
):
    raw, arpa, out = STORED / "raw-model.npz", tmp_path / "m.arpa", tmp_path / "m.npz"
    cli("export", raw, "--arpa", arpa, "--order", 2)
    found = json.loads(
        cli("interpolate", raw, arpa, "--dev", STORED / "raw.txt", "-o", out, "--json")
    )
    assert sum(found["weights"].values()) == pytest.approx(1)
    assert (
        found["dev_ppl"]
        <= flmopt.load(raw).perplexity(flmopt.read_corpus(STORED / "raw.txt")) * 1.001
    )
    assert json.loads(cli("ppl", out, STORED / "raw.txt", "--json"))["ppl"] == found["dev_ppl"]
    first, second = flmopt.load(out).vocabulary[1], flmopt.load(out).vocabulary[-1]
    lists, costs = (
        write(f"u-1 {first} {second} {second}\nu-2 {first}\n"),
        write("u-1 5\nu-2 5\n", "costs"),
    )
    assert cli("rescore", out, lists, "--ac-cost", costs) == f"u {first}\n"
    assert "a weight above 0" in cli("interpolate", raw, arpa, "--weights=1", "-o", out, fails=True)


def test_models_that_cannot_be_mixed_are_refused(models, texts):
    upper = flmopt.train(flmopt.ngram(2), texts[0].mapped("W", str.upper))
    unk = flmopt.train(replace(flmopt.ngram(2), rules=flmopt.Rules(unk=True)), texts[0])
    for other, message in ((upper, "letter case"), (unk, "--unk")):
        with pytest.raises(flmopt.ModelError, match=message):
            flmopt.interpolate_models([models[0], other], texts[2])
