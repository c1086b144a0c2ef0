"""How often the 95% interval of a change in perplexity holds the true change. About a minute.

A scored text is the population, so its change is the truth. Test sets are drawn from it.
"""

from dataclasses import replace

import numpy as np
from common import ALL_CS, header, read, row

import flmopt
from flmopt.corpus.corpus import Column, Corpus
from flmopt.evaluation.compare import paired_change

TRIALS = 1000


def blog(pages, seed):
    """Pages of uneven length. Each has its own share of words that follow from the one before."""
    generator, sentences, numbers = np.random.default_rng(seed), [], []
    for page in range(pages):
        regular = generator.uniform(0.2, 0.8)
        for _ in range(1 + int(generator.lognormal(2.5, 0.7))):
            words = [1]
            for _ in range(generator.integers(3, 20)):
                follows = generator.random() < regular
                words.append(words[-1] * 7 % 199 if follows else int(199 ** generator.random()))
            sentences.append([f"w{word}" for word in words[1:]])
            numbers.append(page)
    return flmopt.make_corpus(sentences), np.array(numbers)


def runs(starts, lengths):
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def subset(scores, sentences):
    lengths, (values, ids) = scores.corpus.lengths, scores.corpus.columns["W"]
    starts, sizes = (np.cumsum(lengths) - lengths)[sentences], lengths[sentences]
    corpus = Corpus({"W": Column(values, ids[runs(starts, sizes)])}, sizes)
    logprobs = scores.logprobs[runs(starts + sentences, sizes + 1)]
    return replace(scores, corpus=corpus, logprobs=logprobs)


def coverage(pair, units, count, by_unit):
    """Draw `count` units for each test set, and resample those or else the sentences."""
    truth, generator, sizes = paired_change(*pair)[0], np.random.default_rng(0), np.bincount(units)
    hits = 0
    for trial in range(TRIALS):
        drawn = generator.integers(len(sizes), size=count)
        sentences = runs((np.cumsum(sizes) - sizes)[drawn], sizes[drawn])
        pages = np.repeat(np.arange(count), sizes[drawn]).tolist() if by_unit else None
        _, low, high = paired_change(*(subset(one, sentences) for one in pair), pages, trial)
        hits += low <= truth <= high
    return f"{hits / TRIALS:.1%}"


def scored(train, text, orders):
    return [flmopt.train(flmopt.ngram(order), train).score(text) for order in orders]


if __name__ == "__main__":
    header("Population", "Test set", "Resampled", "Coverage")
    train, _, test = read(ALL_CS)
    pair = scored(train, test, (2, 5))
    for count in (10, 30, 100, 300, 2500):
        found = coverage(pair, np.arange(len(test)), count, False)
        row("All-CS, bigram against five-gram", f"{count:,} sentences", "sentences", found)
    text, pages = blog(1000, 1)
    pair = scored(blog(200, 0)[0], text, (1, 2))
    for count, unit in ((5, "pages"), (20, "pages"), (100, "pages"), (20, "sentences")):
        found = coverage(pair, pages, count, unit == "pages")
        row("Generated pages, unigram against bigram", f"{count} pages", unit, found)
