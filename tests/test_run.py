"""From the raw sample to a model that takes raw text."""

import json
from pathlib import Path

import numpy as np
import pytest

import flmopt

SAMPLE = Path(__file__).parent.parent / "corpora/tech-blog-sample.txt"
LINES = SAMPLE.read_text(encoding="utf-8").splitlines()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    flmopt.run(SAMPLE, folder, generations=1)
    return folder


def test_each_stage_is_kept_and_the_model_takes_raw_text(cli, folder):
    result = json.loads((folder / "result.json").read_text())
    assert result["best"]["test_ppl"] < result["baseline"]["test_ppl"]
    assert result["best"]["supplied_factors"] == []
    sizes = [len(flmopt.read_corpus(folder / f"tagged/{n}.txt")) for n in ("train", "test", "dev")]
    assert np.array(sizes) / sum(sizes) == pytest.approx(np.array([12, 2, 1]) / 15, abs=0.02)
    assert len(flmopt.read_corpus(folder / "clean.txt")) >= sum(sizes)
    assert f"{result['best']['test_ppl']:.1f}" in (folder / "report.html").read_text("utf-8")
    for model, name in (("model.npz", "best"), ("baseline.npz", "baseline")):
        for stage in ("split", "tagged"):
            totals = json.loads(cli("ppl", folder / model, folder / stage / "test.txt", "--json"))
            assert totals["ppl"] == result[name]["test_ppl"]


def test_the_stages_as_commands_give_the_same_tags(cli, folder, tmp_path):
    cli("tag", folder / "split/dev.txt", "--lists", folder / "lists", "-o", tmp_path / "dev.txt")
    ours, theirs = map(flmopt.read_corpus, (tmp_path / "dev.txt", folder / "tagged/dev.txt"))
    assert ours.digest == theirs.digest


def test_later_raw_words_change_no_earlier_probability(folder):
    model = flmopt.load(folder / "model.npz")
    for line, other in zip(LINES[:30], LINES[30:60], strict=True):
        start = line.split()[:4]
        texts = [line, " ".join(start + other.split()[2:]), " ".join(start)]
        scores = [model.score(flmopt.make_corpus([text]), keep_lines=True) for text in texts]
        kept = scores[2].corpus.words
        for changed in scores[1:]:
            # A vector kernel rounds the last bit differently at the end of an array.
            np.testing.assert_allclose(changed.logprobs[:kept], scores[0].logprobs[:kept], 1e-14)


def test_raw_hypotheses_are_cleaned_but_written_as_they_came(cli, folder, write):
    backwards = " ".join(reversed(LINES[0].split()))
    lists = write(f"u-1 {backwards}\nu-2 {LINES[0].upper()}\nv-1 ...\n")
    assert cli("rescore", folder / "model.npz", lists) == f"u {LINES[0].upper()}\nv ...\n"


def test_the_test_text_reaches_neither_lists_nor_winner(write, tmp_path):
    train, dev = write("\n".join(LINES[:300]), "train"), write("\n".join(LINES[300:350]), "dev")
    runs = []
    for name, lines in (("a", LINES[400:450]), ("b", LINES[500:550])):
        test = write("\n".join(lines), "test")
        flmopt.run(output=tmp_path / name, train=train, dev=dev, test=test, generations=0)
        kept = [tmp_path / name / "best.json", *sorted((tmp_path / name / "lists").iterdir())]
        runs.append([path.read_bytes() for path in kept])
    assert runs[0] == runs[1]


def test_tagged_input_keeps_its_tags(cli, files, tmp_path):
    result = json.loads(cli("run", files[1], "-o", tmp_path / "r", "--generations=0", "--json"))
    assert set(result["best"]["supplied_factors"]) == {"P", "L"}
    assert set(flmopt.read_corpus(tmp_path / "r/tagged/dev.txt").columns["P"].values) == set("NVAD")


def test_a_second_run_damages_nothing(cli, folder, write):
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    assert "already holds a run" in cli("run", SAMPLE, "-o", folder, fails=True)
    other = write("\n".join(LINES[:400]))
    assert "have changed" in cli("run", other, "-o", folder, "--resume", fails=True)
    assert {path: path.read_bytes() for path in before} == before
