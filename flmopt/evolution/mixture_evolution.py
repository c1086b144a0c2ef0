"""The genetic algorithm of the full space, which also merges the changes of its best parents."""

from collections import Counter
from collections.abc import Iterator, Sequence

from flmopt.evolution.loop import Evolution
from flmopt.evolution.mixture_genome import MixtureGenome, genome_of

_MERGED_PARENTS = (2, 3, 5)


class MixtureEvolution(Evolution[MixtureGenome]):
    """Changes to different components nearly add up, and a merged genome needs no tuning."""

    def _breed(self, count: int) -> list[MixtureGenome]:
        if self.settings.strategy == "random":
            return super()._breed(count)
        merged = list(_merged([parent.genome for parent in self.parents]))
        offered = [merged[size - 1] for size in _MERGED_PARENTS if size <= len(merged)]
        genomes = list(self._unseen(offered[: count // 2]))
        return genomes + super()._breed(count - len(genomes))


def _merged(genomes: Sequence[MixtureGenome]) -> Iterator[MixtureGenome]:
    """The first genome, as it takes from each other in turn the genes that no third one has."""
    owners = Counter(gene for genome in genomes for member in genome for gene in member)
    merged = list(genomes[0])
    for genome in genomes:
        for place, (ours, theirs) in enumerate(zip(merged, genome, strict=False)):
            if [gene.part.role for gene in ours] == [gene.part.role for gene in theirs]:
                pairs = zip(ours, theirs, strict=True)
                merged[place] = tuple(b if owners[b] == 1 < owners[a] else a for a, b in pairs)
        yield genome_of(merged)
