"""Jobs on one text that end before a search: cleaning, splitting and measuring it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from flmopt.corpus.clean import Cleaning
from flmopt.corpus.corpus import WORD, Corpus
from flmopt.corpus.documents import clean_files, documents_of_file
from flmopt.corpus.formats import Reading
from flmopt.corpus.formats.file import CorpusFile, corpus_files
from flmopt.corpus.join import join_corpora
from flmopt.corpus.read import corpus_of, empty_corpus
from flmopt.corpus.stats import LANGUAGE, NEUTRAL, corpus_stats, scripts_of, split_by_script
from flmopt.files import Paths, name_of
from flmopt.languages.detect import find_languages
from flmopt.languages.language import UNLISTED, Languages, languages_named

if TYPE_CHECKING:
    from flmopt.corpus.split import Split

_SAMPLE = 50_000  # words
_LEAST_SHARED = 0.02  # the share of words that are not in the main language of their script


def split_file(
    texts: Paths,
    output: Path,
    reading: Reading,
    cleaning: Cleaning,
    seed: int,
    ratio: Sequence[float],
) -> tuple["Split", list[Path]]:
    """The split, and the files that it was written to."""
    from flmopt.corpus.split import split_corpus, split_paths, write_split  # SciPy loads slowly

    paths = split_paths(output)
    split = split_corpus(clean_files(texts, reading, cleaning).identified(), seed, ratio)
    write_split(split, output)
    return split, paths


def measure_file(
    texts: Paths, reading: Reading, neutral: str | None, factor: str | None, languages: str | None
) -> dict[str, Any]:
    """`corpus_stats`, with commas between the neutral labels. A column's text is cleaned first."""
    parts = [part for part in map(_as_measured, corpus_files(texts, reading)) if part.words]
    if not parts:
        raise empty_corpus(name_of(texts))
    corpus = join_corpora(parts, name_of(texts))
    labels = NEUTRAL if neutral is None else [label.strip() for label in neutral.split(",")]
    named = languages_named(languages)
    if factor or (LANGUAGE in corpus.factors and not named):
        return corpus_stats(corpus, labels, factor)
    corpus = split_by_script(corpus) if corpus.factors == (WORD,) else corpus
    tagged = _with_languages(corpus, named)
    if tagged is None:
        return corpus_stats(corpus, labels)
    figures = corpus_stats(tagged, labels)
    factors = {name: figures["factors"][name] for name in corpus.factors}
    return figures | {"languages_from": "tagger", "factors": factors}


def _with_languages(corpus: Corpus, named: Languages) -> Corpus | None:
    """The corpus with the tagger's L, or None where the scripts tell as much."""
    from flmopt.factors.tagger import Tagger

    tagger = Tagger(languages=named or find_languages(corpus.word_counts(), corpus.name))

    def tagged(text: Corpus) -> Corpus:
        words = replace(text, columns={WORD: text.columns[WORD]})
        found = tagger.tag_corpus(words).columns[LANGUAGE]
        return replace(text, columns={**text.columns, LANGUAGE: found})

    if not named:
        every = corpus.words // _SAMPLE + 1
        sample = tagged(corpus.select(np.arange(len(corpus)) % every == 0, corpus.name))
        if not _share_a_script(sample):
            return None
    return tagged(corpus)


def _share_a_script(corpus: Corpus) -> bool:
    """Whether many words of some script are in another language than most of its words."""
    scripts, labels = scripts_of(corpus.columns[WORD]), corpus.columns[LANGUAGE]
    counts = np.zeros((len(scripts.values), len(labels.values)))
    np.add.at(counts, (scripts.ids, labels.ids), 1)
    counts[:, [label == UNLISTED for label in labels.values]] = 0
    return bool((counts.sum(1) - counts.max(1)).sum() > _LEAST_SHARED * counts.sum())


def _as_measured(file: CorpusFile) -> Corpus:
    if file.format.has_columns:
        return documents_of_file(file, Cleaning()).folded()
    return corpus_of(file)
