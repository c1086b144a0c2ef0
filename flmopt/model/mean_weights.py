"""Measuring a mixture's weights, which vary with the context, on real text."""

from dataclasses import replace

import numpy as np

from flmopt.corpus.corpus import Corpus
from flmopt.lm.events import Events
from flmopt.lm.mixture import Mixture
from flmopt.lm.panels import MeanWeights
from flmopt.model.encoder import held_out_events
from flmopt.model.model import Model

_SAMPLE = 5000  # events


def with_mean_weights(model: Model, text: Corpus) -> Model:
    """The same model, whose spec keeps the means of its weights on a sample of the text."""
    if not isinstance(spec := model.spec, Mixture):
        return model
    means = MeanWeights.of(spec.sections(model.queries(sample_events(model, text))))
    return replace(model, spec=replace(spec, mean_weights=means))


def sample_events(model: Model, text: Corpus) -> Events:
    """A few thousand events, spread evenly over a text."""
    events = held_out_events(model.encoder, model.frontend.prepare(text, False), model.child)
    return events.take(np.arange(0, len(events), -(-len(events) // _SAMPLE)))
