"""The recognition experiment on a few model-written sentences: flite speaks, pocketsphinx hears."""

import shutil
import subprocess
import sys
from itertools import permutations, product
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[1] / "experiments/recognition.py"


@pytest.mark.skipif(not shutil.which("flite"), reason="flite is not installed")
def test_spoken_sentences_are_recognised(write, tmp_path):
    starts = "i need a flight", "i would like a ticket", "show me flights"
    routes = permutations(["boston", "denver", "dallas", "seattle", "chicago"], 2)
    lines = [f"{start} from {a} to {b}" for (a, b), start in product(routes, starts)]
    texts = {"train": lines[::2], "dev": lines[1::4], "test": lines[3::4]}
    files = [f"--{name}={write(chr(10).join(text), name + '.txt')}" for name, text in texts.items()]

    def run(*options):
        words = [sys.executable, SCRIPT, *files, "--orders=3", "--generations=1", *options]
        return subprocess.run([*words, f"--cache={tmp_path}"], capture_output=True, text=True)

    spoken = run("--sentences=3", "--tuning=2")
    assert spoken.returncode == 0, spoken.stderr
    rows = [line.split("|") for line in spoken.stdout.splitlines() if line.startswith("| ")][1:]
    rates = {cells[1].strip(): float(cells[3]) for cells in rows}
    assert {"word 3-gram", "syllable 3-gram", "word 3-gram, rescored by the searched model"} < {
        *rates
    }
    assert max(rates.values()) < 20

    recording = next((tmp_path / "test").glob("*.wav"))
    recording.write_text("not sound")
    assert f"{recording}: " in run(f"--recordings={tmp_path}").stderr
