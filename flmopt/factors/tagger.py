"""POS, language and code-switching location for each word, from it and the words before it."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain, count, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flmopt.corpus.corpus import NULL, WORD, Column, Corpus
from flmopt.errors import CorpusError, ModelError
from flmopt.factors import lexicon, pos
from flmopt.factors.language import (
    FOREIGN,
    NATIVE,
    NEITHER,
    NO_LEANING,
    LanguageIdentifier,
    Leaning,
)
from flmopt.factors.lexicon import CACHED_WORDS, ENGLISH, HINDI, key_of
from flmopt.factors.lists import UNLISTED, Lists, has_lists, read_lists, write_lists
from flmopt.factors.pos_model import MAX_TAGS, Clue, History, PosModel
from flmopt.files import PathLike

VERSION = 1
FACTORS = ("P", "L", "C")
YES, NO = "Yes", "No"

Tags = tuple[str, str, str]

log = logging.getLogger(__name__)


class TaggerState(NamedTuple):
    """All that a tagger remembers of a sentence so far. Equal states give equal tags."""

    inside: bool = False  # whether a token has been read
    leaning: Leaning = NO_LEANING
    last_word: pos.LastWord = pos.NO_LAST_WORD
    history: History = History()  # of a trained POS model
    clue_leaning: Leaning = NO_LEANING  # of the tagger that gives that model its clues


_START = TaggerState()
_ALWAYS = repeat(True)


class Tagger:
    """With no lists, every word is judged by the rule that builds them.

    `strict` gives L or C the value `unk` for a word that is not on that factor's lists.
    """

    factors = FACTORS  # that it gives, in the order of a token's tags

    def __init__(
        self,
        lists: Lists | None = None,
        pos_model: PosModel | PathLike | None = None,
        strict: bool = False,
    ) -> None:
        if not isinstance(pos_model, PosModel | None):
            pos_model = PosModel.load(pos_model)
        self.lists, self.pos_model, self.strict = lists or Lists(), pos_model, strict
        self._languages = (self.lists.native, self.lists.foreign)
        self._identifier = LanguageIdentifier(self.lists)
        self._judge = lru_cache(CACHED_WORDS)(self._judge_word)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle leaves out the caches."""
        return type(self), (self.lists, self.pos_model, self.strict)

    @classmethod
    def fit(
        cls,
        sentences: Iterable[Sequence[str]],
        *,
        lists: PathLike | None = None,
        pos_model: PosModel | PathLike | None = None,
        strict: bool = False,
    ) -> "Tagger":
        """Build the code-switching lists from the cased tokens of the training text.

        The folder `lists` may give a language pair. If it has code-switching lists too, they are
        used as they are, and `sentences` is not read.
        """
        tagger = cls(read_lists(lists) if lists else None, pos_model, strict)
        if not (lists and has_lists(lists)):
            tagger.lists = tagger._learn(sentences)
            tagger._judge.cache_clear()
        return tagger

    @classmethod
    def read(
        cls, lists: PathLike, *, pos_model: PosModel | PathLike | None = None, strict: bool = False
    ) -> "Tagger":
        """The tagger of a folder that `write_lists` wrote, with the user's edits."""
        if not has_lists(lists):
            raise CorpusError(
                f"{Path(lists)}: has no code-switching lists. Build them from the training text "
                "with `flmopt tag --lists`."
            )
        return cls(read_lists(lists), pos_model, strict)

    def write_lists(self, folder: PathLike) -> None:
        write_lists(self.lists, folder)

    def tag(self, sentence: Sequence[str]) -> list[Tags]:
        """(P, L, C) for each token."""
        return self._advance(_START, sentence)[0] if sentence else []

    def start(self) -> TaggerState:
        """The state at the start of a sentence."""
        return _START

    def step(self, state: TaggerState, word: str) -> tuple[Tags, TaggerState]:
        """The tags that `tag` gives the next token of a sentence, and the state after it."""
        (tags,), after = self._advance(state, (word,))
        return tags, TaggerState(*after)

    def tag_corpus(self, corpus: Corpus, fold: Callable[[str], str] = str) -> Corpus:
        """Add those of P, L and C that the corpus lacks, then fold its words."""
        columns = dict(corpus.mapped(WORD, fold).columns)
        if not columns.keys() >= set(FACTORS):
            numbers: defaultdict[Tags, int] = defaultdict(count().__next__)
            tags = chain.from_iterable(map(self.tag, corpus.sentences()))
            ids = np.fromiter(map(numbers.__getitem__, tags), np.int32, corpus.words)
            for place, factor in enumerate(FACTORS):
                columns.setdefault(factor, Column.of([triple[place] for triple in numbers], ids))
        order = sorted(columns, key=lambda factor: (factor != WORD, factor))  # as the readers do
        return replace(corpus, columns={factor: columns[factor] for factor in order})

    def clues(self, sentence: Sequence[str]) -> list[Clue]:
        """What a trained POS model is told about each token."""
        judged, _ = self._judge_all(sentence, NO_LEANING, inside=False)
        readings = [reading for reading, _, _ in judged]
        guesses, _ = pos.apply_rules(readings, pos.NO_LAST_WORD)
        return _clues(readings, guesses)

    def without_pos(self) -> list[str]:
        """The labels of the languages whose words get X, for want of a lexicon or a POS model."""
        unknown = [x.label for x in self._languages if x.code not in (HINDI, ENGLISH)]
        return [] if self.pos_model else unknown

    def to_json(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "wordlists": lexicon.digest(),
            "strict": self.strict,
            "lists": self.lists.to_json(),
            "pos_model": self.pos_model and self.pos_model.to_json(),
        }

    @classmethod
    def from_json(cls, data: Any) -> "Tagger":
        try:
            if data["version"] != VERSION:
                raise ModelError(f"The tagger has version {data['version']}. Upgrade flmopt.")
            if data["wordlists"] != lexicon.digest():
                log.warning("flmopt's word lists have changed since training, so tags may differ.")
            model = None if data["pos_model"] is None else PosModel.from_json(data["pos_model"])
            return cls(Lists.from_json(data["lists"]), model, bool(data["strict"]))
        except (AttributeError, KeyError, TypeError, ValueError) as cause:
            raise ModelError(f"The tagger is damaged ({cause}). Train again.") from None

    @cached_property
    def _clue_giver(self) -> "Tagger":
        """A POS model learnt from the clues of the Hindi-English tagger, whatever its language."""
        if self._identifier.codes == (HINDI, ENGLISH):
            return self
        lists = self.lists
        return Tagger(Lists(names=lists.names, non_switching=lists.non_switching | lists.switching))

    def _advance(
        self, state: TaggerState, words: Sequence[str]
    ) -> tuple[list[Tags], tuple[bool, Leaning, pos.LastWord, History, Leaning]]:
        """The tags of one or more tokens, and the fields of the state after them.

        A whole sentence needs no state after it, so it does not pay for making one.
        """
        inside, leaning, last_word, history, clue_leaning = state
        judged, leaning = self._judge_all(words, leaning, inside)
        readings, languages, locations = zip(*judged, strict=True)
        if self.pos_model and self._clue_giver is not self:
            judged, clue_leaning = self._clue_giver._judge_all(words, clue_leaning, inside)
            readings = tuple(reading for reading, _, _ in judged)
        parts_of_speech, last_word = pos.apply_rules(readings, last_word)
        if self.pos_model:
            clues = _clues(readings, parts_of_speech)
            parts_of_speech, history = self.pos_model.tag(clues, history)
        tags = list(zip(parts_of_speech, languages, locations, strict=True))
        return tags, (True, leaning, last_word, history, clue_leaning)

    def _judge_all(
        self, words: Sequence[str], leaning: Leaning, inside: bool
    ) -> tuple[Iterator[tuple[pos.Reading, str, str]], Leaning]:
        """Each token's reading, L and C. `inside` says whether a token came before these."""
        sides, leaning = self._identifier.sides(words, leaning)
        return map(self._judge, words, sides, chain((inside,), _ALWAYS)), leaning

    def _judge_word(self, word: str, side: int, inside: bool) -> tuple[pos.Reading, str, str]:
        key, lists = key_of(word), self.lists
        yes, no = key in lists.switching, key in lists.non_switching
        if side == NEITHER:
            return pos.read_non_word(key), UNLISTED, YES if yes else NO if no else UNLISTED
        name = key in lists.names or (not (yes or no) and self._is_name(word, key, side, inside))
        if yes != no:
            location = YES if yes else NO
        elif self.strict and not yes:
            location = UNLISTED
        else:
            location = YES if side == FOREIGN and not name else NO
        language = self._languages[side]
        listed = not self.strict or self._identifier.is_listed(key)
        return pos.read(key, language.code, name), language.label if listed else UNLISTED, location

    def _is_name(self, word: str, key: str, side: int, inside: bool) -> bool:
        language = self._languages[side]
        return pos.is_name(word, key, language.code, inside and language.capitals)

    def _learn(self, sentences: Iterable[Sequence[str]]) -> Lists:
        """A word is a name if most of its uses say so. A sentence's first capital says nothing."""
        uses: Counter[tuple[str, int, bool]] = Counter()
        for words in sentences:
            sides, _ = self._identifier.sides(words, NO_LEANING)
            uses.update(zip(words, sides, chain((False,), _ALWAYS), strict=False))
        votes: Counter[str] = Counter()
        seen: tuple[set[str], ...] = (set(), set())
        for (word, side, inside), number in uses.items():
            if side != NEITHER and len((key := key_of(word)).split()) == 1:
                seen[side].add(key)
                if self._is_name(word, key, side, inside):
                    votes[key] += number
                elif inside or word.islower():
                    votes[key] -= number
        names = self.lists.names or frozenset(+votes)
        return replace(
            self.lists,
            names=names,
            switching=frozenset(seen[FOREIGN] - names),
            non_switching=frozenset(seen[NATIVE] | (seen[FOREIGN] & names)),
        )


def _clues(readings: Iterable[pos.Reading], guesses: Iterable[str]) -> list[Clue]:
    pairs = zip(readings, guesses, strict=True)
    return [Clue(reading.word, reading.word_class, guess) for reading, guess in pairs]


def train_pos(treebanks: Iterable[Corpus]) -> PosModel:
    """Train a POS tagger on the W and P of treebanks. Sentences that lack a tag are left out."""
    tagger = Tagger()
    examples: list[tuple[list[str], list[str]]] = []
    for corpus in treebanks:
        pairs = zip(corpus.sentences(), corpus.sentences("P"), strict=True)
        examples += [pair for pair in pairs if NULL not in pair[1] and "_" not in pair[1]]
    tag_set = {tag for _, tags in examples for tag in tags}
    if not 1 < len(tag_set) <= MAX_TAGS or any(len(tag.split()) != 1 for tag in tag_set):
        raise CorpusError(
            f"The fully tagged sentences have {len(tag_set)} POS tags, and a tagger needs 2 to "
            f"{MAX_TAGS}, without spaces. Give a treebank with the UPOS column filled."
        )
    return PosModel.fit((tagger.clues(words), tags) for words, tags in examples)
