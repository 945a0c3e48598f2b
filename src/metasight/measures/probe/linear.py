"""Stand-ins for naive Bayes, the linear discriminant, and logistic and ridge regression."""

import numpy as np

from metasight.compiled import frozen
from metasight.measures.probe.boosting import softmax
from metasight.measures.probe.folds import Fold
from metasight.measures.shared import gaussian

_LOGISTIC_STEPS = 24
_PENALTIES = np.logspace(2, -4, 13)
# About half the standard error of a mean squared error.
_PENALTY_SLACK = 0.5


def naive_bayes(fold: Fold) -> np.ndarray:
    points, codes, training = _stacked(fold)
    logs, varying = np.empty((len(points), fold.classes)), fold.scaled[0].any(axis=0)
    gaussian.naive_bayes(points, codes, training, varying.astype(float), logs)
    return softmax(logs[len(fold.y) :], axis=1)


def linear_discriminant(fold: Fold) -> np.ndarray:
    points, codes, training = _stacked(fold)
    centred = gaussian.Centred.of(points, codes, training, fold.classes)
    means = centred.centres + centred.offsets[0]
    exact = (centred.residuals[0].std(axis=0) < 1e-6) & (np.ptp(means, axis=0) > 1e-6)
    if exact.any():
        # Given a column that is constant within each class, scikit-learn scales its rounding
        # noise up until no other column counts, and classes that share its value are tied.
        gaps = ((points[len(fold.y) :, None, exact] - means[:, exact]) ** 2).sum(axis=2)
        return softmax(-gaps.round(3), axis=1)
    logs = np.empty((len(points), fold.classes))
    gaussian.linear_discriminant(points, training, centred, logs)
    return softmax(logs[len(fold.y) :], axis=1)


def logistic_regression(fold: Fold) -> np.ndarray:
    """C = 1, by Barzilai-Borwein steps on whitened columns, where a few go a long way."""
    train, test = fold.scaled
    rows, sizes = len(train), np.bincount(fold.y)
    variances, axes = _principal_axes(train.astype(float))
    # Two classes share one weight vector in scikit-learn, which halves the penalty on it.
    penalty = (2 if fold.classes == 2 else 1) / rows
    scale = 1 / np.sqrt(variances / (4 * fold.classes) + penalty)
    basis = (axes * scale).astype(np.float32)
    inputs = np.vstack([(train @ basis).T, np.full(rows, 2, dtype=np.float32)])
    decay = np.append(penalty * scale**2, 0).astype(np.float32)
    truth = (fold.y == np.arange(fold.classes)[:, None]).astype(np.float32)
    weights = np.zeros((fold.classes, len(inputs)), dtype=np.float32)
    weights[:, -1] = np.log(sizes / rows) / 2
    best, smallest, rate = weights, np.inf, 0.25
    previous = np.zeros_like(weights)
    for step in range(_LOGISTIC_STEPS):
        gradient = (softmax(weights @ inputs, axis=0) - truth) @ inputs.T / rows + decay * weights
        # These steps overshoot now and then, so the flattest point seen is kept.
        if (steepness := np.vdot(gradient, gradient)) < smallest:
            best, smallest = weights, steepness
        if steepness < 1e-8:
            break
        if step:
            change = previous - gradient
            ratio = np.vdot(previous, change) / max(np.vdot(change, change), 1e-20)
            rate = min(max(rate * float(ratio), 0.05), 50)
        weights, previous = weights - rate * gradient, gradient
    return softmax((test @ basis @ best[:, :-1].T + 2 * best[:, -1]).astype(float), axis=1)


def ridge(X: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights at the best penalty, and each row's prediction from all the other rows."""
    rows, X = len(X), X - X.mean(axis=0)
    variances, axes = _principal_axes(X)
    rotated = X @ axes
    moments = rotated.T @ targets / rows
    shrink = 1 / (variances + _PENALTIES[:, None])
    freedom = shrink @ variances / rows
    fitted = (2 * shrink - shrink**2 * variances) @ (moments**2).sum(axis=1)
    # Generalised cross-validation, which fails where the fit nearly passes through every row.
    errors = ((targets**2).sum() / rows - fitted) / (1 - np.minimum(freedom, 0.7)) ** 2
    errors[freedom >= 0.7] = np.inf
    # The largest penalty that is nearly as good: weights that cancel would pass for importance.
    best = shrink[(errors <= errors.min() * (1 + _PENALTY_SLACK / np.sqrt(rows))).argmax()]
    weights = best[:, None] * moments
    leverage = np.minimum(rotated**2 @ best / rows, 0.99)[:, None]
    return axes @ weights, (rotated @ weights - leverage * targets) / (1 - leverage)


def _stacked(fold: Fold) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The training rows above the test rows, their classes, and the one fold of them."""
    points = frozen(np.concatenate(fold.scaled, dtype=float))
    codes = np.zeros(len(points), np.uint32)
    codes[: len(fold.y)] = fold.y
    return points, codes, np.arange(len(points))[None] < len(fold.y)


def _principal_axes(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Variances and directions of the non-null space, from the smaller Gram matrix."""
    wide = centred.shape[1] > len(centred)
    gram = centred @ centred.T if wide else centred.T @ centred
    variances, axes = np.linalg.eigh(gram / len(centred))
    kept = variances > 1e-8
    variances, axes = variances[kept], axes[:, kept]
    return variances, centred.T @ axes / np.sqrt(variances * len(centred)) if wide else axes
