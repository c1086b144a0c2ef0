"""Every reader, on files as people save them."""

import json
import os
import re
import shlex
import subprocess
import sys

import pytest
import readers
from readers import AMBIGUOUS, FILES, ODD, TEXT, WAYS

import flmopt

outcome = readers.outcome


@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_the_clean_result_however_it_is_saved(outcome, name):
    text = FILES[name][0]
    clean, made = outcome(name, text.encode(), place="clean")
    assert clean.exit_code == 0, clean.output
    for way, change in WAYS.items():
        result, again = outcome(name, change(text).encode())
        if message := AMBIGUOUS.get((name, way)):
            assert message in result.stderr
        else:
            assert again == made, (way, result.stderr)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "gb18030"])
@pytest.mark.parametrize("name", FILES)
def test_another_encoding_is_named_with_the_option_that_reads_it(outcome, name, encoding):
    text = FILES[name][0] + "\xa0"
    made = outcome(name, text.encode())[1]
    refused = outcome(name, text.encode(encoding))[0]
    assert refused.exit_code == 1
    assert re.search(rf"{name}:\d+: not UTF-8 text", refused.stderr)
    option = shlex.split(re.search(r"--encoding '.*=NAME'", refused.stderr)[0])
    result, again = outcome(name, text.encode(encoding), option[0], option[1][:-4] + encoding)
    assert again == made, result.stderr


@pytest.mark.parametrize("name", ["plain.txt", "nbest.txt", "srilm/é.nbest", "raw.txt"])
def test_a_bare_encoding_is_that_of_the_main_text(outcome, name):
    text = FILES[name][0]
    again = outcome(name, text.encode("utf-16"), "--encoding=utf-16")[1]
    assert again == outcome(name, text.encode())[1]


def test_python_names_an_encoding_for_any_reader(write):
    path = write("# café\nexample.com\n".encode("cp1252"))
    with flmopt.encodings({path: "cp1252"}):
        assert flmopt.read_sites(path) == ["https://example.com/"]
    with pytest.raises(flmopt.FlmoptError, match=":1: not UTF-8"):
        flmopt.read_sites(path)


def test_a_bad_byte_far_into_a_file_is_found_by_its_line(write):
    with pytest.raises(flmopt.CorpusError, match=":200001: not UTF-8"):
        flmopt.read_corpus(write(b"a b\r\n" * 200_000 + b"caf\xe9\n"))


def test_no_word_is_lost_for_its_spelling(outcome, cli):
    tokens = outcome("plain.txt", TEXT.encode())[1][1].splitlines()[1]
    assert json.loads(tokens)["tokens"][:-1] == ODD.split()
    assert all(json.loads(tokens)["logprobs"])
    assert f"b {ODD}\n" in cli("rescore", "model.npz", "nbest")
    assert json.loads(cli("wer", "text.txt", "text.txt", "--json"))["reference_length"] == 21
    cli("tag", "text.txt", "--pretokenized", "-o", "tagged")
    cli("export", "model.npz", "--arpa", "arpa")
    assert list(flmopt.read_corpus("tagged").sentences())[1] == ODD.split()
    assert flmopt.load("arpa").vocabulary == flmopt.load("model.npz").vocabulary


def test_devanagari_paths_and_words_survive_an_ascii_locale(outcome, cli, tmp_path):
    (tmp_path / "नया पाठ.txt").write_text(TEXT, "utf-8")
    (tmp_path / "spec").write_text("1\nW : 0 गिनती नमूना.lm 1\n0 0 wbdiscount\n", "utf-8")
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/cafe\u0301.nbest").write_text("-1 -1 1 यह\n", "utf-8")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for words in (
        ["fngram-count", "-factor-file", "spec", "-text", "नया पाठ.txt", "-lm"],
        ["fngram", "-factor-file", "spec", "-ppl", "नया पाठ.txt"],
        ["next", "model.npz", "यह"],
        ["rescore", "model.npz", "lists"],
        ["clean", "नया पाठ.txt"],
    ):
        command = [sys.executable, "-m", "flmopt", *words]
        printed = subprocess.run(command, env=ascii_only, capture_output=True, check=True).stdout
        assert printed.decode() == cli(*words)
    assert cli("rescore", "model.npz", "lists") == "caf\xe9 यह\n"


def test_a_path_in_a_parameter_file_keeps_its_spaces(write):
    assert flmopt.read_gaflm(write("TrainSet =\tmy  text.txt \n"))["train"].name == "my  text.txt"
