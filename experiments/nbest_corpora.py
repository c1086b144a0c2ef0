"""Public n-best lists and their training texts, from the files that `flmopt fetch` gets."""

import re
from dataclasses import replace
from functools import cache

import numpy as np

import flmopt

ATIS_HELD_OUT = 4  # every nth of the training lists is dev
TITLES = {"Mr.": "mister", "Mrs.": "missus", "Dr.": "doctor", "St.": "saint"}
TITLE, WORD = re.compile(r"\b(?:Mr|Mrs|Dr|St)\."), re.compile(r"[a-z]+(?:'[a-z]+)?")


@cache
def files(name):
    return flmopt.fetch_corpus(name).files


def in_documents(documents):
    """A corpus in lower case, from a list of sentences for each document."""
    corpus = flmopt.make_corpus(sentence for own in documents for sentence in own)
    numbers = np.arange(len(documents), dtype=np.int32).repeat(list(map(len, documents)))
    return replace(corpus.mapped("W", str.lower), documents=numbers)


def references(nbest, step=1):
    """The references of every `step`th document, as a corpus."""
    if not nbest.documents:
        return flmopt.make_corpus(nbest.references.values())
    documents = {}
    for name, document in nbest.documents.items():
        documents.setdefault(document, []).append(nbest.references[name])
    return in_documents(list(documents.values())[::step])


def subset(nbest, names):
    return flmopt.Nbest(
        {name: nbest.lists[name] for name in names},
        references={name: nbest.references[name] for name in names},
        documents={name: nbest.documents[name] for name in names if nbest.documents},
    )


def librispeech_folder():
    return files("librispeech-nbest")[0].parents[2]


def librispeech(split):
    """ESPnet's lists of dev-other or test-other. A chapter is a document."""
    folder = librispeech_folder()
    nbest = flmopt.read_nbest(folder / f"inference/{split}_other", documents="ids")
    truth = flmopt.read_transcripts(folder / f"ground_truth/{split}_other/text", "kaldi")
    return replace(nbest, references=truth)


def librispeech_transcripts():
    """The references of dev-clean and test-clean, whose speakers are not in the lists."""
    paths = [librispeech_folder() / f"ground_truth/{x}_clean/text" for x in ("dev", "test")]
    return flmopt.read_corpus(paths, documents="ids").mapped("W", str.lower)


def books():
    """NLTK's books in the form of LibriSpeech's transcripts. A book is a document."""

    def sentences(path):
        text = TITLE.sub(lambda title: TITLES[title[0]], path.read_text("latin-1")).lower()
        return list(filter(None, map(WORD.findall, re.split("[.!?]", text))))

    return in_documents(list(map(sentences, files("gutenberg"))))


def atis(split):
    """Whisper's lists. Dev is a quarter of the training lists."""
    train, test = files("hyporadise-atis")
    if split == "test":
        return flmopt.read_nbest(test)
    nbest = flmopt.read_nbest(train)
    names = enumerate(nbest.lists)
    return subset(nbest, [x for i, x in names if (i % ATIS_HELD_OUT == 0) == (split == "dev")])


def switchboard(split):
    """Whisper's lists of telephone conversations, without scores."""
    return _part(flmopt.read_nbest(files("hyporadise-swbd")[0]), split)


def dstc2(split):
    """What callers said to a restaurant guide, without scores. A call is a document."""
    lists, truth, documents, call = {}, {}, {}, 0
    for name, line in enumerate(files("dstc2-nbest")[0].read_text().splitlines()):
        (prompt, heard), (_, said) = (x.split("[USR]") for x in line.split("\t<=>\t")[:2])
        call += "welcome to the Cambridge" in prompt
        lists[str(name)] = [flmopt.Hypothesis(text.split()) for text in heard.split("[SEP]")]
        truth[str(name)], documents[str(name)] = said.split(), str(call)
    return _part(flmopt.Nbest(lists, references=truth, documents=documents), split)


def _part(nbest, split):
    """The first half of the lists is for training, then a quarter each for dev and test."""
    names = list(nbest.lists)
    low, high = {"train": (0, 2), "dev": (2, 3), "test": (3, 4)}[split]
    return subset(nbest, names[low * len(names) // 4 : high * len(names) // 4])
