"""Stand-ins for the forests and the single tree, on binned columns.

Test rows travel down beside the training rows, so no tree is stored, and a branch that no test
row enters is never grown.
"""

import numpy as np

from metasight.compiled import kernel
from metasight.measures.probe.folds import Fold

FORESTS = 3
_TREES = 10
_MODULUS = 2**31 - 1
_INSERTION_SORT_ROWS = 24


def random_forest(fold: Fold) -> np.ndarray:
    """The votes of each of a few small forests: (forests, test rows, classes)."""
    shape = (FORESTS * _TREES, len(fold.y))
    drawn = np.random.default_rng(fold.seed).integers(shape[1], size=shape)
    drawn += np.arange(shape[0])[:, None] * shape[1]
    weights = np.bincount(drawn.ravel(), minlength=drawn.size)
    return _votes(fold, weights.reshape(FORESTS, _TREES, -1), random_cuts=False)


def extra_trees(fold: Fold) -> np.ndarray:
    return _votes(fold, np.ones((FORESTS, _TREES, len(fold.y)), np.int64), random_cuts=True)


def decision_tree(fold: Fold) -> np.ndarray:
    weights = np.ones((1, 1, len(fold.y)), np.int64)
    return _votes(fold, weights, random_cuts=False, tries=len(fold.sample.bins))[0]


def _votes(fold: Fold, weights: np.ndarray, *, random_cuts: bool, tries: int = 0) -> np.ndarray:
    train, test = fold.binned
    # Regression forests try a third of the columns.
    tries = tries or max(int(np.sqrt(len(train))), len(train) // 3 * fold.is_numeric)
    votes = np.zeros((len(weights), len(fold.test), fold.classes))
    for at, (trees, tally) in enumerate(zip(weights, votes, strict=True)):
        seed = (fold.seed + at * 7_654_321) % (_MODULUS - 1) + 1
        grow(train, test, fold.sample.centres, fold.y, trees, tries, random_cuts, seed, tally)
    return votes / weights.shape[1]


@kernel
def grow(
    train: np.ndarray,
    test: np.ndarray,
    centres: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    tries: int,
    random_cuts: bool,
    state: int,
    votes: np.ndarray,
) -> None:
    """Add to `votes` the leaf class shares of one unpruned Gini tree per row of `weights`."""
    width, size = train.shape
    rows, held = np.empty(size, np.int64), np.empty(len(votes), np.int64)
    keys, spare = np.empty(size, np.int64), np.empty(size, np.int64)
    columns, starts = np.empty(width, np.int64), np.empty(257, np.int64)
    totals, left = np.empty(votes.shape[1], np.int64), np.empty(votes.shape[1], np.int64)
    pending = np.empty((size + 1, 4), np.int64)
    for column in range(width):
        columns[column] = column
    for at in range(len(held)):
        held[at] = at
    for tree in range(len(weights)):
        weight = weights[tree]
        used = 0
        for row in range(size):
            rows[used] = row
            used += weight[row] > 0
        pending[0, 0], pending[0, 1], pending[0, 2], pending[0, 3] = 0, used, 0, len(held)
        waiting = 1
        while waiting:
            waiting -= 1
            start, end = pending[waiting, 0], pending[waiting, 1]
            first, last = pending[waiting, 2], pending[waiting, 3]
            if first == last:
                continue
            for code in range(len(totals)):
                totals[code] = 0
            total = np.int64(0)
            for at in range(start, end):
                totals[y[rows[at]]] += weight[rows[at]]
                total += weight[rows[at]]
            best, best_column, best_cut = -1.0, np.int64(-1), 0.0
            for tried in range(width if totals[y[rows[start]]] < total else 0):
                if tried >= tries and best_column >= 0:
                    break
                state = state * 48271 % _MODULUS
                pick = tried + (state * (width - tried) >> 31)
                column = columns[pick]
                columns[pick], columns[tried] = columns[tried], column
                # A key packs the bin, the class and the weight, so that one sort moves all three.
                low, high = np.int64(255), np.int64(0)
                for at in range(start, end):
                    row = rows[at]
                    level = np.int64(train[column, row])
                    low, high = min(low, level), max(high, level)
                    keys[at - start] = level << 32 | y[row] << 16 | weight[row]
                if low == high:
                    continue
                for code in range(len(totals)):
                    left[code] = 0
                if random_cuts:
                    state = state * 48271 % _MODULUS
                    span = centres[column, high] - centres[column, low]
                    cut = centres[column, low] + span * state / (_MODULUS + 1)
                    purity = _purity_at(keys, end - start, centres, column, cut, totals, left)
                else:
                    _sort(keys, end - start, low, high, starts, spare)
                    purity, below, above = _purest_gap(spare, end - start, total, totals, left)
                    cut = (centres[column, below] + centres[column, above]) / 2
                    cut = cut if cut < centres[column, above] else centres[column, below]
                if purity > best:
                    best, best_column, best_cut = purity, column, cut
            if best_column < 0:
                for at in range(first, last):
                    for code in range(len(totals)):
                        votes[held[at], code] += totals[code] / total
                continue
            middle = _partition(rows, start, end, train, centres, best_column, best_cut)
            split = _partition(held, first, last, test, centres, best_column, best_cut)
            pending[waiting, 1], pending[waiting, 3] = middle, split
            pending[waiting + 1, 0], pending[waiting + 1, 1] = middle, end
            pending[waiting + 1, 2], pending[waiting + 1, 3] = split, last
            waiting += 2


@kernel
def _sort(
    keys: np.ndarray, count: int, low: int, high: int, starts: np.ndarray, ordered: np.ndarray
) -> None:
    if count <= _INSERTION_SORT_ROWS:
        for at in range(count):
            key, place = keys[at], at
            while place > 0 and ordered[place - 1] > key:
                ordered[place] = ordered[place - 1]
                place -= 1
            ordered[place] = key
        return
    for level in range(low, high + 2):
        starts[level] = 0
    for at in range(count):
        starts[(keys[at] >> 32) + 1] += 1
    for level in range(low, high):
        starts[level + 1] += starts[level]
    for at in range(count):
        level = keys[at] >> 32
        ordered[starts[level]] = keys[at]
        starts[level] += 1


@kernel
def _purest_gap(
    ordered: np.ndarray, count: int, total: int, totals: np.ndarray, left: np.ndarray
) -> tuple[float, int, int]:
    """The largest sum over both sides of (squared class weights / weight), and its two bins."""
    left_total, left_squares, right_squares = 0, 0, 0
    for code in range(len(totals)):
        right_squares += totals[code] * totals[code]
    best, below, above = -1.0, 0, 0
    for at in range(count - 1):
        key = ordered[at]
        code, weight = key >> 16 & 0xFFFF, key & 0xFFFF
        left_squares += weight * (2 * left[code] + weight)
        right_squares -= weight * (2 * (totals[code] - left[code]) - weight)
        left[code] += weight
        left_total += weight
        if ordered[at + 1] >> 32 != key >> 32:
            purity = left_squares / left_total + right_squares / (total - left_total)
            if purity > best:
                best, below, above = purity, key >> 32, ordered[at + 1] >> 32
    return best, below, above


@kernel
def _purity_at(
    keys: np.ndarray,
    count: int,
    centres: np.ndarray,
    column: int,
    cut: float,
    totals: np.ndarray,
    left: np.ndarray,
) -> float:
    for at in range(count):
        key = keys[at]
        left[key >> 16 & 0xFFFF] += (key & 0xFFFF) * (centres[column, key >> 32] <= cut)
    left_total, right_total, left_squares, right_squares = 0, 0, 0, 0
    for code in range(len(totals)):
        right = totals[code] - left[code]
        left_total, left_squares = left_total + left[code], left_squares + left[code] * left[code]
        right_total, right_squares = right_total + right, right_squares + right * right
    return left_squares / left_total + right_squares / right_total if right_total else -1.0


@kernel
def _partition(
    rows: np.ndarray,
    start: int,
    end: int,
    bins: np.ndarray,
    centres: np.ndarray,
    column: int,
    cut: float,
) -> int:
    middle = start
    for at in range(start, end):
        row = rows[at]
        rows[at], rows[middle] = rows[middle], row
        middle += centres[column, bins[column, row]] <= cut
    return middle
