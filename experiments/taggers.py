"""Accuracy and speed of the taggers.

The first 200 sentences of Hindi PUD and the first tenth of HingLID were used to develop the rules,
so the figures for the built-in taggers leave them out.
"""

import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from common import DATA, header, row, timed

import flmopt
from flmopt.factors.lists import Language, Lists
from flmopt.factors.tagger import Tagger, train_pos

PUD = DATA / "ud-hindi-pud/hi_pud-ud-test.conllu"
DEVELOPMENT = 200


def labelled(path, factor):
    corpus = flmopt.read_corpus(path)
    return list(zip(corpus.sentences(), corpus.sentences(factor), strict=True))


def hinglid():
    text = (DATA / "hinglid/validation.txt").read_text("utf-8")
    blocks = ([line.split() for line in block.splitlines()] for block in text.split("\n\n"))
    labels = {"HI": "Hnd", "EN": "Eng"}
    return [([w for w, _ in rows], [labels[x] for _, x in rows]) for rows in blocks if rows]


def hits(tagger, sentences, place=0):
    """Whether each token's tag is right. `place` is 0 for P and 1 for L."""
    return [
        tags[place] == label
        for words, labels in sentences
        for tags, label in zip(tagger.tag(words), labels, strict=True)
    ]


def report(name, right):
    row(name, f"{len(right):,}", f"{sum(right) / len(right):.1%}")


def trained(sentences):
    tokens = ([{"W": w, "P": p} for w, p in zip(*pair, strict=True)] for pair in sentences)
    return Tagger(pos_model=train_pos([flmopt.make_corpus(tokens)]))


def without_punctuation(sentences):
    kept = ([(w, p) for w, p in zip(*pair, strict=True) if p != "PUNCT"] for pair in sentences)
    return [list(zip(*pairs, strict=True)) for pairs in kept]


def accuracy():
    header("Tagger and text", "Tokens", "Right")
    pud, tweets = labelled(PUD, "P"), hinglid()
    report("Built-in POS, Hindi PUD", hits(Tagger(), pud[DEVELOPMENT:]))
    report("the same without punctuation", hits(Tagger(), without_punctuation(pud[DEVELOPMENT:])))
    english = labelled(DATA / "ud-english-ewt/en_ewt-ud-test.conllu", "P")
    report("Built-in POS, English EWT test", hits(Tagger(), english))
    for start in (400, 900):
        tagger, held_out = trained(pud[:start] + pud[start + 100 :]), pud[start : start + 100]
        report(f"Trained POS, Hindi PUD {start + 1} to {start + 100}", hits(tagger, held_out))
        report("the same without punctuation", hits(tagger, without_punctuation(held_out)))
    report("LID, HingLID", hits(Tagger(), tweets[len(tweets) // 10 :], 1))
    pair = Lists(Language("TR", "tr"), Language("DE", "de", capitals=False))
    speech = labelled(DATA / "sagt/qtd_sagt-ud-test.conllu", "L")
    speech = [(words, [x.replace("OTHER", "unk") for x in labels]) for words, labels in speech]
    report("LID, Turkish-German SAGT test", hits(Tagger(pair), speech, 1))


def whole_process(name, text, folder, *options):
    output = folder / "tagged.txt"
    words = [sys.executable, "-m", "flmopt", "tag", text, "-o", output, *options]
    # A fresh parent, as a child's peak memory starts from that of the process that made it.
    measure = "import os, sys; print(*os.wait4(os.spawnv(1, sys.argv[1], sys.argv[1:]), 0)[2][:3])"
    done = subprocess.run([sys.executable, "-c", measure, *words], capture_output=True, check=True)
    user, system, kilobytes = map(float, done.stdout.split())
    seconds, peak = user + system, kilobytes * 1024 / 1e6
    with output.open("rb") as file:
        tokens = sum(len(line.split()) for line in file)
    output.unlink()
    row(name, f"{tokens:,}", f"{seconds:.1f}", f"{tokens / seconds:,.0f}", f"{peak:.0f}")


def varied(path, times):
    """All-CS again and again, with one word in twenty changed into a new one."""
    lines = (DATA / "all-cs/en.train").read_text("utf-8").splitlines()
    draw = random.Random(0)
    with path.open("w", encoding="utf-8") as file:
        for line in lines * times:
            words = line.split()
            for place, word in enumerate(words):
                if draw.random() < 0.05:
                    words[place] += "".join(draw.choices(word, k=4))
            file.write(" ".join(words) + "\n")
    return path


def speed(folder):
    header("Text", "Tokens", "CPU seconds", "Tokens a second", "Peak MB")
    train = DATA / "all-cs/en.train"
    (tweets := folder / "tweets.txt").write_text("\n".join(" ".join(w) for w, _ in hinglid()))
    (folder / "ten.txt").write_text(train.read_text("utf-8") * 10, "utf-8")
    whole_process("All-CS train", train, folder)
    whole_process("the same, building lists", train, folder, "--lists", folder / "lists")
    whole_process("ten times over", folder / "ten.txt", folder)
    for times in (10, 30):
        whole_process(f"{times} times, 5% new words", varied(folder / "new.txt", times), folder)
    whole_process("HingLID", tweets, folder)
    train_pos([flmopt.read_corpus(PUD)]).save(folder / "pos.json")
    whole_process("All-CS train, trained POS", train, folder, "--pos-model", folder / "pos.json")
    print(f"\nLoad average: {os.getloadavg()[0]:.1f}\n")


def tagger_alone():
    """The first pass also loads the lists, and meets every word anew."""
    corpus, tagger = flmopt.read_corpus(DATA / "all-cs/en.train"), flmopt.Tagger()
    for name in ("first", "second"):
        seconds = timed(tagger.tag_corpus, corpus)[1]
        print(f"Tagger.tag_corpus, {name} pass: {corpus.words / seconds:,.0f} tokens a second")


if __name__ == "__main__":
    with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
        pool.submit(tagger_alone).result()
    with tempfile.TemporaryDirectory() as scratch:
        speed(Path(scratch))
    accuracy()
