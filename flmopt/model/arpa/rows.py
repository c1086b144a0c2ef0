"""The lines of an ARPA file's sections, parsed and formatted as UTF-8 bytes by kernels."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flmopt.kernels import Floats, Ints, kernel
from flmopt.lm.events import ABSENT

Bytes = NDArray[np.uint8]
Longs = NDArray[np.int64]
_NEWLINE, _TAB, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _E, _I, _N, _F = b"\n\t +-.0einf"
_LOWER = 32  # the bit that makes a letter small
_POWERS = 10.0 ** np.arange(23)  # those that a float holds exactly
_NUMBER_BYTES = 22
_FNV_BASIS, _FNV_PRIME = -3750763034362895579, 1099511628211  # as signed 64-bit numbers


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


class _Rows(NamedTuple):
    """The lines of one section."""

    words: Ints  # a row of word numbers for each line
    logprobs: Floats
    backoffs: Floats


def hash_table(index: Mapping[bytes, int]) -> Longs:
    """Rows of a word's 64-bit hash and its number. As in KenLM, the hash stands for the word."""
    table = np.full((1 << (2 * len(index)).bit_length(), 2), ABSENT, np.int64)
    _fill(table, Words.of(list(index)), np.array(list(index.values()), np.int64))
    return table


def parse_rows(text: bytes, order: int, table: Longs) -> Parsed:
    """Read lines of n-grams of one order. `table` is the `hash_table` of their words."""
    lines = text.count(b"\n")
    words, weights = np.empty((lines, order), np.int32), np.zeros((lines, 2))
    rows, fault = _parse(np.frombuffer(text, np.uint8), table, words, weights)
    return Parsed(words[:rows], weights[:rows], fault)


def format_rows(names: Words, words: Ints, logprobs: Floats, backoffs: Floats) -> bytes:
    """With six decimals. A backoff weight of zero is left out."""
    size = np.diff(names.bounds)[words].sum() + words.size + 2 * _NUMBER_BYTES * len(words)
    out = np.empty(size, np.uint8)
    rows = _Rows(np.ascontiguousarray(words), logprobs, backoffs)
    return out[: _format(out, names, rows)].tobytes()


@kernel
def _slot(table: Longs, data: Bytes, start: int, stop: int) -> tuple[int, int]:
    """The row that has the word, or else the free one for it, and the word's FNV-1a hash."""
    code = _FNV_BASIS
    for i in range(start, stop):
        code = (code ^ data[np.uint64(i)]) * _FNV_PRIME
    slot = (code ^ code >> 32) & (len(table) - 1)
    while table[slot, 1] != ABSENT and table[slot, 0] != code:
        slot = (slot + 1) & (len(table) - 1)
    return slot, code


@kernel
def _fill(table: Longs, words: Words, numbers: Longs) -> None:
    """Enter each word in the hash table, with its number."""
    data, bounds = words
    for i in range(len(numbers)):
        slot, code = _slot(table, data, bounds[i], bounds[i + 1])
        table[slot, 0], table[slot, 1] = code, numbers[i]


@kernel
def _parse(data: Bytes, table: Longs, words: Ints, weights: Floats) -> tuple[int, int]:
    """Fill a row of `words` and `weights` from each line that is not blank.

    Returns the number of rows, and the place of the first bad line or else -1.
    """
    order, row, line, field, start = words.shape[1], 0, 0, 0, 0
    for at in range(len(data)):
        byte = data[at]
        if byte > _SPACE or (byte != _SPACE and byte != _TAB and byte != _NEWLINE):
            continue
        if start < at:
            if 0 < field <= order:
                words[row, field - 1] = table[_slot(table, data, start, at)[0], 1]
            else:
                weights[row, min(field, 1)] = _number(data, start, at)
                if field > order + 1 or not weights[row, min(field, 1)] < np.inf:
                    return row, line
            field += 1
        start = at + 1
        if byte == _NEWLINE:
            if 0 < field <= order:
                return row, line
            row, line, field = row + (field > 0), line + 1, 0
    return row, -1


@kernel
def _number(data: Bytes, at: int, stop: int) -> float:
    """A decimal number, or minus infinity. Anything else is NaN."""
    sign = -1.0 if data[at] == _MINUS else 1.0
    at += data[at] == _MINUS or data[at] == _PLUS
    if stop - at >= 3 and (data[at] | _LOWER, data[at + 1] | _LOWER) == (_I, _N):
        return sign * np.inf if data[at + 2] | _LOWER == _F else np.nan
    value, digits, before = 0.0, 0, -1
    while at < stop and (0 <= data[at] - _ZERO <= 9 or (data[at] == _POINT and before < 0)):
        if data[at] == _POINT:
            before = digits
        else:
            value, digits = 10 * value + (data[at] - _ZERO), digits + 1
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
