"""The complexity family's measures of overlap, dimension and balance."""

import math

import numpy as np

from metasight.compiled import kernel, thread_map
from metasight.measures.registry import intermediate
from metasight.measures.shared.classes import ByClass, ClassPairs, complexity
from metasight.measures.shared.numeric import View
from metasight.measures.shared.sampling import threads_for
from metasight.measures.shared.scatter import solve_scatter
from metasight.measures.summaries import Vector

_VARIANCE_KEPT = 0.95


@complexity(vector=True, cost="n d", undefined="the column is constant")
def f1(sums_of_squares: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """1 / (1 + Fisher's ratio) for each column: 0 if it parts the classes, 1 if it is no help."""
    within, between = sums_of_squares
    return within / (within + between)


@complexity(vector=True, cost="q n d²")
def f1v(by_class: ByClass, class_pairs: ClassPairs, matrix_columns: slice | np.ndarray) -> Vector:
    """1 / (1 + Fisher's ratio along the best direction), for each pair of classes."""
    means, found = by_class.means[:, matrix_columns], []
    for pair in class_pairs.pairs:
        # With the gap g as one more row, 1 - g'(W + gg')⁺g is the value, even for a singular W.
        gap = (means[pair[0]] - means[pair[1]])[None]
        rows = np.concatenate([gap, *(by_class.members(code)[:, matrix_columns] for code in pair)])
        middle = 1 + by_class.sizes[pair[0]]
        for part, code in zip((rows[1:middle], rows[middle:]), pair, strict=True):
            part -= means[code]
            part *= math.sqrt(len(part) / max(len(part) - 1, 1) / (len(rows) - 1))
        found.append(1 - np.vdot(solve_scatter(rows, gap)[0], gap))
    return Vector(np.clip(found, 0, 1), scale=class_pairs.scale)


@complexity(vector=True, cost="n d")
def f2(by_class: ByClass, class_pairs: ClassPairs) -> Vector:
    """For each pair of classes, the product over varying columns of the overlap's share."""
    volumes = []
    for first, second in class_pairs.pairs:
        low, high = by_class.low, by_class.high
        overlap = np.minimum(high[first], high[second]) - np.maximum(low[first], low[second])
        span = np.maximum(high[first], high[second]) - np.minimum(low[first], low[second])
        volumes.append(np.prod(np.maximum(overlap, 0) / span, where=span > 0))
    return Vector(np.array(volumes), scale=class_pairs.scale)


@complexity(vector=True, cost="q n d")
def f3(by_class: ByClass, class_pairs: ClassPairs, n_jobs: int) -> Vector:
    """For each pair of classes, the least share of rows that lie in one column's overlap."""
    return _shares_in_overlap(by_class, class_pairs, 1, n_jobs)


@complexity(vector=True, cost="q n d²")
def f4(by_class: ByClass, class_pairs: ClassPairs, n_jobs: int) -> Vector:
    """For each pair of classes, the share of rows left in every column's overlap in turn."""
    return _shares_in_overlap(by_class, class_pairs, by_class.points.shape[1], n_jobs)


@intermediate
def principal_count(spectrum: np.ndarray, view: View) -> float:
    """Principal components that hold 95% of the variance."""
    held = np.cumsum(spectrum[::-1])
    count = held.searchsorted(held[-1] * _VARIANCE_KEPT, "right") + 1 if held[-1] else 0
    return count * len(view.values) / len(spectrum)


@complexity(bounds=(0, math.inf), cost="n d")
def t2(view: View) -> float:
    """Encoded columns per row."""
    return len(view.values) / view.total


@complexity(cost="n d²")
def t3(principal_count: float, view: View) -> float:
    """Principal components that hold 95% of the variance, per row."""
    return min(principal_count / view.total, 1)


@complexity(cost="n d²")
def t4(principal_count: float, view: View) -> float:
    """Principal components that hold 95% of the variance, per encoded column."""
    return principal_count / len(view.values)


@complexity(cost="n")
def c1(rival_sizes: np.ndarray, class_ent: float) -> float:
    """Class entropy over its greatest possible value: 1 for balanced classes."""
    return min(class_ent / math.log2(len(rival_sizes)), 1)


@complexity(cost="n")
def c2(rival_sizes: np.ndarray) -> float:
    """1 - 1 / the imbalance ratio: 0 for balanced classes."""
    odds = rival_sizes / (rival_sizes.sum() - rival_sizes)
    return max(1 - 1 / (odds.mean() * (len(odds) - 1)), 0)


def _shares_in_overlap(
    by_class: ByClass, class_pairs: ClassPairs, rounds: int, n_jobs: int
) -> Vector:
    starts = by_class.starts

    def share(pair: tuple[int, int]) -> float:
        rows = np.concatenate([np.arange(starts[code], starts[code + 1]) for code in pair])
        return _rows_in_overlap(by_class.points, rows, starts[pair[1]], rounds) / len(rows)

    threads = threads_for(by_class.points.size * min(rounds, 10), n_jobs)
    return Vector(np.array(thread_map(share, class_pairs.pairs, threads)), scale=class_pairs.scale)


@kernel
def _rows_in_overlap(points: np.ndarray, rows: np.ndarray, second: int, rounds: int) -> int:
    """Each round keeps the overlap of the best unused column. The second class starts at
    row `second`."""
    columns, count = points.shape[1], len(rows)
    lows, highs = np.zeros((2, columns)), np.zeros((2, columns))
    inside, used = np.zeros(columns, np.int64), np.zeros(columns, np.int64)
    for _ in range(rounds):
        for column in range(columns):
            lows[0, column] = lows[1, column] = np.inf
            highs[0, column] = highs[1, column] = -np.inf
        for at in range(count):
            row, side = rows[at], int(rows[at] >= second)
            for column in range(columns):
                lows[side, column] = min(lows[side, column], points[row, column])
                highs[side, column] = max(highs[side, column], points[row, column])
        for column in range(columns):
            lows[0, column] = max(lows[0, column], lows[1, column])
            highs[0, column] = min(highs[0, column], highs[1, column])
            inside[column] = used[column] * count
        for at in range(count):
            row = rows[at]
            for column in range(columns):
                value = points[row, column]
                inside[column] += (value >= lows[0, column]) & (value <= highs[0, column])
        best = 0
        for column in range(columns):
            if inside[column] < inside[best]:
                best = column
        if inside[best] >= count:
            break
        used[best], kept = 1, 0
        for at in range(count):
            if lows[0, best] <= points[rows[at], best] <= highs[0, best]:
                rows[kept] = rows[at]
                kept += 1
        count = kept
    return count
