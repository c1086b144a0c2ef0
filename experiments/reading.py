"""Each reader beside plain text, on the same sentences and on ten times as many.

    python experiments/reading.py [WORDS]

Times are the least CPU time of a few runs of `read_corpus`. Memory is its traced peak.
"""

import bz2
import json
import lzma
import sys
import tempfile
import time
import tracemalloc
import zipfile
from itertools import cycle, islice
from pathlib import Path

from common import DATA

import flmopt

SENTENCES_A_FILE = 1000


def each(template):
    return lambda lines: "".join(template.format(n=n, line=x) for n, x in enumerate(lines, 1))


def tagged(separator, between, end):
    def token(word):
        return word + separator + ("en" if len(word) % 2 else "hi")

    return lambda lines: "".join(between.join(map(token, x.split())) + end for x in lines)


PLAIN = each("{line}\n")
CUES = each("{n}\n00:00:01.000 --> 00:00:03.500\n{line}\n\n")
TEXTS = {
    "plain.txt": PLAIN,
    "conll.txt": tagged("\t", "\n", "\n\n"),
    "inline.txt": tagged("/", " ", "\n"),
    "kaldi.txt": each("spk1_{n:07} {line}\n"),
    "a.trn": each("{line} (spk1_{n:07})\n"),
    "a.jsonl": lambda lines: "".join(json.dumps({"text": x}) + "\n" for x in lines),
    "a.json": lambda lines: json.dumps([{"text": x} for x in lines], indent=1),
    "a.srt": CUES,
    "a.vtt": lambda lines: "WEBVTT\n\n" + CUES(lines),
    "a.cha": lambda lines: "@Begin\n" + each("*AAA:\t{line} . \x15{n}_{n}\x15\n")(lines),
    "whatsapp.txt": each("12/03/24, 9:15 pm - Ana: {line}\n"),
}


def write_all(lines, folder):
    for name, text in TEXTS.items():
        (folder / name).write_text(text(lines))
    plain = PLAIN(lines).encode()
    (folder / "a.bz2").write_bytes(bz2.compress(plain))
    (folder / "a.xz").write_bytes(lzma.compress(plain, preset=0))
    with zipfile.ZipFile(folder / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.txt", plain)
    (folder / "folder").mkdir()
    for start in range(0, len(lines), SENTENCES_A_FILE):
        part = lines[start : start + SENTENCES_A_FILE]
        (folder / f"folder/{start}.txt").write_text(PLAIN(part))
    return [folder / name for name in (*TEXTS, "a.bz2", "a.xz", "a.zip", "folder")]


def measure(path, words):
    seconds = []
    for _ in range(3):
        start = time.process_time()
        corpus = flmopt.read_corpus(path)
        seconds.append(time.process_time() - start)
    assert corpus.words == words, path
    tracemalloc.start()
    flmopt.read_corpus(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak / 1e6


def main(words=100_000):
    source = flmopt.read_corpus(DATA / "librispeech/transcripts.text.gz")
    count, results = words * len(source) // source.words, {}
    for scale in (1, 10):
        lines = list(islice(cycle(map(" ".join, source.sentences())), scale * count))
        with tempfile.TemporaryDirectory() as folder:
            for path in write_all(lines, Path(folder)):
                figures = measure(path, sum(line.count(" ") + 1 for line in lines))
                results.setdefault(path.name, []).extend(figures)
    print("| File | Small | Tenfold | Growth of time, memory | Speed beside plain text |")
    print("|---|--:|--:|--:|--:|")
    for name, (seconds, peak, tenfold, tenfold_peak) in results.items():
        runs = (seconds, peak), (tenfold, tenfold_peak)
        sizes = " | ".join(f"{s * 1e3:.0f} ms, {megabytes:.0f} MB" for s, megabytes in runs)
        growth = f"{tenfold / seconds:.1f}, {tenfold_peak / peak:.1f}"
        print(f"| `{name}` | {sizes} | {growth} | {results['plain.txt'][2] / tenfold:.2f} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
