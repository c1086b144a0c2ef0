import json
import os
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from readers import WAYS

import flmopt
from flmopt.cli import main
from flmopt.corpus.formats import FORMATS, Format
from flmopt.corpus.formats.file import Passage
from flmopt.model.frontend import Frontend


def marked(lines, documents):
    return replace(flmopt.make_corpus(list(lines)), documents=np.array(documents, np.int32))


def test_documents_survive_each_step():
    corpus = marked(["One. Two", "...", "Three", "Four"], [0, 0, 0, 1])
    frontend = Frontend(flmopt.Cleaning(), flmopt.Tagger())
    assert frontend.prepare(corpus, keep_lines=False).documents.tolist() == [0, 0, 0, 1]
    assert frontend.prepare(corpus, keep_lines=True).lengths.tolist() == [2, 0, 1, 1]
    chosen = corpus.mapped("W", str.lower).select(np.array([False, True, True, True]), "part")
    assert chosen.document_starts.tolist() == [True, False, True]


def test_documents_have_their_own_digest():
    one, same, other = (marked("abc", x) for x in ([0, 0, 1], [3, 3, 9], [0, 1, 1]))
    assert one.digest == other.digest == flmopt.make_corpus(list("abc")).digest
    assert one.documents_digest == same.documents_digest != other.documents_digest
    assert flmopt.make_corpus(list("abc")).documents_digest is None


@pytest.mark.parametrize("documents", [[0, 1, 0], [0, 1]])
def test_documents_are_adjacent_and_complete(documents):
    with pytest.raises(flmopt.CorpusError, match="rising order"):
        marked("abc", documents)


ROW = "1\t{}\t_\t_\t_\t_\t0\troot\t_\t_\n\n"
RECORDS = [("u", "a\nb"), ("v", ""), ("w", "c"), ("w", "d"), ("u", "e")]
FILES = {
    "plain.txt": "\n\na </s> b\n \n\nc\nd\n\ne\n",
    "factored.txt": "W-a\n<s> W-b </s>\n\nW-c\nW-d\n\nW-e\n\n",
    "pages.txt": "".join(json.dumps({"URL": url, "text": text}) + "\n" for url, text in RECORDS),
    "table.csv": 'text\n"a\nb"\nc\nd\ne\n',
    "tree.txt": f"{ROW}{ROW}# newdoc id = x\n{ROW}{ROW}#newdoc\n{ROW}".format(*"abcde"),
    "bare.conllu": (ROW * 5).format(*"abcde"),
}
THREE = [0, 0, 1, 1, 2]


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("way", ["BOM", "CRLF", "trailing spaces", "no last newline"])
def test_each_rule_gives_the_same_documents_with_and_without_cleaning(write, name, way):
    path = write(WAYS[way](FILES[name]), name)
    auto = THREE if name in ("pages.txt", "tree.txt") else None
    rules = {"auto": auto, "none": None, "file": [0] * 5}
    if name in ("plain.txt", "factored.txt"):
        rules["blank-lines"] = THREE
    for rule, expected in rules.items():
        cleaned = flmopt.read_documents(path, documents=rule).corpus
        for corpus in (flmopt.read_corpus(path, documents=rule), cleaned):
            assert corpus.digest == flmopt.make_corpus(list("abcde")).digest
            assert (None if corpus.documents is None else corpus.documents.tolist()) == expected


@pytest.mark.parametrize(
    ("name", "rule", "message"),
    [("tree.txt", "blank-lines", "does not end a document"), ("plain.txt", "url", "Unknown rule")],
)
def test_a_rule_that_cannot_apply_is_refused(write, name, rule, message):
    with pytest.raises(flmopt.CorpusError, match=message):
        flmopt.read_corpus(write(FILES[name], name), documents=rule)


def test_a_pipe_is_read_once():
    reader, writer = os.pipe()
    os.write(writer, FILES["pages.txt"].encode())
    os.close(writer)
    assert flmopt.read_documents(f"/dev/fd/{reader}").corpus.documents.tolist() == THREE
    os.close(reader)


def test_a_model_cleans_records_as_its_training_text_was_cleaned(write):
    texts = ["One. Two\n```\ncode\n```\nThree", "```\nFour\0five \ud800"]
    path = write("".join(json.dumps({"text": text}) + "\n" for text in texts))
    later, at_once = flmopt.Cleaning().apply(flmopt.read_corpus(path)), flmopt.read_documents(path)
    assert list(later.sentences()) == [["One"], ["Two"], ["Three"], ["Four", "five"]]
    assert later.digest == at_once.corpus.digest
    assert later.documents_digest == at_once.corpus.documents_digest


def test_a_split_keeps_documents_whole(write):
    documents = ("".join(f"d{d} s{s}\n" for s in range(4)) for d in range(60))
    path = write("\n".join(documents))
    split = flmopt.split_corpus(flmopt.read_documents(path, documents="blank-lines"))
    for part in split.parts.values():
        assert set(np.unique(part.corpus.documents, return_counts=True)[1]) == {4}


@pytest.mark.parametrize(
    "command",
    [
        "train two.json {} -o out.npz",
        "ppl model.npz {}",
        "export model.npz --arpa out.arpa --text {}",
        "stats {}",
        "syllabify {}",
        "concepts classes {}",
        "resample {} --splits 2 --order 1 --words-only --held-out 0.3",
        "fngram-count -factor-file one.flm -text {} -write-vocab /dev/null -debug 1",
        "tag {} -o out.txt",
    ],
)
def test_a_command_reads_every_format_alike(write, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    lines = ["i need a ticket", "i need tea", "tea is a drink"]
    plain = write("\n".join(lines))
    write("WANT: i need", "classes")
    write("1\nW : 0 m.count m.lm 1\n0 0 wbdiscount\n", "one.flm")
    flmopt.write_spec(flmopt.ngram(2), "two.json")
    flmopt.train(flmopt.ngram(2), flmopt.read_corpus(plain)).save("model.npz")

    def outcome(content, *options):
        words = command.format(write(content.encode("utf-16"))).split()
        result = CliRunner().invoke(main, [*words, "--encoding=utf-16", *options])
        assert result.exit_code == 0, result.output
        return result.output, [path.read_bytes() for path in tmp_path.glob("out.[at]*")]

    expected = outcome("\n".join(lines))
    assert outcome("\n".join(json.dumps({"text": line}) for line in lines)) == expected
    assert outcome("n,said\n" + "".join(f"1,{x}\n" for x in lines), "--column=Said") == expected


def test_a_new_format_is_one_module_and_one_registration(write, monkeypatch):
    def passages(file):
        for _, line in file.lines():
            speaker, _, said = line.partition("> ")
            yield Passage([said], speaker, document=speaker)

    module = SimpleNamespace(passages=passages, recognises=lambda head: "> " in head.rows[0])
    monkeypatch.setitem(sys.modules, "flmopt.corpus.formats.turns", module)
    monkeypatch.setitem(FORMATS, "turns", Format("turns", "turns", by_content=True))
    path = write("A> Hello there.\nA> Yes\nB> No\n")
    assert flmopt.read_corpus(path).documents.tolist() == [0, 0, 1]
    assert "".join(flmopt.read_documents(path).lines()) == "hello there\nyes\nno\n"


def test_a_search_resamples_the_documents_of_its_test_text(cli, write, splits, tmp_path):
    options = []
    for name, corpus in zip(("train", "dev", "test"), splits, strict=True):
        lines = [" ".join(words) for words in corpus.sentences()]
        records = ({"text": "\n".join(lines[i : i + 8])} for i in range(0, len(lines), 8))
        options += [f"--{name}", write("\n".join(map(json.dumps, records)), f"{name}.jsonl")]
    cli("search", *options, "--generations", 0, "--population", 4, "-o", tmp_path / "run")
    assert "over the test documents" in (tmp_path / "run/report.html").read_text("utf-8")
