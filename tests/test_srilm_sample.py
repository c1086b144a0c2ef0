"""SRILM 1.7.3's answers on the sample corpus, as experiments/record_srilm.py recorded them."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import flmopt

FOLDER = Path(__file__).parent / "srilm"
ANSWERS = json.loads((FOLDER / "answers.json").read_text())


@pytest.fixture(scope="module")
def sample():
    return [flmopt.read_corpus(FOLDER / f"{name}.txt") for name in ("train", "dev")]


@pytest.mark.parametrize("name", sorted(spec.stem for spec in FOLDER.glob("*.flm")))
def test_every_event_has_srilms_probability(name, sample):
    (train, dev), answer = sample, ANSWERS[name]
    rules = flmopt.Rules(
        virtual_begin="-no-virtual-begin-sentence" not in answer["flags"],
        unk="-unk" in answer["flags"],
        null="-nonull" not in answer["flags"],
    )
    spec = replace(flmopt.read_spec(FOLDER / f"{name}.flm"), rules=rules)
    scores = flmopt.train(spec, train).score(dev)
    expected = np.array(answer["logprobs"], float)  # None becomes NaN
    np.testing.assert_allclose(scores.logprobs, expected, rtol=0, atol=1e-4)
    assert scores.oovs == answer["oovs"]
    assert scores.ppl == pytest.approx(answer["ppl"], rel=1e-4)
