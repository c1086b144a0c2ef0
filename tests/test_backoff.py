import random

import numpy as np
import pytest
from generate import TRIGRAM, random_spec, tagged_corpus
from reference import Reference

import flmopt

LETTERS = [" ".join(random.Random(i).choices("abcdefghij", k=12)) for i in range(300)]
AWKWARD = {
    "two sentences": ["a b c", "b a"],
    "one word": ["a"],
    "ten letters": LETTERS,
    "no count is one": LETTERS[:20] * 2,
    "punctuation in words": ["at 10:30 e-mail me :)", "e-mail at 10:30"],
}


def test_witten_bell_bigram_on_paper(write):
    # a b / a a: the unigram has a 3, b 1, </s> 2. Each keeps c / 9 and a third of the other 3 / 9.
    # After a come a, b and </s> once each: all values, so T becomes 4 and the hits are rescaled.
    spec = write("1\nW : 1 W(-1) c l 2\nW1 W1 wbdiscount interpolate\n0 0 wbdiscount")
    model = flmopt.train(flmopt.read_spec(spec), flmopt.make_corpus(["a b", "a a"]))
    unigram = np.array([3, 4, 2]) / 9
    assert model.vocabulary == ("</s>", "a", "b")
    assert model.distribution(["never"]) == pytest.approx(unigram)
    assert model.distribution(["b"]) == pytest.approx([1 / 2, 0, 0] + unigram / 2)
    assert model.distribution([]) == pytest.approx([0, 2 / 3, 0] + unigram / 3)
    assert model.distribution(["a"]) == pytest.approx((1 + 3 * unigram) / 6)


@pytest.mark.parametrize("seed", range(60))
def test_generated_spec_equals_the_reference(seed):
    spec, train = random_spec(seed), tagged_corpus(seed, 10 + seed, words=12)
    dev = tagged_corpus(seed + 1000, 6, words=16)
    expected = Reference(spec, train).logprobs(dev)
    np.testing.assert_allclose(flmopt.train(spec, train).score(dev).logprobs, expected, atol=1e-7)


@pytest.mark.parametrize("seed", range(60, 140))
def test_generated_model_is_a_distribution_that_survives_saving(seed, tmp_path):
    spec = random_spec(seed)
    train, dev = (tagged_corpus(seed + i, n, missing=0.1) for i, n in ((0, seed), (999, 20)))
    flmopt.train(spec, train).save(tmp_path / "m.npz")
    model = flmopt.load(tmp_path / "m.npz")
    assert [model.perplexity(dev)] == pytest.approx(flmopt.score_specs([spec], train, dev), 1e-12)
    sentence, logprobs = next(iter(dev)), model.score(dev).logprobs
    for i, token in enumerate(sentence):
        distribution = model.distribution(sentence[:i], current=token)
        assert distribution.sum() == pytest.approx(1, abs=1e-9)
        if token[spec.child] in model.vocabulary:
            p = distribution[model.vocabulary.index(token[spec.child])]
            assert np.log10(p) == pytest.approx(logprobs[i])
    assert model.distribution(["never", "seen"]).sum() == pytest.approx(1, abs=1e-9)


def test_shared_caches_change_no_score(splits):
    specs = [random_spec(seed) for seed in range(40)]
    alone = [flmopt.score_specs([spec], *splits[:2])[0] for spec in specs]
    assert flmopt.score_specs(specs, *splits[:2], jobs=3) == alone


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("order", [3, 10])
def test_kneser_ney_on_awkward_corpora(name, order):
    corpus = flmopt.make_corpus(AWKWARD[name])
    model = flmopt.train(flmopt.ngram(order), corpus)
    assert set(model.vocabulary) == {"</s>", *" ".join(AWKWARD[name]).split()}
    assert 1 < model.perplexity(corpus) < len(model.vocabulary)
    for history in ([], AWKWARD[name][0], ["unseen"]):
        assert model.distribution(history).sum() == pytest.approx(1)
        assert model.distribution(history).min() > 0


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("space", ["full", "srilm"])
def test_search_on_awkward_corpora(name, space):
    corpus = flmopt.make_corpus(AWKWARD[name])
    dev = flmopt.make_corpus([*line.split()[::-1], "new"] for line in AWKWARD[name][:3])
    result = flmopt.search(corpus, dev, space=space, order=10, generations=2, population=8)
    assert 1 <= result.summary["best"]["dev_ppl"] <= len(result.model.vocabulary)
    assert result.model.distribution(AWKWARD[name][0]).sum() == pytest.approx(1)


def test_a_tag_as_child_records_its_fallback(write, splits):
    spec = flmopt.read_spec(write(TRIGRAM.replace("W", "P")))
    model = flmopt.train(spec, splits[0])
    assert "0" in model.fallbacks
    assert model.distribution(["W-x:P-N"]).sum() == pytest.approx(1)
    assert flmopt.train(flmopt.read_spec(write(TRIGRAM)), splits[0]).fallbacks != model.fallbacks


def test_a_fixed_vocabulary_adds_and_removes_words():
    train = flmopt.make_corpus(["a b c", "a c"])
    model = flmopt.train(flmopt.ngram(2), train, vocabulary=["a", "c", "new"])
    assert model.vocabulary == ("</s>", "a", "c", "new")
    assert model.distribution(["b"]).sum() == pytest.approx(1)
    scores = model.score(flmopt.make_corpus(["a b new"]))
    assert np.isnan(scores.logprobs).tolist() == [False, True, False, False]
