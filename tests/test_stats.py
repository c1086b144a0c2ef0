import json
import random
from collections import Counter
from itertools import groupby
from statistics import fmean

import pytest

import flmopt
from flmopt.corpus.stats import corpus_stats


def labelled(*lines):
    return flmopt.make_corpus([[{"W": "w", "L": x} for x in line.split()] for line in lines])


def test_the_worked_example():
    stats = corpus_stats(labelled("EN EN HI HI other other HI HI EN EN EN HI HI"))
    figures = [stats[name] for name in ("cmi", "m_index", "i_index", "burstiness")]
    assert figures == pytest.approx([500 / 11, 60 / 61, 0.3, -0.48351], abs=1e-5)
    assert stats["spans"]["HI"] == {
        "count": 2,
        "mean": 3,
        "longest": 4,
        "lengths": {"2": 1, "4": 1},
    }
    assert stats["neutral"] == {"other": {"tokens": 2, "types": 1}}


@pytest.mark.parametrize("seed", range(5))
def test_against_plain_loops(seed):
    rng = random.Random(seed)
    lines = [rng.choices(["A", "B", "C", "unk"], k=rng.randint(1, 6)) for _ in range(60)]
    stats = corpus_stats(labelled(*map(" ".join, lines)))
    kept = [[x for x in line if x != "unk"] for line in lines]
    cmi = [100 * (1 - max(Counter(line).values()) / len(line)) if line else 0 for line in kept]
    spans = Counter(label for line in kept for label, _ in groupby(line))
    switches = spans.total() - sum(map(bool, kept))
    assert stats["cmi"] == pytest.approx(fmean(cmi))
    assert stats["mixed_sentences"] == sum(map(bool, cmi))
    assert stats["i_index"] == switches / sum(len(line) - 1 for line in kept if line)
    assert {label: own["count"] for label, own in stats["spans"].items()} == spans
    assert stats["factors"]["L"]["unk_rate"] == fmean(x == "unk" for line in lines for x in line)


def test_no_switch_crosses_a_sentence_end():
    stats = corpus_stats(labelled("A A", "B B"))
    assert [stats[x] for x in ("i_index", "cmi", "cmi_mixed", "m_index")] == [0, 0, None, 1]


def test_one_language_or_none():
    assert corpus_stats(labelled("A"))["m_index"] == 0
    stats = corpus_stats(labelled("_ OTHER"))
    assert [stats[x] for x in ("m_index", "i_index", "burstiness", "spans")] == [None] * 3 + [{}]


def test_stats_command(cli, write):
    tagged = write("W-a:L-TR W-b:L-DE W-c:L-X\n")
    assert list(json.loads(cli("stats", tagged, "--neutral", "x, y", "--json"))["neutral"]) == ["X"]
    assert "66.67" in cli("stats", tagged)
    assert "no factor 'Q'" in cli("stats", tagged, "--factor", "Q", fails=True)
    for path in (write("यह blog 5 <url>\n"), write('{"text": "यह Blog, 5 a.com"}', "a.jsonl")):
        stats = json.loads(cli("stats", path, "--json"))
        assert (stats["languages_from"], stats["words"], stats["cmi"]) == ("script", 4, 50)
