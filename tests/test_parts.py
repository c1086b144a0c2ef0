"""A large text is counted in parts, which must give the tables of the whole text."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from generate import random_spec, tagged_corpus

import flmopt
from flmopt.lm import events, parts


def assert_same_in_parts(monkeypatch, spec, *texts, **options):
    whole = flmopt.train(spec, *texts, **options)
    monkeypatch.setattr(parts, "LARGE_TEXT", 0)
    monkeypatch.setattr(parts, "PART", 200)
    monkeypatch.setattr(events, "CHUNK", 333)
    monkeypatch.setattr(parts, "_LARGE", 9)
    divided = pickle.loads(pickle.dumps(flmopt.train(spec, *texts, **options)))
    np.testing.assert_equal(dict(divided.counts.levels), whole.counts.levels)
    np.testing.assert_equal(dict(divided.counts.tables), whole.counts.tables)
    np.testing.assert_equal(divided.arrays(), whole.arrays())


@pytest.mark.parametrize("seed", range(20))
def test_a_backoff_model(monkeypatch, seed):
    text = tagged_corpus(seed, 150, 200, missing=0.05)
    vocabulary = text.columns["W"].values[::2] if seed % 2 else None
    assert_same_in_parts(monkeypatch, random_spec(seed), text, vocabulary)


def test_more_parts_than_a_byte_can_number(monkeypatch):
    monkeypatch.setattr(parts, "_MOST_PARTS", 3)
    assert_same_in_parts(monkeypatch, flmopt.ngram(5), tagged_corpus(0, 300, 200))


@pytest.mark.parametrize("unk", [False, True])
def test_a_mixture_with_classes_and_triggers(monkeypatch, splits, unk):
    spec = flmopt.search(*splits[:2], space="full", generations=0, population=6).model.spec
    spec = replace(spec, rules=replace(spec.rules, unk=unk))
    assert_same_in_parts(monkeypatch, spec, splits[0], splits[0].columns["W"].values[::2])


@pytest.mark.parametrize("order", [1, 2, 5])
def test_an_ngram_scores_the_same_in_parts(monkeypatch, order):
    model = flmopt.train(flmopt.ngram(order), tagged_corpus(0, 300, 200))
    text = tagged_corpus(1, 100, 250)
    whole = model.score(text).logprobs, model.distribution_once()
    monkeypatch.setattr(parts, "SCORED_PART", 50)
    np.testing.assert_equal((model.score(text).logprobs, model.distribution_once()), whole)
