import csv
import json
from dataclasses import replace

import pytest

import flmopt
from flmopt.evaluation.ablation import FACTORS, ORDERS
from flmopt.evolution.full_space import FullSpace
from flmopt.report import tables
from flmopt.workflow.study import ablate

QUICK = {"evaluations": 30, "seeds": 2, "default_search": False}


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
        assert row.evaluations == 30 or (row.order == 2 and row.evaluations < 30)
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
    again = flmopt.train(flmopt.read_spec(tmp_path / "graphs/W+P.json"), study.train)
    assert again.perplexity(study.test) == pytest.approx(rows["Words + POS"]["test_ppl"])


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


def test_ctrl_c_inside_a_kernel_keeps_the_finished_rows(corpora, ctrl_c):
    ctrl_c(FullSpace, "finish", 3)
    found = ablate(*corpora, jobs=1, **QUICK)
    assert [row.name for row in found.rows[4:]] == ["Words"]
    assert found.summary["interrupted"]


def test_mistakes_are_refused_before_any_search(corpora):
    train, dev, test = corpora
    rows, bare = [], replace(test, columns={"W": test.columns["W"]})
    for texts, options, message in (
        (corpora, {"models": {"m": flmopt.train(flmopt.ngram(2), dev)}}, "m cannot be a row"),
        (corpora, {"factors": "P,X"}, "no factor 'X'"),
        (corpora, {"evaluations": 0}, "1 or more"),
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
    assert found["resampled"] == "documents"
    assert (folder / "search/report.html").exists()
    assert "already holds" in cli(*words, fails=True)
    assert found == json.loads((folder / "ablation.json").read_text())
