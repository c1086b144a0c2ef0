"""Whole processes that meet a limit, a full disk, a closed pipe or a read-only installation."""

import gzip
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from generate import TRIGRAM

import flmopt
from flmopt import files as plumbing
from flmopt.files.reading import MAX_FILE, MAX_LINE, MAX_SETTINGS

resource = pytest.importorskip("resource")
# Each thread would reserve address space, and unbuffered output would hide failed flushes.
PLAIN = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONUNBUFFERED": ""}


def process(*words, stdout=subprocess.PIPE, environment=PLAIN, **limits):
    def cap():
        for name, value in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (value, value))

    command = [sys.executable, "-m", "flmopt", *map(str, words)]
    pipes = {"stdout": stdout, "stderr": subprocess.PIPE}
    return subprocess.run(command, preexec_fn=cap, env=environment, text=True, **pipes)


def refusal(*words):
    ended = process(*words, AS=1 << 30, CPU=20)
    assert ended.returncode == 1
    assert "Traceback" not in ended.stderr
    return ended.stderr


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def model(splits, tmp_path):
    flmopt.train(flmopt.ngram(2), splits[0]).save(tmp_path / "model.npz")
    return tmp_path / "model.npz"


def test_a_line_at_the_limit_is_read_and_a_longer_one_refused(write):
    assert flmopt.read_corpus(write("a\n" + "b" * MAX_LINE)).words == 2
    assert ":2: past the limit" in refusal("stats", write("a\n" + "b " * MAX_LINE))


def test_a_pile_of_combining_marks_is_refused(write):
    assert ":2: past the limit" in refusal("stats", write("a\nb" + "\u0301\u0323" * 1_000_000))


@pytest.mark.parametrize("line", [b"\n", b"-1 -1 1 a\n"])
def test_a_file_that_expands_past_the_limit_is_refused(write, model, line):
    bomb = write(gzip.compress(line * (6_000_000 // len(line))) * 1000, "bomb.gz")
    for words in (["stats", bomb], ["wer", bomb, bomb], ["rescore", model, bomb]):
        assert "past the limit for a compressed file" in refusal(*words)


def test_a_file_past_the_limit_is_refused_unread(write):
    os.truncate(text := write("a b\n" * 200_000), MAX_FILE + 1)
    assert f"limit of {MAX_FILE:,} bytes" in refusal("stats", text)
    assert f"limit of {MAX_SETTINGS:,} bytes" in refusal("draw", text, "-o", f"{text}.svg")


def test_a_model_that_expands_past_the_limit_is_refused(model, files):
    with zipfile.ZipFile(model, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("more.npy", bytes(101_000_000))
    assert "past the limit for a model" in refusal("ppl", model, files[3])


@pytest.mark.parametrize(("parents", "nodes", "limit"), [(33, 1, "32"), (30, 2**30, "1024")])
def test_a_spec_past_the_limit_is_refused(write, files, parents, nodes, limit):
    header = " ".join(f"W(-{lag + 1})" for lag in range(parents))
    spec = write(f"1\nW : {parents} {header} a b {nodes}\n0 0\n")
    assert f"may have {limit}" in refusal("train", spec, files[1], "-o", f"{spec}.npz")


def test_running_out_of_memory_is_a_message(write):
    ended = process("stats", write("a b c d e f g h\n" * 4_000_000), AS=300 << 20)
    assert (ended.returncode, ended.stderr[:20]) == (1, "Error: Out of memory")


def test_a_full_disk_leaves_a_finished_run_as_it_was(cli, files, tmp_path):
    options = ["search", *files, "--space=srilm", "--population=4", "-o", tmp_path / "run"]
    cli(*options, "--generations=0")
    before, journal = contents(tmp_path / "run"), tmp_path / "run/journal.jsonl"
    sizes = sorted(map(len, before.values()))
    for room in (sizes[-1] // 2, sizes[-1] - 2000, len(before[journal]) + 9):
        ended = process(*options, "--generations=1", "--resume", FSIZE=room)
        assert ended.returncode == 1
        assert ended.stderr.splitlines()[-1].startswith(f"Error: {tmp_path / 'run'}")
        assert contents(tmp_path / "run") | {journal: b""} == before | {journal: b""}
    assert "--generations 1\n" in cli(*options, "--generations=1", "--resume")


def test_files_written_together_appear_together(write):
    first, second = write("old", "first"), write("old", "second")
    with pytest.raises(KeyboardInterrupt), plumbing.together():
        plumbing.write_text(first, ["new"])
        assert first.read_text() == "old"
        raise KeyboardInterrupt
    assert contents(first.parent) == {first: b"old", second: b"old"}


def test_a_shorter_run_never_replaces_a_longer_one(cli, files, splits, tmp_path):
    options = {"output": tmp_path / "run", "space": "srilm", "population": 4, "resume": True}
    flmopt.search(*splits, generations=3, **options)
    before = contents(tmp_path / "run")

    def interrupt(_):
        raise KeyboardInterrupt

    with pytest.raises(flmopt.SearchError, match="longer run"):
        flmopt.search(*splits, generations=2, **options)
    with pytest.raises(KeyboardInterrupt):
        flmopt.search(*splits, generations=3, progress=interrupt, **options)
    for command in (["run", files[1]], ["run", files[1], "--resume"], ["ablate", *files]):
        assert "another folder" in cli(*command, "-o", tmp_path / "run", fails=True)
    assert contents(tmp_path / "run") == before


def test_a_closed_pipe_ends_quietly(files, model, write):
    for words in (
        ["--help"],
        ["clean", files[1], "--languages=en"],
        ["tag", files[1], "-o", "/dev/stdout", "--languages=en"],
        ["ppl", model, files[3], "--tokens", "/dev/stdout"],
        ["sample", model, "-n", 100_000],
        ["wer", files[1], files[1], "--alignments"],
        ["syllabify", write("a ticket")],
    ):
        reading, writing = os.pipe()
        os.close(reading)
        assert process(*words, stdout=writing).stderr == "", words
        os.close(writing)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_standard_output_is_one_message(files):
    with Path("/dev/full").open("w") as full:
        ended = process("stats", files[1], stdout=full)
    assert ended.returncode
    assert ended.stderr.splitlines() == [ended.stderr.strip()]
    assert "No space left" in ended.stderr


def test_a_read_only_package_compiles_once_and_says_so(write, files, tmp_path):
    package = tmp_path / "installed/flmopt"
    shutil.copytree(flmopt.__path__[0], package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [path.parent for path in package.rglob("__init__.py")]:
        (folder / "__pycache__").touch()  # not even root can write into a file
    words = ["train", write(TRIGRAM), files[1], "-o", tmp_path / "model"]

    def said(home):
        places = {"PYTHONPATH": package.parent, "HOME": home, "XDG_CACHE_HOME": home}
        alone = {name: str(x) for name, x in places.items()} | {"PYTHONSAFEPATH": "1"}
        ended = process(*words, environment=alone)
        assert ended.returncode == 0, ended.stderr
        return ended.stderr

    assert "Set NUMBA_CACHE_DIR" in said(write("", "no home"))
    assert said(tmp_path / "home").count("Compiling kernels") == 1
    assert "Compiling" not in said(tmp_path / "home")


def test_a_model_from_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(pipe := tmp_path / "lm.arpa")
    with pytest.raises(flmopt.ModelError, match="cannot come from a pipe"):
        flmopt.load(pipe)
