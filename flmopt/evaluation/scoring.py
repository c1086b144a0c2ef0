"""What counts as the same symbol in an error rate: case, spelling, the unit and concepts."""

import logging
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import regex

from flmopt.corpus.clean import Cleaning, read_spelling
from flmopt.corpus.noise import noise_among
from flmopt.corpus.vocabulary import read_vocabulary
from flmopt.errors import CorpusError
from flmopt.evaluation.transcripts import read_paired
from flmopt.evaluation.wer import ErrorRate, Utterances, error_rate
from flmopt.factors.concepts import read_concepts
from flmopt.factors.lists import Lists, read_languages, read_lists
from flmopt.factors.syllables import Syllabifier
from flmopt.factors.tagger import Tagger
from flmopt.files import PathLike
from flmopt.files.containers import stored_size
from flmopt.languages.detect import find_languages
from flmopt.languages.language import Named, languages_named

_MIXED_UNIT = regex.compile(r"\p{Han}\p{M}*|\P{Han}+")

log = logging.getLogger("flmopt")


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
        noise: Iterable[str] = (),
        noise_file: PathLike | None = None,
        languages: Named = (),
    ) -> None:
        splits: dict[str, Callable[[Sequence[str]], list[str]]] = {
            "words": list,
            "syllables": Syllabifier(pronunciations).split,
            "characters": lambda words: [c for word in words for c in regex.findall(r"\X", word)],
            "mixed": lambda words: [unit for word in words for unit in _MIXED_UNIT.findall(word)],
        }
        if unit not in splits:
            raise CorpusError(f"Unknown unit '{unit}'. Use one of {', '.join(splits)}.")
        by_language |= bool(lists)
        if concepts and by_language:
            raise CorpusError("A concept has no language. Leave out --concepts or --by-language.")
        self._unit, self._split, self._pronunciations = unit, splits[unit], pronunciations
        self._noise = {*noise, *(read_vocabulary(noise_file) if noise_file else ())}
        self._plain = Cleaning(keep_case=not ignore_case)
        self._respelt = replace(self._plain, spelling=read_spelling(spelling)) if spelling else None
        self._concepts = read_concepts(concepts) if concepts else None
        self._by_language, self._lists = by_language, lists
        self._languages = languages_named(languages) or read_languages(lists)

    def score(
        self, references: Utterances, hypotheses: Utterances
    ) -> tuple[ErrorRate, dict[str, Any]]:
        """The error rate and its summary, with `languages` and `without_spelling` if asked for."""
        references, hypotheses = map(self._without_noise, (references, hypotheses))
        labels, languages = None, self._languages
        if self._unit == "mixed":  # each unit has a language of its own
            references = {key: self._split(words) for key, words in references.items()}
        if not languages and (self._by_language or not self._plain.keep_case):
            counts = Counter(word for words in references.values() for word in words)
            languages = find_languages(counts, "The references")
        if self._by_language:
            tagger = Tagger(read_lists(self._lists, languages) if self._lists else Lists(languages))
            labels = {key: [tags[1] for tags in tagger.tag(x)] for key, x in references.items()}
        plain = self._plain if self._plain.keep_case else replace(self._plain, languages=languages)
        result, summary = self._score(references, hypotheses, plain, labels)
        if self._respelt:
            respelling = replace(self._respelt, languages=languages)
            result, respelt = self._score(references, hypotheses, respelling, labels)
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
        column: str | None = None,
    ) -> dict[str, Any]:
        """The summary, with that of a second system `against` it and the alignments if asked."""
        if against and stored_size(reference) is None:
            raise CorpusError(f"{reference}: --against reads the references twice. Give a file.")
        paired = partial(read_paired, reference, format=format, missing=missing, column=column)
        first, summary = self.score(*paired(hypothesis))
        if against:
            second, other = self.score(*paired(against))
            interval = first.interval(second, seed)
            summary["against"] = {
                **other,
                "difference": second.rate - first.rate,
                "interval": interval,
            }
        if alignments:
            summary["alignments"] = dict(first.alignments())
        return summary

    def _without_noise(self, utterances: Utterances) -> Utterances:
        """Other noise marks count as words, as in sclite, and the user is told so."""
        symbols = set[str]().union(*utterances.values())
        if marks := sorted(noise_among(symbols - self._noise))[:5]:
            options = shlex.join(word for mark in marks for word in ("--noise", mark))
            log.warning("Noise marks are counted as words. To drop them, add %s.", options)
        if symbols.isdisjoint(self._noise):
            return utterances
        return {key: [x for x in line if x not in self._noise] for key, line in utterances.items()}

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
