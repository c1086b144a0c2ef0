"""The space of mixtures of tuned components."""

import hashlib
import io
import math
import random
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from flmopt.corpus.corpus import ALL, TRAIN, WORD
from flmopt.corpus.hashed import Mask
from flmopt.evolution.cross_validation import THOROUGH, USUAL, CrossValidation, refined
from flmopt.evolution.evaluator import DevEvaluator, perplexity_of
from flmopt.evolution.factor_pool import SENTENCE, recipes, supplied_factors, uses, uses_documents
from flmopt.evolution.genome_json import (
    mixture_genome_from_json,
    mixture_genome_to_json,
    structure_digest,
)
from flmopt.evolution.held_out import evaluator_of
from flmopt.evolution.mixture_genome import (
    INHERITED,
    TUNED,
    Gene,
    MemberGenes,
    MixtureGenome,
    MixtureOperators,
    genome_of,
    member_of,
    new_genes,
    parts_of,
)
from flmopt.evolution.pieces import Pieces
from flmopt.evolution.settings import Task
from flmopt.evolution.space import Outcome, TableCounter, chance
from flmopt.evolution.stop import Stop, Stopped
from flmopt.evolution.thinning import Thinning
from flmopt.lm.component import Component, draw_member, drawn_kinds
from flmopt.lm.components.cache import SentenceCache
from flmopt.lm.components.document_cache import DocumentCache
from flmopt.lm.components.graph import Graph
from flmopt.lm.components.product import Product
from flmopt.lm.contexts import Context, table_of
from flmopt.lm.counts import Table
from flmopt.lm.marks import split_mark
from flmopt.lm.mixer import Mixer
from flmopt.lm.mixture import Mixture, tables_of
from flmopt.lm.model_spec import ModelSpec
from flmopt.lm.queries import Queries
from flmopt.lm.sampler import ContextSampler
from flmopt.lm.tuning import Schedule
from flmopt.model.model import Model

# Work is counted in the time that one node of a graph takes on one event.
_LOOKUP_WORK = 6  # of finding an event in one table
_MAX_PART_WORK = 120  # so that no candidate stalls a generation
_MAX_WORK = 1000  # so that the winner scores text quickly
_DOCUMENT_WORK = 1.5  # how many times more a model that reads documents may do
_DOCUMENT_PART_WORK = 300  # that each of its parts may do besides
_EXTRA_TEXT_WORK = 2  # and a model that counts extra text
_CHARGE = 2e-5  # the share of perplexity that one unit of work must save
_EXCESS_CHARGE = 10  # how many times more the work above _MAX_WORK is charged
_CAP_CHARGE = 0.02  # for filling a size cap, so that a context must earn the room that it takes
_THINNING_CHANCE = 0.5
_THINNED = 8  # mixtures in the first population under a cap
_LEAST_MEGABYTES = 0.002  # that a context is taken to cost
_CHECK_MEMORY = 100 * 10**6
_POPULATION = 24
_FIRST_CLASSES = 60  # the first members predict classes of about this many values
_START_ROUNDS = 4  # of tuning, for a user's mixture to regain what its parameters held
_MAX_DRAWN_CONTEXTS = 24

# The default budget is generations times the cost of one, which is counted in training words.
_BUDGET = 48_000_000
_WORDS_PER_EVENT = 39  # so many training words cost as much as one dev event
_USUAL_GENERATIONS, _MOST_GENERATIONS = 30, 100  # the range that the budget is kept within
_EVENTS_PER_GENERATION, _FEWEST_GENERATIONS = 60, 3  # a small dev text supports few choices


class FullSpace:
    """`evaluator` judges the candidates. `whole` has all the training text, and dev alone."""

    def __init__(self, task: Task, stop: Stop, evaluator: DevEvaluator | None = None) -> None:
        """A given `evaluator` is that of an earlier space on the same data and factors, or more."""
        self._task, settings = task, task.settings
        self._check: Queries | None = None
        self._is_dev: Mask | slice = slice(None)
        if evaluator is None:
            evaluator, sample = evaluator_of(task, task.fold)
            self._is_dev = sample.is_dev
            if sample.check is not None:
                self._check = Queries(evaluator.counts, sample.check, _CHECK_MEMORY)
        self.evaluator, dev = evaluator, evaluator.queries.events
        factors = supplied_factors(task) + [recipe.name for recipe in recipes(task)]
        self._sampler = ContextSampler(
            dev.sizes, factors, settings.order, uses_documents(task), [TRAIN, *task.others]
        )
        self._operators = MixtureOperators(self._sampler, settings.single_graph)
        self._thinning = Thinning(self._operators, self.megabytes, self._context_megabytes)
        wanted = {SentenceCache(): uses(task, SENTENCE), DocumentCache(): uses_documents(task)}
        caches = tuple(cache for cache, used in wanted.items() if used)
        words = tuple(self._sampler.word_contexts(3)[1:])
        self._mixer = Mixer() if settings.single_graph else Mixer(words, caches)
        self._validation = CrossValidation(self.evaluator.queries, self._mixer)
        self._max_work = _MAX_WORK * (_DOCUMENT_WORK if uses_documents(task) else 1)
        self._max_work *= _EXTRA_TEXT_WORK if task.others else 1
        self._growth = task.train.words / task.fold.rest.words if task.fold else 1.0
        self.population = settings.population or _POPULATION
        self.generations = _most_generations(task.others.get(ALL, task.train).words, len(dev))
        self._counter = TableCounter(evaluator, stop)

    @cached_property
    def whole(self) -> DevEvaluator:
        return evaluator_of(self._task, None)[0] if self._task.fold else self.evaluator

    @property
    def ngram_evaluator(self) -> DevEvaluator | None:
        return self.whole

    def initial(self) -> list[MixtureGenome]:
        """The user's specs, n-grams, and random mixtures, which are thinned to fit any cap."""
        settings = self._task.settings
        genomes = [self._tuned_afresh(self._genome_from(spec)) for spec in self._task.starts]
        if self._task.others:
            return genomes + self._with_other_texts(genomes[0])
        for _ in range(2 if settings.single_graph else 1):
            members = self._first_members()
            size = 1 if settings.single_graph else len(members)
            genomes += [genome_of(members[:size]), (members[0],), (members[-1],)]
        others = [kind for kind in drawn_kinds() if kind not in (Graph, Product)]
        for kind in () if settings.single_graph else others:
            genomes.append((members[-1], self._operators.new_member(kind)))
        if cap := settings.max_size:
            with suppress(Stopped):
                large = genome_of(members[:size])
                genomes += [self._thinning.shrunk(large, cap) for _ in range(_THINNED)]
        return genomes + [self._ngram(order) for order in (settings.order, 3, 2, 1)]

    def essential(self) -> list[MixtureGenome]:
        return [*map(self._genome_from, self._task.starts), self._ngram(3)]

    def draw(self, best: MixtureGenome) -> MixtureGenome:
        """Offer a random member to the best mixture.

        The first population's members are of few shapes, and large. So for a single graph, and
        under a size cap, the member's contexts are varied and their number is random too.
        """
        settings = self._task.settings
        if not (settings.single_graph or settings.max_size):
            return self._operators.offer(best)
        member = tuple(self._scrambled(gene.part) for gene in self._operators.new_member())
        most = 0 if settings.single_graph else len(best)
        return genome_of([*random.sample(best, random.randint(0, most)), new_genes(member)])

    def mutate(self, genome: MixtureGenome) -> MixtureGenome:
        """Under a cap, a mutation may make room for itself."""
        if self._task.settings.max_size and chance(_THINNING_CHANCE):
            genome = self._thinning.thinned(genome)
        return self._operators.mutate(genome)

    def mate(self, first: MixtureGenome, second: MixtureGenome) -> MixtureGenome:
        return self._operators.mate(first, second)

    def key(self, genome: MixtureGenome) -> bytes:
        members = sorted(
            b"".join(structure_digest(gene.part) for gene in member) for member in genome
        )
        return hashlib.sha256(b"+".join(members)).digest()

    def describe(self, genome: MixtureGenome) -> str:
        members = " + ".join(" ".join(gene.part.label for gene in member) for member in genome)
        return f"{members} #{self.key(genome).hex()[:10]}"

    def effort(self, genome: MixtureGenome) -> int:
        changed = (gene for member in genome for gene in member if gene.state != TUNED)
        return sum(
            len(gene.part.contexts) * (1 if gene.state == INHERITED else 5) for gene in changed
        )

    def evaluate(self, genome: MixtureGenome) -> Outcome | None:
        parts, queries = parts_of(genome), self.evaluator.queries
        tables, cap = self._tables(genome), self._task.settings.max_size
        if not self._counter.count(tables, cap):
            return None
        megabytes = self._growth * self.evaluator.megabytes(tables, parts)
        if cap and megabytes > cap:
            return None
        works = [queries.memo.get(self._work, part) for part in parts]
        most = _MAX_PART_WORK * (_EXTRA_TEXT_WORK if self._task.others else 1)
        besides = (_DOCUMENT_PART_WORK if part.reads_documents else 0 for part in parts)
        if any(work > most + more for work, more in zip(works, besides, strict=True)):
            return None
        work = sum(works) + _LOOKUP_WORK * len(tables)
        after = self._validation.tune(genome)
        p = self._validation.judge(after)[0]
        fitness = self._task.settings.charged(perplexity_of(p), megabytes)
        fitness *= 1 + _CHARGE * (work + _EXCESS_CHARGE * max(0, work - self._max_work))
        fitness *= 1 + (_CAP_CHARGE * megabytes / cap if cap else 0)
        pairs = zip(sum(genome, ()), sum(after, ()), strict=True)
        tuned = b"".join(new.data for old, new in pairs if old.state != TUNED)
        nodes = sum(len(part.contexts) for part in parts)
        return Outcome(perplexity_of(p[self._is_dev]), fitness, nodes, megabytes, tuned)

    def megabytes(self, genome: MixtureGenome) -> float:
        """The size of the genome's file, when it has counted all the training text."""
        self._counter.count(tables := self._tables(genome), None)
        return self._growth * self.evaluator.megabytes(tables, parts_of(genome))

    def checked(self, genome: MixtureGenome, outcome: Outcome) -> float:
        """The genome's fitness on the events that chose nothing, if there are any."""
        if self._check is None:
            return outcome.fitness
        charges = outcome.fitness / perplexity_of(self._validation.judge(genome)[0])
        return charges * perplexity_of(self._validation.averaged(genome).probabilities(self._check))

    def on_dev(self, genome: MixtureGenome, outcome: Outcome) -> Outcome:
        """The outcome with all the training text counted, cross-validated on dev alone."""
        if not self._task.fold:
            return outcome
        p = CrossValidation(self.whole.queries, self._mixer).judge(genome, self._task.jobs)[0]
        megabytes = self.whole.megabytes(self._tables(genome), parts_of(genome))
        return outcome._replace(dev_ppl=perplexity_of(p), megabytes=megabytes)

    def adopt(self, genome: MixtureGenome, outcome: Outcome) -> MixtureGenome:
        data = io.BytesIO(outcome.tuned)
        return tuple(
            tuple(g if g.state == TUNED else Gene(g.part, data.read(len(g.data)), TUNED) for g in p)
            for p in genome
        )

    def to_json(self, genome: MixtureGenome, pieces: Pieces, tuned: bool) -> Any:
        return mixture_genome_to_json(genome, pieces, tuned)

    def from_json(self, data: Any, pieces: Pieces) -> MixtureGenome:
        return mixture_genome_from_json(data, pieces)

    def finish(self, genome: MixtureGenome) -> Model:
        """Parameters that were tuned without the fold's counts are then adapted to all counts."""
        jobs = self._task.jobs
        spec = self.spec_of(genome, THOROUGH if len(genome) > 1 else USUAL, jobs)
        if self._task.fold:
            spec = refined(spec, self.whole.queries, jobs)
        return self.whole.model(spec, jobs)

    def spec_of(self, genome: MixtureGenome, schedule: Schedule, jobs: int | None) -> Mixture:
        derived = [factor.recipe for factor in self._task.derived]
        mixture = self._validation.mixture(genome, derived, jobs, schedule)
        return replace(mixture, rules=self.evaluator.encoder.numbering.rules)

    def _tables(self, genome: MixtureGenome) -> tuple[Table, ...]:
        return tables_of(list(map(member_of, genome)), self._validation.mixer_of(genome))

    def _work(self, part: Component) -> float:
        return part.work(self.evaluator.queries)

    def _context_megabytes(self, part: Component, context: Context) -> float:
        """What the context adds to a component that has no other."""
        child = split_mark(context)
        tables = [table_of(c, part.child, part.given) for c in ((), child.parents)]
        tables = [table.of_text(child.text or part.text) for table in tables]
        added = self.evaluator.megabytes(tables) - self.evaluator.megabytes(tables[:1])
        return _LEAST_MEGABYTES + (0 if child.half_life else added)

    def _ngram(self, order: int) -> MixtureGenome:
        contexts = self._sampler.word_contexts(order)
        return (new_genes((Graph.over(self._sampler, WORD, None, contexts),)),)

    def _first_members(self) -> list[MemberGenes]:
        """Three products and two graphs that each predict another class, and a graph of words."""
        sizes, draw = self._sampler.sizes, self._operators.new_member
        ranked = sorted(
            self._sampler.targets, key=lambda target: abs(math.log(sizes[target] / _FIRST_CLASSES))
        )
        targets = random.sample(ranked[:4], len(ranked[:4]))[:3]
        products = [draw(Product, target) for target in targets]
        products[1:] = map(self._within_sentence, products[1:])  # documents are slow to read
        others = [target for target in ranked[:7] if target not in targets]
        graphs = [draw(Graph, target) for target in random.sample(others, len(others))[:2]]
        return [*products, *graphs, draw(Graph, None)]

    def _within_sentence(self, member: MemberGenes) -> MemberGenes:
        def cut(part: Component) -> Component:
            contexts = [context for context in part.contexts if not split_mark(context).half_life]
            return part.over(self._sampler, part.child, part.given, contexts).counting(part.text)

        parts = member_of(member)
        return new_genes(tuple(cut(part) if part.reads_documents else part for part in parts))

    def _with_other_texts(self, genome: MixtureGenome) -> list[MixtureGenome]:
        """The ways to begin counting each other text, given the best mixture without them."""

        def drawn(text: str, kind: type[Component], target: str | None) -> MemberGenes:
            member = draw_member(self._sampler, kind, target)
            return new_genes(tuple(part.counting(text) for part in member))

        if self._task.settings.single_graph:
            ((gene,),) = genome
            return [((gene.inherit(gene.part.counting(text)),),) for text in self._task.others]
        of_all = (factor.recipe.name for factor in self._task.derived if factor.recipe.text == ALL)
        targets: list[str | None] = [name for name in of_all if name in self._sampler.targets]
        targets = targets or [member[0].part.child for member in genome[:1] if len(member) > 1]
        members = [drawn(ALL, Product, target) for target in targets]
        members[1:] = map(self._within_sentence, members[1:])
        members += [drawn(ALL, Graph, target) for target in [*targets[-1:], None]]
        genomes = [
            genome_of([*kept, *added])
            for kept in (genome, genome[::2], genome[-1:])
            for added in (members, members[::-2], members[-1:])
        ]
        apart = [drawn(text, Graph, None) for text in self._task.others if text != ALL]
        return [*genomes, genome_of([*genome, *apart]), genome_of([*genome, *members, *apart])]

    def _scrambled(self, part: Component) -> Component:
        if not part.contexts:
            return part
        count = round(_MAX_DRAWN_CONTEXTS ** random.triangular(0, 1, 0))  # mostly few
        contexts = [
            random.choice([context, self._sampler.vary(context, part.takes_triggers)])
            for context in random.choices(part.contexts, k=count)
        ]
        return part.over(self._sampler, part.child, part.given, contexts).counting(part.text)

    def _genome_from(self, spec: ModelSpec) -> MixtureGenome:
        """The spec's structure alone. Its parameters may have seen both halves of dev."""
        return genome_of(map(new_genes, spec.starting_members(self._sampler)))

    def _tuned_afresh(self, genome: MixtureGenome) -> MixtureGenome:
        for _ in range(_START_ROUNDS):
            genome = tuple(
                tuple(Gene(gene.part, gene.data, INHERITED) for gene in member)
                for member in self._validation.tune(genome)
            )
        return genome


def _most_generations(train_words: int, dev_events: int) -> int:
    """The most generations: about a minute on two cores, and fewer where there are few events."""
    by_time = max(_BUDGET / (train_words + _WORDS_PER_EVENT * dev_events), _USUAL_GENERATIONS)
    supported = dev_events / _EVENTS_PER_GENERATION
    return max(_FEWEST_GENERATIONS, round(min(by_time, supported, _MOST_GENERATIONS)))
