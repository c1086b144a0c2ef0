"""Word error after rescoring real n-best lists, which `flmopt fetch` gets if they are missing.

Models and weights are chosen on dev lists. The test lists are read only with --test. Without it,
the tuned figure is that of the lists that chose the weights.
"""

import argparse
import time
from pathlib import Path

import nbest_corpora as corpora
from common import header, row

import flmopt

DEV_CHAPTERS = 3  # every nth of LibriSpeech's is the search's dev text
CORPORA = {name: getattr(corpora, name) for name in ("librispeech", "atis", "dstc2", "switchboard")}


def search(corpus, **options):
    """LibriSpeech has the books as extra text, and the vocabulary of both texts."""
    if corpus != "librispeech":
        train, dev = (corpora.references(CORPORA[corpus](split)) for split in ("train", "dev"))
        return flmopt.search(train, dev, **options)
    train, books = corpora.librispeech_transcripts(), corpora.books()
    dev = corpora.references(corpora.librispeech("dev"), DEV_CHAPTERS)
    words = sorted({*train.columns["W"].values, *books.columns["W"].values})
    return flmopt.search(train, dev, extra_text=[books], vocabulary=words, **options)


def measure(name, model, dev, test):
    tuning = flmopt.Rescorer(model, dev)
    weights, start = tuning.tune(), time.process_time()
    scoring = flmopt.Rescorer(model, test) if test else tuning
    tuned = scoring.report(weights=weights)
    seconds, untuned = time.process_time() - start, scoring.report()
    rates = tuned["before"], untuned["after"], tuned["after"], tuned["oracle"]
    interval = "{:+.2f} to {:+.2f}".format(*tuned["interval"])
    row(
        name, *(f"{x:.2f}" for x in rates), interval, f"{scoring.oov_percent:.1f}", f"{seconds:.1f}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="keeps the searches, which are not run twice")
    parser.add_argument("--corpus", choices=CORPORA, action="append")
    parser.add_argument("--generations", type=int)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--neural", action="store_true", help="only the winner, with networks")
    parser.add_argument("--test", action="store_true")
    given = parser.parse_args()
    options = {name: getattr(given, name) for name in ("generations", "jobs", "neural")}
    models = {"Kneser-Ney": "baseline.npz", "winner": "model.npz"}
    header("Model", "First pass", "Untuned", "Tuned", "Oracle", "Change", "OOV %", "CPU seconds")
    for corpus in given.corpus or CORPORA:
        run = given.folder / (f"{corpus}-neural" if given.neural else corpus)
        if not (run / "result.json").exists():
            search(corpus, output=run, **options)
        dev, test = CORPORA[corpus]("dev"), CORPORA[corpus]("test") if given.test else None
        for kind, file in ({"with networks": "model.npz"} if given.neural else models).items():
            measure(f"{corpus}, {kind}", flmopt.load(run / file), dev, test)
