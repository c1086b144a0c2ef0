"""POS, language and code-switching location for each word, from it and the words before it."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flmopt.arguments import checked, checked_on_failure
from flmopt.corpus.corpus import WORD, Column, Corpus
from flmopt.corpus.given import TextLike
from flmopt.corpus.make import as_corpus
from flmopt.corpus.texts import Ids, Text, distinct, numbered, text_of
from flmopt.errors import CorpusError, ModelError
from flmopt.factors import pos
from flmopt.factors.identify import NEITHER, NO_LEANING, Leaning
from flmopt.factors.judge import Judge, Judged
from flmopt.factors.lists import Lists, has_lists, read_languages, read_lists, write_lists
from flmopt.factors.pos_arrays import Guessed, tag_guessed
from flmopt.factors.pos_model import History, PosModel, clues_of
from flmopt.factors.train_pos import train_pos
from flmopt.files import PathLike
from flmopt.languages import lexicon
from flmopt.languages.detect import find_languages
from flmopt.languages.language import Languages, Named, languages_named

__all__ = ["FACTORS", "Tagger", "TaggerState", "Tags", "train_pos"]

VERSION = 2
FACTORS = ("P", "L", "C")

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


class Tagger:
    """With no lists, every word is judged by the rule that builds them.

    `strict` gives L or C the value `unk` for a word that is not on that factor's lists. Without
    `lists` or `languages`, the languages are Hindi and English, unless `pos_model` was trained on
    others. `fit` finds them in the text.
    """

    factors = FACTORS  # that it gives, in the order of a token's tags

    @checked
    def __init__(
        self,
        lists: Lists | None = None,
        pos_model: PosModel | PathLike | None = None,
        strict: bool = False,
        *,
        languages: Named = (),
    ) -> None:
        if not isinstance(pos_model, PosModel | None):
            pos_model = PosModel.load(pos_model)
        if named := languages_named(languages) or (() if lists else _languages_of(pos_model)):
            lists = replace(lists or Lists(), languages=named)
        self.lists, self.pos_model, self.strict = lists or Lists(), pos_model, strict
        self._judge = Judge(self.lists, strict)
        if pos_model and len(self._uncovered) == len(self.languages):
            log.warning(
                "The POS model tags no word, since it is for %s and the languages are %s.",
                ", ".join(pos_model.languages),
                ", ".join(x.code for x in self.languages),
            )

    @property
    def languages(self) -> Languages:
        return self.lists.languages

    def __repr__(self) -> str:
        trained = ", with a POS model" if self.pos_model else ""
        return f"<Tagger of {', '.join(language.name for language in self.languages)}{trained}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle leaves out the caches."""
        return type(self), (self.lists, self.pos_model, self.strict)

    @classmethod
    @checked
    def fit(
        cls,
        sentences: TextLike,
        *,
        lists: PathLike | None = None,
        pos_model: PosModel | PathLike | None = None,
        strict: bool = False,
        languages: Named = (),
    ) -> "Tagger":
        """Build the code-switching lists from the cased tokens of the training text.

        The languages are those named, those of the folder `lists`, or else those found in the
        text. If the folder has code-switching lists, they are used and `sentences` is not read.
        """
        texts = (text_of(as_corpus(text, "train")) for text in [sentences])  # when it is needed
        name = sentences.name if isinstance(sentences, Corpus) else "The training text"
        return cls(learn_lists(texts, name, lists, languages_named(languages)), pos_model, strict)

    @classmethod
    @checked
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

    @checked
    def write_lists(self, folder: PathLike) -> None:
        write_lists(self.lists, folder)

    @checked_on_failure
    def tag(self, sentence: str | Sequence[str]) -> list[Tags]:
        """(P, L, C) for each token."""
        words = sentence.split() if isinstance(sentence, str) else sentence
        return self._advance(_START, words)[0] if len(words) else []

    def start(self) -> TaggerState:
        """The state at the start of a sentence."""
        return _START

    @checked_on_failure
    def step(self, state: TaggerState, word: str) -> tuple[Tags, TaggerState]:
        """The tags that `tag` gives the next token of a sentence, and the state after it."""
        (tags,), (inside, leaning, last_word, history, clue_leaning) = self._advance(state, (word,))
        last_word = self._clue_giver.remembered(last_word)
        return tags, TaggerState(inside, leaning, last_word, history, clue_leaning)

    @checked
    def tag_corpus(self, corpus: TextLike, fold: Callable[[str], str] = str) -> Corpus:
        """Add those of P, L and C that the corpus lacks, then fold its words."""
        corpus = as_corpus(corpus)
        columns = dict(corpus.mapped(WORD, fold).columns)
        if not columns.keys() >= set(FACTORS):
            triples, ids = self.tag_text(text_of(corpus))
            for place, factor in enumerate(FACTORS):
                columns.setdefault(factor, Column.of([triple[place] for triple in triples], ids))
        order = sorted(columns, key=lambda factor: (factor != WORD, factor))  # as the readers do
        return replace(corpus, columns={factor: columns[factor] for factor in order})

    def tag_text(self, text: Text) -> tuple[list[Tags], Ids]:
        """What `tag` gives each sentence: the distinct tags, and each token's place among them."""
        judged, ids = self._judge.judge_text(text)
        same = self._clue_giver is self._judge
        clued, clue_ids = (judged, ids) if same else self._clue_giver.judge_text(text)
        readings = [x.reading for x in clued]
        names, parts = pos.apply_rules_to_text(readings, clue_ids, text.lengths)
        if self.pos_model:
            covered = np.array(self._covered(judged), bool)[ids]
            guessed = Guessed(readings, clue_ids, names, parts, covered, text.lengths)
            names, parts = tag_guessed(self.pos_model, guessed)
        others, other_ids = numbered([(x.label, x.location) for x in judged])
        used, ids = distinct(other_ids[ids] * len(names) + parts, len(others) * len(names))
        return [(names[x % len(names)], *others[x // len(names)]) for x in used.tolist()], ids

    def without_pos(self) -> list[str]:
        """The labels of the languages whose words get X, for want of a lexicon or a POS model."""
        return [
            language.label
            for side, language in enumerate(self.languages)
            if not (language.lexicon or language.tags)
            and (not self.pos_model or side in self._uncovered)
        ]

    def to_json(self) -> dict[str, Any]:
        return {
            "version": VERSION,
            "wordlists": _digest(self.lists),
            "strict": self.strict,
            "lists": self.lists.to_json(),
            "pos_model": self.pos_model and self.pos_model.to_json(),
        }

    @classmethod
    def from_json(cls, data: Any) -> "Tagger":
        try:
            if data["version"] not in (1, VERSION):
                raise ModelError(f"The tagger has version {data['version']}. Upgrade flmopt.")
            lists = Lists.from_json(data["lists"])
            if data["wordlists"] != _digest(lists):
                log.warning("flmopt's word lists have changed since training, so tags may differ.")
            model = None if data["pos_model"] is None else PosModel.from_json(data["pos_model"])
            return cls(lists, model, bool(data["strict"]))
        except (AttributeError, KeyError, TypeError, ValueError) as cause:
            raise ModelError(f"The tagger is damaged ({cause}). Train again.") from None

    @cached_property
    def _clue_giver(self) -> Judge:
        """A POS model of version 1 learnt from that version's own pair, whatever its language."""
        if not self.pos_model or self.pos_model.version > 1:
            return self._judge
        lists, old = self.lists, Lists.of_version_1()
        if [x.code for x in self.languages] != [x.code for x in old.languages]:
            listed = lists.non_switching | lists.switching
            return Judge(replace(old, names=lists.names, non_switching=listed))
        if lists.version == 1:
            return self._judge
        return Judge(replace(lists, languages=old.languages, version=1))

    @cached_property
    def _uncovered(self) -> frozenset[int]:
        """The numbers of the languages that the POS model was not trained on."""
        codes = self.pos_model.languages if self.pos_model else ()
        return frozenset(i for i, x in enumerate(self.languages) if codes and x.code not in codes)

    def _covered(self, judged: Iterable[Judged]) -> list[bool]:
        """Whether the POS model tags each token. One that names its languages skips other words."""
        every, uncovered = not (self.pos_model and self.pos_model.languages), self._uncovered
        return [
            every
            or (reading.word_class != pos.NO_TAG if side == NEITHER else side not in uncovered)
            for reading, side, _, _ in judged
        ]

    def _advance(
        self, state: TaggerState, words: Sequence[str]
    ) -> tuple[list[Tags], tuple[bool, Leaning, pos.LastWord, History, Leaning]]:
        """The tags of one or more tokens, and the fields of the state after them.

        A whole sentence needs no state after it, so it does not pay for making one.
        """
        inside, leaning, last_word, history, clue_leaning = state
        judged, leaning = self._judge.judge_words(words, leaning, inside)
        readings, _, labels, locations = zip(*judged, strict=True)
        if self._clue_giver is not self._judge:
            clued, clue_leaning = self._clue_giver.judge_words(words, clue_leaning, inside)
            readings = tuple(x.reading for x in clued)
        parts, last_word = pos.apply_rules(readings, last_word)
        if self.pos_model:
            covered = self._covered(judged)
            parts, history = self.pos_model.tag(clues_of(readings, parts), covered, history)
        tags = list(zip(parts, labels, locations, strict=True))
        return tags, (True, leaning, last_word, history, clue_leaning)


def learn_lists(
    texts: Iterator[Text], name: str, folder: PathLike | None, languages: Languages
) -> Lists:
    """The folder's lists, or else lists that are built from the texts. See `Tagger.fit`."""
    languages = languages or read_languages(folder)
    if folder and has_lists(folder):
        return read_lists(folder, languages)
    if not languages:
        first = next(texts)
        languages, texts = find_languages(first.counts(), name), chain([first], texts)
    return Judge(read_lists(folder, languages) if folder else Lists(languages)).learn(texts)


def _languages_of(pos_model: PosModel | None) -> Languages:
    """The languages of its treebanks, if the default pair does not have them all."""
    if not pos_model or {*pos_model.languages} <= {x.code for x in Lists().languages}:
        return ()
    try:
        return languages_named(pos_model.languages)
    except CorpusError:
        raise CorpusError(
            f"The POS model is for {', '.join(pos_model.languages)}, which are not all built in. "
            "Give the tagger the `languages` that the model was trained with."
        ) from None


def _digest(lists: Lists) -> str:
    if lists.version == 1:
        return lexicon.digest(Lists.of_version_1().languages)
    return lexicon.digest(lists.languages)
