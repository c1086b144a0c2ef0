"""Scoring candidates on one core, beside SRILM where it is on PATH. About 7 minutes with it."""

import random
import statistics
import time
from unittest import mock

from common import ALL_CS, DATA, HAS_SRILM, SAGT, header, read, row, srilm, timed, warm_up

import flmopt
from flmopt.evolution.srilm_space import SrilmSpace

SAMPLE = 11


def compare(name, ours, specs, perplexities, paths, summarise=sum):
    if not HAS_SRILM:
        row(name, f"{ours:.4f}", "not on PATH", "", "")
        return
    theirs, seconds = zip(*(srilm(spec, *paths[:2]) for spec in specs), strict=True)
    error = max(abs(a / b - 1) for a, b in zip(perplexities, theirs, strict=True))
    peer = summarise(seconds)
    row(name, f"{ours:.4f}", f"{peer:.2f}", f"{peer / ours:.0f}", f"{error:.0e}")


def fixed_specs(train, dev):
    for name, pattern in (
        ("30 candidates of GA-FLM", "candidate-*"),
        ("Five-gram", "fivegram"),
        ("`parallel-max`", "parallel-max"),
    ):
        paths = sorted((DATA.parent / "srilm/timing").glob(f"{pattern}.flm"))
        specs = list(map(flmopt.read_spec, paths))
        perplexities, seconds = timed(flmopt.score_specs, specs, train, dev, jobs=1)
        compare(f"All-CS: {name}, empty cache", seconds, specs, perplexities, ALL_CS)


def running_search(name, paths):
    scored, evaluate = [], SrilmSpace.evaluate

    def watched(space, spec):
        start = time.perf_counter()
        if outcome := evaluate(space, spec):
            scored.append((spec, outcome.dev_ppl, time.perf_counter() - start))
        return outcome

    with mock.patch.object(SrilmSpace, "evaluate", watched):
        _, seconds = timed(flmopt.search, *read(paths[:2]), space="srilm", linear=True, jobs=1)
    specs, perplexities, times = zip(*random.Random(0).sample(scored, SAMPLE), strict=True)
    label = f"{name}: median of {SAMPLE} candidates of a running search"
    compare(label, statistics.median(times), specs, perplexities, paths, statistics.median)
    return (
        f"{name}: {len(scored)} candidates in {seconds:.1f} s, {len(scored) / seconds:.0f} a second"
    )


if __name__ == "__main__":
    warm_up()
    header("Job", "flmopt (s)", "SRILM (s)", "Times faster", "Largest relative difference")
    fixed_specs(*read(ALL_CS[:2]))
    print("", running_search("All-CS", ALL_CS), running_search("SAGT", SAGT), sep="\n")
