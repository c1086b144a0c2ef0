"""The size of a corpus and how much it switches. docs/methods.md has the formulas."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flmopt.arguments import checked
from flmopt.corpus.corpus import NULL, UNKNOWN, WORD, Column, Corpus
from flmopt.corpus.given import TextLike
from flmopt.corpus.make import as_corpus
from flmopt.corpus.texts import runs
from flmopt.corpus.tokens import by_script
from flmopt.errors import CorpusError
from flmopt.languages.scripts import OTHER, writing_of

VERSION = 1
LANGUAGE = "L"
SCRIPT = "script"  # in the place of a factor
NEUTRAL = ("unk", "other", "univ", "ne", "mixed", "ambiguous", "_")

Indices = NDArray[np.int64]


@checked
def corpus_stats(
    corpus: TextLike, neutral: Iterable[str] = NEUTRAL, factor: str | None = None
) -> dict[str, Any]:
    """Sizes and indices, ready for JSON. An index that is not defined for the corpus is None.

    A token's language is its value of `factor`: by default L, or its script if there is no L.
    Where scripts stand for languages, words are split at a change of script, and Han by character.
    The `neutral` labels, in any letter case, belong to no language.
    """
    corpus = as_corpus(corpus)
    if not corpus.words:
        raise CorpusError(f"{corpus.name}: the corpus is empty. Give at least one sentence.")
    factor = factor or (LANGUAGE if LANGUAGE in corpus.factors else SCRIPT)
    if factor != SCRIPT:
        corpus.require([factor])
    elif corpus.factors == (WORD,):
        corpus = split_by_script(corpus)
    words = corpus.columns[WORD]
    labels = scripts_of(words) if factor == SCRIPT else corpus.columns[factor]
    ignored = {label.casefold() for label in (*neutral, NULL, UNKNOWN)}
    counted = np.array([label.casefold() not in ignored for label in labels.values])
    tokens = np.bincount(labels.ids, minlength=len(counted))
    pairs = np.unique(labels.ids.astype(np.int64) * len(words.values) + words.ids)
    types = np.bincount(pairs // len(words.values), minlength=len(counted))
    kept = counted[labels.ids]
    sentences = np.repeat(np.arange(len(corpus)), corpus.lengths)[kept]
    sizes = {
        labels.values[i]: {"tokens": int(tokens[i]), "types": int(types[i])}
        for i in np.argsort(-tokens, kind="stable")
    }
    return {
        "version": VERSION,
        "sentences": len(corpus),
        "words": corpus.words,
        "types": len(words.values),
        "factors": {name: _factor(name, column) for name, column in corpus.columns.items()},
        "languages_from": factor,
        "languages": {name: size for name, size in sizes.items() if name.casefold() not in ignored},
        "neutral": {name: size for name, size in sizes.items() if name.casefold() in ignored},
        **_mixing(sentences, labels.ids[kept], len(corpus)),
        "m_index": _m_index(tokens[counted & (tokens > 0)]),
        **_switching(sentences, labels.ids[kept], labels.values),
    }


def scripts_of(words: Column) -> Column:
    """The script of each word's first letter."""
    return Column.of([writing_of(word) or OTHER for word in words.values], words.ids)


def split_by_script(corpus: Corpus) -> Corpus:
    """A corpus of words alone, in which no word has two scripts and Han stands by character."""
    values, ids = corpus.columns[WORD]
    parts = list(map(by_script, values))
    sizes = np.array(list(map(len, parts)))
    if (sizes == 1).all():
        return corpus
    ends, places = np.cumsum(sizes[ids]), runs(sizes, ids)
    column = Column.of(list(chain.from_iterable(parts)), places.astype(np.int32))
    lengths = np.diff(np.append(0, ends)[np.cumsum(corpus.lengths)], prepend=0)
    return replace(corpus, columns={WORD: column}, lengths=lengths.astype(np.int32))


def _factor(name: str, column: Column) -> dict[str, Any]:
    unknown = (UNKNOWN, NULL) if name == WORD else (UNKNOWN, NULL, "unk", "UNK")
    is_unknown = np.array([value in unknown for value in column.values])
    return {"values": len(column.values), "unk_rate": float(is_unknown[column.ids].mean())}


def _mixing(sentences: Indices, labels: NDArray[np.int32], total: int) -> dict[str, Any]:
    """CMI = 100 (1 − commonest language's tokens / all languages' tokens), for each sentence."""
    width = int(labels.max(initial=0)) + 1
    pairs, counts = np.unique(sentences * width + labels, return_counts=True)
    commonest = np.zeros(total, np.int64)
    np.maximum.at(commonest, pairs // width, counts)
    sizes = np.bincount(sentences, minlength=total)
    cmi = 100 * (sizes - commonest) / np.maximum(sizes, 1)
    return {
        "mixed_sentences": int((cmi > 0).sum()),
        "mixed_share": float((cmi > 0).mean()),
        "cmi": float(cmi.mean()),
        "cmi_mixed": float(cmi[cmi > 0].mean()) if cmi.any() else None,
    }


def _m_index(tokens: Indices) -> float | None:
    """(1 − Σp²) / ((k − 1) Σp²), and 0 for one language."""
    if not len(tokens):
        return None
    squares = float(((tokens / tokens.sum()) ** 2).sum())
    return (1 - squares) / (max(len(tokens) - 1, 1) * squares)


def _switching(
    sentences: Indices, labels: NDArray[np.int32], names: tuple[str, ...]
) -> dict[str, Any]:
    """A span is a stretch of one language within a sentence, which neutral tokens do not break."""
    inside = np.diff(sentences, prepend=-1) == 0
    switches = inside & (np.diff(labels, prepend=-1) != 0)
    starts = np.flatnonzero(switches | ~inside)
    lengths = np.diff(starts, append=len(labels))
    burstiness = None
    if len(lengths) > 1:
        deviation, mean = lengths.std(ddof=1), lengths.mean()
        burstiness = float((deviation - mean) / (deviation + mean))
    order = np.argsort(labels[starts], kind="stable")
    present, firsts = np.unique(labels[starts][order], return_index=True)
    spans = zip(present.tolist(), np.split(lengths[order], firsts[1:]), strict=False)
    return {
        "switches": int(switches.sum()),
        "i_index": float(switches.sum() / inside.sum()) if inside.any() else None,
        "burstiness": burstiness,
        "spans": {names[label]: _spans(own) for label, own in spans},
    }


def _spans(lengths: Indices) -> dict[str, Any]:
    distinct, counts = np.unique(lengths, return_counts=True)
    return {
        "count": len(lengths),
        "mean": float(lengths.mean()),
        "longest": int(distinct[-1]),
        "lengths": dict(zip(map(str, distinct.tolist()), counts.tolist(), strict=True)),
    }
