import json
import math
import random
from dataclasses import replace

import pytest
from generate import tagged_corpus

import flmopt
from flmopt.decoding.rescore import sentence_logprobs

TEXT = "u-a-1 b a\nu-a-2 a b\nu-a-10 a unheard\nv-1\nv-2 a [noise] b\n"
KEYS = [line.split()[0] for line in TEXT.splitlines()]


def costs(*values):
    return "".join(f"{key} {value}\n" for key, value in zip(KEYS, values, strict=True))


@pytest.fixture
def model(tmp_path):
    flmopt.train(flmopt.ngram(2), flmopt.make_corpus(["a b"] * 9 + ["b"])).save(tmp_path / "m")
    return tmp_path / "m"


def test_the_model_ranks_and_costs_count(cli, model, write):
    text = write(TEXT)
    assert cli("rescore", model, text, "--noise=[noise]") == "u-a a b\nv a b\n"
    assert cli("rescore", model, text) == "u-a a b\nv\n"
    for option, against in (("--ac-cost", 500), ("--lm-cost", 50)):
        cost = write(costs(0, against, against, 0, 0), "cost")
        assert cli("rescore", model, text, option, cost) == "u-a b a\nv\n"


def test_lists_as_people_save_them(write):
    untidy = "\ufeff" + "\r\n\r\n".join(reversed(TEXT.replace(" ", "\t").splitlines()))
    assert flmopt.read_nbest(write(untidy, "untidy")) == flmopt.read_nbest(write(TEXT))


def test_srilm_lists_in_a_folder(cli, model, tmp_path):
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/one.score").write_text("-100 -2 2 <s> b a </s>\n-1e2 -2.0 2 a b\n")
    (tmp_path / "lists/two").write_text("NBestList1.0\n(-10) b a\n(-9000) a b\n")
    assert cli("rescore", model, tmp_path / "lists") == "one a b\ntwo b a\n"
    first = flmopt.read_nbest(tmp_path / "lists/one.score").lists["one"][0]
    assert first[1:] == pytest.approx((-100 * math.log(10), -2 * math.log(10)))


@pytest.mark.parametrize("unk", [False, True])
def test_an_unknown_word_never_gains(splits, unk):
    spec = replace(flmopt.ngram(3), rules=flmopt.Rules(False, unk))
    model = flmopt.train(spec, splits[0])
    known = [words for words in splits[1].sentences() if set(words) <= set(model.vocabulary)]
    scores = sentence_logprobs(model, flmopt.make_corpus(known))
    for word in ("unheard", "<unk>"):
        changed = flmopt.make_corpus([word, *words[1:]] for words in known)
        assert (sentence_logprobs(model, changed) < scores).all()
        assert math.isfinite(sentence_logprobs(model, changed).sum())


def noisy_lists(corpus, write, name):
    """A first pass that knows the sounds but not the language."""
    rng, words = random.Random(name), corpus.columns["W"].values
    text = acoustic = references = ""
    for number, truth in enumerate(corpus.sentences()):
        references += f"{name}{number} {' '.join(truth)}\n"
        guesses = [
            [w if rng.random() < 0.8 else rng.choice(words) for w in truth] for _ in range(9)
        ]
        heard = [(sum(map(str.__ne__, g, truth)) + rng.gauss(0, 3), g) for g in guesses]
        for rank, (cost, guess) in enumerate(sorted(heard), 1):
            text += f"{name}{number}-{rank} {' '.join(guess)}\n"
            acoustic += f"{name}{number}-{rank} {cost / 100}\n"
    ac, ref = write(acoustic, f"{name}.ac"), write(references, f"{name}.ref")
    return write(text, name), "--ac-cost", ac, "--ref", ref, "--json"


def test_weights_from_dev_lower_the_error_rate_on_test(cli, splits, write, tmp_path):
    flmopt.search(*splits[:2], generations=0).model.save(tmp_path / "m")
    common = "rescore", tmp_path / "m", "--weights", tmp_path / "w.json"
    tuned = json.loads(cli(*common, *noisy_lists(splits[1], write, "dev"), "--tune"))
    saved = (tmp_path / "w.json").read_text()
    report = json.loads(
        cli(*common, *noisy_lists(tagged_corpus(7, 400), write, "test"), "-o", tmp_path / "out")
    )
    assert report["weights"] == tuned["weights"]
    assert (tmp_path / "w.json").read_text() == saved
    assert report["oracle"] < report["after"] < report["before"]
    assert report["interval"][0] < report["after"] - report["before"] < report["interval"][1] < 0
    assert flmopt.read_transcripts(tmp_path / "out", "kaldi") == report["best"]


def test_tagged_lists_give_plain_words(cli, model, write):
    lists = write("u-1 W-b:P-X W-a:P-X\nu-2 W-a:P-X W-uh:P-X W-b:P-X\n")
    assert cli("rescore", model, lists, "--noise=uh") == "u a b\n"


@pytest.mark.parametrize(
    ("text", "option", "other", "message"),
    [
        (TEXT + "v-2 a\n", "--noise-file", "x", ":6: v-2 is also on line 5"),
        (TEXT + "w a\n", "--noise-file", "x", ":6: 'w' is not a key"),
        (TEXT, "--ac-cost", "u-a-1 3\n", "no cost for u-a-2"),
        (TEXT, "--lm-cost", costs(1, "nan", 1, 1, 1), ":2: 'nan' is not a finite number"),
        (TEXT, "--ref", "u-a a b\n", "such as v, lack a reference"),
        (TEXT, "--weights", "{}", "not a weights file"),
        ("just words\n", "--noise-file", "x", ":1: expected Kaldi's"),
    ],
)
def test_bad_lists(cli, model, write, text, option, other, message):
    assert message in cli("rescore", model, write(text), option, write(other, "o"), fails=True)
