"""Landmarkers that use all columns. Each predicts as scikit-learn's learner of that name."""

import math

import numpy as np

from metasight.compiled import kernel, thread_map
from metasight.measures.registry import intermediate
from metasight.measures.shared.distances import Points
from metasight.measures.shared.folds import Folds, landmarker
from metasight.measures.shared.nearest import nearest
from metasight.measures.shared.sampling import threads_for
from metasight.measures.shared.scatter import solve_scatter

# scikit-learn's defaults: LDA's `tol` squared, and naive Bayes' `var_smoothing`.
_NEGLIGIBLE_VARIANCE = 1e-8
_SMOOTHING = 1e-9
_SUMS = {"reassoc", "contract"}


@intermediate
def landmark_points(landmark_folds: Folds) -> np.ndarray:
    """Min-max scaled, as (rows, columns)."""
    return np.ascontiguousarray(landmark_folds.view.min_max_scaled().T)


@landmarker(cost="n² d")
def one_nn(landmark_folds: Folds, n_jobs: int) -> np.ndarray:
    """Score in each fold of the nearest neighbour, by unscaled Euclidean distance."""
    points = Points(landmark_folds.view.in_yardsticks())
    return landmark_folds.scores_of_neighbours(nearest(points, landmark_folds.fold, n_jobs).enemy)


@landmarker(cost="n d²")
def linear_discr(
    landmark_folds: Folds,
    landmark_points: np.ndarray,
    matrix_columns: slice | np.ndarray,
    n_jobs: int,
) -> np.ndarray:
    """Score in each fold of linear discriminant analysis, or least squares on a numeric target."""
    folds, target = landmark_folds, landmark_folds.target
    points = np.ascontiguousarray(landmark_points[:, matrix_columns])
    points.setflags(write=False)
    outputs = np.empty((len(points), target.classes))

    def predict(training: np.ndarray) -> None:
        sizes, means = np.zeros(target.classes), np.zeros((target.classes, points.shape[1]))
        residuals = np.empty((np.count_nonzero(training), points.shape[1]))
        _centre_classes(points, target.codes, training, sizes, means, residuals)
        shares = sizes / len(residuals)
        centre = shares @ means
        if folds.numeric:
            values = target.values[training]
            intercepts = values.mean()
            weights = solve_scatter(residuals, (values - intercepts)[None] @ residuals)[0]
        else:
            means -= centre
            weights = solve_scatter(residuals, means, _NEGLIGIBLE_VARIANCE)[0] * len(residuals)
            intercepts = np.log(shares) - np.vecdot(weights, means) / 2
        held_out = ~training
        outputs[held_out] = (points[held_out] - centre) @ weights.T + intercepts

    quietly = np.errstate(all="ignore")(predict)
    thread_map(quietly, folds.training, threads_for(points.size * 30, n_jobs))
    return folds.scores(outputs, logs=True)


@landmarker(cost="n d q")
def naive_bayes(
    class_sizes: np.ndarray, landmark_folds: Folds, landmark_points: np.ndarray, n_jobs: int
) -> np.ndarray:
    """Score in each fold of Gaussian naive Bayes."""
    folds = landmark_folds
    logs = np.empty((len(landmark_points), len(class_sizes)))
    stretch = (folds.view.span / folds.view.yardstick) ** 2

    def predict(training: np.ndarray) -> None:
        _naive_bayes(landmark_points, folds.target.codes, training, stretch, logs)

    thread_map(predict, folds.training, threads_for(landmark_points.size * 20, n_jobs))
    return folds.scores(logs, logs=True)


@kernel
def _centre_classes(
    points: np.ndarray,
    codes: np.ndarray,
    training: np.ndarray,
    sizes: np.ndarray,
    means: np.ndarray,
    residuals: np.ndarray,
) -> None:
    """Sums are taken from a class's first row, so a constant leaves residuals of exactly 0."""
    rows, columns = points.shape
    first = np.zeros(len(sizes), np.int64)
    for row in range(rows):
        if training[row]:
            code = codes[row]
            if sizes[code] == 0:
                first[code] = row
            sizes[code] += 1
            origin = first[code]
            for column in range(columns):
                means[code, column] += points[row, column] - points[origin, column]
    for code in range(len(sizes)):
        for column in range(columns):
            means[code, column] /= max(sizes[code], 1.0)
            means[code, column] += points[first[code], column]
    place = 0
    for row in range(rows):
        if training[row]:
            code = codes[row]
            for column in range(columns):
                residuals[place, column] = points[row, column] - means[code, column]
            place += 1


@kernel(fastmath=_SUMS)
def _naive_bayes(
    points: np.ndarray,
    codes: np.ndarray,
    training: np.ndarray,
    stretch: np.ndarray,
    logs: np.ndarray,
) -> None:
    """Log posteriors of the held-out rows, up to a constant. `stretch` unscales a variance."""
    (rows, columns), classes = points.shape, logs.shape[1]
    sizes, means = np.zeros(classes), np.zeros((classes, columns))
    residuals, squares = np.zeros((rows, columns)), np.zeros((classes, columns))
    _centre_classes(points, codes, training, sizes, means, residuals)
    count = 0
    for row in range(rows):
        if training[row]:
            code = codes[row]
            for column in range(columns):
                squares[code, column] += residuals[count, column] * residuals[count, column]
            count += 1
    widest = 0.0
    for column in range(columns):
        centre = total = 0.0
        for code in range(classes):
            centre += sizes[code] * means[code, column] / count
        for code in range(classes):
            gap = means[code, column] - centre
            total += squares[code, column] + sizes[code] * gap * gap
        widest = max(widest, total / count * stretch[column])

    offsets, precisions = np.zeros(classes), np.zeros((classes, columns))
    for code in range(classes):
        offsets[code] = math.log(sizes[code]) if sizes[code] else -np.inf
        for column in range(columns):
            if sizes[code] and widest > 1e-30 and stretch[column] > 1e-100:
                smoothing = _SMOOTHING * widest / stretch[column]
                variance = squares[code, column] / sizes[code] + smoothing
                precisions[code, column] = 0.5 / variance
                offsets[code] -= 0.5 * math.log(variance)
    for row in range(rows):
        if not training[row]:
            for code in range(classes):
                total = 0.0
                for column in range(columns):
                    gap = points[row, column] - means[code, column]
                    total += gap * gap * precisions[code, column]
                logs[row, code] = offsets[code] - total
