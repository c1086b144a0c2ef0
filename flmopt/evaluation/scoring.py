"""What counts as the same symbol in an error rate: case, spelling, the unit and concepts."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import regex

from flmopt.corpus.clean import Cleaning, read_spelling
from flmopt.errors import CorpusError
from flmopt.evaluation.transcripts import read_paired
from flmopt.evaluation.wer import ErrorRate, Utterances, error_rate
from flmopt.factors.concepts import read_concepts
from flmopt.factors.lists import read_lists
from flmopt.factors.syllables import Syllabifier
from flmopt.factors.tagger import Tagger
from flmopt.files import PathLike


class Scoring:
    """The options of `flmopt wer`. Words are respelt, then split into units, then mapped."""

    def __init__(
        self,
        *,
        unit: str = "words",
        ignore_case: bool = False,
        spelling: PathLike | None = None,
        concepts: PathLike | None = None,
        pronunciations: PathLike | None = None,
        by_language: bool = False,
        lists: PathLike | None = None,
    ) -> None:
        splits: dict[str, Callable[[Sequence[str]], list[str]]] = {
            "words": list,
            "syllables": Syllabifier(pronunciations).split,
            "characters": lambda words: [c for word in words for c in regex.findall(r"\X", word)],
        }
        if unit not in splits:
            raise CorpusError(f"Unknown unit '{unit}'. Use one of {', '.join(splits)}.")
        by_language |= bool(lists)
        if concepts and by_language:
            raise CorpusError("A concept has no language. Leave out --concepts or --by-language.")
        self._unit, self._split, self._pronunciations = unit, splits[unit], pronunciations
        self._plain = Cleaning(keep_case=not ignore_case)
        self._respelt = replace(self._plain, spelling=read_spelling(spelling)) if spelling else None
        self._concepts = read_concepts(concepts) if concepts else None
        self._tagger = Tagger(read_lists(lists) if lists else None) if by_language else None

    def score(
        self, references: Utterances, hypotheses: Utterances
    ) -> tuple[ErrorRate, dict[str, Any]]:
        """The error rate and its summary, with `languages` and `without_spelling` if asked for."""
        labels = None
        if tagger := self._tagger:
            labels = {key: [tags[1] for tags in tagger.tag(x)] for key, x in references.items()}
        result, summary = self._score(references, hypotheses, self._plain, labels)
        if self._respelt:
            result, respelt = self._score(references, hypotheses, self._respelt, labels)
            summary = respelt | {"without_spelling": summary}
        return result, summary

    def score_files(
        self,
        reference: PathLike,
        hypothesis: PathLike,
        against: PathLike | None,
        format: str,
        missing: str,
        seed: int,
        alignments: bool,
    ) -> dict[str, Any]:
        """The summary, with that of a second system `against` it and the alignments if asked."""
        first, summary = self.score(*read_paired(reference, hypothesis, format, missing=missing))
        if against:
            second, other = self.score(*read_paired(reference, against, format, missing=missing))
            interval = first.interval(second, seed)
            summary["against"] = {
                **other,
                "difference": second.rate - first.rate,
                "interval": interval,
            }
        if alignments:
            summary["alignments"] = dict(first.alignments())
        return summary

    def _score(
        self,
        references: Utterances,
        hypotheses: Utterances,
        cleaning: Cleaning,
        labels: Utterances | None,
    ) -> tuple[ErrorRate, dict[str, Any]]:
        units = cache(lambda word: self._split([cleaning.fold(word)]))

        def split(words: Sequence[str]) -> list[str]:
            return [unit for word in words for unit in units(word)]

        if self._concepts:
            as_written = self._concepts.for_text(references.values(), "auto", self._pronunciations)
            apply = as_written.converted(split).apply
            result = error_rate(references, hypotheses, lambda words: apply(split(words)))
        else:
            as_read = self._unit == "words" and cleaning == Cleaning(keep_case=True)
            result = error_rate(references, hypotheses, None if as_read else split)
        if labels is None:
            return result, result.summary()
        by_unit = {
            key: [x for word, x in zip(words, labels[key], strict=True) for _ in units(word)]
            for key, words in references.items()
        }
        return result, result.summary() | {"languages": result.by_language(by_unit)}
