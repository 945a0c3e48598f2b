"""The nearest row to each of many points, exactly, without measuring most pairs exactly.

Rows are sorted along a line on which no gap exceeds the distance, and searched outward a block
at a time until the gap alone rules the rest out. A block is measured in single precision. Only
rows that come within its rounding error of the best are measured again in full.
"""

import math
from typing import NamedTuple

import numpy as np

from metasight.compiled import kernel, thread_map
from metasight.measures.shared.bits import Packed, ones
from metasight.measures.shared.distances import add_gaps, in_blocks
from metasight.measures.shared.sampling import shares_of

# Shorter blocks end the search sooner, and longer ones spend less on starting their loops.
_BLOCK = 128
_VECTOR_RUN = 32
_SINGLE_ROUNDING = 2.0**-24
# A distance whose square is lost in single precision.
_UNDERFLOW = 1e-18
_INFINITE_BITS = 0x7F800000


class _Side(NamedTuple):
    """`points` is (rows, columns). The rest is in the order of the `line`, with the `rows` there.

    A row is no answer to a query with the same label.
    """

    points: np.ndarray
    rows: np.ndarray
    line: np.ndarray
    labels: np.ndarray
    blocks: np.ndarray
    words: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, packed: Packed, line: np.ndarray, labels: np.ndarray) -> _Side:
        rows = line.argsort()
        rest, words, _ = packed.take(rows)
        blocks = in_blocks(rest.astype(np.float32), _BLOCK, 4), in_blocks(words, _BLOCK, 1)
        return cls(values.T.copy(), rows, line[rows], labels[rows].astype(np.int32), *blocks)


def nearest_in_other_folds(
    values: np.ndarray, unit: float, fold: np.ndarray, n_jobs: int
) -> np.ndarray:
    """By Euclidean distance; the first on a tie.

    `values` has one row per column. Columns of 0 and `unit` are compared fastest.
    """
    half = len(fold) // 2
    spreads = np.abs(values[:, :half] - values[:, -half:]).sum(axis=1)
    line = values[spreads.argmax()] if len(values) else np.zeros(len(fold))
    rest, words, unit = Packed.of(values, unit)
    # From a middle row, so that a large offset costs single precision nothing.
    origin = rest[:, line.argpartition(half)[half], None]
    side = _Side.of(values, Packed(rest - origin, words, unit), line, fold)
    return _nearest(side, side, unit * unit, False, n_jobs)


def nearest_by_gower(queries: np.ndarray, values: np.ndarray, n_jobs: int) -> np.ndarray:
    """For each query, the nearest row; the first on a tie. Both have one row per column."""

    def side(part: np.ndarray, label: int) -> _Side:
        labels = np.array([label]).repeat(part.shape[1])
        packed = Packed(part, np.empty((0, len(labels)), np.uint32), 1.0)
        return _Side.of(part, packed, part.sum(axis=0), labels)

    return _nearest(side(queries, 0), side(values, 1), 0.0, True, n_jobs)


def _nearest(
    asking: _Side, offered: _Side, flag_cost: float, gower: bool, n_jobs: int
) -> np.ndarray:
    found = np.empty(len(asking.rows), np.int64)

    def search(share: slice) -> None:
        _search(asking, *share.indices(len(found))[:2], offered, flag_cost, gower, found)

    shares = shares_of(len(found), len(found) * offered.points.size / 8, n_jobs)
    thread_map(search, shares, len(shares))
    return found


@kernel(fastmath={"contract"})
def _search(
    asking: _Side,
    start: int,
    stop: int,
    offered: _Side,
    flag_cost: float,
    gower: bool,
    found: np.ndarray,
) -> None:
    """Two neighbours on the line search together, which halves the reading of blocks."""
    points, rows, line, labels, blocks, words = offered
    queries, columns = asking.points, points.shape[1]
    width, word_count = blocks.shape[1] // _BLOCK, words.shape[1] // _BLOCK
    pair, flags = np.zeros((2, width), np.float32), np.zeros((2, word_count), np.uint32)
    sums, slacks, reaches = np.zeros(2 * _BLOCK, np.float32), np.zeros(2), np.zeros(2)
    # The lowest bits of a distance give way to the row, so that the least key settles ties.
    keys, row_bits = np.zeros(2, np.int64), 1
    while row_bits < len(rows):
        row_bits = 2 * row_bits + 1
    # Twice the bound on the error, since both the best and its rival carry it.
    stretch = 1 + 2 * _SINGLE_ROUNDING * (width / 4 + word_count + 12)
    home = int(np.int64(0))  # a bare 0 would compile `_measure` twice
    for turn in range(start, stop, 2):
        count = min(2, stop - turn)
        for one in range(count):
            (block, at), size = divmod(turn + one, _BLOCK), 0.0
            for k in range(width):
                pair[one, k] = value = asking.blocks[block, k * _BLOCK + at]
                size += abs(value) if gower else np.float64(value) * value
            for k in range(word_count):
                flags[one, k] = asking.words[block, k * _BLOCK + at]
            slacks[one] = 8 * _SINGLE_ROUNDING * (size if gower else math.sqrt(size)) + _UNDERFLOW
            reaches[one], keys[one] = np.inf, 0x7FF << 52
        while home + 1 < len(blocks) and line[(home + 1) * _BLOCK] <= asking.line[turn]:
            home += 1
        block, low, high = home, home, home + 1
        while True:
            first, filled = block * _BLOCK, min(len(rows) - block * _BLOCK, _BLOCK)
            _measure(blocks, words, block, filled, pair, flags, flag_cost, gower, sums)
            # The least gap to the next block on each side that is still within a query's reach.
            down = up = np.inf
            for one in range(count):
                asked, label = asking.rows[turn + one], asking.labels[turn + one]
                least = _least(sums, one * _BLOCK, labels, first, filled, label)
                near = (least if gower else math.sqrt(least)) * stretch + slacks[one]
                reach = reaches[one] = min(reaches[one], near)
                limit = reach if gower else reach * reach
                begin, end = _span_within(
                    sums, one * _BLOCK, filled if least <= limit else 0, limit
                )
                for at in range(begin, end):
                    if sums[one * _BLOCK + at] > limit or labels[first + at] == label:
                        continue
                    row, total = rows[first + at], 0.0
                    # A later row cannot beat a copy, whose key is its row alone.
                    if row > keys[one]:
                        continue
                    for column in range(columns):
                        gap = queries[asked, column] - points[row, column]
                        total = total + abs(gap) if gower else total + gap * gap
                    if gower:
                        total = np.float64(np.float32(total * (1 / columns)))
                    keys[one] = min(keys[one], np.float64(total).view(np.int64) & ~row_bits | row)
                place = asking.line[turn + one]
                if low and place - line[low * _BLOCK - 1] < reach:
                    down = min(down, place - line[low * _BLOCK - 1])
                if high < len(blocks) and line[high * _BLOCK] - place < reach:
                    up = min(up, line[high * _BLOCK] - place)
            if min(down, up) == np.inf:
                break
            block = low - 1 if down < up else high
            low, high = min(low, block), max(high, block + 1)
        for one in range(count):
            found[asking.rows[turn + one]] = keys[one] & row_bits


@kernel(fastmath={"contract"})
def _measure(
    blocks: np.ndarray,
    words: np.ndarray,
    block: int,
    filled: int,
    pair: np.ndarray,
    flags: np.ndarray,
    flag_cost: float,
    gower: bool,
    sums: np.ndarray,
) -> None:
    stop = (filled + _VECTOR_RUN - 1) // _VECTOR_RUN * _VECTOR_RUN
    for at in range(2 * _BLOCK):
        sums[at] = 0
    for k in range(flags.shape[1]):
        theirs, cost = words[block, k * _BLOCK :], np.float32(flag_cost)
        first, second = flags[0, k], flags[1, k]
        for at in range(stop):
            sums[at] += np.float32(np.int32(ones(first ^ theirs[at]))) * cost
            sums[at + _BLOCK] += np.float32(np.int32(ones(second ^ theirs[at]))) * cost
    for k in range(0, pair.shape[1], 4):
        part = blocks[block, k * _BLOCK :]
        a = pair[0, k], pair[0, k + 1], pair[0, k + 2], pair[0, k + 3]
        b = pair[1, k], pair[1, k + 1], pair[1, k + 2], pair[1, k + 3]
        # The loop is written twice so that the choice is made outside it.
        if gower:
            for at in range(stop):
                c = part[at], part[at + _BLOCK], part[at + 2 * _BLOCK], part[at + 3 * _BLOCK]
                sums[at] = add_gaps(sums[at], a, c, True)
                sums[at + _BLOCK] = add_gaps(sums[at + _BLOCK], b, c, True)
        else:
            for at in range(stop):
                c = part[at], part[at + _BLOCK], part[at + 2 * _BLOCK], part[at + 3 * _BLOCK]
                sums[at] = add_gaps(sums[at], a, c, False)
                sums[at + _BLOCK] = add_gaps(sums[at + _BLOCK], b, c, False)


@kernel
def _least(
    sums: np.ndarray, offset: int, labels: np.ndarray, first: int, count: int, label: int
) -> float:
    """Of the sums whose label differs."""
    # Positive floats are in the order of their bits, and only integers' minimum is vectorised.
    least = far = np.int32(_INFINITE_BITS)
    ours, theirs = sums[offset:], labels[first:]
    for at in range(count):
        bits = np.float32(ours[at]).view(np.int32)
        least = min(least, bits if theirs[at] != label else far)
    return float(np.int32(least).view(np.float32))


@kernel
def _span_within(sums: np.ndarray, offset: int, count: int, limit: float) -> tuple[int, int]:
    """The run of places that holds every sum up to `limit`. It is seldom longer than one."""
    ours, bound = sums[offset:], np.float32(limit)
    begin, end = np.int32(_BLOCK), np.int32(0)
    for at in range(count):
        within = ours[at] <= bound
        begin = min(begin, np.int32(at) if within else np.int32(_BLOCK))
        end = max(end, np.int32(at + 1) if within else np.int32(0))
    return int(begin), int(end)
