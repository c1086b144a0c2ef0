import json
import math
import subprocess
import sys
from dataclasses import replace

import click
import numpy as np
import pytest
from click.testing import CliRunner
from generate import TRIGRAM

import flmopt
from flmopt.cli import main


@pytest.fixture
def model(cli, write, files, tmp_path):
    cli("train", write(TRIGRAM, "tri.flm"), files[1], "-o", tmp_path / "m.npz")
    return tmp_path / "m.npz"


def test_search_then_train_then_ppl(cli, files, tmp_path):
    run = tmp_path / "run"
    result = json.loads(cli("search", *files, "-o", run, "--generations=2", "--json"))
    assert result == json.loads((run / "result.json").read_text())
    assert len((run / "history.csv").read_text().splitlines()) == result["evaluations"] + 1
    cli("train", run / "best.json", files[1], "-o", tmp_path / "again.npz")
    for path in (run / "model.npz", tmp_path / "again.npz"):
        assert json.loads(cli("ppl", path, files[5], "--json"))["ppl"] == result["best"]["test_ppl"]


def test_search_prints_the_graph_beside_the_baseline(cli, files, tmp_path):
    printed = cli("search", *files[:4], "-o", tmp_path, "--generations=1", "--space=srilm")
    result = json.loads((tmp_path / "result.json").read_text())
    assert (tmp_path / "best.flm").read_text().partition("\n")[2] in printed
    assert all(f"{result[name]['dev_ppl']:.2f}" in printed for name in ("best", "baseline"))
    assert result["best"]["test_ppl"] is None
    assert "already holds a run" in cli("search", *files, "-o", tmp_path, fails=True)


def test_ppl_totals_and_tokens(cli, model, write, tmp_path):
    text = write("w1a unseen w2b\nw1b\n")
    totals = json.loads(cli("ppl", model, text, "--json", "--tokens", tmp_path / "t.jsonl"))
    first, second = map(json.loads, (tmp_path / "t.jsonl").read_text().splitlines())
    assert first["tokens"] == ["w1a", "unseen", "w2b", "</s>"]
    assert first["logprobs"][1] is None
    logprob = sum(filter(None, first["logprobs"] + second["logprobs"]))
    assert (totals["sentences"], totals["words"], totals["oovs"]) == (2, 4, 1)
    assert totals["logprob"] == pytest.approx(logprob)
    assert math.log10(totals["ppl"]) == pytest.approx(-logprob / 5)
    assert math.log10(totals["ppl1"]) == pytest.approx(-logprob / 3)


def test_unk_and_a_conditional_model_are_labelled(cli, write, files, tmp_path):
    spec = write(TRIGRAM.replace("W(-2)", "P(0)").replace("W2", "P0"), "c.flm")
    cli("train", spec, files[1], "-o", tmp_path / "m", "--unk", "--no-virtual-begin-sentence")
    text = write("W-unseen:P-N")
    totals = json.loads(cli("ppl", tmp_path / "m", text, "--json"))
    assert totals["oovs"] == 0
    assert totals["signature"].items() >= {("unk", True), ("virtual_begin", False)}
    assert "conditional" in cli("ppl", tmp_path / "m", text)
    assert "no factor 'P'" in cli("ppl", tmp_path / "m", write("plain words"), fails=True)


@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("--train", "", "empty"),
        ("--dev", "W-x:P-N:L-E", "none of its words"),
        ("--test", "w1a w2b", "no factor 'L'"),
        ("--train", b"caf\xe9", "not UTF-8"),
        ("--start", "1\nW : 1", "file.txt:2"),
    ],
)
def test_bad_input_leaves_no_folder(cli, files, write, tmp_path, option, content, message):
    given = dict(zip(files[::2], files[1::2], strict=True)) | {option: write(content)}
    options = [word for pair in given.items() for word in pair]
    assert message in cli("search", *options, "-o", tmp_path / "r", fails=True)
    assert not (tmp_path / "r").exists()


def test_an_input_is_never_overwritten(cli, files, write, model):
    assert "also an input" in cli("train", write(TRIGRAM), files[1], "-o", files[1], fails=True)
    assert "also an input" in cli("ppl", model, files[1], "--tokens", model, fails=True)


def test_a_cut_or_foreign_file_is_no_model(cli, model, files, write):
    whole = model.read_bytes()
    flipped = whole[:900] + bytes([whole[900] ^ 1]) + whole[901:]
    for content in (b"", whole[:10], whole[: len(whole) // 2], whole[:-1], flipped, b"text"):
        assert "truncated, damaged" in cli("ppl", write(content), files[3], fails=True)


def test_a_model_with_a_pickle_or_bad_indices_is_refused(model, tmp_path):
    arrays = dict(np.load(model, allow_pickle=False))
    for name in arrays:
        for bad in (np.array([{}]), arrays[name][:-1], arrays[name].astype(np.uint64) + 2**31):
            np.savez(tmp_path / "bad.npz", **arrays | {name: bad})
            with pytest.raises(flmopt.ModelError):
                flmopt.load(tmp_path / "bad.npz")


def test_help_lists_every_command_and_explains_every_option(cli):
    listed = cli("--help")
    for name, command in main.commands.items():
        assert f"\n  {name} " in listed
        assert all(option.help for option in command.params if isinstance(option, click.Option))


def test_help_imports_nothing_heavy():
    code = "import sys, flmopt.cli; print({'numpy', 'regex', 'rich', 'httpx'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("inside_numba", [False, True])
def test_ctrl_c_ends_any_command_with_status_130(files, write, monkeypatch, inside_numba):
    def interrupted(*arguments, **options):
        try:
            raise KeyboardInterrupt
        except KeyboardInterrupt as cause:
            if inside_numba:
                raise SystemError from cause
            raise

    monkeypatch.setattr("flmopt.model.model.count", interrupted)
    words = ["train", str(write(TRIGRAM)), files[1], "-o", files[1] + ".npz"]
    assert CliRunner().invoke(main, words).exit_code == 130


def test_train_keeps_every_rule_of_a_json_spec(cli, write, tmp_path):
    spec = replace(flmopt.ngram(2), rules=flmopt.Rules(virtual_begin=False, null=True))
    flmopt.write_spec(spec, tmp_path / "spec.json")
    cli("train", tmp_path / "spec.json", write("a b\nb a\n"), "-o", tmp_path / "model.npz")
    assert flmopt.load(tmp_path / "model.npz").spec.rules == spec.rules
