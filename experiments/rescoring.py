"""Word error after rescoring real n-best lists of LibriSpeech and ATIS.

Models and weights are chosen on dev lists. The test lists are read only with --test.
"""

import argparse
import gzip
import json
import time
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import numpy as np
from common import DATA, header, row

import flmopt

LIBRISPEECH, ATIS = DATA / "librispeech", DATA / "atis-nbest"
DEV_CHAPTERS, HELD_OUT = 3, 4  # every nth


def librispeech(split):
    return flmopt.read_nbest(LIBRISPEECH / f"{split}_other.jsonl.gz")


def search_librispeech(**options):
    """The transcripts, with the books as extra text and the vocabulary of both."""
    train = flmopt.read_corpus(LIBRISPEECH / "transcripts.text.gz", documents="ids")
    train, books = train.mapped("W", str.lower), flmopt.read_corpus(LIBRISPEECH / "books.jsonl.gz")
    lists = librispeech("dev")
    chapters = [list(names) for _, names in groupby(lists.lists, lists.documents.get)]
    chapters = chapters[::DEV_CHAPTERS]
    dev = flmopt.make_corpus(lists.references[name] for names in chapters for name in names)
    numbers = np.arange(len(chapters), dtype=np.int32).repeat(list(map(len, chapters)))
    dev = replace(dev.mapped("W", str.lower), documents=numbers)
    words = sorted({*train.columns["W"].values, *books.columns["W"].values})
    return flmopt.search(train, dev, extra_text=[books], vocabulary=words, **options)


def atis(split):
    """The dev lists are a quarter of the training lists."""
    if split == "test":
        return flmopt.read_nbest(ATIS / "test_atis.json.gz")
    lists = flmopt.read_nbest(ATIS / "train_atis.json.gz")
    names = list(lists.lists)[::HELD_OUT]
    return flmopt.Nbest(
        {name: lists.lists[name] for name in names},
        references={name: lists.references[name] for name in names},
    )


def search_atis(**options):
    """The references of the other three quarters."""
    dev = atis("dev").references
    with gzip.open(ATIS / "train_atis.json.gz") as file:
        train = [record["output"] for record in json.load(file) if record["id"] not in dev]
    return flmopt.search(flmopt.make_corpus(train), flmopt.make_corpus(dev.values()), **options)


def measure(name, model, dev, test):
    tuning = flmopt.Rescorer(model, dev)
    weights, start = tuning.tune(), time.process_time()
    scoring = flmopt.Rescorer(model, test) if test else tuning
    tuned = scoring.report(weights=weights)
    seconds, untuned = time.process_time() - start, scoring.report()
    rates = tuned["before"], untuned["after"], tuned["after"], tuned["oracle"]
    interval = "{:+.2f} to {:+.2f}".format(*tuned["interval"])
    row(
        name, *(f"{x:.2f}" for x in rates), interval, f"{scoring.oov_percent:.1f}", f"{seconds:.1f}"
    )


CORPORA = {"librispeech": (librispeech, search_librispeech), "atis": (atis, search_atis)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the searches, which are not run twice")
    parser.add_argument("--corpus", choices=CORPORA, action="append")
    parser.add_argument("--generations", type=int)
    parser.add_argument("--neural", action="store_true")
    parser.add_argument("--test", action="store_true")
    given = parser.parse_args()
    header("Model", "First pass", "Untuned", "Tuned", "Oracle", "Change", "OOV %", "CPU seconds")
    for corpus in given.corpus or CORPORA:
        (lists_of, search), run = CORPORA[corpus], given.folder / corpus
        if not (run / "result.json").exists():
            search(output=run, generations=given.generations, neural=given.neural)
        for kind, file in (("Kneser-Ney", "baseline.npz"), ("winner", "model.npz")):
            test = lists_of("test") if given.test else None
            measure(f"{corpus}, {kind}", flmopt.load(run / file), lists_of("dev"), test)
