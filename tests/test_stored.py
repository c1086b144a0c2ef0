"""Stored files, from generated text. Every release must open them, so never rewrite them."""

import json
import shutil
from pathlib import Path

import blog_server
import numpy as np
import pytest

import flmopt
from flmopt.evolution.loop import Evolution

STORED = Path(__file__).parent / "stored"
serve = blog_server.serve


@pytest.fixture(params=["full", "srilm"])
def run(request):
    folder = STORED / request.param
    train, dev = (flmopt.read_corpus(STORED / f"{name}.txt") for name in ("train", "dev"))
    return folder, train, dev, json.loads((folder / "result.json").read_text())


def test_a_model_and_its_spec_give_the_recorded_perplexity(run):
    folder, train, dev, result = run
    retrained = flmopt.train(flmopt.read_spec(folder / "best.json"), train)
    for model in (flmopt.load(folder / "model.npz"), retrained):
        assert model.perplexity(dev) == pytest.approx(result["best"]["dev_ppl"], rel=1e-6)


def resume(run, output):
    _, train, dev, result = run
    settings = {name: result["settings"][name] for name in ("space", "population", "max_size")}
    return flmopt.search(train, dev, output=output, resume=True, generations=2, **settings)


def test_a_version_1_journal_goes_on_from_best_json(run, tmp_path, caplog):
    folder, train, dev, result = run
    shorter = dev.select(np.arange(len(dev)) > 0, "dev")
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    with pytest.raises(flmopt.SearchError, match=r"changed \(dev\)"):
        resume((folder, train, shorter, result), tmp_path)
    resumed = resume(run, tmp_path)
    assert "goes on from best.json" in caplog.text
    assert resumed.history["nodes"][0] == result["best"]["nodes"]
    assert resumed.summary["best"]["dev_ppl"] <= 1.000001 * result["best"]["dev_ppl"]
    assert (tmp_path / "journal.jsonl").read_bytes() == (folder / "journal.jsonl").read_bytes()
    assert resume(run, tmp_path).history.equals(resumed.history)


def test_a_version_1_journal_alone_is_searched_again(run, tmp_path, caplog):
    shutil.copy(run[0] / "journal.jsonl", tmp_path)
    resumed = resume(run, tmp_path)
    assert "runs again" in caplog.text
    assert resumed.history.equals(resume(run, tmp_path / "fresh").history)


def test_a_version_2_journal_gives_its_winner_without_breeding(run, tmp_path, monkeypatch):
    folder, _, _, result = run
    shutil.copy(STORED / f"{folder.name}-journal-2.jsonl", tmp_path / "journal.jsonl")
    monkeypatch.delattr(Evolution, "step")
    resumed = resume(run, tmp_path).summary
    assert resumed["evaluations"] == result["evaluations"]
    assert resumed["best"]["dev_ppl"] == pytest.approx(result["best"]["dev_ppl"], rel=1e-3)


@pytest.mark.parametrize(("name", "ppl"), [("network", 35.89979), ("mixed", 35.04000)])
def test_a_network_gives_the_recorded_perplexity(name, ppl):
    pytest.importorskip("torch")
    model, dev = flmopt.load(STORED / f"{name}.npz"), flmopt.read_corpus(STORED / "dev.txt")
    assert model.perplexity(dev) == pytest.approx(ppl, rel=1e-5)


def test_a_network_with_affixes_and_a_cache_gives_the_recorded_perplexity():
    pytest.importorskip("torch")
    dev = flmopt.read_corpus(STORED / "dev.txt", documents="file")
    assert flmopt.load(STORED / "network-2.npz").perplexity(dev) == pytest.approx(
        57.49861, rel=1e-5
    )


def test_a_model_with_its_cleaning_and_taggers_gives_the_recorded_perplexity():
    model, raw = flmopt.load(STORED / "raw-model.npz"), flmopt.read_corpus(STORED / "raw.txt")
    assert model.perplexity(raw) == pytest.approx(91.4713, rel=1e-5)


def test_lists_and_a_pos_model_give_the_recorded_tags(cli, tmp_path):
    stored = ["--lists", STORED / "lists", "--pos-model", STORED / "pos.json"]
    cli("tag", STORED / "raw.txt", *stored, "-o", tmp_path / "tagged")
    assert (tmp_path / "tagged").read_bytes() == (STORED / "raw.tagged").read_bytes()


def test_rescoring_weights():
    assert flmopt.Weights.read(STORED / "weights.json") == flmopt.Weights(7.5, -1.25, 0.75)


def test_a_crawl_continues_with_its_pages(serve, tmp_path):
    shutil.copy(STORED / "crawl.jsonl.state", tmp_path)
    assert flmopt.crawl_sites(serve().url, tmp_path / "crawl.jsonl", delay=0).pages == 2
    assert (tmp_path / "crawl.jsonl").read_bytes() == (STORED / "crawl.jsonl").read_bytes()
    assert len(flmopt.read_documents(STORED / "crawl.jsonl").corpus) == 8


def test_version_2_with_documents_extra_text_and_interpolation_gives_the_recorded_perplexity():
    train = flmopt.read_corpus(STORED / "train.txt")
    dev = flmopt.read_corpus(STORED / "dev.txt", documents="file")
    extra = train.select(np.arange(len(train)) < 20, "extra")
    retrained = flmopt.train(flmopt.read_spec(STORED / "spec-2.json"), train, extra_text=[extra])
    for model in (flmopt.load(STORED / "model-2.npz"), retrained):
        assert model.perplexity(dev) == pytest.approx(33.12204, rel=1e-5)
    interpolated = flmopt.load(STORED / "interpolated-2.npz")
    assert interpolated.perplexity(dev) == pytest.approx(37.47332, rel=1e-5)


@pytest.mark.parametrize(
    ("name", "text", "documents", "ppl"),
    [
        ("model-3", "dev", "file", 33.12204),
        ("interpolated-3", "dev", "file", 37.47332),
        ("raw-model-3", "raw", "auto", 91.4713),
    ],
)
def test_version_3_gives_the_recorded_perplexity(name, text, documents, ppl):
    corpus = flmopt.read_corpus(STORED / f"{text}.txt", documents=documents)
    assert flmopt.load(STORED / f"{name}.npz").perplexity(corpus) == pytest.approx(ppl, rel=1e-5)
