"""Each kind of tuned model: its arithmetic, its gradient, and what it may not look at."""

import json
from dataclasses import replace

import numpy as np
import pytest

import flmopt
from flmopt.factors.derived import Recipe
from flmopt.lm.components.cache import SentenceCache
from flmopt.lm.components.graph import Graph
from flmopt.lm.components.product import Product
from flmopt.lm.events import TRIGGER, Parent
from flmopt.lm.mixer import Mixer
from flmopt.lm.queries import Queries
from flmopt.lm.sampler import ContextSampler
from flmopt.lm.tuning import NO_GRADIENT, Prior

W1, W2, P1, L2 = Parent("W", 1), Parent("W", 2), Parent("P", 1), Parent("L", 2)
CLASS1, SUFFIX2 = Parent("class.8", 1), Parent("suffix.1", 2)
RECIPES = Recipe("class.8", ("usual.P",)), Recipe("suffix.1"), Recipe("usual.P"), Recipe(TRIGGER)
SAMPLER = ContextSampler({"W": 99, "P": 4, "L": 2, "class.8": 8, "suffix.1": 3}, ["W"], 3)
CACHES = (SentenceCache(),)
CONTEXTS = [(W1, W2), (W1,), (W2,), (CLASS1, SUFFIX2), (P1, L2), (P1,), (Parent(TRIGGER, 1),)]


def member(kind, target=None):
    roles = [(target, None), ("W", target)] if target else [("W", None)]
    return tuple(kind.over(SAMPLER, *role, CONTEXTS) for role in roles)


KINDS = {
    "graph": [member(Graph)],
    "product": [member(Product)],
    "graph of a tag": [member(Graph, "usual.P")],
    "product of a class": [member(Product, "class.8")],
    "mixture with cache": [member(Graph), member(Product, "usual.P"), member(Graph, "class.8")],
}


def mixture(members, mixer, recipes=RECIPES, noise=0.5):
    draft = flmopt.Mixture(tuple(members), mixer, (), ())
    prior = Prior.join(draft.priors)
    values = prior.mean + noise * prior.spread * np.random.default_rng(0).normal(
        size=len(prior.mean)
    )
    values = np.clip(values, prior.low + 0.01, prior.high - 0.01)
    used = tuple(recipe for recipe in recipes if recipe.name in draft.factors)
    return replace(draft, recipes=used, parameters=tuple(values.tolist()))


@pytest.fixture(scope="module", params=KINDS)
def spec(request):
    members = KINDS[request.param]
    return mixture(members, Mixer(((W1,), (W1, W2)), CACHES if len(members) > 1 else ()))


@pytest.fixture(scope="module")
def model(spec, splits):
    return flmopt.train(spec, splits[0])


def test_graph_on_paper():
    # The unigram counts distinct left neighbours: a 2, b 1, </s> 2, so T = 5 and the discounts
    # take 1 + 0.5 + 1. With θ = 1 the uniform distribution gets 3.5 of 6. After b there is one
    # </s>: it keeps 0.5, and the unigram gets 1.5 of 2.
    graph = Graph("W", None, ((), (W1,)), ((), (0,)))
    node = (0.5, 1.0, 1.5, 0, 0, 0, 0)
    spec = flmopt.Mixture(((graph,),), Mixer(), (), node * 2 + (0,) * 7)
    model = flmopt.train(spec, flmopt.make_corpus(["a b", "a a"]))
    unigram = (np.array([1, 1, 0.5]) + 3.5 / 3) / 6
    assert model.distribution(["never"]) == pytest.approx(unigram)
    assert model.distribution(["b"]) == pytest.approx(([0.5, 0, 0] + 1.5 * unigram) / 2)


def test_product_with_power_one_is_its_smoothed_child():
    spec = flmopt.Mixture(((Product("W", None, ((W1,),)),),), Mixer(), (), (1, 1, 0, 0, 0, 0, 0, 0))
    model = flmopt.train(spec, flmopt.make_corpus(["a b", "a a"]))
    unigram = np.array([2.1, 2.1, 1.1]) / 5.3
    assert model.distribution(["b"]) == pytest.approx(([0.3, 0, 0] + 3.7 * unigram) / 4)


def test_cache_on_paper():
    # Every earlier word has the weight 1 / 4, against 1 for the member.
    plain = mixture([(Graph.over(SAMPLER, "W", None, []),)], Mixer(), noise=0)
    cached = replace(
        plain, mixer=Mixer((), CACHES), parameters=plain.parameters + (np.log(0.25),) * 16
    )
    corpus = flmopt.make_corpus(["a b", "a a"])
    before, after = (flmopt.train(s, corpus).distribution("a b a") for s in (plain, cached))
    assert after == pytest.approx((before + np.array([0, 2, 1]) / 4) / 1.75)


def test_distributions_sum_to_one_and_agree_with_scores(model, splits):
    sentence = max(splits[1], key=len)
    logprobs = model.score(flmopt.make_corpus([sentence])).logprobs
    for i, token in enumerate(sentence):
        distribution = model.distribution(sentence[:i])
        assert distribution.sum() == pytest.approx(1, abs=1e-9)
        expected = dict(zip(model.vocabulary, np.log10(distribution), strict=True))
        assert logprobs[i] == pytest.approx(expected.get(token["W"], np.nan), nan_ok=True)
    assert model.distribution(["never", "seen"]).sum() == pytest.approx(1, abs=1e-9)


def test_sums_to_one_over_a_fixed_vocabulary(spec, splits):
    words = [*splits[0].columns["W"].values[::2], "new", "newer"]
    model = flmopt.train(spec, splits[0], vocabulary=words)
    assert len(model.vocabulary) == len(words) + 1
    for sentence in list(splits[0])[:5]:
        assert model.distribution(sentence).sum() == pytest.approx(1, abs=1e-9)


def test_own_tags_and_later_words_change_nothing(model, splits):
    sentence = max(splits[1], key=len)
    expected = model.score(flmopt.make_corpus([sentence])).logprobs
    for i, token in enumerate(sentence):
        changed = [*sentence[:i], token | {"P": "V", "L": "?"}, *sentence[::-1]]
        logprobs = model.score(flmopt.make_corpus([changed, sentence])).logprobs
        np.testing.assert_allclose(logprobs[: i + 1], expected[: i + 1], rtol=1e-12)


def test_gradient_equals_finite_differences(spec, model, splits):
    events = model.encoder.encode(splits[1]).known("W")
    scorer, span = spec.joint_scorer(Queries(model.counts, events, 1 << 26)), (3, len(events))
    at = np.array(spec.parameters)
    gradient = scorer(at, *span, np.zeros(len(events)))[1]

    def likelihood(parameters):
        return np.log(scorer(parameters, *span, NO_GRADIENT)[0]).sum()

    steps = np.eye(len(at)) * 1e-4
    expected = [(likelihood(at + step) - likelihood(at - step)) / 2e-4 for step in steps]
    np.testing.assert_allclose(gradient, expected, rtol=1e-4, atol=1e-4)
    assert np.abs(gradient).max() > 1


def test_model_and_spec_files_give_the_same_scores(spec, model, splits, tmp_path):
    model.save(tmp_path / "m.npz")
    flmopt.write_spec(spec, tmp_path / "s.json")
    expected = model.score(splits[2]).logprobs
    retrained = flmopt.train(flmopt.read_spec(tmp_path / "s.json"), splits[0])
    for other in (flmopt.load(tmp_path / "m.npz"), retrained):
        np.testing.assert_array_equal(other.score(splits[2]).logprobs, expected)


def test_long_text_scores_as_its_pieces_do(model, splits):
    once = model.score(splits[0]).logprobs
    repeated = model.score(flmopt.make_corpus(list(splits[0]) * 7)).logprobs
    np.testing.assert_allclose(repeated, np.tile(once, 7), rtol=1e-12)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("P(-1)", "P(-0)", "not a parent"),
        ('"within": "usual.P"', '"within": "P"', "must predict W"),
        ('"discounts": [0.', '"discounts": [7.', "out of range"),
        ('"version": 2', '"version": 3', "Upgrade"),
        ('"members"', '"parts"', "missing or malformed"),
        ("class.8", "klass.8", "not a derived factor"),
    ],
)
def test_an_edited_mixture_that_would_cheat_or_break_is_refused(old, new, message, tmp_path, write):
    flmopt.write_spec(mixture(KINDS["mixture with cache"], Mixer((), CACHES)), tmp_path / "s.json")
    text = (tmp_path / "s.json").read_text()
    assert json.loads(text)["kind"] == "mixture"
    with pytest.raises(flmopt.SpecError, match=message):
        flmopt.read_spec(write(text.replace(old, new)))


def test_classes_find_the_hidden_tags_and_place_unseen_words(splits):
    factor = Recipe("class.3").fit(splits[0], {})
    frequent = [f"w{rank}{ending}" for ending in "abc" for rank in (1, 2, 3)]
    assert [len(set(factor.values(frequent[i : i + 3]))) for i in (0, 3, 6)] == [1, 1, 1]
    assert len(set(factor.values(frequent))) == 3
    assert Recipe("usual.P").fit(splits[0], {}).values(["w1b", "unseen-b"]) == ["=V", "=V"]
