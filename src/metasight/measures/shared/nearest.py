"""The nearest row to each of many points, exactly, without measuring most pairs exactly.

Rows are sorted along a line on which no gap exceeds the distance, and searched outward a block
at a time until the gap alone rules the rest out. A block is measured in single precision. Only
rows that come within its rounding error of the best are measured again in full.
"""

import math

import numpy as np

from metasight.compiled import kernel, thread_map
from metasight.measures.shared.sampling import shares_of

# Shorter blocks end the search sooner, and longer ones spend less on starting their loops.
_BLOCK = 128
_SINGLE_ROUNDING = 2.0**-24
# A distance whose square is lost in single precision.
_UNDERFLOW = 1e-18
_INFINITE_BITS = 0x7F800000


def nearest_in_other_folds(points: np.ndarray, fold: np.ndarray, n_jobs: int) -> np.ndarray:
    """For each of the (rows, columns) `points`, by Euclidean distance; the first on a tie."""
    points = np.array(points, order="C")
    half = len(points) // 2
    spreads = np.abs(points[:half] - points[-half:]).sum(axis=0)
    line = points[:, spreads.argmax()].copy() if len(spreads) else np.zeros(len(points))
    fold = fold.astype(np.int32)
    return _nearest((points, line, fold), (points, line, fold), False, n_jobs)


def nearest_by_gower(queries: np.ndarray, points: np.ndarray, n_jobs: int) -> np.ndarray:
    """For each of `queries`, the nearest of `points`; the first on a tie."""
    asking, offered = (
        (np.array(rows, order="C"), rows.sum(axis=1), np.full(len(rows), side, np.int32))
        for side, rows in enumerate((queries, points))
    )
    return _nearest(asking, offered, True, n_jobs)


def _nearest(
    asking: tuple[np.ndarray, ...], offered: tuple[np.ndarray, ...], gower: bool, n_jobs: int
) -> np.ndarray:
    """Each side is its rows, their places on the line, and labels that must not match."""
    points, line, labels = offered
    order = line.argsort()
    # From a middle row, so that a large offset costs single precision nothing.
    origin = points[order[len(order) // 2]]
    blocks = _lay_out(points, order, origin)
    layout = points, order, line[order], labels[order], origin, blocks
    found = np.empty(len(asking[0]), np.int64)
    # Neighbours on the line search the same blocks, which then stay in the cache.
    turns = order if asking[1] is line else asking[1].argsort()

    def search(share: slice) -> None:
        _search(*asking, turns[share], *layout, gower, found)

    shares = shares_of(len(found), len(found) * points.size / 8, n_jobs)
    thread_map(search, shares, len(shares))
    return found


@kernel
def _lay_out(points: np.ndarray, order: np.ndarray, origin: np.ndarray) -> np.ndarray:
    """Each block holds one column after another, padded to a multiple of four."""
    rows, columns = points.shape
    shape = (rows + _BLOCK - 1) // _BLOCK, max((columns + 3) // 4, 1) * 4 * _BLOCK
    blocks = np.zeros(shape, np.float32)
    for at in range(rows):
        for column in range(columns):
            value = points[order[at], column] - origin[column]
            blocks[at // _BLOCK, column * _BLOCK + at % _BLOCK] = value
    return blocks


@kernel(fastmath={"contract"})
def _search(
    queries: np.ndarray,
    query_line: np.ndarray,
    query_labels: np.ndarray,
    turns: np.ndarray,
    points: np.ndarray,
    order: np.ndarray,
    line: np.ndarray,
    labels: np.ndarray,
    origin: np.ndarray,
    blocks: np.ndarray,
    gower: bool,
    found: np.ndarray,
) -> None:
    rows, columns = points.shape
    query, sums = np.zeros(blocks.shape[1] // _BLOCK, np.float32), np.zeros(_BLOCK, np.float32)
    # Twice the bound on the error, since both the best and its rival carry it.
    stretch = 1 + 2 * _SINGLE_ROUNDING * (len(query) / 4 + 12)
    # The lowest bits of a distance give way to the row, so that the least key settles ties.
    row_bits = 1
    while row_bits < rows:
        row_bits = 2 * row_bits + 1
    home = 0
    for turn in turns:
        size = 0.0
        for column in range(columns):
            query[column] = shifted = queries[turn, column] - origin[column]
            size += abs(shifted) if gower else shifted * shifted
        slack = 8 * _SINGLE_ROUNDING * (size if gower else math.sqrt(size)) + _UNDERFLOW
        place, label = query_line[turn], query_labels[turn]
        while home + 1 < len(blocks) and line[(home + 1) * _BLOCK] <= place:
            home += 1
        block, low, high, reach, best = home, home, home + 1, np.inf, 0x7FF << 52
        while True:
            first = block * _BLOCK
            others = labels[first : first + _BLOCK]
            least = _measure_block(blocks[block], query, gower, others, label, sums)
            reach = min(reach, (least if gower else math.sqrt(least)) * stretch + slack)
            limit = reach if gower else reach * reach
            for at in range(len(others) if least <= limit else 0):
                if sums[at] <= limit and others[at] != label:
                    row, total = order[first + at], 0.0
                    for column in range(columns):
                        gap = queries[turn, column] - points[row, column]
                        total = total + abs(gap) if gower else total + gap * gap
                    if gower:
                        total = np.float64(np.float32(total * (1 / columns)))
                    best = min(best, np.float64(total).view(np.int64) & ~row_bits | row)
            down = place - line[low * _BLOCK - 1] if low else np.inf
            up = line[high * _BLOCK] - place if high < len(blocks) else np.inf
            if min(down, up) >= reach:
                break
            block = low - 1 if down < up else high
            low, high = min(low, block), max(high, block + 1)
        found[turn] = best & row_bits


@kernel(fastmath={"contract"})
def _measure_block(
    block: np.ndarray,
    query: np.ndarray,
    gower: bool,
    labels: np.ndarray,
    label: int,
    sums: np.ndarray,
) -> float:
    """Fill `sums`, and give the least of those whose label differs."""
    count = (len(labels) + 31) // 32 * 32
    for at in range(_BLOCK):
        sums[at] = 0
    for k in range(0, len(query), 4):
        part = block[k * _BLOCK :]
        q0, q1, q2, q3 = query[k], query[k + 1], query[k + 2], query[k + 3]
        for at in range(count):
            g0, g1 = part[at] - q0, part[at + _BLOCK] - q1
            g2, g3 = part[at + 2 * _BLOCK] - q2, part[at + 3 * _BLOCK] - q3
            if gower:
                sums[at] += abs(g0) + abs(g1) + abs(g2) + abs(g3)
            else:
                sums[at] += g0 * g0 + g1 * g1 + g2 * g2 + g3 * g3
    # Positive floats are in the order of their bits, and only integers' minimum is vectorised.
    least = np.int32(_INFINITE_BITS)
    for at in range(len(labels)):
        bits = np.float32(sums[at]).view(np.int32)
        least = min(least, bits if labels[at] != label else np.int32(_INFINITE_BITS))
    return np.float64(np.int32(least).view(np.float32))
