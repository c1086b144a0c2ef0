"""The stand-ins for SRILM's commands and GA-FLM's parameter files."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import flmopt

SPEC = """2
W : 2 W(-1) P(-1) w.count w.lm.gz 3
W1,P1 W1 wbdiscount
P1 P1 wbdiscount
0 0 wbdiscount
P : 1 P(-1) p.count p.lm 2
P1 P1 wbdiscount
0 0 wbdiscount
"""
TRAIN = "W-A:P-N W-b:P-V W-c:P-N\nW-b:P-V W-c W-A:P-N W-d:P-X\nW-c:P-N W-b:P-V\n"
DEV = "W-A:P-N W-zz:P-V W-c:P-Q W-b:P-V\nW-b W-c:P-N\n"


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def both(cli, write):
    """Train with some flags, then score with those and more."""

    def run(*shared, more=(), fails=False):
        flags = "-factor-file", write(SPEC, "s.flm"), *shared
        cli("fngram-count", *flags, "-text", write(TRAIN, "train"), "-lm", "-write-counts")
        return cli("fngram", *flags, "-ppl", write(DEV, "dev").name, *more, fails=fails)

    return run


def figures(printed):
    totals = re.findall(r"^.*(?:OOVs|zeroprobs.*)$", printed, re.MULTILINE)
    return [float(x) for x in re.findall(r"(?<!\w)-?[\d.]+", " ".join(totals))]


def test_every_recorded_case_gives_srilms_totals(cli, data, recorded):
    for name, case in json.loads((recorded / "cases/expected.json").read_text()).items():
        flags = "-factor-file", recorded / f"cases/{name}.flm", *case["flags"]
        cli("fngram-count", *flags, "-text", data / "sagt-factored/train.txt", "-lm")
        printed = cli("fngram", *flags, "-ppl", data / "sagt-factored/dev.txt", "-debug", 2)
        expected = [150, 2668, case["oovs"], case["zeroprobs"], case["logprob"], case["ppl"]]
        assert figures(printed)[-7:-1] == pytest.approx(expected, rel=1e-4), name
        events = list(map(float, re.findall(r"\[ (\S+) \]", printed)))
        assert events == pytest.approx(np.loadtxt(recorded / f"cases/{name}.logprobs"), abs=1e-3)


def test_two_models_with_missing_factors_give_srilms_totals(both):
    printed = both()
    assert printed.startswith("Perplexity on file: dev\nLanguage model: 0\n2 sentences, 6 words")
    expected = [2, 6, 1, 0, -4.72876, 4.737367, 8.825756, 2, 6, 1, 0, -4.494676, 4.386283, 7.923832]
    assert figures(printed) == pytest.approx(expected, rel=1e-6)
    skipped = [2, 6, 1, 2, -3.702431, 5.501564, 17.14524, 2, 6, 1, 1, -3.866287, 4.409418, 9.259166]
    assert figures(both(more=["-skipoovs"])) == pytest.approx(skipped, rel=1e-6)
    first = [1, 4, 1, 0, -2.50345, 4.225349, 6.830986]
    assert figures(both(more=["-debug", 1]))[:7] == pytest.approx(first, rel=1e-6)


def test_counts_and_vocabularies(both, write):
    both("-tolower", "-write-vocab", "v")
    assert {"0x0\tW-b\t3", "0x3\tP-v W-b W-c\t2"} <= set(Path("w.count").read_text().splitlines())
    assert {"W-a", "P-n", "</s>"} <= set(Path("v").read_text().split())
    assert both("-tolower", "-vocab", write(Path("v").read_text())) == both("-tolower")
    assert figures(both("-vocab", write("W-A\nW-zz\n")))[:3] == [2, 6, 4]


def test_rescoring_sums_the_models(both, write):
    more = "-rescore", write("-10.5 -3 2 W-A:P-N W-b:P-V\n")
    assert both(more=more).endswith("\n-10.5 -30.3947 2 W-A:P-N W-b:P-V\n")
    assert " 0.200659 2 " in both(more=[*more, "-rescore-lmw", 1, "-rescore-wtw", 2])


def test_what_cannot_work_is_named(both, cli, write):
    assert "does not support -write-hmm" in both(more=["-write-hmm"], fails=True)
    assert "trained without -unk" in both(more=["-unk"], fails=True)
    write("\n\\data\\\nngram 0x0=5\n", "p.lm")
    assert "SRILM wrote it" in cli("fngram", "-factor-file", "s.flm", "-ppl", "dev", fails=True)


GA = """Population Size \t= 10
Maximum no of generations = 3
P(Crossover)              = 0.7
P(Mutation)               = 0.05
Crossover type            = {}
Selection type            = {}
(tournament_selection) n  = 2
Fitness scaling constant  = 1000000
Fitness function\t  = BIC
BIC_constant_k\t\t  = 2.0

====
NOTES: Population Size = 7 is only a remark
"""
FLM = """Data Path = ./
TrainSet = train.txt
DevSet = dev.txt
fngram-count Options =
fngram Path = fngram
Factor to Predict = {}
Total Available Factors = {}
Context of Factors = {}
Discount Options = ukndiscount, cdiscount 1
Default Discount = wbdiscount
Max cutoff (max gtmin) = 2
"""


@pytest.mark.parametrize(
    ("kinds", "model", "parents"),
    [
        (("1-point", "SUS"), ("W", "W,P", "1,2"), {"W(-1)", "W(-2)", "P(-1)", "P(-2)"}),
        (("2-point", "roulette"), ("W", "W1, L3", "0"), {"W(-1)", "L(-3)"}),
        (("uniform", "tournament"), ("P", "P,L", "1"), {"P(-1)", "L(-1)"}),
    ],
)
def test_parameter_files_configure_a_search(cli, files, write, caplog, kinds, model, parents):
    paths = write(GA.format(*kinds).replace("\n", "\r\n"), "GA"), write(FLM.format(*model), "FLM")
    options = "--ga-params", paths[0], "--flm-params", paths[1], "--generations=6", "--json"
    result = json.loads(cli("search", *options, "-o", "run"))
    assert caplog.text.count("no meaning here: Fitness scaling constant, fngram Path.") == 1
    expected = {"population": 10, "generations": 6, "size_penalty": 2, "child": model[0]}
    assert result["settings"].items() >= expected.items()
    history = Path("run/history.csv").read_text()
    assert set(re.findall(r"\w\(-\d\)", history)) == parents
    discounts = set(re.findall(r"\w+discount(?: [\d.]+)?", history))
    assert discounts | {"ukndiscount"} == {"ukndiscount", "cdiscount 1.0", "wbdiscount"}
    assert set(re.findall(r"gtmin (\d+)", history)) <= {"1", "2"}


def test_a_size_penalty_gives_a_smaller_winner(splits):
    sizes = [
        flmopt.search(*splits, space="srilm", generations=2, size_penalty=k).summary["best"][
            "megabytes"
        ]
        for k in (0, 30)
    ]
    assert sizes[1] < sizes[0]


def test_a_bad_parameter_names_its_line(write):
    with pytest.raises(flmopt.SearchError, match=":6: 'best' is not a value of Selection type"):
        flmopt.read_gaflm(write(GA.format("uniform", "best")))
