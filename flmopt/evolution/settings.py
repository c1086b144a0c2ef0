"""What a user asks of a search."""

import hashlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

from flmopt.corpus.corpus import WORD, Corpus
from flmopt.errors import SearchError
from flmopt.factors.derived import WordFactor
from flmopt.lm.model_spec import ModelSpec
from flmopt.lm.neural.settings import require_torch
from flmopt.model.frontend import Frontend
from flmopt.model.specs import identity_of

MAX_ORDER = 20
MAX_POPULATION = 10_000
_SRILM = (
    *("linear", "child", "parents", "discounts"),
    *("default_discount", "max_cutoff", "crossover", "mutation_rate"),
)


@dataclass(frozen=True)
class SearchSettings:
    """The choices that decide which candidates a search meets. docs/commands.md explains each."""

    factors: tuple[str, ...] | None = None
    order: int = 5
    space: str = "full"
    strategy: str = "ga"
    seed: int = 0
    population: int | None = None
    first_models: int | None = None  # how many of the first population are scored
    max_size: float | None = None  # megabytes
    single_graph: bool = False
    unk: bool = False  # <unk> is a word, which every word outside the vocabulary counts as
    neural: bool = False  # recurrent networks may join the winner
    neural_epochs: float | None = None  # by default from the size of the text
    size_penalty: float = 0.0  # the percentage of perplexity that a doubling of size must save
    selection: str = "tournament"
    tournament: int = 3
    crossover_rate: float = 0.3
    # The rest apply to the srilm space only.
    linear: bool = False
    child: str = WORD
    parents: tuple[str, ...] | None = None  # such as W1 and P2, in place of factors and order
    discounts: tuple[str, ...] | None = None
    default_discount: str | None = None
    max_cutoff: int | None = None
    crossover: str = "uniform"
    mutation_rate: float = 0.0  # for each node of each offspring, of one more mutation

    def charged(self, dev_ppl: float, megabytes: float) -> float:
        return float(dev_ppl * (1 + self.size_penalty / 100) ** math.log2(megabytes))

    def to_json(self) -> dict[str, Any]:
        return dict(json.loads(json.dumps(asdict(self))))

    def __post_init__(self) -> None:
        for valid, remedy in (
            (self.space in ("full", "srilm"), "The space must be full or srilm."),
            (self.strategy in ("ga", "random"), "The strategy must be ga or random."),
            (1 <= self.order <= MAX_ORDER, f"The order must be 1 to {MAX_ORDER}."),
            (self.factors != (), "Name at least one factor, such as W."),
            (
                self.max_size is None or 0 < self.max_size < math.inf,
                "The size cap must be above 0.",
            ),
            (
                self.population is None or 2 <= self.population <= MAX_POPULATION,
                f"The population must be 2 to {MAX_POPULATION}.",
            ),
            (self.first_models is None or self.first_models >= 1, "Score 1 or more first models."),
            (
                not self.neural or (self.space == "full" and not self.single_graph),
                "--neural needs a mixture. Leave out --space srilm and --single-graph.",
            ),
            (
                self.neural_epochs is None or (self.neural and 0 <= self.neural_epochs <= 10**6),
                "--neural-epochs needs --neural, and a number from 0 to a million.",
            ),
            (self.selection in ("tournament", "roulette", "sus"), "Unknown kind of selection."),
            (self.crossover in ("uniform", "1-point", "2-point", "hybrid"), "Unknown crossover."),
            (1 <= self.tournament <= MAX_POPULATION, "A tournament needs 1 or more models."),
            (
                0 <= self.crossover_rate <= 1 and 0 <= self.mutation_rate <= 1,
                "Rates must be 0 to 1.",
            ),
            (0 <= self.size_penalty <= 100, "The size penalty must be 0 to 100."),
            (self.max_cutoff is None or self.max_cutoff >= 1, "The cutoff must be 1 or more."),
            (
                self.space == "srilm"
                or all(getattr(self, n) == getattr(SearchSettings, n) for n in _SRILM),
                f"These settings need --space srilm: {', '.join(_SRILM)}.",
            ),
        ):
            if not valid:
                raise SearchError(remedy)
        if self.neural:
            require_torch()


class Fold(NamedTuple):
    """A part of the training text that judges candidates beside dev."""

    rest: Corpus  # what the candidates count
    text: Corpus
    derived: Sequence[WordFactor] = ()  # fitted on the rest


@dataclass(frozen=True, eq=False)
class Task:
    """All that a worker needs to score candidates. The test text is no part of it."""

    train: Corpus
    dev: Corpus
    vocabulary: Sequence[str] | None
    starts: Sequence[ModelSpec]
    settings: SearchSettings
    memory: int | None = None  # bytes
    jobs: int | None = None
    derived: Sequence[WordFactor] = ()
    others: Mapping[str, Corpus] = field(default_factory=dict)  # extra texts, and all as one
    frontend: Frontend | None = None  # which the model's file will hold too
    fold: Fold | None = None

    def identity(self, test: Corpus | None = None) -> dict[str, Any]:
        """What must be equal for two searches to be the same."""
        words = None if self.vocabulary is None else _digest(sorted(set(self.vocabulary)))
        starts = _digest(list(map(identity_of, self.starts))) if self.starts else None
        data: dict[str, Any] = {"train": self.train.digest, "dev": self.dev.digest}
        data["dev_documents"] = self.dev.documents_digest
        if functions := self.train.functions:
            asked = self.dev.columns[WORD].values
            data["word_factors"] = {x: _digest(list(map(functions[x], asked))) for x in functions}
        data |= {} if test is None else {"test": test.digest}
        return {
            "settings": self.settings.to_json(),
            "digests": {**data, "vocabulary": words, "starts": starts},
        }


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
