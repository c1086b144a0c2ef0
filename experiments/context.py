"""What documents and extra text add, with default budgets. Name the rows to run, or none for all.

`ptb` needs `flmopt fetch ptb`. `wikipedia` needs FLMOPT_WIKIPEDIA to list an English and a Spanish
file, with a colon between them. `speed` times scoring with the model that `bangor` leaves.
"""

import gzip
import json
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from common import BANGOR, DATA, SPLITS, header, row, search_command, timed

import flmopt

PTB = [DATA / f"ptb/ptb.{split}.txt" for split in ("train", "valid", "test")]


def librispeech(folder):
    """Lower-case transcripts, the references of dev-other and test-other, and both texts' words."""
    source = DATA / "librispeech"
    train = flmopt.read_corpus(source / "transcripts.text.gz").mapped("W", str.lower)
    texts = {"train": map(" ".join, train.sentences())}
    for split in ("dev", "test"):
        with gzip.open(source / f"{split}_other.jsonl.gz", "rt") as file:
            texts[split] = [json.loads(line)["reference"].lower() for line in file]
    books = flmopt.read_corpus(source / "books.jsonl.gz")
    texts["vocabulary"] = sorted({*train.columns["W"].values, *books.columns["W"].values})
    for name, lines in texts.items():
        Path(folder, name).write_text("".join(f"{line}\n" for line in lines))
    options = ["--extra-text", source / "books.jsonl.gz", "--vocab", Path(folder, "vocabulary")]
    return [Path(folder, split) for split in SPLITS], options


def wikipedia(folder):
    return BANGOR, [f"--extra-text={path}" for path in os.environ["FLMOPT_WIKIPEDIA"].split(":")]


ROWS = {
    "bangor": lambda folder: (BANGOR, []),
    "ptb": lambda folder: (PTB, ["--unk", "--documents=file"]),
    "librispeech": librispeech,
    "wikipedia": wikipedia,
}


def search_row(name, folder):
    paths, options = ROWS[name](folder)
    result, seconds, peak = search_command(paths, Path(folder, name), *options)
    keys = "kneser_ney", "baseline", "sentence_only", "best"
    figures = [f"{result[key]['test_ppl']:.1f}" if key in result else "" for key in keys]
    row(
        name, *figures, f"{seconds:.0f}", f"{peak / 1000:.1f}", f"{result['best']['megabytes']:.0f}"
    )


def speed_rows(model):
    """The training text, some times over, as a single document and as single sentences."""
    header("Words", "As one document (words a second)", "Sentence by sentence")
    sentences = list(flmopt.read_corpus(BANGOR[0]))
    model.score(flmopt.read_corpus(BANGOR[1]))
    for times in (1, 4):
        alone = flmopt.make_corpus(sentences * times)
        joined = replace(alone, documents=np.zeros(len(alone), np.int32))
        row(
            alone.words,
            *(f"{alone.words / timed(model.score, x)[1]:,.0f}" for x in (joined, alone)),
        )


if __name__ == "__main__":
    names = sys.argv[1:] or [*ROWS, "speed"]
    header("Corpus", "Kneser-Ney", "Baseline", "Sentences alone", "flmopt", "Seconds", "GB", "MB")
    with tempfile.TemporaryDirectory() as folder:
        for name in filter(ROWS.__contains__, names):
            search_row(name, folder)
        if "speed" in names:
            speed_rows(flmopt.load(Path(folder, "bangor/model.npz")))
