"""CPU time of `flmopt tag` as a whole process, on a million words in each script.

The words are drawn by their frequencies from wordfreq's longest lists, with one in five English,
and with capitals and punctuation. Independent draws give more distinct words than real text has.
The treebanks must be in FLMOPT_DATA.
"""

import re
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import wordfreq
from common import header, row

from flmopt.languages.lexicon import lexicon_of

WORDS = 1_000_000
TEXTS = {  # wordfreq's code, the sentence mark, and the language of the POS model
    "Devanagari": ("hi", "।", "hi"),
    "Romanised Hindi": ("hi", ".", "hi"),
    "Latin, Spanish": ("es", ".", "es"),
    "Latin, Turkish": ("tr", ".", "tr"),
    "Han": ("zh", "。", "zh"),
    "Arabic": ("ar", ".", "ar"),
    "Tamil": ("ta", ".", None),
    "Romanised Tamil": ("ta", ".", None),
    "Bengali": ("bn", "।", None),
    "Cyrillic": ("ru", ".", None),
}


def drawn(code, size, rng):
    shares = wordfreq.get_frequency_dict(code)
    weights = np.array(list(shares.values()))
    return np.array(list(shares), object)[rng.choice(len(shares), size, p=weights / weights.sum())]


def write_text(name, path):
    code, stop, _ = TEXTS[name]
    rng = np.random.default_rng(0)
    words = np.where(rng.random(WORDS) < 0.2, drawn("en", WORDS, rng), drawn(code, WORDS, rng))
    if name.startswith("Romanised"):
        words = np.array(lexicon_of(code).romaniser.to_latin("\n".join(words)).split("\n"), object)
    words[rng.random(WORDS) < 0.05] += ","
    with path.open("w", encoding="utf-8") as file:
        for sentence in np.split(words, np.flatnonzero(rng.random(WORDS) < 1 / 14)):
            line = " ".join(sentence)
            line = re.sub(r"(?<![a-z]) | (?![a-z])", "", line) if code == "zh" else line
            file.write(line[:1].upper() + line[1:] + stop + "\n")


def flmopt(*arguments):
    """The command's CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "flmopt", *arguments], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(folder, names):
    header("Text", "Tokens", "Distinct", "Tokens a second", "With a POS model")
    for name in names:
        text, tagged, language = folder / f"{name}.txt", folder / "tagged", TEXTS[name][2]
        if not text.exists():
            write_text(name, text)
        seconds = [flmopt("tag", text, "-o", tagged)]
        if language:
            if not (model := folder / f"{language}.json").exists():
                flmopt("tagger", "--languages", language, "-o", model)
            seconds.append(flmopt("tag", text, "-o", tagged, "--pos-model", model))
        tokens = tagged.read_text("utf-8").split()
        types = {token.partition(":")[0] for token in set(tokens)}
        rates = [f"{round(len(tokens) / x, -3):,.0f}" for x in seconds]
        row(name, f"{len(tokens):,}", f"{len(types):,}", *[*rates, ""][:2])


if __name__ == "__main__":  # a folder that keeps the texts, then some of their names
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(sys.argv[1] if sys.argv[1:] else scratch), sys.argv[2:] or TEXTS)
