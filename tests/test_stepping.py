"""Models take one step from an immutable state."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from generate import random_spec, tagged_corpus
from stepping import assert_steps_as_it_scores, walk
from test_document_context import SPECS
from test_tuned import mixture

import flmopt
from flmopt.lm.components.document_cache import DocumentCache
from flmopt.lm.mixer import Mixer
from flmopt.model.interpolation import interpolate_models

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def winner(splits):
    return flmopt.search(*splits[:2], generations=0).model


@pytest.mark.parametrize("seed", range(12))
def test_any_backoff_graph(seed):
    model = flmopt.train(random_spec(seed), tagged_corpus(0, 150, missing=0.1))
    assert_steps_as_it_scores(model, tagged_corpus(1, 4, words=200, missing=0.1))


def test_a_mixture_with_and_without_tags(winner):
    text = tagged_corpus(7, 6, words=200)
    assert_steps_as_it_scores(winner, text)
    assert_steps_as_it_scores(winner, flmopt.make_corpus(text.sentences()))


def test_a_sentence_longer_than_a_state_remembers(winner, splits):
    tokens = [token for sentence in splits[2] for token in sentence][:130]
    assert_steps_as_it_scores(winner, flmopt.make_corpus([tokens]))


def test_an_arpa_file(splits, tmp_path):
    flmopt.write_arpa(flmopt.train(flmopt.ngram(3), splits[0]), tmp_path / "m.arpa")
    assert_steps_as_it_scores(flmopt.load(tmp_path / "m.arpa"), tagged_corpus(7, 6, words=200))


def test_raw_words_are_cleaned_and_tagged_as_in_bulk():
    model, text = flmopt.load(STORED / "raw-model.npz"), flmopt.read_corpus(STORED / "raw.txt")
    clean = model.frontend.cleaning.apply(text, False)
    assert_steps_as_it_scores(model, clean)
    word = next(word for word in model.vocabulary if word.isascii() and word.isalpha())
    assert model.advance(model.start(), f"{word},") == model.advance(model.start(), word)


def test_states_are_values_and_merge_where_their_futures_agree(splits):
    model = flmopt.train(flmopt.ngram(3), splits[0])
    _, first = walk(model, ["w1a", "w2b", "w1c"])
    _, second = walk(model, ["w3a", "w1b", "w2b", "w1c"])
    assert len({first, second, walk(model, ["w1c"])[1]}) == 2
    assert model.advance(first, "w1a") == model.advance(first, "w1a")
    assert model.advance(first, "</s>")[1] == model.start()


def test_many_steps_at_once_equal_single_ones(winner):
    states = [walk(winner, ["w1b", "w2c", "new"][:n])[1] for n in range(4)] * 3
    words = ["w1a", "</s>", "new"] * 4
    logprobs, ends = winner.advance_many(states, words)
    single = list(map(winner.advance, states, words))
    np.testing.assert_allclose(logprobs, [logprob for logprob, _ in single], rtol=1e-9)
    assert ends == [state for _, state in single]
    assert len(winner.advance_many([], [])[0]) == 0
    with pytest.raises(flmopt.ModelError, match="a word for each"):
        winner.advance_many(states, ["w1a"])


def test_a_distribution_follows_a_state_or_a_history_of_any_tokens(winner):
    _, state = walk(winner, [{"W": "w1b", "P": "A", "L": "H"}, "w2c"])
    expected = winner.distribution(["W-w1b:P-A:L-H", "w2c"])
    np.testing.assert_array_equal(winner.distribution(state), expected)
    logprob = winner.advance(state, "w1a")[0]
    assert expected[winner.vocabulary.index("w1a")] == pytest.approx(10**logprob)


@pytest.mark.parametrize("discount", ["kndiscount", "wbdiscount"])
@pytest.mark.parametrize("order", [1, 2, 4])
def test_an_ngram(order, discount, splits):
    model = flmopt.train(flmopt.ngram(order, discount), splits[0])
    assert_steps_as_it_scores(model, tagged_corpus(7, 6, words=200))


def test_a_node_with_weighted_children(splits, write):
    nodes = "W1,P1 W1,P1 wbdiscount combine wmean W1 3 P1 1", "W1 W1 gtmin 2", "P1 P1", "0 0"
    spec = flmopt.read_spec(write("\n".join(["1", "W : 2 W(-1) P(-1) c l 4", *nodes]), "m.flm"))
    assert_steps_as_it_scores(flmopt.train(spec, splits[0]), tagged_corpus(7, 6, words=200))


def test_a_merge_key_leaves_out_older_words(winner):
    ending = ["w1a", "w2b", "w1c", "w1b"]
    first, second = (winner.state_after([word] * 30 + ending) for word in ("w1a", "w2c"))
    assert first != second
    assert winner.merge_key(first) == winner.merge_key(second)
    assert winner.merge_key(first, 5) != winner.merge_key(second, 5)


@pytest.fixture(scope="module")
def with_documents(splits):
    members, _ = SPECS["both, by class"]
    return flmopt.train(mixture(members, Mixer((), (DocumentCache(),))), splits[0])


def test_hypotheses_share_their_document(with_documents):
    state = with_documents.state_after(["w1a", "w2b", "</s>"] * 1000)
    _, after = with_documents.advance_many([state] * 3, ["w1a", "w1b", "new"])
    assert len({id(each.earlier) for each in after}) == 1
    assert len(after[0].earlier) > 1000 * len(after[0].history)
    assert with_documents.advance(after[0], "</s>")[1].earlier is after[0].earlier


def test_steps_in_different_documents_at_once(with_documents):
    text = tagged_corpus(7, 9, words=200)
    text = replace(text, documents=np.repeat([0, 1], [4, 5]).astype(np.int32))
    states, words = [], []
    for sentence, is_first in zip(text, text.document_starts, strict=True):
        if is_first:
            state = with_documents.start()
        for word in (*sentence, "</s>"):
            states.append(state), words.append(word)
            state = with_documents.state_after([word], state)
    for spelled in (False, True):
        logprobs, _ = with_documents.advance_many(states * 4, words * 4, open=spelled)
        expected = with_documents.score(text, open=spelled).logprobs
        np.testing.assert_allclose(logprobs, np.tile(expected, 4), rtol=1e-9)


def test_a_model_that_has_stepped_can_be_pickled(winner):
    expected = winner.advance(winner.start(), "w1a")
    assert pickle.loads(pickle.dumps(winner)).advance(winner.start(), "w1a") == expected


def test_scoring_does_not_prepare_steps(splits, tmp_path, monkeypatch):
    model = flmopt.train(flmopt.ngram(2), splits[0])
    flmopt.write_arpa(model, tmp_path / "m.arpa")
    monkeypatch.setattr("flmopt.model.base.Stepping", None)
    for each in (model, flmopt.load(tmp_path / "m.arpa")):
        assert each.score(splits[1], open=True).ppl > 1
        assert len(each.next_words("w1a", 3)) == 3


def test_the_state_of_another_model_is_refused(winner, splits):
    state = flmopt.train(flmopt.ngram(2), splits[0]).state_after("w1a")
    with pytest.raises(flmopt.ModelError, match="another model's"):
        winner.advance(state, "w1a")


def test_a_foreign_document_is_refused(with_documents):
    state = with_documents.state_after(["w1a", "w2b", "</s>", "w1a"])
    foreign = state._replace(earlier=np.full(len(state.earlier), 1 << 20, np.int32).tobytes())
    with pytest.raises(flmopt.ModelError, match="another model's"):
        with_documents.advance(foreign, "w1a")


def test_words_after_one_state_agree_in_any_order_and_in_threads(winner):
    """The first of them leaves the state's class probabilities for the others."""
    state, words = winner.state_after("w2c w1b w2c"), list(winner.vocabulary) * 3
    with ThreadPoolExecutor(3) as pool:
        found = [logprob for logprob, _ in pool.map(partial(winner.advance, state), words)]
    np.testing.assert_allclose(found, np.tile(np.log10(winner.distribution_once(state)), 3), 1e-9)
    assert found[: len(winner.vocabulary)] * 3 == found


def test_a_document_longer_than_a_state_remembers(with_documents):
    text = tagged_corpus(3, 400, words=200)
    text = replace(text, documents=np.zeros(len(text), np.int32))
    assert text.words + len(text) > with_documents.lookback + 100
    assert_steps_as_it_scores(with_documents, text)


def test_interpolated_models_with_different_words(winner, with_documents):
    other = flmopt.train(flmopt.ngram(3, "wbdiscount"), tagged_corpus(5, 60, words=300))
    model = interpolate_models([winner, with_documents, other], weights=[1, 2, 3])
    text = tagged_corpus(7, 6, words=300)
    assert_steps_as_it_scores(model, replace(text, documents=np.repeat(np.int32([0, 1]), 3)))
