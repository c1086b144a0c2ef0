"""The factor study: equal searches for one backoff graph, by set of factors and by order."""

import gc
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from itertools import combinations
from typing import Any, Unpack, cast

import numpy as np

from flmopt.corpus.corpus import WORD, Corpus, named_factors
from flmopt.corpus.mismatch import require_words
from flmopt.corpus.overlap import check_overlap
from flmopt.corpus.vocabulary import as_words
from flmopt.corpus.word_factors import with_word_factors
from flmopt.display import html_note, html_table
from flmopt.errors import CorpusError, SearchError
from flmopt.evaluation.islands import Archipelago, Factors, Graphs, Island, Scope
from flmopt.evaluation.srilm_graphs import SrilmGraphs
from flmopt.evaluation.tuned_graphs import TunedGraphs
from flmopt.evolution import factor_pool
from flmopt.evolution.evaluator import DevEvaluator
from flmopt.evolution.held_out import sample_of
from flmopt.evolution.options import SharedOptions, SpaceName
from flmopt.evolution.result import SearchResult
from flmopt.evolution.search import find_best
from flmopt.evolution.settings import SearchSettings, Task
from flmopt.evolution.stop import Stop, stop_on_ctrl_c
from flmopt.lm.backoff.spec import ngram
from flmopt.lm.counts import Counts
from flmopt.lm.events import Events, Rules
from flmopt.lm.mixture import RULES
from flmopt.lm.model_spec import ModelSpec
from flmopt.lm.queries import Queries
from flmopt.model.base import LanguageModel
from flmopt.model.comparable import require_comparable
from flmopt.model.encoder import Encoder, held_out_events
from flmopt.model.frontend import Frontend
from flmopt.model.loading import ModelLike, as_model
from flmopt.model.model import train as train_model
from flmopt.model.scores import Scores
from flmopt.threads import thread_map

NAMES = {"P": "POS", "L": "LID", "C": "CSL"}
NGRAMS, FACTORS, ORDERS, SEARCH, OTHERS = "ngram", "factors", "order", "search", "model"  # groups
ORDER = 5
MAX_FACTORS = 5
_DEFAULT = "Default search"
_MOST_EVALUATIONS = {"full": 150, "srilm": 300}
# A larger training text, or a smaller dev text, gets only a share of those evaluations.
_QUICK_TRAIN_WORDS, _AMPLE_DEV_WORDS, _LEAST_SHARE = 230_000, 2400, 0.2
# The caches' bytes: of counts, of dev's statistics for the searches, and of those for the rows.
_BYTES_PER_WORD, _MOST_COUNTS_MEMORY = 800, 700 * 10**6
_DEV_MEMORY, _SCORING_MEMORY = 400 * 10**6, 50 * 10**6


@dataclass(frozen=True, eq=False)
class Row:
    group: str
    name: str
    dev: Scores = field(repr=False)
    test: Scores = field(repr=False)
    spec: ModelSpec | None = field(default=None, repr=False)  # of a single graph's search
    factors: Factors = ()  # besides the word
    order: int | None = None
    evaluations: int | None = None  # for each seed
    by_seed: tuple[float, ...] = ()  # the test perplexity of each seed's winner


@dataclass(frozen=True, eq=False, repr=False)
class Ablation:
    rows: list[Row]
    train: Corpus
    dev: Corpus
    test: Corpus
    summary: dict[str, Any]  # the settings, digests and times
    search: SearchResult | None  # the default search

    def __repr__(self) -> str:
        best = min(self.rows, key=lambda row: row.dev.ppl)
        return f"<Ablation of {len(self.rows)} rows: '{best.name}' is best on dev>"

    def _repr_html_(self) -> str:
        rows = ((row.name, row.dev.ppl, row.test.ppl) for row in self.rows)
        note = html_note("write_tables adds the intervals, which show what is more than noise.")
        return (
            html_table("Perplexity of each set of factors", ("Model", "Dev", "Test"), rows) + note
        )


class StudyOptions(SharedOptions, total=False):
    space: SpaceName
    models: Mapping[str, ModelLike] | None
    evaluations: int | None
    seeds: int
    default_search: bool
    progress: Callable[[Row], None] | None


STUDY_DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(StudyOptions.__annotations__),
    **{"space": "full", "seed": 0, "seeds": 3, "default_search": True},
}


def study_factors(
    train: Corpus,
    dev: Corpus,
    test: Corpus,
    frontend: Frontend | None = None,
    **options: Unpack[StudyOptions],
) -> Ablation:
    """`flmopt.ablate`, for tagged corpora. `frontend` made them, for the default search."""
    started, given = time.monotonic(), cast(StudyOptions, STUDY_DEFAULTS | options)
    train, seed, jobs = (
        with_word_factors(train, given["word_factors"]),
        given["seed"],
        given["jobs"],
    )
    chosen, vocabulary = _factors(train, given["factors"]), as_words(given["vocabulary"])
    models = {name: as_model(model) for name, model in (given["models"] or {}).items()}
    default_search, seeds = given["default_search"], range(seed, seed + given["seeds"])
    require_words(train)
    dev, overlaps = check_overlap(train, dev, test)
    task = Task(train, dev, vocabulary, [], SearchSettings(), jobs=jobs)
    for corpus in (dev, test) if default_search else ():  # it would fail only at the end
        corpus.require(x for x in factor_pool.supplied_factors(task) if x not in train.functions)
    with stop_on_ctrl_c() as stop:
        own = replace(task, settings=SearchSettings((WORD, *chosen), space=given["space"]))
        study = _Study(own, test, chosen, seeds, given["evaluations"], stop)
        rows = list(study.ngrams)
        extras = [_extra(name, model, rows[0], dev, test) for name, model in models.items()]
        cut_short = _collect(study.rows(), rows, given["progress"] or (lambda row: None))
        summary, found = study.summary(), None
        summary["overlap"] = {name: own.summary() for name, own in overlaps.items()}
        summary["interrupted"] = cut_short or stop.interrupted
    del study
    gc.collect()  # its caches, which cycles hold, would stay beside those of the search
    if default_search and not summary["interrupted"]:
        summary["interrupted"] = True
        with suppress(KeyboardInterrupt):
            shared: SharedOptions = {"vocabulary": vocabulary, "seed": seed, "jobs": jobs}
            found = find_best(train, dev, test, space="full", frontend=frontend, **shared)
            summary["interrupted"] = found.summary["interrupted"]
    if found:
        name = f"{_DEFAULT}, interrupted" if summary["interrupted"] else _DEFAULT
        scores = found.scores["dev"].best, found.scores["test"].best
        by_seed = (scores[1].ppl,)
        rows.append(Row(SEARCH, name, *scores, evaluations=len(found.history), by_seed=by_seed))
    summary["seconds"] = round(time.monotonic() - started, 2)
    return Ablation(rows + extras, train, dev, test, summary, found)


def _collect(coming: Iterator[Row], rows: list[Row], progress: Callable[[Row], None]) -> bool:
    """Add to `rows`. Returns whether Ctrl-C came before the end."""
    try:
        for row in coming:
            rows.append(row)
            progress(row)
    except KeyboardInterrupt:
        if rows[-1].group == NGRAMS:
            raise
        return True
    return False


class _Study:
    """Its rows share their counts."""

    def __init__(
        self,
        task: Task,
        test: Corpus,
        factors: Factors,
        seeds: range,
        evaluations: int | None,
        stop: Stop,
    ) -> None:
        if not seeds or any(n is not None and n < 1 for n in (evaluations, task.jobs)):
            raise SearchError("Evaluations, seeds and jobs must be 1 or more.")
        self._task, self._factors, self._seeds, self._stop = task, factors, seeds, stop
        self._evaluations = evaluations or _budget(task)
        rules = Rules() if task.settings.space == "srilm" else RULES
        encoder = Encoder.fit(task.train, factors, rules, task.vocabulary)
        held_out = [held_out_events(encoder, text) for text in (task.dev, test)]
        self._graphs, counts = _graphs_of(task, encoder, held_out[0], stop)
        self._dev, self._test = (Queries(counts, events, _SCORING_MEMORY) for events in held_out)
        self.ngrams = [_ngram(order, task, test) for order in range(2, ORDER + 1)]

    def summary(self) -> dict[str, Any]:
        test = self.ngrams[0].test.corpus
        return {
            "factors": list(self._factors),
            "space": self._task.settings.space,
            "evaluations": self._evaluations,
            "seeds": list(self._seeds),
            "digests": self._task.identity()["digests"] | {"test": test.digest},
        }

    def rows(self) -> Iterator[Row]:
        """Each set of the factors, and then all of them at each order."""
        factors, sizes = self._factors, range(len(self._factors) + 1)
        sets = [Scope(subset, ORDER) for size in sizes for subset in combinations(factors, size)]
        orders = [Scope(factors, order) for order in range(2, ORDER + 2)]
        by_scope = {scope: self._islands(scope) for scope in dict.fromkeys(sets + orders)}
        islands = [island for own in by_scope.values() for island in own]
        Archipelago(islands, self._stop, self._task.jobs).evolve(self._evaluations)
        if self._stop.interrupted:
            self._evaluations = max(island.evaluations for island in islands)
        finished = thread_map(self._row, by_scope.values(), self._task.jobs)
        rows = dict(zip(by_scope, finished, strict=True))
        yield from (rows[scope] for scope in sets)
        for row in (rows[scope] for scope in orders):
            yield replace(row, group=ORDERS, name=f"{row.name}, order {row.order}")

    def _islands(self, scope: Scope) -> list[Island[Any]]:
        graphs = self._graphs(scope)
        return [Island(scope, seed, graphs) for seed in self._seeds]

    def _row(self, islands: list[Island[Any]]) -> Row:
        """The row of the seed with the best fitness on dev."""
        specs = [island.graphs.finish(island.parents[0].genome) for island in islands]
        tests = [_scores(spec, self._test, self.ngrams[0].test) for spec in specs]
        best = int(np.argmin([island.parents[0].fitness for island in islands]))
        dev = _scores(specs[best], self._dev, self.ngrams[0].dev)
        scope, by_seed = islands[best].scope, tuple(scores.ppl for scores in tests)
        name = " + ".join(["Words", *(NAMES.get(factor, factor) for factor in scope.factors)])
        figures = dev, tests[best], specs[best], *scope, islands[best].evaluations, by_seed
        return Row(FACTORS, name, *figures)


def _graphs_of(
    task: Task, encoder: Encoder, dev: Events, stop: Stop
) -> tuple[Callable[[Scope], Graphs[Any]], Counts]:
    """What makes each scope's space, and the counts that all of them share."""
    if task.settings.space == "srilm":
        evaluator = DevEvaluator(encoder, task.train, dev)
        return partial(SrilmGraphs, evaluator=evaluator, task=task, stop=stop), evaluator.counts
    counts = encoder.counts(
        task.train, min(_BYTES_PER_WORD * task.train.words, _MOST_COUNTS_MEMORY)
    )
    halves = sample_of(encoder, task.dev, None).judged
    return partial(TunedGraphs, queries=Queries(counts, halves, _DEV_MEMORY)), counts


def _ngram(order: int, task: Task, test: Corpus) -> Row:
    model = train_model(ngram(order), task.train, task.vocabulary)
    scores = model.score(task.dev), model.score(test)
    return Row(NGRAMS, f"Kneser-Ney {order}-gram", *scores, order=order)


def _scores(spec: ModelSpec, queries: Queries, like: Scores) -> Scores:
    """What the spec's model would score, without building it. `like` is of the same text."""
    logprobs = np.full_like(like.logprobs, np.nan)
    with np.errstate(divide="ignore"):  # an unsmoothed model has zeros
        logprobs[queries.events.rows] = np.log10(spec.probabilities(queries))
    return replace(like, logprobs=logprobs, signature=like.signature | asdict(spec.rules))


def _factors(train: Corpus, named: str | Iterable[str] | None) -> Factors:
    usual = [factor for factor in NAMES if factor in train.factors]
    asked = (*(usual if named is None else named_factors(named)), *train.functions)
    factors = tuple(factor for factor in dict.fromkeys(asked) if factor != WORD)
    train.require(factors)
    if len(factors) > MAX_FACTORS:
        raise SearchError(f"Each set of the factors is searched, so name {MAX_FACTORS} at most.")
    return factors


def _extra(name: str, model: LanguageModel, like: Row, dev: Corpus, test: Corpus) -> Row:
    try:
        scores = model.score(dev), model.score(test)
        require_comparable(like.test, scores[1])
    except CorpusError as cause:
        raise CorpusError(f"{name} cannot be a row of the table. {cause}") from None
    return Row(OTHERS, name, *scores)


def _budget(task: Task) -> int:
    """Graphs for each search: fewer for a large text, and where dev can support few choices."""
    share = min(_QUICK_TRAIN_WORDS / task.train.words, task.dev.words / _AMPLE_DEV_WORDS, 1)
    return round(_MOST_EVALUATIONS[task.settings.space] * max(share, _LEAST_SHARE))
