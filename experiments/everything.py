"""Time and peak memory of each command and API call, at each size, beside the peers that are there.

Every row is one or more whole processes. For an API call, the time is that of the call alone, and
the memory that of its process. All of it takes about an hour. --only and --sizes choose a part.
With --folder, the inputs and models are kept for the next time.
"""

import argparse
import functools
import importlib.util
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from common import header, process, row

SPLIT = "--train train.txt --dev dev.txt --test test.txt"
FLM = "-factor-file fivegram.flm -nonull"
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
    "`run`": "flmopt run train.words -o run",
    "`run`, compiling the kernels": "fresh run train.words -o new/run",
    "`ablate`": f"flmopt ablate {SPLIT} -o new/study",
    "`lstm`, one epoch of size 128": f"flmopt lstm {SPLIT} --size 128 --epochs 1 -o new/lstm",
    "`train` the winner": "flmopt train search/best.json train.txt -o new/model",
    "`ppl`": "flmopt ppl search/model.npz test.txt",
    "`ppl`, one sentence": "flmopt ppl search/model.npz one.words",
    "`ppl`, one sentence to clean and tag": "flmopt ppl run/model.npz one.words",
    "`next`": "flmopt next search/model.npz यह",
    "`sample`": "flmopt sample search/model.npz",
    "`draw`": "flmopt draw search/model.npz --text dev.txt -o new/graph.svg",
    "`rescore`": "flmopt rescore search/model.npz nbest.txt",
    "`export` the winner": "flmopt export search/model.npz --arpa new/arpa",
    "`syllabify`": "flmopt syllabify train.words",
    "`concepts`": "flmopt concepts concepts.txt train.words",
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

# Each call, after what it needs. `search`, `run`, `ablate`, `crawl_sites`, `resample`,
# `train_network` and `train_pos` are all that their commands do, so those rows stand for them.
TRAIN, MODEL = "train = read_corpus('train.txt')", "model = load('search/model.npz')"
TEST, RAW = "test = read_corpus('test.txt')", "raw = read_documents('train.words')"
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
    "`load`": ("", MODEL),
    "`Model.save`": (MODEL, "model.save('new/model')"),
    "`Model.score`": (f"{MODEL}; {TEST}", "model.score(test)"),
    "`Model.distribution`": (f"{MODEL}; model.distribution([])", "model.distribution(['यह'])"),
    "`draw`": (f"{MODEL}; {TEST}", "draw(model, test).svg"),
    "`paired_change`": (
        f"{MODEL}; {TEST}; scores = load('five.npz').score(test), model.score(test)",
        "paired_change(*scores)",
    ),
    "`write_arpa`, five-gram": ("model = load('five.npz')", "write_arpa(model, 'new/arpa')"),
    "`read_arpa`, five-gram": ("", "read_arpa('five.arpa')"),
    "`Concepts.tag`": (TRAIN, "read_concepts('concepts.txt').tag(train)"),
    "`read_nbest`, `Rescorer`": (MODEL, "Rescorer(model, read_nbest('nbest.txt'))"),
    "`Syllabifier.tag`": (TRAIN, "Syllabifier().tag(train)"),
    "`read_paired`, `error_rate`": ("", "error_rate(*read_paired('ref.trn', 'hyp.trn', 'trn'))"),
}
CALLER = """
import re, sys, time, flmopt
setup, call = sys.argv[1:]
used = set(re.findall(r"\\w+", f"{setup} {call}")) & set(dir(flmopt))
names = {"flmopt": flmopt, **{name: getattr(flmopt, name) for name in used}}
if re.search("load|ngram|arpa", setup + call):  # numba starts up with its first kernel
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
HUGE = "20-million"
SKIPPED = {
    "all-cs": r".*compiling",
    "tenfold": r".*(compiling|nltk)",
    HUGE: r"(?!five-gram: (`train`|SRILM|KenLM))",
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
        program, *words = ({"SITE": site, "NLTK": NLTK}.get(w, w) for w in shlex.split(part))
        if program not in PROGRAMS and not shutil.which(program):
            return None
        if program == "python" and not importlib.util.find_spec("nltk"):
            return None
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


def inputs(size, root):
    from workloads import prepare

    if not (root / size / "concepts.txt").exists():
        prepare(size, root / size)
    return root / size


def table(title, jobs, folders):
    print()
    header(title, *(f"{size} ({unit})" for size in folders for unit in ("s", "MB")), "Growth")
    for name, job in jobs.items():
        found = {}
        for size, folder in folders.items():
            with serving(folder) as site:
                skipped = size in SKIPPED and re.match(SKIPPED[size], name)
                if size == "sample":  # this first try compiles what the job needs
                    measure(job, folder, site)
                found[size] = None if skipped else measure(job, folder, site)
        cells = [(f"{x[0]:.3g}", f"{x[1]:,.0f}") if x else ("", "") for x in found.values()]
        small, large = found.get("all-cs"), found.get("tenfold")
        growth = small and large and f"{large[0] / small[0]:.1f}, {large[1] / small[1]:.1f}"
        row(name, *(cell for pair in cells for cell in pair), growth or "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the rows' names")
    parser.add_argument("--sizes", nargs="+", default=["sample", "all-cs", "tenfold", HUGE])
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = (options.folder or Path(scratch)).resolve()
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
            folders = {size: pool.submit(inputs, size, root).result() for size in options.sizes}
        small = {size: folder for size, folder in folders.items() if size != HUGE}
        for title, jobs in (("Command", COMMANDS), ("Job", COMPARISONS), ("Call", CALLS)):
            if chosen := {name: job for name, job in jobs.items() if re.search(options.only, name)}:
                table(title, chosen, folders if jobs is COMPARISONS else small)


if __name__ == "__main__":
    main()
