"""Word and syllable perplexities over twenty 90/10 splits of ATIS, and how words were split."""

import tempfile
from collections import Counter
from pathlib import Path

from common import DATA, SPLITS, command, header, read, row

from flmopt.factors.syllables import Syllabifier

if __name__ == "__main__":
    parts = read(DATA / f"atis/en_atis-ud-{split}.conllu" for split in SPLITS)
    sentences = [sentence for part in parts for sentence in part.sentences()]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "atis.txt")
        path.write_text("".join(" ".join(words) + "\n" for words in sentences), "utf-8")
        command("resample", path, "--splits=2")  # compiles the kernels on a first run
        result, seconds, megabytes = command("resample", path)

    figures = ("mean", "median", "deviation")
    header("Unit", "Order", *(f"{name}, per {x}" for x in ("unit", "word") for name in figures))
    for model in result["models"]:
        cells = (f"{model[x][name]:,.2f}" for x in ("per_unit", "per_word") for name in figures)
        row(model["unit"], model["order"] or "flat", *cells)
    print({model["unit"]: f"{model['oov_rate']:.2f}% OOV" for model in result["models"]})
    print(f"The whole process took {seconds:.1f} s and {megabytes:.0f} MB.\n")

    syllabifier, counts = Syllabifier(), Counter(word for words in sentences for word in words)
    header("Source", "Words", "Types")
    for source, words in syllabifier.sources(counts).items():
        row(source, f"{words.total():,}", len(words))
    syllables = Counter(syllabifier.split(counts.elements()))
    print(f"{len(sentences):,} sentences; {counts.total():,} words of {len(counts):,} types;")
    print(f"{syllables.total():,} syllables of {len(syllables):,} types.")
