"""A mixture of components: its structure, its parameters and their joint gradient."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import flmopt.lm.components  # noqa: F401  (registers the kinds that a file may name)
from flmopt.arguments import checked_on_failure
from flmopt.corpus.corpus import TRAIN, WORD
from flmopt.errors import SpecError
from flmopt.factors.derived import Recipe
from flmopt.kernels import Floats
from flmopt.lm import wording
from flmopt.lm.component import Component, Member, component_from_json, register
from flmopt.lm.contexts import context_name, parse_context
from flmopt.lm.counts import Table
from flmopt.lm.events import MAX_NODES, TRIGGER, Events, Parent, Rules
from flmopt.lm.lookups import Lookups
from flmopt.lm.marks import split_mark
from flmopt.lm.mixer import LAST_PLACE, Mixer
from flmopt.lm.mixture_stepper import mixture_stepper
from flmopt.lm.model_spec import ModelSpec
from flmopt.lm.panels import MeanWeights, Section, mean_shares
from flmopt.lm.queries import Queries
from flmopt.lm.sampler import ContextSampler
from flmopt.lm.steps import Stepper
from flmopt.lm.tuning import LARGEST, NO_GRADIENT, Prior, Scorer
from flmopt.threads import thread_map

RULES = Rules(virtual_begin=False)
_THREADED_EVENTS = 2000
_BATCH = 50_000  # events that are scored at a time


@register
@checked_on_failure
@dataclass(frozen=True, repr=False)
class Mixture(ModelSpec):
    """`parameters` holds those of each part in turn, then the mixer's."""

    kind, child = "mixture", WORD
    smoothing, weights_vary = "three discounts D and its strength θ", True

    members: tuple[Member, ...]
    mixer: Mixer
    recipes: tuple[Recipe, ...]
    parameters: tuple[float, ...]
    rules: Rules = RULES
    mean_weights: MeanWeights | None = field(default=None, compare=False)  # on its search's dev

    @classmethod
    def of(cls, members: Sequence[Component], weights: Sequence[float]) -> Self:
        """Members with their default parameters, and weights that are the same in all contexts."""
        mixer = Mixer()
        rows = np.zeros((len(members), mixer.width))
        rows[:, 0] = np.log(np.maximum(weights, math.exp(-LARGEST)))
        parameters = np.concatenate([*(member.prior.mean for member in members), rows.ravel()])
        return cls(tuple((member,) for member in members), mixer, (), tuple(parameters.tolist()))

    @property
    def parts(self) -> list[Component]:
        """The components of all members."""
        return [part for member in self.members for part in member]

    @property
    def caches(self) -> Sequence[Component]:
        return self.mixer.caches

    @property
    def components(self) -> Sequence[Component]:
        return (self, *(x for part in (*self.parts, *self.caches) for x in part.components))

    @cached_property
    def tables(self) -> tuple[Table, ...]:
        return tables_of(self.members, self.mixer)

    @property
    def history_factors(self) -> set[str]:
        return super().history_factors.union(*(x.history_factors for x in self.components[1:]))

    @property
    def lookback(self) -> int:
        return max(LAST_PLACE, super().lookback, *(x.lookback for x in self.components[1:]))

    @property
    def reads_documents(self) -> bool:
        return any(component.reads_documents for component in self.components[1:])

    @cached_property
    def priors(self) -> list[Prior]:
        return [*(part.prior for part in self.parts), self.mixer.prior(len(self.members))]

    def split(self, parameters: Floats | None = None) -> list[Floats]:
        """The parameters of each part, then the mixer's. By default they are its own."""
        values = np.array(self.parameters) if parameters is None else parameters
        return np.split(values, np.cumsum([len(prior.mean) for prior in self.priors[:-1]]))

    def without_caches(self) -> Self:
        cached = sum(len(cache.prior.mean) for cache in self.caches)
        kept = self.parameters[: len(self.parameters) - cached]
        return replace(self, mixer=replace(self.mixer, caches=()), parameters=kept)

    def starting_members(self, sampler: ContextSampler) -> Sequence[Member]:
        return self.members

    def batches(self, events: Events) -> Iterator[NDArray[np.intp]]:
        """Events with the same history read the same counts, so they come one after another."""
        history = np.array([events.column(Parent(WORD, lag)) for lag in (2, 1)])
        for batch in np.array_split(np.arange(len(events)), -(-len(events) // _BATCH) or 1):
            yield batch[np.lexsort(history[:, batch])]

    def probabilities(self, queries: Queries) -> Floats:
        """A thread holds one part's statistics at a time."""
        *pieces, mixer = self.split()
        events, own = len(queries.events), list(zip(self.parts, pieces, strict=True))
        p = thread_map(
            lambda pair: pair[0].scorer(queries)(pair[1], 0, events, NO_GRADIENT)[0],
            own,
            jobs=None if events > _THREADED_EVENTS else 1,
        )
        return self.mixer.on(queries).mix(self._by_member(p), mixer, 0, events, gradient=False).p

    def joint_scorer(self, queries: Queries, jobs: int | None = 1) -> Scorer:
        """The whole mixture as a function of all its parameters. Its `rest` must be zero."""
        scorers = thread_map(lambda part: part.scorer(queries), self.parts, jobs)
        owners = [m for m, member in enumerate(self.members) for _ in member]
        mixing = self.mixer.on(queries)

        def score(parameters: Floats, low: int, high: int, rest: Floats) -> tuple[Floats, Floats]:
            *pieces, mixer = self.split(parameters)

            def run(rests: list[Floats]) -> list[tuple[Floats, Floats]]:
                parts = range(len(scorers))
                return thread_map(lambda i: scorers[i](pieces[i], low, high, rests[i]), parts, jobs)

            p = [own for own, _ in run([NO_GRADIENT] * len(scorers))]
            mixed = mixing.mix(self._by_member(p), mixer, low, high, gradient=True)
            others = 1 / np.maximum(mixed.shares, 1e-30) - 1
            by_part = run([own * others[m] for own, m in zip(p, owners, strict=True)])
            return mixed.p, np.concatenate([*(gradient for _, gradient in by_part), mixed.gradient])

        return score

    def stepper(self, lookups: Lookups, parameters: Floats) -> Stepper:
        return mixture_stepper(lookups, self.members, self.mixer, self.split())

    @property
    def has_fixed_weights(self) -> bool:
        """Whether each member has the same weight in every context."""
        return len(self.members) == 1 or not self.mixer.split(self.split()[-1])[0][:, 1:].any()

    def weights(self, queries: Queries | None = None) -> tuple[float, ...]:
        """Each member's mean weight on these events, or else on the dev text of its search.

        Without either, a weight that varies is NaN: no single context could stand for real text.
        """
        rows = self.mixer.split(self.split()[-1])[0]
        if queries is not None:
            return mean_shares(rows @ self.mixer.features(queries))
        if self.has_fixed_weights:
            return mean_shares(rows[:, :1])
        return self.mean_weights.members if self.mean_weights else (math.nan,) * len(self.members)

    def describe(self) -> list[str]:
        lines = []
        for number, (member, weight) in enumerate(zip(self.members, self.weights(), strict=True)):
            lines.append(wording.member(number + 1, weight))
            lines += (f"  {line}" for part in member for line in part.describe())
        lines += (line for cache in self.caches for line in cache.describe())
        if not self.has_fixed_weights:
            lines.append(wording.MEAN_WEIGHTS if self.mean_weights else wording.NO_WEIGHTS)
        return lines

    def sections(self, queries: Queries | None = None) -> list[Section]:
        own = zip(self.parts, self.split(), strict=False)
        panels = (part.panel(parameters, queries) for part, parameters in own)
        if queries is None and self.mean_weights:
            panels = (x.weighted(w) for x, w in zip(panels, self.mean_weights.edges, strict=True))
        members = zip(self.members, self.weights(queries), strict=True)
        return [
            Section(number, weight, [replace(next(panels), target=part.role) for part in member])
            for number, (member, weight) in enumerate(members, 1)
        ]

    def to_json(self, parameters: Floats | None = None) -> dict[str, Any]:
        *pieces, mixer = self.split()
        weights, by_cache = self.mixer.split(mixer)
        parts = (part.to_json(own) for part, own in zip(self.parts, pieces, strict=True))
        rows = zip(self.members, weights.tolist(), strict=True)
        return {
            "kind": self.kind,
            "rules": asdict(self.rules),
            "derived": {recipe.name: recipe.hints for recipe in self.recipes},
            "derived_from": {x.name: x.text for x in self.recipes if x.text != TRAIN},
            "weights_from": list(map(context_name, self.mixer.contexts)),
            "caches": [
                cache.to_json(own) for cache, own in zip(self.caches, by_cache, strict=True)
            ],
            "members": [{"weight": row, "parts": [next(parts) for _ in m]} for m, row in rows],
            **({"mean_weights": self.mean_weights._asdict()} if self.mean_weights else {}),
        }

    @classmethod
    def from_json(cls, data: Any) -> tuple[Self, list[float]]:
        members = [list(map(component_from_json, member["parts"])) for member in data["members"]]
        caches = list(map(component_from_json, data["caches"]))
        texts = data.get("derived_from", {})
        parameters = chain(
            *(values for member in members for _, values in member),
            *(member["weight"] for member in data["members"]),
            *(values for _, values in caches),
        )
        mixture = cls(
            tuple(tuple(part for part, _ in member) for member in members),
            Mixer(tuple(map(parse_context, data["weights_from"])), tuple(c for c, _ in caches)),
            tuple(
                Recipe(name, tuple(hints), texts.get(name, TRAIN))
                for name, hints in data["derived"].items()
            ),
            tuple(map(float, parameters)),
            Rules.from_json(data["rules"]),
        )
        _check_structure(mixture)
        _check_parameters(mixture)
        means = MeanWeights.from_json(stored) if (stored := data.get("mean_weights")) else None
        if means and means.fits(mixture.sections()):  # a user may have added or removed a member
            mixture = replace(mixture, mean_weights=means)
        return mixture, []

    def _by_member(self, by_part: list[Floats]) -> Floats:
        rows = iter(by_part)
        return np.array([np.prod([next(rows) for _ in member], axis=0) for member in self.members])


def tables_of(members: Sequence[Member], mixer: Mixer) -> tuple[Table, ...]:
    tables = [table for member in members for part in member for table in part.tables]
    return tuple(dict.fromkeys(tables + mixer.tables))


def _check_structure(mixture: Mixture) -> None:
    """Refuse what would not be a distribution over the words."""
    classes = {recipe.name for recipe in mixture.recipes if recipe.kind != "trigger"}
    members = [*mixture.members, *((cache,) for cache in mixture.caches)]
    if not mixture.members or not all(_predicts_word(member, classes) for member in members):
        raise SpecError("each member must predict W, or a derived factor and then W within it.")
    if not all(part.normalised for part in mixture.parts):
        raise SpecError("a cache cannot be a member. Move it to `caches`.")
    if any(
        parent.lag == 0
        for x in mixture.components[1:]
        for c in x.contexts
        for parent in split_mark(c).parents
    ):
        raise SpecError("a member may not see the token that it predicts. Remove parents at lag 0.")
    if sum(len(part.contexts) for part in mixture.parts) > MAX_NODES:
        raise SpecError(f"a model may have {MAX_NODES} nodes. Use fewer.")
    if () in mixture.mixer.contexts:
        raise SpecError("weights_from needs contexts that have a parent.")
    owners = [(x.contexts, x.takes_triggers) for x in mixture.components]
    for contexts, takes_triggers in (*owners, (mixture.mixer.contexts, False)):
        for context in contexts:
            triggered = any(parent.factor == TRIGGER for parent in context)
            if triggered and (len(context) > 1 or not takes_triggers):
                raise SpecError(f"{TRIGGER} must be a whole child of a product.")
            if split_mark(context).has_mark and not takes_triggers:
                raise SpecError(
                    "a context of the document or of another text must be a child of a product."
                )


def _check_parameters(mixture: Mixture) -> None:
    prior, values = Prior.join(mixture.priors), np.array(mixture.parameters)
    if len(values) != len(prior.mean) or not ((prior.low <= values) & (values <= prior.high)).all():
        raise SpecError(
            "parameters are missing or out of range. Keep discount k between 0.01 and k, and all "
            "others between -20 and 20."
        )


def _predicts_word(member: Member, classes: set[str]) -> bool:
    roles = [(part.child, part.given) for part in member]
    first = member[0].child
    return roles == ([(first, None), (WORD, first)] if first in classes else [(WORD, None)])
