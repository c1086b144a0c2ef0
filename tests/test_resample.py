import gc
import json
import random
import statistics

import numpy as np
import pytest

import flmopt
from flmopt.evaluation.resample import resample
from flmopt.lm.counts import TrainingCounts


@pytest.fixture(scope="module")
def sentences():
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefgh", k=rng.randint(1, 4))) for _ in range(150)] + ["z"]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    return [rng.choices(words, weights, k=rng.randint(1, 7)) for _ in range(120)] + [["xy"]]


def letters(words):
    return list("".join(words))


def test_an_unsmoothed_bigram_gives_the_textbook_probabilities():
    text = [
        "paul wrote his thesis",
        "james wrote a different thesis",
        "paul wrote a thesis suggested by george",
        "the thesis",
        "jane wrote the poem",
    ]
    model = flmopt.train(flmopt.ngram(2, "unsmoothed"), flmopt.make_corpus(text))
    for sentence, probability in (
        ("paul wrote a thesis", 0.075),
        ("paul wrote the thesis", 0.0375),
    ):
        logprob = model.score(flmopt.make_corpus([sentence])).logprob
        assert 10**logprob == pytest.approx(probability)


def test_figures_equal_those_of_trained_models(sentences):
    per_unit, per_word, flat = [], [], []
    for number in range(3):
        held = np.random.default_rng([5, number]).permutation(len(sentences)) < 60
        train, test = ([s for s, h in zip(sentences, held, strict=True) if h == x] for x in (0, 1))
        model = flmopt.train(flmopt.ngram(3), flmopt.make_corpus(map(letters, train)))
        scores = model.score(flmopt.make_corpus(map(letters, test)))
        known, logprobs, costs = {w for s in train for w in s}, iter(scores.logprobs), []
        for sentence in test:
            own = [(word, sum(next(logprobs) for _ in word)) for word in sentence]
            costs += [cost for word, cost in own if word in known] + [next(logprobs)]
        per_unit.append(scores.ppl)
        per_word.append(10 ** -statistics.mean(costs))
        flat.append(len(known) + 1)
    corpus = flmopt.make_corpus(sentences)
    rows = resample(corpus, {"letters": letters}, order=3, splits=3, held_out=60 / 121, seed=5)
    assert (rows[-1].unit, rows[-1].order) == ("letters", 3)
    for spread, values in (
        (rows[-1].per_unit, per_unit),
        (rows[-1].per_word, per_word),
        (rows[0].per_word, flat),
    ):
        expected = statistics.mean(values), statistics.median(values), statistics.stdev(values)
        assert (spread.mean, spread.median, spread.deviation) == pytest.approx(expected)


def test_a_unit_cannot_gain_by_dropping_words(sentences):
    rows = resample(flmopt.make_corpus(sentences), {"nothing": lambda _: []}, order=1, splits=2)
    assert rows[1].per_word == rows[3].per_word == rows[1].per_unit


def test_command_repeats_for_a_seed(cli, write, sentences):
    text = write("\n".join(map(" ".join, sentences)))
    first, again, other = (
        json.loads(cli("resample", text, "--json", "--splits=3", *options))["models"]
        for options in (["--jobs=1"], ["--jobs=2"], ["--seed=1"])
    )
    assert first == again != other
    assert [row["order"] for row in first] == [0, 1, 2, 3, 4] * 3
    assert f"{first[7]['per_word']['median']:.2f}" in cli("resample", text, "--splits=3")


def test_impossible_requests_are_refused(cli, write):
    assert "too few" in cli("resample", write("a b\nb a"), fails=True)
    assert "2 to 1000 splits" in cli("resample", write("a\n" * 20), "--splits=1", fails=True)


def test_a_split_s_counts_are_freed_without_a_garbage_collection():
    text = ["a b c", "b c a", "c a b", "a c b"] * 5
    flmopt.resample(text, splits=2, jobs=1)  # compiling a kernel keeps its caller's frames
    gc.collect()
    gc.disable()
    try:
        before = sum(type(x) is TrainingCounts for x in gc.get_objects())
        flmopt.resample(text, splits=3, jobs=1)
        assert sum(type(x) is TrainingCounts for x in gc.get_objects()) == before
    finally:
        gc.enable()
