"""Training a POS model on treebanks."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from flmopt.corpus.corpus import NULL, Corpus
from flmopt.corpus.tokens import scan
from flmopt.errors import CorpusError
from flmopt.factors import pos
from flmopt.factors.identify import NO_LEANING
from flmopt.factors.judge import Judge
from flmopt.factors.lists import Lists
from flmopt.factors.pos_model import MAX_TAGS, Clue, PosModel, clues_of
from flmopt.languages.detect import UNDETERMINED, detect
from flmopt.languages.language import Languages, Named, languages_named
from flmopt.languages.scripts import HAN, writing_of

_LEAST_SHARE = 0.05  # of a treebank's words, for the model to tag that language
_LEAST_WORDS = 1000  # in a smaller treebank, the languages that are found may be wrong

Example = tuple[list[str], list[str]]  # a sentence's words and tags


def train_pos(treebanks: Iterable[Corpus], languages: Named = ()) -> PosModel:
    """Train a POS tagger on the W and P of treebanks. Sentences that lack a tag are left out.

    The model tags the languages that are named, or else those that the treebanks are found to have.
    """
    banks = [_examples(corpus) for corpus in treebanks]
    tag_set = {tag for _, tags in chain.from_iterable(banks) for tag in tags}
    if not 1 < len(tag_set) <= MAX_TAGS or any(len(tag.split()) != 1 for tag in tag_set):
        raise CorpusError(
            f"The fully tagged sentences have {len(tag_set)} POS tags, and a tagger needs 2 to "
            f"{MAX_TAGS}, without spaces. Give a treebank with the UPOS column filled."
        )
    named = languages_named(languages)
    sentences, codes = [], [language.code for language in named]
    for examples in banks:
        counts = Counter(word for words, _ in examples for word in words)
        found = named or detect(counts)
        clued, sides = _clued([*examples, *_by_character(examples)], found)
        sentences += clued
        if not named and counts.total() >= _LEAST_WORDS:
            codes += [
                x.code for i, x in enumerate(found) if sides[i] > _LEAST_SHARE * sides.total()
            ]
    known = not any(code.startswith(UNDETERMINED) for code in codes)
    return PosModel.fit(sentences, sorted(set(codes)) if known else ())


def _examples(corpus: Corpus) -> list[Example]:
    pairs = zip(corpus.sentences(), corpus.sentences("P"), strict=True)
    return [pair for pair in pairs if NULL not in pair[1] and "_" not in pair[1]]


def _by_character(examples: Iterable[Example]) -> Iterator[Example]:
    """Han text again as cleaning splits it, where each character has the tag of its word."""
    for words, tags in examples:
        parts = [scan(word) if writing_of(word) == HAN else [word] for word in words]
        if any(len(part) > 1 for part in parts):
            repeated = [tag for part, tag in zip(parts, tags, strict=True) for _ in part]
            yield list(chain.from_iterable(parts)), repeated


def _clued(
    examples: Iterable[Example], languages: Languages
) -> tuple[list[tuple[list[Clue], list[str]]], Counter[int]]:
    """What the model is told about each token, and the number of words of each language."""
    judge, sentences, sides = Judge(Lists(languages)), [], Counter[int]()
    for words, tags in examples:
        judged = judge.judge_words(words, NO_LEANING, inside=False)[0]
        sides.update(x.language for x in judged)
        readings = [x.reading for x in judged]
        sentences.append((clues_of(readings, pos.apply_rules(readings, pos.NO_LAST_WORD)[0]), tags))
    return sentences, sides
