"""The default search with and without --neural, and `flmopt lstm` alone, as whole commands.

Usage: lstm.py all-cs|comi-lingua|ptb. On two cores the first two take about five minutes each, and
the Penn Treebank about twenty.
"""

import sys
import tempfile
from pathlib import Path

from common import ALL_CS, SPLITS, command, header, row, search_command


def corpus(name, folder):
    """The files of a corpus's split, and the options of its search."""
    if name == "all-cs":
        return ALL_CS, []
    if name == "ptb":
        fetched = Path(command("fetch", "ptb")[0]["files"][0]).parent
        paths = [fetched / f"ptb.{split}.txt" for split in ("train", "valid", "test")]
        return paths, ["--unk", "--documents=file"]
    from factors import comi_lingua

    return comi_lingua(folder), []


def show(name, figures, seconds, peak):
    perplexities = (f"{figures[f'{split}_ppl']:.1f}" for split in SPLITS[1:])
    row(name, *perplexities, f"{seconds:.0f}", f"{peak:,.0f}")


def compare(paths, options, folder):
    header("Command", "Dev", "Test", "Seconds", "Peak MB")
    for name, more in (("search", []), ("search --neural", ["--neural"])):
        result, *cost = search_command(paths, folder / name, *options, *more)
        show(f"`{name}`", result["best"], *cost)
    if "--unk" not in options:  # which `lstm` does not have
        named = (f"--{split}={path}" for split, path in zip(SPLITS, paths, strict=True))
        result, *cost = command("lstm", *named, "-o", folder / "lstm")
        show("`lstm`", result["network"], *cost)


if __name__ == "__main__":
    if sys.argv[1:] not in (["all-cs"], ["comi-lingua"], ["ptb"]):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        compare(*corpus(sys.argv[1], Path(temporary)), Path(temporary))
