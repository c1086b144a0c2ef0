"""Languages, with no option: the pair that is found, each word's label, POS, `stats` and `run`.

    python experiments/languages.py words pos stats run

Beside the usual corpora, FLMOPT_DATA needs the treebanks of `flmopt fetch` and these, from GitHub:

lince/dev.conll    lid_spaeng/dev.conll of MarkdenO/MLP-Final-Project-4, a copy of LinCE
icon/bn-test.txt   train_dev_test_data/test.txt of aparnadutta/code-mixed-lid
icon/te.txt        Data/Codemixed.txt of
                   SunilGundapu/Word-Level-Language-Identification-in-English-Telugu-Code-Mixed-Data
dravidian/*        programs/* of bharathichezhiyan/DravidianCodeMix-Dataset

The constants were set on other parts of these corpora: the training and dev sets, the first tenth
of HingLID and the first half of the Telugu text.
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

import regex
from common import DATA, command, header, process, row

import flmopt
from flmopt.factors.tagger import Tagger, train_pos

FOLDER = Path(tempfile.mkdtemp())


def columns(name):
    """The sentences of a file with a token on each line, as pairs of word and label."""
    with (gzip.open if name.endswith(".gz") else open)(DATA / name, "rt", encoding="utf-8") as file:
        blocks = ([x.split("\t")[:2] for x in b.split("\n")] for b in file.read().split("\n\n"))
        kept = ([x for x in rows if len(x) == 2 and len(x[0].split()) == 1] for rows in blocks)
        return list(filter(None, kept))


def treebank(name, factor):
    return [[(x["W"], x[factor]) for x in tokens] for tokens in flmopt.read_corpus(DATA / name)]


def written(lines, name="text.txt"):
    (FOLDER / name).write_text("".join(line.strip() + "\n" for line in lines), "utf-8")
    return FOLDER / name


def words_of(sentences):
    return (" ".join(word for word, _ in sentence) for sentence in sentences)


def flmopt_command(*arguments):
    process([sys.executable, "-m", "flmopt", *arguments])


def labelled_words(name, sentences, labels):
    """Scores the tokens whose label is in `labels`, through `flmopt tag`."""
    text, tagged = written(words_of(sentences)), FOLDER / "tagged"
    flmopt_command("tag", text, "-o", tagged, "--pretokenized", "--format=plain")
    found = [label for x in flmopt.read_corpus(tagged).sentences("L") for label in x]
    given = [label for sentence in sentences for _, label in sentence]
    right = [a == labels[b] for a, b in zip(found, given, strict=True) if b in labels]
    pair = ", ".join(sorted(set(found) - {"unk"}))
    row(name, pair, f"{len(right):,}", f"{sum(right) / len(right):.2%}")


def words():
    header("Text", "Found", "Tokens", "Right")
    labelled_words("Bangor, test", columns("bangor/test.conll.gz"), {"eng": "Eng", "spa": "Spa"})
    labelled_words("LinCE, dev", columns("lince/dev.conll"), {"lang1": "Eng", "lang2": "Spa"})
    sagt, pair = treebank("sagt/qtd_sagt-ud-test.conllu", "L"), {"TR": "Tur", "DE": "Deu"}
    labelled_words("SAGT, test", sagt, pair)
    labelled_words("every token", sagt, pair | {"OTHER": "unk", "MIXED": "", "LANG3": ""})
    tweets = columns("hinglid/validation.txt")
    labelled_words("HingLID", tweets[len(tweets) // 10 :], {"HI": "Hnd", "EN": "Eng"})
    lines = (DATA / "icon/bn-test.txt").read_text("utf-8").splitlines()
    bengali = [[token.rpartition("/")[::2] for token in line.split()] for line in lines]
    labelled_words("Bengali", [[x for x in s if x[0]] for s in bengali], {"bn": "Ben", "en": "Eng"})
    telugu = columns("icon/te.txt")
    labelled_words("Telugu", telugu[len(telugu) // 2 :], {"te": "Tel", "en": "Eng"})


def pos():
    """A model that is trained on a treebank's other sentences tags each tenth sentence."""
    header("Treebank", "Tokens", "Right")
    for code in ("es", "zh", "tr", "de", "ar"):
        name = Tagger(languages=code).languages[0].treebank
        whole = list(flmopt.read_corpus(flmopt.fetch_corpus(name).files))
        train = flmopt.make_corpus(x for i, x in enumerate(whole) if i % 10)
        tagger = Tagger(pos_model=train_pos([train], code), languages=code)
        pairs = (zip(tagger.tag([t["W"] for t in x]), x, strict=True) for x in whole[::10])
        right = [tags[0] == token["P"] for pair in pairs for tags, token in pair]
        row(name, f"{len(right):,}", f"{sum(right) / len(right):.1%}")


def stats():
    header("ASCEND", "Lines with Han and Latin letters", "`stats`", "`tag`, then `stats`")
    for path in sorted(DATA.glob("ascend/*.txt")):
        lines = path.read_text("utf-8").splitlines()
        both = [all(regex.search(x, line) for x in (r"\p{Han}", r"\p{Latin}")) for line in lines]
        flmopt_command("tag", path, "-o", FOLDER / "tagged")
        shares = [command("stats", x)[0]["mixed_share"] for x in (path, FOLDER / "tagged")]
        row(path.name, *(f"{x:.1%}" for x in (sum(both) / len(both), *shares)))


def raw_texts():
    bangor = {x: columns(f"bangor/{x}.conll.gz") for x in ("train", "dev", "test")}
    ascend = [x.read_text("utf-8") for x in sorted(DATA.glob("ascend/*.txt"))]
    tamil = (DATA / "dravidian/Tamil_first_ready_for_sentiment.csv").read_text("utf-8")
    return {
        "Bangor": [f"--{x}={written(words_of(text), x)}" for x, text in bangor.items()],
        "ASCEND": [written("".join(ascend).splitlines(), "ascend.txt")],
        "Tamil": [written((x.partition("\t")[2] for x in tamil.split("\n")), "tamil.txt")],
    }


def run(*options):
    header("Corpus", "Found", "Kneser-Ney", "Winner", "Change")
    for name, texts in raw_texts().items():
        result = command("run", *texts, "--documents=none", "-o", FOLDER / name, *options)[0]
        pair = json.loads((FOLDER / name / "lists/languages.json").read_text("utf-8"))["languages"]
        base, best = (result[x]["test_ppl"] for x in ("baseline", "best"))
        row(name, ", ".join(pair), f"{base:.1f}", f"{best:.1f}", f"{best / base - 1:.1%}")


if __name__ == "__main__":
    for part in (x for x in sys.argv[1:] if not x.startswith("-")):
        globals()[part](*(x for x in sys.argv[1:] if x.startswith("-")))
