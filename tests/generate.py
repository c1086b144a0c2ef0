"""Seeded corpora and specs."""

import random

import flmopt
from flmopt.lm.backoff.structure import COMBINATIONS, DISCOUNTS, STRATEGIES

TRIGRAM = """1
W : 2 W(-1) W(-2) m.count m.lm 3
W1,W2 W2 kndiscount interpolate
W1 W1 kndiscount interpolate
0 0 kndiscount interpolate
"""


def tagged_corpus(seed, sentences, words=60, missing=0.0):
    """Tags follow a Markov chain and words a Zipf law. P varies with context; L does not."""
    rng = random.Random(seed)
    lines = []
    for _ in range(sentences):
        tag, tokens = 0, []
        for _ in range(rng.randint(1, 12)):
            tag = (tag + rng.choice([1, 1, 1, 2, 3])) % 4
            rank = int(words ** rng.random())
            token = {"W": f"w{rank}{'abcc'[tag]}", "P": "NVAD"[tag], "L": "EH"[rank % 2]}
            tokens.append({f: v for f, v in token.items() if f == "W" or rng.random() >= missing})
        lines.append(tokens)
    return flmopt.make_corpus(lines, f"corpus{seed}")


def random_spec(seed):
    rng = random.Random(seed)
    child = rng.choice("WWWP")
    pool = [flmopt.Parent(f, lag) for f in "WPL" for lag in range(4) if (f, lag) != (child, 0)]
    parents = tuple(rng.sample(pool, rng.randint(0, 4)))
    top = 2 ** len(parents) - 1
    nodes, pending = {}, [top]
    while pending:
        mask = pending.pop()
        if mask not in nodes:
            nodes[mask] = _random_node(rng, mask, top)
            pending += nodes[mask].children
    rules = flmopt.Rules(virtual_begin=rng.random() < 0.7, unk=rng.random() < 0.2)
    return flmopt.Spec(child, parents, tuple(nodes.values()), rules)


def _random_node(rng, mask, top):
    drops = 0
    while mask and not drops:
        drops = mask & rng.getrandbits(4)
    discount, children = rng.choice(DISCOUNTS), flmopt.Node(mask, drops).children
    combine = rng.choice(COMBINATIONS) if len(children) > 1 else "max"
    chooses = combine in ("max", "min") and len(children) > 1
    return flmopt.Node(
        mask,
        drops,
        discount,
        constant=rng.choice([0.3, 1.0]) if discount == "cdiscount" else 0.0,
        gtmin=rng.choice([1, 1, 2, 3]),
        gtmax=rng.choice([3, 7]),
        interpolate=rng.random() < 0.6,
        count_parent=top if mask != top and rng.random() < 0.2 else None,
        combine=combine,
        strategy=rng.choice(STRATEGIES) if chooses else flmopt.Node(0, 0).strategy,
        weights=tuple((c, rng.random() + 0.1) for c in children if combine == "wmean"),
    )
