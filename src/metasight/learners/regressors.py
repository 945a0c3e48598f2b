"""The regressors of the portfolio that scikit-learn does not have ready-made."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline

_PENALTIES = tuple(np.logspace(-2, 4, 13).tolist())
_KNOTS = (0.2, 0.4, 0.6, 0.8)
# A trend may carry on a little past the targets that were seen, but one odd row may not run away.
_REACH = 0.25


class Standardised(TransformerMixin, BaseEstimator):
    """A target in standard units, so that no setting depends on its own; and back, bounded."""

    def fit(self, y: np.ndarray) -> Self:
        self.unit_ = max(np.abs(y).max(), np.finfo(float).tiny)
        y = y / self.unit_
        self.centre_, self.spread_ = y.mean(), y.std() or 1.0
        reach = _REACH * np.ptp(y)
        self.limits_ = (max(y.min() - reach, 0 if y.min() >= 0 else -np.inf), y.max() + reach)
        return self

    def transform(self, y: np.ndarray) -> np.ndarray:
        return (y / self.unit_ - self.centre_) / self.spread_

    def inverse_transform(self, y: np.ndarray) -> np.ndarray:
        return np.clip(y * self.spread_ + self.centre_, *self.limits_) * self.unit_


def on_standard_target(regressor: Any) -> TransformedTargetRegressor:
    return TransformedTargetRegressor(regressor, transformer=Standardised(), check_inverse=False)


class Bends(TransformerMixin, BaseEstimator):
    """Each column, and a linear spline of each that has the values for one.

    `SplineTransformer` would also spend six columns on every indicator.
    """

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        knots = np.quantile(X, _KNOTS, axis=0).T
        inner = (knots > X.min(axis=0)[:, None]) & (knots < X.max(axis=0)[:, None])
        inner[:, 1:] &= np.diff(knots) > 0
        self.columns_, self.knots_ = np.nonzero(inner)[0], knots[inner]
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([X, np.abs(X[:, self.columns_] - self.knots_) / 2])


class Similarities(TransformerMixin, BaseEstimator):
    """Each column, and an RBF kernel over at most `centres` rows."""

    def __init__(self, centres: int = 300, random_state: int | None = None) -> None:
        self.centres = centres
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: Any = None) -> Self:
        count, gamma = min(self.centres, len(X)), 0.5 / X.shape[1]
        self.kernel_ = Nystroem(gamma=gamma, n_components=count, random_state=self.random_state)
        self.kernel_.fit(X)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        return np.hstack([X / np.sqrt(X.shape[1]), 3 * self.kernel_.transform(X)])


RIDGE = RidgeCV(alphas=_PENALTIES)
SPLINES = make_pipeline(Bends(), RIDGE)
KERNEL = make_pipeline(Similarities(), RIDGE)
