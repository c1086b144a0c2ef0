"""The size of the file of a model that has not been built."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache

from flmopt.corpus.corpus import WORD, Corpus
from flmopt.files.expansion import padding_needed
from flmopt.lm.component import Component
from flmopt.lm.counts import Table, TrainingCounts
from flmopt.lm.events import MAX_NODES
from flmopt.lm.unknown_rate import UnknownRate
from flmopt.model import packing
from flmopt.model.archive import UNKNOWN_RATE, Size, entries_size
from flmopt.model.encoder import Encoder
from flmopt.model.frontend import Frontend
from flmopt.model.storage import learnt_arrays
from flmopt.model.stored_factors import FactorWriter
from flmopt.model.stored_tables import NUMBER_BYTES, level_numbers, words_for
from flmopt.model.table_layout import (
    IMPLIED,
    Entry,
    Layout,
    LevelNode,
    choices,
    counts_name,
    level_name,
)

# The header is deflated and its parameters are not tuned yet, so its parts get allowances in bytes.
# Everything else is measured.
_FIXED = 1800  # the header's own fields, the caches' parameters, and three entries of the archive
_LINE = 30  # of the directory, besides its name, or of a `.flm` file
_FACTOR = 60  # a recipe with its hints
_PARAMETER = 10  # 17 digits, deflated
_COMPONENT = 250  # its fields, and its member's weights
_HEADER_EXPANSION = 10
_RECENT_LEVELS = 16  # that are kept, since the counts build some anew each time


class FileSize:
    """An upper bound for the models of one training text. Threads may share it.

    Each part of a file is measured once. `frontend` is the one for `Model.behind`, if any.
    """

    def __init__(
        self, encoder: Encoder, counts: TrainingCounts, text: Corpus, frontend: Frontend | None
    ) -> None:
        self._encoder, self._counts, self._text, self._frontend = encoder, counts, text, frontend
        self._layout, self._writer = Layout(counts, encoder), FactorWriter(encoder)
        self._trie = lru_cache(_RECENT_LEVELS)(counts.level)
        self._tags = frozenset(encoder.supplied) - {WORD}
        self._level, self._sizes_words = cache(self._level_size), cache(self._words_of_sizes)
        self._table, self._component = cache(self._table_size), cache(self._component_size)
        self._factors, self._factor = cache(self._factors_size), cache(self._factor_size)
        self._guess, self._stages = cache(self._guess_size), cache(self._stages_size)
        self._rate, self._sees_tags = cache(self._rate_size), cache(self._has_tags_of_target)

    def bytes(self, tables: Iterable[Table], components: Iterable[Component]) -> int:
        entries = self._layout.entries(tables)
        plan, parts = self._layout.plan(entries), list(map(self._component, components))
        factors = frozenset({WORD}).union(*[x.factors for x in entries], *[x for _, x in parts])
        history = bool(parts) or any(entry.table.parents for entry in entries)
        stored, expanded = _total(
            *map(self._level, plan.levels, plan.levels.values()),
            *map(self._table, (*plan.counts, *plan.grouped)),
            *[size for size, _ in parts],
            self._factors(factors, not any(map(self._sees_tags, entries)), history),
        )
        return stored + padding_needed(stored, expanded)

    def _level_size(self, node: LevelNode, way: int) -> Size:
        level, words = self._trie(node.pattern), 0
        if way != IMPLIED:
            offered = choices(self._trie, node.pattern, way, self._encoder)
            words = self._sizes_words(node) + words_for(packing.values_bits(level.starts, offered))
        return _listed(level_name(node.pattern), words, level_numbers(level))

    def _words_of_sizes(self, node: LevelNode) -> int:
        starts = self._trie(node.pattern).starts
        return words_for(packing.numbers_bits(starts[1:] - starts[:-1]))

    def _table_size(self, entry: Entry) -> Size:
        counts = self._counts.counts(entry.table)
        if entry.shared:
            numbers = len(counts) + level_numbers(self._trie(entry.table.pattern))
            return _listed("", 0, numbers)
        words = words_for(packing.numbers_bits(counts))
        return _listed(counts_name(entry.table), words, len(counts))

    def _has_tags_of_target(self, entry: Entry) -> bool:
        """A model that predicts a tag, or sees those of the predicted word, guesses no tags."""
        return any(lag == 0 and factor in self._tags for factor, lag in entry.table.pattern)

    def _component_size(self, component: Component) -> tuple[Size, tuple[str, ...]]:
        header = _in_header(_COMPONENT + _PARAMETER * len(component.prior.mean))
        learnt = learnt_arrays(MAX_NODES, self._counts.learnt(component))
        return _total(header, entries_size(learnt)) if learnt else header, component.factors

    def _factors_size(self, factors: frozenset[str], guesses: bool, history: bool) -> Size:
        tags = factors & self._tags
        sizes = [_in_header(_FIXED), self._rate(history), self._stages(bool(tags))]
        if guesses and not self._frontend:
            sizes += map(self._guess, tags)
        return _total(*sizes, *map(self._factor, factors))

    def _factor_size(self, factor: str) -> Size:
        return _total(_in_header(_FACTOR), entries_size(self._writer.factor(factor)))

    def _guess_size(self, factor: str) -> Size:
        (usual,) = Frontend.guessing(self._text, [factor]).usual
        return entries_size(self._writer.guess(usual))

    def _stages_size(self, tagged: bool) -> Size:
        frontend = self._frontend or Frontend.guessing(self._text, [])
        kept = frontend if tagged else replace(frontend, tagger=None)
        return entries_size(self._writer.frontend(kept))

    def _rate_size(self, history: bool) -> Size:
        rate = UnknownRate.fit(self._counts.events, self._encoder.numbering.unknown(WORD), history)
        return entries_size({UNKNOWN_RATE: rate.rates})


def _listed(name: str, words: int, numbers: int) -> Size:
    """Packed words that decode to some numbers, and their line in the directory."""
    header, packed = _in_header(len(name.encode()) // 2 + _LINE), 8 * words
    return Size(header.stored + packed, header.expanded + packed + NUMBER_BYTES * numbers)


def _in_header(stored: int) -> Size:
    return Size(stored, _HEADER_EXPANSION * stored)


def _total(*sizes: Size) -> Size:
    return Size(*map(sum, zip(*sizes, strict=True)))
