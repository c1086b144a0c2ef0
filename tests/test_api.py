"""The public names as a user meets them: in an editor, in `help`, by mistake and in a notebook."""

import inspect
import pydoc
import re
import subprocess
import sys
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typed_script

import flmopt
from flmopt.cli import main
from flmopt.crawl.settings import CrawlOptions, CrawlSettings
from flmopt.evolution.settings import SearchSettings
from flmopt.lm.neural.settings import NetworkOptions, NetworkSettings

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "corpora/tech-blog-sample.txt"
PUBLIC = {name: getattr(flmopt, name) for name in flmopt.__all__}
FUNCTIONS = [name for name, x in PUBLIC.items() if inspect.isfunction(x)]
CALLS = [*FUNCTIONS, "Cleaning", "Concepts", "Corpus", "Model", "Rescorer", "SentenceScorer"]
CALLS += ["Syllabifier", "Tagger", "Weights", "PosModel"]
MARKUP = "<script>alert(1)</script>"


def test_the_typed_script_runs_and_its_mistakes_are_refused(tmp_path):
    assert typed_script.main(SAMPLE, tmp_path / "run") > 1
    for mistake in typed_script.mistakes(["a b", "c d"]):
        with pytest.raises(flmopt.FlmoptError):
            mistake()


def test_importing_loads_nothing_heavy():
    code = "import sys, flmopt.cli; print({'numpy', 'pandas', 'numba'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.parametrize("name", CALLS)
def test_a_wrong_call_raises_our_error(name):
    """No call gets as far as reading, writing or fetching anything."""
    call = PUBLIC[name]
    parameters = inspect.signature(call).parameters
    assert not any(x.kind is x.VAR_KEYWORD for x in parameters.values())
    with pytest.raises(flmopt.ArgumentError, match="no option 'misspelt'"):
        call(misspelt=1)
    needed = sum(x.default is x.empty for x in parameters.values())
    for wrong in (object(), 2.5, b"bytes", [2.5], {2.5: 1}) if name != "Weights" else ("1",):
        if parameters:
            with pytest.raises(flmopt.FlmoptError):
                call(*[wrong] * max(needed, 1))


def test_a_message_names_the_remedy(splits):
    with pytest.raises(TypeError, match="Did you mean 'generations'"):
        flmopt.search(*splits, generatons=0)
    with pytest.raises(flmopt.ArgumentError, match=re.escape("'jobs' must be int | None, not str")):
        flmopt.search(*splits, jobs="2")
    with pytest.raises(flmopt.ArgumentError, match="missing a required argument: 'dev'"):
        flmopt.search(splits[0])
    assert flmopt.ngram(np.int64(2)) == flmopt.ngram(2)


def test_a_wrong_step_raises_our_error(splits):
    model, tagger = flmopt.train(flmopt.ngram(2), splits[0]), flmopt.Tagger()
    for mistake in (
        lambda: model.advance("w1b", model.start()),
        lambda: model.advance(model.start(), ["w1b"]),
        lambda: model.distribution([1, 2]),
        lambda: tagger.tag([["a"]]),
        lambda: tagger.step("a", tagger.start()),
        lambda: flmopt.SentenceScorer(model).score(["a"]),
        lambda: flmopt.Rules(unknown=True),
    ):
        with pytest.raises(flmopt.ArgumentError):
            mistake()


def test_help_shows_every_option_with_its_default():
    for call in (flmopt.search, flmopt.run):
        assert "order: int = 5" in pydoc.render_doc(call)
    assert "seeds: int = 3" in pydoc.render_doc(flmopt.ablate)
    of_the_command = {option.name for option in main.commands["search"].params}
    reading = {*inspect.signature(flmopt.read_corpus).parameters, "encodings"}
    only_there = {"vocab", "as_json", "ga_params", "flm_params", *reading}
    assert of_the_command - {*inspect.signature(flmopt.search).parameters} <= only_there


@pytest.mark.parametrize(
    ("settings", "options"),
    [
        (SearchSettings, flmopt.SearchOptions),
        (NetworkSettings, NetworkOptions),
        (CrawlSettings, CrawlOptions),
    ],
)
def test_every_setting_is_an_option(settings, options):
    assert {field.name for field in fields(settings)} <= options.__annotations__.keys()


def test_a_path_serves_for_a_model_a_spec_or_a_vocabulary(splits, tmp_path, write):
    train, dev, _ = splits
    model = flmopt.train(flmopt.ngram(2), train)
    model.save(tmp_path / "model.npz")
    flmopt.write_spec(model.spec, tmp_path / "a.json")
    for given in (model, tmp_path, tmp_path / "model.npz", str(tmp_path / "a.json")):
        assert flmopt.describe(given) == flmopt.describe(model.spec)
        assert flmopt.draw(given).svg == flmopt.draw(model).svg
    assert flmopt.score_specs(tmp_path, train, dev) == pytest.approx([model.perplexity(dev)])
    assert flmopt.SentenceScorer(tmp_path).score("w1b") == flmopt.SentenceScorer(model).score("w1b")
    words = model.vocabulary[1:40]
    for given in (
        str(write("\n".join(words))),
        set(words),
        pd.Series(words),
        dict.fromkeys(words, 1),
    ):
        assert flmopt.train(model.spec, train, given).vocabulary[1:] == words


def test_scores_as_a_frame():
    text = [[{"W": "a", "P": "N"}, {"W": "b"}], [{"W": "new", "P": "V"}]]
    model = flmopt.train(flmopt.ngram(1), ["a b a", "b a a"])
    scores = model.score(text)
    frame = scores.to_frame()
    assert list(frame) == ["sentence", "token", "P", "surprisal", "logprob", "oov"]
    assert frame["sentence"].tolist() == [0, 0, 0, 1, 1]
    assert frame["token"].tolist() == ["a", "b", "</s>", "new", "</s>"]
    assert frame["P"].fillna("").tolist() == ["N", "", "", "V", ""]
    assert frame["oov"].tolist() == frame["surprisal"].isna().tolist() == [0, 0, 0, 1, 0]
    assert 2 ** frame["surprisal"].mean() == pytest.approx(scores.ppl)
    assert model.score(frame).corpus.digest == scores.corpus.digest
    assert flmopt.paired_change(scores, scores, where=frame["P"] == "N")[0] == 0
    spelt = model.score(text, open=True).to_frame()
    assert spelt["surprisal"].notna().all()
    assert spelt["oov"].equals(frame["oov"])
    rows = model.score(pd.Series(["a b", None, "b a"]), keep_lines=True).to_frame()
    assert rows["sentence"].tolist() == [0, 0, 0, 1, 2, 2, 2]


def test_what_is_shown_is_short_and_escaped():
    corpus = flmopt.make_corpus([f"{MARKUP} a b{n}" for n in range(3000)], MARKUP)
    model = flmopt.train(flmopt.ngram(3), corpus)
    for shown in (
        corpus,
        model,
        model.spec,
        model.score(corpus),
        flmopt.error_rate(corpus, corpus),
    ):
        assert len(repr(shown)) < 150
        assert len(shown._repr_html_()) < 10_000
        assert "<script" not in shown._repr_html_()
    assert "&lt;script&gt;alert" in model.score(corpus)._repr_html_()


def test_the_example_of_the_reference_runs_in_a_notebook(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    (tmp_path / "corpora").symlink_to(SAMPLE.parent)
    page = (ROOT / "docs/api.md").read_text("utf-8")
    sources = re.search(r"^```python\n(.*?)^```", page, re.M | re.S)[1].split("\n\n")
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    nbclient.execute(notebook, cwd=tmp_path, timeout=None)
    shown = [x.data for cell in notebook.cells for x in cell.outputs if "data" in x]
    pages = "".join(x.get("text/html", "") for x in shown)
    assert all(word in pages for word in ("Best model", "surprisal", "laptop"))
    assert any("image/svg+xml" in x for x in shown)
    assert max(len(x["text/plain"]) for x in shown) < 1500


def test_a_spec_with_a_numpy_flag_can_be_saved(tmp_path):
    spec = replace(flmopt.ngram(2), rules=flmopt.Rules(unk=np.True_))
    flmopt.write_spec(spec, tmp_path / "spec.json")
    assert flmopt.read_spec(tmp_path / "spec.json").rules.unk is True
