import json
import random
import re
import shutil
import subprocess

import numpy as np
import pytest

import flmopt
from flmopt.evaluation.transcripts import format_transcripts, read_transcripts
from flmopt.evaluation.wer import GAP, align, count_errors, error_rate, paired_interval

COUNTS = ("substitutions", "deletions", "insertions", "reference_length")


@pytest.fixture
def wer(cli, write):
    def run(reference, hypothesis, *options, fails=False):
        paths = write(reference, "ref"), write(hypothesis, "hyp")
        printed = cli("wer", *paths, "--json", *options, fails=fails)
        return printed if fails else json.loads(printed)

    return run


def counts(totals):
    return tuple(totals[name] for name in COUNTS)


def generated(seed):
    rng = random.Random(seed)
    return {f"s_{n:03}": rng.choices("abcde", k=rng.randint(0, 9)) for n in range(500)}


def test_a_case_on_paper(wer):
    totals = wer("a b c d e\na b\nc d\na\n", "x y z a b\n\nc x\na\n")
    assert counts(totals) == (1, 5, 3, 10)
    assert (totals["error_rate"], totals["mean"], totals["median"]) == (90, 67.5, 75)
    assert totals["deviation"] == pytest.approx(np.std([120, 100, 50, 0], ddof=1))


def test_alignments_hold_both_sides_and_agree_with_the_counts():
    result = error_rate(generated(0), generated(1))
    for (key, pairs), row in zip(result.alignments(), result.counts.tolist(), strict=True):
        said, heard = result.references[key], result.hypotheses[key]
        assert [a for a, _ in pairs if a != GAP] == said
        assert [b for _, b in pairs if b != GAP] == heard
        assert row[1:3] == [len(pairs) - len(heard), len(pairs) - len(said)]
        assert sum(a != b for a, b in align(said, heard)) == count_errors(said, heard)
    by_label = result.by_language(result.references).values()
    assert np.sum(list(map(counts, by_label)), axis=0).tolist() == result.counts.sum(0).tolist()


@pytest.mark.skipif(not shutil.which("sctk"), reason="sctk is not installed")
def test_sclite_differs_only_in_ties(write):
    said, heard = generated(0), generated(1)
    ref, hyp = (
        write("".join(format_transcripts(x, "trn")), n) for x, n in ((said, "r"), (heard, "h"))
    )
    words = [
        "sctk",
        "sclite",
        "-r",
        ref,
        "trn",
        "-h",
        hyp,
        "trn",
        "-i",
        "spu_id",
        "-o",
        "pralign",
        "stdout",
    ]
    printed = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    theirs = np.array(re.findall(r"#I\) \d+ (\d+) (\d+) (\d+)", printed), int)
    ours = error_rate(said, heard).counts[:, :3]
    assert (ours @ [4, 3, 3]).tolist() == (theirs @ [4, 3, 3]).tolist()
    assert (ours == theirs).all(axis=1).mean() > 0.95


def test_the_interval_is_that_of_resampled_utterances():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 20, 200)
    first, second = rng.binomial(lengths, 0.2), rng.binomial(lengths, 0.3)
    draws = rng.integers(200, size=(5000, 200))
    plain = 100 * (second - first)[draws].sum(axis=1) / lengths[draws].sum(axis=1)
    interval = paired_interval(first, second, lengths)
    assert interval == pytest.approx(np.percentile(plain, [2.5, 97.5]), abs=0.2)
    assert interval == paired_interval(first, second, lengths, seed=0)
    assert paired_interval(first, first, lengths) == (0, 0)


def test_a_second_system(wer, write):
    totals = wer("a b\n" * 9, "a x\n" * 9, "--against", write("a b\n" * 9))
    assert (totals["against"]["error_rate"], totals["against"]["interval"]) == (0, [-50, -50])


@pytest.mark.parametrize("format", ["plain", "kaldi", "trn"])
def test_files_as_people_save_them(write, format):
    transcripts = {"1": ["null", "#", "café"], "2": [], "3": ["(uh)", "मेरा"]}
    text = "".join(format_transcripts(transcripts, format)).replace("é", "e\u0301")
    text = "\ufeff" + text.replace(" ", "\t\xa0").replace("\n", " \r\n").removesuffix("\r\n")
    assert read_transcripts(write(text), format) == transcripts


def test_ids_pair_utterances_in_any_order(wer):
    assert counts(wer("u1 a b\n\nu2 c\n", "u2\nu1 a b", "--format=kaldi")) == (0, 1, 0, 3)
    said = ";; comment\n<s> a b </s> (u1)\nc (u2)\n"
    assert counts(wer(said, " (u2)\na b (u1)", "--format=trn")) == (0, 1, 0, 3)


def test_missing_ids(wer, caplog):
    files = "u1 a b\nu2 c\n", "u1 a b\nu3 d\n", "--format=kaldi"
    assert re.search(r"hyp: missing 1 of .*\(u2\)", wer(*files, fails=True))
    assert counts(wer(*files, "--missing=empty")) == (0, 1, 0, 3)
    assert counts(wer(*files, "--missing=skip")) == (0, 0, 0, 2)
    assert "(u2)" in caplog.text and "(u3)" in caplog.text


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected", "warning"),
    [
        ("a\nb\n\n\n", "a\n\n", (0, 1, 0, 2), ""),
        ("a\n\nb\n\n", "a\nb\n", (0, 0, 0, 2), "only without the blank ones"),
        ("a\n\nb\n", "a\nx\nb\n", (0, 0, 1, 2), "ref:2: is blank"),
        ("a\nb\n", "", (0, 2, 0, 2), "hyp: is empty"),
    ],
)
def test_plain_files_are_never_paired_by_a_silent_guess(
    wer, caplog, reference, hypothesis, expected, warning
):
    assert counts(wer(reference, hypothesis)) == expected
    assert warning in caplog.text and bool(warning) == bool(caplog.text)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "format", "message"),
    [
        ("a\nb\nc\n", "a\nc\n", "plain", "hyp: has 2 lines"),
        ("\n", "a\n", "plain", "references are empty"),
        ("a\n", "a " * 10_001, "plain", "hyp:1: 10,001 symbols"),
        ("u1 a\n", "u1 a\nu1 b\n", "kaldi", "hyp:2: the utterance id 'u1' is repeated from line 1"),
        ("u1 a\n", "v1 a\n", "kaldi", "none of the utterance ids"),
        ("a (u1)\nb\n", "a (u1)\n", "trn", "ref:2: a trn line ends"),
        ("{ a / b } (u1)\n", "a (u1)\n", "trn", "ref:1: sclite's alternatives"),
    ],
    ids=lambda text: text[:12],
)
def test_faulty_files_are_refused(wer, reference, hypothesis, format, message):
    assert message in wer(reference, hypothesis, "--format", format, fails=True)


def test_unpaired_utterances_are_refused():
    with pytest.raises(flmopt.CorpusError, match="'b' lacks"):
        error_rate({"a": ["x"], "b": ["y"]}, {"a": ["x"]})


def test_units_case_and_concepts(wer, write):
    files = "I need two tickets", "i want to ticket"
    assert counts(wer(*files)) == (4, 0, 0, 4)
    assert counts(wer(*files, "--ignore-case")) == (3, 0, 0, 4)
    assert counts(wer(*files, "--unit=syllables")) == (2, 0, 0, 5)
    concepts = "--concepts", write("WANT: i need, i want")
    assert counts(wer(*files, *concepts)) == (2, 0, 0, 3)
    assert counts(wer(*files, *concepts, "--unit=syllables")) == (1, 0, 0, 4)
    assert counts(wer("ab मेरा", "abमेरे", "--unit=characters")) == (1, 0, 0, 4)


def test_languages_with_and_without_a_spelling_map(wer, write):
    options = "--by-language", "--spelling", write("लैपटॉप laptop")
    totals = wer("मेरा laptop slow है", "मेरा लैपटॉप slow था ना", *options)
    for result, english in ((totals, 0), (totals["without_spelling"], 1)):
        by_language = {name: counts(own) for name, own in result["languages"].items()}
        assert by_language == {"Eng": (english, 0, 0, 2), "Hnd": (1, 0, 1, 2)}


def test_printed_alignments(cli, write):
    printed = cli("wer", write("a b c d e", "ref"), write("x y z a b", "hyp"), "--alignments")
    assert "ref: * * * a b c d e\nhyp: x y z a b * * *\n     I I I     D D D\n" in printed
    assert "120.00%" in printed
