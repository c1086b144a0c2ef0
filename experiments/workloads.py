"""The files that everything.py times flmopt on, at each size."""

import html
import random
import shutil

from common import ALL_CS, DATA, ROOT, SPLITS, read
from growth import grown

import flmopt
from flmopt.evaluation.transcripts import format_transcripts

SIZES = {"sample": None, "all-cs": 1, "tenfold": 10, "20-million": 93}
SENTENCES_A_PAGE, GUESSES = 30, 10


def corpora(size):
    if size == "sample":
        parts = flmopt.split_corpus(flmopt.read_documents(ROOT / "corpora/tech-blog-sample.txt"))
        tagger = flmopt.Tagger.fit(parts.train.corpus.sentences())
        return [tagger.tag_corpus(parts.parts[name].corpus, str.lower) for name in SPLITS]
    train, *held_out = read(ALL_CS)
    if (times := SIZES[size]) == 1:
        return train, *held_out
    return grown(train, times), *(grown(text, 10, coin=False) for text in held_out)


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
    train, _, test = texts = corpora(size)
    for name, text in zip(SPLITS, texts, strict=True):
        save(folder / f"{name}.words", map(" ".join, text.sentences()))
        if size != "20-million":
            flmopt.write_corpus(text, folder / f"{name}.txt")
    save(folder / "one.words", [" ".join(next(test.sentences()))])
    flmopt.write_spec(flmopt.ngram(5), folder / "five.json")
    shutil.copy(DATA.parent / "srilm/timing/fivegram.flm", folder)
    shutil.copy(ROOT / "corpora/air-travel-concepts.txt", folder / "concepts.txt")
    if size != "20-million":
        write_speech(folder, train, test)
        write_site(folder / "site", train)
