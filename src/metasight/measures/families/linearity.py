"""The complexity family's measures of how well a plane parts each pair of classes."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from metasight.compiled import kernel, thread_map
from metasight.measures.registry import intermediate
from metasight.measures.shared.classes import ByClass, ClassPairs, complexity
from metasight.measures.shared.numeric import View
from metasight.measures.shared.sampling import threads_for
from metasight.measures.shared.svm import hinge_weights
from metasight.measures.summaries import Vector

linearity = partial(complexity, vector=True, cost="q n d")

_COST = 2.0
# A point this near the plane is on it, and counts as half an error.
_ON_PLANE = 1e-6


class Planes(NamedTuple):
    """For each pair of classes, an offset and then weights, which are positive for the first."""

    by_class: ByClass
    class_pairs: ClassPairs
    planes: np.ndarray

    def errors(self, points: np.ndarray) -> np.ndarray:
        """For `points` in class order: each pair's error rate, and its error distance per row."""
        found = np.zeros((2, len(self.planes)))
        _add_errors(points, self.by_class.starts, self.class_pairs.pairs, self.planes, found)
        return found


@intermediate
def planes(class_pairs: ClassPairs, graph_view: View, n_jobs: int) -> Planes:
    """A linear SVM on each pair's standardised rows. Its offset is penalised like a weight."""
    by_class = ByClass.of(graph_view)
    found = np.zeros((len(class_pairs.pairs), by_class.points.shape[1] + 1))

    def fit(at: int) -> None:
        pair = class_pairs.pairs[at]
        signed, used, centres, spreads = _standardised(by_class.points, by_class.starts, pair)
        found[at, used] = weights = hinge_weights(signed, _COST) / spreads
        found[at, 0] -= weights @ centres

    thread_map(fit, range(len(found)), threads_for(by_class.points.size * 100, n_jobs))
    return Planes(by_class, class_pairs, found)


@linearity
def l1(planes: Planes) -> Vector:
    """s / (1 + s) for each pair of classes, s being a linear SVM's error distance per row."""
    distances = planes.errors(planes.by_class.points)[1]
    return Vector(distances / (1 + distances), scale=planes.class_pairs.scale)


@linearity
def l2(planes: Planes) -> Vector:
    """A linear SVM's training error on each pair of classes."""
    return Vector(planes.errors(planes.by_class.points)[0], scale=planes.class_pairs.scale)


@linearity
def l3(planes: Planes, rng: np.random.Generator) -> Vector:
    """The same SVM's error on points that are mixed from two rows of a class."""
    mixed = planes.by_class.interpolated(rng)
    return Vector(planes.errors(mixed)[0], scale=planes.class_pairs.scale)


@kernel
def _standardised(
    points: np.ndarray, starts: np.ndarray, pair: np.ndarray
) -> tuple[np.ndarray, ...]:
    """The pair's rows as 1 and the varying columns, negated for the second class; and for each
    of those, its place in a plane, its centre and its spread."""
    columns, origin = points.shape[1], points[starts[pair[0]]]
    count = starts[pair[0] + 1] - starts[pair[0]] + starts[pair[1] + 1] - starts[pair[1]]
    # From the first row, so that a constant has a spread of exactly 0.
    means, squares = np.zeros(columns), np.zeros(columns)
    for code in pair:
        for row in range(starts[code], starts[code + 1]):
            for column in range(columns):
                means[column] += points[row, column] - origin[column]
    for column in range(columns):
        means[column] /= count
    for code in pair:
        for row in range(starts[code], starts[code + 1]):
            for column in range(columns):
                gap = points[row, column] - origin[column] - means[column]
                squares[column] += gap * gap
    used = np.zeros(columns + 1, np.int64)
    centres, spreads = np.zeros(columns + 1), np.zeros(columns + 1)
    width, spreads[0] = 1, 1.0
    for column in range(columns):
        spread = math.sqrt(squares[column] / count)
        if spread > 0:
            used[width], spreads[width] = column + 1, spread
            centres[width] = origin[column] + means[column]
            width += 1
    signed, place = np.empty((count, width)), 0
    for code in pair:
        sign = 1.0 if code == pair[0] else -1.0
        for row in range(starts[code], starts[code + 1]):
            signed[place, 0] = sign
            for at in range(1, width):
                source = np.uint64(used[at] - 1)
                gap = points[row, source] - origin[source] - means[source]
                signed[place, at] = sign * gap / spreads[at]
            place += 1
    return signed, used[:width], centres[:width], spreads[:width]


@kernel(fastmath={"reassoc", "contract"})
def _add_errors(
    points: np.ndarray, starts: np.ndarray, pairs: np.ndarray, planes: np.ndarray, found: np.ndarray
) -> None:
    for at in range(len(pairs)):
        count, halves, distance = 0, 0, 0.0
        for side in range(2):
            for row in range(starts[pairs[at, side]], starts[pairs[at, side] + 1]):
                margin = planes[at, 0]
                for column in range(points.shape[1]):
                    margin += planes[at, column + 1] * points[row, column]
                margin *= 1 - 2 * side
                count, halves = count + 1, halves + (margin < -_ON_PLANE) + (margin < _ON_PLANE)
                distance += max(-margin, 0.0)
        found[0, at], found[1, at] = halves / (2 * count), distance / count
