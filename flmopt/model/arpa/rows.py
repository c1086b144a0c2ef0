"""The lines of an ARPA file's sections, parsed and formatted as UTF-8 bytes by kernels."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.kernels import ZERO, Floats, Ints, kernel
from flmopt.lm.events import ABSENT
from flmopt.model.arpa.model import NEVER, Grams

Bytes = NDArray[np.uint8]
Longs = NDArray[np.int64]
Windows = NDArray[np.uint64]
_NEWLINE, _TAB, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _E, _I, _N, _F = b"\n\t +-.0einf"
LEFT_OUT = -2  # the number of a unigram that is not in the vocabulary, such as <unk>
_LOWER = 32  # the bit that makes a letter small
_POWERS = 10.0 ** np.arange(23)  # those that a float holds exactly
_NUMBER_BYTES = 22
_WIDTH = 8  # bytes of a window
_ONE, _ONES, _TOPS = np.uint64(1), np.uint64(0x0101010101010101), np.uint64(0x8080808080808080)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # of the hash: 2**64 over the golden ratio


class Words(NamedTuple):
    """Word i is `data[bounds[i]:bounds[i + 1]]`."""

    data: Bytes
    bounds: Longs

    @classmethod
    def of(cls, words: Sequence[bytes]) -> "Words":
        return cls(np.frombuffer(b"".join(words), np.uint8), np.cumsum([0, *map(len, words)]))


class Parsed(NamedTuple):
    words: Ints  # a row of word numbers for each line
    weights: Floats  # each line's log probability and backoff weight
    fault: int  # the place of the first bad line, or -1


class _Text(NamedTuple):
    """Whole lines, each with its newline."""

    data: Bytes
    windows: Windows  # the eight bytes from each place on, as a little-endian number


class _Rows(NamedTuple):
    """The lines of one section."""

    words: Ints  # a row of word numbers for each line
    logprobs: Floats
    backoffs: Floats


def hash_table(index: Mapping[bytes, int]) -> Longs:
    """Rows of a word's 64-bit hash and its number. As in KenLM, the hash stands for the word."""
    table = np.full((1 << (2 * len(index)).bit_length(), 2), ABSENT, np.int64)
    _fill(table, _text(b"\n".join([*index, b""])), np.array(list(index.values()), np.int64))
    return table


def parse_rows(text: bytes, order: int, table: Longs) -> Parsed:
    """Read lines of n-grams of one order. `table` is the `hash_table` of their words."""
    own = _text(text if text.endswith(b"\n") else text + b"\n")
    lines = _count_lines(own.data)
    codes, weights = np.empty((lines, order), np.int64), np.zeros((lines, 2))
    rows, fault = _parse(own, codes, weights)
    return Parsed(_look_up(table, codes[:rows].ravel()).reshape(-1, order), weights[:rows], fault)


def joined(parsed: Iterable[Parsed], order: int, size: int) -> Grams | None:
    """None unless there are `size` good lines. An n-gram with an unnumbered word is left out."""
    words, weights = np.empty((size, order), np.int32), np.empty((2, size))
    lines = stop = 0
    for own_words, own_weights, fault in parsed:
        if fault >= 0 or (lines := lines + len(own_words)) > size:
            return None
        kept = (own_words >= 0).all(axis=1) if own_words.min(initial=0) < 0 else slice(None)
        start, stop = stop, stop + len(numbered := own_words[kept])
        words[start:stop] = numbered
        own_weights[kept].T.clip(NEVER, -NEVER, out=weights[:, start:stop])
    return Grams(words[:stop], *weights[:, :stop]) if lines == size else None


def format_rows(names: Words, words: Ints, logprobs: Floats, backoffs: Floats) -> bytes:
    """With six decimals. A backoff weight of zero is left out."""
    size = np.diff(names.bounds)[words].sum() + words.size + 2 * _NUMBER_BYTES * len(words)
    out = np.empty(size, np.uint8)
    rows = _Rows(np.ascontiguousarray(words), logprobs, backoffs)
    return out[: _format(out, names, rows)].tobytes()


def _text(content: bytes) -> _Text:
    padded = content + bytes(_WIDTH)
    windows = np.ndarray(len(content) + 1, "<u8", padded, strides=(1,))
    return _Text(np.frombuffer(padded, np.uint8, len(content)), windows)


@kernel
def _first_equal(window: np.uint64, byte: int) -> np.uint64:
    """Its lowest set bit is the top bit of the first byte that equals `byte`."""
    differences = window ^ (_ONES * np.uint64(byte))
    return (differences - _ONES) & ~differences & _TOPS


@kernel
def _field(windows: Windows, at: int) -> tuple[int, int]:
    """Where the field that starts here ends, and its hash. It reads eight bytes at a time."""
    code = np.uint64(0)
    while True:
        window = windows[np.uint64(at)]
        ends = _first_equal(window, _SPACE) | _first_equal(window, _TAB)
        ends |= _first_equal(window, _NEWLINE)
        inside = ((ends & (~ends + _ONE)) >> np.uint64(7)) - _ONE  # the bits before the end
        size = ((inside & _ONES) * _ONES) >> np.uint64(56)
        code = (code ^ size << np.uint64(56) ^ window & inside) * _MULTIPLIER
        code = (code ^ code >> np.uint64(32)) * _MULTIPLIER
        code ^= code >> np.uint64(29)
        at += int(np.int64(size))
        if ends:
            return at, int(np.int64(code))


@kernel
def _slot(table: Longs, code: int) -> np.uint64:
    """The row that has the hash, or else the free one for it."""
    last = np.uint64(len(table) - 1)
    slot = np.uint64(code) & last
    while table[slot, 0] != code and table[slot, 1] != ABSENT:
        slot = (slot + _ONE) & last
    return slot


@kernel
def _fill(table: Longs, lines: _Text, numbers: Longs) -> None:
    """Enter the word of each line in the hash table, with its number."""
    at = ZERO
    for number in numbers:
        at, code = _field(lines.windows, at)
        slot, at = _slot(table, code), at + 1
        table[slot, 0], table[slot, 1] = code, number


@kernel
def _count_lines(data: Bytes) -> int:
    lines = 0
    for at in range(len(data)):
        lines += data[at] == _NEWLINE
    return lines


@kernel
def _parse(text: _Text, codes: Longs, weights: Floats) -> tuple[int, int]:
    """Fill a row of word hashes and of `weights` from each line that is not blank.

    Returns the number of rows, and the place of the first bad line or else -1.
    """
    data, windows = text
    order, row, line, field, at = codes.shape[1], 0, 0, 0, ZERO
    while at < len(data):
        start, (at, code) = at, _field(windows, at)
        if start < at:
            if 0 < field <= order:
                codes[np.uint64(row), np.uint64(field - 1)] = code
            else:
                weights[np.uint64(row), np.uint64(field > 0)] = value = _number(data, start, at)
                if field > order + 1 or not value < np.inf:
                    return row, line
            field += 1
        if data[np.uint64(at)] == _NEWLINE:
            if 0 < field <= order:
                return row, line
            row, line, field = row + (field > 0), line + 1, 0
        at += 1
    return row, -1


@kernel
def _look_up(table: Longs, codes: Longs) -> Ints:
    """The number of each hash. In a loop of their own, the reads of the table overlap."""
    numbers = np.empty(len(codes), np.int32)
    for i in range(len(codes)):
        numbers[i] = table[_slot(table, codes[i]), 1]
    return numbers


@kernel
def _number(data: Bytes, at: int, stop: int) -> float:
    """A decimal number, or minus infinity. Anything else is NaN."""
    sign = -1.0 if data[at] == _MINUS else 1.0
    at += data[at] == _MINUS or data[at] == _PLUS
    if stop - at >= 3 and (data[at] | _LOWER, data[at + 1] | _LOWER) == (_I, _N):
        return sign * np.inf if data[at + 2] | _LOWER == _F else np.nan
    value, digits, before = 0.0, 0, -1
    while at < stop:
        byte = np.int64(data[np.uint64(at)])
        if 0 <= byte - _ZERO <= 9:
            value, digits = 10 * value + (byte - _ZERO), digits + 1
        elif byte == _POINT and before < 0:
            before = digits
        else:
            break
        at += 1
    power = before - digits if before >= 0 else 0
    if at + 1 < stop and data[at] | _LOWER == _E:
        step, exponent = -1 if data[at + 1] == _MINUS else 1, 0
        at += 1 + (at + 2 < stop and (data[at + 1] == _MINUS or data[at + 1] == _PLUS))
        while at < stop and 0 <= data[at] - _ZERO <= 9:
            exponent, at = min(10 * exponent + data[at] - _ZERO, 999), at + 1
        power += step * exponent
    if at < stop or not digits:
        return np.nan
    return float(sign * (value / _POWERS[-power] if -23 < power <= 0 else value * 10.0**power))


@kernel
def _format(out: Bytes, names: Words, rows: _Rows) -> int:
    """Write the rows as lines, and return the number of bytes written."""
    data, bounds = names
    words, logprobs, backoffs = rows
    at = int(np.int64(0))  # a literal would have `_put_number` compiled twice
    for row in range(len(words)):
        at = _put_number(out, at, logprobs[row])
        for column in range(words.shape[1]):
            out[at], word = _SPACE if column else _TAB, words[row, column]
            at += 1
            for i in range(bounds[word], bounds[word + 1]):
                out[np.uint64(at)] = data[np.uint64(i)]
                at += 1
        if backoffs[row]:
            out[at] = _TAB
            at = _put_number(out, at + 1, backoffs[row])
        out[at] = _NEWLINE
        at += 1
    return at


@kernel
def _put_number(out: Bytes, at: int, value: float) -> int:
    """Write a number with six decimals, and return the place after it."""
    out[at] = _MINUS
    at += value < 0
    millionths, size = np.int64(abs(value) * 1e6 + 0.5 if abs(value) < 1e9 else 1e15), 8
    while millionths >= _POWERS[size - 1]:
        size += 1
    for place in range(size):
        out[at + size - 1 - place] = _POINT if place == 6 else _ZERO + millionths % 10
        millionths //= 1 if place == 6 else 10
    return at + size
