"""Models take one step from an immutable state."""

from pathlib import Path

import numpy as np
import pytest
from generate import random_spec, tagged_corpus
from stepping import assert_steps_as_it_scores, walk

import flmopt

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
