"""The factor study: equal searches for one backoff graph, by set of factors and by order."""

import gc
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np

from flmopt.corpus.corpus import WORD, Corpus, named_factors
from flmopt.corpus.mismatch import require_words
from flmopt.corpus.overlap import check_overlap
from flmopt.errors import CorpusError, SearchError
from flmopt.evolution import factor_pool
from flmopt.evolution.evaluator import DevEvaluator
from flmopt.evolution.full_space import FullSpace
from flmopt.evolution.loop import Evolution
from flmopt.evolution.mixture_genome import MixtureGenome
from flmopt.evolution.result import SearchResult
from flmopt.evolution.search import find_best
from flmopt.evolution.settings import SearchSettings, Task
from flmopt.evolution.space import Outcome
from flmopt.evolution.stop import Stop, Stopped, stop_on_ctrl_c
from flmopt.evolution.workers import workers
from flmopt.factors.derived import fit_recipes
from flmopt.lm.backoff.spec import ngram
from flmopt.lm.model_spec import ModelSpec
from flmopt.model.base import LanguageModel
from flmopt.model.comparable import require_comparable
from flmopt.model.encoder import held_out_events
from flmopt.model.frontend import Frontend
from flmopt.model.scores import Scores

NAMES = {"P": "POS", "L": "LID", "C": "CSL"}
NGRAMS, FACTORS, ORDERS, SEARCH, OTHERS = "ngram", "factors", "order", "search", "model"  # groups
ORDER = 5
MAX_FACTORS = 5
_DEFAULT = "Default search"
_MAX_MUTATIONS = 4  # for one offspring, once the parents' near neighbours are all known

Factors = tuple[str, ...]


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


@dataclass(frozen=True, eq=False)
class Ablation:
    rows: list[Row]
    train: Corpus
    dev: Corpus
    test: Corpus
    summary: dict[str, Any] = field(repr=False)  # the settings, digests and times
    search: SearchResult | None = field(repr=False)  # the default search


def study_factors(
    train: Corpus,
    dev: Corpus,
    test: Corpus,
    *,
    factors: str | Iterable[str] | None = None,
    models: Mapping[str, LanguageModel] | None = None,
    vocabulary: Sequence[str] | None = None,
    evaluations: int | None = None,
    seeds: int = 3,
    seed: int = 0,
    default_search: bool = True,
    jobs: int | None = None,
    progress: Callable[[Row], None] = lambda row: None,
    frontend: Frontend | None = None,
) -> Ablation:
    """Measure what each of `factors` adds to the words: by default P, L and C, where present.

    `models` become extra rows. Ctrl-C ends the study early, with the rows that are complete.
    `frontend` made the texts, and goes to the winner of the default search.
    """
    started, chosen = time.monotonic(), _factors(train, factors)
    require_words(train)
    dev, overlaps = check_overlap(train, dev, test)
    task = Task(train, dev, vocabulary, [], SearchSettings(), jobs=jobs)
    for corpus in (dev, test) if default_search else ():  # it would fail only at the end
        corpus.require(factor_pool.supplied_factors(task))
    with stop_on_ctrl_c() as stop:
        study = _Study(task, test, chosen, range(seed, seed + seeds), evaluations, stop)
        rows = [study.ngram(order) for order in range(2, ORDER + 1)]
        extras = [_extra(name, model, rows[0], dev, test) for name, model in (models or {}).items()]
        summary, found = study.summary(), None
        summary["overlap"] = {name: own.summary() for name, own in overlaps.items()}
        summary["interrupted"] = _collect(study.rows(), rows, progress) or stop.interrupted
    del study
    gc.collect()  # its caches, which cycles hold, would stay beside those of the search
    if default_search and not summary["interrupted"]:
        summary["interrupted"] = True
        with suppress(KeyboardInterrupt):
            found = find_best(
                train, dev, test, vocabulary=vocabulary, seed=seed, jobs=jobs, frontend=frontend
            )
            summary["interrupted"] = found.summary["interrupted"]
    if found:
        name = f"{_DEFAULT}, interrupted" if summary["interrupted"] else _DEFAULT
        scores = found.scores["dev"].best, found.scores["test"].best
        rows.append(Row(SEARCH, name, *scores, evaluations=len(found.history)))
    summary["seconds"] = round(time.monotonic() - started, 2)
    return Ablation(rows + extras, train, dev, test, summary, found)


def _collect(coming: Iterator[Row], rows: list[Row], progress: Callable[[Row], None]) -> bool:
    """Add to `rows`. Returns whether Ctrl-C came before the end."""
    try:
        for row in coming:
            rows.append(row)
            progress(row)
    except (KeyboardInterrupt, Stopped):
        if rows[-1].group == NGRAMS:
            raise KeyboardInterrupt from None
        return True
    return False


class _Study:
    """Its rows share one evaluator, and so their counts."""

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
        task = replace(task, settings=SearchSettings((WORD, *factors), single_graph=True))
        recipes = factor_pool.recipes(task)
        self._task = replace(task, derived=fit_recipes(recipes, task.train, task.jobs))
        self._evaluator = FullSpace(self._task, stop).evaluator
        held_out_events(self._evaluator.encoder, test)
        self._test, self._factors, self._seeds, self._stop = test, factors, seeds, stop
        self._evaluations = evaluations or _budget(task.train, task.dev)

    def summary(self) -> dict[str, Any]:
        return {
            "factors": list(self._factors),
            "evaluations": self._evaluations,
            "seeds": list(self._seeds),
            "digests": self._task.identity()["digests"] | {"test": self._test.digest},
        }

    def ngram(self, order: int) -> Row:
        model = self._evaluator.model(ngram(order), self._task.jobs)
        scores = model.score(self._task.dev), model.score(self._test)
        return Row(NGRAMS, f"Kneser-Ney {order}-gram", *scores, order=order)

    def rows(self) -> Iterator[Row]:
        """A search starts from the winners of the same seed over its subsets.

        Each order starts from the all-factor winner, cut to that order, and from the winner of the
        order below. So order 5 too is searched again, and has had no more tries than order 6.
        """
        factors, winners = self._factors, dict[Factors, list[MixtureGenome]]()
        for size in range(len(factors) + 1):
            for subset in combinations(factors, size):
                starts = [genomes for own, genomes in winners.items() if set(own) < set(subset)]
                row, winners[subset] = self._row(FACTORS, subset, ORDER, starts[::-1])
                yield row
        below = winners[factors]
        for order in range(2, ORDER + 2):
            row, below = self._row(ORDERS, factors, order, [winners[factors], below])
            yield replace(row, name=f"{row.name}, order {order}")

    def _row(
        self, group: str, factors: Factors, order: int, starts: list[list[MixtureGenome]]
    ) -> tuple[Row, list[MixtureGenome]]:
        """The row of the seed with the best fitness on dev, and each seed's winner."""
        genomes, finished = [], []
        for index, seed in enumerate(self._seeds):
            settings = SearchSettings((WORD, *factors), order, seed=seed, single_graph=True)
            task = replace(self._task, settings=settings)
            own_starts = [by_seed[index] for by_seed in starts]
            space = _SeededSpace(task, self._stop, self._evaluator, own_starts)
            evolution = _evolve(task, space, self._evaluations, self._stop)
            genomes.append(evolution.parents[0].genome)
            model = space.finish(genomes[-1])[0]
            finished.append((evolution.best.fitness, model, len(evolution.history)))
        tests = [model.score(self._test) for _, model, _ in finished]
        best = int(np.argmin([fitness for fitness, _, _ in finished]))
        _, model, count = finished[best]
        figures = model.score(self._task.dev), tests[best], model.spec, factors, order, count
        name = " + ".join(["Words", *(NAMES.get(factor, factor) for factor in factors)])
        return Row(group, name, *figures, tuple(s.ppl for s in tests)), genomes


class _SeededSpace(FullSpace):
    """Starts from genomes, which keep the parameters that they have for each half of dev."""

    def __init__(
        self, task: Task, stop: Stop, evaluator: DevEvaluator, starts: list[MixtureGenome]
    ) -> None:
        super().__init__(task, stop, evaluator)
        self._starts, self.mutations = starts, 1

    def mutate(self, genome: MixtureGenome) -> MixtureGenome:
        for _ in range(self.mutations):
            genome = super().mutate(genome)
        return genome

    def initial(self) -> list[MixtureGenome]:
        genomes: list[MixtureGenome] = []
        for ((gene,),) in self._starts:
            cut = ([p for p in c if p.lag in self._sampler.lags] for c in gene.part.contexts)
            genomes.append(((self._operators.with_contexts(gene, cut),),))
        return genomes + super().initial()


def _evolve(
    task: Task, space: _SeededSpace, evaluations: int, stop: Stop
) -> Evolution[MixtureGenome]:
    """Score exactly this many graphs, unless even long leaps find no new ones."""
    evolution = Evolution(space, task.settings)
    with workers(task, space, None, stop) as pool:

        def within_budget(genomes: list[MixtureGenome]) -> list[Outcome | None]:
            outcomes = pool.score(genomes[: evaluations - len(evolution.history)])
            return outcomes + [None] * (len(genomes) - len(outcomes))

        while len(evolution.history) < evaluations and space.mutations <= _MAX_MUTATIONS:
            if not evolution.step(within_budget):
                space.mutations *= 2
    return evolution


def _factors(train: Corpus, named: str | Iterable[str] | None) -> Factors:
    if named is None:
        return tuple(factor for factor in NAMES if factor in train.factors)
    factors = tuple(factor for factor in dict.fromkeys(named_factors(named)) if factor != WORD)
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


def _budget(train: Corpus, dev: Corpus) -> int:
    """Graphs for each search: fewer for a large text, and where dev can support few choices."""
    return round(max(48, min(1.4e8 / train.words, dev.words / 8, 600)))
