"""A search of All-CS by GA-FLM and by flmopt, from the same parameter files, on one core.

`ga-flm`, its `getcomplexity.pl` and SRILM must be on PATH. GA-FLM seeds itself from the clock and
is stopped after five minutes. It counts unknown words in its own way, so flmopt scores the specs
that it tried again. About 6 minutes.
"""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from common import ALL_CS, header, read, row, timed, warm_up

import flmopt

SECONDS = 300
GA = {
    "Population Size": 40,
    "Maximum no of generations": 100,
    "P(Crossover)": 0.7,
    "P(Mutation)": 0.01,
    "Crossover type": "uniform",
    "Selection type": "tournament",
    "(tournament_selection) n": 3,
    "Fitness scaling constant": 1,  # with a large one, GA-FLM is content after one generation
    "Fitness function": "inversePPL",
    "BIC_constant_k": 1.0,
    "PATH_for_GA_FLM_files": "tried/",
    "ID": "run",
}
FLM = {
    "Data Path": "./",
    "TrainSet": "train.txt",
    "DevSet": "dev.txt",
    "fngram-count Path": "fngram-count",
    "fngram Path": "fngram",
    "fngram-count Options": "-nonull",
    "fngram Options": "-nonull",
    "Factor to Predict": "W",
    "Total Available Factors": "W,P,L",
    "Context of Factors": "1,2",
    "Smoothing Options Length": 8,
    "Discount Options": "kndiscount, cdiscount 1, wbdiscount, ndiscount",
    "Default Discount": "wbdiscount",
    "Max cutoff (max gtmin)": 5,
}


def run_gaflm(folder):
    """The specs that it scored, and its seconds."""
    (folder / "tried").mkdir()
    (folder / "SEED").touch()
    shutil.copy(shutil.which("getcomplexity.pl", os.R_OK), folder)
    words, start = ["ga-flm", "-g", "GA", "-f", "FLM", "-s", "SEED"], time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(words, cwd=folder, start_new_session=True, **quiet) as child:
        with suppress(subprocess.TimeoutExpired):
            child.wait(SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
    seconds = time.perf_counter() - start
    logs = [log for log in sorted(folder.glob("tried/*.EvalLog")) if "ppl=" in log.read_text()]
    return [flmopt.read_spec(log.with_suffix(".flm")) for log in logs], seconds


if __name__ == "__main__":
    if not all(shutil.which(name, os.R_OK) for name in ("ga-flm", "getcomplexity.pl", "fngram")):
        sys.exit(__doc__)
    warm_up()
    train, dev, test = read(ALL_CS)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, settings in (("GA", GA), ("FLM", FLM)):
            (folder / file).write_text("".join(f"{k} = {v}\n" for k, v in settings.items()))
        flmopt.write_corpus(train, folder / "train.txt")
        flmopt.write_corpus(dev, folder / "dev.txt")
        options = flmopt.read_gaflm(folder / "GA", folder / "FLM") | {"train": train, "dev": dev}
        specs, seconds = run_gaflm(folder)

    header("Search", "Candidates", "Seconds", "A second", "Dev perplexity", "Test perplexity")

    def report(name, count, seconds, model):
        figures = (f"{model.perplexity(text):.1f}" for text in (dev, test))
        row(name, f"{count:,}", f"{seconds:.1f}", f"{count / seconds:.3g}", *figures)

    scores, again = timed(flmopt.score_specs, specs, train, dev, jobs=1)
    best = flmopt.train(specs[scores.index(min(scores))], train)
    report("GA-FLM", len(specs), seconds, best)
    report("flmopt, scoring those candidates", len(specs), again, best)
    result, seconds = timed(flmopt.search, **options, jobs=1)
    report("flmopt, its own search", len(result.history), seconds, result.model)
