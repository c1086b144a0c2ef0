"""Test perplexity of the genetic search and the random control, with equal evaluations.

Give `sagt` (the default, 5 minutes), `imst` or `all-cs` (30 minutes).
"""

import sys

from common import ALL_CS, IMST, SAGT, header, read, row

import flmopt


def control(corpora, seed, evaluations):
    """Random search, stopped at the first generation that has at least as many evaluations."""

    def stop(state):
        if state.evaluations >= evaluations:
            raise KeyboardInterrupt

    options = {"strategy": "random", "generations": 10**6, "progress": stop}
    return flmopt.search(*corpora, seed=seed, **options).summary


if __name__ == "__main__":
    name = sys.argv[1] if sys.argv[1:] else "sagt"
    corpora = read({"all-cs": ALL_CS, "sagt": SAGT, "imst": IMST}[name])
    header("Seed", "Genetic", "Evaluations", "Random", "Evaluations")
    for seed in range(5):
        genetic = flmopt.search(*corpora, seed=seed).summary
        runs = genetic, control(corpora, seed, genetic["evaluations"])
        row(seed, *(x for r in runs for x in (f"{r['best']['test_ppl']:.2f}", r["evaluations"])))
