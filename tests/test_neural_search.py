"""Networks as members of a search's winner."""

import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from generate import tagged_corpus
from stepping import assert_steps_as_it_scores
from test_long_runs import LOOPBACK

import flmopt
from flmopt.evolution import networks
from flmopt.lm.components.recurrent import Recurrent
from flmopt.lm.mixture import Mixture
from flmopt.lm.neural import batches, scoring, similarity
from flmopt.lm.neural.settings import NetworkSettings
from flmopt.lm.tuning import NO_GRADIENT

pytest.importorskip("torch")

# With order 1 the counts see no history, so a network is sure to help.
QUICK = {"neural": True, "neural_epochs": 3, "order": 1, "generations": 0, "first_models": 1}
SMALL = NetworkSettings(size=16, epochs=2, batch=128, context=5, cache=20)


def in_documents(corpus, length):
    return replace(corpus, documents=np.arange(len(corpus)) // length)


def networks_of(model):
    return [part for part in model.spec.components if isinstance(part, Recurrent)]


def same_weights(first, second):
    pairs = zip(networks_of(first), networks_of(second), strict=True)
    arrays = [(first.counts.learnt(a).arrays(), second.counts.learnt(b).arrays()) for a, b in pairs]
    return arrays and all(np.array_equal(a[name], b[name]) for a, b in arrays for name in a)


@pytest.fixture(scope="module")
def found(splits, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return flmopt.search(*splits, output=folder, jobs=2, **QUICK), folder


@pytest.fixture(scope="module", params=[0, 5], ids=["sentence", "document"])
def alone(splits, request):
    """A network with a cache, whose context and cache are shorter than the test's documents."""
    member = Recurrent(("W", "P"), replace(SMALL, context=request.param))
    return flmopt.train(Mixture.of([member], [1.0]), in_documents(splits[0], 10))


@pytest.fixture(scope="module")
def text(splits):
    return in_documents(flmopt.make_corpus(list(splits[2])[:16]), 8)


def test_networks_join_where_they_help_and_are_saved(found, splits):
    result, folder = found
    counts = flmopt.search(*splits, **QUICK | {"neural": False, "neural_epochs": None})
    assert networks_of(result.model)
    assert not result.model.reads_documents
    assert result.summary["best"]["test_ppl"] < counts.summary["best"]["test_ppl"]
    loaded = flmopt.load(folder / "model.npz")
    assert loaded.perplexity(splits[2]) == result.summary["best"]["test_ppl"]
    assert loaded.distribution(["w1b", "unseen", "w1b"]).sum() == pytest.approx(1, abs=1e-5)
    assert "recurrent network" in (folder / "report.html").read_text()


def test_networks_that_do_not_help_stay_out(splits):
    untrained = QUICK | {"order": 3, "first_models": None, "neural_epochs": 0.001}
    assert not networks_of(flmopt.search(*splits[:2], **untrained).model)


def test_neither_the_jobs_nor_the_test_text_change_the_model(found, splits):
    other = flmopt.search(*splits[:2], tagged_corpus(9, 30), jobs=1, **QUICK).model
    assert other.spec == found[0].model.spec
    assert same_weights(other, found[0].model)


def test_the_spec_trains_the_same_networks_again(found, splits):
    retrained = flmopt.train(flmopt.read_spec(found[1] / "best.json"), splits[0])
    assert same_weights(retrained, found[0].model)


def test_after_ctrl_c_the_epochs_repeat_the_run_and_resuming_ends_it(
    found, splits, tmp_path, ctrl_c, monkeypatch
):
    monkeypatch.setattr(networks, "_ROUND_TOKENS", 1500)
    ctrl_c(networks, "_advance", 4)
    stopped = flmopt.search(*splits, output=tmp_path, **QUICK)
    epochs = stopped.summary["settings"]["neural_epochs"]
    assert stopped.summary["interrupted"]
    assert 0 < epochs < QUICK["neural_epochs"]
    repeated = flmopt.search(*splits, **QUICK | {"neural_epochs": epochs})
    assert same_weights(repeated.model, stopped.model)
    resumed = flmopt.search(*splits, output=tmp_path, resume=True, **QUICK)
    assert resumed.model.spec == found[0].model.spec
    trained, training = [], Recurrent.training
    monkeypatch.setattr(Recurrent, "training", lambda *a: trained.append(a[0]) or training(*a))
    again = flmopt.search(*splits, output=tmp_path, resume=True, **QUICK)
    assert not {*trained} & {*networks_of(again.model)}  # a finished run has its networks
    assert same_weights(again.model, found[0].model)


def test_a_size_cap_counts_the_networks(found, splits):
    network = found[0].model.counts.learnt(networks_of(found[0].model)[0])
    size = sum(array.nbytes for array in network.arrays().values()) / 1e6
    for share, expected in ((0.8, 0), (1.5, 1)):
        capped = flmopt.search(*splits[:2], max_size=share * size, **QUICK)
        assert len(networks_of(capped.model)) == expected
        assert capped.summary["best"]["megabytes"] <= share * size


def test_a_cluster_gives_the_same_model(found, splits):
    distributed = pytest.importorskip("distributed")
    options = {"processes": False, "protocol": "tcp://", **LOOPBACK}
    with distributed.LocalCluster(n_workers=1, **options) as cluster:
        remote = flmopt.search(*splits[:2], scheduler=cluster.scheduler_address, **QUICK)
    assert remote.model.spec == found[0].model.spec


def test_a_time_limit_ends_the_training(splits):
    result = flmopt.search(*splits[:2], time=1, **QUICK | {"neural_epochs": 10**6})
    assert result.summary["settings"]["neural_epochs"] < 10**6
    assert not result.summary["interrupted"]


def test_networks_join_beside_extra_text(splits):
    result = flmopt.search(*splits[:2], extra_text=[tagged_corpus(7, 50)], **QUICK)
    assert networks_of(result.model)
    assert result.model.distribution(["w1b"]).sum() == pytest.approx(1, abs=1e-5)


def test_the_command_reads_documents_and_takes_unk(cli, files, tmp_path):
    options = "--neural", "--neural-epochs=3", "--order=1", "--generations=0", "--first-models=1"
    printed = cli("search", *files, "-o", tmp_path / "run", *options, "--unk", "--documents=file")
    assert "--neural --neural-epochs 3" in printed
    result = json.loads((tmp_path / "run/result.json").read_text())
    assert result["best"]["test_oovs"] == 0
    members = networks_of(flmopt.load(tmp_path / "run/model.npz"))
    assert {member.reads_documents for member in members} == {True}


def test_without_pytorch_a_search_fails_at_once(files, tmp_path):
    program = "import sys; sys.modules['torch'] = None; from flmopt.cli import main; main()"
    words = [sys.executable, "-c", program, "search", *files, "--neural", "-o", tmp_path / "run"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert (done.returncode, "pip install '.[lstm]'" in done.stderr) == (1, True)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("wrong", [{"space": "srilm"}, {"single_graph": True}, {"neural": False}])
def test_settings_that_rule_networks_out_are_refused(splits, wrong):
    with pytest.raises(flmopt.SearchError, match="--neural"):
        flmopt.search(*splits, **QUICK | wrong)


def test_a_network_with_a_cache_sums_to_one(alone, text):
    history = [token for sentence in text for token in (*sentence, "</s>")] + ["unseen", "w1b"]
    assert alone.distribution(history).sum() == pytest.approx(1, abs=1e-5)


def test_steps_equal_bulk_scoring(alone, text, monkeypatch):
    """A step knows no later word and no other document, so bulk scoring uses none either."""
    assert_steps_as_it_scores(alone, text, rtol=1e-4)
    expected = alone.score(text).logprobs
    monkeypatch.setattr(scoring, "_BLOCK", 17)
    monkeypatch.setattr(scoring, "_FEW_ROWS", 0)
    np.testing.assert_allclose(alone.score(text).logprobs, expected, rtol=1e-4)


def test_only_a_network_with_context_uses_the_document(alone, text):
    apart = replace(text, documents=None)
    same = alone.perplexity(text) == pytest.approx(alone.perplexity(apart), rel=1e-6)
    assert same != alone.reads_documents


def test_the_gradient_of_the_cache_is_right(alone, text):
    events, member = alone.encoder.encode(text).known("W"), networks_of(alone)[0]
    scorer, start = member.scorer(alone.queries(events)), member.prior.mean + 2
    rest = np.full(len(events), 0.01)
    step = 1e-5 * np.random.default_rng(0).normal(size=len(start))
    p = [scorer(start + sign * step, 0, len(events), NO_GRADIENT)[0] for sign in (1, -1)]
    change = np.log((p[0] + rest) / (p[1] + rest)).sum() / 2
    assert scorer(start, 0, len(events), rest)[1] @ step == pytest.approx(change, rel=1e-4)


def test_the_cache_on_paper():
    """The earlier words 0, 1 and an unknown one have cosines of 0.6, 0.96 and 1 with the last."""
    states = np.array([[1, 0], [8, 6], [3, 4], [3, 4]], np.float32)
    words, last = np.array([0, 1, -1, 1], np.int32), np.array([3])
    found = similarity.tallies(states, words, np.float32([-1, -1]), last, last, words[3:])
    expected = np.zeros((2, similarity.BINS))
    expected[0, 6], expected[:, 9], expected[:, 10] = 1, 0.4, 0.6
    np.testing.assert_allclose(found[..., 0], expected, atol=1e-5)


@pytest.mark.parametrize("documents", [False, True])
def test_an_epoch_has_every_position_and_keeps_sentences_whole(alone, splits, documents):
    events = alone.encoder.encode(in_documents(splits[0], 100))
    grids = batches.training_grids(events, 64, documents, np.random.default_rng(0))
    epoch = np.concatenate([next(grids) for _ in range(-(-len(events) // 64))])
    assert set(epoch.ravel()) == set(range(len(events)))
    assert not events.offsets[epoch[1:][np.diff(epoch, axis=0) != 1]].any()


def test_the_stage_with_extra_text_keeps_the_networks_of_the_first(found, splits, monkeypatch):
    trained, training = [], Recurrent.training

    def counted(member, text):
        trained.append(member)
        return training(member, text)

    monkeypatch.setattr(Recurrent, "training", counted)
    extra = [tagged_corpus(9, 60)]
    model = flmopt.search(*splits[:2], extra_text=extra, jobs=1, **QUICK).model
    assert networks_of(model)
    for member in networks_of(model):
        assert trained.count(member) == 1
        ours, first = (x.counts.learnt(member).arrays() for x in (model, found[0].model))
        assert all(np.array_equal(ours[name], first[name]) for name in ours)
