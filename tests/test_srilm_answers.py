"""SRILM 1.7.3's recorded answers on real corpora."""

import json
from dataclasses import replace

import numpy as np
import pytest

import flmopt


def test_every_event_of_every_case(data, recorded):
    train, dev = (flmopt.read_corpus(data / f"sagt-factored/{n}.txt") for n in ("train", "dev"))
    cases = json.loads((recorded / "cases/expected.json").read_text())
    assert len(cases) == 42
    for name, case in cases.items():
        flags = case["flags"]
        rules = flmopt.Rules("-no-virtual-begin-sentence" not in flags, "-unk" in flags)
        spec = replace(flmopt.read_spec(recorded / f"cases/{name}.flm"), rules=rules)
        scores = flmopt.train(spec, train).score(dev)
        expected = np.loadtxt(recorded / f"cases/{name}.logprobs")
        tolerance = 1e-3 if name == "predict-tag" else 1e-4
        ours = np.nan_to_num(scores.logprobs, nan=-np.inf)
        np.testing.assert_allclose(ours, expected, rtol=0, atol=tolerance, err_msg=name)
        assert scores.oovs == case["oovs"]
        assert scores.ppl == pytest.approx(case["ppl"], rel=1e-4), name


def test_timing_candidates(all_cs, recorded):
    cases = json.loads((recorded / "timing/expected.json").read_text())
    specs = [flmopt.read_spec(recorded / f"timing/{name}.flm") for name in cases]
    expected = [case["dev_ppl"] for case in cases.values()]
    assert flmopt.score_specs(specs, *all_cs[:2]) == pytest.approx(expected, rel=1e-4)


def test_baseline_equals_ngram_count(all_cs):
    result = flmopt.search(*all_cs, space="srilm", first_models=1, generations=0)
    assert result.summary["baseline"]["test_ppl"] == pytest.approx(385.10, rel=1e-4)
    assert result.summary["baseline"]["test_oovs"] == 1668
