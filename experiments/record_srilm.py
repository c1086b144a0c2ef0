"""Record SRILM's answers for the specs in tests/srilm, which tests/test_srilm_sample.py checks.

It needs `fngram-count` and `fngram` on PATH. The first line of each spec gives their flags.
"""

import json
import math
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

FOLDER = Path(__file__).resolve().parent.parent / "tests/srilm"


def record(spec):
    """The totals that SRILM prints, and each event's log probability, which is None for an OOV."""
    flags = spec.read_text().splitlines()[0].removeprefix("## flags:").split()
    commands = (
        ["fngram-count", "-text", FOLDER / "train.txt", "-lm", "-write-counts"],
        ["fngram", "-ppl", FOLDER / "dev.txt", "-debug", "2"],
    )
    with tempfile.TemporaryDirectory() as folder:
        for command in commands:
            words = [*command, "-factor-file", spec, *flags]
            done = subprocess.run(words, cwd=folder, capture_output=True, encoding="utf-8")
            if done.returncode:
                sys.exit(f"{spec.name}: {command[0]} failed.\n{done.stderr[-1000:]}")
    logprobs = map(float, re.findall(r"^\tp\(.* \[ (\S+) \]", done.stdout, re.MULTILINE))
    return {
        "flags": flags,
        "oovs": int(re.findall(r"(\d+) OOVs", done.stdout)[-1]),
        "ppl": float(re.findall(r"ppl= (\S+)", done.stdout)[-1]),
        "logprobs": [round(x, 5) if math.isfinite(x) else None for x in logprobs],
    }


if __name__ == "__main__":
    if not (shutil.which("fngram-count") and shutil.which("fngram")):
        sys.exit("Put SRILM's fngram-count and fngram on PATH.")
    answers = {spec.stem: record(spec) for spec in sorted(FOLDER.glob("*.flm"))}
    lines = (f"{json.dumps(name)}: {json.dumps(answer)}" for name, answer in answers.items())
    (FOLDER / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    for name, answer in answers.items():
        print(f"{name}: perplexity {answer['ppl']}, {answer['oovs']} OOVs")
