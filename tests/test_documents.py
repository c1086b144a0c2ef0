import gzip
import json

import pytest

from flmopt.corpus.clean import Cleaning
from flmopt.corpus.documents import read_documents
from flmopt.errors import CorpusError

TABLE = 'id,Text,label\n1,"यह Blog है, पढ़ो। Share करो",null\n2,nan को call करो,b\n'
CLEAN = "यह blog है पढ़ो\nshare करो\nnan को call करो\n"


def text_of(path, **options):
    return "".join(read_documents(path, **options).lines())


def test_crawl_output_keeps_pages_and_case(write):
    pages = [("u", "One. Two\n```\ncode\n```"), ("empty", "..."), ("v", "Three"), ("u", "Four")]
    lines = "".join(json.dumps({"url": url, "text": text}) + "\n" for url, text in pages)
    documents = read_documents(write(gzip.compress(lines.encode()), "pages.gz"))
    assert list(documents.corpus.sentences()) == [["One"], ["Two"], ["Three"], ["Four"]]
    assert [documents.names[page] for page in documents.pages] == ["u", "u", "v", "u"]


def test_a_line_of_text_is_a_page(write):
    documents = read_documents(write("A b। C\n\n```\nx\n```\nD"))
    assert [documents.names[page] for page in documents.pages] == ["line 1", "line 1", "line 6"]


@pytest.mark.parametrize("column", [None, " TEXT", "2"])
@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", " \r\n\r\n"),
        "My corpus,,\n,,\n" + TABLE,
        "sep=;\n" + TABLE.replace(",", ";"),
        TABLE.replace(",", "\t"),
        TABLE.replace(",", ", "),
        TABLE.replace("। ", "\n"),
        TABLE.replace(",b", ""),
        TABLE.replace(",null", "").replace(",b", "").replace("id,Text,label", ",Text"),
    ],
)
def test_a_table_as_people_save_it(write, table, column):
    assert text_of(write(table, "a.CSV"), column=column) == CLEAN


def test_tsv_may_have_stray_quotes(write):
    path = write('text\tn\n"a b\t1\nc d\t2\ne f"\t3\n', "a.tsv")
    assert text_of(path) == "a b\nc d\ne f\n"


def test_a_table_without_a_header_keeps_its_first_row(write):
    assert text_of(write("a b c d e f g h i,1\nj k,2\n", "a.csv")) == "a b c d e f g h i\nj k\n"


def test_the_code_switched_column_is_chosen_and_announced(write, caplog):
    caplog.set_level("INFO", "flmopt")
    table = "en,hi,cs\nplease set an alarm for me,मेरे लिए घंटी लगा दो,mere liye alarm set karo\n"
    assert text_of(write(table, "a.csv")) == "mere liye alarm set karo\n"
    assert "column 'cs'" in caplog.text


@pytest.mark.parametrize(
    ("content", "name", "column", "message"),
    [
        ("a,b\nx y z,p q r\n", "a.csv", None, "no one column.* 1 'a', 2 'b'"),
        ("id,text\n1,\n2,\n", "a.csv", None, "no one column"),
        (TABLE, "a.csv", "body", "no columns named 'body'.* 2 'Text'"),
        ("a,A\nx,y\n", "a.csv", "a", "2 columns named"),
        (TABLE + "3,a,b,c\n", "a.csv", None, "a.csv:4: 4 cells"),
        (TABLE + '3,"a,b\n4,c,d\n', "a.csv", None, "a.csv:4: .* quote"),
        ('{"text": "a"}\n{"text": "b', "a.jsonl", None, "a.jsonl:2: not one JSON"),
        ('{"body": "a"}\n', "a.txt", None, "a.txt:1: .* fields are body"),
        ("W-a:P-N\n", "a.txt", "text", "no column"),
        ("W-a:P-N W-b:P-N c\n", "a.txt", None, "'c' has no factors"),
        ("", "a.csv", None, "no words"),
        ("text,n\n", "a.csv", None, "no words"),
        ("?!\n", "a.txt", None, "no words"),
        (TABLE.encode("utf-16"), "a.csv", None, "--encoding"),
    ],
)
def test_bad_input_is_named(write, content, name, column, message):
    with pytest.raises(CorpusError, match=message):
        read_documents(write(content, name), column=column)


def test_tagged_input_keeps_tokens_and_tags(write):
    factored = "W-Ben:P-PRON W-.:P-PUNCT W-10&#58;30:P-NUM\n"
    assert text_of(write(factored), cleaning=Cleaning(spelling=(("ben", "x"),))) == factored
    treebank = read_documents(write("# a\n1\tBen\tben\tPRON\t_\t_\t0\troot\t_\tLang=tr\n"))
    assert treebank.tagged
    assert list(treebank.folded()) == [[{"W": "Ben", "L": "tr", "M": "_", "P": "PRON", "S": "ben"}]]


def test_clean_command(cli, write, tmp_path):
    table, spelling = write(TABLE, "a.csv"), write("blog ब्लॉग\n", "map.txt")
    assert cli("clean", table) == CLEAN
    cli("clean", table, "--spelling", spelling, "-o", tmp_path / "out.txt")
    assert (tmp_path / "out.txt").read_text("utf-8") == CLEAN.replace("blog", "ब्लॉग")
    for output in (table, spelling):
        assert "also an input" in cli(
            "clean", table, "--spelling", spelling, "-o", output, fails=True
        )


@pytest.mark.parametrize(
    ("name", "column"),
    [("comi-lingua/sentences.csv", "Sentences"), ("hinglish-top/train.tsv", "cs_query")],
)
def test_real_tables_need_no_option(data, name, column):
    assert text_of(data / name) == text_of(data / name, column=column)
