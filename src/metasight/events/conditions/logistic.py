"""Multinomial logistic regression on soft targets, and what one more condition would gain."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import Bounds, minimize

# Divided by the number of classes, since each class's weights rest on its share of the cases.
_RIDGE = 4e-3
_FEWEST_WEIGHTS, _MOST_WEIGHTS, _WEIGHTS_PER_CLASS = 3, 8, 0.375


def allowance(classes: int) -> float:
    """The weights of an average condition. Three cannot tell dozens of classes apart."""
    return min(max(_FEWEST_WEIGHTS, _WEIGHTS_PER_CLASS * classes), _MOST_WEIGHTS)


def _served(classes: int) -> int:
    """With one class more than the allowance, it is no limit: one weight can be 0."""
    most = round(allowance(classes))
    return most if classes > most + 1 else classes


@dataclass(frozen=True)
class Fit:
    """`weights` has the intercept in row 0, then a row per condition."""

    weights: np.ndarray
    loss: float
    residuals: np.ndarray
    curvature: np.ndarray

    def gains(self, truth: np.ndarray) -> np.ndarray:
        """The fall in loss that a Newton step promises for each row of `truth` (float32), in the
        few classes that it serves best."""
        gains = self.by_class(truth)
        if (most := _served(gains.shape[1])) < gains.shape[1]:
            gains = np.partition(gains, -most, axis=1)[:, -most:]
        return gains.sum(axis=1)

    def resampled(self, counts: np.ndarray) -> Fit:
        """As if each case came so many times, with the intercept moved to suit."""
        residuals, curvature = self.residuals * counts[:, None], self.curvature * counts[:, None]
        residuals -= curvature * (residuals.sum(axis=0) / np.maximum(curvature.sum(axis=0), 1e-12))
        return replace(self, residuals=residuals, curvature=curvature)

    def served(self, truth: np.ndarray) -> np.ndarray:
        """Whether one condition is to have a weight for each class."""
        gains = self.by_class(truth[None].astype(np.float32))[0]
        return np.argsort(np.argsort(-gains)) < _served(len(gains))

    def by_class(self, truth: np.ndarray) -> np.ndarray:
        """What each weight, by (condition, class), would gain if it were free to move."""
        return (truth @ self.residuals) ** 2 / self._bend(truth) / 2

    def worth(self, truth: np.ndarray) -> np.ndarray:
        """What it would cost to set each weight to 0. `truth` is that of the fitted conditions."""
        return self.weights[1:] ** 2 * self._bend(truth) / 2

    def _bend(self, truth: np.ndarray) -> np.ndarray:
        bend = truth @ self.curvature
        # The intercept moves too, which centres the condition.
        bend *= 1 - bend / np.maximum(self.curvature.sum(axis=0), 1e-12)
        return np.maximum(bend, 0) + _RIDGE / bend.shape[1]


@dataclass(frozen=True)
class Problem:
    """`targets` is (case, class), and `importance` sums to 1 over the cases."""

    targets: np.ndarray
    importance: np.ndarray

    @property
    def outputs(self) -> int:
        return self.targets.shape[1]

    def fit(self, truth: np.ndarray, start: np.ndarray, free: np.ndarray, steps: int) -> Fit:
        """`truth` is (condition, case). Weights that are not `free` are 0."""
        start = start * free
        design, means = _design(truth)
        # Scaled so that the first steps are of the right length; centred so that they agree.
        scale = 2 * np.sqrt(self.targets.shape[1])
        start = np.vstack([start[0] + means @ start[1:], start[1:]])

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient, _ = self._evaluate(design, scale * flat.reshape(start.shape))
            return loss, scale * (gradient * free).ravel()

        options = {"maxiter": steps, "ftol": 1e-5}
        found = minimize(
            objective, start.ravel() / scale, jac=True, method="L-BFGS-B", options=options
        )
        return self._result(design, means, scale * found.x.reshape(start.shape))

    def sparse_fit(self, truth: np.ndarray, start: np.ndarray, lasso: float) -> Fit:
        """With an L1 penalty as well: each weight is a difference of two that cannot be below 0."""
        design, means = _design(truth)
        start = np.vstack(
            [start[0] + means @ start[1:], start[1:] - np.median(start[1:], 1)[:, None]]
        )
        price = np.full(start.shape, lasso)
        price[0] = 0

        def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
            up, down = flat.reshape(2, *start.shape)
            loss, gradient, _ = self._evaluate(design, up - down)
            return loss + (price * (up + down)).sum(), np.ravel(
                [price + gradient, price - gradient]
            )

        first = np.maximum([start, -start], 0).ravel()
        found = minimize(
            objective,
            first,
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(0, np.inf),
            options={"maxiter": 150},
        )
        up, down = found.x.reshape(2, *start.shape)
        return self._result(design, means, up - down)

    def _evaluate(
        self, design: np.ndarray, weights: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        scores = weights.T @ design
        scores -= scores.max(axis=0)
        chances = np.exp(scores)
        total = chances.sum(axis=0)
        chances /= total
        targets = self.targets.T
        loss = self.importance @ (np.log(total) - (targets * scores).sum(axis=0))
        gradient = design @ ((chances - targets) * self.importance).T
        ridge = _RIDGE / len(scores)
        gradient[1:] += ridge * weights[1:]
        return loss + ridge / 2 * (weights[1:] ** 2).sum(), gradient, chances.T

    def _result(self, design: np.ndarray, means: np.ndarray, weights: np.ndarray) -> Fit:
        loss, _, chances = self._evaluate(design, weights)
        residuals = (self.targets - chances) * self.importance[:, None]
        curvature = chances * (1 - chances) * self.importance[:, None]
        weights = np.vstack([weights[0] - means @ weights[1:], weights[1:]])
        return Fit(weights, loss, residuals.astype(np.float32), curvature.astype(np.float32))


def _design(truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    means = truth.mean(axis=1)
    return np.vstack([np.ones(truth.shape[1]), truth - means[:, None]]), means
