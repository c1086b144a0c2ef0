"""The check that every kind of model must pass: steps give the probabilities of bulk scoring."""

import numpy as np


def walk(model, tokens, state=None):
    state, logprobs = state or model.start(), []
    for token in tokens:
        logprob, state = model.advance(state, token)
        logprobs.append(logprob)
    return logprobs, state


def assert_steps_as_it_scores(model, corpus, rtol=1e-9):
    expected, found = model.score(corpus, keep_lines=True).logprobs, []
    for sentence, is_first in zip(corpus, corpus.document_starts, strict=True):
        if is_first:
            state = model.start()
        logprobs, state = walk(model, [*sentence, "</s>"], state)
        found += logprobs
    np.testing.assert_allclose(found, expected, rtol=rtol)
    in_pairs = [model.advance_many([state] * 2, [token, "</s>"])[0][0] for token in sentence[:2]]
    alone = [model.advance(state, token)[0] for token in sentence[:2]]
    np.testing.assert_allclose(in_pairs, alone, rtol=rtol)
    last = model.state_after(sentence[:2], state)
    np.testing.assert_allclose(model.distribution(last), model.distribution_once(last), rtol=rtol)
