"""The files that everything.py times flmopt on, at each size.

The two large sizes are real text if FLMOPT_WIKIPEDIA lists an English and a Spanish file, with a
colon between them. Each has a paragraph on each line, and at least 11 million words. Otherwise
they are grown from All-CS.
"""

import html
import os
import random
from pathlib import Path

import numpy as np
from common import ALL_CS, ROOT, SPLITS, read
from growth import grown

import flmopt
from flmopt.evaluation.transcripts import format_transcripts

HUGE = "20-million"
TIMES = {"all-cs": 1, "tenfold": 10, HUGE: 93}  # the training text, beside that of All-CS
HELD_OUT_TIMES = 10
SOURCES = {"sample": "Model-written", "all-cs": "All-CS"}
SENTENCES_A_PAGE, GUESSES = 30, 10
FIVE_GRAM = """1
W : 4 W(-1) W(-2) W(-3) W(-4) five.count five.lm 5
W1,W2,W3,W4 W4 kndiscount gtmin 1 interpolate
W1,W2,W3 W3 kndiscount gtmin 1 interpolate
W1,W2 W2 kndiscount gtmin 1 interpolate
W1 W1 kndiscount gtmin 1 interpolate
0 0 kndiscount gtmin 1 interpolate
"""


def corpora(size, folder):
    """The training, dev and test text."""
    if size == "sample":
        parts = flmopt.split_corpus(flmopt.read_documents(ROOT / "corpora/tech-blog-sample.txt"))
        return tagged([parts.parts[name].corpus for name in SPLITS])
    train, dev, test = read(ALL_CS)
    if (times := TIMES[size]) == 1:
        return train, dev, test
    if "FLMOPT_WIKIPEDIA" not in os.environ:
        return grown(train, times), *(grown(x, HELD_OUT_TIMES, coin=False) for x in (dev, test))
    words = [test.words * HELD_OUT_TIMES, dev.words * HELD_OUT_TIMES, train.words * times]
    texts = wikipedia(words, folder / "wikipedia.txt")[::-1]
    return [text.mapped("W", str.lower) for text in texts] if size == HUGE else tagged(texts)


def tagged(texts):
    tagger = flmopt.Tagger.fit(texts[0])
    return [tagger.tag_corpus(text, str.lower) for text in texts]


def wikipedia(sizes, scratch):
    """Clean texts of these numbers of words, one after another. The languages take turns."""
    save(scratch, paragraphs(1.05 * sum(sizes)))  # cleaning drops some words
    text = flmopt.read_documents(scratch).corpus
    scratch.unlink()
    if text.words < sum(sizes):
        raise SystemExit(f"FLMOPT_WIKIPEDIA gives {text.words:,} words. Give {sum(sizes):,}.")
    parts = np.searchsorted(np.cumsum(sizes), np.cumsum(text.lengths))
    text = flmopt.Corpus(text.columns, text.lengths)
    return [text.select(parts == part, "Wikipedia") for part in range(len(sizes))]


def paragraphs(words):
    english, spanish = map(Path, os.environ["FLMOPT_WIKIPEDIA"].split(":"))
    with english.open(encoding="utf-8") as first, spanish.open(encoding="utf-8") as second:
        for pair in zip(first, second, strict=False):
            yield from pair
            if (words := words - sum(line.count(" ") + 1 for line in pair)) < 0:
                return


def misheard(sentence, words, rng):
    """Substitute 12% of the words, delete 4%, and insert one after 4%."""
    for word in sentence:
        chance = rng.random()
        if chance > 0.04:
            yield rng.choice(words) if chance < 0.16 else word
        if rng.random() < 0.04:
            yield rng.choice(words)


def save(path, lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(line.rstrip("\n") + "\n" for line in lines)


def write_speech(folder, train, test):
    """Transcripts of the training text, and ten guesses for each test sentence."""
    rng, words = random.Random(0), [word for line in test.sentences() for word in line]
    said = {f"s_{n:06}": line for n, line in enumerate(train.sentences())}
    heard = {key: list(misheard(line, words, rng)) for key, line in said.items()}
    save(folder / "ref.trn", format_transcripts(said, "trn"))
    save(folder / "hyp.trn", format_transcripts(heard, "trn"))
    guesses = {
        f"u{n}-{rank + 1}": list(misheard(line, words, rng))
        for n, line in enumerate(test.sentences())
        for rank in range(GUESSES)
    }
    save(folder / "nbest.txt", format_transcripts(guesses, "kaldi"))


def write_site(folder, train):
    """The training text as a blog. Page n links to pages 8n + 1 to 8n + 8."""
    lines = [html.escape(" ".join(words)) + "।" for words in train.sentences()]
    pages = [lines[i : i + SENTENCES_A_PAGE] for i in range(0, len(lines), SENTENCES_A_PAGE)]
    for n, page in enumerate(pages):
        text = "".join(f"<p>{' '.join(page[i : i + 5])}</p>" for i in range(0, len(page), 5))
        later = range(8 * n + 1, min(8 * n + 9, len(pages)))
        menu = "".join(f'<a href="{other}.html">{other}</a>' for other in later)
        body = f"<body><article>{text}</article><nav>{menu}</nav></body>"
        save(folder / f"{n}.html", [f'<html><head><meta charset="utf-8"></head>{body}</html>'])


def prepare(size, folder):
    """`five.json` is written last, so it marks a folder that is complete."""
    train, _, test = texts = corpora(size, folder)
    for name, text in zip(SPLITS, texts, strict=True):
        save(folder / f"{name}.words", map(" ".join, text.sentences()))
        if size != HUGE:
            flmopt.write_corpus(text, folder / f"{name}.txt")
    if size != HUGE:
        save(folder / "one.words", [" ".join(next(test.sentences()))])
        save(folder / "five.flm", [FIVE_GRAM])
        save(folder / "extra.words", map(" ".join, grown(train, 1).sentences()))
        write_speech(folder, train, test)
        write_site(folder / "site", train)
    distinct = len(train.columns["W"].values)
    source = "Wikipedia" if train.name == "Wikipedia" else SOURCES.get(size, "Grown from All-CS")
    save(folder / "size.txt", [f"{train.words:,}\t{distinct:,}\t{test.words:,}\t{source}"])
    flmopt.write_spec(flmopt.ngram(5), folder / "five.json")
