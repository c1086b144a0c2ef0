"""Searches of the srilm space on All-CS, with each best.flm checked by SRILM. About 2 minutes."""

import tempfile
from pathlib import Path

from common import ALL_CS, HAS_SRILM, header, row, search_command, srilm, warm_up

import flmopt

BUDGETS = {"First population": ["--generations=0"], "Default": []}

if __name__ == "__main__":
    warm_up()
    header("Budget", "Seconds", "Candidates", "Nodes", "Dev", "Dev by SRILM", "SRILM (s)", "Test")
    for name, options in BUDGETS.items():
        with tempfile.TemporaryDirectory() as folder:
            result, seconds, _ = search_command(ALL_CS, folder, "--space=srilm", *options)
            spec = flmopt.read_spec(Path(folder, "best.flm"))
        theirs = ["not on PATH", ""]
        if HAS_SRILM:
            theirs = "{:.4f} {:.0f}".format(*srilm(spec, *ALL_CS[:2])).split()
        best = result["best"]
        figures = f"{best['dev_ppl']:.4f}", *theirs, f"{best['test_ppl']:.1f}"
        row(name, f"{seconds:.0f}", result["evaluations"], best["nodes"], *figures)
