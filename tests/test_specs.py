import random
from dataclasses import replace

import pytest
from generate import TRIGRAM, random_spec

import flmopt


@pytest.mark.parametrize("seed", range(30))
def test_specs_survive_both_formats(seed, tmp_path):
    spec = random_spec(seed)
    for name, expected in (("s.json", spec), ("s.flm", replace(spec, rules=flmopt.Rules()))):
        flmopt.write_spec(spec, tmp_path / name)
        assert flmopt.read_spec(tmp_path / name) == expected


def test_other_spellings_of_one_spec(write):
    text = (
        "\ufeff## a trigram\r\n\r\n1\r\nW:2 W(-1)\tW( -2 ) a b 3\r\n"
        "0x3 0b10 kndiscount \\\r\n\r\n interpolate ## top\r\n"
        "1 0xFF interpolate kndiscount gtmin 1\r\n0\u00a00 kndiscount interpolate\r\nignored text"
    )
    assert flmopt.read_spec(write(text)) == flmopt.read_spec(write(TRIGRAM.replace(",", "")))


@pytest.mark.parametrize("top", ["W-1,W-2 W-2", "W-2W1 W2", "03 02"])
def test_signed_names_and_octal_masks(write, top):
    plain = flmopt.read_spec(write(TRIGRAM))
    assert "W1,W2 W2" in TRIGRAM
    assert flmopt.read_spec(write(TRIGRAM.replace("W1,W2 W2", top))) == plain


def test_several_models_need_a_choice(write):
    path = write("2" + TRIGRAM[1:] + TRIGRAM[1:].replace("W", "P"))
    assert [spec.child for spec in flmopt.read_specs(path)] == ["W", "P"]
    with pytest.raises(flmopt.SpecError, match="2 models"):
        flmopt.read_spec(path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1\nW", "W", ":1: .*number of models"),
        ("W : 2", "W : 3", ":2: .*3 parents"),
        ("W(-2)", "W(2)", r":2: W\(2\) looks ahead"),
        ("W(-2)", "P(+1)", r":2: P\(\+1\) looks ahead"),
        ("W1 W1", "W+1 W1", ":4: .*not a set"),
        ("m.lm 3", "m.lm 4", ":2: .*4 node lines"),
        ("m.lm 3", "m.lm 2", ":4: .*never reaches the empty node"),
        ("m.lm 3", "m.lm 99999", ":2: .*1024 nodes"),
        ("W1 W1", "W1 0", ":4: .*never reaches the empty node"),
        ("W1 W1", "P1 P1", ":4: 'P1' is not a set"),
        ("W1 W1", "0 0", ":5: .*twice"),
        ("W1,W2 W2", "W2 W2", ":2: the top node"),
        ("0 0 kndiscount", "0 0 kndiscont", ":5: unknown option 'kndiscont'"),
        ("0 0 kndiscount", "0 0 gtmin two", ":5: 'gtmin' lacks a valid value"),
        ("0 0 kndiscount", "0 0 cdiscount nan", ":5: .*0 or more"),
        ("0 0 kndiscount", "0 0 kndiscount wbdiscount", ":5: .*one discount"),
        ("0 0 kndiscount", "0 0 combine median", ":5: .*'median'"),
        ("W1 W1", "W1 W1 kn-count-parent W2", ":4: .*kn-count-parent"),
    ],
)
def test_a_broken_spec_names_its_line(write, old, new, message):
    with pytest.raises(flmopt.SpecError, match="file.txt" + message):
        flmopt.read_spec(write(TRIGRAM.replace(old, new)))


@pytest.mark.parametrize("seed", range(4))
def test_a_mangled_spec_is_refused_or_is_a_distribution(seed, write, splits, tmp_path):
    rng, outcomes = random.Random(seed), set()
    junk = ["", "0", "-1", "99", "W1", "\\", "\n", "1e999", "wmean", "W(-1)", "0x", "²", "P(0)"]
    for _ in range(150):
        flmopt.write_spec(random_spec(rng.randrange(50)), tmp_path / "s.flm")
        words = (tmp_path / "s.flm").read_text().split(" ")
        words[rng.randrange(len(words))] = rng.choice(junk)
        try:
            model = flmopt.train(flmopt.read_spec(write(" ".join(words))), splits[1])
        except flmopt.FlmoptError:
            outcomes.add("refused")
        else:
            outcomes.add(round(model.distribution(["w1a"]).sum(), 6))
    assert outcomes == {"refused", 1}
