"""CPU seconds to read LibriSpeech's dev lists in each format: a tenth of them, and all.

A lattice here has one path for each hypothesis.
"""

import json
import tempfile
import time
from pathlib import Path

from common import DATA, header, row

import flmopt
from flmopt.files import write_text


def ranked(lists):
    return ((name, n, h) for name, listed in lists.items() for n, h in enumerate(listed, 1))


def arcs(listed):
    """Source, target, word and score. State 0 is the start, and state 1 the end."""
    state = 1
    for hypothesis in listed:
        words = hypothesis.tokens or ["<eps>"]
        states = [0, *range(state + 1, state + len(words)), 1]
        scores = [hypothesis.acoustic, *[0] * len(words)]
        yield from zip(states, states[1:], words, scores, strict=False)
        state += len(words)


def kaldi_text(lists, path):
    write_text(path, (f"{name}-{n} {' '.join(h.tokens)}\n" for name, n, h in ranked(lists)))
    costs = path.with_suffix(".ac")
    write_text(costs, (f"{name}-{n} {-h.acoustic}\n" for name, n, h in ranked(lists)))
    return [costs]


def json_lines(lists, path):
    records = (
        {"id": name, "hypotheses": [{"text": " ".join(h.tokens), "score": h.acoustic} for h in own]}
        for name, own in lists.items()
    )
    write_text(path, (json.dumps(record) + "\n" for record in records))


def espnet(lists, path):
    for rank in range(1, 11):
        (folder := path / f"{rank}best_recog").mkdir(parents=True)
        own = [(name, h) for name, n, h in ranked(lists) if n == rank]
        write_text(folder / "text", (f"{name} {' '.join(h.tokens)}\n" for name, h in own))
        write_text(folder / "score", (f"{name} tensor({h.acoustic})\n" for name, h in own))


def kaldi_lattices(lists, path):
    def lattice(name, listed):
        lines = (f"{s} {t} {word} 0,{-score},\n" for s, t, word, score in arcs(listed))
        return f"{name}\n{''.join(lines)}1\n\n"

    write_text(path, map(lattice, lists, lists.values()))


def htk_lattices(lists, path):
    path.mkdir()
    for name, listed in lists.items():
        links = ["J={} S={} E={} W={} a={}\n".format(j, *arc) for j, arc in enumerate(arcs(listed))]
        (path / f"{name}.slf").write_text(f"VERSION=1.0\nL={len(links)}\n{''.join(links)}")


def seconds(write, lists):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "lists")
        more, start = write(lists, path) or [], time.process_time()
        found = flmopt.read_nbest(path, *more).lists
        spent = time.process_time() - start
    assert all(found[name][0].tokens == listed[0].tokens for name, listed in lists.items())
    return f"{spent:.2f}"


if __name__ == "__main__":
    every = flmopt.read_nbest(DATA / "librispeech/dev_other.jsonl.gz").lists
    tenth = dict(list(every.items())[::10])
    header("Format", f"{len(tenth):,} lists", f"{len(every):,} lists")
    for write in (kaldi_text, json_lines, espnet, kaldi_lattices, htk_lattices):
        row(write.__name__.replace("_", " "), seconds(write, tenth), seconds(write, every))
