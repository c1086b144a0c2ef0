"""Several files, folders, archives and standard input as one corpus, and what is written of it."""

import bz2
import json
import lzma
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from test_formats import CASES, prose, said

import flmopt
from flmopt import CorpusError, read_corpus
from flmopt.cli import main
from flmopt.files import expansion

CASE = CASES / "containers-and-pipes"
STORED = Path(__file__).parent / "stored"
ONE, TWO = "mera laptop kharab hai", "kal meeting hai"


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("name", ["a.txt.bz2", "a.txt.xz", "a.zip"])
def test_a_compressed_file(cli, name):
    assert cli("clean", CASE / name) == f"{ONE}\n"
    assert flmopt.read_vocabulary(CASE / name) == ["mera"]


def test_a_folder_several_files_and_standard_input(cli):
    files, expected = sorted((CASE / "posts").iterdir()), f"{ONE}\n{TWO}\n"
    assert cli("clean", CASE / "posts") == cli("clean", *files) == expected
    assert CliRunner().invoke(main, ["clean", str(files[0]), "-"], TWO).stdout == expected
    assert said(files) == [ONE, TWO]
    assert read_corpus(files, documents="file").documents.tolist() == [0, 1]


def test_a_folder_or_an_archive_gives_its_texts_in_order(tmp_path):
    members = {
        "c/10.txt": "ten",
        "c/2.jsonl": '{"text": "two"}',
        "c/3.txt": "",
        "c/2.wav": "\0",
        "c/.hidden": "no",
        "README.md": "no",
        "data/text": "u_1 kaldi",
        "data/utt2spk": "u_1 no",
        "data/split2/1/text": "u_1 kaldi",
    }
    archive = zipped(tmp_path / "all.zip", members)
    shutil.unpack_archive(archive, tmp_path / "all")
    assert said(archive) == said(tmp_path / "all") == ["two", "ten", "kaldi"]


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz"])
def test_what_is_written_compressed_reads_back(cli, tmp_path, suffix):
    cli("clean", CASE / "a.txt", "-o", tmp_path / f"out{suffix}")
    assert said(tmp_path / f"out{suffix}") == [ONE]


def test_each_compression_has_the_limit_on_expansion(write, tmp_path, monkeypatch):
    monkeypatch.setattr(expansion, "FREE_EXPANSION", 300_000)
    text = b"a b\n" * 200_000
    packed = [write(bz2.compress(text), "a.bz2"), write(lzma.compress(text, preset=0), "a.xz")]
    for path in (*packed, zipped(tmp_path / "a.zip", {"a": text})):
        with pytest.raises(CorpusError, match="past the limit for a compressed file"):
            read_corpus(path)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.xlsx", "is a spreadsheet.*CSV"),
        ("a.tar.gz", "is an archive.*Unpack"),
        ("a.parquet", "is a binary table"),
        ("a.docx", "is a formatted document"),
        ("a.zip", "cannot be read"),
        ("a.xz", "cannot be read"),
        ("a.bz2", "cannot be read"),
    ],
)
def test_other_containers_and_damaged_ones_are_named(write, name, message):
    with pytest.raises(CorpusError, match=message):
        read_corpus(write("some bytes", name))


def test_files_keep_the_factors_that_all_have_and_their_own_documents(write, caplog):
    first = write("## newdoc\nW-a:L-x:P-n\nW-b:L-y:P-n\n", "first")
    corpus = read_corpus([first, write("W-c:L-x\nW-a:L-z\n"), first])
    assert list(corpus.sentences("L")) == [["x"], ["y"], ["x"], ["z"], ["x"], ["y"]]
    assert (corpus.factors, corpus.documents.tolist()) == (("W", "L"), [0, 0, 1, 2, 3, 3])
    assert "has no factor P" in caplog.text


def test_a_repeated_corpus_option_gives_both(cli, write):
    spec = write("1\nW : 0 m.count m.lm 1\n0 0 wbdiscount\n", "one.flm")
    texts = ["-text", write("a b", "a"), "-text", write("c", "b")]
    cli("fngram-count", "-factor-file", spec, *texts, "-write-vocab", spec.with_name("out"))
    assert {"W-a", "W-c"} <= set(spec.with_name("out").read_text().split())


def test_every_corpus_option_may_be_repeated():
    options = [x for command in main.commands.values() for x in command.params]
    corpora = [x for x in options if {"--train", "--dev", "--test", "--text"} & set(x.opts)]
    assert len(corpora) > 10
    assert all(x.multiple for x in corpora)


def test_no_other_repeated_option_drops_a_value_in_silence(cli):
    text = str(CASE / "a.txt")
    assert "Give it once" in cli("clean", text, "--spelling", text, "--spelling", text, fails=True)
    result = CliRunner().invoke(main, ["clean", text, "--max-words=1", "--max-words=9"])
    assert (result.stdout, "Only the last counts: 9" in result.stderr) == (f"{ONE}\n", True)


def test_a_file_of_an_input_folder_is_not_overwritten(cli, write, tmp_path):
    assert "also an input" in cli("clean", tmp_path, "-o", write("a b"), fails=True)


@pytest.fixture(params=["documents", "groups"])
def pages(request, write):
    """Sixty pages of four sentences, as JSON records or as lines of plain text."""
    lines = prose(240)
    texts = [". ".join(lines[i : i + 4]) for i in range(0, len(lines), 4)]
    records = [json.dumps({"text": text}) for text in texts]
    return request.param, write("\n".join(records if request.param == "documents" else texts))


def test_pages_survive_clean_split_and_tag(cli, pages, tmp_path):
    kind, raw = pages
    cli("clean", raw, "-o", tmp_path / "clean.txt")
    cli("split", tmp_path / "clean.txt", "-o", tmp_path / "split")
    cli("tag", tmp_path / "split/test.txt", "-o", tmp_path / "tagged.txt")
    direct = flmopt.split_corpus(flmopt.read_documents(raw)).test
    for name in ("split/test.txt", "tagged.txt"):
        corpus = read_corpus(tmp_path / name)
        assert list(corpus.sentences()) == list(direct.folded().sentences())
        assert np.array_equal(np.diff(corpus.units) != 0, np.diff(direct.pages) != 0)
        assert (corpus.documents is None) == (kind == "groups")  # a group is never context


def test_groups_are_forgotten_when_their_text_changes(tmp_path):
    for name in ("grouped.txt", "grouped.txt.groups"):
        shutil.copy(STORED / name, tmp_path)
    path = tmp_path / "grouped.txt"
    assert read_corpus(path).groups.tolist() == [0, 0, 1]
    path.write_text("a\nb\nc\n")
    assert read_corpus(path).groups is None


@pytest.mark.skipif(not shutil.which("ngram-count"), reason="needs SRILM")
def test_srilm_skips_the_marks_of_documents(write, tmp_path):
    flmopt.read_documents(write('{"text": "a b\\nb"}\n{"text": "c"}')).write(tmp_path / "marked")
    assert "## newdoc" in (tmp_path / "marked").read_text()
    texts = tmp_path / "marked", write("a b\nb\nc\n")
    counts = [subprocess.check_output(["ngram-count", "-text", text]) for text in texts]
    assert counts[0] == counts[1]
