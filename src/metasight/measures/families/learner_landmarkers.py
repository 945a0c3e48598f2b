"""Landmarkers that use all columns. Each predicts as scikit-learn's learner of that name."""

from collections.abc import Callable

import numpy as np

from metasight.compiled import frozen, thread_map
from metasight.measures.registry import intermediate
from metasight.measures.shared import gaussian
from metasight.measures.shared.folds import Folds, landmarker
from metasight.measures.shared.nearest import nearest_in_other_folds
from metasight.measures.shared.sampling import threads_for
from metasight.measures.shared.scatter import solve_scatter

# Folds are fitted together up to this many cells, which still fit the cache.
_BATCH_CELLS = 2**15


@intermediate
def landmark_points(landmark_folds: Folds) -> np.ndarray:
    """Min-max scaled, as (rows, columns)."""
    return np.ascontiguousarray(landmark_folds.view.min_max_scaled().T)


@landmarker(cost="n² d")
def one_nn(landmark_folds: Folds, n_jobs: int) -> np.ndarray:
    """Score in each fold of the nearest neighbour, by unscaled Euclidean distance."""
    folds = landmark_folds
    values, unit = folds.view.in_yardsticks(), 1 / folds.view.yardstick
    return folds.scores_of_neighbours(nearest_in_other_folds(values, unit, folds.fold, n_jobs))


@landmarker(cost="n d²")
def linear_discr(
    landmark_folds: Folds,
    landmark_points: np.ndarray,
    matrix_columns: slice | np.ndarray,
    n_jobs: int,
) -> np.ndarray:
    """Score in each fold of linear discriminant analysis, or least squares on a numeric target."""
    folds, target = landmark_folds, landmark_folds.target
    points = frozen(landmark_points[:, matrix_columns])
    outputs = np.empty((len(points), target.classes))

    def discriminant(training: np.ndarray) -> None:
        centred = gaussian.Centred.of(points, target.codes, training, target.classes)
        gaussian.linear_discriminant(points, training, centred, outputs)

    def least_squares(training: np.ndarray) -> None:
        _, centres, _, stack = gaussian.Centred.of(points, target.codes, training, 1)
        for rows, centre, padded in zip(training, centres, stack, strict=True):
            values = target.values[rows]
            residuals = padded[: len(values)]
            weights = solve_scatter(residuals, (values - values.mean())[None] @ residuals)[0]
            outputs[~rows] = (points[~rows] - centre) @ weights.T + values.mean()

    _in_batches(least_squares if folds.numeric else discriminant, folds, points.size, n_jobs)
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
        gaussian.naive_bayes(landmark_points, folds.target.codes, training, stretch, logs)

    _in_batches(predict, folds, landmark_points.size, n_jobs)
    return folds.scores(logs, logs=True)


def _in_batches(
    predict: Callable[[np.ndarray], None], folds: Folds, cells: int, n_jobs: int
) -> None:
    size = max(_BATCH_CELLS // cells, 1)
    batches = [folds.training[first : first + size] for first in range(0, folds.count, size)]
    thread_map(predict, batches, threads_for(cells * 30, n_jobs))
