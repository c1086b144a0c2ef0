import html
import os
import re
import shutil
import subprocess
from dataclasses import replace

import pytest
from generate import tagged_corpus

import flmopt
from flmopt.report.page import write_report

SCRIPT = "<script>document.title='broken'</script>"


def text_of(page):
    return " ".join(html.unescape(re.sub(r"(?s)<style.*?</style>|<[^>]*>", " ", page)).split())


@pytest.fixture
def report(tmp_path):
    def report(result, **options):
        write_report(result, tmp_path / "report.html", **options)
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        assert not re.search(r"\b(nan|inf)\b", page)
        return text_of(page)

    return report


@pytest.fixture(scope="module")
def found(splits):
    return flmopt.search(*splits, generations=2)


def test_the_page_opens_with_the_figures_of_the_result(found, report):
    pages = [number // 8 for number in range(len(found.test))]
    text, summary = report(found, command="flmopt search -o 'a&b'", pages=pages), found.summary
    best, baseline = summary["best"], summary["baseline"]
    change = 1 - best["test_ppl"] / baseline["test_ppl"]
    assert f"Test perplexity {best['test_ppl']:.1f}, {change:.1%} below" in text[:200]
    assert f"{baseline['dev_ppl']:.1f} {best['cross_validated']['dev_ppl']:.1f}" in text
    for part in (
        "over the test documents",
        "-o 'a&b'",
        "E → H",
        "H → E",
        summary["digests"]["test"],
    ):
        assert part in text
    assert set(re.search(r"the corpus: (.*?)\.", text)[1].split(", ")) == {
        *best["supplied_factors"]
    }
    assert text.count("Predicts the") >= len(found.model.spec.parts)


def test_the_pages_call_repeats_the_run(splits, report):
    first = flmopt.search(*splits, space="srilm", order=3, population=8, seed=4, time=1e-6)
    call = re.search(r"flmopt\.search\(.*?\)", report(first))[0]
    again = eval(
        call, {"flmopt": flmopt, **dict(zip(("train", "dev", "test"), splits, strict=True))}
    )
    assert again.model.spec == first.model.spec


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"space": "srilm", "child": "P", "population": 8}, "best predicts the part of speech"),
        ({"single_graph": True}, "Backoff graph."),
        ({"order": 1, "factors": "W"}, "reads nothing of the history"),
    ],
)
def test_other_kinds_of_winner(splits, report, options, expected):
    assert expected in report(flmopt.search(*splits, generations=1, **options))


@pytest.mark.parametrize("space", ["full", "srilm"])
def test_two_untagged_sentences(report, space):
    train, dev = flmopt.make_corpus(["a b", "b a c"]), flmopt.make_corpus(["a c"])
    text = report(
        flmopt.search(train, dev, flmopt.make_corpus(["c b"]), space=space, generations=0)
    )
    assert "too short to tell" in text
    assert "no switch points" in text


def test_an_interrupted_run_without_test_text(splits, report):
    def interrupt(progress):
        raise KeyboardInterrupt

    text = report(flmopt.search(*splits[:2], progress=interrupt))
    assert "was interrupted" in text
    assert "There was no test text" in text


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_a_browser_shows_the_users_words_as_text(tmp_path):
    def corpus(seed, size):
        text = tagged_corpus(seed, size).mapped("L", {"E": "<b>E", "H": "हिंदी"}.__getitem__)
        odd = {"w1a": SCRIPT, "w1b": "<script>", "w1c": "क्षत्रिय"} if seed == 2 else {}
        return replace(text.mapped("W", lambda word: odd.get(word, word)), name="<img src=x>.txt")

    page = tmp_path / "report.html"
    result = flmopt.search(corpus(0, 300), corpus(1, 60), corpus(2, 60), generations=0)
    write_report(result, page, command=SCRIPT)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    flags += " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    words = [f"--{flag}" for flag in (*flags.split(), f"user-data-dir={tmp_path / 'profile'}")]
    run = subprocess.run(["chromium", *words, page.as_uri()], capture_output=True, timeout=120)
    dom = run.stdout.decode()
    assert "<title>flmopt: test perplexity" in dom
    assert not re.search(r"<(script|img|link|iframe)|<b>E|https?://", dom)
    for shown in ("<bdi>&lt;script&gt;</bdi>", "<bdi>क्षत्रिय</bdi>", "हिंदी → &lt;b&gt;E"):
        assert shown in dom
