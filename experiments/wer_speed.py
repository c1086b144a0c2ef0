"""`flmopt wer` beside sclite on 100,000 generated utterances: the time and the counts."""

import random
import re
import subprocess
import tempfile
from pathlib import Path

from common import DATA, command, header, row, timed

import flmopt
from flmopt.speech.transcripts import format_transcripts
from flmopt.speech.wer import error_rate

UTTERANCES = 100_000
NAMES = ("substitutions", "deletions", "insertions")


def misheard(sentence, words, rng):
    """Substitute 12% of the words, delete 4%, and insert one after 4%."""
    for word in sentence:
        chance = rng.random()
        if chance > 0.04:
            yield rng.choice(words) if chance < 0.16 else word
        if rng.random() < 0.04:
            yield rng.choice(words)


def sclite(reference, hypothesis, report):
    words = ["sctk", "sclite", "-s", "-r", reference, "trn", "-h", hypothesis, "trn"]
    words += ["-i", "spu_id", "-o", report, "stdout"]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


if __name__ == "__main__":
    rng = random.Random(0)
    sentences = list(flmopt.read_corpus(DATA / "atis/en_atis-ud-train.conllu").sentences())
    words = [word for sentence in sentences for word in sentence]
    said = {f"s_{n:06}": rng.choice(sentences) for n in range(UTTERANCES)}
    first, second = ({k: list(misheard(v, words, rng)) for k, v in said.items()} for _ in "12")
    with tempfile.TemporaryDirectory() as folder:
        ref, hyp, other = paths = [Path(folder, name) for name in ("ref", "hyp", "other")]
        for path, transcripts in zip(paths, (said, first, second), strict=True):
            path.write_text("".join(format_transcripts(transcripts, "trn")), "utf-8")
        header("Command", "Seconds", "MB")
        for options in ([], ["--against", other], ["--by-language"]):
            _, seconds, megabytes = command("wer", ref, hyp, "--format=trn", *options)
            row(" ".join(["flmopt wer", *options[:1]]), f"{seconds:.1f}", f"{megabytes:.0f}")
        row("sctk sclite -o rsum", f"{timed(sclite, ref, hyp, 'rsum')[1]:.1f}", "")
        scores = re.findall(r"#I\) \d+ (\d+) (\d+) (\d+)", sclite(ref, hyp, "pralign"))

    theirs = [list(map(int, counts)) for counts in scores]
    ours = error_rate(said, first)
    print()
    header("Tool", *NAMES, "error rate")
    for tool, counts in (("flmopt", ours.counts[:, :3].tolist()), ("sclite", theirs)):
        totals = list(map(sum, zip(*counts, strict=True)))
        row(tool, *(f"{n:,}" for n in totals), f"{100 * sum(totals) / ours.lengths.sum():.4f}%")
    print(f"They differ on {(ours.counts[:, :3] != theirs).any(axis=1).sum()} utterances.")
