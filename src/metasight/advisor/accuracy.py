"""How near predicted scores come to true ones. Both are (datasets, learners)."""

import numpy as np


def r2(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Per column, over the datasets whose true score is known; NaN if that never varies."""
    spread = np.ma.masked_invalid(truth).var(axis=0).filled(np.nan)
    return 1 - rmse(truth, predicted) ** 2 / np.where(spread > 0, spread, np.nan)


def rmse(truth: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.sqrt(np.ma.masked_invalid((truth - predicted) ** 2).mean(axis=0).filled(np.nan))


def score_lost(truth: np.ndarray, predicted: np.ndarray, *, picks: int = 1) -> float:
    """How far the best of the top `picks` falls short of each dataset's best, on average.

    Higher is better in both arrays. A learner whose true score is unknown cannot be picked.
    """
    order = np.argsort(np.where(np.isnan(truth), np.inf, -predicted), axis=1, kind="stable")
    picked = np.take_along_axis(truth, order[:, :picks], axis=1)
    return float(np.mean(np.nanmax(truth, axis=1) - np.nanmax(picked, axis=1)))
