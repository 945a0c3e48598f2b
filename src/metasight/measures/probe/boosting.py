"""A stand-in for histogram gradient boosting: the same trees, in fewer and longer steps."""

import math
from typing import NamedTuple

import numpy as np

from metasight.compiled import kernel
from metasight.measures.probe.folds import Fold

_TOTAL_RATE = 7.0
_LONGEST_STEP = 4.0
_LARGE_ROWS = 2_000


class Growth(NamedTuple):
    """`levels` bounds the bins. `ridge` is added to a leaf's curvature."""

    rounds: int
    rate: float
    levels: int
    leaves: int = 31
    fewest_rows: int = 20
    ridge: float = 0.0


class Trees(NamedTuple):
    """By round, score and node. A node is (column, last bin on the left, left child or 0)."""

    nodes: np.ndarray
    steps: np.ndarray


def boosted_trees(fold: Fold) -> np.ndarray:
    levels, rounds = (64, 32) if len(fold.y) > _LARGE_ROWS else (32, 20)
    rows = coarse_bins(fold, levels)
    prior = np.log(np.bincount(fold.y))
    scores = np.tile((prior - prior[0])[:, None], len(rows))
    boost(rows, fold.y, scores, Growth(rounds, _TOTAL_RATE / rounds, levels))
    return softmax(scores[:, len(fold.y) :], axis=0).T


def coarse_bins(fold: Fold, levels: int) -> np.ndarray:
    """The training rows above the test rows, in at most so many bins."""
    counts = np.maximum(fold.sample.bins.max(axis=1).astype(np.uint16) + 1, levels)
    return np.concatenate([bins.T * np.uint16(levels) // counts for bins in fold.binned])


def boost(bins: np.ndarray, y: np.ndarray, scores: np.ndarray, growth: Growth) -> Trees:
    """Learn from the first len(y) rows of `bins`, and add to the `scores` (score, row) of all.

    One score is a number of about unit spread. Several are the logits of the classes.
    """
    shape = (growth.rounds, len(scores), 2 * growth.leaves - 1)
    trees = Trees(np.zeros((*shape, 3), np.int32), np.zeros(shape))
    _boost(np.ascontiguousarray(bins, np.uint8), y.astype(float), scores, *growth[1:], *trees)
    return trees


def softmax(scores: np.ndarray, *, axis: int) -> np.ndarray:
    powers = np.exp(scores - scores.max(axis=axis, keepdims=True))
    return powers / powers.sum(axis=axis, keepdims=True)


@kernel
def _boost(
    bins: np.ndarray,
    y: np.ndarray,
    scores: np.ndarray,
    rate: float,
    levels: int,
    leaves: int,
    fewest: int,
    ridge: float,
    nodes: np.ndarray,
    steps: np.ndarray,
) -> None:
    count = len(scores)
    slopes, powers = np.empty((count, len(y), 2), np.float32), np.empty(count, np.float64)
    sums = np.empty((leaves, bins.shape[1] * levels * 3), np.float32)
    for turn in range(len(nodes)):
        for row in range(len(y)):
            if count == 1:
                slopes[0, row, 0], slopes[0, row, 1] = scores[0, row] - y[row], 1
                continue
            top, total = -np.inf, 0.0
            for code in range(count):
                top = max(top, scores[code, row])
            for code in range(count):
                powers[code] = math.exp(scores[code, row] - top)
                total += powers[code]
            for code in range(count):
                chance = powers[code] / total
                slopes[code, row, 0] = chance - (y[row] == code)
                slopes[code, row, 1] = chance * (1 - chance)
        # With two classes the first score stays as it is, and only the second is boosted.
        for code in range(count == 2, count):
            tree = (nodes[turn, code], steps[turn, code])
            _add_tree(bins, slopes[code], rate, levels, fewest, ridge, sums, scores[code], *tree)


@kernel
def _add_tree(
    bins: np.ndarray,
    slopes: np.ndarray,
    rate: float,
    levels: int,
    fewest: int,
    ridge: float,
    sums: np.ndarray,
    scores: np.ndarray,
    nodes: np.ndarray,
    steps: np.ndarray,
) -> None:
    """Grow a tree, best leaf first, on the rows that have slopes; add its steps to every row."""
    rows = np.empty(len(bins), np.int64)
    for row in range(len(bins)):
        rows[row] = row
    # Per leaf: its training rows, its test rows, the column and bin of its best split, its node.
    leaves = np.empty((len(sums), 7), np.int64)
    gains = np.empty(len(sums), np.float64)
    leaves[0, 0], leaves[0, 1], leaves[0, 2], leaves[0, 3] = 0, len(slopes), len(slopes), len(bins)
    _histogram(bins, slopes, rows, leaves[0, 0], leaves[0, 1], levels, sums[0])
    gains[0], leaves[0, 4], leaves[0, 5] = _best_split(sums[0], levels, fewest, ridge)
    leaves[0, 6], count = 0, 1
    while count < len(sums):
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
        node = leaves[old, 6]
        nodes[node, 0], nodes[node, 1], nodes[node, 2] = column, cut, 2 * count - 1
        leaves[count, 6], leaves[old, 6] = 2 * count - side, 2 * count - 1 + side
        gains[old], gains[count] = 0.0, 0.0
        if leaves[old, 1] - leaves[old, 0] >= 2 * fewest:
            smaller, larger = sums[count], sums[old]
            _histogram(bins, slopes, rows, leaves[count, 0], leaves[count, 1], levels, smaller)
            for cell in range(len(larger)):
                larger[cell] -= smaller[cell]
            for leaf in (old, count):
                best = _best_split(sums[leaf], levels, fewest, ridge)
                gains[leaf], leaves[leaf, 4], leaves[leaf, 5] = best
        count += 1
    for leaf in range(count):
        gradient, curvature = 0.0, 1e-3 + ridge
        for at in range(leaves[leaf, 0], leaves[leaf, 1]):
            gradient += slopes[rows[at], 0]
            curvature += slopes[rows[at], 1]
        step = rate * max(-_LONGEST_STEP, min(_LONGEST_STEP, gradient / curvature))
        steps[leaves[leaf, 6]] = -step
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
def _best_split(sums: np.ndarray, levels: int, fewest: int, ridge: float) -> tuple[float, int, int]:
    gradient, curvature, size = 0.0, 0.0, 0.0
    for level in range(levels):
        gradient += sums[3 * level]
        curvature += sums[3 * level + 1]
        size += sums[3 * level + 2]
    whole = gradient * gradient / max(curvature + ridge, 1e-3)
    best, best_column, best_cut = whole, 0, 0
    for column in range(len(sums) // (3 * levels) if size >= 2 * fewest else 0):
        left, bend, rows = 0.0, 0.0, 0.0
        for level in range(levels - 1):
            cell = 3 * (column * levels + level)
            left, bend, rows = left + sums[cell], bend + sums[cell + 1], rows + sums[cell + 2]
            if size - rows < fewest:
                break
            if rows >= fewest and min(bend, curvature - bend) >= 1e-3:
                right = gradient - left
                gain = left * left / (bend + ridge) + right * right / (curvature - bend + ridge)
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
