"""Gaussian naive Bayes and the linear discriminant, as scikit-learn's defaults define them.

Each learns once for every row of `training`, from the `points` that it marks, and writes the
other points' log posteriors, up to a constant for each point, into `logs`.
"""

import math
from typing import NamedTuple

import numpy as np

from metasight.compiled import kernel
from metasight.measures.shared.scatter import solve_scatters

# scikit-learn's defaults: LDA's `tol` squared, and naive Bayes' `var_smoothing`.
_NEGLIGIBLE_VARIANCE = 1e-8
_SMOOTHING = 1e-9
_SUMS = {"reassoc", "contract"}


class Centred(NamedTuple):
    """For each fold: its classes' sizes, its centre, each class's mean less that, and each row
    less its class's mean. Rows of zeros pad the smaller folds."""

    sizes: np.ndarray
    centres: np.ndarray
    offsets: np.ndarray
    residuals: np.ndarray

    @classmethod
    def of(
        cls, points: np.ndarray, codes: np.ndarray, training: np.ndarray, classes: int
    ) -> Centred:
        return cls(*_centre(points, codes, training, classes))


def linear_discriminant(
    points: np.ndarray, training: np.ndarray, centred: Centred, logs: np.ndarray
) -> None:
    weights = solve_scatters(centred.residuals, centred.offsets, _NEGLIGIBLE_VARIANCE)[0]
    _discriminate(points, training, *centred[:3], weights, logs)


def naive_bayes(
    points: np.ndarray,
    codes: np.ndarray,
    training: np.ndarray,
    stretch: np.ndarray,
    logs: np.ndarray,
) -> None:
    """Times `stretch`, a column's variance is in the units in which it is smoothed."""
    centred = _centre(points, codes, training, logs.shape[1])
    _weigh_evidence(points, codes, training, *centred, stretch, logs)


@kernel
def _centre(
    points: np.ndarray, codes: np.ndarray, training: np.ndarray, classes: int
) -> tuple[np.ndarray, ...]:
    """Sums are taken from a class's first row, so a constant leaves residuals of exactly 0."""
    (folds, rows), columns = training.shape, points.shape[1]
    sizes, centres = np.zeros((folds, classes)), np.zeros((folds, columns))
    means, origins = np.zeros((folds, classes, columns)), np.zeros((classes, columns))
    most = 0
    for fold in range(folds):
        count = 0
        for row in range(rows):
            if training[fold, row]:
                code = codes[row]
                if sizes[fold, code] == 0:
                    for column in range(columns):
                        origins[code, column] = points[row, column]
                sizes[fold, code] += 1
                count += 1
                for column in range(columns):
                    means[fold, code, column] += points[row, column] - origins[code, column]
        for code in range(classes):
            size = sizes[fold, code]
            for column in range(columns if size else 0):
                mean = means[fold, code, column] / size + origins[code, column]
                means[fold, code, column] = mean
                centres[fold, column] += mean * size / count
        most = max(most, count)
    residuals = np.zeros((folds, most, columns))
    for fold in range(folds):
        place = np.uint64(0)
        for row in range(rows):
            if training[fold, row]:
                code = codes[row]
                for column in range(columns):
                    residuals[fold, place, column] = points[row, column] - means[fold, code, column]
                place += np.uint64(1)
        for code in range(classes):
            for column in range(columns):
                means[fold, code, column] -= centres[fold, column]
    return sizes, centres, means, residuals


@kernel(fastmath=_SUMS)
def _discriminate(
    points: np.ndarray,
    training: np.ndarray,
    sizes: np.ndarray,
    centres: np.ndarray,
    offsets: np.ndarray,
    weights: np.ndarray,
    logs: np.ndarray,
) -> None:
    """`weights` are the offsets over the scatter, which is `count` times the covariance."""
    (rows, columns), classes = points.shape, logs.shape[1]
    intercepts = np.zeros(classes)
    for fold in range(len(training)):
        count = 0.0
        for code in range(classes):
            count += sizes[fold, code]
        for code in range(classes):
            total = 0.0
            for column in range(columns):
                total += weights[fold, code, column] * offsets[fold, code, column]
            size = sizes[fold, code]
            intercepts[code] = math.log(size / count) - count * total / 2 if size else -np.inf
        for row in range(rows):
            for code in range(0 if training[fold, row] else classes):
                total = 0.0
                for column in range(columns):
                    gap = points[row, column] - centres[fold, column]
                    total += gap * weights[fold, code, column]
                logs[row, code] = count * total + intercepts[code]


@kernel(fastmath=_SUMS)
def _weigh_evidence(
    points: np.ndarray,
    codes: np.ndarray,
    training: np.ndarray,
    sizes: np.ndarray,
    centres: np.ndarray,
    offsets: np.ndarray,
    residuals: np.ndarray,
    stretch: np.ndarray,
    logs: np.ndarray,
) -> None:
    (rows, columns), classes = points.shape, logs.shape[1]
    for fold in range(len(training)):
        squares, count = np.zeros((classes, columns)), 0
        for row in range(rows):
            if training[fold, row]:
                code = codes[row]
                for column in range(columns):
                    residual = residuals[fold, np.uint64(count), column]
                    squares[code, column] += residual * residual
                count += 1
        widest = 0.0
        for column in range(columns):
            total = 0.0
            for code in range(classes):
                offset = offsets[fold, code, column]
                total += squares[code, column] + sizes[fold, code] * offset * offset
            widest = max(widest, total / count * stretch[column])

        intercepts = np.zeros(classes)
        means, precisions = np.zeros((classes, columns)), np.zeros((classes, columns))
        for code in range(classes):
            size = sizes[fold, code]
            intercepts[code] = math.log(size) if size else -np.inf
            for column in range(columns):
                if size and widest > 1e-30 and stretch[column] > 1e-100:
                    variance = squares[code, column] / size + _SMOOTHING * widest / stretch[column]
                    means[code, column] = centres[fold, column] + offsets[fold, code, column]
                    precisions[code, column] = 0.5 / variance
                    intercepts[code] -= 0.5 * math.log(variance)
        for row in range(rows):
            for code in range(0 if training[fold, row] else classes):
                total = 0.0
                for column in range(columns):
                    gap = points[row, column] - means[code, column]
                    total += gap * gap * precisions[code, column]
                logs[row, code] = intercepts[code] - total
