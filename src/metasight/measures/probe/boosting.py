"""A stand-in for histogram gradient boosting: the same trees, in fewer and longer steps."""

import numpy as np

from metasight.compiled import kernel
from metasight.measures.probe.folds import Fold

_LEAVES = 31
_FEWEST_LEAF_ROWS = 20
_TOTAL_RATE = 7.0
_LONGEST_STEP = 4.0
_LARGE_ROWS = 2_000


def boosted_trees(fold: Fold) -> np.ndarray:
    levels, rounds = (64, 32) if len(fold.y) > _LARGE_ROWS else (32, 20)
    counts = np.maximum(fold.sample.bins.max(axis=1).astype(np.uint16) + 1, levels)
    train, test = (
        np.ascontiguousarray(bins.T * np.uint16(levels) // counts, dtype=np.uint8)
        for bins in fold.binned
    )
    # With two classes the first score stays at zero, and only the second is boosted.
    boosted = [1] if fold.classes == 2 else range(fold.classes)
    prior = np.log(np.bincount(fold.y))
    scores = np.tile((prior - prior[0])[:, None], len(train) + len(test))
    rows = np.concatenate([train, test])
    for _ in range(rounds):
        chances = softmax(scores[:, : len(train)], axis=0)
        for code in boosted:
            add_tree(rows, fold.y, code, chances[code], levels, _TOTAL_RATE / rounds, scores[code])
    return softmax(scores[:, len(train) :], axis=0).T


def softmax(scores: np.ndarray, *, axis: int) -> np.ndarray:
    powers = np.exp(scores - scores.max(axis=axis, keepdims=True))
    return powers / powers.sum(axis=axis, keepdims=True)


@kernel
def add_tree(
    bins: np.ndarray,
    y: np.ndarray,
    code: int,
    chances: np.ndarray,
    levels: int,
    rate: float,
    scores: np.ndarray,
) -> None:
    """Grow a tree, best leaf first, on the first len(y) rows; add its steps to every row."""
    rows = np.empty(len(bins), np.int64)
    slopes = np.empty((len(y), 2), np.float32)
    for row in range(len(bins)):
        rows[row] = row
    for row in range(len(y)):
        slopes[row, 0] = chances[row] - (y[row] == code)
        slopes[row, 1] = chances[row] * (1 - chances[row])
    # Per leaf: its training rows, its test rows, and the column and bin of its best split.
    leaves = np.empty((_LEAVES, 6), np.int64)
    gains = np.empty(_LEAVES, np.float64)
    sums = np.empty((_LEAVES, bins.shape[1] * levels * 3), np.float32)
    leaves[0, 0], leaves[0, 1], leaves[0, 2], leaves[0, 3] = 0, len(y), len(y), len(bins)
    _histogram(bins, slopes, rows, leaves[0, 0], leaves[0, 1], levels, sums[0])
    gains[0], leaves[0, 4], leaves[0, 5] = _best_split(sums[0], levels)
    count = 1
    while count < _LEAVES:
        old = 0
        for leaf in range(count):
            old = leaf if gains[leaf] > gains[old] else old
        if gains[old] <= 0:
            break
        column, cut = leaves[old, 4], leaves[old, 5]
        middle = _partition(rows, leaves[old, 0], leaves[old, 1], bins, column, cut)
        split = _partition(rows, leaves[old, 2], leaves[old, 3], bins, column, cut)
        # The new leaf is the smaller side; the old one keeps what is left of the histogram.
        side = 1 if middle - leaves[old, 0] < leaves[old, 1] - middle else 0
        for field in range(4):
            leaves[count, field] = leaves[old, field]
        leaves[count, side], leaves[count, 2 + side] = middle, split
        leaves[old, 1 - side], leaves[old, 3 - side] = middle, split
        gains[old], gains[count] = 0.0, 0.0
        if leaves[old, 1] - leaves[old, 0] >= 2 * _FEWEST_LEAF_ROWS:
            smaller, larger = sums[count], sums[old]
            _histogram(bins, slopes, rows, leaves[count, 0], leaves[count, 1], levels, smaller)
            for cell in range(len(larger)):
                larger[cell] -= smaller[cell]
            for leaf in (old, count):
                gains[leaf], leaves[leaf, 4], leaves[leaf, 5] = _best_split(sums[leaf], levels)
        count += 1
    for leaf in range(count):
        gradient, curvature = 0.0, 1e-3
        for at in range(leaves[leaf, 0], leaves[leaf, 1]):
            gradient += slopes[rows[at], 0]
            curvature += slopes[rows[at], 1]
        step = rate * max(-_LONGEST_STEP, min(_LONGEST_STEP, gradient / curvature))
        for field in (0, 2):
            for at in range(leaves[leaf, field], leaves[leaf, field + 1]):
                scores[rows[at]] -= step


@kernel
def _histogram(
    bins: np.ndarray,
    slopes: np.ndarray,
    rows: np.ndarray,
    start: int,
    end: int,
    levels: int,
    sums: np.ndarray,
) -> None:
    """Gradient, curvature and row count for each column and bin."""
    for cell in range(len(sums)):
        sums[cell] = 0
    for at in range(start, end):
        row = bins[rows[at]]
        gradient, curvature = slopes[rows[at], 0], slopes[rows[at], 1]
        for column in range(len(row)):
            # Unsigned, which spares numba's check for a negative index.
            place = np.uint64((column * levels + row[column]) * 3)
            sums[place] += gradient
            sums[place + np.uint64(1)] += curvature
            sums[place + np.uint64(2)] += np.float32(1)


@kernel
def _best_split(sums: np.ndarray, levels: int) -> tuple[float, int, int]:
    gradient, curvature, size = 0.0, 0.0, 0.0
    for level in range(levels):
        gradient += sums[3 * level]
        curvature += sums[3 * level + 1]
        size += sums[3 * level + 2]
    whole = gradient * gradient / max(curvature, 1e-3)
    best, best_column, best_cut = whole, 0, 0
    for column in range(len(sums) // (3 * levels) if size >= 2 * _FEWEST_LEAF_ROWS else 0):
        left, bend, rows = 0.0, 0.0, 0.0
        for level in range(levels - 1):
            cell = 3 * (column * levels + level)
            left, bend, rows = left + sums[cell], bend + sums[cell + 1], rows + sums[cell + 2]
            if size - rows < _FEWEST_LEAF_ROWS:
                break
            if rows >= _FEWEST_LEAF_ROWS and min(bend, curvature - bend) >= 1e-3:
                gain = left * left / bend + (gradient - left) * (gradient - left) / (
                    curvature - bend
                )
                if gain > best:
                    best, best_column, best_cut = gain, column, level
    return best - whole, best_column, best_cut


@kernel
def _partition(
    rows: np.ndarray, start: int, end: int, bins: np.ndarray, column: int, cut: int
) -> int:
    middle = start
    for at in range(start, end):
        row = rows[at]
        rows[at], rows[middle] = rows[middle], row
        middle += bins[row, column] <= cut
    return middle
