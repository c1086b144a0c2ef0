"""`flmopt run` on corpora as they come, and All-CS with flmopt's tags. About 6 minutes."""

import tempfile
from dataclasses import replace

from common import ALL_CS, DATA, command, header, read, row

import flmopt


def show(name, result):
    best, baseline = result["best"]["test_ppl"], result["baseline"]["test_ppl"]
    row(
        name,
        f"{baseline:.1f}",
        f"{best:.1f}",
        f"{best / baseline - 1:+.1%}",
        result["best"]["test_oovs"],
    )


if __name__ == "__main__":
    header("Corpus", "Kneser-Ney", "flmopt", "Change", "Test OOVs")
    splits = {"train": "train", "dev": "valid", "test": "test"}
    for name, arguments in {
        "COMI-LINGUA": [DATA / "comi-lingua/sentences.csv"],
        "Hinglish-TOP": [DATA / "hinglish-top/train.tsv"],
        "Raw All-CS, official split": [f"--{k}={DATA}/all-cs/en.{v}" for k, v in splits.items()],
    }.items():
        with tempfile.TemporaryDirectory() as folder:
            show(name, command("run", *arguments, "-o", folder)[0])
    words = [replace(corpus, columns={"W": corpus.columns["W"]}) for corpus in read(ALL_CS)]
    tagger = flmopt.Tagger.fit(words[0].sentences())
    show(
        "The benchmark's words, flmopt's tags",
        flmopt.search(*map(tagger.tag_corpus, words)).summary,
    )
