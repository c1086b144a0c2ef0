"""Tune networks on dev, then set the best beside the search's winner and mix the two.

Usage: lstm.py all-cs|comi-lingua. Each takes under ten minutes on an H100. The tagged text and the
tuning's results are kept in runs/lstm/, and used again if they are there.
"""

import json
import multiprocessing
import sys
import tempfile
from functools import partial
from pathlib import Path

from common import ALL_CS, SPLITS, command, header, read, row, search_command

from flmopt.model.neural import train_network

AT_ONCE = 8  # one small network does not fill a GPU
SHARED = {"layers": 1, "batch": 2000, "word_dropout": 0.05, "patience": 3, "seed": 0}
LSTMS = [
    {"cell": "lstm", "size": size, "dropout": dropout, "weight_decay": decay, "rate": 0.016}
    for size, dropout in ((1024, 0.6), (1024, 0.5), (512, 0.5))
    for decay in (0.2, 0.4, 0.8)
]
RNNS = [
    {"cell": "rnn", "size": 512, "dropout": 0.4, "weight_decay": 0.8, "rate": rate}
    for rate in (0.002, 0.006, 0.016)
]
BUDGET = {
    "LSTM, words": [{**settings, "factors": "W"} for settings in LSTMS],
    "LSTM, words and tags": [{**settings, "factors": "W,P,L,C"} for settings in LSTMS],
    "RNN, words and tags": [{**settings, "factors": "W,P,L,C"} for settings in RNNS],
}


def texts(name, folder):
    if name == "all-cs":
        return ALL_CS
    paths = [folder / f"{split}.factored" for split in SPLITS]
    if paths[-1].exists():
        return paths
    from factors import comi_lingua

    return comi_lingua(folder)


def trial(paths, candidate):
    (kind, settings), epochs = candidate, []
    train_network(*read(paths), progress=epochs.append, **SHARED, **settings)
    best = min(epochs, key=lambda epoch: epoch.dev_ppl)
    return {"kind": kind, "settings": settings, "dev_ppl": best.dev_ppl, "epoch": best.number}


def tune(train_and_dev, kept):
    """The best settings of each kind."""
    if not kept.exists():
        candidates = [(kind, settings) for kind, grid in BUDGET.items() for settings in grid]
        with multiprocessing.get_context("spawn").Pool(AT_ONCE) as pool:
            kept.write_text(json.dumps(pool.map(partial(trial, train_and_dev), candidates, 1)))
    trials = sorted(json.loads(kept.read_text()), key=lambda found: found["dev_ppl"])
    header("Model", *BUDGET["LSTM, words"][0], "Dev", "Best epoch")
    for found in trials:
        row(found["kind"], *found["settings"].values(), f"{found['dev_ppl']:.1f}", found["epoch"])
    return {kind: next(t["settings"] for t in trials if t["kind"] == kind) for kind in BUDGET}


def show(name, figures, seconds):
    change = figures.get("test_change")
    interval = "{:+.1%} ({:+.1%} to {:+.1%})".format(*change) if change else ""
    row(name, f"{figures['dev_ppl']:.1f}", f"{figures['test_ppl']:.1f}", interval, seconds)


def compare(paths, chosen, folder):
    """Each network is trained again, alone on the machine."""
    found = search_command(paths, folder)[0]
    header("Model", "Dev", "Test", "Against the winner (95% interval)", "Training (s)")
    show("Kneser-Ney", found["baseline"], "")
    show("The search's winner", found["best"], f"{found['seconds']:.0f}")
    for number, (kind, settings) in enumerate(chosen.items()):
        options = SHARED | settings | dict(zip(SPLITS, paths, strict=True))
        options |= {"mix": folder / "model.npz", "output": folder / str(number)}
        result, seconds, _ = command(
            "lstm", *(f"--{name.replace('_', '-')}={value}" for name, value in options.items())
        )
        show(kind, result["network"], f"{result['seconds']:.0f}, {len(result['epochs'])} epochs")
        name = f"mixed with the winner, at weight {result['network_weight']:.2f}"
        show(name, result["mixture"], f"{found['seconds'] + seconds:.0f}")


if __name__ == "__main__":
    if sys.argv[1:] not in (["all-cs"], ["comi-lingua"]):
        sys.exit(__doc__)
    kept = Path("runs/lstm", sys.argv[1])
    kept.mkdir(parents=True, exist_ok=True)
    paths = texts(sys.argv[1], kept)
    chosen = tune(paths[:2], kept / "tuning.json")
    print()
    with tempfile.TemporaryDirectory() as folder:
        compare(paths, chosen, Path(folder))
