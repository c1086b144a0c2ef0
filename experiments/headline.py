"""The README's perplexities, from nothing but `flmopt fetch`. Name the rows, or none for all.

All rows take about a quarter of an hour on two cores. Those with networks need PyTorch.
`rescoring.py` gives the README's word error rates in the same way.
"""

import sys
import tempfile
from pathlib import Path

from common import SPLITS, command, header, row

AS_PUBLISHED = "--unk", "--documents=file"  # the Penn Treebank is one text, with the word <unk>
ROWS = {
    "ptb": ("ptb", "search", *AS_PUBLISHED),
    "ptb-neural": ("ptb", "search", *AS_PUBLISHED, "--neural"),
    "all-cs": ("all-cs", "run"),
    "all-cs-neural": ("all-cs", "run", "--neural"),
}
ANSWERS = {
    "kneser_ney": "Kneser-Ney",
    "baseline": "Baseline",
    "graph": "Best graph",
    "sentence_only": "Best model, sentences alone",
    "best": "Best model",
}


def measure(name, corpus, verb, *options):
    files = command("fetch", corpus)[0]["files"]
    named = [f"--{split}={path}" for split, path in zip(SPLITS, files, strict=True)]
    with tempfile.TemporaryDirectory() as folder:
        result, seconds, peak = command(verb, *named, *options, "-o", folder)
        size = Path(folder, "model.npz").stat().st_size
    figures = (f"{result[key]['test_ppl']:.1f}" if result.get(key) else "" for key in ANSWERS)
    row(name, *figures, f"{seconds:.0f}", f"{peak / 1e3:.1f}", f"{size / 1e6:.1f}")


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(ROWS):
        sys.exit(f"The rows are: {', '.join(ROWS)}.")
    header("Run", *ANSWERS.values(), "Time (s)", "Memory (GB)", "File (MB)")
    for name in sys.argv[1:] or ROWS:
        measure(name, *ROWS[name])
