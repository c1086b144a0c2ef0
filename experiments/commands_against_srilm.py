"""A five-gram on ten times All-CS, trained and scored by whole processes. About 2 minutes."""

import random
import re
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from common import ALL_CS, DATA, HAS_SRILM, header, process, row

import flmopt


def varied(corpus, copies):
    """Each copy renames a tenth of the word types and swaps three tokens in ten at random."""
    rng, sentences = random.Random(0), list(corpus)
    tokens = [token for sentence in sentences for token in sentence]
    for copy in range(copies):
        renamed = {
            w: f"{w}{copy}" for w in corpus.columns["W"].values if copy and rng.random() < 0.1
        }
        for sentence in sentences:
            mixed = (rng.choice(tokens) if copy and rng.random() < 0.3 else t for t in sentence)
            yield [token | {"W": renamed.get(token["W"], token["W"])} for token in mixed]


def both(prefix, folder, *count_flags):
    shared = ["-factor-file", DATA.parent / "srilm/timing/fivegram.flm", "-nonull"]
    runs = [
        process(
            [*prefix, "fngram-count", *shared, "-text", "big.txt", "-lm", *count_flags], folder
        ),
        process([*prefix, "fngram", *shared, "-ppl", ALL_CS[1]], folder),
    ]
    outputs, seconds, peaks = zip(*runs, strict=True)
    return f"{sum(seconds):.1f}", f"{max(peaks):,.0f}", re.search(r"ppl= (\S+)", outputs[1])[1]


def write_big(path):
    flmopt.write_corpus(flmopt.make_corpus(varied(flmopt.read_corpus(ALL_CS[0]), 10)), path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
            pool.submit(write_big, Path(folder, "big.txt")).result()
        ours = [sys.executable, "-m", "flmopt"]
        both(ours, folder)  # compiles the kernels
        header("Commands", "Seconds", "Peak (MB)", "Dev perplexity")
        row("flmopt", *both(ours, folder))
        row("flmopt, with `-write-counts`", *both(ours, folder, "-write-counts"))
        if HAS_SRILM:
            row("SRILM, which needs `-write-counts`", *both([], folder, "-write-counts"))
