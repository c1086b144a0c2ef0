"""The events that judge a search of the full space: dev, and a fold of the training text.

While it searches, the fold is left out of the counts and the classes. Some events choose nothing,
so that they can tell whether the choices hold on new text.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import ALL, Corpus
from flmopt.corpus.fold import held_out_fold
from flmopt.corpus.hashed import HashedText, Mask, occurs_in
from flmopt.corpus.join import join_corpora
from flmopt.evolution.evaluator import DevEvaluator, default_memory
from flmopt.evolution.factor_pool import recipes, supplied_factors
from flmopt.evolution.settings import Fold, Task
from flmopt.lm.events import Events
from flmopt.lm.mixture import RULES
from flmopt.model.encoder import Encoder, held_out_events

_MAX_EVENTS = 24_000  # that judge each candidate
_MAX_CHECK_EVENTS = 10_000
_LEAST_EVENTS = 500  # of a fold, and of a check
_FOLD_SHARE = 0.1  # of the training text
_CHECK_SHARE = 1 / 3  # of a fold
_BLOCKS = 10
_COMPARED_RUNS = (1, 2, 3, 5)  # words
_MAX_DIFFERENCE = 0.04  # between the shares of dev's and the fold's runs that the rest has
_LEAST_MEMORY = 700 * 10**6  # tuning needs room beside the caches
_BYTES_PER_WORD, _MOST_MEMORY = 2000, 2000 * 10**6  # with extra text
_WHOLE_MEMORY_SHARE = 0.5  # beside a search on a fold, only the finished models need counts

Indices = NDArray[np.intp]


class Sample(NamedTuple):
    judged: Events  # in two shuffled halves
    is_dev: Mask  # for each judged event
    check: Events | None


def fold_of(task: Task) -> Fold | None:
    """None if dev is enough, or if the training text is too small or too unlike dev.

    Networks and extra text cost too much to be learnt twice, so their searches have no fold.
    """
    train, dev, settings = task.train, task.dev, task.settings
    room = _MAX_EVENTS - dev.words - len(dev)
    events = round(min(room / (1 - _CHECK_SHARE), _FOLD_SHARE * (train.words + len(train))))
    if settings.space != "full" or settings.neural or task.others or events < _LEAST_EVENTS:
        return None
    leaving, alone = held_out_fold(train, events)
    rest, text = train.select(~leaving, train.name), train.select(alone, train.name)
    if text.words < _LEAST_EVENTS or not _equally_new(text, dev, rest):
        return None
    return Fold(rest, text)


def evaluator_of(task: Task, fold: Fold | None) -> tuple[DevEvaluator, Sample]:
    """An evaluator of the training text without the fold, on dev with the fold."""
    train, derived = (fold.rest, fold.derived) if fold else (task.train, task.derived)
    factors = supplied_factors(task) + [recipe.name for recipe in recipes(task)]
    factors += (factor for spec in task.starts for factor in spec.factors)
    rules = replace(RULES, unk=task.settings.unk)
    encoder = Encoder.fit(train, factors, rules, task.vocabulary, derived)
    sample = sample_of(encoder, task.dev, fold.text if fold else None)
    memory = task.memory or default_memory(task.train, _LEAST_MEMORY)
    if task.others and not task.memory:
        memory = max(memory, min(_MOST_MEMORY, _BYTES_PER_WORD * task.others[ALL].words))
    if task.fold:
        memory = round(memory * (1 if fold else _WHOLE_MEMORY_SHARE))
    return DevEvaluator(encoder, train, sample.judged, memory, task.others, task.frontend), sample


def sample_of(encoder: Encoder, dev: Corpus, fold: Corpus | None) -> Sample:
    if fold is None:
        events = held_out_events(encoder, dev)
        order = _in_two_halves(np.arange(len(events)))
        judged = order[:: -(-len(events) // _MAX_EVENTS)]
        return _sample(events, judged, len(events), np.setdiff1d(order, judged))
    texts = [replace(x, columns={f: x.columns[f] for f in encoder.supplied}) for x in (dev, fold)]
    events = held_out_events(encoder, join_corpora(texts, dev.name))
    of_dev = int(np.searchsorted(events.rows, dev.words + len(dev)))
    of_fold, check = np.split(
        np.arange(of_dev, len(events)), [round((1 - _CHECK_SHARE) * (len(events) - of_dev))]
    )
    return _sample(events, _in_two_halves(np.arange(of_dev), of_fold), of_dev, check)


def _sample(events: Events, judged: Indices, of_dev: int, check: Indices) -> Sample:
    check = check[:: len(check) // _MAX_CHECK_EVENTS + 1]
    enough = len(check) >= _LEAST_EVENTS
    return Sample(events.take(judged), judged < of_dev, events.take(check) if enough else None)


def _in_two_halves(*texts: Indices) -> Indices:
    """The events of the texts, with each half shuffled. Neighbours, often alike, share a half."""
    half = np.concatenate([np.arange(len(text)) * _BLOCKS // len(text) % 2 for text in texts])
    return np.concatenate(texts)[np.argsort(half + np.random.default_rng(0).random(len(half)))]


def _equally_new(fold: Corpus, dev: Corpus, rest: Corpus) -> bool:
    """A dev text of another domain says what the user wants, and a fold must not outvote it."""
    *asked, known = map(HashedText, (fold, dev, rest))
    for size in _COMPARED_RUNS:
        runs = known.runs(size)
        found = [occurs_in(text.runs(size), runs) for text in asked]
        if all(map(len, found)) and abs(found[0].mean() - found[1].mean()) > _MAX_DIFFERENCE:
            return False
    return True
