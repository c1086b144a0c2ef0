"""Larger texts that grow from a real one as real text does.

Sentences are walks through the corpus, which now and then jump to another use of the same word or
tag, so that new n-grams keep coming. Rare words give way to coined ones, whose number grows with
the square root of the text, as All-CS's own vocabulary does (Heaps' law).
"""

import numpy as np

import flmopt
from flmopt.corpus.corpus import Column

JUMPS = {"W": 0.4, "P": 0.2}  # the chance at each token, by the factor that a jump keeps
RARE, COINED, FAMILIAR = 3, 0.6, 6000  # a count, the share replaced, and the flat head of the law


def walk(corpus, times, rng):
    """Each new token's place in the corpus, and the new sentences' lengths."""
    ends = np.cumsum(corpus.lengths)
    last = np.zeros(corpus.words, bool)
    last[ends - 1] = True
    places, sentences = np.tile(ends - corpus.lengths, times), np.arange(len(corpus) * times)
    uses = {f: np.argsort(corpus.columns[f].ids, kind="stable") for f in JUMPS}
    steps = []
    while len(places) and len(steps) < corpus.lengths.max():
        steps.append((places.copy(), sentences))
        for factor, chance in JUMPS.items():
            ids, jumps = corpus.columns[factor].ids, rng.random(len(places)) < chance
            counts, own = np.bincount(ids), ids[places[jumps]]
            places[jumps] = uses[factor][np.cumsum(counts)[own] - 1 - rng.integers(counts[own])]
        places, sentences = places[~last[places]] + 1, sentences[~last[places]]
    places, sentences = map(np.concatenate, zip(*steps, strict=True))
    return places[np.argsort(sentences, kind="stable")], np.bincount(sentences).astype(np.int32)


def grown(corpus, times, seed=0, coin=True):
    rng = np.random.default_rng(seed)
    places, lengths = walk(corpus, times, rng)
    words, ids = corpus.columns["W"]
    is_rare = np.bincount(ids)[ids] <= RARE
    chosen = np.flatnonzero(is_rare[places] & (rng.random(len(places)) < COINED * coin))
    ranks = (FAMILIAR * rng.pareto(1, len(chosen))).astype(np.int64)
    distinct, kinds = np.unique(ranks, return_inverse=True)
    # A coined word starts as one rare word does, and has the end and the tags of its neighbour.
    rare = np.flatnonzero(is_rare)[np.argsort(ids[is_rare])]
    first = rng.integers(len(rare), size=len(distinct))
    second = np.clip(first + rng.integers(-2000, 2000, len(distinct)), 0, len(rare) - 1)
    pairs = zip(ids[rare[first]].tolist(), ids[rare[second]].tolist(), strict=True)
    coined = [words[a][:4] + words[b][-4:] for a, b in pairs]
    places[chosen] = rare[second][kinds]
    columns = {f: Column(values, own[places]) for f, (values, own) in corpus.columns.items()}
    types = ids[places]
    types[chosen] = len(words) + kinds
    columns["W"] = Column.of([*words, *coined], types)
    return flmopt.Corpus(columns, lengths).select(np.ones(len(lengths), bool), corpus.name)
