"""docs/methods.md written out in plain NumPy: slow, and independent of the engine.

It reads a mixture as the JSON of `best.json`. Only the derived factors come from flmopt.
"""

import re
from collections import Counter, defaultdict
from functools import cache
from itertools import count

import numpy as np

from flmopt.factors.derived import Recipe, fit_recipes

BEGIN, END, TRIGGER = "<s>", "</s>", "trigger.W"
MAX_LAG = 100
TRIGGERS = 6


class Twin:
    """A sentence is a list of tokens that ends in `</s>`, and an event is a place in it.

    A token maps factors to values, and a context is a tuple of (factor, lag).
    """

    def __init__(self, mixture, train):
        self.mixture = mixture
        recipes = [Recipe(name, tuple(hints)) for name, hints in mixture["derived"].items()]
        self.derived = fit_recipes([r for r in recipes if r.name != TRIGGER], train)
        self.train = list(map(self.tokens, train))
        self.frequency = Counter(token["W"] for sentence in self.train for token in sentence)
        most = max(0.002 * train.words, 5)
        self.uncommon = {word for word, n in self.frequency.items() if n <= most}
        self.vocabulary = {token["W"]: token for sentence in self.train for token in sentence}
        self.table = cache(self.table)

    def tokens(self, sentence):
        tokens = [
            token | {factor.recipe.name: factor.values([token["W"]])[0] for factor in self.derived}
            for token in sentence
        ]
        return [*tokens, defaultdict(lambda: END)]

    def logprobs(self, corpus):
        """Base 10, for each word and sentence end. NaN for a word outside the vocabulary."""
        return np.log10(
            [
                self.probability(sentence, place) if token["W"] in self.vocabulary else np.nan
                for sentence in map(self.tokens, corpus)
                for place, token in enumerate(sentence)
            ]
        )

    def probability(self, sentence, place):
        members = self.mixture["members"]
        weights = softmax(np.array([m["weight"] for m in members]) @ self.gate(sentence, place))
        by_member = [np.prod([self.part(p, sentence, place) for p in m["parts"]]) for m in members]
        cached = self.cache(sentence, place)
        return (weights @ by_member + cached[sentence[place]["W"]]) / (1 + cached.total())

    # Counts

    def table(self, context, child):
        """For each seen value of the context, the count of each value of the child."""
        lags = {lag for _, lag in context if lag}
        if all(factor == "W" for factor, lag in context if lag):
            lags.add(next(lag for lag in count(1) if lag not in lags))
        word_context = tuple(("W", lag) for lag in sorted(lags))
        table, counted = defaultdict(Counter), set()
        for sentence in self.train:
            for place, token in enumerate(sentence):
                words = values_of(word_context, sentence, place)
                is_raw = None in words or is_trigger(context)
                for key in self.keys(context, sentence, place):
                    if is_raw or (key, words, token[child]) not in counted:
                        table[key][token[child]] += 1
                        counted.add((key, words, token[child]))
        return table

    def keys(self, context, sentence, place):
        """The values of a context at an event: none before `<s>`, and one for each trigger."""
        if is_trigger(context):
            earlier = [token["W"] for token in sentence[:place]][::-1][1:MAX_LAG]
            triggers = [word for word in earlier if word in self.uncommon][:TRIGGERS]
            return [(word, *values_of(context[1:], sentence, place)) for word in triggers]
        key = values_of(context, sentence, place)
        return [] if None in key else [key]

    def seen(self, name, sentence, place, child="W", within=None):
        """The counts of the child's values, for each of the named context's keys."""
        context = tuple((factor, int(lag)) for factor, lag in re.findall(r"(\S+)\(-(\d+)\)", name))
        if within:
            context += ((within, 0),)
        table = self.table(context, child)
        found = [table.get(key, Counter()) for key in self.keys(context, sentence, place)]
        return found or [Counter()]

    # Graphs and products

    def part(self, part, sentence, place):
        """The probability that a graph or a product gives to the event's word or class."""
        child, within, token = part["predicts"], part["within"], sentence[place]
        rivals = [t for t in self.vocabulary.values() if not within or t[within] == token[within]]
        values = sorted({rival[child] for rival in rivals})

        def counts_in(name):
            rows = self.seen(name, sentence, place, child, within)
            return np.array([[row[value] for value in values] for row in rows])

        if part["kind"] == "graph":
            distribution = graph(part["nodes"], next(iter(part["nodes"])), counts_in)
        else:
            distribution = product(part, counts_in)
        assert abs(distribution.sum() - 1) < 1e-9
        return distribution[values.index(token[child])]

    # Weights and the cache

    def gate(self, sentence, place):
        """What the members' weights are a function of."""
        inputs = [1, place == 0, np.log1p(min(place, 40)) / 2 - 1]
        for name in self.mixture["weights_from"]:
            (seen,), parents = self.seen(name, sentence, place), len(name.split())
            centre = np.array([1 / parents, 1.5 / parents**2, 1.5 / parents**2])
            inputs += list(features(np.array(list(seen.values()))) - centre)
        return np.array(inputs)

    def cache(self, sentence, place):
        """The weight that the cache adds to each earlier word."""
        weights = Counter()
        if not self.mixture["cache"]:
            return weights
        by_band_and_distance = np.exp(self.mixture["cache"]).reshape(4, 4)
        limits = np.maximum(np.array([3e-5, 3e-4, 3e-3]) * self.frequency.total(), [1, 3, 9])
        for lag in range(1, min(place, MAX_LAG) + 1):
            if (word := sentence[place - lag]["W"]) in self.vocabulary:
                band = sum(self.frequency[word] > limits)
                distance = sum(lag > n for n in (1, 2, 10))
                weights[word] += by_band_and_distance[band, distance]
        return weights


def graph(nodes, name, counts_in):
    """A node's distribution."""
    node, (counts,) = nodes[name], counts_in(name)
    if children := node["children"]:
        logits = [w[0] + features(counts_in(child)[0]) @ w[1:] for child, w in children.items()]
        g = softmax(np.array(logits)) @ [graph(nodes, child, counts_in) for child in children]
    else:
        g = np.full(len(counts), 1 / len(counts))
    taken = np.array([0, *node["discounts"]])[np.minimum(counts, 3)]
    mass = (np.exp(node["log_strength"]) + taken.sum()) * np.exp(features(counts) @ node["backoff"])
    return (counts - taken + mass * g) / (counts.sum() - taken.sum() + mass)


def product(part, counts_in):
    """A product's distribution."""
    unigram = counts_in("0")[0] + 0.1
    unigram /= unigram.sum()
    logits = part["unigram_power"] * np.log(unigram)
    for name, (a, b, s, t) in part["children"].items():
        for counts in counts_in(name):
            seen = counts > 0
            ratio = np.log1p((counts[seen] - 0.7) / ((3 + 0.7 * seen.sum()) * unigram[seen]))
            power = a + b * (np.log1p(counts.sum()) / 3 - 1)
            logits[seen] += power * ratio + s * np.log(counts[seen]) + t
    return softmax(logits)


def features(counts):
    """x of a context."""
    total, distinct = counts.sum(), np.count_nonzero(counts)
    return np.array([total > 0, np.log1p(total) / 3, np.log1p(distinct) / 3])


def values_of(context, sentence, place):
    """There is one `<s>`, and None stands for what lies before it."""
    return tuple(
        sentence[place - lag][factor] if lag <= place else BEGIN if lag == place + 1 else None
        for factor, lag in context
    )


def is_trigger(context):
    return any(factor == TRIGGER for factor, _ in context)


def softmax(logits):
    powers = np.exp(logits - logits.max())
    return powers / powers.sum()
