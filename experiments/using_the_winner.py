"""Winners as ARPA files, scored by KenLM, and the speed of a large ARPA file. About 5 minutes.

    python using_the_winner.py [--run FOLDER] [exports] [sizes] [speed]

All-CS's winner is that of a default search, or that in FOLDER. The others come from a search's
first population. `sizes` exports All-CS's winner with other options, and runs only if it is named.
"""

import argparse
import resource
import sys
import tempfile
from functools import cache
from pathlib import Path

import kenlm
import pocketsphinx
from common import ALL_CS, BANGOR, DATA, SAGT, SPLITS, header, process, read, row, timed
from workloads import corpora, save

import flmopt

ATIS = [DATA / f"atis/en_atis-ud-{split}.conllu" for split in SPLITS]
CORPORA = {"All-CS": ALL_CS, "ATIS": ATIS, "SAGT": SAGT, "Bangor": BANGOR}
REPEATS = 3
KENLM_LOAD = "import kenlm; model = kenlm.Model('five.arpa')"
JOBS = {
    "`flmopt export`": ["-m", "flmopt", "export", "five.npz", "--arpa", "five.arpa"],
    "`flmopt.load`": ["-c", "import flmopt; flmopt.load('five.arpa')"],
    "`kenlm.Model`": ["-c", KENLM_LOAD],
    "`flmopt ppl`": ["-m", "flmopt", "ppl", "five.arpa", "test.words"],
    "`kenlm.Model` and `score`": ["-c", f"{KENLM_LOAD}; sum(map(model.score, open('test.words')))"],
}


def kenlm_perplexities(path, *texts):
    """Unknown words are skipped."""
    config = kenlm.Config()
    config.show_progress = False
    model = kenlm.Model(str(path), config)
    for text in texts:
        rows = (model.full_scores(" ".join(words)) for words in text.sentences())
        logprobs = [logprob for scores in rows for logprob, _, oov in scores if not oov]
        yield 10 ** (-sum(logprobs) / len(logprobs))


def pair(perplexities):
    return " / ".join(f"{value:.4g}" for value in perplexities)


@cache
def winner_of(name, run):
    if name == "All-CS" and run:
        return flmopt.load(run / "model.npz")
    options = {} if name == "All-CS" else {"generations": 0, "space": "full"}
    return flmopt.search(*read(CORPORA[name][:2]), **options).model


def exported(model, path, texts, **options):
    """The cells for one export. pocketsphinx must load the file."""
    written, seconds = timed(flmopt.write_arpa, model, path, **options)
    assert pocketsphinx.NGramModel.readfile(str(path)).size() == written.order
    size = f"{path.stat().st_size / 1e6:.0f}"
    return pair(kenlm_perplexities(path, *texts)), written.order, size, f"{seconds:.0f}"


def exports(folder, run):
    """Kneser-Ney has the order that is best on dev."""
    header("Dev / test", "Kneser-Ney", "Winner", "Its export", "Order", "MB", "Seconds")
    for name, paths in CORPORA.items():
        (train, *texts), winner = read(paths), winner_of(name, run)
        chains = (flmopt.train(flmopt.ngram(order), train) for order in range(2, 6))
        baseline = min(chains, key=lambda chain: chain.perplexity(texts[0]))
        own = (pair(map(model.perplexity, texts)) for model in (baseline, winner))
        row(name, *own, *exported(winner, folder / "winner.arpa", texts))


def sizes(folder, run):
    header("All-CS", "Dev / test", "Order", "MB", "Seconds")
    winner, texts = winner_of("All-CS", run), read(ALL_CS[1:])
    for option, value in (("max_size", 10), ("order", 3)):
        name = f"`--{option.replace('_', '-')} {value}`"
        row(name, *exported(winner, folder / "winner.arpa", texts, **{option: value}))


def speed(folder, _):
    """Whole processes on a five-gram of the tenfold text, each at its best of some runs."""
    train, _, test = corpora("tenfold")
    save(folder / "test.words", map(" ".join, test.sentences()))
    flmopt.train(flmopt.ngram(5), train).save(folder / "five.npz")
    rounds = [[times(words, folder) for words in JOBS.values()] for _ in range(REPEATS)]
    header(f"{(folder / 'five.arpa').stat().st_size / 1e6:.0f} MB", "Seconds", "CPU seconds")
    for name, *runs in zip(JOBS, *rounds, strict=True):
        row(name, *(f"{min(values):.2f}" for values in zip(*runs, strict=True)))


def times(words, folder):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    _, seconds, _ = process([sys.executable, *words], folder)
    return seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


if __name__ == "__main__":
    parts = {part.__name__: part for part in (exports, sizes, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, help="the folder of a default search on All-CS")
    parser.add_argument("parts", nargs="*", default=["exports", "speed"], help=", ".join(parts))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        for part in options.parts:
            parts[part](Path(name), options.run)
            print()
