"""A 60-second search of the srilm space on All-CS, with its best.flm checked by SRILM."""

import tempfile
from pathlib import Path

from common import ALL_CS, HAS_SRILM, header, row, search_command, srilm, warm_up

import flmopt

if __name__ == "__main__":
    warm_up()
    with tempfile.TemporaryDirectory() as folder:
        result, seconds, _ = search_command(ALL_CS, folder, "--space=srilm", "--time=60")
        spec = flmopt.read_spec(Path(folder, "best.flm"))
    theirs = f"{srilm(spec, *ALL_CS[:2])[0]:.4f}" if HAS_SRILM else "not on PATH"
    best = result["best"]
    header("Seconds", "Candidates", "Nodes", "Dev", "Dev by SRILM", "Test")
    figures = f"{best['dev_ppl']:.4f}", theirs, f"{best['test_ppl']:.1f}"
    row(f"{seconds:.0f}", result["evaluations"], best["nodes"], *figures)
