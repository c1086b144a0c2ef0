"""Dev and test text that a model has already seen."""

import json
import random

import numpy as np
import pytest
from generate import tagged_corpus

import flmopt
from flmopt.corpus.hashed import HashedText, occurs_in
from flmopt.corpus.overlap import check_overlap

QUICK = {"generations": 0, "first_models": 1, "factors": "W"}


def lines(seed, count):
    """Distinct sentences, and a fifth that repeat by nature."""
    rng = random.Random(seed)
    new = (
        " ".join(f"w{int(300 ** rng.random())}" for _ in range(rng.randint(6, 14)))
        for _ in range(count)
    )
    return [rng.choice(["yeah", "i know"]) if rng.random() < 0.2 else line for line in new]


TRAIN, DEV, TEST = lines(0, 600), lines(1, 150), lines(2, 150)


def corpora(*texts):
    return [flmopt.make_corpus(text, f"text{number}") for number, text in enumerate(texts)]


@pytest.mark.parametrize("size", [1, 3, 8, 30])
def test_equal_hashes_are_equal_runs(size):
    texts = [tagged_corpus(seed, 60, words=2) for seed in (0, 1)]
    ours, theirs = (
        [
            (n, s[i : i + size])
            for n, s in enumerate(x.sentences())
            for i in range(len(s) - size + 1)
        ]
        for x in texts
    )
    first, second = map(HashedText, texts)
    known = [run for _, run in theirs]
    assert occurs_in(first.runs(size), second.runs(size)).tolist() == [r in known for _, r in ours]
    assert first.owners(size).tolist() == [number for number, _ in ours]


def test_shares_on_paper():
    texts = corpora(
        ["a b c d e", "x y"] * 2 + ["q", "r", "s"], ["x y", "a b c d e f", "d e x", "x y"]
    )
    shares = check_overlap(texts[0], *corpora(["z"]), texts[1])[1]["test"].shares
    assert shares == {"sentences": 0.5, "3-grams": 0.6, "5-grams": 0.5}


def test_natural_repeats_pass_even_if_train_has_lost_its_duplicates():
    for train in (TRAIN, list(dict.fromkeys(TRAIN))):
        texts = corpora(train, DEV, TEST)
        dev, overlaps = check_overlap(*texts)
        assert dev is texts[1]
        assert overlaps["test"].shares["sentences"] > 0.1
        assert not overlaps["test"].copied.any()


@pytest.mark.parametrize(
    "pattern",
    [
        "all-cs-factored/{}.txt.gz",
        "bangor/{}.conll.gz",
        "atis/en_atis-ud-{}.conllu",
        "sagt/qtd_sagt-ud-{}.conllu",
    ],
)
def test_official_splits_pass(data, pattern):
    texts = [flmopt.read_corpus(data / pattern.format(x)) for x in ("train", "dev", "test")]
    assert not any(overlap.copied.any() for overlap in check_overlap(*texts)[1].values())


def test_the_split_of_hinglish_top_passes_though_its_short_queries_repeat(data):
    paths = (data / f"hinglish-top/{name}.tsv" for name in ("train", "validation"))
    train, dev = (flmopt.read_documents(path, column="cs_query").folded() for path in paths)
    assert check_overlap(train, dev)[0] is dev


@pytest.mark.parametrize("train", [TRAIN + DEV, TRAIN * 2 + DEV, (TRAIN + DEV) * 3])
def test_dev_in_train_is_refused_by_every_job(train):
    for job in (flmopt.search, flmopt.ablate):
        with pytest.raises(flmopt.CorpusError, match=r"dev sentences .* also occur in text0"):
            job(*corpora(train, DEV, TEST), factors="W")


def test_the_part_of_dev_that_is_in_train_does_not_choose():
    train, kept = TRAIN + DEV[:25], [x for x in DEV[:25] if "w" not in x[0]] + DEV[25:]
    leaking, clean = (flmopt.search(*corpora(train, dev), **QUICK) for dev in (DEV, kept))
    assert leaking.summary["overlap"]["dev"]["copied"] == len(DEV) - len(kept)
    assert leaking.summary["best"] == clean.summary["best"]


def test_extra_text_leaks_whatever_its_sentence_boundaries():
    paragraphs = [" ".join(TEST[i : i + 5]) for i in range(0, 50, 5)]
    train, dev, test, *extra = corpora(TRAIN, DEV, TEST, lines(3, 2000), paragraphs)
    overlap = check_overlap(train, dev, test, extra)[1]["test"]
    assert overlap.sources == ["text4"]
    assert np.array_equal(overlap.copied, (test.lengths >= 8) & (np.arange(150) < 50))


@pytest.mark.parametrize(
    ("test", "source"), [(TRAIN[:150], "train"), (DEV, "dev"), (TEST + TRAIN[:30], "train")]
)
def test_a_test_text_that_is_not_new_gets_no_claim(cli, write, tmp_path, test, source):
    texts = {"train": TRAIN, "dev": DEV, "test": test}
    options = [f"--{name}={write(chr(10).join(text), name)}" for name, text in texts.items()]
    table = cli("search", *options, "-o", tmp_path / "r", "--generations=0", "--first-models=1")
    assert "no evidence of a gain" in " ".join(table[: table.index("Perplexity")].split())
    assert table.split("\nBest model")[1].split()[2] == "overlap"
    page = (tmp_path / "r/report.html").read_text("utf-8")
    assert "overlap" in page.split("<h1>")[1].split("</h1>")[0]
    assert "beyond noise" not in page
    assert ("without the overlap" in page) == (len(test) > 150)
    overlap = json.loads((tmp_path / "r/result.json").read_text())["overlap"]
    assert overlap["test"]["from"] == [str(tmp_path / source)]


def test_a_study_gives_no_interval_on_a_test_text_that_is_not_new(tmp_path):
    options = {"factors": "W", "evaluations": 2, "seeds": 1, "default_search": False}
    found = flmopt.write_tables(flmopt.ablate(*corpora(TRAIN, DEV, DEV), **options), tmp_path)
    assert {tuple(row["change"][1:]) for row in found["comparisons"]} == {(None, None)}
    assert "not new" in (tmp_path / "ablation.md").read_text("utf-8").splitlines()[0]


def test_a_network_is_not_chosen_on_its_training_text():
    pytest.importorskip("torch")
    with pytest.raises(flmopt.CorpusError, match="also occur in"):
        flmopt.train_network(*corpora(TRAIN + DEV, DEV))


def test_the_table_and_the_report_show_the_cross_validated_figure(cli, files, tmp_path):
    table = cli("search", *files, "-o", tmp_path / "r", "--generations=0")
    best = json.loads((tmp_path / "r/result.json").read_text())["best"]
    judged = best["cross_validated"]["dev_ppl"]
    history = (tmp_path / "r/history.csv").read_text()
    assert f",{judged}," in history
    assert judged > best["dev_ppl"] + 0.1
    assert table.split("\nBest model")[1].split()[0] == f"{judged:.2f}"
    assert table.split("\nOOV rate")[1].split()[0] == f"{best['dev_oov_percent']:.1f}%"
    assert best["dev_oov_percent"] == 100 * best["dev_oovs"] / best["dev_words"] > 0
    row = (tmp_path / "r/report.html").read_text("utf-8").split("<tr><th>dev</th>")[1]
    assert f"<b>{judged:.1f}</b>" in row.split("</tr>")[0]
