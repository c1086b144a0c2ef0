"""The check that every kind of model must pass: steps give the probabilities of bulk scoring."""

import numpy as np


def walk(model, tokens):
    state, logprobs = model.start(), []
    for token in tokens:
        logprob, state = model.advance(state, token)
        logprobs.append(logprob)
    return logprobs, state


def assert_steps_as_it_scores(model, corpus, rtol=1e-9):
    expected, found = model.score(corpus, keep_lines=True).logprobs, []
    for sentence in corpus:
        found += walk(model, [*sentence, "</s>"])[0]
    np.testing.assert_allclose(found, expected, rtol=rtol)
