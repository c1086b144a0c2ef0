"""docs/methods.md written out with dictionaries: slow, plain, and independent of the engine."""

import math
from collections import Counter
from functools import cache

EPSILON = 3e-6


class Reference:
    def __init__(self, spec, corpus):
        self.spec, self.nodes = spec, {node.mask: node for node in spec.nodes}
        self.known = {
            factor: {*corpus.columns[factor].values, "</s>", *["<unk>"] * spec.rules.unk}
            for factor in spec.factors
        }
        self.vocabulary = sorted(self.known[spec.child])
        self.training = list(self.events(corpus))
        self.distribution, self.counts = cache(self.distribution), cache(self.counts)

    def events(self, corpus):
        for sentence in corpus:
            tokens = [*sentence, dict.fromkeys(self.spec.factors, "</s>")]
            for i in range(len(tokens)):
                context = tuple(self.value(tokens, i - lag, f) for f, lag in self.spec.parents)
                yield context, self.value(tokens, i, self.spec.child)

    def value(self, tokens, i, factor):
        if i < 0:
            return "<s>" if i == -1 or self.spec.rules.virtual_begin else None
        unknown = self.spec.rules.unk and tokens[i][factor] not in self.known[factor]
        return "<unk>" if unknown else tokens[i][factor]

    def logprobs(self, corpus):
        top = 2 ** len(self.spec.parents) - 1
        return [
            math.log10(self.distribution(top, context).get(w, math.nan))
            for context, w in self.events(corpus)
        ]

    def raw(self, mask):
        pairs = ((_project(context, mask), w) for context, w in self.training)
        return Counter(pair for pair in pairs if None not in pair[0])

    def counts(self, mask):
        node, raw = self.nodes[mask], self.raw(mask)
        above = [m for m in self.nodes if m & mask == mask and (m ^ mask).bit_count() == 1]
        if "kndiscount" not in node.discount or not above:
            return raw
        source = self.raw(node.count_parent or max(above))
        counts = Counter((_project(context, mask), w) for context, w in source)
        begins = {k: c for k, c in raw.items() if mask and k[0][mask.bit_length() - 1] == "<s>"}
        return counts + Counter(begins)

    def seen(self, mask, context):
        own = _project(context, mask)
        return {w: c for w in self.vocabulary if (c := self.counts(mask)[own, w])}

    def distribution(self, mask, context):
        node, g, seen = self.nodes[mask], self.backoff(mask, context), self.seen(mask, context)
        n, total = Counter(self.counts(mask).values()), sum(seen.values())
        while True:
            kept, weight = _discount(node, n, seen, total) if seen else ({}, 0)
            hits = [w for w in seen if seen[w] >= node.gtmin and kept[w] > 0]
            p = {w: kept[w] / total + node.interpolate * weight * g[w] for w in hits}
            if sum(p.values()) <= 1 - EPSILON:
                break
            total += 1
        left, others = 1 - sum(p.values()), {w: g[w] for w in g if w not in p}
        if others:
            return p | {w: x * left / sum(others.values()) for w, x in others.items()}
        return {w: x / (1 - left) if mask else x + left / len(p) for w, x in p.items()}

    def backoff(self, mask, context):
        node = self.nodes[mask]
        if not mask:
            return dict.fromkeys(self.vocabulary, 1 / len(self.vocabulary))
        children = {c: self.distribution(c, _project(context, c)) for c in node.children}
        seen = {child: self.seen(child, context) for child in children}
        return {w: self.combine(node, children, seen, w) for w in self.vocabulary}

    def combine(self, node, children, seen, w):
        p = [distribution[w] for distribution in children.values()]
        if node.combine in ("max", "min"):
            choose = max if node.combine == "max" else min
            order = sorted(children, reverse=True)
            child = choose(order, key=lambda c: self.score(node, c, children[c], seen[c], w))
            return children[child][w]
        weights = dict(node.weights) or dict.fromkeys(children, 1)
        return {
            "sum": sum(p),
            "prod": math.prod(p),
            "gmean": math.prod(p) ** (1 / len(p)),
        }.get(
            node.combine, sum(weights[c] * children[c][w] for c in children) / sum(weights.values())
        )

    def score(self, node, child, distribution, seen, w):
        own = len(self.vocabulary) + 1
        sizes = [len(self.known[factor]) + 1 for factor, _ in self.spec.members(child)]
        if node.strategy == "bog_node_prob":
            return distribution[w]
        return (
            seen.get(w, 0)
            / {
                "counts_no_norm": 1,
                "counts_sum_counts_norm": sum(seen.values()) or 1,
                "counts_sum_num_words_norm": len(seen) or 1,
                "counts_prod_card_norm": own * math.prod(sizes),
                "counts_sum_log_card_norm": own + sum(sizes),
                "counts_sum_card_norm": math.log10(own) + math.fsum(map(math.log, sizes)),
            }[node.strategy]
        )


def _project(context, mask):
    return tuple(value if mask >> bit & 1 else "" for bit, value in enumerate(context))


def _discount(node, n, seen, total):
    q = len(seen)
    if node.discount == "wbdiscount":
        return {w: c * total / (total + q) for w, c in seen.items()}, q / (total + q)
    if node.discount == "ndiscount":
        share = (total * (total + 1) + q * (1 - q)) / (total * (total + 1) + 2 * q)
        return {w: c * share for w, c in seen.items()}, 0
    if node.discount == "good-turing":
        return {w: c * _good_turing(n, c, node.gtmax) for w, c in seen.items()}, 0
    amounts = [node.constant] * 3
    if node.discount == "ukndiscount":
        amounts = [n[1] / (n[1] + 2 * n[2]) if n[1] and n[2] else 0.5] * 3
    elif node.discount == "kndiscount":
        amounts = [0]
        if all(n[k] for k in (1, 2, 3, 4)):
            amounts = [k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k] for k in (1, 2, 3)]
        amounts = amounts if min(amounts) > 0 else [0.5, 1, 1.5]
    taken = {w: amounts[min(c, 3) - 1] for w, c in seen.items()}
    return {w: c - taken[w] for w, c in seen.items()}, sum(taken.values()) / total


def _good_turing(n, r, limit):
    while limit and not n[limit + 1]:
        limit -= 1
    if r > limit or not n[1] or (a := (limit + 1) * n[limit + 1] / n[1]) == 1:
        return 1
    ratio = (r + 1) * n[r + 1] / (r * n[r])
    return d if (d := (ratio - a) / (1 - a)) > EPSILON and ratio <= 1 else 1
