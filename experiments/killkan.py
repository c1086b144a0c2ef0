"""Word and character error on real code-switched speech, with no model, Kneser-Ney and the winner.

The speech is Killkan, a radio serial in Kichwa and Spanish. Chihiro Taguchi published it with
transcripts and labels (https://github.com/ctaguchi/killkan, CC BY 4.0). Give the folder of a
clone. The script needs av, kenlm, pyctcdecode, torch and transformers.

A small CTC head is trained on a frozen wav2vec2. The head and the language models see only the
training chapters, and every choice is made on the dev chapters. Each stage is kept in --cache, so
delete a stage's file to repeat it.
"""

import argparse
import json
import logging
import random
import re
import time
from collections.abc import Callable
from functools import cache
from itertools import groupby, product
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
import pyctcdecode
import torch
from common import header, row
from torch import nn

import flmopt
from flmopt.decoding.pyctc import PyctcdecodeLM
from flmopt.files import write_text

CHAPTERS = {"train": range(1, 15), "dev": range(15, 17), "test": range(17, 21)}
HEAD_CHAPTERS = range(1, 11)  # the training chapters whose audio is used, to save time
TRANSCRIPTS = "kc_killkan-ud-test.conllu"  # all twenty chapters, in spite of its name
LABELS = ["", " ", *"abcdefghijklmnopqrstuvwxyzáéíñóúü"]  # the first is CTC's blank
ENCODER, LAYERS, RATE, FEATURES = "facebook/wav2vec2-base-960h", 7, 16000, 768
WIDTH, BLOCKS, KERNEL, DROPOUT = 256, 4, 5, 0.15
EPOCHS, BATCH, LEARNING_RATE, WEIGHT_DECAY = 14, 16, 2e-3, 0.1
PADDING = 32  # frames. Batches of few different shapes are faster.
MASKED_SPANS, SPAN = 0.015, 5  # the chance that a masked span starts at a frame, and its frames
TUNING_BEAM = 16
KENLM_STARTS = (0.35, 0.5, 0.7), (0.0, 3.0), (-10.0, -5.0, -2.0), (-8.0, -4.0)  # all combinations
COMPARED_WITH = ("no model", "KenLM", "Kneser-Ney")
GRIDS = {
    "alpha": (0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 1.2, 1.5),
    "beta": (-3.0, -1.5, 0.0, 1.5, 3.0, 4.5, 6.0, 7.5),
    "unk_score_offset": (-15.0, -10.0, -7.0, -5.0, -3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0),
    "unk": (-10.0, -8.0, -6.0, -4.0, -2.0, 0.0),
    "doubt": (-2.0, 0.0, 2.0, 4.0, 8.0),
}


class Clip(NamedTuple):
    key: str
    chapter: int
    audio: Path
    words: list[str]
    is_switched: bool  # has a Spanish or a mixed word, and is not all Spanish


def read_clips(folder):
    """In spoken order. The three clips with a word that the transcriber missed are left out."""
    for block in (folder / TRANSCRIPTS).read_text("utf-8").strip().split("\n\n"):
        chapter, index = map(int, re.search(r"# sent_id = (\d+)_(\d+)", block).groups())
        text, number = re.search(r"# sent = (.*)", block)[1], index + 1
        languages = set(re.findall(r"CSID=(KC|ES|MIXED)", block))
        if "[UNK]" not in text:
            yield Clip(
                f"{chapter}_{number}",
                chapter,
                folder / f"data/Chapter{chapter}/{number}/{number}.mp4",
                re.findall(r"\w+", text.lower()),
                "MIXED" in languages or languages >= {"KC", "ES"},
            )


def chapters(clips):
    return [list(own) for _, own in groupby(clips, lambda clip: clip.chapter)]


def kept(path, make, *arguments):
    if not path.exists():
        torch.save(make(*arguments), new := path.with_suffix(".new"))
        new.replace(path)
    return torch.load(path, mmap=True)


def read_audio(path):
    resampler = av.AudioResampler("flt", "mono", RATE)
    with av.open(path) as file:
        frames = [new for old in (*file.decode(audio=0), None) for new in resampler.resample(old)]
    return torch.from_numpy(np.concatenate([frame.to_ndarray()[0] for frame in frames]))


@cache
def encoder():
    """The last layers serve English spelling, so they are cut off."""
    from transformers import Wav2Vec2Model

    return Wav2Vec2Model.from_pretrained(ENCODER, num_hidden_layers=LAYERS).eval().bfloat16()


@torch.no_grad()
def encode(clips):
    features = {}
    for clip in clips:
        audio = read_audio(clip.audio)
        audio = (audio - audio.mean()) / (audio.std() + 1e-7)
        features[clip.key] = encoder()(audio[None].bfloat16()).last_hidden_state[0].half()
    return features


class Head(nn.Module):
    """Residual convolutions. Two frames of 20 ms make one step."""

    def __init__(self, sample):
        super().__init__()
        self.mean, self.deviation = sample.mean(0).bfloat16(), sample.std(0).bfloat16()
        self.first, self.last = nn.Linear(2 * FEATURES, WIDTH), nn.Linear(WIDTH, len(LABELS))
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(BLOCKS + 1))
        self.blocks = nn.ModuleList(
            nn.Conv1d(WIDTH, WIDTH, KERNEL, padding="same") for _ in range(BLOCKS)
        )
        self.dropout = nn.Dropout1d(DROPOUT)

    @torch.autocast("cpu", torch.bfloat16)
    def forward(self, features):
        """Log probabilities by clip, step and label, and each clip's number of steps."""
        lengths = torch.tensor([len(frames) for frames in features])
        size = -(-int(lengths.max()) // PADDING) * PADDING
        x = torch.zeros(len(features), size, FEATURES, dtype=torch.bfloat16)
        for padded, frames in zip(x, features, strict=True):
            padded[: len(frames)] = (frames.bfloat16() - self.mean) / self.deviation
        if self.training:
            starts = (torch.rand(len(x), 1, size) < MASKED_SPANS).float()
            x *= 1 - nn.functional.max_pool1d(starts, SPAN, 1, SPAN // 2).mT.bfloat16()
        steps = (lengths + 1) // 2
        is_inside = (torch.arange(size // 2) < steps[:, None])[..., None]
        x = self.first(self.dropout(x.mT).mT.reshape(len(x), size // 2, -1))
        for norm, block in zip(self.norms, self.blocks, strict=False):
            x = x + self.dropout(nn.functional.gelu(block((norm(x) * is_inside).mT))).mT
        return self.last(self.norms[-1](x)).float().log_softmax(-1), steps


def ctc_loss(head, clips, features):
    logprobs, steps = head([features[clip.key] for clip in clips])
    texts = [" ".join(clip.words) for clip in clips]
    targets = torch.tensor([LABELS.index(letter) for text in texts for letter in text])
    sizes = torch.tensor([len(text) for text in texts])
    losses = nn.functional.ctc_loss(
        logprobs.transpose(0, 1), targets, steps, sizes, reduction="sum", zero_infinity=True
    )
    return losses / sizes.sum()


@torch.no_grad()
def emit(head, clips, features):
    head.eval()
    outputs = {clip.key: head([features[clip.key]]) for clip in clips}
    return {key: logprobs[0, : steps[0]].clone() for key, (logprobs, steps) in outputs.items()}


def train_and_emit(splits, folder):
    """The log probabilities of the labels in each dev and test clip, after the last epoch."""
    features, train = {}, [clip for clip in splits["train"] if clip.chapter in HEAD_CHAPTERS]
    for clips in chapters(train + splits["dev"] + splits["test"]):
        features |= kept(folder / f"features-{clips[0].chapter}.pt", encode, clips)
    torch.manual_seed(0)
    rng = random.Random(0)
    head = Head(torch.cat([features[clip.key] for clip in rng.sample(train, 200)]).float())
    starts = range(0, len(train), BATCH)
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, EPOCHS * len(starts), pct_start=0.1
    )
    for epoch in range(1, EPOCHS + 1):
        head.train()
        by_length = sorted(train, key=lambda clip: len(features[clip.key]) * rng.uniform(0.9, 1.1))
        for start in rng.sample(starts, len(starts)):
            optimiser.zero_grad()
            ctc_loss(head, by_length[start : start + BATCH], features).backward()
            nn.utils.clip_grad_norm_(head.parameters(), 1.0)
            optimiser.step()
            schedule.step()
        heard = greedy(splits["dev"], emit(head, splits["dev"], features))
        words, letters = error_rates(splits["dev"], heard)
        print(f"Epoch {epoch}: dev WER {words.rate:.1f}, CER {letters.rate:.1f}", flush=True)
    return emit(head, splits["dev"] + splits["test"], features)


def greedy(clips, emissions):
    paths = {clip.key: emissions[clip.key].argmax(1).unique_consecutive() for clip in clips}
    return {key: "".join(LABELS[i] for i in path).split() for key, path in paths.items()}


def error_rates(clips, heard):
    """In words, and in characters with the spaces."""
    pair = {clip.key: clip.words for clip in clips}, {clip.key: heard[clip.key] for clip in clips}
    return flmopt.error_rate(*pair), flmopt.error_rate(*pair, lambda words: list(" ".join(words)))


def search(splits, folder):
    """A default run on the transcripts. Each chapter is a document."""
    paths = {name: folder / f"{name}.txt" for name in splits}
    for name, clips in splits.items():
        texts = ("".join(" ".join(clip.words) + "\n" for clip in own) for own in chapters(clips))
        write_text(paths[name], ["\n".join(texts)])
    flmopt.run(output=folder / "run", documents="blank-lines", jobs=1, **paths)


class System(NamedTuple):
    build: Callable  # from the weights, a decoder and the model that is told what was heard, if any
    defaults: dict[str, float]


def with_kenlm(model, folder):
    """`unk` is the log10 probability of <unk> in the ARPA file. lmplz gives it a rare word's."""
    flmopt.write_arpa(model, path := folder / "kneser-ney.arpa")
    arpa = path.read_text("utf-8")

    def build(unk, **weights):
        write_text(path, [re.sub(r"\S+(?=\t<unk>)", str(unk), arpa, count=1)])
        return pyctcdecode.build_ctcdecoder(
            LABELS, str(path), model.vocabulary[1:], **weights
        ), None

    return System(build, {"alpha": 0.5, "beta": 1.5, "unk_score_offset": -10.0, "unk": -4.0})


def with_adapter(model, remembers=False):
    def build(**weights):
        decoder = flmopt.pyctcdecode_decoder(model, LABELS)
        decoder.reset_params(**weights)
        return decoder, decoder.language_model if remembers else None

    plain = PyctcdecodeLM(model, LABELS)
    names = "alpha", "beta", "unk_score_offset", "doubt"
    return System(build, {name: getattr(plain, name) for name in names})


def decode(system, weights, clips, emissions, beam):
    """The words that were heard, and the CPU seconds. No reference is ever context."""
    decoder, memory = system.build(**weights)
    heard, start = {}, time.process_time()
    for chapter in chapters(clips):
        if memory:
            memory.forget()
        for clip in chapter:
            text = decoder.decode(emissions[clip.key].numpy(), beam_width=beam)
            heard[clip.key] = text.split()
            if memory:
                memory.remember(text)
    decoder.cleanup()
    return heard, time.process_time() - start


def tune(errors, weights):
    """Move one weight at a time along its grid, until no such step lowers the errors."""
    before = None
    while weights != before:
        before = weights
        for name, direction in product(before, (-1, 1)):
            ahead = [x for x in GRIDS[name][::direction] if direction * (x - weights[name]) > 0]
            for value in ahead:
                if errors(moved := weights | {name: value}) >= errors(weights):
                    break
                weights = moved
    return weights


class Decodings:
    """Each decoding is done once, and kept."""

    def __init__(self, systems, splits, emissions, folder):
        self.systems, self.splits, self.emissions, self.folder = systems, splits, emissions, folder
        folder.mkdir(exist_ok=True)

    def get(self, name, weights, split, beam):
        path = self.folder / f"{name} {split} {beam} {[*weights.values()]}.pt"
        clips = self.splits[split]
        return kept(path, decode, self.systems[name], weights, clips, self.emissions, beam)

    def tuned(self, name, starts=()):
        """Tuning begins at the best of the defaults and `starts`, which are lists of values."""
        defaults = self.systems[name].defaults

        @cache
        def errors(*values):
            weights = dict(zip(defaults, values, strict=True))
            heard, _ = self.get(name, weights, "dev", TUNING_BEAM)
            words, letters = error_rates(self.splits["dev"], heard)
            print(
                f"{name}, {weights}: dev WER {words.rate:.2f}, CER {letters.rate:.2f}", flush=True
            )
            return words.rate, letters.rate

        start = min([defaults.values(), *starts], key=lambda values: errors(*values))
        return tune(lambda own: errors(*own.values()), dict(zip(defaults, start, strict=True)))


def print_texts(splits, models, folder):
    header("Split", "Chapters", "Clips", "Code-switched", "Words")
    for name, clips in splits.items():
        span = f"{clips[0].chapter}–{clips[-1].chapter}"
        switched, words = sum(x.is_switched for x in clips), sum(len(x.words) for x in clips)
        row(name, span, len(clips), switched, words)
    print()
    header("Model", "Text", "Perplexity", "OOV", "Bits per character")
    for (name, model), split in product(models.items(), ("dev", "test")):
        text = flmopt.read_corpus(folder / f"{split}.txt", documents="blank-lines")
        closed, bits = model.score(text), model.score(text, open=True).bits_per_character
        row(name, split, f"{closed.ppl:.1f}", f"{closed.oovs / text.words:.1%}", f"{bits:.3f}")


def print_errors(title, clips, heard):
    """Changes are in points, with their paired 95% intervals."""

    def change(base, own):
        return "{:+.2f} ({:+.2f} to {:+.2f})".format(own.rate - base.rate, *base.interval(own))

    rates = {name: error_rates(clips, own) for name, own in heard.items()}
    print(f"\n{title}: {len(clips)} clips, {sum(len(clip.words) for clip in clips)} words")
    for unit, measure in enumerate(("Word error", "Character error")):
        print()
        header("Model", measure, *(f"Against {name}" for name in COMPARED_WITH))
        for name, own in rates.items():
            bases = (rates[base][unit] for base in COMPARED_WITH)
            changes = ("" if base is own[unit] else change(base, own[unit]) for base in bases)
            row(name, f"{own[unit].rate:.2f}", *changes)


def prepare(clone, folder):
    folder.mkdir(parents=True, exist_ok=True)
    clips = list(read_clips(clone))
    splits = {name: [x for x in clips if x.chapter in own] for name, own in CHAPTERS.items()}
    emissions = kept(folder / "emissions.pt", train_and_emit, splits, folder)
    if not (folder / "run/result.json").exists():
        search(splits, folder)
    order = json.loads((folder / "run/result.json").read_text("utf-8"))["baseline"]["order"]
    text = flmopt.make_corpus(clip.words for clip in splits["train"])
    plain, winner = flmopt.train(flmopt.ngram(order), text), flmopt.load(folder / "run/model.npz")
    systems = {
        "no model": System(lambda: (pyctcdecode.build_ctcdecoder(LABELS), None), {}),
        "KenLM": with_kenlm(plain, folder),
        "Kneser-Ney": with_adapter(plain),
        "winner": with_adapter(winner),
        "winner with context": with_adapter(winner, remembers=True),
    }
    models = {"Kneser-Ney": plain, "winner": winner}
    return models, Decodings(systems, splits, emissions, folder / "decodings")


def tune_all(decodings):
    """KenLM is quick, so it gets the widest search. A slow model starts from a quicker one."""
    weights = {"no model": {}, "KenLM": decodings.tuned("KenLM", product(*KENLM_STARTS))}
    starts = []
    for name in ("Kneser-Ney", "winner"):
        weights[name] = decodings.tuned(name, starts)
        starts = [weights[name].values()]
    return weights | {"winner with context": weights["winner"]}


def main(options):
    models, decodings = prepare(options.clone, options.cache)
    weights, test = tune_all(decodings), decodings.splits["test"]
    print()
    print_texts(decodings.splits, models, options.cache)
    print()
    header("Model", "Weights", "CPU seconds on test")
    heard = {}
    for name, own in weights.items():
        heard[name], seconds = decodings.get(name, own, "test", options.beam)
        row(name, own, f"{seconds:.0f}")
    print_errors("Test", test, heard)
    print_errors("Its code-switched clips", [clip for clip in test if clip.is_switched], heard)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path, help="the folder of a clone of Killkan")
    parser.add_argument("--cache", type=Path, default="runs/killkan", help="takes about 1 GB")
    parser.add_argument("--beam", type=int, default=100, help="its width on the test chapters")
    arguments = parser.parse_args()
    if not (arguments.clone / TRANSCRIPTS).is_file():
        parser.error(f"{arguments.clone} has no {TRANSCRIPTS}. Give the folder of a clone.")
    torch.set_num_threads(1)
    logging.getLogger("pyctcdecode").setLevel(logging.ERROR)
    main(arguments)
