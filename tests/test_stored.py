"""Version 1 files, from generated text. Every release must open them, so never rewrite them."""

import json
import shutil
from pathlib import Path

import pytest

import flmopt

STORED = Path(__file__).parent / "stored"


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


def test_a_journal_replays_to_the_recorded_result(run, tmp_path):
    folder, train, dev, result = run
    shutil.copy(folder / "journal.jsonl", tmp_path)
    settings = {name: result["settings"][name] for name in ("space", "population", "max_size")}
    resumed = flmopt.search(train, dev, output=tmp_path, resume=True, generations=2, **settings)
    assert resumed.summary["evaluations"] == result["evaluations"]
    assert resumed.summary["best"]["dev_ppl"] == pytest.approx(result["best"]["dev_ppl"], rel=1e-3)
