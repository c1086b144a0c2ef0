"""Intervals, and the figures that a report breaks a perplexity into."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import flmopt
from flmopt.bootstrap import ratio_interval
from flmopt.evaluation.compare import paired_change
from flmopt.report import breakdown
from flmopt.report.dependence import dependence
from flmopt.report.reliance import reliances

NAN = math.nan


def scores(corpus, logprobs):
    return flmopt.Scores(corpus, "W", np.array(logprobs, float), {})


def labelled(*sentences):
    return flmopt.make_corpus([[{"W": "w", "L": x} for x in line.split()] for line in sentences])


def test_switch_points_on_paper():
    """The example of docs/methods.md. The baseline gives each event 10^-2."""
    corpus = labelled("Hnd unk Eng Eng Hnd", "Eng Hnd Eng Hnd")
    ours = [-1, -1, -3, -1, -2, -1, -1, -1, NAN, -3, -1]
    base, other = scores(corpus, [x * 0 - 2 for x in ours]), scores(corpus, ours)
    rows = {row.name: row for rows in breakdown.by_language(base, other) for row in rows}
    expected = {
        "Hnd words": (4, 0, 10 ** (7 / 4)),
        "Eng words": (4, 1 / 4, 10 ** (5 / 3)),
        "Words of no language": (1, 0, 10),
        "Sentence ends": (2, 0, 10),
        "Switch points": (5, 1 / 5, 10 ** (9 / 4)),
        "Hnd → Eng": (2, 1 / 2, 1000),
        "Eng → Hnd": (3, 0, 100),
        "Elsewhere": (6, 0, 10),
    }
    assert rows.keys() == expected.keys()
    for name, figures in expected.items():
        row = rows[name]
        assert (row.events, row.oov_rate, row.other) == pytest.approx(figures)
        assert (row.base, row.change[0]) == pytest.approx((100, row.other / 100 - 1))


def test_divisions_add_up_to_the_whole_and_agree_with_the_corpus_statistics(splits):
    from flmopt.corpus.stats import corpus_stats

    base, other = (flmopt.train(flmopt.ngram(n), splits[0]).score(splits[2]) for n in (1, 2))
    languages, (switches, *directions, elsewhere) = breakdown.by_language(base, other)
    assert switches.events == corpus_stats(splits[2])["switches"]
    for rows in (languages, [switches, elsewhere], [*directions, elsewhere]):
        total = sum(-math.log10(row.other) * (row.events - row.oovs) for row in rows)
        assert total == pytest.approx(other.logprob)


def test_untagged_text_is_divided_by_script():
    corpus = flmopt.make_corpus(["यह 42 phone है"])
    pair = scores(corpus, [-1] * 5), scores(corpus, [-1, -1, -2, -3, -1])
    found = {row.name: row.other for row in breakdown.by_language(*pair)[1]}
    assert (found["Devanagari → Latin"], found["Latin → Devanagari"]) == pytest.approx((100, 1000))
    assert breakdown.by_language(*[scores(flmopt.make_corpus(["a b"]), [-1] * 3)] * 2) == []


@pytest.mark.parametrize("count", [8, 200, 5000])
def test_the_interval_of_a_mean_is_students(count):
    values = np.random.default_rng(count).normal(size=count)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    found = ratio_interval(values, np.ones(count))
    assert found == pytest.approx((low, high), abs=0.07 * (high - low))


def test_the_interval_covers_the_truth_with_few_uneven_units():
    generator, hits = np.random.default_rng(0), 0
    for seed in range(300):
        sizes = generator.integers(1, 40, 10)
        low, high = ratio_interval(sizes * generator.normal(0.3, 1, 10), sizes, seed)
        hits += low <= 0.3 <= high
    assert 0.92 <= hits / 300 <= 0.99


def test_pages_widen_the_interval_where_their_sentences_agree():
    corpus, pages = flmopt.make_corpus(["a"] * 200), np.repeat(np.arange(10), 20)
    base, other = scores(corpus, [-2] * 400), scores(corpus, np.repeat(-2 + pages % 3 / 10, 2))
    change, low, high = paired_change(base, other)
    same, lower, higher = paired_change(base, other, pages.tolist())
    assert change == pytest.approx(same) == pytest.approx(other.ppl / base.ppl - 1)
    assert higher - lower > 4 * (high - low) > 0
    assert paired_change(base, other, [7] * 200) == (change, low, high)
    assert paired_change(base, base) == (0, 0, 0)
    marked = [replace(x, corpus=replace(corpus, documents=pages)) for x in (base, other)]
    assert paired_change(*marked) == (same, lower, higher)
    assert paired_change(*marked, range(200)) == (change, low, high)
    with pytest.raises(flmopt.CorpusError, match="one for each sentence"):
        paired_change(base, other, [1, 2])


def test_one_sentence_has_no_interval():
    corpus = flmopt.make_corpus(["a"])
    found = paired_change(scores(corpus, [-2, -2]), scores(corpus, [-1, -1]))
    assert found == pytest.approx((-0.9, NAN, NAN), nan_ok=True)


def test_other_vocabularies_and_texts_are_refused(splits):
    train, dev, test = splits
    model = flmopt.train(flmopt.ngram(2), train)
    with pytest.raises(flmopt.CorpusError, match="differ in vocabulary"):
        paired_change(model.score(test), flmopt.train(flmopt.ngram(2), dev).score(test))
    with pytest.raises(flmopt.CorpusError, match="differ in text"):
        paired_change(model.score(test), model.score(dev))


def test_hiding_a_factor_is_scoring_a_text_with_new_values(splits, write):
    text = "1\nW : 2 L(-1) P(-1) c l 3\nL1,P1 L1 wbdiscount\nP1 P1 wbdiscount\n0 0 wbdiscount\n"
    model, dev = flmopt.train(flmopt.read_spec(write(text)), splits[0]), splits[1]
    found = reliances(model, model.score(dev))
    assert [row.group for row in found] == ["P", "L"]  # only P says anything in this language
    for row in found:
        blind = model.perplexity(dev.mapped(row.group, lambda _: "new"))
        assert row.change[0] == pytest.approx(blind / model.perplexity(dev) - 1)


def test_a_factor_that_follows_from_another_is_found(splits):
    def with_copy(corpus):
        return replace(corpus, columns={**corpus.columns, "C": corpus.columns["L"]})

    found = dependence(*map(with_copy, splits[:2]), "PLC")
    assert found["C"]["L"] == found["L"]["P+C"] == found["L"]["W"] == 1
    assert max(found["P"].values()) == found["P"]["W"] < 0.9
    assert found["P"]["L+C"] < 0.5
