"""Damaged files give a result or a message, never a traceback. FLMOPT_FUZZ sets the rounds."""

import json
import os
import random
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
import readers
from readers import FILES, STORED

import flmopt

outcome = readers.outcome
ROUNDS = int(os.environ.get("FLMOPT_FUZZ", "40"))
PIECES = [
    *"0 -1 1e999 -inf nan 0x7 ٣ ² 1.5 null true [] {} <s> </s> <unk> <NULL> W- :P- W(0)".split(),  # noqa: SIM905
    *"\\ \" ' : , ; = # ## ( ) { } [ ] - _ \n \t \r \x0c \x85 \u2028 \ufeff ़ ्".split(" "),  # noqa: SIM905
    *("", " ", "9" * 30, "9" * 5000, "&#58;", "&#99999;", "\\ud800", "\\u0000", "[" * 2000),
]
VALUES = [None, True, -1, 0, 1.5, 10**30, 1e400, "", "W", "W(-1)", "\ud800", "</s>", [], {}, [[]]]


def damaged(text, rng):
    parts = re.findall(r"\w+|\W", text)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(parts))
        new = rng.choice([rng.choice(PIECES), rng.choice(parts), parts[at] + rng.choice(PIECES)])
        parts[at : at + rng.choice([1, 1, 1, 2, 8, 1000])] = [new]
    return "".join(parts)


def damaged_json(data, rng):
    if isinstance(data, dict | list) and data and rng.random() < 0.9:
        data, key = (
            data.copy(),
            rng.choice(list(data if isinstance(data, dict) else range(len(data)))),
        )
        if rng.random() < 0.1:
            del data[key]
        else:
            data[key] = damaged_json(data[key], rng)
        return data
    return damaged(data, rng) if isinstance(data, str) and data else rng.choice(VALUES)


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_text_file(outcome, name):
    rng, text = random.Random(name), FILES[name][0]
    for _ in range(ROUNDS):
        if name.endswith(".json") and rng.random() < 0.7:
            content = json.dumps(damaged_json(json.loads(text), rng))
        else:
            content = damaged(text, rng)
        result = outcome(name, content.encode())[0]
        assert result.exit_code == 0 or "Error: " in result.stderr


JSON_ARRAYS = "header", "neural", "factor ", "derived ", "guess ", "cleaning", "tagger"


@pytest.mark.parametrize(
    "name", ["full/model", "srilm/model", "raw-model", "mixed", "model-3", "raw-model-3"]
)
def test_a_damaged_model_is_refused_or_gives_figures(name, tmp_path):
    if name == "mixed":
        pytest.importorskip("torch")
    rng, arrays = random.Random(name), dict(np.load(STORED / f"{name}.npz"))
    text = flmopt.read_corpus(STORED / ("raw.txt" if name.startswith("raw") else "dev.txt"))
    headers, refused = [key for key in arrays if key.startswith(JSON_ARRAYS)], 0
    for _ in range(3 * ROUNDS):
        key = rng.choice(headers if rng.random() < 0.5 else list(arrays))
        if key in headers:
            header = json.dumps(damaged_json(json.loads(arrays[key].tobytes()), rng))
            array = np.frombuffer(header.encode(), np.uint8)
        else:
            array = arrays[key].copy()
            for _ in range(rng.choice([1, 2, 30]) * bool(array.size)):
                i, j = rng.choices(range(array.size), k=2)
                array.flat[[i, j]] = array.flat[[j, i]] if rng.random() < 0.7 else 0
        np.savez(tmp_path / "model.npz", **arrays | {key: array})
        try:
            model = flmopt.load(tmp_path / "model.npz")
            assert len(model.score(text).logprobs)
            assert len(model.distribution()) == len(model.vocabulary)
        except flmopt.FlmoptError:
            refused += 1
    assert 0 < refused < 3 * ROUNDS


FORGER = """
import sys, numpy as np, flmopt
from flmopt.model import storage
from generate import random_spec, tagged_corpus
train, dev = tagged_corpus(0, 300, 200), tagged_corpus(1, 30, 200)
models = [flmopt.train(random_spec(seed), train) for seed in range(6)]
for model in [flmopt.search(train, dev, generations=0, order=2).model, *models]:
    model.save("model.npz")
    arrays, rng = dict(np.load("model.npz")), np.random.default_rng(0)
    for _ in range(40):
        tables = arrays["tables"].copy()
        tables[rng.integers(len(tables))] ^= np.uint64(1) << rng.integers(64, dtype=np.uint64)
        try:
            forged = flmopt.Model(*storage.read(arrays | {"tables": tables})[1])
        except ValueError:  # and not the IndexError of a kernel
            continue
        forged.score(dev)
for name in ("full", "srilm"):
    arrays = dict(np.load(f"{sys.argv[1]}/{name}/model.npz"))
    for kind in ("sizes", "values", "counts"):
        forged = {k: rng.permutation(v) for k, v in arrays.items() if k.startswith(kind)}
        np.savez("forged.npz", **arrays | forged)
        flmopt.load("forged.npz").score(flmopt.read_corpus(f"{sys.argv[1]}/dev.txt"))
"""


def test_forged_counts_keep_every_kernel_within_its_arrays(tmp_path):
    checked = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    environment = os.environ | checked | {"PYTHONPATH": str(STORED.parent)}
    ended = subprocess.run([sys.executable, "-c", FORGER, STORED], cwd=tmp_path, env=environment)
    assert ended.returncode == 0


@pytest.mark.parametrize("space", ["full", "srilm"])
def test_a_damaged_journal_is_refused_or_resumes(space, tmp_path):
    rng, refused = random.Random(space), 0
    texts = [flmopt.read_corpus(STORED / f"{name}.txt") for name in ("train", "dev")]
    stored = json.loads((STORED / space / "result.json").read_bytes())["settings"]
    options = {name: stored[name] for name in ("space", "population", "max_size", "generations")}
    lines = list(map(json.loads, (STORED / f"{space}-journal-2.jsonl").read_bytes().splitlines()))
    for _ in range(ROUNDS // 2):
        at = rng.randrange(len(lines))
        journal = [damaged_json(x, rng) if i == at else x for i, x in enumerate(lines)]
        shutil.rmtree(tmp_path)
        tmp_path.mkdir()
        (tmp_path / "journal.jsonl").write_text("".join(json.dumps(x) + "\n" for x in journal))
        try:
            result = flmopt.search(*texts, output=tmp_path, resume=True, **options)
            assert result.model.distribution().sum() == pytest.approx(1)
        except flmopt.SearchError:
            refused += 1
    assert refused
