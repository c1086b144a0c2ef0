"""The stand-ins for SRILM's commands and GA-FLM's parameter files."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import flmopt
from flmopt.cli import main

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


SAMPLE = Path(__file__).resolve().parent / "srilm"
KNESER_NEY = """1
W : 2 W(-1) P(-1) m.count m.lm 3
W-1,P-1 W-1 kndiscount
P-1 P-1 ukndiscount interpolate {0}
0 0 kndiscount {0}
"""


@pytest.mark.parametrize(
    ("option", "counting", "scoring", "logprob", "ppl"),
    [
        ("", "-no-virtual-end-sentence", "-no-virtual-end-sentence", -1343.106, 185.6776),
        ("", "-no-add-start-sentence-token", "", -1343.106, 185.6776),
        ("", "-no-add-end-sentence-token", "", -1399.249, 230.9917),
        ("", "", "-no-score-sentence-marks", -1316.177, 167.2135),
        ("kn-counts-modify-at-end", "", "", -1338.996, 182.7333),
        ("kn-counts-modified", "", "", -1357.567, 196.4208),
        ("strategy bog_node_prob combine min", "", "", -1343.106, 185.6776),
    ],
)
def test_flags_and_options_give_srilms_totals(cli, write, option, counting, scoring, logprob, ppl):
    flags = "-factor-file", write(KNESER_NEY.format(option)), "-nonull"
    cli("fngram-count", *flags, "-text", SAMPLE / "train.txt", "-lm", *counting.split())
    printed = cli("fngram", *flags, "-ppl", SAMPLE / "dev.txt", "-debug", 2, *scoring.split())
    assert figures(printed)[-7:-1] == pytest.approx([49, 657, 114, 0, logprob, ppl], rel=1e-6)
    assert ("p( </s>" in printed) == (scoring != "-no-score-sentence-marks")


@pytest.mark.parametrize(("every", "ppl"), [(1, 185.6776), (3, 191.1041)])
def test_written_sentence_ends_are_counted(cli, write, every, ppl):
    lines = enumerate((SAMPLE / "train.txt").read_text("utf-8").splitlines(), 1)
    text = "\n\n".join(line if number % every else f"{line} </s>" for number, line in lines)
    flags = "-factor-file", write(KNESER_NEY.format("")), "-nonull"
    cli("fngram-count", *flags, "-text", write(text, "t"), "-lm", "-no-add-end-sentence-token")
    assert figures(cli("fngram", *flags, "-ppl", SAMPLE / "dev.txt"))[5] == pytest.approx(ppl)


def test_written_sentence_ends_in_a_pipe_and_a_file(cli, write):
    flags = "-factor-file", str(write(SPEC)), "-write-counts", "-no-add-end-sentence-token"
    texts = "-text", "-", "-text", str(write(TRAIN, "train"))
    piped = "## newdoc\nW-A:P-N W-</s>:P-</s>\nW-b:P-V\n"
    assert CliRunner().invoke(main, ["fngram-count", *flags, *texts], piped).exit_code == 0
    assert "0x0\t</s>\t1" in Path("w.count").read_text().splitlines()


def test_training_without_any_sentence_start_is_refused(cli, write):
    flags = (
        "-factor-file",
        write(SPEC),
        "-no-add-start-sentence-token",
        "-no-virtual-begin-sentence",
    )
    assert "must start with <s>" in cli(
        "fngram-count", *flags, "-text", write(TRAIN, "t"), fails=True
    )
    marked = write("".join(f"<s> {line}\n" for line in TRAIN.splitlines()), "t")
    cli("fngram-count", *flags, "-text", marked)


@pytest.mark.parametrize("combine", ["wmean W1 2 P1 1", "mean", "gmean"])
def test_an_unused_strategy_changes_nothing(cli, write, combine):
    def printed(strategy):
        top = f"W1,P1 W1,P1 wbdiscount {strategy} combine {combine}"
        spec = f"1\nW : 2 W(-1) P(-1) c m 4\n{top}\nW1 W1\nP1 P1\n0 0\n"
        cli("fngram-count", "-factor-file", write(spec), "-text", write(TRAIN, "train"), "-lm")
        return cli("fngram", "-factor-file", write(spec), "-ppl", write(DEV, "dev"))

    assert printed("strategy bog_node_prob") == printed("")


def test_rescoring_without_sentence_ends(cli, write):
    flags = (
        "-factor-file",
        write("1\nW : 1 W(-1) c m 2\nW1 W1 wbdiscount\n0 0 wbdiscount"),
        "-nonull",
    )
    text = write("<s> W-a W-b </s>\nW-b W-a\n", "text")
    cli("fngram-count", *flags, "-text", text, "-lm", "-no-add-end-sentence-token")
    flags += "-rescore", write("-1 -2 2 W-a W-b\n", "list")
    assert cli("fngram", *flags) == "-1 -12.0412 2 W-a W-b\n"
    assert cli("fngram", *flags, "-no-score-sentence-marks") == "-1 -7.22472 2 W-a W-b\n"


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
