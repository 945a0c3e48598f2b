"""How well the classes would do as clusters, by unscaled Euclidean distance."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from metasight.compiled import kernel
from metasight.measures.registry import intermediate, measure
from metasight.measures.shared.bits import Packed
from metasight.measures.shared.classes import ByClass
from metasight.measures.shared.distances import Points, sweep
from metasight.measures.shared.numeric import View

clustering = partial(
    measure, family="clustering", bounds=(0, math.inf), cost="n² d", source="Pimentel 2019"
)

_SMALL_CLASS = 15
# The state's rows after those of the classes. The separation is negated, so both are maxima.
_SQUARES, _DIAMETER, _SEPARATION = -3, -2, -1
_FAR = 1e300
_POINTS = "it is infinite, since each class is a single point"


class ClassDistances(NamedTuple):
    """In yardsticks, with the rows in class order. `to_class[c, i]` sums row i's distances to
    class c, and `between[c, k]` those of all rows of class k."""

    codes: np.ndarray
    sizes: np.ndarray
    to_class: np.ndarray
    between: np.ndarray
    squares: float
    diameter: float
    separation: float


@intermediate
def class_distances(rival_sizes: np.ndarray, pair_view: View, n_jobs: int) -> ClassDistances:
    order = np.argsort(pair_view.strata, kind="stable")
    codes, sizes = pair_view.strata[order], np.bincount(pair_view.strata)
    ends = np.cumsum(sizes)
    state = np.zeros((len(sizes) + 3, len(codes)))
    state[_SEPARATION] = -_FAR

    def visit(*arguments: object) -> None:
        _add_distances(*arguments, codes, ends)

    packed = Packed.of(pair_view.in_yardsticks().take(order, axis=1), 1 / pair_view.yardstick)
    lanes = sweep(Points(packed), visit, state, n_jobs)
    diameter = max(lane[_DIAMETER].max() for lane in lanes)
    separation = abs(max(lane[_SEPARATION].max() for lane in lanes))
    sums = sum(lanes[1:], lanes[0])
    to_class = sums[: len(sizes)]
    between = np.add.reduceat(to_class, ends - sizes, axis=1)
    return ClassDistances(
        codes, sizes, to_class, between, sums[_SQUARES].sum(), diameter, separation
    )


@clustering(bounds=(-1, 1), source="Rousseeuw 1987")
def sil(class_distances: ClassDistances) -> float:
    """Mean silhouette. A row alone in its class counts as 0."""
    codes, sizes, to_class = class_distances[:3]
    own = codes, np.arange(len(codes))
    inside = to_class[own] / (sizes[codes] - 1)
    means = to_class / sizes[:, None]
    means[own] = np.inf
    outside = means.min(axis=0)
    widths = (outside - inside) / np.maximum(inside, outside)
    return widths[~np.isnan(widths)].sum() / len(codes)


@clustering(source="Souza 2010")
def int_(class_distances: ClassDistances, pair_view: View) -> float:
    """Mean, over the pairs of classes, of the mean distance between their rows."""
    sizes = class_distances.sizes
    means = class_distances.between / sizes / sizes[:, None]
    means.flat[:: len(sizes) + 1] = 0
    return means.sum() / (len(sizes) * (len(sizes) - 1)) * pair_view.yardstick


@clustering(undefined=_POINTS, source="Dunn 1974")
def vdu(class_distances: ClassDistances) -> float:
    """Dunn's index: the least distance between classes over the greatest within one."""
    return class_distances.separation / class_distances.diameter


@clustering(
    bounds=(-1, 1), undefined="all distances are equal, or no class has two rows", source="Lev 1949"
)
def pb(class_distances: ClassDistances) -> float:
    """Correlation of two rows' distance with their sharing a class; negative if classes part."""
    rows, sizes = len(class_distances.codes), class_distances.sizes
    pairs = rows * (rows - 1) / 2
    share = sizes @ (sizes - 1) / 2 / pairs
    mean = class_distances.between.sum() / 2 / pairs
    variance = class_distances.squares / pairs - mean**2
    if variance <= 1e-13 * mean**2:
        return math.nan
    covariance = class_distances.between.trace() / 2 / pairs - share * mean
    return np.maximum(np.minimum(covariance / np.sqrt(variance * share * (1 - share)), 1), -1)


@clustering(cost="n d", grows=True, undefined=_POINTS, source="Calinski 1974")
def ch(by_class: ByClass, sums_of_squares: tuple[np.ndarray, np.ndarray], nr_inst: int) -> float:
    """The Calinski-Harabasz index: variance between the classes over that within them."""
    within, between = (part @ by_class.stretch**2 for part in sums_of_squares)
    classes = len(by_class.sizes)
    return between * (nr_inst - classes) / (within * (classes - 1))


@clustering(
    cost="n d", undefined="it is infinite, since two classes share a centre", source="Davies 1979"
)
def vdb(by_class: ByClass) -> float:
    """The Davies-Bouldin index: each class's worst ratio of spread to separation, averaged."""
    weights, starts = by_class.stretch**2, by_class.starts
    return _davies_bouldin(by_class.points, starts, by_class.means, weights)


@clustering(cost="n")
def nre(class_ent: float) -> float:
    """Entropy of the class, in nats."""
    return class_ent * math.log(2)


@clustering(cost="n")
def sc(class_sizes: np.ndarray) -> int:
    """Number of classes with fewer than 15 rows."""
    return int(np.count_nonzero(class_sizes < _SMALL_CLASS))


@kernel(fastmath={"reassoc", "contract"})
def _davies_bouldin(
    points: np.ndarray, starts: np.ndarray, means: np.ndarray, weights: np.ndarray
) -> float:
    spreads, total = np.zeros(len(means)), 0.0
    for code in range(len(means)):
        for row in range(starts[code], starts[code + 1]):
            spreads[code] += _distance(points[row], means[code], weights)
        spreads[code] /= starts[code + 1] - starts[code]
    for code in range(len(means)):
        worst = 0.0
        for other in range(len(means)):
            gap = _distance(means[code], means[other], weights)
            ratio = 0.0 if other == code else (spreads[code] + spreads[other]) / gap
            # Centres that differ only by rounding would give an arbitrary huge number.
            if not ratio < 1e12:
                return np.nan
            worst = max(worst, ratio)
        total += worst
    return total / len(means)


@kernel(fastmath={"reassoc", "contract"})
def _distance(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.float64:
    total = 0.0
    for at in range(len(weights)):
        gap = first[at] - second[at]
        total += gap * gap * weights[at]
    return np.sqrt(total)


@kernel(fastmath={"reassoc", "contract", "nsz"})
def _add_distances(
    tile: np.ndarray,
    first_row: int,
    rows: int,
    first_column: int,
    columns: int,
    state: np.ndarray,
    codes: np.ndarray,
    ends: np.ndarray,
) -> None:
    for row in range(first_row, first_row + rows):
        start, last = max(first_column, row + 1), first_column + columns
        while start < last:
            code = codes[start]
            stop = min(ends[code], last)
            squares = tile[row - first_row, start - first_column : stop - first_column]
            theirs = state[codes[row], start:stop]
            # Extremes are kept by column, since a running one would not vectorise.
            own = code == codes[row]
            extremes, sign = (
                state[_DIAMETER if own else _SEPARATION, start:stop],
                1.0 if own else -1.0,
            )
            total = square_total = 0.0
            for at in range(len(squares)):
                distance = math.sqrt(squares[at])
                total += distance
                square_total += squares[at]
                theirs[at] += distance
                extremes[at] = max(extremes[at], sign * distance)
            state[code, row] += total
            state[_SQUARES, row] += square_total
            start = stop
