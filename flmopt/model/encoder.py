"""From a corpus to a model's events: derived factors, then the model's own numbering."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat

import numpy as np

from flmopt.corpus.corpus import END, NULL, UNKNOWN, WORD, Corpus, Token
from flmopt.corpus.mismatch import require_words
from flmopt.corpus.word_factors import with_columns
from flmopt.errors import CorpusError
from flmopt.factors.derived import ByWord, WordFactor, derive
from flmopt.factors.own import OwnFactor
from flmopt.kernels import Ints
from flmopt.lm.counts import TrainingCounts
from flmopt.lm.events import ABSENT, END_NUMBER, Events, Numbering, Rules

# The words to predict, or the values of several factors.
Vocabulary = Sequence[str] | Mapping[str, Sequence[str]] | None


@dataclass(frozen=True)
class Encoder:
    numbering: Numbering
    derived: tuple[WordFactor, ...] = ()
    own: tuple[OwnFactor, ...] = ()

    @classmethod
    def fit(
        cls,
        train: Corpus,
        factors: Iterable[str],
        rules: Rules,
        vocabulary: Vocabulary = None,
        derived: Iterable[WordFactor] = (),
    ) -> "Encoder":
        """Number the named factors. Those that are not in the corpus must be among `derived`."""
        if not train.words:
            raise CorpusError(f"{train.name}: the corpus is empty. Give it some sentences.")
        wanted = dict.fromkeys([WORD, *factors])
        derived = tuple(factor for factor in derived if factor.recipe.name in wanted)
        supplied = [name for name in wanted if all(name != f.recipe.name for f in derived)]
        train.require(supplied)
        seen = {name: list(train.columns[name].values) for name in supplied}
        fixed = vocabulary if isinstance(vocabulary, Mapping) else {WORD: vocabulary}
        for name, values in fixed.items():
            if values is None or name not in seen:
                continue
            if name == WORD:
                require_words(train, set(values))
            if set(values).isdisjoint(seen[name]):
                raise CorpusError(
                    f"{train.name}: none of its words is in the vocabulary. Check that both use "
                    "the same script and letter case."
                )
            seen[name] = [*values, NULL] if NULL in seen[name] else list(values)
        # Only the vocabulary's words give a derived factor its values, so that no class is empty.
        words = Numbering.fit({WORD: seen[WORD]}, rules).values[WORD][1:]
        seen |= {factor.recipe.name: factor.values(words) for factor in derived}
        own = (OwnFactor.of(x, train.functions[x], words) for x in wanted if x in train.functions)
        return cls(Numbering.fit(seen, rules), derived, tuple(own))

    @property
    def supplied(self) -> list[str]:
        """The factors that a text must bring."""
        made = {*(factor.recipe.name for factor in self.derived), *(x.name for x in self.own)}
        return [name for name in self.numbering.values if name not in made]

    def with_own(self, corpus: Corpus) -> Corpus:
        """The corpus with the columns of the user's own factors."""
        return with_columns(corpus, {factor.name: factor for factor in self.own})

    def select(self, factors: Iterable[str]) -> "Encoder":
        """The same numbering, for fewer factors."""
        values = {name: self.numbering.values[name] for name in dict.fromkeys([WORD, *factors])}
        derived = tuple(factor for factor in self.derived if factor.recipe.name in values)
        own = tuple(factor for factor in self.own if factor.name in values)
        return Encoder(replace(self.numbering, values=values), derived, own)

    def encode(self, corpus: Corpus, training: bool = False) -> Events:
        corpus = self.with_own(corpus)
        if self.numbering.rules.unk and self.derived:
            corpus = corpus.mapped(WORD, self._as_known)
        events = self.numbering.encode(derive(corpus, self.derived), training)
        return replace(events, classes=self.classes)

    def counts(
        self, train: Corpus, memory: int, others: Mapping[str, Corpus] | None = None
    ) -> TrainingCounts:
        """The counts of the training text and of any others. They share the memory by size."""
        others = others or {}
        words = train.words + sum(text.words for text in others.values())

        def of(text: Corpus, beside: Mapping[str, TrainingCounts] | None = None) -> TrainingCounts:
            events = self.encode(text, training=True)
            return TrainingCounts(events, memory * text.words // words, beside)

        return of(train, {name: of(text) for name, text in others.items()})

    def encode_token(self, token: Token) -> bytes:
        """What `encode` makes of one token: a 32-bit integer for each factor."""
        if (word := token.get(WORD, NULL)) == END:
            return bytes(self._by_word[END_NUMBER])
        if self.own and word != NULL:
            token = {**token, **{factor.name: factor(word) for factor in self.own}}
        if (number := self.numbering.index[WORD].get(word, ABSENT)) != ABSENT:
            numbers = self._by_word[number].copy()
        else:
            word = UNKNOWN if self.numbering.rules.unk else word
            derived = {f.recipe.name: f.values([word])[0] for f in self.derived}
            numbers = np.array([self._number(derived, f) for f in self.numbering.values], np.int32)
        for place, factor in self._supplied_places:
            numbers[place] = self._number(token, factor)
        return bytes(numbers)

    def _number(self, token: Token, factor: str) -> int:
        number = self.numbering.index[factor].get(token.get(factor, NULL))
        return self.numbering.unknown(factor) if number is None else number

    @cached_property
    def _supplied_places(self) -> list[tuple[int, str]]:
        names = (*self.supplied, *(factor.name for factor in self.own))
        return [(list(self.numbering.values).index(name), name) for name in names]

    @cached_property
    def _by_word(self) -> Ints:
        """A token for each word, in which only the derived factors are filled in."""
        tokens = np.zeros((self.numbering.sizes[WORD], len(self.numbering.values)), np.int32)
        for place, factor in enumerate(self.numbering.values):
            if (own := self.classes.get(factor)) is not None:
                tokens[:, place] = np.where(own == ABSENT, self.numbering.unknown(factor), own)
        return tokens

    @cached_property
    def no_events(self) -> Events:
        nothing = np.zeros(0, np.int32)
        return self.events(dict.fromkeys(self.numbering.values, nothing), *[nothing] * 3)

    def events(
        self, columns: Mapping[str, Ints], offsets: Ints, document_offsets: Ints, rows: Ints
    ) -> Events:
        """The events of a text that is numbered already."""
        return replace(
            self.numbering.events(columns, offsets, document_offsets, rows), classes=self.classes
        )

    def _as_known(self, word: str) -> str:
        """Where <unk> is predicted, every unknown word must have its derived factors."""
        return word if word in self.numbering.index[WORD] else UNKNOWN

    @cached_property
    def classes(self) -> dict[str, Ints]:
        """Each vocabulary word's value of each derived factor. `</s>` is a class by itself."""
        return {factor.recipe.name: self._classes(factor) for factor in self.derived}

    def _classes(self, factor: WordFactor) -> Ints:
        index, words = self.numbering.index[factor.recipe.name], self.numbering.values[WORD]

        def numbers(values: Iterable[str]) -> Ints:
            return np.fromiter(map(index.get, values, repeat(ABSENT)), np.int32)

        known = factor.known
        if isinstance(known, ByWord) and known.index is self.numbering.index[WORD]:
            classes: Ints = numbers(known.labels)[known.codes]
            guessed = 1 + np.flatnonzero(known.codes[1:] == 0)
            classes[guessed] = numbers(factor.values([words[i] for i in guessed.tolist()]))
        else:
            classes = numbers(factor.values(words))
        classes[END_NUMBER] = END_NUMBER
        return classes


def held_out_events(encoder: Encoder, corpus: Corpus, child: str = WORD) -> Events:
    """The events that can be scored. Sentence ends alone would give a meaningless figure."""
    if child == WORD:
        require_words(corpus, encoder.numbering.index[WORD])
    events = encoder.encode(corpus).known(child)
    if len(events) == len(corpus):
        raise CorpusError(
            f"{corpus.name}: none of its words is in the vocabulary, so it has no perplexity. "
            "Check that it has the format, script and letter case of the training text."
        )
    return events
