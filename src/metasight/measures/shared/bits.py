"""Columns of two values as bits, 32 to a word, so that one step compares all of them."""

from typing import NamedTuple

import numpy as np

from metasight.compiled import frozen, kernel

# Comparing a word costs about as much as three other columns.
_FEWEST_FLAGS = 4


class Packed(NamedTuple):
    """`words` holds the columns whose values are all 0 or `unit`, and `rest` the others.

    Each has the table's rows along its last axis.
    """

    rest: np.ndarray
    words: np.ndarray
    unit: float

    @classmethod
    def of(cls, values: np.ndarray, unit: float = 1.0) -> Packed:
        """From one row per column."""
        others, words = _pack(frozen(values), unit)
        return cls(values[others], words, unit) if len(words) else cls(values, words, 1.0)

    def take(self, rows: np.ndarray) -> Packed:
        return Packed(self.rest.take(rows, axis=1), self.words.take(rows, axis=1), self.unit)


# Other files' kernels hold a copy of this one, so clear numba's cache after changing it.
@kernel
def ones(word: int) -> np.int64:
    """The set bits of a word. The compiler knows this idiom and emits one instruction."""
    x = np.uint64(word)
    x -= (x >> np.uint64(1)) & np.uint64(0x5555555555555555)
    x = (x & np.uint64(0x3333333333333333)) + ((x >> np.uint64(2)) & np.uint64(0x3333333333333333))
    x = (x + (x >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((x * np.uint64(0x0101010101010101)) >> np.uint64(56))


@kernel
def _pack(values: np.ndarray, unit: float) -> tuple[np.ndarray, np.ndarray]:
    """The places of the other columns, and the words."""
    columns, rows = values.shape
    others, flags, count = np.zeros(columns, np.int64), np.zeros(columns, np.int64), 0
    for column in range(columns):
        row = 0
        while row < rows and (values[column, row] == 0) | (values[column, row] == unit):
            row += 1
        others[column - count] = flags[count] = column
        count += row == rows
    words = np.zeros(((count + 31) // 32 if count >= _FEWEST_FLAGS else 0, rows), np.uint32)
    for at in range(count if len(words) else 0):
        word, flag, bit = words[at // 32], values[flags[at]], np.uint32(1 << at % 32)
        for row in range(rows):
            word[row] |= bit if flag[row] else np.uint32(0)
    return others[: columns - count], words
