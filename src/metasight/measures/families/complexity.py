"""The complexity family's measures of overlap, dimension and balance."""

import math
from functools import partial

import numpy as np

from metasight.compiled import frozen, kernel, thread_map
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
    points, means = (frozen(part[:, matrix_columns]) for part in (by_class.points, by_class.means))
    found = []
    for pair in class_pairs.pairs:
        # With the gap g as one more row, 1 - g'(W + gg')⁺g is the value, even for a singular W.
        rows = _gap_and_residuals(points, means, by_class.starts, pair)
        found.append(min(max(1 - np.vdot(solve_scatter(rows, rows[:1])[0], rows[0]), 0), 1))
    return Vector(np.array(found), scale=class_pairs.scale)


@complexity(vector=True, cost="n d")
def f2(by_class: ByClass, class_pairs: ClassPairs) -> Vector:
    """For each pair of classes, the product over varying columns of the overlap's share."""
    volumes = np.ones(len(class_pairs.pairs))
    _shrink_to_overlaps(by_class.low, by_class.high, class_pairs.pairs, volumes)
    return Vector(volumes, scale=class_pairs.scale)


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
    return max(1 - len(odds) / (odds.sum() * (len(odds) - 1)), 0)


def _shares_in_overlap(
    by_class: ByClass, class_pairs: ClassPairs, rounds: int, n_jobs: int
) -> Vector:
    share = partial(_share_in_overlap, by_class.points, by_class.starts, rounds)
    threads = threads_for(by_class.points.size * min(rounds, 10), n_jobs)
    return Vector(np.array(thread_map(share, class_pairs.pairs, threads)), scale=class_pairs.scale)


@kernel
def _gap_and_residuals(
    points: np.ndarray, means: np.ndarray, starts: np.ndarray, pair: np.ndarray
) -> np.ndarray:
    """The gap between the means, above rows whose scatter is the size-weighted covariance."""
    count = starts[pair[0] + 1] - starts[pair[0]] + starts[pair[1] + 1] - starts[pair[1]]
    rows, place = np.empty((count + 1, points.shape[1])), 1
    for column in range(points.shape[1]):
        rows[0, column] = means[pair[0], column] - means[pair[1], column]
    for code in pair:
        size = starts[code + 1] - starts[code]
        weight = math.sqrt(size / max(size - 1, 1) / count)
        for row in range(starts[code], starts[code + 1]):
            for column in range(points.shape[1]):
                rows[place, column] = (points[row, column] - means[code, column]) * weight
            place += 1
    return rows


@kernel
def _shrink_to_overlaps(
    low: np.ndarray, high: np.ndarray, pairs: np.ndarray, volumes: np.ndarray
) -> None:
    for at in range(len(pairs)):
        for column in range(low.shape[1]):
            lows = low[pairs[at, 0], column], low[pairs[at, 1], column]
            highs = high[pairs[at, 0], column], high[pairs[at, 1], column]
            span = max(highs) - min(lows)
            if span > 0:
                volumes[at] *= max(min(highs) - max(lows), 0.0) / span


@kernel
def _share_in_overlap(
    points: np.ndarray, starts: np.ndarray, rounds: int, pair: np.ndarray
) -> float:
    """Each round keeps the overlap of the best unused column."""
    columns, second = points.shape[1], starts[pair[1]]
    total = starts[pair[0] + 1] - starts[pair[0]] + starts[pair[1] + 1] - second
    rows, count = np.zeros(total, np.int64), 0
    for code in pair:
        for row in range(starts[code], starts[code + 1]):
            rows[count] = row
            count += 1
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
    return count / total
