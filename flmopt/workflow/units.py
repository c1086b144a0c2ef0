"""Writing a text again, line for line, as syllables or as concepts."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import chain
from pathlib import Path

from flmopt.corpus.boundaries import with_document_marks
from flmopt.corpus.corpus import Corpus
from flmopt.corpus.factored import format_lines
from flmopt.corpus.formats import WITH_IDS, Reading
from flmopt.corpus.formats.file import corpus_files
from flmopt.corpus.read import corpus_of_files
from flmopt.evaluation.transcripts import format_transcripts, transcripts_of
from flmopt.factors.concepts import read_concepts
from flmopt.factors.syllables import Syllabifier, dictionary_lines
from flmopt.files import Paths, name_of, write_text

log = logging.getLogger("flmopt")


def syllabify_file(
    text: Paths,
    reading: Reading,
    dictionary: Path | None,
    pronunciations: Path | None,
    boundaries: bool,
    factors: bool,
) -> tuple[Iterable[str], Mapping[str, Counter[str]]]:
    """The new lines, and the words that each source of pronunciations gave."""
    syllabifier = Syllabifier(pronunciations)
    split = partial(syllabifier.split, boundaries=boundaries)
    source = _Source(text, reading, keep_ids=not factors)
    lines = source.tagged(syllabifier.tag) if factors else source.converted(split)
    counts = Counter(chain.from_iterable(source.lines.values()))
    if dictionary:
        write_text(dictionary, dictionary_lines(split(counts)))
    return lines, syllabifier.sources(counts)


def find_concepts(
    classes: Path,
    text: Paths,
    reading: Reading,
    pronunciations: Path | None,
    unit: str,
    factors: bool,
) -> tuple[Iterable[str], list[bool]]:
    """The new lines, and whether each line of the text has a phrase."""
    source = _Source(text, reading, keep_ids=not factors)
    concepts = read_concepts(classes).for_text(source.lines.values(), unit, pronunciations)
    lines = source.tagged(concepts.tag) if factors else source.converted(concepts.apply)
    return lines, [concepts.apply(line) != line for line in source.lines.values()]


class _Source:
    """A corpus or a file of transcripts."""

    def __init__(self, path: Paths, reading: Reading, keep_ids: bool) -> None:
        files = list(corpus_files(path, reading))
        kinds = {file.format.name for file in files}
        self.format = next((x for x in WITH_IDS if keep_ids and kinds == {x}), "plain")
        self.lines: Mapping[str, list[str]]
        if self.format in WITH_IDS:
            self.corpus, self.lines = None, transcripts_of(files)
        else:  # a blank line may be an empty hypothesis, so it stays
            self.corpus = corpus_of_files(files, name_of(path), keep_lines=True)
            self.lines = {str(n): words for n, words in enumerate(self.corpus.sentences(), 1)}

    def converted(self, convert: Callable[[list[str]], list[str]]) -> Iterable[str]:
        return format_transcripts({k: convert(v) for k, v in self.lines.items()}, self.format)

    def tagged(self, tag: Callable[[Corpus], Corpus]) -> Iterable[str]:
        assert self.corpus is not None
        corpus = self.corpus.select(self.corpus.lengths > 0, self.corpus.name)
        tagged = tag(corpus)
        for name, column in corpus.columns.items():
            if tagged.columns[name] is not column:
                log.warning("%s: its factor %s is replaced.", corpus.name, name)
        return with_document_marks(format_lines(tagged), tagged)
