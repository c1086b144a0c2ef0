"""`flmopt ablate` on the real corpora, or on those named as arguments. About 3 core-minutes."""

import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

from common import DATA, SAGT, SPLITS, process, read

import flmopt
from flmopt.corpus.corpus import Column, Corpus
from flmopt.factors.tagger import Tagger, train_pos


def run(*arguments):
    return process([sys.executable, "-m", "flmopt", *arguments])


def tagged(texts, folder, *options):
    """Tag train, dev and test with the lists that the first of them gives."""
    paths = [folder / f"{split}.factored" for split in SPLITS]
    for text, path in zip(texts, paths, strict=True):
        run("tag", text, "-o", path, "--lists", folder / "lists", *options)
    return paths


def all_cs(folder):
    texts = [DATA / f"all-cs/en.{split}" for split in ("train", "valid", "test")]
    return tagged(texts, folder, "--pretokenized")


def comi_lingua(folder):
    """As `flmopt run` prepares it: the tagger sees the capitals, and then folds them."""
    source = DATA / "comi-lingua/sentences.csv"
    run("split", source, "--column", "Sentences", "--keep-case", "-o", folder)
    return tagged([folder / f"{split}.txt" for split in SPLITS], folder)


def written(corpora, folder):
    paths = [folder / f"{split}.factored" for split in SPLITS]
    for corpus, path in zip(corpora, paths, strict=True):
        flmopt.write_corpus(replace(corpus, columns={f: corpus.columns[f] for f in "WLP"}), path)
    return paths


def sagt_supplied(folder):
    return written(read(SAGT), folder)


def sagt_predicted(folder):
    """flmopt's trainable tagger sees a word and those before it. One learns P, and another L."""
    corpora = read(SAGT)
    for factor in "PL":
        train = corpora[0]
        taught = Corpus({"W": train.columns["W"], "P": train.columns[factor]}, train.lengths)
        tagger = Tagger(pos_model=train_pos([taught], "tr,de"), languages="tr,de")
        for place, corpus in enumerate(corpora):
            guess = tagger.tag_corpus(Corpus({"W": corpus.columns["W"]}, corpus.lengths))
            corpora[place] = replace(corpus, columns={**corpus.columns, factor: guess.columns["P"]})
        print(
            f"{factor} on test: {accuracy(guess.columns['P'], corpus.columns[factor]):.1%} right."
        )
    return written(corpora, folder)


def accuracy(guess: Column, truth: Column):
    pairs = zip(guess.ids.tolist(), truth.ids.tolist(), strict=True)
    return sum(guess.values[i] == truth.values[j] for i, j in pairs) / len(truth.ids)


def cpu_seconds():
    return os.times().children_user + os.times().children_system


CORPORA = {make.__name__: make for make in (all_cs, comi_lingua, sagt_supplied, sagt_predicted)}

if __name__ == "__main__":
    for name in sys.argv[1:] or CORPORA:
        print(f"## {name}\n", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            paths = zip(SPLITS, CORPORA[name](Path(folder)), strict=True)
            named, before = [f"--{split}={path}" for split, path in paths], cpu_seconds()
            tables, seconds, peak = run(
                "ablate", *named, "--no-search", "-o", Path(folder, "study")
            )
        print(f"{tables}\n{seconds:.0f} s, {cpu_seconds() - before:.0f} CPU s, {peak:,.0f} MB.\n")
