"""The paragraphs for a methods section say what is true of each kind of winner, and no more."""

import math
from dataclasses import replace

import numpy as np
from generate import tagged_corpus

import flmopt
from flmopt.lm.components.recurrent import Recurrent
from flmopt.lm.neural.settings import NetworkSettings
from flmopt.report.model_prose import _about_members, about_model
from flmopt.report.search_prose import about_search

QUICK = {"generations": 0, "population": 3, "order": 2, "space": "full"}


def prose(*texts, **options):
    result = flmopt.search(*texts, **QUICK | options)
    text = f"{about_model(result)} {about_search(result, (-0.1, math.nan, math.nan), 'sentences')}"
    spec = result.model.spec
    kinds = {part.kind for part in spec.components}
    for phrase, true in {
        "A product multiplies": "product" in kinds,
        "A cache raises": bool(spec.caches),
        "weighted average": len(spec.sections()) > 1,
        "within that class": any(part.given for part in spec.components),
        "earlier sentences of the same document": spec.reads_documents,
        "words of extra text": len(spec.texts) > 1,
        "The classes were induced": any(name.startswith("class.") for name in spec.factors),
        "found no model that was better": result.summary["best"]["from_baseline"],
        "genetic algorithm": result.summary["generations"] > 0 and "strategy" not in options,
    }.items():
        assert (phrase in text) == true, phrase
    return result, text


def test_the_figures_are_those_of_the_result(splits):
    result, text = prose(*splits, generations=1)
    best, baseline = result.summary["best"], result.summary["baseline"]
    assert f"with {best['nodes']} contexts" in text
    assert f"is {best['test_ppl']:.1f} and the baseline's is {baseline['test_ppl']:.1f}" in text
    assert f"training text had {splits[0].words:,} words" in text


def test_a_single_graph_without_a_test_text(splits):
    _, text = prose(*splits[:2], single_graph=True, unk=True)
    assert "consists of 1 backoff graph" in text
    assert "On the development text" in text
    assert "test text" not in text
    assert "as the word <unk>" in text


def test_a_graph_of_srilm(splits):
    result, text = prose(*splits, space="srilm", strategy="random", generations=1, population=8)
    assert f"one backoff graph of {len(result.model.spec.graph)} contexts" in text
    assert "a random search" in text
    assert "gradient" not in text


def test_a_baseline_that_wins(splits):
    _, text = prose(*splits, space="srilm", factors="W", order=3, first_models=1)
    assert "the model is an interpolated modified Kneser-Ney 2-gram" in text
    assert "factored" not in text


def test_documents_and_extra_text(splits):
    texts = [replace(text, documents=np.arange(len(text)) // 10) for text in splits]
    extra = tagged_corpus(3, 600)
    result, text = prose(*texts, extra_text=[extra])
    assert f"average of {len(result.model.spec.members)} models" in text
    assert f"{extra.words:,} words of extra text" in text
    assert "interpolated with n-grams of the extra text and had a cache" in text


def test_a_network():
    network = Recurrent(("W", "P"), NetworkSettings(size=64, layers=2))
    text = " ".join(_about_members(flmopt.Mixture.of([network, flmopt.ngram(3)], [0.5, 0.5])))
    assert "1 recurrent network and 1 backoff graph, with 3 contexts" in text
    assert "(LSTM) network with 2 layers of 64 units, which reads 2 factors" in text
    assert "weights depend" not in text
