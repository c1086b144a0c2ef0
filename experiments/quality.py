"""The default search on each corpus, as the median of three seeds. About 15 minutes."""

import statistics
import tempfile
from pathlib import Path

from common import ALL_CS, IMST, SAGT, command, header, row, search_command, timed, warm_up

import flmopt


def untagged(paths, folder):
    for path in paths:
        lines = (" ".join(words) + "\n" for words in flmopt.read_corpus(path).sentences())
        Path(folder, path.stem).write_text("".join(lines), encoding="utf-8")
    return [Path(folder, path.stem) for path in paths]


def one_run(paths, seed):
    with tempfile.TemporaryDirectory() as folder:
        result, seconds, peak = search_command(paths, folder, "--seed", seed)
        model, loading = timed(flmopt.load, Path(folder, "model.npz"))
        text = flmopt.make_corpus(list(flmopt.read_corpus(paths[2])) * 8)
        rate = text.words / timed(model.perplexity, text)[1]
        process = command("ppl", Path(folder, "model.npz"), paths[2])[1]
    best, baseline = result["best"], result["baseline"]["test_ppl"]
    return baseline, best["test_ppl"], seconds, peak, best["megabytes"], loading, rate, process


if __name__ == "__main__":
    warm_up()
    header(
        *("Corpus", "Kneser-Ney", "flmopt", "Change", "Seeds 0, 1, 2", "Search (s)", "Peak (MB)"),
        *("Model (MB)", "Load (s)", "Words a second", "`ppl` of test (s)"),
    )
    with tempfile.TemporaryDirectory() as folder:
        corpora = {
            "All-CS, tagged": ALL_CS,
            "All-CS, untagged": untagged(ALL_CS, folder),
            "SAGT, supplied tags": SAGT,
            "Turkish IMST, supplied tags": IMST,
        }
        for name, paths in corpora.items():
            runs = [one_run(paths, seed) for seed in range(3)]
            baseline, best, *costs = map(statistics.median, zip(*runs, strict=True))
            seeds = ", ".join(f"{run[1]:.1f}" for run in runs)
            shown = map(format, costs, (".0f", ",.0f", ".0f", ".2f", ",.0f", ".1f"))
            row(
                name, f"{baseline:.1f}", f"{best:.1f}", f"{best / baseline - 1:+.1%}", seeds, *shown
            )
