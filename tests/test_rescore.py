import json
import math
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from generate import tagged_corpus

import flmopt

TEXT = "u-a-1 b a\nu-a-2 a b\nu-a-10 a unheard\nv-1\nv-2 a [noise] b\n"
KEYS = [line.split()[0] for line in TEXT.splitlines()]
QUERIES = [
    "show me flights from boston to denver",
    "show me flights from denver to dallas",
    "i need flights to boston",
    "show me the fares from dallas to boston",
]


def costs(*values):
    return "".join(f"{key} {value}\n" for key, value in zip(KEYS, values, strict=True))


@pytest.fixture
def model(tmp_path):
    flmopt.train(flmopt.ngram(2), flmopt.make_corpus(["a b"] * 9 + ["b"])).save(tmp_path / "m")
    return tmp_path / "m"


def test_the_model_ranks_and_costs_count(cli, model, write):
    text = write(TEXT)
    assert cli("rescore", model, text, "--noise=[noise]") == "u-a a b\nv a b\n"
    assert cli("rescore", model, text) == "u-a a b\nv a [noise] b\n"
    for option, against in (("--ac-cost", 500), ("--lm-cost", 50)):
        cost = write(costs(0, against, against, 0, 0), "cost")
        assert cli("rescore", model, text, option, cost) == "u-a b a\nv a [noise] b\n"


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


def lists_of(*utterances, **more):
    """Each utterance is a list of texts and their scores."""
    hypotheses = ([flmopt.Hypothesis(text.split(), x) for text, x in own] for own in utterances)
    return flmopt.Nbest({f"u{number}": own for number, own in enumerate(hypotheses)}, **more)


def model_scores(model, *texts):
    rescorer = flmopt.Rescorer(model, lists_of([(text, -1) for text in texts]))
    return rescorer._all.column("model") / math.log(10)


@pytest.mark.parametrize("unk", [False, True])
def test_an_unknown_word_costs_its_spelling_and_never_gains(splits, unk):
    spec = replace(flmopt.ngram(3), rules=flmopt.Rules(False, unk))
    model = flmopt.train(spec, splits[0], sorted(splits[0].columns["W"].values)[1:])
    known = [words for words in splits[1].sentences() if set(words) <= set(model.vocabulary)]
    scores = model_scores(model, *map(" ".join, known))
    for word in ("unheard", "<unk>"):
        assert (model_scores(model, *(" ".join([word, *x[1:]]) for x in known)) < scores).all()
    text = " ".join([*known[0], "unheard"])
    expected = model.score(flmopt.make_corpus([text]), open=True).logprob
    assert model_scores(model, text) == pytest.approx([expected])


@pytest.mark.parametrize("trained", [str.lower, str.upper, str.title])
@pytest.mark.parametrize(
    "texts",
    [
        ["show me flights from boston to denver", "show me flights boston denver", "show"],
        ["SHOW ME FLIGHTS FROM BOSTON TO DENVER", "SHOW ME FLIGHTS BOSTON DENVER", "SHOW"],
        ["Show me flights from Boston to Denver.", "Show me flights from Boston to", "show"],
    ],
)
def test_case_and_punctuation_are_mapped_for_scoring_only(trained, texts):
    model = flmopt.train(flmopt.ngram(3), flmopt.make_corpus(map(trained, QUERIES)))
    rescorer = flmopt.Rescorer(model, lists_of(zip(texts, (-100, -130, -400), strict=True)))
    assert rescorer.best() == {"u0": texts[0].split()}
    assert rescorer.oov_percent == 0
    assert rescorer.report({"u0": QUERIES[0].split()})["before"] == 0
    plain = [trained(text.rstrip(".")) for text in texts]
    assert model_scores(model, *texts) == pytest.approx(model_scores(model, *plain))


def test_punctuation_that_the_model_knows_is_scored():
    model = flmopt.train(flmopt.ngram(2), flmopt.make_corpus(["yes , we can .", "get 'em"]))
    assert model_scores(model, "Yes, we can.", "Get 'em!") == pytest.approx(
        model_scores(model, "yes , we can .", "get 'em")
    )


@pytest.mark.parametrize("cleaning", [None, flmopt.Cleaning()])
def test_no_token_is_free(cleaning):
    model = flmopt.train(flmopt.ngram(2), flmopt.make_corpus(QUERIES))
    model = model.behind(replace(model.frontend, cleaning=cleaning))
    extras = ["", "...", "♪", "😀", "%", "[noise]", "<unk>", "\u200d", "<a href=x>"]
    plain, *others = model_scores(model, *(f"show me {extra} flights" for extra in extras))
    assert max(others) < plain - 1


def test_error_rates_count_han_by_character_and_keep_apostrophes(model):
    rescorer = flmopt.Rescorer(flmopt.load(model), lists_of([("我们，Go 去 em.", -1)]))
    report = rescorer.report({"u0": ["我", "们go来", "'em"]})
    assert (report["reference_length"], report["before"]) == (5, 40)


def test_an_impossible_hypothesis_does_not_upset_the_weights(model):
    lists = lists_of(*[[("b a", -1), ("a b", -1.1), ("a", -9)]] * 12, [("b", -1), ("a b", -1e308)])
    rescorer = flmopt.Rescorer(flmopt.load(model), lists)
    truth = {name: ["b"] if name == "u12" else ["a", "b"] for name in lists.lists}
    assert rescorer.best() == rescorer.best(rescorer.tune(truth)) == truth


def test_a_pause_is_not_a_word(cli, model, write):
    assert cli("rescore", model, write("-10 -2 2 b a\n-10 -2 2 a -pau- b\n", "u")) == "u a b\n"


def test_an_empty_list_is_an_empty_result_in_any_place(cli, model, tmp_path):
    (tmp_path / "lists").mkdir()
    for name, text in {"a": "", "b": "-10 -2 2 a b\n", "c": "\n"}.items():
        (tmp_path / f"lists/{name}.score").write_text(text)
    assert cli("rescore", model, tmp_path / "lists") == "a\nb a b\nc\n"


def test_word_ids_need_their_table(cli, model, write):
    command = "rescore", model, write("u-1 6 5\nu-2 5 6\n"), "--ac-cost", write("u-1 9\nu-2 9", "c")
    assert "--words" in cli(*command, fails=True)
    assert cli(*command, "--words", write("<eps> 0\na 5\nb 6\n", "words.txt")) == "u a b\n"
    assert "id '6'" in cli(*command, "--words", write("a 5\n", "words.txt"), fails=True)


def test_lists_without_scores_are_not_ranked_silently(cli, model, write, caplog):
    references = write("1089-134686-0000 a b\n1089-134686-0001 b a\n")
    assert "seems to be a transcript" in cli("rescore", model, references, fails=True)
    flmopt.Rescorer(flmopt.load(model), flmopt.read_nbest(write(TEXT)))
    assert "no scores" in caplog.text


def test_the_output_cannot_replace_the_weights(cli, model, write, tmp_path):
    command = "rescore", model, write(TEXT), "--ref", write("u-a a b\nv a b\n", "ref"), "--tune"
    same = "--weights", tmp_path / "w.json", "-o", tmp_path / "." / "w.json"
    assert "Name two files" in cli(*command, *same, fails=True)
    assert not (tmp_path / "w.json").exists()


@pytest.fixture(scope="module")
def reader(splits):
    """A model that reads documents."""
    texts = (replace(x, documents=np.arange(len(x), dtype=np.int32) // 20) for x in splits[:2])
    model = flmopt.search(*texts, generations=0).model
    assert model.reads_documents
    return model


def test_the_context_is_what_was_chosen_earlier_in_the_same_document(reader, splits):
    rng, lines = random.Random(0), [" ".join(words) for words in splits[2].sentences()]
    lines[3] += " unheard"
    utterances = [
        [(f"{lines[n]} {rng.choice(lines[:6])}", -rng.random()) for _ in range(4)]
        for n in range(12)
    ]
    documents = {f"u{n}": "ab"[n % 2] for n in range(11)}  # they take turns; the last is alone
    rescorer = flmopt.Rescorer(reader, lists_of(*utterances, documents=documents))
    best, earlier, expected = rescorer.best(flmopt.Weights(1.0)), {}, []
    for (name, words), listed in zip(best.items(), utterances, strict=True):
        history, own = earlier.setdefault(documents.get(name), []), []
        for text, _ in listed:
            corpus = flmopt.make_corpus([*history, text])
            corpus = replace(corpus, documents=np.zeros(len(corpus), np.int32))
            own.append(reader.score(corpus, open=True).logprobs[-len(text.split()) - 1 :].sum())
        totals = math.log(10) * np.array(own) + [score for _, score in listed]
        assert words == listed[totals.argmax()][0].split()
        history.append(words)
        expected += own
    assert rescorer._all.column("model") / math.log(10) == pytest.approx(expected)
    assert any(best[f"u{n}"] != own[0][0].split() for n, own in enumerate(utterances))


def test_a_name_that_was_chosen_is_preferred_later_and_a_rival_is_not(model):
    first, second = [("a zork", -1), ("a zorg", -90)], [("b zorg", -1), ("b zork", -1.1)]
    weights = flmopt.Weights(1.0, repeat_weight=2.0)
    for documents, expected in (({}, "zorg"), ({"u0": "d", "u1": "d"}, "zork")):
        lists = lists_of(first, second, documents=documents, references={"u0": ["a", "zorg"]})
        assert flmopt.Rescorer(flmopt.load(model), lists).best(weights)["u1"] == ["b", expected]


def test_untuned_weights_follow_the_scale_of_the_scores(splits, write):
    model = flmopt.train(flmopt.ngram(3), splits[0])
    text, _, costs, _, references, _ = noisy_lists(tagged_corpus(7, 300), write, "test")
    lists, truth = flmopt.read_nbest(text, costs), flmopt.read_transcripts(references, "kaldi")
    rescorer = flmopt.Rescorer(model, lists)
    report = rescorer.report(truth)
    assert report["after"] < report["before"]
    for scale in (1 / 64, 1024):
        scaled = {
            name: [h._replace(acoustic=scale * h.acoustic) for h in own]
            for name, own in lists.lists.items()
        }
        assert flmopt.Rescorer(model, flmopt.Nbest(scaled)).best() == rescorer.best()


def test_the_first_pass_keeps_the_weight_that_ordered_its_lists(model):
    rng, lists = random.Random(0), {}
    for number in range(100):
        own = [
            flmopt.Hypothesis([rng.choice("ab")], rng.gauss(0, 9), rng.gauss(0, 4)) for _ in "1234"
        ]
        lists[f"u{number}"] = sorted(own, key=lambda h: -h.acoustic - 2.5 * h.first_pass)
    weights = flmopt.Rescorer(flmopt.load(model), flmopt.Nbest.of(lists)).scaled_weights
    assert 1.25 <= round(weights.lm_weight * (1 - weights.mix), 9) < 2.5


def test_weights_come_back_from_their_file(tmp_path):
    weights, stored = flmopt.Weights(*range(1, 13), {"uh": 0.5, "हाँ": -1}), Path(__file__).parent
    weights.save(tmp_path / "weights.json")
    assert flmopt.Weights.read(tmp_path / "weights.json") == weights
    assert flmopt.Weights.read(stored / "stored/weights-3.json") == weights
    assert flmopt.Weights.read(stored / "stored/weights-2.json") == flmopt.Weights(*range(1, 10))


@pytest.mark.parametrize("words", [["a"], {"a": "much"}, {"a": None}, {"a": 1e200}, None])
def test_bad_word_weights_are_refused(tmp_path, words):
    flmopt.Weights().save(path := tmp_path / "weights.json")
    path.write_text(json.dumps({**json.loads(path.read_text()), "word_weights": words}))
    with pytest.raises(flmopt.FlmoptError, match="not a weights file"):
        flmopt.Weights.read(path)


def test_consensus_by_hand(model):
    """The ranks have 6, 3 and 2 votes of 11. A word counts twice its votes, less one."""
    lists = lists_of([("a b", -1), ("A, a b", -2), ("c", -3)], [("c", -1)], [("", -1)])
    consensus = flmopt.Rescorer(flmopt.load(model), lists)._all.column("consensus")
    assert consensus == pytest.approx([14 / 11, 9 / 11, -7 / 11, 1, 0])


def test_lists_without_any_word(model):
    rescorer = flmopt.Rescorer(flmopt.load(model), lists_of([("", -1), ("", -2)]))
    assert rescorer.best(rescorer.tune({"u0": ["a"]})) == {"u0": []}


def test_no_later_utterance_changes_a_choice_under_tuned_weights(model):
    def rescorer(last):
        utterances = [("b zorg", -1), ("b zork", -1.1)], [(last, -1), ("a", -3)]
        lists = lists_of(*utterances, documents={"u0": "x", "u1": "x"})
        return flmopt.Rescorer(flmopt.load(model), lists)

    tuning = rescorer("a zork")
    weights = tuning.tune({"u0": ["b", "zork"], "u1": ["a", "zork"]})
    other = rescorer("a zorg")
    assert tuning.best(weights)["u0"] == other.best(weights)["u0"] == ["b", "zork"]
    assert (tuning._all.features[:2] == other._all.features[:2]).all()


def test_tuning_learns_a_recogniser_s_habit_in_any_case_and_punctuation():
    """Only a weight for each word can tell the two lists apart."""
    model = flmopt.train(flmopt.ngram(1), flmopt.make_corpus(["aa bb cc dd"]))
    utterances = [[("aa", -1), ("bb", -1.1)], [("cc", -1), ("dd", -1.1)]] * 20
    truth = {f"u{n}": ["cc" if n % 2 else "bb"] for n in range(40)}
    weights = flmopt.Rescorer(model, lists_of(*utterances)).tune(truth)
    assert weights.word_weights["bb"] > 0 > weights.word_weights["aa"]
    written = lists_of(*([(f"{text.upper()}.", x) for text, x in own] for own in utterances[:2]))
    assert flmopt.Rescorer(model, written).best(weights) == {"u0": ["BB."], "u1": ["CC."]}


def test_untuned_a_model_does_not_drop_words_from_lists_without_scores():
    model = flmopt.train(flmopt.ngram(2), flmopt.make_corpus(QUERIES))
    said = "show me the flights to dallas"
    rescorer = flmopt.Rescorer(model, lists_of([(said, 0), ("show me", 0)]))
    assert rescorer.best() == {"u0": said.split()}
    assert rescorer.best(replace(rescorer.scaled_weights, shortening_weight=0)) != rescorer.best()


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


def test_a_network_reads_a_history_once_for_all_rivals(monkeypatch):
    pytest.importorskip("torch")
    from flmopt.lm.neural import scoring

    stored, read, tokens = Path(__file__).parent / "stored", scoring.TrainedNetwork._read, []
    lines = [" ".join(x) for x in flmopt.read_corpus(stored / "dev.txt").sentences()]
    utterances = [[(line, -n) for n, line in enumerate(lines[i : i + 6])] for i in range(12)]
    lists = lists_of(*utterances, documents={f"u{n}": "d" for n in range(12)})

    def counted(self, events, pieces):
        tokens[-1] += (pieces.stops - pieces.starts).sum()
        return read(self, events, pieces)

    def scores():
        tokens.append(0)
        rescorer = flmopt.Rescorer(flmopt.load(stored / "network-2.npz"), lists)
        rescorer.best(flmopt.Weights(1.0))
        return rescorer._all.column("model")

    monkeypatch.setattr(scoring.TrainedNetwork, "_read", counted)
    monkeypatch.setattr(scoring, "_FEW_ROWS", 0)
    recalled = scores()
    monkeypatch.setattr(scoring, "_STATES_A_ROW", math.inf)
    assert recalled == pytest.approx(scores(), rel=1e-5)
    assert 2 * tokens[0] < tokens[1]


def test_lists_and_references_may_be_paths(model, write):
    lists, truth = write(TEXT), write("u-a a b\nv a b\n", "truth")
    references = {"u-a": ["a", "b"], "v": ["a", "b"]}
    read = flmopt.Rescorer(model, flmopt.read_nbest(lists))
    for kind in (Path, str):
        named = flmopt.Rescorer(model, kind(lists))
        assert named.best() == read.best()
        assert named.tune(kind(truth)) == read.tune(references)
        assert named.report(kind(truth))["before"] == 100
    with pytest.raises(flmopt.FlmoptError, match="absent"):
        read.tune(Path(truth).with_name("absent"))


def test_an_arpa_file_s_own_unk_is_used_from_a_path_too(tmp_path):
    spec = replace(flmopt.ngram(2), rules=flmopt.Rules(virtual_begin=False, unk=True))
    text = ["a <unk> b", "a <unk> b", "a c", "b c c"]
    flmopt.write_arpa(flmopt.train(spec, text), path := tmp_path / "lm.arpa")
    lists = lists_of([("a zorg b", -1), ("a c b", -1)])
    by_path, loaded = (flmopt.Rescorer(x, lists) for x in (path, flmopt.load(path, unk=True)))
    assert by_path._all.features.tolist() == loaded._all.features.tolist()
