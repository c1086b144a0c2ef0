"""Bits per character on All-CS: the winner with its spelling model, against subword n-grams.

The subword models are modified Kneser-Ney over SentencePiece units, and their kind, size and order
are chosen on dev. All models score the same untagged text, with no character skipped. Needs
`pip install sentencepiece`. Give a run's folder to use its models; otherwise it searches first.
"""

import io
import math
import sys
from itertools import product
from pathlib import Path

import sentencepiece
from common import ALL_CS, header, read, row

import flmopt

KINDS, ORDERS = ("unigram", "bpe"), (4, 6, 8, 10, 14)
SIZES = (0, 50, 150, 500, 1500, 4000, 9000)  # units that are longer than one character
MARKERS, BYTES = 3, 256


def subword_bits(kind, longer, train, *held_out):
    """For each order, the bits per character of each held-out text."""
    size = MARKERS + BYTES + len(set("".join(train))) + longer
    written = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(train),
        model_writer=written,
        model_type=kind,
        vocab_size=size,
        character_coverage=1.0,
        byte_fallback=True,  # so that a new character has a probability
        normalization_rule_name="identity",
        num_threads=1,
        minloglevel=2,
    )
    units = sentencepiece.SentencePieceProcessor(model_proto=written.getvalue())
    corpora = []
    for lines in (train, *held_out):
        pieces = units.encode(lines)
        assert units.decode(pieces) == lines
        corpora.append(flmopt.make_corpus([list(map(str, own)) for own in pieces], format="plain"))
    for order in ORDERS:
        model = flmopt.train(flmopt.ngram(order), corpora[0], list(map(str, range(MARKERS, size))))
        scores = [model.score(corpus) for corpus in corpora[1:]]
        assert not any(own.oovs for own in scores)
        pairs = zip(scores, held_out, strict=True)
        yield order, [-own.logprob * math.log2(10) / characters(lines) for own, lines in pairs]


def characters(lines):
    return sum(len(line) + 1 for line in lines)


def word_bits(model, *held_out):
    for lines in held_out:
        scores = model.score(flmopt.make_corpus(lines, format="plain"), open=True)
        assert scores.characters == characters(lines)
        yield scores.bits_per_character


if __name__ == "__main__":
    corpora = read(ALL_CS)
    train, *held_out = ([" ".join(words) for words in own.sentences()] for own in corpora)
    if sys.argv[1:]:
        specs = (flmopt.load(Path(sys.argv[1], f"{n}.npz")).spec for n in ("baseline", "model"))
        baseline, winner = (flmopt.train(spec, corpora[0]) for spec in specs)
    else:
        found = flmopt.search(*corpora[:2])
        baseline, winner = found.baseline, found.model
    subwords = {
        f"Kneser-Ney {order}-gram over the characters and {size:,} {kind} units": bits
        for kind, size in product(KINDS, SIZES)
        for order, bits in subword_bits(kind, size, train, *held_out)
    }
    for name, (dev, _) in subwords.items():
        print(f"{name}: {dev:.3f} on dev", file=sys.stderr)
    best = min(subwords, key=lambda name: subwords[name][0])
    header("Model", "Dev", "Test")
    for name, bits in (
        (best, subwords[best]),
        ("Kneser-Ney over words, with the spelling model", word_bits(baseline, *held_out)),
        ("The winner, with the spelling model", word_bits(winner, *held_out)),
    ):
        row(name, *(f"{own:.3f}" for own in bits))
