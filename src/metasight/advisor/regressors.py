"""Regressors held as plain arrays: they save without pickle and predict without scikit-learn."""

from dataclasses import dataclass

import numpy as np
lazy from sklearn.ensemble import ExtraTreesRegressor
lazy from sklearn.linear_model import Ridge, RidgeCV

_PENALTIES = np.logspace(-3, 4, 22)


@dataclass(frozen=True)
class Linear:
    weights: np.ndarray
    intercept: np.ndarray

    @classmethod
    def ridge(cls, X: np.ndarray, Y: np.ndarray, *, stiffness: float = 1) -> Linear:
        """The penalty is `stiffness` times the best by leave-one-out. NaN in Y is left out."""

        slopes, intercept = np.zeros((X.shape[1], Y.shape[1])), np.zeros(Y.shape[1])
        patterns, pattern = np.unique(~np.isnan(Y), axis=1, return_inverse=True)
        for at, rows in enumerate(patterns.T):
            columns = pattern.ravel() == at
            known = Y[rows][:, columns]
            if len(known) < 3:
                intercept[columns] = known.mean(axis=0) if len(known) else 0
                continue
            penalty = stiffness * RidgeCV(_PENALTIES).fit(X[rows], known).alpha_
            fitted = Ridge(penalty).fit(X[rows], known)
            slopes[:, columns] = fitted.coef_.reshape(-1, X.shape[1]).T
            intercept[columns] = fitted.intercept_
        return cls(slopes, intercept)

    def apply(self, X: np.ndarray) -> np.ndarray:
        return X @ self.weights + self.intercept


@dataclass(frozen=True)
class Forest:
    """All trees' nodes in one list. A negative child or root `-1 - k` is row k of `leaves`."""

    roots: np.ndarray
    columns: np.ndarray
    thresholds: np.ndarray
    children: np.ndarray
    leaves: np.ndarray

    def __post_init__(self) -> None:
        # Children come after their parents, so every walk ends.
        nodes = np.arange(len(self.children))[:, None]
        if ((self.children >= 0) & (self.children <= nodes)).any():
            raise ValueError("a tree has a cycle")

    @classmethod
    def fit(cls, X: np.ndarray, Y: np.ndarray, *, trees: int, leaf_rows: int, seed: int) -> Forest:
        """Extra trees on residuals, in which NaN counts as zero."""

        Y = np.nan_to_num(Y)
        fitted = ExtraTreesRegressor(
            trees, min_samples_leaf=leaf_rows, max_features=0.5, random_state=seed
        ).fit(X, Y if Y.shape[1] > 1 else Y[:, 0])
        parts, nodes, leaves = [], 0, 0
        for tree in (estimator.tree_ for estimator in fitted.estimators_):
            inner = tree.children_left >= 0
            number = np.where(inner, nodes + inner.cumsum() - 1, -leaves - (~inner).cumsum())
            number = number.astype(np.int32)
            children = np.column_stack([tree.children_left, tree.children_right])[inner]
            parts.append(
                (
                    number[:1],
                    tree.feature[inner].astype(np.int16),
                    tree.threshold[inner].astype(np.float32),
                    number[children],
                    tree.value[~inner, :, 0].astype(np.float32),
                )
            )
            nodes, leaves = nodes + inner.sum(), leaves + (~inner).sum()
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def apply(self, X: np.ndarray) -> np.ndarray:
        at = np.tile(self.roots, len(X))
        walking = np.flatnonzero(at >= 0)
        while len(walking):
            nodes = at[walking]
            right = X[walking // len(self.roots), self.columns[nodes]] > self.thresholds[nodes]
            at[walking] = self.children[nodes, right.astype(np.intp)]
            walking = walking[at[walking] >= 0]
        return self.leaves[-1 - at].reshape(len(X), len(self.roots), -1).mean(axis=1, dtype=float)
