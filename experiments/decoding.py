"""The speed of steps, and CTC beam searches with All-CS's winner against the same with KenLM.

Give the folder of a search on All-CS, then any of `steps`, `pyctcdecode` and `flashlight`. Each
model file among them is taken for one of Bangor, and gets a row for its steps in a long document.
The emissions are synthetic: no audio is involved. Weights are chosen on dev sentences, and errors
and CPU times are those of test sentences.
"""

import sys
import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import kenlm
import numpy as np
import pyctcdecode
from common import ALL_CS, BANGOR, header, row
from flashlight.lib.text import decoder as flashlight
from flashlight.lib.text.decoder.kenlm import KenLM
from flashlight.lib.text.dictionary import Dictionary
from kaldialign import edit_distance
from scipy.special import log_softmax

import flmopt
from flmopt.decoding.flashlight import FlashlightLM

TUNING, TESTING = 12, 80  # sentences
DOCUMENT = 1500  # sentences of Bangor
BLANK, SPACE = 0, 1


def cpu(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def step_times(name, model, sentences):
    """The first pass also reads each word for the first time, and is the one that counts."""
    states, words = [], []

    def walk():
        state = model.start()
        for sentence in sentences:
            for word in (*sentence, "</s>"):
                states.append(state), words.append(word)
                state = model.advance(state, word)[1]

    def in_batches():
        for i in range(0, len(words), 200):
            model.advance_many(states[i : i + 200], words[i : i + 200])

    def first_steps():
        model.distribution()
        model.advance(model.start(), "</s>")
        model.advance_many([model.start()] * 2, ["</s>"] * 2)

    prepare = cpu(first_steps)[1]  # and the loading of kernels
    single, batched = cpu(walk)[1], cpu(in_batches)[1]
    spread = cpu(lambda: [model.distribution(state).sum() for state in states[-100:]])[1]
    corpus = flmopt.make_corpus(sentences)
    if model.reads_documents:
        corpus = replace(corpus, documents=np.zeros(len(corpus), np.int32))
    bulk = min(cpu(model.score, corpus)[1] for _ in range(2))
    each = (f"{seconds / len(words) * 1e6:.1f} µs" for seconds in (single, batched, bulk))
    row(name, f"{prepare:.2f} s", *each, f"{spread * 10:.1f} ms")


def emissions(sentence, labels, rng):
    """A letter has a frame, then two of blank. It has three weak rivals, and some a strong one."""
    text = [labels.index(letter) for letter in " ".join(sentence) + " "]
    logits = rng.normal(-14, 1.5, (3 * len(text), len(labels)))
    logits[:, BLANK] = 0
    for frame, letter in zip(logits[::3], text, strict=True):
        frame[BLANK], rivals = rng.normal(-5, 2), rng.choice(text, 4)
        frame[rivals[:3]] = rng.normal(-5, 1.5, 3)
        if rng.random() < 0.15:
            frame[rivals[3]] = rng.normal(0, 1.5)
        frame[letter] = 0
    return log_softmax(logits, axis=1).astype(np.float32)


def with_pyctcdecode(decoder, beam):
    def decoding(weight, bonus, unknown):
        decoder.reset_params(alpha=weight, beta=bonus, unk_score_offset=unknown)
        return lambda scores: decoder.decode(scores, beam_width=beam).split()

    return decoding


def with_flashlight(lm, words, labels):
    """The settings are torchaudio's defaults."""
    trie, start = flashlight.Trie(len(labels), SPACE), lm.start(False)
    for number, word in enumerate(words[:-1]):
        trie.insert([*map(labels.index, word), SPACE], number, lm.score(start, number)[1])
    trie.smear(flashlight.SmearingMode.MAX)

    def decoding(weight, bonus):
        rest = -np.inf, 0, False, flashlight.CriterionType.CTC
        options = flashlight.LexiconDecoderOptions(50, len(labels), 50, weight, bonus, *rest)
        search = flashlight.LexiconDecoder(
            options, trie, lm, SPACE, BLANK, len(words) - 1, [], False
        )
        return lambda scores: [
            words[i] for i in search.decode(scores.ctypes.data, *scores.shape)[0].words if i >= 0
        ]

    return decoding


def errors(decode, utterances):
    return np.array([edit_distance(said, decode(scores))["total"] for said, scores in utterances])


def compare(name, decodings, grids, dev, test):
    """The two take turns on each test sentence, so that a busy machine slows both alike."""
    chosen = [
        min(grid, key=lambda weights: errors(decoding(*weights), dev).sum())
        for decoding, grid in zip(decodings, grids, strict=True)
    ]
    decoders = [decoding(*best) for decoding, best in zip(decodings, chosen, strict=True)]
    turns = [[cpu(errors, decode, [utterance]) for decode in decoders] for utterance in test]
    found = [
        (np.concatenate([wrong for wrong, _ in own]), sum(seconds for _, seconds in own), best)
        for own, best in zip(zip(*turns, strict=True), chosen, strict=True)
    ]
    words, gain = sum(len(said) for said, _ in test), found[1][0] - found[0][0]
    cells = [f"{100 * own.sum() / words:.1f}% in {s:.2f} s {best}" for own, s, best in found]
    margin = 1.96 * gain.std(ddof=1) * len(gain) ** 0.5
    change = f"{100 * gain.sum() / words:+.1f} ± {100 * margin / words:.1f}"
    row(name, *cells, change, f"{found[1][1] / found[0][1]:.1f}")


def searches(libraries, winner, arpa, dev, test):
    """`winner` is a file. Each row opens it again, so that it remembers no test word."""
    words = [*flmopt.load(winner).vocabulary[1:], "<unk>"]
    dev, test = (text[:: len(text) // n][:n] for text, n in ((dev, TUNING), (test, TESTING)))
    letters = set("".join(word for sentence in (words[:-1], *dev, *test) for word in sentence))
    labels, rng = ["", " ", *sorted(letters)], np.random.default_rng(0)
    dev, test = ([(said, emissions(said, labels, rng)) for said in text] for text in (dev, test))
    header("Decoder", "KenLM", "Winner", "Change in errors", "Ratio of times")
    if "pyctcdecode" in libraries:
        grids = [list(product((0.3, 0.6), (2.0, 4.0), [unknown])) for unknown in (-10.0, 0.0)]
        untuned = [[(None, None, None)]] * 2  # keeps each side's default weights
        for beam, weights in (100, grids), (20, grids), (100, untuned):  # 100 is its default
            both = (
                pyctcdecode.build_ctcdecoder(labels, str(arpa), words[:-1]),
                flmopt.pyctcdecode_decoder(flmopt.load(winner), labels),
            )
            name = f"pyctcdecode, beam {beam}{', untuned' if weights is untuned else ''}"
            compare(name, [with_pyctcdecode(x, beam) for x in both], weights, dev, test)
    if "flashlight" in libraries:
        both = KenLM(str(arpa), Dictionary(words)), FlashlightLM(flmopt.load(winner), words)
        decodings = [with_flashlight(lm, words, labels) for lm in both]
        compare(
            "flashlight, beam 50", decodings, [list(product((0.7, 1.4), (-1, 1)))] * 2, dev, test
        )


def steps(winner, baseline, arpa, dev, others):
    header("Model", "Preparing", "advance", "advance_many", "score", "distribution")
    step_times("Winner", winner, dev)
    step_times("Kneser-Ney", baseline, dev)
    step_times("Its ARPA file", flmopt.load(arpa), dev)
    for path in others:
        conversation = list(map(list, flmopt.read_corpus(BANGOR[1]).sentences()))[:DOCUMENT]
        step_times(path.name, flmopt.load(path), conversation)
    text, peer = [" ".join(sentence) for sentence in dev], kenlm.Model(str(arpa))
    seconds = cpu(lambda: list(map(peer.score, text)))[1]
    print(f"\nKenLM: {seconds / sum(len(x) + 1 for x in dev) * 1e6:.1f} µs a word\n")


if __name__ == "__main__":
    run, others = Path(sys.argv[1]), [Path(x) for x in sys.argv[2:] if x.endswith(".npz")]
    parts = [x for x in sys.argv[2:] if not x.endswith(".npz")]
    parts = parts or ["steps", "pyctcdecode", "flashlight"]
    dev, test = ([*map(list, flmopt.read_corpus(path).sentences())] for path in ALL_CS[1:])
    winner, baseline = flmopt.load(run / "model.npz"), flmopt.load(run / "baseline.npz")
    with tempfile.TemporaryDirectory() as folder:
        flmopt.write_arpa(baseline, arpa := Path(folder, "baseline.arpa"))
        if "steps" in parts:
            steps(winner, baseline, arpa, dev, others)
        if parts != ["steps"]:
            searches(parts, run / "model.npz", arpa, dev, test)
