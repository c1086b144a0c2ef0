import json
import math
import pickle
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pytest

import flmopt
from flmopt.lm import spelling
from flmopt.lm.spelling import Spelling

STORED = Path(__file__).parent / "stored"
STRANGE = ["unheard", "ऩया", "中文", "😀", "\U0010ffff", "x" * 400, "<unk>"]


def with_unknown_words(corpus):
    sentences = list(corpus)[:8]
    for sentence, word in zip(sentences, STRANGE, strict=False):
        sentence.insert(1, {**sentence[0], "W": word})
    return flmopt.make_corpus(sentences)


@pytest.fixture(scope="module")
def winner(splits):
    return flmopt.search(*splits[:2], generations=0).model


@pytest.fixture(params=["winner", "unigram", "unk", "arpa", "stored"])
def model(request, winner, splits, tmp_path):
    if request.param == "arpa":
        flmopt.write_arpa(flmopt.train(flmopt.ngram(3), splits[0]), tmp_path / "arpa")
        return flmopt.load(tmp_path / "arpa")
    if request.param == "unk":
        spec = replace(flmopt.ngram(2), rules=flmopt.Rules(False, unk=True))
        return flmopt.train(spec, splits[0], winner.vocabulary[1::2])
    if request.param == "unigram":
        return flmopt.train(flmopt.ngram(1), splits[0])
    return winner if request.param == "winner" else flmopt.load(STORED / "full/model.npz")


def test_a_spelling_on_paper(monkeypatch):
    monkeypatch.setattr(spelling, "ORDER", 1)
    # The word "a" has two symbols. Each keeps 0.3 of 2.3, and 1.7 goes to the level below.
    below = 0.9 * (1 + 1 / 8704) / 2 / 128
    a, b, end = (0.3 + 1.7 * below) / 2.3, 1.7 * below / 2.3, (0.3 + 1.7 * 0.1) / 2.3
    expected = b * a * end / (1 - end - a * end)
    assert 10 ** Spelling(["a"]).logprobs(["ba"])[0] == pytest.approx(expected)


def test_the_characters_of_unicode_share_what_the_end_of_a_word_leaves():
    model = Spelling([])  # so a word of n characters has 0.1 * 0.9**n, before the empty one goes
    words = list(map(chr, range(sys.maxunicode + 1)))
    assert (10 ** model.logprobs(words)).sum() == pytest.approx(0.1)


def test_spellings_outside_the_vocabulary_sum_to_one(monkeypatch):
    monkeypatch.setattr(spelling, "_BLOCK", 2)  # an alphabet of two characters, so that we can
    monkeypatch.setattr(spelling, "_BLOCKS", 1)  # list nearly all its strings
    monkeypatch.setattr(spelling, "_EDGE_SHARE", 0.8)
    strings = ["".join(s) for n in range(1, 17) for s in product("\0\1", repeat=n)]
    known = strings[0], strings[1], strings[3], strings[8]
    unknown = [string for string in strings if string not in known]
    assert 0.995 < (10 ** Spelling(known).logprobs(unknown)).sum() <= 1


def test_known_words_and_all_others_sum_to_one(model, splits):
    first = next(iter(splits[1]))
    for history in ([], first[:1], [first[0], "unheard"]):
        words = [*model.vocabulary, "zyx", "中"]
        logprobs, _ = model.advance_many(
            [model.state_after(history)] * len(words), words, open=True
        )
        unknown = 10 ** (logprobs[-2:] - model.open_vocabulary.spelling.logprobs(words[-2:]))
        assert (10 ** logprobs[:-2]).sum() + unknown == pytest.approx([1, 1])


def test_nothing_is_skipped_and_steps_agree(model, splits):
    text = with_unknown_words(splits[1])
    closed, scores = model.score(text), model.score(text, open=True)
    assert np.isfinite(scores.logprobs).all()
    assert scores.oovs >= len(STRANGE) - 1
    assert (scores.logprobs < closed.logprobs)[~np.isnan(closed.logprobs)].all()
    assert math.isnan(closed.bits_per_character)
    stepped = []
    for sentence in text:
        state = model.start()
        for token in [*sentence, "</s>"]:
            logprob, state = model.advance(state, token, open=True)
            stepped.append(logprob)
    np.testing.assert_allclose(stepped, scores.logprobs, rtol=1e-9)


def test_no_later_word_or_other_sentence_changes_a_probability(winner):
    def logprobs(*lines):
        return winner.score(flmopt.make_corpus(lines), open=True).logprobs

    known = winner.vocabulary[5]
    alone = logprobs(f"{known} unheard")[:2]
    np.testing.assert_allclose(logprobs(f"{known} unheard unheard of")[:2], alone)
    np.testing.assert_allclose(logprobs("unheard unheard", f"{known} unheard")[3:5], alone)


def test_the_test_text_changes_no_choice_and_the_file_keeps_all(winner, splits, tmp_path):
    text = with_unknown_words(splits[2])
    flmopt.search(*splits[:2], text, generations=0).model.save(tmp_path / "model.npz")
    expected = winner.score(text, open=True).logprobs
    retrained = flmopt.train(winner.spec, splits[0])
    for other in (
        flmopt.load(tmp_path / "model.npz"),
        pickle.loads(pickle.dumps(winner)),
        retrained,
    ):
        np.testing.assert_allclose(other.score(text, open=True).logprobs, expected)


def test_an_unknown_word_is_likelier_where_training_had_new_words():
    lines = [line for n in range(200) for line in (f"my name is name{n}", "it is a day")]
    model = flmopt.train(flmopt.ngram(2), flmopt.make_corpus(lines))
    after = [model.advance(model.state_after(word), "eman", open=True)[0] for word in ("is", "a")]
    assert after[0] > after[1] + 1


def test_the_rate_follows_the_vocabulary():
    text = flmopt.make_corpus(f"a a b name{n}" for n in range(100))

    def rate(vocabulary):
        return flmopt.train(flmopt.ngram(1), text, vocabulary).unknown_rate.rates[0]

    words = list(text.columns["W"].values)
    assert rate(None) == pytest.approx(0.2, abs=0.001)
    assert rate(["a"]) == pytest.approx(0.4, abs=0.001)
    assert rate([*words, *(f"other{n}" for n in range(103))]) == pytest.approx(0.1, abs=0.001)


def test_bits_per_character_counts_spaces_and_line_ends(cli, winner, write, tmp_path):
    winner.save(tmp_path / "model.npz")
    content = f"{winner.vocabulary[3]} नया\nunheard\n"
    command = "ppl", tmp_path / "model.npz", write(content), "--open"
    found = json.loads(cli(*command, "--json"))
    assert (found["characters"], found["oovs"]) == (len(content), 2)
    assert 2 ** (-found["bits_per_character"] * len(content)) == pytest.approx(found["ppl"] ** -5)
    assert f"{found['bits_per_character']:.4f} bits per character" in cli(*command)


def test_train_and_ppl_agree_on_unk(cli, write, tmp_path):
    train, text = write("a <unk> b\nb a\na b\n", "train"), write("a <unk>\nb unheard\n")
    spec, model, arpa = tmp_path / "spec.json", tmp_path / "model.npz", tmp_path / "arpa"
    flmopt.write_spec(flmopt.ngram(2), spec)
    cli("train", spec, train, "-o", model)
    assert "Train it again with --unk" in cli("ppl", model, text, "--unk", fails=True)
    cli("train", spec, train, "-o", model, "--unk")
    cli("export", model, "--arpa", arpa)
    plain, *others = (
        json.loads(cli("ppl", *options, text, "--json"))
        for options in ([model], [model, "--unk"], [arpa, "--unk"])
    )
    assert plain["oovs"] == 0
    assert [other["ppl"] for other in others] == pytest.approx([plain["ppl"]] * 2, rel=1e-5)
