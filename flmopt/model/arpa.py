"""ARPA files: word n-grams with backoff weights, as decoders and other toolkits hold them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice, pairwise
from typing import NamedTuple

import numpy as np

from flmopt.corpus.corpus import BEGIN, END, UNKNOWN, WORD
from flmopt.errors import FlmoptError, ModelError
from flmopt.files import PathLike, read_lines, write_text
from flmopt.kernels import Floats, Ints
from flmopt.lm import trie
from flmopt.lm.events import ABSENT, Events, Lexicon, Parent, Rules
from flmopt.lm.trie import Level
from flmopt.model.base import LanguageModel
from flmopt.model.encoder import Encoder
from flmopt.model.frontend import Frontend

MAX_ORDER = 20
NEVER = -99.0  # ARPA's log probability for what cannot occur
_PREAMBLE = 100  # lines in which `\data\` must come

Lines = Iterator[tuple[int, str]]


class Grams(NamedTuple):
    """The n-grams of one order. Weights are base-10 logarithms."""

    words: Ints  # a row for each n-gram, oldest word first; <s> is one past the vocabulary
    logprobs: Floats
    backoffs: Floats


class _Order(NamedTuple):
    contexts: Level
    backoffs: Floats  # for each context
    pairs: Level
    logprobs: Floats  # for each pair


@dataclass(frozen=True, eq=False, repr=False)
class ArpaModel(LanguageModel):
    unigrams: Floats
    orders: tuple[_Order, ...]

    @classmethod
    def of(cls, lexicon: Lexicon, grams: Sequence[Grams]) -> "ArpaModel":
        """Index n-grams as the engine does: contexts by their latest word first, then pairs."""
        size = len(lexicon.values[WORD]) + 1
        unigrams = np.full(size, NEVER)
        unigrams[grams[0].words[:, 0]] = grams[0].logprobs
        # An n-gram may be a context itself, and the rest of it is the context of its last word.
        paths = [x for n in grams for x in (n.words[:, ::-1], n.words[:, -2::-1])]
        ids, known, orders = [np.zeros(len(path), np.int32) for path in paths], 1, []
        for lag, (lower, upper) in enumerate(pairwise(grams)):
            live = [i for i in range(2 * lag, len(paths) - 2) if i != 2 * lag + 1] + [-1]
            stops = np.cumsum([len(paths[i]) for i in live])
            prefix, column = [ids[i] for i in live], [paths[i][:, lag] for i in live]
            contexts, found = _number(np.concatenate(prefix), known, np.concatenate(column), size)
            for i, own in zip(live, np.split(found, stops[:-1]), strict=True):
                ids[i] = own
            known = len(contexts.values)
            pairs, found = _number(ids[2 * lag + 3], known, upper.words[:, -1].copy(), size)
            backoffs, logprobs = np.zeros(known + 1), np.zeros(len(pairs.values) + 1)
            backoffs[ids[2 * lag]], logprobs[found] = lower.backoffs, upper.logprobs
            orders.append(_Order(contexts, backoffs, pairs, logprobs))
        return cls(Encoder(lexicon), Frontend(), unigrams, tuple(orders))

    def probabilities(self, events: Events) -> Floats:
        target, context = events.column(Parent(WORD, 0)), np.zeros(len(events), np.int32)
        logprobs = self.unigrams[target]
        for lag, order in enumerate(self.orders, 1):
            context = trie.find(*order.contexts, context, events.column(Parent(WORD, lag)))
            pair = trie.find(*order.pairs, context, target)
            logprobs = np.where(pair >= 0, order.logprobs[pair], order.backoffs[context] + logprobs)
        return 10**logprobs


def is_arpa(path: PathLike) -> bool:
    try:
        lines = islice(read_lines(path, ModelError), _PREAMBLE)
        return any(line.strip() == "\\data\\" for _, line in lines)
    except FlmoptError:
        return False


def read_arpa(path: PathLike, unk: bool = False) -> ArpaModel:
    """Unknown words are skipped, as elsewhere, unless `unk` gives them the file's `<unk>`."""
    lines = ((n, text) for n, line in read_lines(path, ModelError) if (text := line.strip()))
    sections = _sections(lines, _read_sizes(lines, path), path)
    first = next(sections)
    lexicon = Lexicon.fit({WORD: first[0][0]}, Rules(False, unk and UNKNOWN in first[0][0]))
    index = {**lexicon.index[WORD], BEGIN: len(lexicon.values[WORD])}
    grams = [_encode(*first, index)]
    grams += (_encode(*section, index) for section in sections)
    return ArpaModel.of(lexicon, grams)


def write_grams(path: PathLike, vocabulary: Sequence[str], grams: Sequence[Grams]) -> None:
    if spaced := [word for word in vocabulary if len(word.split()) != 1]:
        raise ModelError(f"ARPA cannot hold the word '{spaced[0]}'. Join its parts, and retrain.")
    names = np.array([*vocabulary, BEGIN], object)
    extra = [f"{NEVER:g}\t{UNKNOWN}\n"] * (UNKNOWN not in vocabulary)

    def lines() -> Iterator[str]:
        yield "\\data\\\n"
        for order, own in enumerate(grams, 1):
            yield f"ngram {order}={len(own.words) + len(extra) * (order == 1)}\n"
        for order, own in enumerate(grams, 1):
            yield f"\n\\{order}-grams:\n"
            yield from extra * (order == 1)
            words = map(" ".join, names[own.words].tolist())
            rows = zip(own.logprobs.tolist(), words, own.backoffs.tolist(), strict=True)
            yield "".join(
                f"{p:.6f}\t{w}\t{b:.6f}\n" if b else f"{p:.6f}\t{w}\n" for p, w, b in rows
            )
        yield "\n\\end\\\n"

    write_text(path, lines())


def _number(prefix: Ints, prefixes: int, column: Ints, size: int) -> tuple[Level, Ints]:
    starts, values, ids, _ = trie.extend(prefix, prefixes, column, *trie.sort_rows(column, size))
    return Level(starts, values), ids


def _read_sizes(lines: Lines, path: PathLike) -> list[int]:
    sizes: list[int] = []
    next((line for line in lines if line[1] == "\\data\\"), None)
    number = 1
    for number, text in lines:
        if text == "\\1-grams:" and sizes:
            return sizes
        if re.match(r"ngram 0x", text):
            raise ModelError(
                f"{path}:{number}: this is a factored model of SRILM's, which flmopt does not "
                "read. Train it again with `flmopt fngram-count`."
            )
        match = re.fullmatch(rf"ngram\s+{len(sizes) + 1}\s*=\s*(\d{{1,12}})", text)
        if not match or len(sizes) == MAX_ORDER:
            break
        sizes.append(int(match[1]))
    raise ModelError(
        f"{path}:{number}: expected 'ngram N=COUNT' for each order up to {MAX_ORDER}, then "
        "'\\1-grams:'. The file is truncated, damaged or not ARPA; write it again."
    )


_Section = tuple[list[list[str]], Floats, Floats]


def _sections(lines: Lines, sizes: Iterable[int], path: PathLike) -> Iterator[_Section]:
    """Each order's columns of words, log probabilities and backoff weights."""
    for order, size in zip(count(1), sizes):
        number, text, fields = 0, "", list[str]()
        try:
            for number, text in lines:  # noqa: B007 (the error names the line)
                if text.startswith("\\"):
                    break
                row = text.split()
                fields += row if len(row) == order + 2 else [*row, "0"]
                if len(row) - order not in (1, 2):
                    raise ValueError
            columns = [fields[i :: order + 2] for i in range(order + 2)]
            weights = np.array([columns[0], columns[-1]], float).clip(NEVER, None)
            if len(columns[0]) != size or text[:1] != "\\" or not np.isfinite(weights).all():
                raise ValueError
        except ValueError:
            raise ModelError(
                f"{path}:{number}: expected {size} lines of a number, {order} words and perhaps "
                "another number. The file is truncated or damaged; write it again."
            ) from None
        if order == 1 and END not in columns[1]:
            raise ModelError(f"{path}: has no {END}, so sentences cannot end. Train it with one.")
        yield columns[1:-1], weights[0], weights[1]


def _encode(
    columns: list[list[str]], logprobs: Floats, backoffs: Floats, index: dict[str, int]
) -> Grams:
    words = np.array([[index.get(w, ABSENT) for w in column] for column in columns], np.int32).T
    kept = (words != ABSENT).all(axis=1)
    return Grams(words[kept], logprobs[kept], backoffs[kept])
