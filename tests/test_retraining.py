"""A model keeps the cleaning and the taggers that made its training text."""

import json
from pathlib import Path

import pytest

import flmopt

SAMPLE = Path(__file__).parent.parent / "corpora/tech-blog-sample.txt"
LINES = SAMPLE.read_text(encoding="utf-8").splitlines()
PARTS = {"train": LINES[:400], "dev": LINES[400:480], "test": LINES[480:560]}


@pytest.fixture(scope="module")
def raw(tmp_path_factory):
    folder = tmp_path_factory.mktemp("raw")
    for name, lines in PARTS.items():
        (folder / name).write_text("\n".join(lines), encoding="utf-8")
    return {name: folder / name for name in PARTS}


@pytest.fixture(scope="module")
def run(raw, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    flmopt.run(output=folder, **raw, generations=0, factors="W,P,L")
    return folder


def scored(model, path):
    return flmopt.load(model).score(flmopt.read_corpus(path))


@pytest.mark.parametrize("source", ["", "best.json"])
@pytest.mark.parametrize("text", ["raw", "split/train.txt", "tagged/train.txt"])
def test_the_same_text_in_any_stage_gives_the_runs_model(cli, raw, run, tmp_path, source, text):
    cli("train", run / source, raw["train"] if text == "raw" else run / text, "-o", tmp_path / "m")
    best = json.loads((run / "result.json").read_text())["best"]
    assert scored(tmp_path / "m", raw["test"]).ppl == pytest.approx(best["test_ppl"])


def test_train_and_dev_together_leave_fewer_oovs(cli, raw, run, tmp_path):
    cli("train", run, raw["train"], raw["dev"], "-o", tmp_path / "m")
    before, after = (scored(path, raw["test"]) for path in (run / "model.npz", tmp_path / "m"))
    assert after.corpus.digest == before.corpus.digest
    assert after.oovs < before.oovs
    for text in ([raw["train"], raw["dev"]], flmopt.make_corpus(LINES[:480])):
        assert flmopt.retrain(run, text).perplexity(flmopt.read_corpus(raw["test"])) == after.ppl


def test_a_fixed_vocabulary_stays(raw, tmp_path):
    words = flmopt.read_documents(raw["train"]).corpus.columns["W"].values[50:]
    found = flmopt.run(output=tmp_path, **raw, vocabulary=words, generations=0, first_models=1)
    assert flmopt.retrain(tmp_path, raw["dev"]).vocabulary == found.model.vocabulary


def test_mistakes_are_refused(cli, raw, run, files, tmp_path):
    assert "taggers do not give" in cli("train", run, files[1], "-o", tmp_path / "m", fails=True)
    assert "no model.npz" in cli("train", tmp_path, raw["dev"], "-o", tmp_path / "m", fails=True)
    before = (run / "model.npz").read_bytes()
    cli("train", run, raw["dev"], "-o", run / "model.npz", fails=True)
    assert (run / "model.npz").read_bytes() == before


def test_a_model_of_a_split_cleans_as_the_split_did(cli, write, tmp_path):
    cli("split", SAMPLE, "-o", tmp_path / "s", "--spelling", write("फोन phone", "map"))
    options = [f"--{name}={tmp_path}/s/{name}.txt" for name in PARTS]
    cli("search", *options, "-o", tmp_path / "r", "--generations=0", "--first-models=1")
    cli(
        "train", tmp_path / "r/best.json", *(x.split("=")[1] for x in options), "-o", tmp_path / "m"
    )
    for model in (tmp_path / "r/model.npz", tmp_path / "m"):
        scores = scored(model, write("यह फोन, BLOG है।"))
        assert (list(scores.corpus.sentences()), scores.oovs) == ([["यह", "phone", "blog", "है"]], 0)


def test_a_study_tags_raw_text_as_a_run_does(cli, raw, run, tmp_path):
    options = [f"--{name}={path}" for name, path in raw.items()]
    quick = "--evaluations=1", "--seeds=1", "--no-search", "--json"
    found = json.loads(cli("ablate", *options, *quick, "-o", tmp_path))
    assert found["factors"] == ["P", "L", "C"]
    digests = json.loads((run / "result.json").read_text())["digests"]
    assert [found["digests"][name] for name in PARTS] == [digests[name] for name in PARTS]
    texts = map(flmopt.read_corpus, raw.values())
    study = flmopt.ablate(*texts, factors="L", evaluations=1, seeds=1, default_search=False)
    assert study.summary["digests"] == found["digests"]
