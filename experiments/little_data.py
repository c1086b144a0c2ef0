"""The default search on ten draws of 300 training and 25 dev sentences of SAGT."""

import random
import statistics

from common import SAGT, header, read, row

import flmopt

if __name__ == "__main__":
    train, dev, test = read(SAGT)
    changes = []
    for seed in range(10):
        sample = random.Random(seed).sample
        drawn = [flmopt.make_corpus(sample(list(c), n)) for c, n in ((train, 300), (dev, 25))]
        summary = flmopt.search(*drawn, test).summary
        changes.append(summary["best"]["test_ppl"] / summary["baseline"]["test_ppl"] - 1)
    header("Best draw", "Median", "Worst draw")
    row(*(f"{pick(changes):+.1%}" for pick in (min, statistics.median, max)))
