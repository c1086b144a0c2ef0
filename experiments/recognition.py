"""Word and syllable models in pocketsphinx, then concepts, then rescoring with a searched model.

By default flite speaks held-out sentences of ATIS, which FLMOPT_DATA leads to. For real speech,
--recordings names a folder with tune/ and test/, each with a Kaldi `text` file and, for each of its
ids, ID.wav: English, 16 kHz, 16 bits, mono.
"""

import argparse
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import wave
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import joblib
import pocketsphinx

import flmopt
from flmopt.evaluation.transcripts import format_transcripts
from flmopt.evaluation.wer import error_rate
from flmopt.factors.concepts import read_concepts
from flmopt.factors.spoken import SHORT_FORMS
from flmopt.factors.syllables import Syllabifier, phones_of
from flmopt.files import write_text

VOICES = ("slt", "rms", "awb")
PATHS, NBEST = 1000, 50  # paths through a lattice repeat their words, so many give few hypotheses
CONCEPTS = Path(__file__).parents[1] / "corpora/air-travel-concepts.txt"
SYLLABIFIER = Syllabifier()


class Speech(NamedTuple):
    references: dict[str, list[str]]
    audio: list[bytes]


def synthesise(sentences, folder):
    """Have flite speak the sentences, into a folder such as --recordings takes."""
    folder.mkdir(parents=True, exist_ok=True)
    references = {}
    for number, words in enumerate(sentences):
        voice = VOICES[number % len(VOICES)]
        text = " ".join(SHORT_FORMS.get(word, word) for word in words)
        key = f"{voice}_{number:03}_{joblib.hash(text)[:8]}"
        references[key] = words
        if not (folder / f"{key}.wav").exists():
            subprocess.run(["flite", "-voice", voice, "-t", text, "-o", folder / "new"], check=True)
            (folder / "new").replace(folder / f"{key}.wav")
    write_text(folder / "text", format_transcripts(references, "kaldi"))


def read_speech(folder):
    references, audio = flmopt.read_transcripts(folder / "text", "kaldi"), []
    for key in references:
        path = folder / f"{key}.wav"
        try:
            with wave.open(str(path)) as file:
                if file.getparams()[:3] != (1, 2, 16000):
                    raise wave.Error("another rate, width or number of channels")
                audio.append(file.readframes(file.getnframes()))
        except (OSError, EOFError, wave.Error) as cause:
            sys.exit(f"{path}: {cause}. Give a mono WAV file of 16 bits at 16 kHz.")
    return Speech(references, audio)


def decode(arpa, dictionary, audio):
    """For each recording, the decoder's answer and its other hypotheses, with their scores."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "lm").write_bytes(arpa)
        Path(folder, "dict").write_text(dictionary, "utf-8")
        decoder = pocketsphinx.Decoder(lm=f"{folder}/lm", dict=f"{folder}/dict", loglevel="FATAL")
    lists = []
    for samples in audio:
        decoder.start_utt()
        decoder.process_raw(samples, full_utt=True)
        decoder.end_utt()
        best, scores = decoder.hyp(), {}
        for path in filter(None, islice(decoder.nbest() or (), PATHS)):
            score = 1024 * math.log(path.score)  # the decoder shifts its logarithms by ten bits
            scores[path.hypstr] = max(score, scores.get(path.hypstr, score))
        # The answer comes from another pass than the list, so it is given the list's best score.
        answer = {best.hypstr if best else "": max(scores.values(), default=0.0)}
        lists.append(list((answer | scores | answer).items())[:NBEST])
    return lists


def recognise(model, split, speech, cache):
    """N-best lists from the model's ARPA file. `split` gives the syllables of one of its units."""
    flmopt.write_arpa(model, arpa := cache / "model.arpa")
    entries = {u: [p for s in split([u]) for p in phones_of(s)] for u in model.vocabulary[1:]}
    dictionary = "".join(f"{unit} {' '.join(p)}\n" for unit, p in entries.items() if p)
    inputs = {"arpa": arpa.read_bytes(), "dictionary": dictionary, "audio": speech.audio}
    if not (kept := cache / f"{joblib.hash(inputs)}.json").exists():
        write_text(kept, [json.dumps(decode(**inputs))])
    return dict(zip(speech.references, json.loads(kept.read_text()), strict=True))


def with_costs(lists, first_pass):
    """Part the decoder's scores into the first-pass model's share and the rest."""
    weight, hypotheses = pocketsphinx.Config()["bestpathlw"], {}
    for key, listed in lists.items():
        hypotheses[key] = []
        for text, total in listed:
            language = (
                math.log(10) * first_pass.score(flmopt.make_corpus([text or "<unk>"])).logprob
            )
            hypotheses[key].append(
                flmopt.Hypothesis(text.split(), total - weight * language, language)
            )
    return flmopt.Nbest(hypotheses, has_first_pass=True)


def answers(lists):
    return {key: listed[0][0].split() for key, listed in lists.items()}


def scores(references, heard, in_words, concepts):
    """The error rate in words and in syllables, then both with concepts mapped."""
    split = SYLLABIFIER.split
    spoken = {key: split(words) for key, words in references.items()}
    syllables = {key: split(words) for key, words in heard.items()} if in_words else heard
    return [
        error_rate(references, heard) if in_words else None,
        error_rate(spoken, syllables),
        error_rate(references, heard, concepts.apply) if in_words else None,
        error_rate(spoken, syllables, concepts.converted(split).apply),
    ]


def prepare(options):
    """The training text, the search's dev text, and the speech to tune on and to test on."""
    train, dev = flmopt.read_corpus(options.train), flmopt.read_corpus(options.dev)
    train = flmopt.make_corpus(train.sentences())  # a recogniser's output has no tags
    rest = list(dev.sentences())
    if not options.recordings:
        seen = set(map(tuple, train.sentences()))
        tests = flmopt.read_corpus(options.test).sentences()
        for name, pool, size in (
            ("tune", rest, options.tuning),
            ("test", tests, options.sentences),
        ):
            fresh = [words for words in dict.fromkeys(map(tuple, pool)) if words not in seen]
            synthesise(random.Random(0).sample(fresh, min(size, len(fresh))), options.cache / name)
            seen |= set(fresh)
    tune, test = (read_speech((options.recordings or options.cache) / x) for x in ("tune", "test"))
    rest = [words for words in rest if words not in tune.references.values()]
    return train, flmopt.make_corpus(rest), tune, test


def rescored(options, train, dev, tune, test):
    """The test hypotheses that a 4-gram and a searched model pick from the trigram's lists."""
    first_pass, text = (
        flmopt.train(flmopt.ngram(3), train),
        flmopt.make_corpus(test.references.values()),
    )
    lists = [
        with_costs(recognise(first_pass, SYLLABIFIER.split, x, options.cache), first_pass)
        for x in (tune, test)
    ]
    before = first_pass.score(text)
    print(f"Test: {len(text)} sentences, {text.words} words, {before.oovs} OOVs.")
    print(f"The trigram has perplexity {before.ppl:.2f}.")
    searched = flmopt.search(train, dev, generations=options.generations, jobs=1).model
    for name, model in (
        ("4-gram", flmopt.train(flmopt.ngram(4), train)),
        ("searched model", searched),
    ):
        tuning, testing = (flmopt.Rescorer(model, nbest) for nbest in lists)
        weights = tuning.tune(tune.references)
        print(f"The {name} has perplexity {model.perplexity(text):.2f}, and {weights}.")
        print(f"  In words: {testing.report(test.references, weights)}")
        yield f"word 3-gram, rescored by the {name}", testing.best(weights)


def main(options):
    options.cache.mkdir(parents=True, exist_ok=True)
    concepts = read_concepts(options.concepts)
    train, dev, tune, test = prepare(options)
    in_syllables = flmopt.make_corpus(map(SYLLABIFIER.split, train.sentences()))
    results = {}
    for unit, text, split in (("word", train, SYLLABIFIER.split), ("syllable", in_syllables, list)):
        for order in sorted({*options.orders, 3}):
            lists = recognise(flmopt.train(flmopt.ngram(order), text), split, test, options.cache)
            name = f"{unit} {order}-gram"
            results[name] = scores(test.references, answers(lists), unit == "word", concepts)
    for name, best in rescored(options, train, dev, tune, test):
        results[name] = scores(test.references, best, True, concepts)
    print("\n| Model | Words | Syllables | Words, concepts | Syllables, concepts | Interval |")
    print("|---" * 6 + "|")
    for name, rates in results.items():
        cells = [f"{rate.rate:.2f}" if rate else "" for rate in rates]
        interval = "{:+.2f} to {:+.2f}".format(*results["word 3-gram"][1].interval(rates[1]))
        print(f"| {name} | {' | '.join(cells)} | {interval} |")
    print("The interval is that of the syllable error rate, less the word 3-gram's.")


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    atis = Path(os.environ.get("FLMOPT_DATA", "."), "atis")
    for split in ("train", "dev", "test"):
        parser.add_argument(f"--{split}", default=atis / f"en_atis-ud-{split}.conllu")
    parser.add_argument("--recordings", type=Path, help="in place of --test and flite")
    parser.add_argument("--concepts", default=CONCEPTS)
    parser.add_argument("--sentences", type=int, default=200, help="to speak from --test")
    parser.add_argument("--tuning", type=int, default=100, help="sentences to speak from --dev")
    parser.add_argument("--orders", type=int, nargs="+", default=[2, 3, 4])
    parser.add_argument("--generations", type=int, default=10)
    parser.add_argument("--cache", type=Path, default="runs/recognition", help="audio, decodings")
    return parser.parse_args()


if __name__ == "__main__":
    try:
        main(parse_arguments())
    except flmopt.FlmoptError as error:
        sys.exit(str(error))
