"""How a mixture scores one sentence, for docs/concepts.md.

Usage: worked_example.py RUN_FOLDER SENTENCE. The second table takes the sentence's last word apart.
"""

import sys
from pathlib import Path

import numpy as np
from common import header, row
from scipy.special import softmax

import flmopt
from flmopt.lm.tuning import NO_GRADIENT

LAST_WORD = -2  # the last event is the end of the sentence


def by_word(model, baseline, text):
    scores = [own.score(text) for own in (baseline, model)]
    tokens = [*next(iter(scores[1].corpus)), {"W": "</s>"}]
    header("Word", "Tags", "Kneser-Ney", "Best model")
    for token, *logprobs in zip(tokens, *(own.logprobs for own in scores), strict=True):
        tags = ", ".join(value for factor, value in token.items() if factor != "W")
        row(f"`{token['W']}`", tags, *(f"{10**logprob:.3g}" for logprob in logprobs))
    row("Perplexity", "", *(f"{own.ppl:.0f}" for own in scores))
    return scores[1].corpus


def by_member(model, corpus):
    mixture, events = model.spec, model.encoder.encode(corpus)
    queries, (*pieces, mixer) = model.queries(events), mixture.split()
    parts = (
        part.scorer(queries)(own, 0, len(events), NO_GRADIENT)[0][LAST_WORD]
        for part, own in zip(mixture.parts, pieces, strict=True)
    )
    weights = softmax(mixture.mixer.split(mixer)[0] @ mixture.mixer.features(queries)[:, LAST_WORD])
    header("Member", "Predicts first", "p(class)", "p(word in class)", "p(word)", "Weight")
    total = 0
    for member, weight in zip(mixture.members, weights, strict=True):
        p = [next(parts) for _ in member]
        steps = [f"{own:.3g}" for own in p] if len(p) > 1 else ["", ""]
        row(member[0].kind, f"`{member[0].child}`", *steps, f"{np.prod(p):.3g}", f"{weight:.2f}")
        total += weight * np.prod(p)
    print(f"\nThe weighted sum, before the cache: {total:.3g}")


if __name__ == "__main__":
    folder, sentence = sys.argv[1:]
    model, baseline = (flmopt.load(Path(folder, name)) for name in ("model.npz", "baseline.npz"))
    tagged = by_word(model, baseline, flmopt.make_corpus([sentence]))
    print()
    by_member(model, tagged)
