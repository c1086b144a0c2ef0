"""Training a POS model on treebanks."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

import regex

from flmopt.arguments import checked
from flmopt.corpus.corpus import NULL, Corpus
from flmopt.corpus.given import Texts
from flmopt.corpus.make import as_corpora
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


@checked
def train_pos(treebanks: Texts, languages: Named = ()) -> PosModel:
    """Train a POS tagger on the W and P of treebanks. Sentences that lack a tag are left out.

    The model tags the languages that are named, or else those that the treebanks are found to have.
    """
    banks = [_examples(corpus) for corpus in as_corpora(treebanks, "treebank")]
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
        clued, sides = _clued([*examples, *_as_written(examples, found)], found)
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


def _as_written(examples: Iterable[Example], languages: Languages) -> Iterator[Example]:
    """The sentences again, where the words of raw text are not those of the treebank.

    A Han character has the tag of its word, a word with a prefix has the tag of that word, and a
    contraction has the tag of its first part.
    """
    prefixes = {word for language in languages for word in language.prefixes.split()}
    contractions = [(regex.compile(x), new) for y in languages for x, new in y.contractions.items()]
    for words, tags in examples:
        written: list[tuple[str, str]] = []
        for word, tag in zip(words, tags, strict=True):
            last, last_tag = written[-1] if written else ("", "")
            pair = f"{last} {word}".lower()
            if last in prefixes:
                written[-1] = last + word, tag
            elif found := [m.expand(new) for x, new in contractions if (m := x.fullmatch(pair))]:
                written[-1:] = [(found[0], last_tag or tag)]
            else:
                written += ((x, tag) for x in (scan(word) if writing_of(word) == HAN else [word]))
        if len(written) != len(words):
            yield [word for word, _ in written], [tag for _, tag in written]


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
