"""A process pool sends its arguments and results as pickles, so all that users hold must pickle."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import flmopt

STORED = Path(__file__).parent / "stored"
SAMPLE = Path(__file__).parents[1] / "corpora/tech-blog-sample.txt"
RAW = flmopt.read_corpus(STORED / "raw.txt")


def copied(thing):
    return pickle.loads(pickle.dumps(thing))


def assert_copy_scores_alike(model, text):
    """The model is used first, so that its caches are full when it is pickled."""
    expected = model.score(text).logprobs
    np.testing.assert_array_equal(copied(model).score(text).logprobs, expected)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pickle")
    lines = SAMPLE.read_text("utf-8").splitlines(keepends=True)
    (folder / "text.txt").write_text("".join(lines[:150]), "utf-8")
    return flmopt.run(folder / "text.txt", folder / "run", generations=1, population=4)


def test_a_model_from_run_goes_through_a_process_pool(result):
    assert result.model.frontend.tagger is not None
    expected = result.model.perplexity(RAW)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        found = pool.submit(result.model.perplexity, RAW).result()
    assert found == pytest.approx(expected, rel=1e-14)  # a kernel from disk may round its last bit


def test_a_search_result(result):
    copy = copied(result)
    assert copy.summary == result.summary
    assert copy.history.equals(result.history)
    assert copy.model.perplexity(RAW) == result.model.perplexity(RAW)
    assert copy.baseline.perplexity(RAW) == result.baseline.perplexity(RAW)


@pytest.mark.parametrize("name", ["full/model", "srilm/model", "network", "mixed"])
def test_a_loaded_model(name):
    if name in ("network", "mixed"):
        pytest.importorskip("torch")
    model = flmopt.load(STORED / f"{name}.npz")
    assert_copy_scores_alike(model, flmopt.read_corpus(STORED / "dev.txt"))


def test_a_trained_ngram_and_its_arpa_model(splits, tmp_path):
    train, dev, _ = splits
    model = flmopt.train(flmopt.ngram(3), train)
    flmopt.write_arpa(model, tmp_path / "model.arpa")
    assert_copy_scores_alike(model, dev)
    assert_copy_scores_alike(flmopt.read_arpa(tmp_path / "model.arpa"), dev)


def test_a_tagger_and_its_state():
    tagger = flmopt.Tagger.read(STORED / "lists", pos_model=STORED / "pos.json", strict=True)
    expected = list(map(tagger.tag, RAW.sentences()))
    assert list(map(copied(tagger).tag, RAW.sentences())) == expected
    _, state = tagger.step(tagger.start(), "मेरा")
    assert copied(tagger).step(copied(state), "phone") == tagger.step(state, "phone")


def test_cleaning_and_a_syllabifier():
    cleaning, syllabifier = flmopt.Cleaning(spelling=(("fone", "phone"),)), flmopt.Syllabifier()
    assert copied(cleaning).fold("Fone") == "phone"
    expected = syllabifier.split("मेरा ticket 42")
    assert copied(syllabifier).split("मेरा ticket 42") == expected
