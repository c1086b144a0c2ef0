import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from generate import tagged_corpus
from stepping import assert_steps_as_it_scores

import flmopt
from flmopt.corpus.clean import Cleaning
from flmopt.lm.neural import batches, sampling
from flmopt.lm.neural.settings import NetworkSettings
from flmopt.model.frontend import Frontend
from flmopt.model.neural import MixedModel, interpolate, train_network

torch = pytest.importorskip("torch")

TINY = {"size": 16, "epochs": 3, "batch": 200, "dropout": 0.1, "rate": 0.02, "device": "cpu"}
FLAGS = [f"--{name}={value}" for name, value in TINY.items()]


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    """Tiny tensors gain nothing from threads, and lose much on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def models(splits):
    train, dev, _ = splits
    lstm, counted = train_network(train, dev, **TINY), flmopt.train(flmopt.ngram(2), train)
    rnn = train_network(train, dev, cell="rnn", layers=2, factors="W", **TINY)
    return {"lstm": lstm, "rnn": rnn, "counted": counted, "mixed": interpolate(lstm, counted, dev)}


@pytest.fixture(params=["lstm", "rnn", "mixed"])
def model(models, request):
    return models[request.param]


def test_beats_the_unigram(model, splits):
    unigram = flmopt.train(flmopt.ngram(1), splits[0]).score(splits[2])
    scores = model.score(splits[2])
    assert scores.ppl < unigram.ppl
    assert (scores.oovs, scores.signature["vocabulary"]) == (
        unigram.oovs,
        unigram.signature["vocabulary"],
    )


@pytest.mark.parametrize("history", [[], ["w1b"], ["never", "seen"], ["w1a"] * 200])
def test_distribution_sums_to_one(model, history):
    assert model.distribution(history).sum() == pytest.approx(1, abs=1e-5)


def test_a_text_scores_as_its_prefixes_do_alone(model, splits):
    """So nothing is seen of the target's tags, of later words or of other sentences."""
    scored = model.score(splits[2]).by_sentence()
    for sentence, row in zip(list(splits[2])[:8], scored, strict=False):
        for i, (word, logprob) in enumerate(zip(row["tokens"], row["logprobs"], strict=True)):
            p = dict(zip(model.vocabulary, model.distribution(sentence[:i]), strict=True))
            assert p.get(word) == (logprob and pytest.approx(10**logprob, rel=1e-4))


def test_lstm_equals_the_textbook_equations(models):
    lstm = models["lstm"]
    derived = {f.recipe.name: f.values(["unseen"])[0] for f in lstm.encoder.derived}
    w = {name.split()[1]: array.astype(float) for name, array in lstm.network.arrays().items()}
    index, token = lstm.encoder.numbering.index, {"W": "unseen", "L": "E", "P": "V"}
    begin = [len(values) for values in index.values()]
    second = [ids.get((token | derived)[factor], len(ids) + 1) for factor, ids in index.items()]
    h = c = np.zeros(TINY["size"])
    for ids in (begin, second):
        x = sum(w[f"embeddings.{k}"][i] for k, i in enumerate(ids))
        z = w["cell.weight_ih_l0"] @ x + w["cell.weight_hh_l0"] @ h
        z = (z + w["cell.bias_ih_l0"] + w["cell.bias_hh_l0"]).reshape(4, -1)
        enter, keep, _, show = 1 / (1 + np.exp(-z))
        c = keep * c + enter * np.tanh(z[2])
        h = show * np.tanh(c)
    shared = [w[f"embeddings.{list(index).index(f)}"][v] for f, v in lstm.encoder.classes.items()]
    assert len(shared) > 4
    p = np.exp((w["embeddings.0"][:-2] + sum(shared)) @ h + w["bias"])
    assert lstm.distribution([token]) == pytest.approx(p / p.sum(), rel=1e-4)


def test_events_may_come_in_any_order_and_twice(model, splits):
    events = model.encoder.encode(splits[2]).known("W")
    chosen = np.random.default_rng(0).integers(len(events), size=300)
    expected = model.probabilities(events)[chosen]
    assert model.probabilities(events.take(chosen)) == pytest.approx(expected, rel=1e-4)
    assert not len(model.probabilities(events.take(chosen[:0])))


def test_training_repeats_and_keeps_the_best_epoch(splits):
    train, dev, epochs = tagged_corpus(5, 30), splits[1], []
    options = TINY | {"epochs": 60, "patience": 2, "rate": 0.1, "dropout": 0.0, "weight_decay": 0.0}
    state = torch.get_rng_state()
    ppl = train_network(train, dev, progress=epochs.append, **options).perplexity(dev)
    best = min(epochs, key=lambda epoch: epoch.dev_ppl)
    assert best.number < len(epochs) <= best.number + 2
    assert ppl == pytest.approx(best.dev_ppl)
    assert torch.equal(state, torch.get_rng_state())
    assert train_network(train, dev, splits[2], **options).perplexity(dev) == ppl
    assert train_network(train, dev, seed=1, **options).perplexity(dev) != ppl


def test_ctrl_c_keeps_the_best_epoch_so_far(splits):
    def interrupt(epoch):
        raise KeyboardInterrupt

    stopped = train_network(*splits, progress=interrupt, **TINY)
    short = train_network(*splits, **TINY | {"epochs": 1})
    assert stopped.perplexity(splits[1]) == short.perplexity(splits[1])


def test_the_mixture_has_the_best_weight_on_dev(models, splits):
    mixed, dev = models["mixed"], splits[1]
    for weight in np.linspace(0, 1, 21):
        other = MixedModel.of(models["lstm"], models["counted"], weight)
        assert mixed.perplexity(dev) <= other.perplexity(dev) + 1e-4


def test_a_mixture_reads_raw_text_as_its_count_model_does(models, splits, tmp_path):
    counted = replace(models["counted"], frontend=Frontend(Cleaning()))
    interpolate(models["lstm"], counted, splits[1]).save(tmp_path / "m.npz")
    mixed = flmopt.load(tmp_path / "m.npz")
    raw, clean = (flmopt.make_corpus([line]) for line in ("W1B, w2c!", "w1b w2c"))
    assert mixed.perplexity(raw) == models["mixed"].perplexity(clean)


def test_a_simple_rnn_has_its_own_defaults():
    assert NetworkSettings.for_text(99, cell="rnn", rate=None).rate < NetworkSettings.rate
    assert NetworkSettings.for_text(99, cell="rnn", dropout=0.0).dropout == 0


def test_a_saved_model_scores_the_same_with_and_without_tags(model, splits, tmp_path):
    model.save(tmp_path / "m.npz")
    loaded = flmopt.load(tmp_path / "m.npz")
    assert type(loaded) is type(model)
    for text in (splits[2], flmopt.make_corpus(splits[2].sentences())):
        assert loaded.score(text).summary() == model.score(text).summary()


@pytest.mark.parametrize(
    ("fields", "arrays", "message"),
    [
        ({"version": 2}, {}, "Upgrade"),
        ({"weight": 1.5}, {}, "damaged"),
        ({"settings": {"size": 10**9}}, {}, "size must be"),
        ({"settings": {"size": 4096, "layers": 8}}, {}, "limit"),
        ({}, {"weights bias": lambda a: a[1:]}, "damaged"),
        ({}, {"weights bias": lambda a: a * np.nan}, "damaged"),
        ({}, {"weights bias": lambda a: a.astype(object)}, "damaged"),
    ],
)
def test_a_damaged_file_of_version_1_is_refused(tmp_path, fields, arrays, message):
    path = tmp_path / "m.npz"
    with np.load(Path(__file__).parent / "stored/mixed.npz") as archive:
        stored = {name: arrays.get(name, np.asarray)(array) for name, array in archive.items()}
    header = json.loads(stored["neural"].tobytes()) | fields
    np.savez(path, **stored | {"neural": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(flmopt.ModelError, match=f"m.npz: .*{message}"):
        flmopt.load(path)


@pytest.mark.parametrize(
    "damage", [lambda a: a[1:], lambda a: a * np.nan, lambda a: a.astype(object)]
)
def test_damaged_weights_are_refused(models, tmp_path, damage):
    models["mixed"].save(path := tmp_path / "m.npz")
    with np.load(path) as archive:
        stored = dict(archive)
    np.savez(path, **stored | {"learnt 1 weights bias": damage(stored["learnt 1 weights bias"])})
    with pytest.raises(flmopt.ModelError, match=r"m\.npz: .*damaged"):
        flmopt.load(path)


def test_a_network_steps_as_it_scores(model, splits):
    assert_steps_as_it_scores(model, flmopt.make_corpus(list(splits[2])[:5]), rtol=1e-4)


def test_a_mixture_with_a_network_is_retrained_from_its_spec(models, splits, tmp_path):
    flmopt.write_spec(models["mixed"].spec, tmp_path / "s.json")
    retrained = flmopt.train(flmopt.read_spec(tmp_path / "s.json"), splits[0])
    assert retrained.perplexity(splits[2]) == pytest.approx(models["mixed"].perplexity(splits[2]))


def test_mistakes_are_refused_before_training(models, splits):
    train, dev, _ = splits
    long = flmopt.make_corpus([["w1a"] + ["w1b", "w1c"] * (batches.MAX_WORDS // 2)], "long")
    other = flmopt.train(flmopt.ngram(2), dev)
    for texts, options, message in (
        ([train, dev], {"like": other}, "vocabularies differ"),
        ([train, dev], {"like": models["rnn"]}, "Only a count model"),
        ([train, dev], {"factors": "W,X"}, "no factor 'X'"),
        ([train, dev], {"dropout": 1.0}, "Dropout"),
        ([train, dev], {"device": "abacus"}, "Unknown device"),
        ([train, dev, long], {}, "long: a sentence has 5,001 words"),
        ([train, dev, flmopt.make_corpus(["other words"])], {}, "none of its words"),
    ):
        with pytest.raises(flmopt.FlmoptError, match=message):
            train_network(*texts, progress=pytest.fail, **TINY | options)


def test_command_writes_a_mixture_that_other_commands_take(cli, files, tmp_path):
    cli("search", *files, "-o", tmp_path / "search", "--generations=0")
    counted, run = tmp_path / "search/model.npz", tmp_path / "run"
    result = json.loads(cli("lstm", *files, *FLAGS, "-o", run, "--mix", counted, "--json"))
    assert result == json.loads((run / "result.json").read_text())
    change, low, high = result["mixture"]["test_change"]
    assert low <= change <= high
    assert 1 + change == pytest.approx(result["mixture"]["test_ppl"] / result["counts"]["test_ppl"])
    counted.unlink()
    for name, file in (("network", "network.npz"), ("mixture", "model.npz")):
        ppl = json.loads(cli("ppl", run / file, files[5], "--json"))["ppl"]
        assert ppl == pytest.approx(result[name]["test_ppl"])
    assert len(cli("next", run / "model.npz", "w1b", "-n3").splitlines()) == 3
    assert len(cli("sample", run / "model.npz", "-n2").splitlines()) == 2
    assert "already holds" in cli("lstm", *files, *FLAGS, "-o", run, fails=True)


def test_command_takes_a_vocabulary_and_no_test_text(cli, files, write, tmp_path):
    words = write("w1a\nw1b\nw1c\nw2a\nw2b\nw2c\nabsent\n")
    printed = cli("lstm", *files[:4], *FLAGS, "-o", tmp_path / "run", "--vocab", words)
    model = flmopt.load(tmp_path / "run/model.npz")
    assert model.vocabulary == ("</s>", "absent", "w1a", "w1b", "w1c", "w2a", "w2b", "w2c")
    assert f"{model.perplexity(flmopt.read_corpus(files[3])):.2f}" in printed


def test_without_pytorch_the_command_names_the_install_line(files, tmp_path):
    program = "import sys; sys.modules['torch'] = None; from flmopt.cli import main; main()"
    words = [sys.executable, "-c", program, "lstm", *files, "-o", tmp_path / "run"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 1
    assert "pip install '.[lstm]'" in done.stderr
    assert not (tmp_path / "run").exists()


def test_a_sampled_softmax_estimates_the_whole_sum():
    rng, counts = np.random.default_rng(0), 1e6 / np.arange(1, 50_001)
    chances, targets = sampling.chances_of(counts, 100), np.array([3, 49_999, 3])
    assert chances.sum() == pytest.approx(100, rel=0.05)
    samples = [sampling.draw(chances, targets, rng) for _ in range(400)]
    assert all((sample.words[sample.targets] == targets).all() for sample in samples)
    sizes = [np.exp(sample.log_weights).sum() for sample in samples]
    assert np.mean(sizes) == pytest.approx(len(counts), rel=0.03)


def test_a_network_learns_from_a_sampled_softmax(splits):
    networks = (train_network(*splits[:2], **TINY, sample=size) for size in (10**6, 40))
    whole, sampled = (network.perplexity(splits[2]) for network in networks)
    assert sampled != whole
    assert sampled == pytest.approx(whole, rel=0.05)
