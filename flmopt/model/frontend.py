"""What a model does to text without tags, so that it looks like the training text."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from flmopt.corpus.corpus import NULL, WORD, Column, Corpus
from flmopt.factors.derived import Recipe, WordFactor

if TYPE_CHECKING:  # only models that have them pay for these imports
    from flmopt.corpus.clean import Cleaning
    from flmopt.factors.tagger import Tagger


@dataclass(frozen=True)
class Frontend:
    cleaning: "Cleaning | None" = None
    tagger: "Tagger | None" = None
    usual: tuple[WordFactor, ...] = ()  # for factors that came with the corpus

    @classmethod
    def guessing(cls, train: Corpus, factors: Iterable[str]) -> "Frontend":
        """Gives each word its most frequent values in training."""
        return cls(usual=tuple(Recipe(f"usual.{f}").fit(train, {}) for f in factors if f != WORD))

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
            factor.recipe.argument: Column.of([v[1:] or NULL for v in factor.values(words)], ids)
            for factor in self.usual
        }
        return replace(corpus, columns={**corpus.columns, **guesses})

    def to_json(self) -> dict[str, Any]:
        return {
            "cleaning": self.cleaning and self.cleaning.to_json(),
            "tagger": self.tagger and self.tagger.to_json(),
            "usual": {factor.recipe.name: factor.to_json() for factor in self.usual},
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Frontend":
        usual = (WordFactor.from_json(Recipe(name), x) for name, x in data["usual"].items())
        frontend = cls(usual=tuple(usual))
        if data["cleaning"]:
            from flmopt.corpus.clean import Cleaning

            frontend = replace(frontend, cleaning=Cleaning.from_json(data["cleaning"]))
        if data["tagger"]:
            from flmopt.factors.tagger import Tagger

            frontend = replace(frontend, tagger=Tagger.from_json(data["tagger"]))
        return frontend
