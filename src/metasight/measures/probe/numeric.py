"""Stand-ins for the regressors. Each predicts the test rows' numbers, in standard units."""

from collections.abc import Callable

import numpy as np

from metasight.measures.probe import boosting, distance, forest, perceptron
from metasight.measures.probe.folds import Fold
from metasight.measures.probe.linear import ridge

_LARGE_ROWS = 2_000
_MOST_TUNING_ROWS = 300
_KERNEL_PENALTIES = (1.0, 0.1, 0.01)


def ridge_regression(fold: Fold) -> np.ndarray:
    train, test = fold.scaled
    return test @ ridge(train.astype(float), fold.numbers[:, None])[0][:, 0]


def boosted_trees(fold: Fold) -> np.ndarray:
    rounds = 32 if len(fold.y) > _LARGE_ROWS else 16
    return _boosted(fold, rounds, 0.25, leaves=31, fewest_rows=20)


def additive_trees(fold: Fold) -> np.ndarray:
    """Trees of three leaves are nearly a sum of one curve per column."""
    return _boosted(fold, 40, 0.25, leaves=3, fewest_rows=5)


def kernel_rows(fold: Fold) -> int:
    """Solving takes the cube of the rows."""
    return min(len(fold.y), 1_200, int(16 * np.sqrt(len(fold.y))))


def kernel_ridge(fold: Fold, share: float = 1) -> np.ndarray:
    """With a linear part, and the penalty that does best on rows that it holds back."""
    rows = max(int(share * kernel_rows(fold)), 3)
    train, test = fold.scaled[0][:rows], fold.scaled[1]
    y, width = fold.numbers[:rows].astype(np.float32), max(int(train.any(axis=0).sum()), 1)
    similarity, reach = (
        distance.rbf(part, train, np.float32(0.5 / width)) + part @ train.T / (9 * width)
        for part in (train, test)
    )

    def weights(count: int, penalty: float) -> np.ndarray:
        system = similarity[:count, :count] + penalty * np.eye(count, dtype=np.float32)
        return np.linalg.solve(system, y[:count])

    def error(penalty: float) -> float:
        count = min(2 * rows // 3, _MOST_TUNING_ROWS)
        return float(
            ((similarity[count:, :count] @ weights(count, penalty) - y[count:]) ** 2).sum()
        )

    return reach @ weights(rows, min(_KERNEL_PENALTIES, key=error))


def _boosted(fold: Fold, rounds: int, rate: float, **shape: int) -> np.ndarray:
    levels = 64 if len(fold.y) > _LARGE_ROWS else 32
    rows = boosting.coarse_bins(fold, levels)
    scores = np.zeros((1, len(rows)))
    boosting.boost(rows, fold.numbers, scores, boosting.Growth(rounds, rate, levels, **shape))
    return scores[0, len(fold.y) :]


def _by_bands(classifier: Callable[[Fold], np.ndarray]) -> Callable[[Fold], np.ndarray]:
    """A classifier of the target's bands predicts their means, weighed by its probabilities."""

    def predict(fold: Fold) -> np.ndarray:
        return classifier(fold) @ (np.bincount(fold.y, fold.numbers) / np.bincount(fold.y))

    return predict


# By the name of the classifier's probe that each takes the place of.
STAND_INS: dict[str, tuple[str, Callable[[Fold], np.ndarray]]] = {
    "svm": ("kernel ridge regression on at most 1,200 rows", kernel_ridge),
    "rf": ("the same", _by_bands(forest.random_forest)),
    "mlp": ("the same", _by_bands(perceptron.perceptron)),
    "et": ("the same", _by_bands(forest.extra_trees)),
    "hgb": ("the same", boosted_trees),
    "lr": ("ridge regression", ridge_regression),
    "knn": ("the same", _by_bands(distance.nearest_neighbours)),
    "nb": ("boosted trees of three leaves", additive_trees),
}
