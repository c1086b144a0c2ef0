"""Symbol error rate, with sclite's costs: 3 an insertion or a deletion, 4 a substitution."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import kaldialign
import numpy as np
from numpy.typing import ArrayLike, NDArray

from flmopt.arguments import checked
from flmopt.bootstrap import ratio_interval
from flmopt.corpus.given import TextLike, opened, paths_in, tokens_of
from flmopt.corpus.make import make_corpus
from flmopt.display import html_table
from flmopt.errors import CorpusError
from flmopt.evaluation.transcripts import read_paired, read_transcripts
from flmopt.lm.wording import counted

GAP = ""  # the other side of an insertion or a deletion; no symbol is empty

Utterances = Mapping[str, Sequence[str]]
TranscriptsLike = TextLike | Mapping[str, str | Sequence[str]]  # in order, or by id
MAX_ALIGNMENT = 2_500_000_000  # two of the longest lines, once they are split into characters
_COUNTS = ("substitutions", "deletions", "insertions", "reference_length")
_SUBSTITUTIONS, _DELETIONS, _INSERTIONS, _LENGTH = range(len(_COUNTS))


def count_errors(reference: Sequence[str], hypothesis: Sequence[str]) -> int:
    """Substitutions, deletions and insertions together."""
    return sum(_count(reference, hypothesis)[:_LENGTH])


def align(reference: Sequence[str], hypothesis: Sequence[str]) -> list[tuple[str, str]]:
    """Pairs of a reference symbol and a hypothesis symbol, either of which may be `GAP`."""
    return list(kaldialign.align(reference, hypothesis, GAP, sclite_mode=True))


def paired_interval(
    first_errors: ArrayLike, second_errors: ArrayLike, lengths: ArrayLike, seed: int = 0
) -> tuple[float, float]:
    """The 95% bootstrap interval of the second error rate minus the first, in points.

    Each argument has a number for each utterance, and utterances are what is resampled.
    """
    return ratio_interval(100 * np.subtract(second_errors, first_errors), lengths, seed)


@dataclass(frozen=True, eq=False, repr=False)
class ErrorRate:
    """One system's hypotheses against the references. Rates are percentages."""

    references: Utterances
    hypotheses: Utterances
    counts: NDArray[np.int64]  # substitutions, deletions, insertions and length, by utterance

    @property
    def errors(self) -> NDArray[np.int64]:
        return np.asarray(self.counts[:, :_LENGTH].sum(axis=1))

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.counts[:, _LENGTH]

    @property
    def rate(self) -> float:
        return float(100 * self.errors.sum() / self.lengths.sum())

    def summary(self) -> dict[str, Any]:
        """The totals, and the spread of the rate over the utterances that have a reference."""
        spoken = self.lengths > 0
        rates = 100 * self.errors[spoken] / self.lengths[spoken]
        return {
            **_totals(self.counts.sum(axis=0).tolist()),
            "utterances": len(self.counts),
            "utterances_with_errors": int(np.count_nonzero(self.errors)),
            "mean": float(rates.mean()),
            "median": float(np.median(rates)),
            "deviation": float(rates.std(ddof=1)) if len(rates) > 1 else 0.0,
        }

    def __repr__(self) -> str:
        errors, length = counted(int(self.errors.sum()), "error"), int(self.lengths.sum())
        return f"<ErrorRate {self.rate:.2f}%: {errors} in {counted(length, 'symbol')}>"

    def _repr_html_(self) -> str:
        header = [name.replace("_", " ").capitalize() for name in ("utterances", *_COUNTS)]
        row = len(self.counts), *self.counts.sum(axis=0).tolist()
        return html_table(f"Error rate {self.rate:.2f}%", header, [row])

    def alignments(self) -> Iterator[tuple[str, list[tuple[str, str]]]]:
        for key, reference in self.references.items():
            yield key, align(reference, self.hypotheses[key])

    @checked
    def interval(self, second: "ErrorRate", seed: int = 0) -> tuple[float, float]:
        """The 95% interval of another system's rate minus this one's."""
        if list(self.references.items()) != list(second.references.items()):
            raise CorpusError(
                "The two systems were scored on different utterances. Give both a hypothesis for "
                "each reference, or use --missing empty."
            )
        return paired_interval(self.errors, second.errors, self.lengths, seed)

    @checked
    def by_language(self, languages: Utterances) -> dict[str, dict[str, Any]]:
        """Totals for each label, given one for each reference symbol.

        An insertion counts against the reference symbol before it, or else the one after it.
        """
        for key, symbols in self.references.items():
            if key not in languages or len(languages[key]) < len(symbols):
                raise CorpusError(f"The utterance '{key}' needs a label for each of its symbols.")
        tallies: defaultdict[str, Counter[int]] = defaultdict(Counter)
        for key, pairs in self.alignments():
            labels, position = languages[key] or ["(empty)"], 0
            for said, heard in pairs:
                position += said != GAP
                tally = tallies[labels[max(position - 1, 0)]]
                tally[_LENGTH] += said != GAP
                kind = (
                    _INSERTIONS if said == GAP else _DELETIONS if heard == GAP else _SUBSTITUTIONS
                )
                tally[kind] += said != heard
        return {label: _totals([tallies[label][i] for i in range(4)]) for label in sorted(tallies)}


@checked
def error_rate(
    references: TranscriptsLike,
    hypotheses: TranscriptsLike,
    convert: Callable[[Sequence[str]], Sequence[str]] | None = None,
) -> ErrorRate:
    """Score hypotheses by id, or in order if they have none. A string is split into words.

    `convert` rewrites both sides first, say into syllables.
    """
    said, heard = (
        paths_in(x) if isinstance(x, str | PathLike) else None for x in (references, hypotheses)
    )
    if said and heard:
        return _error_rate(*read_paired(said[0], heard[0]), convert)
    return _error_rate(_by_id(references, "references"), _by_id(hypotheses, "hypotheses"), convert)


def _by_id(given: TranscriptsLike, name: str) -> Utterances:
    """Sentences without ids are numbered from 1, as the lines of a file are."""
    if isinstance(given, Mapping):
        return {key: tokens_of(symbols, name) for key, symbols in given.items()}
    if paths := paths_in(text := opened(given, name)):
        if len(paths) > 1:
            raise CorpusError(f"The {name} are {len(paths)} files. Give one file.")
        return read_transcripts(paths[0])
    sentences = make_corpus(text, name).sentences()
    return {str(number): words for number, words in enumerate(sentences, 1)}


def _error_rate(
    references: Utterances,
    hypotheses: Utterances,
    convert: Callable[[Sequence[str]], Sequence[str]] | None,
) -> ErrorRate:
    if unpaired := references.keys() ^ hypotheses.keys():
        raise CorpusError(
            f"The utterance '{min(map(str, unpaired))}' lacks a reference or a hypothesis. "
            "Give it both."
        )
    if convert:
        references = {key: convert(symbols) for key, symbols in references.items()}
        hypotheses = {key: convert(symbols) for key, symbols in hypotheses.items()}
    if not any(references.values()):
        raise CorpusError("The references are empty, so there is no error rate. Check the format.")
    counts = [_count(symbols, hypotheses[key]) for key, symbols in references.items()]
    return ErrorRate(references, hypotheses, np.array(counts, np.int64))


def _count(reference: Sequence[str], hypothesis: Sequence[str]) -> tuple[int, int, int, int]:
    if reference == hypothesis:
        return 0, 0, 0, len(reference)
    if len(reference) * len(hypothesis) > MAX_ALIGNMENT:
        raise CorpusError(
            f"An utterance has {len(reference):,} symbols and its hypothesis {len(hypothesis):,}, "
            f"and the limit for their product is {MAX_ALIGNMENT:,}. Write one utterance a line."
        )
    edits = kaldialign.edit_distance(reference, hypothesis, sclite_mode=True)
    return edits["sub"], edits["del"], edits["ins"], len(reference)


def _totals(counts: Sequence[int]) -> dict[str, Any]:
    rate = 100 * sum(counts[:_LENGTH]) / counts[_LENGTH] if counts[_LENGTH] else None
    return {**dict(zip(_COUNTS, counts, strict=True)), "error_rate": rate}
