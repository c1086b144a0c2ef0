import gzip
import os
import random
import unicodedata

import pytest
from readers import WAYS

import flmopt
from flmopt import files

PLAIN = "café ज़रा 10:30 e-mail :)\nnull nan # _ =1+1\n"
FACTORED = "W-café:P-N:L-En W-10:30:P-NUM\nW-:):P-SYM W-e-mail:L-En W-::P-PUNCT\n"
CONLLU = """# text = Ben vardı
1\tBen\tben\tPRON\t_\tCase=Nom\t0\troot\t_\tCSID=TR|Lang=tr
2-3\tvardı\t_\t_\t_\t_\t_\t_\t_\t_
2\tvar\tvar\tADJ\t_\t_\t1\tdep\t_\tLang=tr
3\tdı\ti\tAUX\t_\t_\t1\tdep\t_\t_
3.1\tghost\t_\t_\t_\t_\t_\t_\t_\t_

1\t#\t#\tSYM\t_\t_\t0\troot\t_\t_
"""


@pytest.mark.parametrize("text", [PLAIN, FACTORED, CONLLU], ids=["plain", "factored", "conllu"])
@pytest.mark.parametrize("how", WAYS)
def test_a_file_as_people_save_it(write, text, how):
    clean = flmopt.read_corpus(write(text))
    assert flmopt.read_corpus(write(WAYS[how](text), "मेरी file.txt")).digest == clean.digest


def test_plain_words_stay_whole(write):
    corpus = flmopt.read_corpus(write(gzip.compress(PLAIN.encode()), "a.txt.gz"))
    expected = [unicodedata.normalize("NFC", line).split() for line in PLAIN.splitlines()]
    assert (list(corpus.sentences()), corpus.factors) == (expected, ("W",))


def test_factors_may_be_missing_or_in_any_order(write):
    corpus = flmopt.read_corpus(write("P-N:W-a:L-x L-y:W-b e-mail:P-N W-10:30 L-z:P-V:go\n"))
    assert [tuple(token.values()) for token in next(iter(corpus))] == [
        ("a", "x", "N"),
        ("b", "y", "<NULL>"),
        ("e-mail", "<NULL>", "N"),
        ("10:30", "<NULL>", "<NULL>"),
        ("go", "z", "V"),
    ]


def test_written_markers_change_nothing(write):
    marked = "<s> W-a:P-N </s>\nW-<s>:P-<s> W-b:P-V W-</s> <s> W-c:P-V\n<s> </s>\n"
    expected = flmopt.make_corpus(["W-a:P-N", "W-b:P-V", "W-c:P-V"])
    assert flmopt.read_corpus(write(marked)).digest == expected.digest


def test_one_tag_like_word_leaves_a_file_plain(write):
    path = write("form W-2 is due\n")
    assert next(flmopt.read_corpus(path).sentences()) == ["form", "W-2", "is", "due"]
    assert next(flmopt.read_corpus(path, "factored").sentences()) == ["form", "2", "is", "due"]


def test_conllu_gives_syntactic_words_and_their_factors(write):
    first, second = flmopt.read_corpus(write(CONLLU))
    assert first[0] == {"W": "Ben", "P": "PRON", "S": "ben", "M": "Case=Nom", "L": "TR"}
    assert [(token["W"], token["L"]) for token in first[1:]] == [("var", "tr"), ("dı", "_")]
    assert [token["W"] for token in second] == ["#"]


@pytest.mark.parametrize("seed", range(20))
def test_any_values_survive_writing(seed, tmp_path):
    rng = random.Random(seed)
    pieces = [":", "-", "W", "P-", "&", "&#58;", "#", " ", "a", "क", "1"]
    tokens = [{f: "".join(rng.choices(pieces, k=4)) for f in "WP"} for _ in range(30)]
    flmopt.write_corpus(flmopt.make_corpus([tokens]), tmp_path / "c.gz")
    assert list(flmopt.read_corpus(tmp_path / "c.gz")) == [tokens]
    written = gzip.decompress((tmp_path / "c.gz").read_bytes()).decode()
    assert [token.count(":") for token in written.split()] == [1] * 30


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n \n", "empty"),
        (b"fine\ncaf\xe9\n", r"file.txt:2: not UTF-8.*--encoding"),
        ("a b\n".encode("utf-16-le"), "not UTF-8"),
        ("W-a:P-N\nW-b:P-N:P-V\n", r":2: .*factor P twice"),
        (" ".join(f"W-{i}:P-N" for i in range(30)) + "\nstray\n", ":2: 'stray' has no factors"),
        (CONLLU + "2\tshort\n", ":9: a CoNLL-U row has 10 columns"),
    ],
)
def test_bad_text_names_its_cause(write, content, message):
    with pytest.raises(flmopt.CorpusError, match=message):
        flmopt.read_corpus(write(content))


def test_another_encoding_is_read_when_named(write):
    corpus = flmopt.read_corpus(write(PLAIN.encode("utf-16")), encoding="utf-16")
    assert corpus.digest == flmopt.read_corpus(write(PLAIN)).digest


def test_cut_gzip_and_endless_line_are_refused(write):
    with pytest.raises(flmopt.CorpusError, match="cannot be read"):
        flmopt.read_corpus(write(gzip.compress(PLAIN.encode())[:-9], "cut.gz"))
    with pytest.raises(flmopt.CorpusError, match="past the limit"):
        flmopt.read_corpus(write(gzip.compress(b"a" * (files.reading.MAX_LINE + 1)), "long.gz"))


def test_a_vocabulary_may_be_a_lexicon(write):
    assert flmopt.read_vocabulary(write("\ufeffcat k ae t\r\n\nnull 7\n")) == ["cat", "null"]
    assert flmopt.read_vocabulary(write("<s>\nW-cat\nW-dog\n")) == ["<s>", "cat", "dog"]


def test_a_failed_write_keeps_the_old_file(write, tmp_path):
    path = write("old")
    with pytest.raises(OSError, match="full"), files.atomic(path) as file:
        file.write(b"new")
        raise OSError("full")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_rewritten_file_stays_private(write):
    path = write("old")
    path.chmod(0o600)
    files.write_text(path, ["new"])
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)


def test_writing_to_standard_output_keeps_what_surrounds_it(capfd):
    os.write(1, b"before ")
    files.write_text("/dev/stdout", ["ours"])
    os.write(1, b" after")
    assert capfd.readouterr().out == "before ours after"
