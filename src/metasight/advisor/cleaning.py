"""The paper's cleaning of a meta-feature matrix, in NumPy so that advice starts fast."""

from dataclasses import dataclass

import numpy as np

from metasight.advisor.normal_scores import NormalScores
from metasight.errors import InputError

MOST_MISSING_IN_ROW = 100
MOST_MISSING_IN_COLUMN = 0.7
MOST_CORRELATION = 0.95
NEIGHBOURS = 10


def usable_rows(X: np.ndarray) -> np.ndarray:
    """Which datasets lack no more than 100 meta-features."""
    return (~np.isfinite(X)).sum(axis=1) <= MOST_MISSING_IN_ROW


@dataclass(frozen=True)
class Cleaning:
    """The `kept` columns, and the training rows (`donors`) from which gaps are filled."""

    kept: np.ndarray
    donors: np.ndarray
    scale: NormalScores

    @classmethod
    def fit(cls, X: np.ndarray, *, most_correlation: float = MOST_CORRELATION) -> Cleaning:
        X = np.where(np.isfinite(X), X, np.nan)[usable_rows(X)]
        known = ~np.isnan(X)
        varies = np.fmax.reduce(X, initial=-np.inf) > np.fmin.reduce(X, initial=np.inf)
        filled = (~known).sum(axis=0) <= MOST_MISSING_IN_COLUMN * len(X)
        kept = np.flatnonzero(varies & filled)
        if not len(kept):
            raise InputError(
                f"No meta-feature is known and varies across these {len(X)} datasets. "
                "Add datasets, or compute their meta-features."
            )
        kept = kept[_uncorrelated(X[:, kept], most_correlation)]
        return cls(kept, X[:, kept], NormalScores.fit(X[:, kept]))

    def apply(self, X: np.ndarray) -> np.ndarray:
        """Kept columns, each gap being the mean of the ten nearest donors that know it."""
        X = X[:, self.kept].astype(float)
        gaps = ~np.isfinite(X)
        if not gaps.any():
            return X
        X[gaps] = np.nan
        rows = np.flatnonzero(gaps.any(axis=1))
        donors = self.scale.apply(self.donors)
        for row, position in zip(rows, self.scale.apply(X[rows]), strict=True):
            squares = (donors - position) ** 2
            shared = (~np.isnan(squares)).sum(axis=1)
            distances = np.where(shared, np.nansum(squares, axis=1) / np.maximum(shared, 1), np.inf)
            offered = self.donors[:, gaps[row]][np.argsort(distances, kind="stable")]
            chosen = ~np.isnan(offered) & (np.cumsum(~np.isnan(offered), axis=0) <= NEIGHBOURS)
            X[row, gaps[row]] = offered.mean(axis=0, where=chosen)
        return X


def _uncorrelated(X: np.ndarray, most: float) -> list[int]:
    """Of each highly correlated pair, the earlier column."""
    X = X / np.nanmax(np.abs(X), axis=0)
    centred = np.nan_to_num(X - np.nanmean(X, axis=0))
    centred /= np.linalg.norm(centred, axis=0)
    close = np.abs(centred.T @ centred).round(12) > most
    kept: list[int] = []
    for column in range(X.shape[1]):
        if not close[column, kept].any():
            kept.append(column)
    return kept
