"""The model file: its codes, that it gives the model back exactly, and its size."""

import json
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from generate import random_spec, tagged_corpus

import flmopt
from flmopt.evolution.evaluator import DevEvaluator
from flmopt.factors.derived import fit_recipes
from flmopt.files import expansion
from flmopt.model import packing
from flmopt.model.encoder import Encoder, held_out_events
from flmopt.model.frontend import Frontend

STORED = Path(__file__).parent / "stored"


def ints(*values):
    return np.array(values, np.int32)


def room(bits):
    return np.zeros(-(-bits // 64) + packing.SPARE, np.uint64)


def as_text(words, bits):
    return "".join(f"{word:064b}"[::-1] for word in words.tolist())[:bits]


def test_numbers_worked_out_on_paper():
    numbers = ints(1, 1, 3, 0, 1)
    packing.pack_numbers(numbers, words := room(bits := packing.numbers_bits(numbers)))
    # The distance 3 and the symbol 2, the distance 1 and the symbol 4, then 2 to the end.
    assert as_text(words, bits) == "011" + "010" + "1" + "00100" + "010"


def test_values_worked_out_on_paper():
    offered = packing.Choices(ints(0, 3), ints(0, 10), ints(*range(10, 20)))
    starts, values = ints(0, 1, 3, 13), ints(15, 11, 18, *range(10, 20))
    words = room(bits := packing.values_bits(starts, offered))
    assert packing.pack_values(starts, values, offered, 20, words)
    # One value skips 5. Two skip 1 and 7: their low bits, then their high ones. All ten need none.
    assert as_text(words, bits) == "1010" + "10" + "11" + "1010"


@pytest.mark.parametrize("seed", range(20))
def test_numbers_come_back(seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([0, 1, 50, 200_000])
    numbers = (rng.integers(2**31, size=size) >> rng.integers(32, size=size)).astype(np.int32)
    numbers[rng.random(size) < rng.choice([0, 0.5, 0.99999])] = 1
    packing.pack_numbers(numbers, words := room(packing.numbers_bits(numbers)))
    assert packing.unpack_numbers(words, found := np.empty_like(numbers))
    assert np.array_equal(found, numbers)


@pytest.fixture(scope="module")
def mixture(splits):
    """It has classes, tables within them, affixes and triggers."""
    return flmopt.search(*splits[:2], generations=0, population=6).model.spec


def assert_comes_back(model, text, path):
    model.save(path)
    loaded = flmopt.load(path)
    assert model.megabytes == path.stat().st_size / 1e6
    assert (loaded.encoder.numbering, loaded.frontend) == (model.encoder.numbering, model.frontend)
    assert set(map(repr, loaded.spec.recipes)) == set(map(repr, model.spec.recipes))
    assert all(factor in model.encoder.derived for factor in loaded.encoder.derived)
    np.testing.assert_equal(loaded.encoder.classes, model.encoder.classes)
    np.testing.assert_equal(loaded.counts.levels, model.counts.levels)
    np.testing.assert_equal(loaded.counts.tables, model.counts.tables)
    np.testing.assert_array_equal(loaded.score(text).logprobs, model.score(text).logprobs)
    loaded.save(again := path.with_name("again.npz"))
    assert again.stat().st_size == pytest.approx(path.stat().st_size, abs=20)


@pytest.mark.parametrize("seed", range(25))
def test_a_backoff_model_comes_back_exactly(seed, tmp_path):
    train, test = (tagged_corpus(n, 150, 200, missing=0.05) for n in (seed, seed + 1))
    assert_comes_back(flmopt.train(random_spec(seed), train), test, tmp_path / "model.npz")


@pytest.mark.parametrize("unk", [False, True])
@pytest.mark.parametrize("words", ["all", "some", "others"])
def test_a_mixture_comes_back_exactly(mixture, splits, words, unk, tmp_path):
    assert any(part.given for part in mixture.parts)
    some = list(splits[0].columns["W"].values[::2])
    vocabulary = {"all": None, "some": some, "others": [*some, "never", "seen", "x"]}[words]
    spec = replace(mixture, rules=replace(mixture.rules, unk=unk))
    model = flmopt.train(spec, splits[0], vocabulary)
    assert_comes_back(model, tagged_corpus(7, 30, 90), tmp_path / "model.npz")


@pytest.mark.parametrize("name", ["full/model", "srilm/model", "model-2", "interpolated-2"])
def test_an_earlier_version_is_saved_without_change(name, tmp_path):
    model, dev = flmopt.load(STORED / f"{name}.npz"), flmopt.read_corpus(STORED / "dev.txt")
    assert_comes_back(model, dev, tmp_path / "model.npz")


def evaluator_for(spec, train, frontend=None):
    encoder = Encoder.fit(train, spec.factors, spec.rules, None, fit_recipes(spec.recipes, train))
    events = held_out_events(encoder, train, spec.child)
    return DevEvaluator(encoder, train, events, frontend=frontend)


@pytest.mark.parametrize("seed", range(25))
def test_a_backoff_models_size_is_bounded_closely(seed):
    spec, train = random_spec(seed), tagged_corpus(seed, 300, 500)
    evaluator = evaluator_for(spec, train)
    slack = evaluator.megabytes(spec.tables) - evaluator.model(spec, 1).megabytes
    assert 0 <= slack < 0.002 + 0.0001 * len(spec.tables)


@pytest.mark.parametrize("attached", [False, True])
def test_a_mixtures_size_is_bounded_closely(mixture, splits, attached):
    rng, train = np.random.default_rng(0), splits[0]
    all_digits = np.array(mixture.parameters) * (1 - 1e-3 * rng.random(len(mixture.parameters)))
    tagger = flmopt.Tagger.fit(train) if attached else None
    frontend = Frontend(flmopt.Cleaning(), tagger) if attached else None
    evaluator = evaluator_for(mixture, train, frontend)
    for spec in (mixture, replace(mixture, parameters=tuple(all_digits.tolist()))):
        model = evaluator.model(spec, 1)
        size = (model.behind(frontend) if frontend else model).megabytes
        slack = evaluator.megabytes(spec.tables, spec.parts) - size
        assert 0 <= slack < 0.003 + 0.0002 * len(spec.tables)


def test_a_model_that_packs_too_well_is_padded_and_not_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(expansion, "FREE_EXPANSION", 1000)
    monkeypatch.setattr(expansion, "MAX_EXPANSION", 3)
    evaluator = evaluator_for(spec := flmopt.ngram(6), train := tagged_corpus(0, 3000, 500))
    assert_comes_back(model := evaluator.model(spec, 1), train, path := tmp_path / "model.npz")
    assert "padding.npy" in zipfile.ZipFile(path).namelist()
    assert model.megabytes <= evaluator.megabytes(spec.tables) < 1.1 * model.megabytes


def test_tables_that_would_expand_too_far_are_refused(splits, tmp_path):
    arrays, path = flmopt.train(flmopt.ngram(2), splits[0]).arrays(), tmp_path / "model.npz"
    np.savez(path, **arrays | {"decoded bytes": np.array([10**9])})
    with pytest.raises(flmopt.ModelError, match="past the limit"):
        flmopt.load(path)
    header = json.loads(arrays["header"].tobytes())
    header["levels"]["W(0)"][1] = 10**9
    np.savez(path, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(flmopt.ModelError, match="damaged"):
        flmopt.load(path)
