"""flmopt's error counts beside sclite's, on 100,000 generated utterances."""

import random
import re
import subprocess
import tempfile
from pathlib import Path

from common import DATA, header, row
from workloads import misheard, save

import flmopt
from flmopt.evaluation.transcripts import format_transcripts
from flmopt.evaluation.wer import error_rate

UTTERANCES = 100_000
NAMES = ("substitutions", "deletions", "insertions")


def sclite(reference, hypothesis):
    words = ["sctk", "sclite", "-s", "-r", reference, "trn", "-h", hypothesis, "trn"]
    words += ["-i", "spu_id", "-o", "pralign", "stdout"]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


if __name__ == "__main__":
    rng = random.Random(0)
    sentences = list(flmopt.read_corpus(DATA / "atis/en_atis-ud-train.conllu").sentences())
    words = [word for sentence in sentences for word in sentence]
    said = {f"s_{n:06}": rng.choice(sentences) for n in range(UTTERANCES)}
    heard = {key: list(misheard(sentence, words, rng)) for key, sentence in said.items()}
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("ref", "hyp")]
        for path, transcripts in zip(paths, (said, heard), strict=True):
            save(path, format_transcripts(transcripts, "trn"))
        scores = re.findall(r"#I\) \d+ (\d+) (\d+) (\d+)", sclite(*paths))

    theirs = [list(map(int, counts)) for counts in scores]
    ours = error_rate(said, heard)
    header("Tool", *NAMES, "error rate")
    for tool, counts in (("flmopt", ours.counts[:, :3].tolist()), ("sclite", theirs)):
        totals = list(map(sum, zip(*counts, strict=True)))
        row(tool, *(f"{n:,}" for n in totals), f"{100 * sum(totals) / ours.lengths.sum():.4f}%")
    print(f"They differ on {(ours.counts[:, :3] != theirs).any(axis=1).sum()} utterances.")
