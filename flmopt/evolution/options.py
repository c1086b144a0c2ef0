"""The keywords of a search in Python. `search` and `run` both take them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any, Literal, TypedDict

from flmopt.corpus.formats import EXTRA_WORDS
from flmopt.corpus.given import Texts
from flmopt.corpus.vocabulary import Words
from flmopt.corpus.word_factors import WordFactors
from flmopt.evolution.run import Progress
from flmopt.evolution.settings import SearchSettings
from flmopt.model.loading import SpecLike

SpaceName = Literal["full", "srilm"]


class SharedOptions(TypedDict, total=False):
    """Those that `ablate` takes too."""

    factors: str | Iterable[str] | None
    word_factors: WordFactors | None
    vocabulary: Words | None
    seed: int
    jobs: int | None


class SearchOptions(SharedOptions, total=False):
    """The options of `flmopt search`, with `_` for `-`. `SearchSettings` has their defaults."""

    space: SpaceName | None
    order: int
    unk: bool
    starts: SpecLike | Iterable[SpecLike]
    extra_text: Texts
    extra_words: int
    generations: int | None
    time: float | None
    memory: float | None
    scheduler: str | None
    resume: bool
    progress: Callable[[Progress], None] | None
    max_size: float | None
    size_penalty: float
    single_graph: bool
    neural: bool
    neural_epochs: float | None
    strategy: Literal["ga", "random"]
    population: int | None
    first_models: int | None
    selection: Literal["tournament", "roulette", "sus"]
    tournament: int
    crossover_rate: float
    linear: bool
    child: str
    parents: Sequence[str] | None
    discounts: Sequence[str] | None
    default_discount: str | None
    max_cutoff: int | None
    crossover: Literal["uniform", "1-point", "2-point", "hybrid"]
    mutation_rate: float


DEFAULTS: dict[str, Any] = {
    **dict.fromkeys(SearchOptions.__annotations__),
    **asdict(SearchSettings()),
    **{"space": None, "resume": False, "starts": (), "extra_text": (), "extra_words": EXTRA_WORDS},
}
