"""The CPU seconds that each learner's 5-fold run will take."""

from dataclasses import dataclass

import numpy as np

from metasight.advisor.regressors import Forest, Linear


@dataclass(frozen=True)
class Cost:
    """Power laws in the table's size, which carry on past the known tables, and a correction."""

    trend: Linear
    forest: Forest
    timed: np.ndarray

    @classmethod
    def fit(cls, sizes: np.ndarray, level: np.ndarray, seconds: np.ndarray, seed: int) -> Cost:
        terms, logs = _terms(sizes, level), np.log(np.maximum(seconds, 1e-3))
        trend = Linear.ridge(terms, logs)
        forest = Forest.fit(terms, logs - trend.apply(terms), trees=20, leaf_rows=4, seed=seed)
        return cls(trend, forest, ~np.isnan(seconds).all(axis=0))

    def apply(self, sizes: np.ndarray, level: np.ndarray) -> np.ndarray:
        terms = _terms(sizes, level)
        logs = self.trend.apply(terms) + self.forest.apply(terms)
        return np.where(self.timed, np.exp(logs), np.nan)


def _terms(sizes: np.ndarray, level: np.ndarray) -> np.ndarray:
    """Log rows, width and classes, bent where overheads stop mattering; and how hard it is."""
    rows, width, classes, effective = sizes.T
    bends = [np.maximum(rows - np.log(knee), 0) for knee in (300, 2_000)]
    bends += [np.maximum(width - np.log(30), 0), np.maximum(rows + width - np.log(20_000), 0)]
    hardness = np.log(1.02 - np.clip(np.nan_to_num(level, nan=0.8), 0, 1))
    return np.column_stack([rows, width, classes, classes > 1, rows - effective, hardness, *bends])
