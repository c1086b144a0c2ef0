"""Accuracy of the POS taggers on Hindi and English. languages.py measures the other languages.

The first 200 sentences of Hindi PUD were used to develop the rules, so the figures for the built-in
tagger leave them out.
"""

from common import DATA, header, row

import flmopt
from flmopt.factors.tagger import Tagger, train_pos

PUD = DATA / "ud-hindi-pud/hi_pud-ud-test.conllu"
DEVELOPMENT = 200


def labelled(path, factor):
    corpus = flmopt.read_corpus(path)
    return list(zip(corpus.sentences(), corpus.sentences(factor), strict=True))


def hits(tagger, sentences):
    """Whether each token's tag is right."""
    return [
        tags[0] == label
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
    pud = labelled(PUD, "P")
    report("Built-in POS, Hindi PUD", hits(Tagger(), pud[DEVELOPMENT:]))
    report("the same without punctuation", hits(Tagger(), without_punctuation(pud[DEVELOPMENT:])))
    english = labelled(DATA / "ud-english-ewt/en_ewt-ud-test.conllu", "P")
    report("Built-in POS, English EWT test", hits(Tagger(), english))
    for start in (400, 900):
        tagger, held_out = trained(pud[:start] + pud[start + 100 :]), pud[start : start + 100]
        report(f"Trained POS, Hindi PUD {start + 1} to {start + 100}", hits(tagger, held_out))
        report("the same without punctuation", hits(tagger, without_punctuation(held_out)))


if __name__ == "__main__":
    accuracy()
