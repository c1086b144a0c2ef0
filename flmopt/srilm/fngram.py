"""The files and printed totals of SRILM's `fngram-count` and `fngram`."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flmopt.corpus.corpus import BEGIN, END, NULL, UNKNOWN, WORD, Corpus
from flmopt.corpus.factored import format_token
from flmopt.corpus.formats import Reading
from flmopt.corpus.read import read_file
from flmopt.errors import CorpusError, ModelError, SpecError
from flmopt.files import Paths, path_in_text, read_lines
from flmopt.kernels import Floats
from flmopt.lm.backoff.spec import Spec
from flmopt.lm.counts import Table, TrainingCounts, pair_pattern, tuples
from flmopt.lm.events import ABSENT, Numbering, Rules
from flmopt.model.archive import is_archive
from flmopt.model.frontend import Frontend
from flmopt.model.loading import load
from flmopt.model.model import Model
from flmopt.model.scores import perplexity
from flmopt.model.specs import read_specs
from flmopt.srilm.marks import read_marked

_LINES = 10_000  # written at a time


@dataclass(frozen=True)
class Flags:
    factor_file: Path
    unk: bool
    nonull: bool
    no_virtual_begin_sentence: bool
    tolower: bool
    vocab: Path | None
    reading: Reading
    no_add_start: bool = False
    no_add_end: bool = False
    no_score_marks: bool = False

    def specs(self) -> list[Spec]:
        rules = Rules(not self.no_virtual_begin_sentence, self.unk, not self.nonull)
        specs = read_specs(self.factor_file)
        if not isinstance(specs[0], Spec):
            raise SpecError(f"{self.factor_file}: is not a .flm file. Use `flmopt train` for it.")
        return [replace(spec, rules=rules) for spec in specs if isinstance(spec, Spec)]

    def read(self, path: Paths) -> Corpus:
        return self.fold(read_file(path, replace(self.reading, keep_noise=True)))

    def fold(self, corpus: Corpus) -> Corpus:
        for factor in corpus.factors if self.tolower else ():
            corpus = corpus.mapped(factor, lambda value: value if value == NULL else value.lower())
        return corpus

    def read_training(self, paths: Paths) -> tuple[Corpus, NDArray[np.intp] | None]:
        """The training text, and which of its events are counted, or None for all."""
        needs_starts = self.no_add_start and self.no_virtual_begin_sentence
        if not (needs_starts or self.no_add_end):
            return self.read(paths), None
        corpus, has_start, has_end = read_marked(paths, replace(self.reading, keep_noise=True))
        if needs_starts and not has_start.all():
            raise CorpusError(
                f"{corpus.name}: with -no-add-start-sentence-token and -no-virtual-begin-sentence, "
                f"every line must start with {BEGIN}. Leave one of the flags out."
            )
        unwritten = _ends(corpus)[~has_end & self.no_add_end]
        return self.fold(corpus), np.delete(np.arange(corpus.words + len(corpus)), unwritten)

    def vocabulary(self, factors: Sequence[str]) -> dict[str, list[str]] | None:
        """`P-NOUN` is a value of P, and a bare word one of W. An unlisted factor stays open."""
        if not self.vocab:
            return None
        values: dict[str, list[str]] = {}
        entries = [e for _, line in read_lines(self.vocab, CorpusError) for e in line.split()[:1]]
        tagged = any(entry.startswith("W-") for entry in entries)
        for entry in entries:
            tag, _, value = entry.partition("-")
            if tag in factors or not tagged:
                tag, value = (tag, value) if tag in factors and value else (WORD, entry)
                values.setdefault(tag, []).append(value.lower() if self.tolower else value)
        return values

    def model(self, spec: Spec) -> Model:
        """The model that `fngram-count` stored for a spec, under this command's rules."""
        path = path_in_text(spec.lm_file)
        if path.is_file() and not is_archive(path):
            raise ModelError(
                f"{spec.lm_file}: not a flmopt model. If SRILM wrote it, train it again with "
                "`flmopt fngram-count`, since flmopt does not read SRILM's factored models."
            )
        model = load(path)
        trained = model.encoder.numbering.rules
        as_stored, _ = Spec.from_json(spec.to_json())  # without the options that have no effect
        if not isinstance(model, Model) or model.spec != replace(as_stored, rules=trained):
            raise ModelError(f"{spec.lm_file}: was trained from another spec. Run fngram-count.")
        if self.unk and not trained.unk:
            raise ModelError(f"{spec.lm_file}: was trained without -unk. Give it to both commands.")
        listed = self.vocabulary(spec.factors) or {}
        for factor in set(listed) & set(spec.factors):
            if (
                set(listed[factor])
                - {BEGIN, END, NULL, UNKNOWN}
                - set(model.encoder.numbering.values[factor])
            ):
                raise ModelError(
                    f"{spec.lm_file}: lacks words of -vocab. Give it to both commands."
                )
        numbering = replace(model.encoder.numbering, rules=spec.rules)
        return replace(
            model, encoder=replace(model.encoder, numbering=numbering), frontend=Frontend()
        )


def _ends(corpus: Corpus) -> NDArray[np.intp]:
    """The place of each </s> among the events."""
    return np.cumsum(corpus.lengths + 1, dtype=np.intp) - 1


def entry(factor: str, value: str) -> str:
    return value if value in (BEGIN, END, NULL, UNKNOWN) else format_token({factor: value})


def vocabulary_lines(numberings: Sequence[Numbering]) -> list[str]:
    entries = {
        entry(f, v) for numbering in numberings for f, own in numbering.values.items() for v in own
    }
    return [f"{name}\n" for name in sorted(entries | {BEGIN, UNKNOWN})]


def count_lines(spec: Spec, numbering: Numbering, counts: TrainingCounts) -> Iterator[str]:
    """Raw counts: the node's mask, its parents from the highest bit down, the child, the count."""
    names = {
        factor: np.array([entry(factor, v) + " " for v in (*values, BEGIN, UNKNOWN)], object)
        for factor, values in numbering.values.items()
    }
    last = np.array([name[:-1] + "\t" for name in names[spec.child]], object)
    for mask in sorted(node.mask for node in spec.nodes):
        path = pair_pattern(spec.members(mask), spec.child)
        columns, raw = (
            dict(zip(path, tuples(counts, path), strict=True)),
            counts.counts(Table(path)),
        )
        numbers = np.array([f"{n}\n" for n in range(raw.max(initial=0) + 1)], object)
        cells = [(names[p.factor], columns[p]) for p in reversed(spec.members(mask))]
        cells += (last, columns[path[-1]]), (numbers, raw)
        for low in range(0, len(raw), _LINES):
            block = np.full((min(_LINES, len(raw) - low), len(cells) + 1), f"{mask:#x}\t", object)
            for i, (strings, ids) in enumerate(cells, 1):
                block[:, i] = strings[ids[low : low + _LINES]]
            yield "".join(block.ravel().tolist())


def logprobs_of(model: Model, corpus: Corpus, skip_oovs: bool, score_ends: bool) -> Floats:
    """NaN for an OOV. With `skip_oovs`, an event with an unknown parent is a zeroprob.

    An end that is not scored gets 0, since SRILM still divides `ppl` by it.
    """
    logprobs = model.score(corpus).logprobs
    if skip_oovs:
        assert isinstance(model.spec, Spec)
        events = model.encoder.encode(corpus)
        for parent in model.spec.parents:
            unknown = events.column(parent, unknown=ABSENT - 1) < ABSENT
            logprobs[unknown & ~np.isnan(logprobs)] = -np.inf
    if not score_ends:
        logprobs[_ends(corpus)] = 0
    return logprobs


def totals(logprobs: Floats, sentences: int) -> str:
    scored, oovs = np.isfinite(logprobs), int(np.isnan(logprobs).sum())
    total, events = float(logprobs[scored].sum()), int(scored.sum())
    figures = (perplexity(total, max(n, 0)) for n in (events, events - sentences))
    ppl, ppl1 = ("undefined" if math.isnan(x) else f"{x:.7g}" for x in figures)
    return (
        f"{sentences} sentences, {len(logprobs) - sentences} words, {oovs} OOVs\n"
        f"{len(logprobs) - events - oovs} zeroprobs, logprob= {total:.7g} ppl= {ppl} ppl1= {ppl1}"
    )


def sentence_lines(
    specs: Sequence[Spec], corpus: Corpus, scores: Sequence[Floats], each_word: bool, ends: bool
) -> Iterator[str]:
    start = 0
    for number, tokens in enumerate(corpus, 1):
        yield f"----- Sentence: {number}\n" + " ".join(map(format_token, tokens))
        for index, (spec, logprobs) in enumerate(zip(specs, scores, strict=True)):
            own = logprobs[start : start + len(tokens) + 1]
            if each_word:
                yield from _word_lines(spec, tokens, own if ends else own[:-1])
            yield f"LM({index})\n{totals(own, 1)}\n"
        start += len(tokens) + 1


def _word_lines(spec: Spec, tokens: Sequence[dict[str, str]], logprobs: Floats) -> Iterator[str]:
    def name(factor: str, i: int) -> str:
        return BEGIN if i < 0 else END if i == len(tokens) else entry(factor, tokens[i][factor])

    for i, logprob in enumerate(logprobs.tolist()):
        context = ",".join(name(factor, i - lag) for factor, lag in spec.parents)
        if math.isnan(logprob):
            yield f"\tp( {UNKNOWN} | {context}) \t= [OOV] 0 [ -inf ]"
        else:
            figures = f"{10**logprob:.7g} [ {logprob:.7g} ]"
            yield f"\tp( {name(spec.child, i)} | {context}) \t= [any gram] {figures}"
