"""A small file of each kind that flmopt reads, and a command that shows what it made of it."""

import json
import unicodedata
from pathlib import Path

import pytest
from click.testing import CliRunner

import flmopt
from flmopt.cli import main

STORED = Path(__file__).parent / "stored"
ODD = "null nan NA # _ =1+1"  # words that some libraries take for something else
TEXT = f"यह café का ऩया फ़ोन है\n{ODD}\ni need यह café ticket\nयह फ़ोन है null\n"
ROW = "{}\t{}\t_\tNOUN\t_\t_\t0\troot\t_\tLang=hi\n"
WAYS = {
    "BOM": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n\n"),
    "trailing spaces": lambda text: text.replace("\n", " \t\xa0\n"),
    "non-breaking spaces": lambda text: text.replace(" ", "\xa0"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "no last newline": lambda text: text.rstrip("\n"),
    "NFD": lambda text: unicodedata.normalize("NFD", text),
    "composed nuktas": lambda text: text.replace("फ\u093c", "\u095e"),
}
AMBIGUOUS = {("columns.txt", "blank lines"): "Leave a blank line after each sentence"}
FILES = {
    "plain.txt": (TEXT, "ppl model.npz {} --tokens out"),
    "factored.txt": ("W-café:P-N W-#:P-_ W-null:P-nan\nW-ऩया:P-A W-=1+1:P-N\n", "clean {}"),
    "tree.conllu": (
        "# text = café\n" + "".join(map(ROW.format, "123456", ODD.split())) + ROW.format(1, "café"),
        "clean {}",
    ),
    "spoken.txt": (TEXT, "syllabify {} --factors"),
    "raw.txt": ("यह Café का ऩया फ़ोन है। I need it!\nnull nan\n", "tag {} -o out"),
    "pages.jsonl": ('{"url": "a", "text": "café ऩया"}\n{"text": "null nan"}\n', "clean {}"),
    "inline.txt": ("café/en ऩया/hi null/en\n#/univ and/or/en फ़ोन/hi\n", "clean {}"),
    "data/text": (f"é_01 यह café [noise]\nb_02 {ODD}\nb_03\n", "ppl model.npz {} --tokens out"),
    "said.trn": (f"यह café (é_01)\n{ODD} (b_02 -41)\n", "ppl model.npz {} --tokens out"),
    "posts.json": (
        '[\n {"text": "café ऩया"},\n null,\n {"words": ["null", "nan"]}\n]\n',
        "clean {}",
    ),
    "film.srt": (
        "1\n00:00:01,000 --> 00:00:03,500\n<i>यह café</i>\nऩया फ़ोन\n\n"
        "2\n00:00:04,000 --> 00:00:06,000\n- null\n- nan 7\n",
        "clean {}",
    ),
    "film.vtt": ("WEBVTT\n\n00:01.000 --> 00:03.500 align:start\n<v A>café ऩया\n", "clean {}"),
    "talk.cha": (
        "@UTF8\n@Begin\n*AAA:\tcafé@s:eng [/] ऩया\n\tफ़ोन .\n%com:\tno\n\tword\n*BBB:\tnull ?\n",
        "clean {}",
    ),
    "chat.txt": (
        "12/03/24, 9:15 pm - A B: café ऩया\nnull nan\n12/03/24, 9:16 pm - C: <Media omitted>\n"
        "12/03/24, 9:17 pm - C: This message was deleted\n",
        "clean {}",
    ),
    "headers.csv": ("Post,\nid,text\n1,café ऩया\n2,null nan\n", "clean {}"),
    "symbols.txt": (
        "<eps> 0\ncafé 1\nnull 2\n#0 3\n",
        "train two.json text.txt --vocab {} -o out",
    ),
    "heard.jsonl": (
        f'{{"id": "b", "text": "{ODD}"}}\n{{"id": "é", "text": "यह ऩया"}}\n',
        "wer kaldi {} --json --alignments",
    ),
    "columns.txt": (
        "# newdoc id = a\ncafé\ten\tNOUN\n#\tuniv\tSYM\n\nऩया\thi\tADJ\nnull\ten\tNOUN\n",
        "clean {}",
    ),
    "table.csv": ('id,text\n1,"café, ऩया"\n2,null\n3,nan\n', "clean {} --column text"),
    "spec.flm": (
        "## café\n1\nW : 2 W(-1) W(-2) m.count m.lm 4\nW1,W2 W1,W2 wbdiscount gtmin 2 combine "
        "wmean W1 0.7 W2 0.3\nW1 W1 cdiscount 0.5 interpolate\nW2 W2 gtmax 3\n0 0 kndiscount\n",
        "train {} text.txt -o out",
    ),
    "best.json": (
        (STORED / "full/best.json").read_text("utf-8"),
        "train {} tagged.txt -o out",
    ),
    "words.txt": ("\n".join(TEXT.split()) + "\n", "train two.json text.txt --vocab {} -o out"),
    "values.txt": (
        "W-café\nW-null\nW-#\n",
        "fngram-count -factor-file one.flm -text text.txt -vocab {} -write-vocab out",
    ),
    "spelling.txt": ("# variants\ncafé coffee\nnull nan\n", "clean text.txt --spelling {}"),
    "lists/native.txt": ("café\nnull\nticket\n", "wer text.txt text.txt --lists {folder}"),
    "lists/languages.json": (
        '{"version": 1,\n "native": {"label": "Fré", "code": "hi"},\n'
        ' "foreign": {"label": "Eng", "code": "en"}}\n',
        "wer text.txt text.txt --lists {folder}",
    ),
    "classes.txt": ("# classes\nWANT: i need, café का\nODD: null, #, _\n", "concepts {} text.txt"),
    "sounds.dict": (
        ";;; mine\ncafé K AA1 F IY0\nnull N UW L\n",
        "syllabify text.txt --pronunciations {}",
    ),
    "nbest.txt": (f"é-1 फ़ोन यह\né-2 यह café\nb-1 {ODD}\n", "rescore model.npz {}"),
    "costs.txt": ("é-1 90.5\né-2 1e3\nb-1 3\n", "rescore model.npz nbest --ac-cost {}"),
    "srilm/é.nbest": ("-10 -5 2 फ़ोन यह\n-9.5 -4 2 यह café\n", "rescore model.npz {folder}"),
    "lists.jsonl": (
        '{"id": "é", "document": "d", "hypotheses": [{"text": "फ़ोन यह", "score": -2},'
        ' {"text": "यह café", "score": -2}]}\n{"id": "b", "hypotheses": ["null"]}\n',
        "rescore model.npz {} --json",
    ),
    "beams.json": (
        '[\n {"text": ["फ़ोन यह", "यह café"],\n'
        '  "logit_score": [-2, -2.1], "lm_score": [-9, -10]}\n]\n',
        "rescore model.npz {}",
    ),
    "espnet/1best_recog/text": (f"é यह café\nb {ODD}\n", "rescore model.npz {above}"),
    "word-ids.txt": ("<eps> 0\ncafé 1\nयह 2\nnull 3\n", "rescore model.npz ids --words {}"),
    "kaldi.lat": (
        "é\n0 1 यह 1.5,20,1_2\n0 1 फ़ोन 1,21,\n1 2 café 0,9,\n2\n\nb\n0 1 null 1,2,\n1 1,0,\n",
        "rescore model.npz {}",
    ),
    "htk.slf": (
        "# café\nVERSION=1.0\nUTTERANCE=é\nN=3 L=3\nI=0\nI=1\nI=2 W=café\n"
        "J=0 S=0 E=1 W=यह a=-20 l=-1.5\nJ=1 S=0 E=1 W=फ़ोन a=-21 l=-1\nJ=2 S=1 E=2 a=-9\n",
        "rescore model.npz {}",
    ),
    "truth.txt": (f"é यह café\nb {ODD}\n", "rescore model.npz nbest --ref {} --json"),
    "noise.txt": ("café\n#\n", "rescore model.npz nbest --noise-file {}"),
    "weights.json": (
        (STORED / "weights.json").read_text("utf-8"),
        "rescore model.npz nbest --weights {} --json",
    ),
    "heard.txt": (TEXT.replace("यह ", ""), "wer text.txt {} --json --alignments"),
    "heard.kaldi": (f"é यह\nb {ODD} ऩया\n", "wer kaldi {} --format kaldi --json --alignments"),
    "heard.trn": (f"यह (é)\n{ODD} ऩया (b)\n", "wer trn {} --format trn --json --alignments"),
    "model.arpa": (
        "\\data\\\nngram 1=6\nngram 2=2\n\n\\1-grams:\n-99 <s> -0.3\n-0.7 </s>\n-1 café -1e-1\n"
        "-1.5 यह -.2\n-2 null\n-2 #\n\n\\2-grams:\n-0.2 यह café\n-0.4 <s> यह\n\n\\end\\\n",
        "ppl {} text.txt --tokens out",
    ),
    "GA-PARAMS": (
        "Population Size = 4\nMaximum no of generations = 0\nCrossover type = hybrid\nID = é\n"
        "Total Available Factors = W, P\nContext of Factors = 1, 2\n",
        "search --train tagged.txt --dev dev.txt --ga-params {} --generations 0 -o run",
    ),
}


@pytest.fixture
def outcome(tmp_path, monkeypatch):
    """Runs a file's command on these bytes. Gives the result, and all that the command made."""
    monkeypatch.chdir(tmp_path)
    beside = {
        "text.txt": TEXT,
        "tagged.txt": (STORED / "train.txt").read_text("utf-8"),
        "dev.txt": (STORED / "dev.txt").read_text("utf-8"),
        "one.flm": "1\nW : 0 m.count m.lm 1\n0 0 wbdiscount\n",
        "nbest": FILES["nbest.txt"][0],
        "ids": "é-1 1 2\né-2 2 1\nb-1 3\n",
        "kaldi": FILES["truth.txt"][0],
        "trn": f"यह café (é)\n{ODD} (b)\n",
    }
    for name, text in beside.items():
        Path(name).write_text(text, "utf-8")
    flmopt.write_spec(flmopt.ngram(2), "two.json")
    flmopt.train(flmopt.ngram(2), flmopt.read_corpus("text.txt")).save("model.npz")

    def run(name, content, *options, place="मेरे files"):
        path = Path(place, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        if path.parent.name == "1best_recog":
            path.with_name("score").write_text("é tensor(-1.5)\nb -2\n", "utf-8")
        for old in (Path("out"), *Path().glob("run/*")):
            old.unlink(missing_ok=True)
        words = [
            word.format(path, folder=path.parent, above=path.parent.parent)
            for word in FILES[name][1].split()
        ]
        result = CliRunner().invoke(main, [*words, *options], catch_exceptions=False)
        if Path("run/result.json").exists():
            return result, json.loads(Path("run/result.json").read_bytes())["settings"]
        return result, (result.stdout, Path("out").exists() and Path("out").read_bytes())

    return run
