"""The engine's mixtures against their plain NumPy twin."""

import json
import random
from pathlib import Path

import numpy as np
import pytest
from generate import tagged_corpus
from twin import Twin

import flmopt

STORED = Path(__file__).parent / "stored"
CLASSES = {"class.6": ["suffix.1", "usual.P"], "suffix.1": [], "prefix.2": [], "usual.P": []}
PARENTS = [f"{factor}(-{lag})" for factor in ["W", "W", "P", "L", *CLASSES] for lag in (1, 2, 3)]


def numbers(rng, size, mean=0.0, spread=0.5):
    return [rng.gauss(mean, spread) for _ in range(size)]


def random_context(rng):
    return sorted(set(rng.sample(PARENTS, rng.randint(1, 3))))


def random_graph(rng):
    nodes, pending = {}, [random_context(rng)]
    for parents in pending:  # which grows, so the larger contexts come first
        name = " ".join(parents) or "0"
        if name in nodes:
            continue
        dropped = rng.sample(parents, rng.randint(1, len(parents))) if parents else []
        children = [[parent for parent in parents if parent != drop] for drop in dropped]
        pending += children
        nodes[name] = {
            "discounts": [rng.choice([k, rng.uniform(0.01, k)]) for k in (1, 2, 3)],
            "log_strength": rng.gauss(0, 1),
            "backoff": numbers(rng, 3),
            "children": {" ".join(child) or "0": numbers(rng, 4) for child in children},
        }
    return {"kind": "graph", "nodes": nodes}


def random_product(rng):
    names = [" ".join(random_context(rng)) for _ in range(rng.randint(1, 3))]
    if rng.random() < 0.6:
        names.append("trigger.W(-1)")
    children = {name: numbers(rng, 4, 0.1, 0.3) for name in names}
    return {"kind": "product", "unigram_power": rng.uniform(0.7, 1.3), "children": children}


def random_member(rng, gate_inputs):
    classes = rng.choice([None, None, *CLASSES])
    roles = [(classes, None), ("W", classes)] if classes else [("W", None)]
    parts = [
        {"predicts": child, "within": within, **rng.choice([random_graph, random_product])(rng)}
        for child, within in roles
    ]
    return {"weight": numbers(rng, gate_inputs), "parts": parts}


def random_mixture(seed):
    rng = random.Random(seed)
    gate = rng.sample(["W(-1)", "W(-1) W(-2)", "P(-1)"], rng.randint(0, 2))
    return {
        "format": "flmopt-spec",
        "version": 1,
        "kind": "mixture",
        "derived": CLASSES | {"trigger.W": []},
        "weights_from": gate,
        "cache": numbers(rng, 16, -4, 1) if rng.random() < 0.7 else [],
        "members": [random_member(rng, 3 + 3 * len(gate)) for _ in range(rng.randint(1, 3))],
    }


def assert_agree(path, train, text):
    expected = Twin(json.loads(path.read_text()), train).logprobs(text)
    scores = flmopt.train(flmopt.read_spec(path), train).score(text)
    np.testing.assert_allclose(scores.logprobs, expected, rtol=0, atol=1e-5)
    return scores


@pytest.mark.parametrize("seed", range(16))
def test_random_mixtures(seed, write):
    train = tagged_corpus(seed, 100)
    sentences = list(tagged_corpus(seed + 100, 22))
    longest = [token for sentence in sentences for token in sentence][:110]  # past every window
    text = flmopt.make_corpus([*sentences[:4], [], longest if seed % 4 == 0 else longest[:15]])
    scores = assert_agree(write(json.dumps(random_mixture(seed)), "best.json"), train, text)
    assert scores.oovs < len(scores.logprobs) / 3


def test_the_winner_of_a_search():
    train, dev = (flmopt.read_corpus(STORED / f"{name}.txt") for name in ("train", "dev"))
    assert_agree(STORED / "full/best.json", train, dev)
