"""A default run: the best graph, the best model and the front."""

import json
import shutil
from itertools import pairwise
from types import SimpleNamespace

import pytest

import flmopt
from flmopt.cli.search_table import result_table
from flmopt.evolution.convergence import Convergence
from flmopt.evolution.front import FrontSpace
from flmopt.evolution.srilm_space import SrilmSpace

SMALL = {"generations": 2, "population": 8}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("answers")


@pytest.fixture(scope="module")
def result(splits, folder):
    return flmopt.search(*splits, output=folder, **SMALL)


def test_the_graph_trains_to_its_figures(result, splits, folder):
    model = flmopt.train(flmopt.read_spec(folder / "graph.flm"), splits[0])
    figures = json.loads((folder / "result.json").read_text())["graph"]
    assert [figures["dev_ppl"], figures["test_ppl"]] == list(map(model.perplexity, splits[1:]))
    assert figures["test_ppl"] < result.summary["baseline"]["test_ppl"]
    assert set(model.spec.factors) <= set(splits[0].factors)
    assert (folder / "graph.svg").read_text() == flmopt.draw(model.spec).svg


def test_each_point_of_the_front_trains_to_its_figures(result, splits, folder):
    front = result.summary["front"]
    assert len(front) > 1
    for small, large in pairwise(front):
        assert small["megabytes"] < large["megabytes"]
        assert small["dev_ppl"] > large["dev_ppl"]
    for point in front:
        model = flmopt.train(flmopt.read_spec(folder / point["spec"]), splits[0])
        assert model.perplexity(splits[1]) == pytest.approx(point["dev_ppl"])
        assert model.megabytes <= point["megabytes"] < model.megabytes + 0.03
        assert point["spec"] in (folder / "report.html").read_text()


def test_the_table_is_short_and_narrow(result):
    lines = list(result_table(result.summary))
    assert max(map(len, lines)) <= 80
    assert len(lines) <= 20
    assert all(name in "".join(lines) for name in ("graph.flm", "model.npz", "front/1.json"))


def test_one_space_runs_alone_and_finds_the_same_model(result, splits, tmp_path):
    alone = flmopt.search(*splits, space="full", output=tmp_path, **SMALL)
    assert alone.model.spec == result.model.spec
    assert (alone.summary["graph"], alone.summary["front"]) == (None, [])
    assert not (tmp_path / "graph.flm").exists()


@pytest.mark.parametrize("search", [FrontSpace, SrilmSpace])
def test_ctrl_c_in_a_later_search_keeps_the_winner_and_resumes(
    result, splits, tmp_path, ctrl_c, search
):
    ctrl_c(search, "initial", 1)
    stopped = flmopt.search(*splits, output=tmp_path, **SMALL)
    assert stopped.summary["interrupted"]
    assert stopped.model.spec == result.model.spec
    resumed = flmopt.search(*splits, output=tmp_path, resume=True, jobs=1, **SMALL)
    assert resumed.front == result.front
    assert resumed.graph.spec == result.graph.spec


def test_a_result_leaves_no_spec_of_an_earlier_front(result, splits, folder, tmp_path):
    shutil.copytree(folder, tmp_path / "run")
    flmopt.search(*splits, space="full", output=tmp_path / "run", resume=True, **SMALL)
    assert not list((tmp_path / "run" / "front").iterdir())


@pytest.mark.parametrize("share", [0.4, 0.8])
def test_the_cap_bounds_the_file(result, splits, tmp_path, share):
    cap = share * result.model.megabytes
    found = flmopt.search(*splits, space="full", max_size=cap, output=tmp_path, **SMALL)
    assert (tmp_path / "model.npz").stat().st_size <= cap * 1e6
    assert found.summary["best"]["test_ppl"] < found.summary["baseline"]["test_ppl"]


def test_the_cap_holds_the_taggers_of_a_run_and_its_front_keeps_them(tmp_path, cli):
    sample, run = "corpora/tech-blog-sample.txt", tmp_path / "run"
    found = flmopt.run(sample, run, max_size=0.3, generations=0)
    assert (run / "model.npz").stat().st_size <= 0.3e6
    cli("train", run / "front/1.json", run / "split/train.txt", "-o", tmp_path / "small.npz")
    dev = flmopt.read_corpus(run / "split/dev.txt")
    assert flmopt.load(tmp_path / "small.npz").perplexity(dev) == pytest.approx(
        found.front[0].dev_ppl
    )


def last_generation(checked):
    """Where the rule stops a search whose generations each score 2,500 nodes."""
    rule = Convergence(lambda generation, _: checked(generation))
    state = {"best": None, "settings": SimpleNamespace(max_size=None)}
    for generation in range(100):
        rows, parent = [{"nodes": 2500}] * (generation + 1), SimpleNamespace(genome=generation)
        if not rule(
            SimpleNamespace(generation=generation, history=rows, parents=[parent], **state)
        ):
            break
    return generation


def test_the_search_goes_on_while_held_out_events_gain():
    assert last_generation(lambda _: 100) == 4
    assert last_generation(lambda generation: 100 + generation) == 4
    assert last_generation(lambda generation: 100 - min(generation, 5)) == 9
    assert last_generation(lambda generation: 100 * 0.99**generation) == 99
