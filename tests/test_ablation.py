import csv
import json
import math
import re
from dataclasses import replace

import pytest

import flmopt
from flmopt.evaluation.ablation import FACTORS, ORDERS
from flmopt.evaluation.islands import Scope
from flmopt.evaluation.tuned_graphs import TunedGraphs
from flmopt.report import tables
from flmopt.report.findings import findings, verdict_among_seeds
from flmopt.workflow.study import ablate

QUICK = {"evaluations": 12, "seeds": 2, "default_search": False}


@pytest.fixture(scope="module")
def corpora(splits):
    """C is a copy of L, and of the three only P says anything about the next word."""
    return [replace(c, columns={**c.columns, "C": c.columns["L"]}) for c in splits]


@pytest.fixture(scope="module")
def study(corpora):
    models = {"=1+1 <b>_50%|\\x": flmopt.train(flmopt.ngram(3), corpora[0])}
    return ablate(*corpora, models=models, **QUICK)


def test_rows_have_equal_budgets_and_only_their_own_factors_and_lags(study):
    searched = [row for row in study.rows if row.spec]
    sets = ["".join(row.factors) for row in searched if row.group == FACTORS]
    assert sets == ["", "P", "L", "C", "PL", "PC", "LC", "PLC"]
    assert [row.order for row in searched if row.group == ORDERS] == [2, 3, 4, 5, 6]
    for row in searched:
        (graph,) = row.spec.parts
        parents = {parent for context in graph.contexts for parent in context}
        assert all(p.factor in ("W", *row.factors) and 0 < p.lag < row.order for p in parents)
        assert row.evaluations == 12 or (row.order == 2 and row.evaluations < 12)
        assert row.test.ppl in row.by_seed


def test_the_tables_find_the_factor_that_helps_and_the_one_that_repeats_another(study, tmp_path):
    found = tables.write_tables(study, tmp_path)
    assert found == json.loads((tmp_path / "ablation.json").read_text())
    rows = {row["name"]: row for row in found["rows"]}
    assert rows["Words + POS"]["change"][2] < 0
    assert abs(rows["Words + LID"]["change"][0]) < 0.02
    pairs = {(row["model"], row["against"]) for row in found["comparisons"]}
    assert pairs >= {
        ("Words + CSL", "Words + LID"),
        ("Words + POS + LID + CSL", "Words + POS + LID"),
    }
    assert "CSL is determined by LID on 100.0%" in (tmp_path / "ablation.md").read_text()
    assert (rows["Words + POS"]["verdict"], rows["Words"]["verdict"]) == ("better", None)


@pytest.mark.parametrize(("space", "suffix"), [("full", ".json"), ("srilm", ".flm")])
def test_each_rows_file_trains_to_the_rows_scores(corpora, tmp_path, space, suffix):
    train, dev, test = corpora
    vocabulary = sorted(train.columns["W"].values)[3:]
    study = ablate(*corpora, factors="P", space=space, vocabulary=vocabulary, **QUICK)
    assert tables.write_tables(study, tmp_path)["space"] == space
    names = ["W", "W+P", *(f"W+P-order-{order}" for order in range(2, 7))]
    assert {path.name for path in (tmp_path / "graphs").iterdir()} == {n + suffix for n in names}
    for name, row in zip(names, study.rows[4:], strict=True):
        spec = flmopt.read_spec(tmp_path / "graphs" / (name + suffix))
        parents = {parent for context in spec.components[-1].contexts for parent in context}
        assert all(p.factor in ("W", *row.factors) and 0 < p.lag < row.order for p in parents)
        model = flmopt.train(spec, train, vocabulary)
        for scores, again in ((row.dev, model.score(dev)), (row.test, model.score(test))):
            assert scores.logprobs == pytest.approx(again.logprobs, nan_ok=True)
            assert scores.signature == again.signature


@pytest.mark.parametrize(
    ("change", "spread", "verdict"),
    [
        ((-0.02, -0.03, -0.01), 0.019, "better"),
        ((-0.02, -0.03, -0.01), 0.021, "within noise"),
        ((0.02, 0.01, 0.03), 0.019, "worse"),
        ((0.02, 0.01, 0.03), 0.021, "within noise"),
        ((-0.02, -0.05, 0.01), 0.0, "within noise"),
        ((-0.02, -0.03, -0.01), None, "cannot tell"),
        ((-0.02, math.nan, math.nan), 0.5, "cannot tell"),
    ],
)
def test_a_difference_must_pass_both_the_interval_and_the_seeds(change, spread, verdict):
    assert verdict_among_seeds(change, spread) == verdict


@pytest.mark.parametrize(
    ("factors", "verdict"), [((1, 1.5), "within noise"), ((1,), "cannot tell")]
)
def test_no_file_calls_a_gain_real_that_seeds_could_explain(study, tmp_path, factors, verdict):
    rows = [
        replace(row, by_seed=tuple(row.test.ppl * x for x in factors)) if row.spec else row
        for row in study.rows
    ]
    found = tables.write_tables(replace(study, rows=rows), tmp_path)
    assert {row["verdict"] for row in found["rows"] + found["comparisons"]} == {None, verdict}
    for path in tmp_path.glob("ablation.*"):
        body = path.read_text().split("</style>")[-1].replace("better or worse", "")
        assert verdict in body
        assert not {"better", "worse"} & set(re.findall(r"\w+", body))


@pytest.mark.parametrize("space", ["full", "srilm"])
def test_a_copy_of_a_factor_gains_nothing_from_a_small_budget(corpora, space):
    """A row that only went on from its subsets' winners would gain by its longer search."""
    copied = [replace(c, columns={**c.columns, "C": c.columns["P"]}) for c in corpora]
    found = findings(ablate(*copied, factors="P,C", space=space, **QUICK))
    added = [row for row in found["comparisons"] if row["model"] == "Words + POS + CSL"]
    assert [row["verdict"] for row in added] == ["within noise"] * 2
    assert all(abs(row["change"][0]) < 0.005 for row in added)


def test_a_small_budget_finds_that_csl_adds_nothing_on_all_cs(all_cs):
    found = findings(ablate(*all_cs, factors="L,C", **QUICK))
    (added,) = (row for row in found["comparisons"][1:] if row["against"] == "Words + LID")
    assert abs(added["change"][0]) < 0.002
    assert added["verdict"] == "within noise"


def test_neighbouring_rows_exchange_graphs_in_both_directions():
    scope = Scope(("P", "L"), 5)
    assert scope.renamings(Scope(("P",), 5)) == scope.renamings(Scope(("P", "L"), 6)) == [{}]
    assert scope.renamings(Scope(("P", "L", "C"), 5)) == [{}, {"C": "P"}, {"C": "L"}]
    assert scope.renamings(Scope(("P", "C"), 5)) == [{"C": "L"}]
    assert scope.renamings(scope) == scope.renamings(Scope((), 5)) == []


def test_a_models_name_stays_text_in_every_format(study, tmp_path):
    tables.write_tables(study, tmp_path)
    written = {path.suffix: path.read_text() for path in tmp_path.glob("ablation.*")}
    *others, last = csv.DictReader(written[".csv"].splitlines())
    assert last["name"] == "'=1+1 <b>_50%|\\x"
    assert float(last["test_ppl"]) == pytest.approx(float(others[1]["test_ppl"]))
    assert r"| =1+1 \<b\>\_50%\|\\x |" in written[".md"]
    assert r"=1+1 \textless{}b\textgreater{}\_50\%\textbar{}\textbackslash{}x &" in written[".tex"]
    assert written[".tex"].isascii()
    assert "=1+1 &lt;b&gt;_50%" in written[".html"]


def test_neither_the_test_text_nor_the_threads_choose_a_graph(corpora):
    train, dev, test = corpora
    first = ablate(train, dev, test, factors="P", jobs=1, **QUICK)
    second = ablate(train, dev, train, factors="P", jobs=2, **QUICK)
    assert [row.spec for row in first.rows] == [row.spec for row in second.rows]


def test_ctrl_c_keeps_the_finished_rows(corpora, tmp_path):
    def interrupt(row):
        if row.factors:
            raise KeyboardInterrupt

    found = tables.write_tables(ablate(*corpora, progress=interrupt, **QUICK), tmp_path)
    assert [row["name"] for row in found["rows"][4:]] == ["Words", "Words + POS"]
    assert "interrupted" in (tmp_path / "ablation.html").read_text()


def test_ctrl_c_ends_all_searches_at_the_same_generation(corpora, ctrl_c):
    ctrl_c(TunedGraphs, "mutate", 1)
    found = ablate(*corpora, factors="P", jobs=1, evaluations=30, seeds=2)
    assert [row.evaluations for row in found.rows[4:6]] == [6, 6]
    assert (found.summary["interrupted"], found.summary["evaluations"]) == (True, 6)
    assert found.search is None


def test_mistakes_are_refused_before_any_search(corpora):
    train, dev, test = corpora
    rows, bare = [], replace(test, columns={"W": test.columns["W"]})
    for texts, options, message in (
        (corpora, {"models": {"m": flmopt.train(flmopt.ngram(2), dev)}}, "m cannot be a row"),
        (corpora, {"factors": "P,X"}, "no factor 'X'"),
        (corpora, {"evaluations": 0}, "1 or more"),
        (corpora, {"space": "kenlm"}, "full or srilm"),
        ((train, dev, bare), {"factors": "W"}, "no factor"),
    ):
        with pytest.raises(flmopt.FlmoptError, match=message):
            ablate(*texts, progress=rows.append, **options)
    assert not rows


def test_the_command_adds_the_default_search_and_keeps_an_earlier_study(cli, files, tmp_path):
    folder = tmp_path / "study"
    words = "ablate", *files, "-o", folder, "--factors", "P", "--evaluations", 8, "--seeds", 1
    found = json.loads(cli(*words, "--block", 10, "--json"))
    result = json.loads((folder / "search/result.json").read_text())
    assert found["rows"][-1]["test_ppl"] == result["best"]["test_ppl"]
    assert {row["verdict"] for row in found["rows"]} == {None, "cannot tell"}
    assert found["resampled"] == "documents"
    assert (folder / "search/report.html").exists()
    assert "already holds" in cli(*words, fails=True)
    assert found == json.loads((folder / "ablation.json").read_text())
