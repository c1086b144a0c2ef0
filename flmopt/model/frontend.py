"""What a model does to text without tags, so that it looks like the training text."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, cast

from flmopt.corpus.corpus import NULL, WORD, Column, Corpus, Token
from flmopt.corpus.split_record import recorded_cleaning
from flmopt.factors.derived import Recipe, WordFactor

if TYPE_CHECKING:  # only models that have them pay for these imports
    from flmopt.corpus.clean import Cleaning
    from flmopt.factors.tagger import Tagger, TaggerState


@dataclass(frozen=True)
class Frontend:
    cleaning: "Cleaning | None" = None
    tagger: "Tagger | None" = None
    usual: tuple[WordFactor, ...] = ()  # for factors that came with the corpus

    @classmethod
    def guessing(cls, train: Corpus, factors: Iterable[str]) -> "Frontend":
        """Gives each word its most frequent values in training, and cleans as its split did."""
        usual = tuple(Recipe(f"usual.{f}").fit(train, {}) for f in factors if f != WORD)
        return cls(cleaning=recorded_cleaning(train), usual=usual)

    def completed(self, other: "Frontend") -> "Frontend":
        """This one, with another's guesses for the factors that it does not give."""
        given = {
            *(f.recipe.argument for f in self.usual),
            *(self.tagger.factors if self.tagger else ()),
        }
        guesses = (factor for factor in other.usual if factor.recipe.argument not in given)
        return replace(self, usual=(*self.usual, *guesses))

    def guessed(self, corpus: Corpus) -> list[str]:
        """The factors that `prepare` would guess from the word alone."""
        return [factor.recipe.argument for factor in self.usual if corpus.factors == (WORD,)]

    def prepare(self, corpus: Corpus, keep_lines: bool) -> Corpus:
        """Text that has tags is taken as it is."""
        if corpus.factors != (WORD,):
            return corpus
        if self.cleaning:
            corpus = self.cleaning.apply(corpus, keep_lines)
        fold = self.cleaning.fold if self.cleaning else str
        corpus = self.tagger.tag_corpus(corpus, fold) if self.tagger else corpus.mapped(WORD, fold)
        words, ids = corpus.columns[WORD]
        guesses = {
            factor.recipe.argument: Column.of(_guesses(factor, words), ids) for factor in self.usual
        }
        return replace(corpus, columns={**corpus.columns, **guesses})

    def start(self) -> Hashable:
        """The state at the start of a sentence."""
        return self.tagger.start() if self.tagger else None

    def clean(self, words: Sequence[str]) -> Sequence[str]:
        """The tokens of some words that stand together in a sentence."""
        return self.cleaning.tokens(" ".join(words)) if self.cleaning else words

    def step(self, state: Hashable, word: str) -> tuple[Token, Hashable]:
        """What `prepare` makes of the next clean token of a sentence, and the state after it."""
        token = {WORD: self.cleaning.fold(word) if self.cleaning else word}
        if self.tagger:
            tags, state = self.tagger.step(cast("TaggerState", state), word)
            token |= zip(self.tagger.factors, tags, strict=True)
        for factor in self.usual:
            token[factor.recipe.argument] = _guesses(factor, [token[WORD]])[0]
        return token, state

    def to_json(self) -> dict[str, Any]:
        return {
            "cleaning": self.cleaning and self.cleaning.to_json(),
            "tagger": self.tagger and self.tagger.to_json(),
            "usual": {factor.recipe.name: factor.to_json() for factor in self.usual},
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Frontend":
        usual = (WordFactor.from_json(Recipe(name), x) for name, x in data["usual"].items())
        return cls.restore(data["cleaning"], data["tagger"], tuple(usual))

    @classmethod
    def restore(cls, cleaning: Any, tagger: Any, usual: tuple[WordFactor, ...]) -> "Frontend":
        """`cleaning` and `tagger` are what their `to_json` gave, or None."""
        frontend = cls(usual=usual)
        if cleaning:
            from flmopt.corpus.clean import Cleaning

            frontend = replace(frontend, cleaning=Cleaning.from_json(cleaning))
        if tagger:
            from flmopt.factors.tagger import Tagger

            frontend = replace(frontend, tagger=Tagger.from_json(tagger))
        return frontend


def _guesses(usual: WordFactor, words: Iterable[str]) -> list[str]:
    """The values of a `usual` factor start with a mark that the corpus's own do not have."""
    return [value[1:] or NULL for value in usual.values(words)]
