"""The baseline of a search: the Kneser-Ney n-gram that is best on dev, up to the search's order.

It gets what the winner gets. So it is interpolated with the same n-gram of any other text, and
with documents it has a tuned cache.
"""

from dataclasses import replace
from typing import NamedTuple

from flmopt.corpus.corpus import TRAIN
from flmopt.evolution.cross_validation import CrossValidation
from flmopt.evolution.evaluator import DevEvaluator, perplexity_of
from flmopt.evolution.factor_pool import parent_pool, uses_documents
from flmopt.evolution.mixture_genome import new_genes
from flmopt.evolution.settings import MAX_ORDER, Task
from flmopt.lm.backoff.spec import ngram
from flmopt.lm.components.document_cache import DocumentCache
from flmopt.lm.events import Rules
from flmopt.lm.mixer import Mixer
from flmopt.lm.model_spec import ModelSpec
from flmopt.lm.queries import Queries
from flmopt.model.encoder import Encoder, held_out_events
from flmopt.model.model import Model
from flmopt.threads import thread_map

_QUERY_BYTES = 200 * 10**6


class Fallback(NamedTuple):
    """A model that wins if the search finds no better one."""

    model: Model
    dev_ppl: float
    megabytes: float


class Baseline(NamedTuple):
    model: Model
    fallback: Fallback | None  # the same model, unless the user's limits rule it out as a winner
    plain: Model  # Kneser-Ney alone


def train_baseline(task: Task, shared: DevEvaluator | None) -> Baseline:
    """With `shared`, the baseline and the search count the word n-grams only once."""
    settings, child = task.settings, task.settings.child
    rules = Rules(virtual_begin=False, unk=settings.unk)
    specs = [replace(ngram(order, child=child), rules=rules) for order in _orders(task)]
    encoder = Encoder.fit(task.train, [child], rules, task.vocabulary)
    dev = held_out_events(encoder, task.dev, child)
    evaluator = shared or DevEvaluator(encoder, task.train, dev, task.memory, None, task.frontend)
    queries = Queries(evaluator.counts, dev, task.memory or _QUERY_BYTES)
    figures = thread_map(lambda x: perplexity_of(x.probabilities(queries)), specs, task.jobs)
    dev_ppl = dict(zip(specs, figures, strict=True))
    plain = model = evaluator.model(min(specs, key=dev_ppl.__getitem__), task.jobs)
    megabytes = {spec: evaluator.megabytes(spec.tables) for spec in specs}
    if shared and (task.others or uses_documents(task)):
        model = shared.model(_strengthened(task, plain.spec, shared), task.jobs)
        size = model.behind(task.frontend).megabytes if task.frontend else model.megabytes
        if _may_win(task, plain.spec, size) and not settings.single_graph:
            return Baseline(model, Fallback(model, model.perplexity(task.dev), size), plain)
    if not (allowed := [spec for spec in specs if _may_win(task, spec, megabytes[spec])]):
        return Baseline(model, None, plain)
    best = min(allowed, key=lambda spec: settings.charged(dev_ppl[spec], megabytes[spec]))
    fallback = plain if best == plain.spec else evaluator.model(best, task.jobs)
    return Baseline(model, Fallback(fallback, dev_ppl[best], megabytes[best]), plain)


def _strengthened(task: Task, spec: ModelSpec, evaluator: DevEvaluator) -> ModelSpec:
    """The n-gram of each text that the winner may count, mixed and tuned as the winner is."""
    genome = tuple(new_genes((spec.counting(text),)) for text in (TRAIN, *task.others))
    mixer = Mixer((), (DocumentCache(),) if uses_documents(task) else ())
    mixture = CrossValidation(evaluator.queries, mixer).mixture(genome, (), task.jobs)
    return replace(mixture, rules=spec.rules)


def _orders(task: Task) -> range:
    """The baseline may look as far back as the winner may, whose starting specs keep their lags."""
    settings = task.settings
    lags = [p.lag for p in parent_pool(task)] if settings.parents else [settings.order - 1]
    lags += (p.lag for spec in task.starts for table in spec.tables for p in table.parents)
    highest = min(max(lags) + 1, MAX_ORDER)
    return range(min(2, highest), highest + 1)


def _may_win(task: Task, spec: ModelSpec, megabytes: float) -> bool:
    """Whether an n-gram keeps to the user's limits on parents, discounts and size."""
    settings = task.settings
    return (
        set().union(*spec.contexts) <= {*parent_pool(task)}
        and (settings.discounts is None or "kndiscount" in settings.discounts)
        and (settings.max_size is None or megabytes <= settings.max_size)
    )
