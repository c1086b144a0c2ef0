"""What the experiments share: the corpora, whole-process timing, SRILM and Markdown tables."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import flmopt

if "FLMOPT_DATA" not in os.environ:
    sys.exit("Set FLMOPT_DATA to the folder of corpora.")
DATA = Path(os.environ["FLMOPT_DATA"]).resolve()
ROOT = Path(__file__).resolve().parent.parent
SPLITS = ("train", "dev", "test")
ALL_CS = [DATA / f"all-cs-factored/{split}.txt.gz" for split in SPLITS]
SAGT = [DATA / f"sagt-factored/{split}.txt" for split in SPLITS]
BANGOR = [DATA / f"bangor/{split}.conll.gz" for split in SPLITS]
IMST = [DATA / f"ud-turkish-imst/tr_imst-ud-{split}.conllu" for split in SPLITS]
HAS_SRILM = bool(shutil.which("fngram-count") and shutil.which("fngram"))


def read(paths):
    return [flmopt.read_corpus(path) for path in paths]


def timed(function, *arguments, **options):
    start = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - start


def process(words, folder=".", source=None, stdout=subprocess.PIPE):
    """Run a program on the input `source`. Returns its output, its seconds and its peak MB.

    A child's peak starts from its parent's, so send a long output elsewhere.
    """
    with Path(folder, source or os.devnull).open() as given, tempfile.TemporaryFile("w+") as errors:
        start, pipes = time.perf_counter(), {"stdout": stdout, "stderr": errors}
        words = list(map(str, words))
        with subprocess.Popen(words, cwd=folder, text=True, stdin=given, **pipes) as child:
            output = child.stdout and child.stdout.read()
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            errors.seek(0)
            raise ChildProcessError(f"{words}\n{errors.read()[-2000:]}")
    return output, time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def command(*arguments):
    """`process` for a flmopt command, with its --json answer."""
    output, seconds, peak = process([sys.executable, "-m", "flmopt", *arguments, "--json"])
    return json.loads(output), seconds, peak


def search_command(paths, folder, *options):
    named = [f"--{split}={path}" for split, path in zip(SPLITS, paths, strict=False)]
    return command("search", *named, "-o", folder, *options)


def srilm(spec, train, dev):
    """SRILM's perplexity for a spec, and the seconds that its two programs take."""
    with tempfile.TemporaryDirectory() as folder:
        flmopt.write_spec(spec, Path(folder, "spec.flm"))
        shared = ["-factor-file", "spec.flm", "-nonull"]
        counted = process(["fngram-count", *shared, "-text", train, "-lm", "-write-counts"], folder)
        output, seconds, _ = process(["fngram", *shared, "-ppl", dev], folder)
        return float(re.search(r"ppl= (\S+)", output)[1]), counted[1] + seconds


def warm_up():
    """Compile or load every kernel on a corpus that shares nothing with the experiment's."""
    train, dev = (
        flmopt.make_corpus([[f"W-{i * j % 97}:P-{j % 5}" for j in places] for i in range(99)])
        for places in (range(9), range(1, 8))
    )
    for space in ("full", "srilm"):
        flmopt.search(train, dev, space=space, generations=3)


def header(*names):
    row(*names)
    row(*["---"] * len(names))


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
