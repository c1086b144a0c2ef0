"""The bit codes of a model's tables. docs/formats.md defines them.

Bits fill 64-bit words from the lowest bit up. The words that a kernel takes end with `SPARE` more
than the code needs, so that 64 bits can be read or written at any place in the code.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros
from numpy.typing import NDArray

from flmopt.kernels import ZERO, Ints, kernel

Words = NDArray[np.uint64]

SPARE = 2
_STRIDE = 64
_ZERO_SYMBOL = 4  # a zero is rare, so it takes the place between the numbers 4 and 5


class Choices(NamedTuple):
    """The contexts `contexts[i]:contexts[i + 1]` choose among `values[starts[i]:starts[i + 1]]`."""

    contexts: Ints
    starts: Ints
    values: Ints


@kernel
def _peek(words: Words, at: int) -> int:
    low, high, shift = words[np.uint64(at >> 6)], words[np.uint64((at >> 6) + 1)], at & 63
    bits = low >> np.uint64(shift) | high << np.uint64(1) << np.uint64(63 - shift)
    return np.int64(bits)  # type: ignore[return-value]


@kernel
def _put(words: Words, at: int, bits: int) -> None:
    words[np.uint64(at >> 6)] |= np.uint64(bits << (at & 63))
    words[np.uint64((at >> 6) + 1)] |= np.uint64(bits >> 1 >> (63 - (at & 63)))


@kernel
def _bit_length(number: int) -> int:
    return 64 - leading_zeros(np.int64(number))  # type: ignore[no-any-return]


@kernel
def _put_gamma(words: Words, at: int, number: int) -> int:
    """Elias's gamma code of a positive number. Returns the place after it."""
    n = _bit_length(number) - 1
    _put(words, at, ((number - (1 << n)) << 1 | 1) << n)
    return at + 2 * n + 1


@kernel
def _gamma(bits: int) -> tuple[int, int]:
    """The number whose gamma code starts these bits, and the length of that code."""
    n = trailing_zeros(bits | 1 << 31)
    return 1 << n | bits >> (n + 1) & ((1 << n) - 1), 2 * n + 1


@kernel
def _symbol(number: int) -> int:
    return _ZERO_SYMBOL if number == 0 else number - (number <= _ZERO_SYMBOL)


@kernel
def _not_ones(numbers: Ints, first: int) -> int:
    """A bit for each of the next 64 numbers, set unless it is 1. This saves a branch for each."""
    mask = 0
    for i in range(min(_STRIDE, len(numbers) - first)):
        mask |= (numbers[np.uint64(first + i)] != 1) << i
    return mask


@kernel
def numbers_bits(numbers: Ints) -> int:
    """The length of `pack_numbers`' code."""
    bits, last = 0, -1
    for first in range(0, len(numbers), _STRIDE):
        others = _not_ones(numbers, first)
        while others:
            i, others = first + trailing_zeros(others), others & (others - 1)
            bits += 2 * (_bit_length(i - last) + _bit_length(_symbol(numbers[np.uint64(i)])) - 1)
            last = i
    return bits + 2 * _bit_length(len(numbers) - last) - 1


@kernel
def pack_numbers(numbers: Ints, words: Words) -> None:
    """Most numbers are 1. Each other one is coded by its distance from the last, and its symbol."""
    at, last = ZERO, -1
    for first in range(0, len(numbers), _STRIDE):
        others = _not_ones(numbers, first)
        while others:
            i, others = first + trailing_zeros(others), others & (others - 1)
            at = _put_gamma(words, _put_gamma(words, at, i - last), _symbol(numbers[i]))
            last = i
    _put_gamma(words, at, len(numbers) - last)


@kernel
def unpack_numbers(words: Words, numbers: Ints) -> bool:
    """Fill `numbers`. False if the code is not valid."""
    numbers[:] = 1
    at, end, i = 0, 64 * (len(words) - SPARE), -1
    while at < end:
        bits = _peek(words, at)
        distance, first = _gamma(bits)
        i += distance
        if i >= len(numbers):
            return i == len(numbers)
        symbol, second = _gamma(bits >> first)
        if first + second > 64:
            symbol, second = _gamma(_peek(words, at + first))
        if symbol >> 31:
            return False
        numbers[np.uint64(i)] = (symbol + (symbol < _ZERO_SYMBOL)) * (symbol != _ZERO_SYMBOL)
        at += first + second
    return False


@kernel
def _layout(chosen: int, offered: int) -> tuple[int, int]:
    """The low bits of each value in the code of a subset, and the length of the whole code."""
    left = offered - chosen
    low = max(_bit_length(left) - _bit_length(chosen), 0)
    low = max(low - ((chosen << low) > left), 0)  # the floor of log2(left / chosen)
    bits = (chosen * (low + 1) + (left >> low)) * ((left > 0) & (chosen > 0))
    return low, _bit_length(left) if chosen == 1 else bits


@kernel
def values_bits(starts: Ints, choices: Choices) -> int:
    """The length of `pack_values`' code. It depends only on how many values each context has."""
    contexts, offers, bits = choices.contexts, choices.starts, 0
    for i in range(len(contexts) - 1):
        offered = offers[i + 1] - offers[i]
        for context in range(np.uint32(contexts[i]), np.uint32(contexts[i + 1])):
            bits += _layout(starts[np.uint32(context + 1)] - starts[context], offered)[1]
    return bits


@kernel
def pack_values(starts: Ints, values: Ints, choices: Choices, limit: int, words: Words) -> bool:
    """Elias and Fano's code of each context's values, which lie below `limit`.

    What is coded of a value is the number of offered values below it that were not chosen. False
    if a value was not offered, or they do not ascend.
    """
    (contexts, offers, offered), at = choices, 0
    places = np.full(limit, -1, np.int32)
    for i in range(len(contexts) - 1):
        for place in range(offers[i], offers[i + 1]):
            places[offered[place]] = place
        for context in range(contexts[i], contexts[i + 1]):
            first, chosen, last = starts[context], starts[context + 1] - starts[context], 0
            low, bits = _layout(chosen, offers[i + 1] - offers[i])
            for j in range(chosen):
                skipped = places[values[first + j]] - offers[i] - j
                if skipped < last or skipped + chosen > offers[i + 1] - offers[i]:
                    return False
                last = skipped
                if chosen == 1:
                    _put(words, at, skipped)
                elif bits:
                    _put(words, at + j * low, skipped & ((1 << low) - 1))
                    _put(words, at + chosen * low + (skipped >> low) + j, ZERO + 1)
            at += bits
    return True


@kernel
def unpack_values(words: Words, choices: Choices, starts: Ints, values: Ints) -> bool:
    """Fill `values`, and sum the sizes that `starts[1:]` holds. False if the code is not valid."""
    (contexts, offers, offered), at, end = choices, 0, 64 * (len(words) - SPARE)
    starts[0] = filled = 0
    for i in range(len(contexts) - 1):
        first, size = offers[i], offers[i + 1] - offers[i]
        for context in range(contexts[i] + 1, contexts[i + 1] + 1):
            chosen = starts[np.uint32(context)]
            low, bits = _layout(chosen, size)
            if (chosen > size) | (filled + chosen > len(values)) | (at + bits > end):
                return False
            if chosen == 1:
                skipped = _peek(words, at) & ((1 << bits) - 1)
                if skipped >= size:
                    return False
                values[np.uint32(filled)] = offered[np.uint32(first + skipped)]
            elif not bits:
                for j in range(chosen):
                    values[np.uint32(filled + j)] = offered[np.uint32(first + j)]
            else:
                highs, passed, last = at + chosen * low, 0, 0
                ones = _peek(words, highs)
                for j in range(chosen):
                    while not ones:
                        passed += 64
                        if highs + passed >= end:
                            return False
                        ones = _peek(words, highs + passed)
                    skipped = (passed + trailing_zeros(ones) - j) << low
                    skipped |= _peek(words, at + j * low) & ((1 << low) - 1)
                    if (skipped < last) | (skipped > size - chosen):
                        return False
                    values[np.uint32(filled + j)] = offered[np.uint32(first + skipped + j)]
                    ones, last = ones & (ones - 1), skipped
            at, filled = at + bits, filled + chosen
            starts[np.uint32(context)] = filled
    return filled == len(values)


class Grouped(NamedTuple):
    """The levels (context, class) and (context, class, word), and the counts of the second."""

    class_starts: Ints
    classes: Ints
    word_starts: Ints
    words: Ints
    counts: Ints


@kernel
def group(
    starts: Ints, words: Ints, counts: Ints, class_of: Ints, limit: int, into: Grouped
) -> int:
    """Sort the words of each context by class. Returns how many (context, class) pairs there are.

    That is -1 if `into` has no room for them. The classes lie below `limit`.
    """
    class_starts, classes, word_starts, new_words, new_counts = into
    sizes = np.zeros(limit, np.int32)
    places, present = np.zeros_like(sizes), np.zeros(len(sizes) // 64 + 1, np.int64)
    class_starts[0] = found = 0
    for context in range(len(starts) - 1):
        first, stop = np.uint32(starts[context]), np.uint32(starts[context + 1])
        if stop == first + 1 and found < len(classes):
            classes[np.uint32(found)] = class_of[np.uint32(words[first])]
            word_starts[np.uint32(found)], found = first, found + 1
            new_words[first], new_counts[first] = words[first], counts[first]
        else:
            for pair in range(first, stop):
                own = np.uint32(class_of[np.uint32(words[pair])])
                sizes[own] += 1
                present[own >> 6] |= 1 << (own & 63)
            place = np.int64(first)
            for part in range(len(present)):
                bits, present[part] = present[part], 0
                while bits:
                    if found == len(classes):
                        return -1
                    own, bits = np.uint32(64 * part + trailing_zeros(bits)), bits & (bits - 1)
                    classes[np.uint32(found)], word_starts[np.uint32(found)] = own, place
                    places[own], place, sizes[own], found = place, place + sizes[own], 0, found + 1
            for pair in range(first, stop):
                own = np.uint32(class_of[np.uint32(words[pair])])
                to = np.uint32(places[own])
                new_words[to], new_counts[to], places[own] = words[pair], counts[pair], to + 1
        class_starts[context + 1] = found
    word_starts[found] = len(words)
    return found
