"""Making a mixture smaller, for the searches in which size counts."""

import math
import random
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace

from flmopt.corpus.corpus import WORD
from flmopt.evolution.mixture_genome import (
    NEW,
    TUNED,
    Gene,
    MixtureGenome,
    MixtureOperators,
    genome_of,
    parts_of,
)
from flmopt.lm.component import Component
from flmopt.lm.contexts import Context

_GUESS_SPREAD = 0.7  # of the logarithm of a context's worth, so that any context may leave
_FAR_WORTH = 0.45  # of a context, for each token that it reaches beyond the previous one
_MEMBER_POWERS = (0.1, 0.7)  # the share of members that stay is such a power of the share of size
_STEP_SHARE = 0.15  # of a genome's contexts, which leave before its size is measured again

# A context, and whether it predicts words. Members share its table, so it must leave them all.
Place = tuple[Context, bool]


class Thinning:
    def __init__(
        self,
        operators: MixtureOperators,
        megabytes: Callable[[MixtureGenome], float],
        context_megabytes: Callable[[Component, Context], float],
    ) -> None:
        self._operators = operators
        self._megabytes, self._context_megabytes = megabytes, context_megabytes

    def thinned(self, genome: MixtureGenome, count: int = 1) -> MixtureGenome:
        """Without the contexts that seem to do least for their size."""
        return self._without(genome, self._least_useful(genome)[:count])

    def shrunk(self, genome: MixtureGenome, megabytes: float) -> MixtureGenome:
        """Some of the members, thinned until they are this small or nothing more can leave."""
        share = (megabytes / self._megabytes(genome)) ** random.uniform(*_MEMBER_POWERS)
        kept = random.sample(range(len(genome)), min(math.ceil(share * len(genome)), len(genome)))
        genome = tuple(genome[member] for member in sorted(kept))
        while (size := self._megabytes(genome)) > megabytes:
            places = self._least_useful(genome)
            count = 1 + int(min(_STEP_SHARE, (1 - megabytes / size) / 3) * len(places))
            if (thinner := self._without(genome, places[:count])) == genome:
                break
            genome = thinner
        # Parameters are tuned as long as new ones, since the contexts that stay have more to do.
        return tuple(
            tuple(gene if gene.state == TUNED else replace(gene, state=NEW) for gene in member)
            for member in genome
        )

    def _least_useful(self, genome: MixtureGenome) -> list[Place]:
        sizes = defaultdict(list)
        for part in (part for part in parts_of(genome) if part.drawn):
            for context in filter(None, part.contexts):
                sizes[context, part.child == WORD].append(self._context_megabytes(part, context))

        def usefulness(place: Place) -> float:
            (context, of_words), own = place, sizes[place]
            worth = math.sqrt(len(own)) * _FAR_WORTH ** max(parent.lag for parent in context)
            return worth * random.lognormvariate(0, _GUESS_SPREAD) / (max if of_words else sum)(own)

        return sorted(sizes, key=usefulness)

    def _without(self, genome: MixtureGenome, places: Iterable[Place]) -> MixtureGenome:
        leaving = set(places)

        def rest(gene: Gene) -> Gene:
            part = gene.part
            kept = [c for c in part.contexts if (c, part.child == WORD) not in leaving]
            changed = part.drawn and len(kept) < len(part.contexts)
            return self._operators.with_contexts(gene, kept) if changed else gene

        return genome_of(tuple(map(rest, member)) for member in genome)
