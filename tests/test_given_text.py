"""Every kind of text that a Python caller may give is read alike, or refused."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import flmopt
from flmopt import CorpusError, make_corpus
from flmopt.corpus.make import as_corpus

SAMPLE = Path(__file__).parent.parent / "corpora/tech-blog-sample.txt"
LINES = ["मेरा laptop slow है", "it is and/or was"]
WORDS = [line.split() for line in LINES]
TOKENS = pd.DataFrame(
    {
        "Sent_ID": [7, 7, 3],
        "Word": ["a:b", "null", "c d"],
        "upos": ["DET", None, "NOUN"],
        "tag": ["en", "hi", "en"],
        "weight": [0.5, 1.0, 2.0],
    }
)
TAGGED = [
    [{"W": "a:b", "L": "en", "P": "DET"}, {"W": "null", "L": "hi", "P": "<NULL>"}],
    [{"W": "c d", "L": "en", "P": "NOUN"}],
]


@pytest.mark.parametrize(
    "given",
    [
        lambda write: write("\n".join(LINES)),
        lambda write: str(write("\n".join(LINES), "a name with spaces")),
        lambda write: [str(write(line, f"part{n}")) for n, line in enumerate(LINES)],
        lambda write: write("\ufeff" + "\r\n\r\n".join(LINES)).read_text("utf-8"),
        lambda write: LINES,
        lambda write: [f"{LINES[0]} [noise]\n", "", LINES[1]],
        lambda write: tuple(WORDS),
        lambda write: (iter(words) for words in WORDS),
        lambda write: np.array(LINES),
        lambda write: [[{"W": word} for word in words] for words in WORDS],
        lambda write: [{"id": "a b", "text": line} for line in LINES],
        lambda write: [make_corpus([line]) for line in LINES],
        lambda write: pd.Series([LINES[0], np.nan, LINES[1]], index=[5, 2, 9]),
        lambda write: pd.Series([None, *LINES], dtype="string"),
        lambda write: pd.DataFrame(LINES),
        lambda write: pd.DataFrame({"Text": LINES, "author": ["A B", "C"]}),
        lambda write: pd.DataFrame({"n": [1, 2], "tokens": list(map(np.array, WORDS))}),
        lambda write: pd.DataFrame({"word": WORDS}).explode("word").reset_index(names="sentence"),
    ],
)
def test_each_form_gives_the_same_corpus(given, write):
    assert as_corpus(given(write)).digest == make_corpus(WORDS).digest


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("trian.txt", "no such file"),
        ("my corpus.csv", "no such file"),
        ("data/train", "no such file"),
        ("~/My Documents/train", "no such file"),
        ("C:\\My Documents\\train", "no such file"),
        ("train", "no such file"),
        (["a.txt", "b.txt"], "no such file"),
        ([str(SAMPLE), "a sentence"], "no such file"),
        (["my", "laptop"], "is one word"),
        ([["one whole sentence", "and then another"]], "have spaces"),
        ([[("book", "NOUN")]], "not a token"),
        ([[{"word": "book"}]], "not a token"),
        ([[{"W": "book", "N": 4}]], "not a token"),
        ([1, 2], "not a sentence"),
        ([b"a b"], "not a sentence"),
        (b"a b", "Decode"),
        ({"text": LINES}, "values()"),
        (None, "not text"),
        (pd.DataFrame({"hindi": LINES, "english": LINES}), "no one column"),
        (pd.DataFrame({"n": [1, 2]}), "no one column"),
        (TOKENS.drop(columns="Sent_ID"), "which sentence"),
        (TOKENS.assign(Sent_ID=[1, 2, 1]), "not adjacent"),
        (TOKENS.assign(Sent_ID=[1, None, 2]), "ffill"),
        (TOKENS.assign(Word=["a", np.nan, "b"]), "keep_default_na"),
    ],
)
def test_what_is_unclear_is_refused(given, message):
    with pytest.raises(CorpusError, match=re.escape(message)):
        as_corpus(given)


def test_a_sentence_is_no_path_and_no_corpus():
    for line in ("this and/or that", "我喜欢这个", "see example.com now", "x " * 5000):
        assert list(as_corpus(line).sentences()) == [line.split()]
    assert len(as_corpus(["我喜欢", "这个"])) == 2
    assert list(make_corpus([str(SAMPLE)]).sentences()) == [str(SAMPLE).split()]
    with pytest.raises(CorpusError, match="no such file"):
        flmopt.train(flmopt.ngram(2), "my corpus")


def test_tags_come_from_the_columns(caplog):
    assert list(as_corpus(TOKENS)) == TAGGED
    lists = TOKENS.groupby("Sent_ID", sort=False).agg(list).rename(columns={"Word": "tokens"})
    assert list(as_corpus(lists)) == TAGGED
    assert not caplog.text
    assert as_corpus(TOKENS.assign(note="x", CASE="up")).factors == ("W", "CASE", "L", "P")
    assert "left out 'note'" in caplog.text


def test_columns_can_be_named():
    table = TOKENS.rename(columns={"Word": "x"}).assign(n=[1, 2, 1], talk=["a", "a", "b"])
    corpus = make_corpus(table, column="x", tags={"tag": "T"}, sentence="n", document="talk")
    assert list(corpus.sentences("T")) == [["en"], ["hi"], ["en"]]
    assert corpus.documents.tolist() == [0, 0, 1]
    with pytest.raises(CorpusError, match="no column 'y'"):
        make_corpus(table, column="y")


def test_a_table_is_cleaned_and_split_as_its_file_is(tmp_path):
    lines = [line for line in SAMPLE.read_text("utf-8").splitlines() if "newdoc" not in line]
    table = pd.DataFrame({"post": [*lines[:150], "Two lines.\nOne row."], "label": "some label"})
    table.to_csv(tmp_path / "a.csv", index=False)
    ours, theirs = (flmopt.read_documents(x, column="post") for x in (table, tmp_path / "a.csv"))
    assert ours.corpus.digest == theirs.corpus.digest
    assert ours.pages.tolist() == theirs.pages.tolist()


def test_error_rate_counts_words_in_any_form(write):
    said, heard = ["a b c", "dd e"], ["a x c", ""]
    files = write("\n".join(said), "ref.txt"), write("a x c\n\n", "hyp.txt")
    by_id = [dict(zip("uv", side, strict=True)) for side in (said, heard)]
    for pair in (files, by_id, (said, heard), (files[0], pd.Series(["a x c", None]))):
        assert flmopt.error_rate(*pair).rate == 60
    assert flmopt.error_rate("a bb", "a cc").rate == 50


def test_a_corpus_has_no_column_to_choose():
    with pytest.raises(CorpusError, match="is no table"):
        flmopt.read_documents(make_corpus(["a b"]), column="text")


def test_languages_may_come_from_a_column():
    column = pd.Series(["es", "en"])
    for given in (column, column.to_numpy(str)):
        assert flmopt.Cleaning(languages=given) == flmopt.Cleaning(languages="es,en")
