"""The best model of each corpus, as the median of three seeds. About 2 minutes."""

import statistics
import tempfile
from pathlib import Path

from common import ALL_CS, IMST, SAGT, header, row, search_command

import flmopt


def untagged(paths, folder):
    for path in paths:
        lines = (" ".join(words) + "\n" for words in flmopt.read_corpus(path).sentences())
        Path(folder, path.stem).write_text("".join(lines), encoding="utf-8")
    return [Path(folder, path.stem) for path in paths]


def one_run(paths, seed):
    with tempfile.TemporaryDirectory() as folder:
        result = search_command(paths, folder, "--space=full", "--seed", seed)[0]
    return result["baseline"]["test_ppl"], result["best"]["test_ppl"], result["best"]["megabytes"]


if __name__ == "__main__":
    header("Corpus", "Baseline", "flmopt", "Change", "Seeds 0, 1, 2", "Model (MB)")
    with tempfile.TemporaryDirectory() as folder:
        corpora = {
            "All-CS, untagged": untagged(ALL_CS, folder),
            "SAGT, supplied tags": SAGT,
            "Turkish IMST, supplied tags": IMST,
        }
        for name, paths in corpora.items():
            runs = [one_run(paths, seed) for seed in range(3)]
            baseline, best, megabytes = map(statistics.median, zip(*runs, strict=True))
            seeds = ", ".join(f"{run[1]:.1f}" for run in runs)
            change = f"{best / baseline - 1:+.1%}"
            row(name, f"{baseline:.1f}", f"{best:.1f}", change, seeds, f"{megabytes:.1f}")
