"""Texts and vocabularies that would give a low perplexity with no meaning."""

import json

import pytest
from generate import tagged_corpus

import flmopt

TRAIN, DEV = (
    [" ".join([*words, "42"]) for words in tagged_corpus(seed, size).sentences()]
    for seed, size in enumerate((300, 60))
)
WORDS = sorted({word for line in TRAIN for word in line.split()})
JOBS = {
    "train": lambda train, _, **options: flmopt.train(flmopt.ngram(2), train, **options),
    "search": flmopt.search,
    "ablate": lambda train, dev, **options: flmopt.ablate(train, dev, dev, factors="W", **options),
}


def masked(lines, mask="_"):
    return [" ".join(mask for _ in line.split()) for line in lines]


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize(
    ("train", "vocabulary", "cause"),
    [
        (TRAIN, [word.upper() for word in WORDS], "only the vocabulary has capital letters"),
        ([line.capitalize() for line in TRAIN], WORDS, "only the text has capital letters"),
        (TRAIN, ["42", "other"], r"8\d\.\d% of its words are outside the vocabulary"),
        (masked(TRAIN), None, "'_' for every word"),
        (TRAIN + masked(TRAIN[:30]), None, "'_' for every word"),
        (masked(TRAIN, "XXX"), None, "100% of its words are 'XXX'"),
    ],
)
def test_training_is_refused_with_the_cause(job, train, vocabulary, cause):
    with pytest.raises(flmopt.CorpusError, match=cause):
        JOBS[job](flmopt.make_corpus(train), flmopt.make_corpus(DEV), vocabulary=vocabulary)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ([line.upper() for line in DEV], "only the text has capital letters"),
        ([line.capitalize() for line in DEV], "only the text has capital letters"),
        ([f"{line}." for line in DEV], "only the text has punctuation"),
        (masked(DEV), "'_' for every word"),
    ],
)
def test_text_in_another_form_is_never_scored_silently(cli, write, tmp_path, caplog, text, cause):
    train, corpus = flmopt.make_corpus(TRAIN), flmopt.make_corpus(text)
    model = flmopt.train(flmopt.ngram(2), train)
    model.save(tmp_path / "m.npz")
    assert cause in cli("ppl", tmp_path / "m.npz", write("\n".join(text)), fails=True)
    for job in (model.perplexity, lambda dev: flmopt.search(train, dev)):
        with pytest.raises(flmopt.CorpusError, match=cause):
            job(corpus)
    model.score(corpus)
    assert cause in caplog.text


def test_case_and_punctuation_that_both_texts_have_pass(cli, write, tmp_path):
    train, dev = ([f"{line.capitalize()}." for line in text] for text in (TRAIN[:80], DEV))
    flmopt.train(flmopt.ngram(2), flmopt.make_corpus(train)).save(tmp_path / "m.npz")
    arguments = "ppl", tmp_path / "m.npz", write("\n".join(dev))
    totals = json.loads(cli(*arguments, "--json"))
    assert totals["oov_percent"] == 100 * totals["oovs"] / totals["words"] > 5
    assert f"OOVs ({totals['oov_percent']:.1f}%)" in cli(*arguments)
