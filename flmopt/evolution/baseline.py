"""The baseline of a search: the Kneser-Ney n-gram of the order that is best on dev."""

from dataclasses import replace

from flmopt.evolution.evaluator import DevEvaluator, perplexity_of
from flmopt.evolution.settings import Task
from flmopt.lm.backoff.spec import ngram
from flmopt.lm.events import Rules
from flmopt.lm.queries import Queries
from flmopt.model.encoder import Encoder, held_out_events
from flmopt.model.model import Model
from flmopt.threads import thread_map

_ORDERS = range(2, 6)
_QUERY_BYTES = 200 * 10**6


def train_baseline(task: Task, shared: DevEvaluator | None) -> Model:
    """With `shared`, the baseline and the search count the word n-grams only once."""
    child = task.settings.child
    rules = Rules(virtual_begin=False, unk=task.settings.unk)
    specs = [replace(ngram(order, child=child), rules=rules) for order in _ORDERS]
    encoder = Encoder.fit(task.train, [child], rules, task.vocabulary)
    dev = held_out_events(encoder, task.dev, child)
    evaluator = shared or DevEvaluator(encoder, task.train, dev, task.memory)
    queries = Queries(evaluator.counts, dev, task.memory or _QUERY_BYTES)
    perplexities = thread_map(lambda x: perplexity_of(x.probabilities(queries)), specs, task.jobs)
    return evaluator.model(specs[perplexities.index(min(perplexities))], task.jobs)
