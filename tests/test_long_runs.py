"""Kills, Ctrl-C, and a cluster of worker processes on loopback."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

import flmopt
from flmopt.evolution import derived_factors, stages
from flmopt.evolution.full_space import FullSpace
from flmopt.evolution.settings import Task
from flmopt.factors import derived

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
RUN = {"generations": 30, "population": 8}
OPTIONS = [f"--{name}={value}" for name, value in RUN.items()]


def outputs(folder):
    result = json.loads((folder / "result.json").read_text())
    del result["seconds"]
    return result, (folder / "best.json").read_bytes(), (folder / "history.csv").read_bytes()


def heed_ctrl_c():
    """A background job, and so its children, would ignore it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def start(files, folder, generations):
    """A search in a process of its own, once its journal has some generations."""
    command = [sys.executable, "-m", "flmopt", "search", *files, *OPTIONS, "-o", folder]
    process = subprocess.Popen(
        [*command, "--generations=100000", "--jobs=1"],
        stdout=subprocess.DEVNULL,
        preexec_fn=heed_ctrl_c,
    )
    journal = folder / "journal.jsonl"
    while not journal.exists() or journal.read_bytes().count(b"\n") <= generations:
        assert process.poll() is None
        time.sleep(0.005)
    return process


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_search_resumes_to_the_same_end(cli, files, tmp_path, stop):
    process = start(files, tmp_path / "stopped", 3)
    try:
        assert "is running" in cli("search", *files, "-o", tmp_path / "stopped", fails=True)
    finally:
        process.send_signal(stop)
        status = process.wait()
    if stop == signal.SIGINT:
        assert status == 130
        assert outputs(tmp_path / "stopped")[0]["interrupted"]
        assert flmopt.load(tmp_path / "stopped/model.npz").distribution().sum() == pytest.approx(1)
    cli("search", *files, *OPTIONS, "-o", tmp_path / "stopped", "--resume")
    cli("search", *files, *OPTIONS, "-o", tmp_path / "whole")
    assert outputs(tmp_path / "stopped") == outputs(tmp_path / "whole")


@pytest.mark.parametrize(
    ("owner", "name", "call"),
    [
        (stages, "train_baseline", 1),
        (derived, "cluster", 1),
        (FullSpace, "evaluate", 3),
        (FullSpace, "evaluate", 20),
        (FullSpace, "finish", 1),
    ],
)
def test_ctrl_c_at_any_stage_gives_a_model(splits, tmp_path, ctrl_c, owner, name, call):
    options = {"generations": 2, "population": 8, "jobs": 1}
    ctrl_c(owner, name, call)
    stopped = flmopt.search(*splits, output=tmp_path / "stopped", **options)
    assert stopped.summary["interrupted"]
    assert stopped.summary["best"]["dev_ppl"] < stopped.summary["baseline"]["dev_ppl"]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    flmopt.search(*splits, output=tmp_path / "stopped", resume=True, **options)
    flmopt.search(*splits, output=tmp_path / "whole", **options)
    assert outputs(tmp_path / "stopped") == outputs(tmp_path / "whole")


def test_ctrl_c_before_the_journal_is_read_leaves_the_result(splits, tmp_path, ctrl_c):
    flmopt.search(*splits, output=tmp_path, generations=1)
    before = outputs(tmp_path)
    ctrl_c(derived_factors, "fit_recipes", 1)
    with pytest.raises(KeyboardInterrupt):
        flmopt.search(*splits, output=tmp_path, resume=True)
    assert outputs(tmp_path) == before


@pytest.mark.parametrize("space", ["full", "srilm"])
def test_a_journal_cut_at_any_byte_resumes(splits, tmp_path, space):
    options = {"space": space, "generations": 5, "population": 8}
    flmopt.search(*splits, output=tmp_path / "whole", **options)
    journal = (tmp_path / "whole/journal.jsonl").read_bytes()
    for size in (journal.index(b"\n") + 1, len(journal) // 2, len(journal) - 1, len(journal)):
        folder = tmp_path / str(size)
        folder.mkdir()
        (folder / "journal.jsonl").write_bytes(journal[:size])
        flmopt.search(*splits, output=folder, resume=True, **options)
        assert outputs(folder) == outputs(tmp_path / "whole")
        assert (folder / "journal.jsonl").read_bytes() == journal


def test_resuming_with_the_default_budget_keeps_a_longer_run(splits, tmp_path):
    flmopt.search(*splits, output=tmp_path, generations=20, population=4)
    before = outputs(tmp_path)
    flmopt.search(*splits, output=tmp_path, resume=True, population=4)
    assert outputs(tmp_path) == before


def test_resuming_refuses_other_data_or_settings(splits, tmp_path):
    train, dev, test = splits
    flmopt.search(train, dev, output=tmp_path, generations=1)
    before = outputs(tmp_path)
    with pytest.raises(flmopt.SearchError, match=r"changed \(dev\)"):
        flmopt.search(train, test, output=tmp_path, resume=True)
    with pytest.raises(flmopt.SearchError, match=r"changed \(seed\)"):
        flmopt.search(train, dev, output=tmp_path, resume=True, seed=3)
    assert outputs(tmp_path) == before


@pytest.mark.parametrize("space", ["full", "srilm"])
def test_a_cluster_gives_the_local_result_though_its_workers_die(splits, space, monkeypatch):
    sent = []
    monkeypatch.setattr(Task, "__getstate__", lambda x: sent.append(1) or vars(x), raising=False)
    distributed = pytest.importorskip("distributed")
    options = {"space": space, "generations": 6, "population": 8}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        victims = set(client.run(os.getpid).values())

        def kill(state):  # both, so that no copy of the corpus is left; their nannies start others
            for victim in victims if state.generation == 2 else ():
                os.kill(victim, signal.SIGKILL)

        remote = flmopt.search(
            *splits, scheduler=cluster.scheduler_address, progress=kill, **options
        )
        assert victims.isdisjoint(client.run(os.getpid).values())
    assert len(sent) == 1  # the scheduler passes the corpus on to the workers
    local = flmopt.search(*splits, **options)
    assert remote.history.equals(local.history)
    assert remote.model.spec == local.model.spec


@pytest.mark.parametrize("workers", [1, 2])
def test_a_cluster_that_has_or_is_left_with_one_thread(splits, workers):
    distributed = pytest.importorskip("distributed")
    options = {"generations": 3, "population": 4}
    size = {"n_workers": workers, "threads_per_worker": 1, "processes": False}
    with distributed.LocalCluster(protocol="tcp://", **size, **LOOPBACK) as cluster:
        remote = flmopt.search(
            *splits,
            scheduler=cluster.scheduler_address,
            progress=lambda _: cluster.scale(1),
            **options,
        )
        assert len(cluster.workers) == 1
    assert remote.history.equals(flmopt.search(*splits, **options).history)
