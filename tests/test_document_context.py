"""Earlier sentences of a document as context: the arithmetic, and what it may not look at."""

import random
from dataclasses import replace

import numpy as np
import pytest
from stepping import assert_steps_as_it_scores
from test_tuned import SAMPLER, W1, W2, mixture

import flmopt
from flmopt.lm import mixture as mixture_module
from flmopt.lm.components.document_cache import DocumentCache
from flmopt.lm.components.graph import Graph
from flmopt.lm.components.product import Product
from flmopt.lm.document import MAX_DOCUMENT_LAG
from flmopt.lm.marks import document_mark
from flmopt.lm.mixer import Mixer
from flmopt.lm.queries import Queries
from flmopt.lm.tuning import NO_GRADIENT

CONTEXTS = [
    (W1,),
    (document_mark(8),),
    (document_mark(2000),),
    (document_mark(50), W1, W2),
    (document_mark(500), flmopt.Parent("P", 1)),
]
UNIGRAM = (Graph.over(SAMPLER, "W", None, []),)
SPECS = {
    "cache": ([UNIGRAM], (DocumentCache(),)),
    "product": ([(Product.over(SAMPLER, "W", None, CONTEXTS),)], ()),
    "both, by class": (
        [tuple(Product.over(SAMPLER, *role, CONTEXTS) for role in SAMPLER.roles("class.8"))],
        (DocumentCache(),),
    ),
}


def in_documents(sentences, numbers):
    return replace(flmopt.make_corpus(sentences), documents=np.array(numbers, np.int32))


def topical(seed, documents):
    """Each document keeps to a few of the words."""
    rng, sentences, numbers = random.Random(seed), [], []
    for number in range(documents):
        topic = rng.sample(range(60), 6)
        for _ in range(15):
            sentences.append([f"{side}{rng.choice(topic)}" for side in "abab"])
            numbers.append(number)
    return in_documents(sentences, numbers)


@pytest.fixture(scope="module", params=SPECS)
def model(request, splits):
    members, caches = SPECS[request.param]
    return flmopt.train(mixture(members, Mixer((), caches)), splits[0])


def test_the_cache_on_paper():
    # Each of the four earlier tokens weighs 1/4, and so does the one that followed the earlier `a`.
    plain = mixture([UNIGRAM], Mixer(), noise=0)
    weights = (np.log(0.25),) * len(DocumentCache().prior.mean)
    cached = replace(
        plain, mixer=Mixer((), (DocumentCache(),)), parameters=plain.parameters + weights
    )
    corpus = flmopt.make_corpus(["a b", "a a"])
    before, after = (flmopt.train(s, corpus).distribution("b a </s> a") for s in (plain, cached))
    assert after == pytest.approx((before + np.array([1 + 1, 2, 1]) / 4) / (1 + 5 / 4))


def test_a_product_on_paper():
    # With half-life 1, the earlier a, b and </s> count 1/8, 1/4 and 1/2.
    product = Product("W", None, ((document_mark(1),),))
    spec = flmopt.Mixture(((product,),), Mixer(), (), (1, 1, 0, 0, 0, 0, 0, 0))
    model = flmopt.train(spec, flmopt.make_corpus(["a b", "a a"]))
    unigram, faded = np.array([2.1, 2.1, 1.1]) / 5.3, np.array([1 / 2, 1 / 8, 1 / 4])
    strength = 5 + faded.sum() / 2
    expected = (strength * unigram + faded) / (strength + faded.sum())
    assert model.distribution("a b </s>") == pytest.approx(expected, rel=1e-5)


def test_distributions_sum_to_one(model, splits):
    state = model.start()
    for sentence in [*list(splits[1])[:12], ["never", "seen"], ["never", "w1b"]]:
        state = model.state_after([*sentence[:1]], state)
        assert model.distribution(state).sum() == pytest.approx(1, abs=1e-6)
        state = model.state_after([*sentence[1:], "</s>"], state)
        assert model.distribution(state).sum() == pytest.approx(1, abs=1e-6)


def test_no_later_word_and_no_other_document_changes_a_probability(model, splits):
    own, others = list(splits[1])[:10], list(splits[2])
    expected = model.score(in_documents(own, [0] * 10)).logprobs
    around = in_documents([*others[:7], *own, *others[7:12]], [0] * 7 + [1] * 13 + [2] * 2)
    start = sum(len(sentence) + 1 for sentence in others[:7])
    found = model.score(around).logprobs[start : start + len(expected)]
    np.testing.assert_allclose(found, expected, rtol=1e-9)


def test_unmarked_sentences_stand_alone_and_the_signature_says_which(model, splits):
    sentences = list(splits[1])[:10]
    alone, joined = (
        model.score(flmopt.make_corpus(sentences)),
        model.score(in_documents(sentences, [0] * 10)),
    )
    one_by_one = [model.score(flmopt.make_corpus([sentence])).logprobs for sentence in sentences]
    np.testing.assert_allclose(alone.logprobs, np.concatenate(one_by_one), rtol=1e-9)
    assert joined.ppl != alone.ppl
    assert (alone.signature["context"], joined.signature["context"]) == ("sentence", "document")


def test_steps_equal_bulk_scoring(model, splits):
    assert_steps_as_it_scores(model, in_documents(list(splits[1])[:9], [0] * 6 + [1] * 3))


def test_a_document_longer_than_the_memory_scores_the_same_in_any_pieces(
    model, splits, monkeypatch
):
    sentences = list(splits[0])
    text = in_documents(sentences, [0] * len(sentences))
    assert text.words > 1.2 * MAX_DOCUMENT_LAG
    whole = model.score(text).logprobs
    state = model.state_after(
        [token for sentence in sentences for token in (*sentence, "</s>")][:-1]
    )
    assert model.advance(state, "</s>")[0] == pytest.approx(whole[-1], rel=1e-9)
    monkeypatch.setattr(mixture_module, "_BATCH", 300)
    np.testing.assert_allclose(model.score(text).logprobs, whole, rtol=1e-9)


def test_gradient_equals_finite_differences(model, splits):
    events = model.encoder.encode(in_documents(list(splits[1]), [0] * 80)).known("W")
    scorer = model.spec.joint_scorer(Queries(model.counts, events, 1 << 26))
    at, span = np.array(model.spec.parameters), (0, len(events))

    def likelihood(parameters):
        return np.log(scorer(parameters, *span, NO_GRADIENT)[0]).sum()

    expected = [(likelihood(at + h) - likelihood(at - h)) / 2e-4 for h in np.eye(len(at)) * 1e-4]
    gradient = scorer(at, *span, np.zeros(len(events)))[1]
    np.testing.assert_allclose(gradient, expected, rtol=1e-4, atol=1e-4)


@pytest.fixture(scope="module")
def topics():
    return topical(0, 40), topical(1, 10), topical(2, 10)


def test_a_search_uses_marked_documents_and_its_model_is_saved_and_retrained(topics, tmp_path):
    found = flmopt.search(*topics, generations=3, population=8, output=tmp_path)
    best, alone = found.summary["best"], found.summary["sentence_only"]
    assert best["test_ppl"] < 0.6 * alone["test_ppl"]
    assert alone["test_ppl"] == found.model.perplexity(replace(topics[2], documents=None))
    retrained = flmopt.train(flmopt.read_spec(tmp_path / "best.json"), topics[0])
    for model in (flmopt.load(tmp_path / "model.npz"), retrained):
        assert model.perplexity(topics[2]) == best["test_ppl"]
    other = flmopt.search(*topics[:2], topical(3, 2), generations=3, population=8, jobs=1)
    assert other.model.spec == found.model.spec
    with pytest.raises(flmopt.SearchError, match="dev_documents"):
        unmarked = replace(topics[1], documents=None)
        flmopt.search(topics[0], unmarked, topics[2], population=8, output=tmp_path, resume=True)


@pytest.mark.parametrize("options", [{}, {"factors": "W,classes,sentence"}])
def test_a_search_never_uses_documents_that_are_unmarked_or_left_out(topics, options):
    texts = topics if options else [replace(text, documents=None) for text in topics]
    found = flmopt.search(*texts, generations=1, population=8, **options)
    assert not found.model.reads_documents
    assert not found.baseline.reads_documents
    assert "sentence_only" not in found.summary
