"""The default run on All-CS, and runs under size caps, as medians of three seeds. 6 minutes."""

import statistics
import tempfile
from pathlib import Path

from common import ALL_CS, header, row, search_command, timed, warm_up

import flmopt

RUNS = {
    "Default": [],
    "`--generations 0 --space full`": ["--generations", 0, "--space", "full"],
    "`--max-size 3 --space full`": ["--max-size", 3, "--space", "full"],
    "`--max-size 8 --space full`": ["--max-size", 8, "--space", "full"],
}


def one_run(options, seed):
    with tempfile.TemporaryDirectory() as folder:
        result, seconds, peak = search_command(ALL_CS, folder, "--seed", seed, *options)
        model = Path(folder, "model.npz")
        loading = timed(flmopt.load, model)[1]
        figures = result["best"]["test_ppl"], model.stat().st_size / 1e6, loading
    graph = result["graph"]["test_ppl"] if result["graph"] else 0
    return *figures, graph, result["evaluations"], seconds, peak / 1e3


if __name__ == "__main__":
    warm_up()
    names = "Best model", "File (MB)", "Loading (s)", "Graph", "Mixtures", "Time (s)", "Memory (GB)"
    header("Options", *names, "Seeds 0, 1, 2")
    for name, options in RUNS.items():
        runs = [one_run(options, seed) for seed in range(3)]
        medians = map(statistics.median, zip(*runs, strict=True))
        forms = ".1f", ".2f", ".2f", ".1f", ",", ".1f", ".1f"
        cells = (format(x, form) if x else "" for x, form in zip(medians, forms, strict=True))
        row(name, *cells, ", ".join(f"{run[0]:.1f}" for run in runs))
