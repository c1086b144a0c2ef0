"""Time and peak memory of each command and API call, at each size, beside the peers that are there.

Every row is one or more whole processes. For an API call, the time is that of the call alone, and
the memory that of its process. Rows that take minutes need --slow, and no row starts after
--minutes. --only and --sizes choose a part. With --folder, the inputs and models are kept, and
--resume measures only the rows that the last run left out. workloads.py describes the inputs.
"""

import argparse
import functools
import importlib.util
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from common import ROOT, process, row

SPLIT = "--train train.txt --dev dev.txt --test test.txt"
FLM = "-factor-file five.flm -nonull"
CUTOFFS = "-gt3min 1 -gt4min 1 -gt5min 1"

# A later job may read what an earlier one wrote. `&&` adds the times of two processes.
COMMANDS = {
    "`--help`": "flmopt --help",
    "`fetch` of files that are there": "flmopt fetch all-cs",
    "`crawl`": "flmopt crawl SITE --delay 0 --max-pages 10000 -o new/pages.jsonl",
    "`clean`": "flmopt clean train.words -o new/text",
    "`split`": "flmopt split train.words -o new/split",
    "`tag`": "flmopt tag train.words -o new/text",
    "`tag`, building lists": "flmopt tag train.words -o new/text --lists new/lists",
    "`tagger`": "flmopt tagger test.txt -o pos.json",
    "`tag --pos-model`": "flmopt tag train.words -o new/text --pos-model pos.json",
    "`stats`": "flmopt stats train.txt",
    "`search`": f"flmopt search {SPLIT} -o search",
    "`search --space srilm`": f"flmopt search {SPLIT} --space srilm -o new/run",
    "`search --neural`": f"flmopt search {SPLIT} --neural -o new/run",
    "`search --extra-text`": f"flmopt search {SPLIT} --extra-text extra.words -o new/run",
    "`run`": "flmopt run train.words -o run",
    "`run`, compiling the kernels": "fresh run train.words -o new/run",
    "`ablate`": f"flmopt ablate {SPLIT} -o new/study",
    "`lstm`, one epoch of size 128": f"flmopt lstm {SPLIT} --size 128 --epochs 1 -o new/lstm",
    "`train` the winner": "flmopt train search/best.json train.txt -o new/model",
    "`train` a run, on text to clean and tag": "flmopt train run train.words -o new/model",
    "`ppl`": "flmopt ppl search/model.npz test.txt",
    "`ppl --open`": "flmopt ppl search/model.npz test.txt --open",
    "`ppl`, one sentence": "flmopt ppl search/model.npz one.words",
    "`ppl`, one sentence to clean and tag": "flmopt ppl run/model.npz one.words",
    "`interpolate` the winner and the baseline": "flmopt interpolate search/model.npz"
    " search/baseline.npz --dev dev.txt -o new/model",
    "`next`": "flmopt next search/model.npz the",
    "`sample`": "flmopt sample search/model.npz",
    "`draw`": "flmopt draw search/model.npz --text dev.txt -o new/graph.svg",
    "`rescore`": "flmopt rescore search/model.npz nbest.txt",
    "`export` the winner": "flmopt export search/model.npz --arpa new/arpa",
    "`syllabify`": "flmopt syllabify train.words",
    "`concepts`": "flmopt concepts CONCEPTS train.words",
    "`resample`": "flmopt resample train.words",
}
COMPARISONS = {
    "five-gram: `train`, `ppl`": "flmopt train five.json train.words -o five.npz"
    " && flmopt ppl five.npz test.words",
    "five-gram: SRILM": f"ngram-count -order 5 -kndiscount -interpolate {CUTOFFS}"
    " -text train.words -lm new/lm && ngram -order 5 -lm new/lm -ppl test.words",
    "five-gram: KenLM": "lmplz -o 5 -S 2G -T new --discount_fallback --text train.words"
    " --arpa new/lm && query -v summary new/lm < test.words",
    "five-gram: `nltk.lm`, scoring 3 sentences": "python -c NLTK",
    "ARPA five-gram: `export`": "flmopt export five.npz --arpa five.arpa",
    "ARPA five-gram: `ppl`": "flmopt ppl five.arpa test.words",
    "ARPA five-gram: SRILM": "ngram -order 5 -lm five.arpa -ppl test.words",
    "ARPA five-gram: KenLM": "query -v summary five.arpa < test.words",
    "ARPA five-gram: `kenlm` in Python": "python -c KENLM",
    "`.flm`: `fngram-count`, `fngram`": f"flmopt fngram-count {FLM} -text train.txt -lm"
    f" && flmopt fngram {FLM} -ppl test.txt",
    "`.flm`: SRILM": f"fngram-count {FLM} -text train.txt -lm -write-counts"
    f" && fngram {FLM} -ppl test.txt",
    "error rate: `wer`": "flmopt wer ref.trn hyp.trn --format trn",
    "error rate: sclite": "sctk sclite -s -r ref.trn trn -h hyp.trn trn -i spu_id -o rsum stdout",
}
NLTK = """
from nltk.lm import KneserNeyInterpolated, preprocessing
read = lambda name: [line.split() for line in open(name, encoding="utf-8")]
model = KneserNeyInterpolated(5)
model.fit(*preprocessing.padded_everygram_pipeline(5, read("train.words")))
texts = preprocessing.padded_everygram_pipeline(5, read("test.words")[:3])[0]
print([model.score(gram[-1], gram[:-1]) for text in texts for gram in text if len(gram) == 5])
"""
KENLM = """
import kenlm
model = kenlm.Model("five.arpa")
print(sum(map(model.score, open("test.words", encoding="utf-8"))))
"""
CONCEPTS = str(ROOT / "corpora/air-travel-concepts.txt")
PLACEHOLDERS = {"NLTK": NLTK, "KENLM": KENLM, "CONCEPTS": CONCEPTS}
PACKAGES = {"NLTK": "nltk", "KENLM": "kenlm", "lstm": "torch", "--neural": "torch"}

# Each call, after what it needs. `search`, `run`, `ablate`, `crawl_sites`, `resample`,
# `train_network` and `train_pos` are all that their commands do, so those rows stand for them.
TRAIN, MODEL = "train = read_corpus('train.txt')", "model = load('search/model.npz')"
TEST, RAW = "test = read_corpus('test.txt')", "raw = read_documents('train.words')"
STEPS = (
    f"{MODEL}; words = open('train.words', encoding='utf-8').read(99999).split()[:5000];"
    " state = model.advance(model.start(), 'the', open=True)[1]"
)
CALLS = {
    "`read_corpus`": ("", TRAIN),
    "`write_corpus`": (TRAIN, "write_corpus(train, 'new/text')"),
    "`make_corpus`": ("lines = list(open('train.txt', encoding='utf-8'))", "make_corpus(lines)"),
    "`read_documents`": ("", RAW),
    "`split_corpus`": (RAW, "split_corpus(raw)"),
    "`Tagger.tag_corpus`": (RAW, "Tagger().tag_corpus(raw.corpus)"),
    "`corpus_stats`": (TRAIN, "corpus_stats(train)"),
    "`train`, five-gram": (TRAIN, "flmopt.train(ngram(5), train)"),
    "`score_specs`, orders 1 to 5": (
        f"{TRAIN}; {TEST}",
        "score_specs(map(ngram, range(1, 6)), train, test)",
    ),
    "`retrain`": (TRAIN, "retrain('search', train)"),
    "`load`": ("", MODEL),
    "`Model.save`": (MODEL, "model.save('new/model')"),
    "`Model.score`": (f"{MODEL}; {TEST}", "model.score(test)"),
    "`Model.distribution`": (f"{MODEL}; model.distribution([])", "model.distribution(['the'])"),
    "`advance`, the first step": (MODEL, "model.advance(model.start(), 'the')"),
    "`advance`, 5,000 words": (STEPS, "for x in words: _, state = model.advance(state, x)"),
    "`advance_many`, 25 times 200 words": (
        f"{STEPS}; states = [state] * 200",
        "for i in range(25): _, states = model.advance_many(states, words[i::25])",
    ),
    "`SentenceScorer`, 250 times 20 words": (
        f"{STEPS}; scorer = SentenceScorer(model)",
        "for i in range(0, 5000, 20): scorer.score(' '.join(words[i : i + 20]))",
    ),
    "`draw`": (f"{MODEL}; {TEST}", "draw(model, test).svg"),
    "`paired_change`": (
        f"{MODEL}; {TEST}; scores = load('search/baseline.npz').score(test), model.score(test)",
        "paired_change(*scores)",
    ),
    "`write_arpa`, five-gram": ("model = load('five.npz')", "write_arpa(model, 'new/arpa')"),
    "`read_arpa`, five-gram": ("", "read_arpa('five.arpa')"),
    "`Concepts.tag`": (TRAIN, f"read_concepts({CONCEPTS!r}).tag(train)"),
    "`read_nbest`, `Rescorer`": (MODEL, "Rescorer(model, read_nbest('nbest.txt'))"),
    "`Syllabifier.tag`": (TRAIN, "Syllabifier().tag(train)"),
    "`read_paired`, `error_rate`": ("", "error_rate(*read_paired('ref.trn', 'hyp.trn', 'trn'))"),
}
CALLER = """
import re, sys, time, flmopt
setup, call = sys.argv[1:]
used = set(re.findall(r"\\w+", f"{setup} {call}")) & set(dir(flmopt))
names = {"flmopt": flmopt, **{name: getattr(flmopt, name) for name in used}}
if re.search("load|ngram|arpa|retrain", setup + call):  # numba starts up with its first kernel
    flmopt.train(flmopt.ngram(2), flmopt.make_corpus(["a b"]))
exec(setup, names)
start = time.perf_counter()
exec(call, names)
print(time.perf_counter() - start)
"""
FLMOPT = [sys.executable, "-m", "flmopt"]
PROGRAMS = {
    "flmopt": FLMOPT,
    "fresh": ["env", "NUMBA_CACHE_DIR=new/kernels", *FLMOPT],
    "python": [sys.executable],
}
TABLES = {"Command": COMMANDS, "Job": COMPARISONS, "Call": CALLS}
HUGE = "20-million"
SIZES = {"sample": "Sample", "all-cs": "All-CS", "tenfold": "Tenfold", HUGE: "20 million"}
# For each size, the rows that it never has, and those that need --slow.
NEVER = {
    "all-cs": "compiling",
    "tenfold": "compiling|nltk",
    HUGE: "^(?!five-gram: (`train`|SRILM|KenLM))",
}
SLOW = {
    "all-cs": "ablate|--neural|--extra-text",
    "tenfold": "ablate|lstm|`search --|`run`|to clean and tag|crawl|tagger|pos-model|resample"
    "|`export` the winner|Rescorer|retrain|`.flm`: SRILM|sclite",
    HUGE: "SRILM",
}


class Site(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    handler = functools.partial(Site, directory=folder / "site")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/0.html"
        server.shutdown()


def run_line(line, folder, site):
    """The seconds and the peak MB of a line of COMMANDS, or None if a peer cannot run it."""
    runs = []
    for part in line.split(" && "):
        part, _, source = part.partition(" < ")
        program, *words = shlex.split(part)
        if program not in PROGRAMS and not shutil.which(program):
            return None
        if not all(importlib.util.find_spec(PACKAGES[w]) for w in words if w in PACKAGES):
            return None
        words = [{"SITE": site, **PLACEHOLDERS}.get(word, word) for word in words]
        if words[-2:] in (["-o", "search"], ["-o", "run"]):
            shutil.rmtree(folder / words[-1], ignore_errors=True)
        try:
            words = [*PROGRAMS.get(program, [program]), *words]
            runs.append(process(words, folder, source, subprocess.DEVNULL))
        except ChildProcessError:
            if program in PROGRAMS:
                raise
            return None  # SRILM stops where a small text gives no discounts
    return sum(seconds for _, seconds, _ in runs), max(peak for _, _, peak in runs)


def measure(job, folder, site):
    shutil.rmtree(folder / "new", ignore_errors=True)
    (folder / "new").mkdir()
    if isinstance(job, str):
        return run_line(job, folder, site)
    output, _, peak = process([sys.executable, "-c", CALLER, *job], folder)
    return float(output), peak


def kernels():
    """How many kernels numba has on disk."""
    return len(list(Path(os.environ.get("NUMBA_CACHE_DIR", ROOT / "flmopt")).rglob("*.nbc")))


def cell(job, folder):
    """A job's seconds and MB. A job that had to compile kernels is measured again."""
    with serving(folder) as site:
        before, found = kernels(), measure(job, folder, site)
        return found if kernels() == before else measure(job, folder, site)


def inputs(size, folder):
    from workloads import prepare

    if not (folder / "five.json").exists():
        prepare(size, folder)


def chosen(size, options):
    """The key and the job of each of a size's cells."""
    left_out = [NEVER.get(size), None if options.slow else SLOW.get(size)]
    for title, jobs in TABLES.items():
        for name, job in jobs.items():
            if re.search(options.only, name) and not any(
                x and re.search(x, name) for x in left_out
            ):
                yield f"{title} {name} {size}", job


def measure_all(root, options):
    """The cells by their keys. A row that fails is reported, and the others still run."""
    record, stop = root / "times.json", time.monotonic() + 60 * options.minutes
    cells = json.loads(record.read_text()) if options.resume and record.exists() else {}
    for size in sorted(options.sizes, key="tenfold".__eq__):  # the longest is last
        for key, job in chosen(size, options):
            if cells.get(key):
                continue
            if time.monotonic() > stop:
                print(f"{key}: out of time. --resume measures it.", file=sys.stderr)
                continue
            try:
                cells[key] = cell(job, root / size)
            except ChildProcessError as error:
                cells[key] = None
                print(f"{key}: failed. {error}", file=sys.stderr)
            print(f"{key}: {shown(cells[key])}", file=sys.stderr)
            record.write_text(json.dumps(cells))
    return cells


def shown(found):
    if not found:
        return ""
    seconds, megabytes = found
    return f"{seconds:{'.0f' if seconds >= 9.95 else '#.2g'}} s, {megabytes:,.0f} MB"


def header(first, *names):
    print()
    row(first, *names)
    print("|---|" + "--:|" * len(names))


def table(title, sizes, cells):
    """Growth is tenfold over All-CS, in time and then in memory."""
    sizes = [size for size in sizes if size != HUGE or title == "Job"]
    header(title, *map(SIZES.get, sizes), "Growth")
    for name in TABLES[title]:
        found = {size: cells.get(f"{title} {name} {size}") for size in sizes}
        small, large = found.get("all-cs"), found.get("tenfold")
        growth = small and large and f"{large[0] / small[0]:.1f}, {large[1] / small[1]:.1f}"
        if any(found.values()):
            row(name, *map(shown, found.values()), growth or "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the rows' names")
    parser.add_argument("--sizes", nargs="+", default=list(SIZES), choices=SIZES)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--minutes", type=float, default=float("inf"))
    parser.add_argument("--slow", action="store_true")
    parser.add_argument("--resume", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.folder or Path(scratch)).resolve()
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
            list(pool.map(inputs, options.sizes, [root / size for size in options.sizes]))
        cells = measure_all(root, options)
        header("Size", "Training words", "Distinct", "Test words", "Text")
        for size in options.sizes:
            row(SIZES[size], *(root / size / "size.txt").read_text().strip().split("\t"))
        for title in TABLES:
            table(title, options.sizes, cells)


if __name__ == "__main__":
    main()
