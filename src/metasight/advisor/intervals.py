"""Conformal intervals from errors on held-out lineages, scaled to each table's difficulty."""

from dataclasses import dataclass

import numpy as np
lazy from sklearn.linear_model import GammaRegressor

COVERAGE = 0.9
_UNUSUAL_QUANTILE = 0.99
# With fewer datasets than this, the learners share their quantiles.
_ENOUGH_PER_LEARNER = 200


def difficulty(headroom: np.ndarray, log_rows: np.ndarray, novelty: np.ndarray) -> np.ndarray:
    """(datasets, learners, signs) that an error may be large; each can only widen an interval.

    `headroom` is a prediction's distance from the perfect score.
    """
    signs = (np.log(np.clip(headroom, 0, 0.3) + 0.001), -log_rows[:, None], novelty[:, None])
    return np.stack(np.broadcast_arrays(*signs), axis=-1)


@dataclass(frozen=True)
class Intervals:
    """`errors` are the held-out (true - predicted), each divided by its `scale`."""

    slopes: np.ndarray
    offsets: np.ndarray
    lowest: np.ndarray
    errors: np.ndarray
    unusual: np.ndarray

    @classmethod
    def fit(cls, signs: np.ndarray, errors: np.ndarray) -> Intervals:

        known = ~np.isnan(errors)
        sizes = np.abs(errors) + 0.01 * np.nanmean(np.abs(errors)) + 1e-9
        centred = signs - signs.mean(axis=(0, 1))
        # The penalty fades as datasets are added; with a handful, widths barely vary.
        fitted = GammaRegressor(alpha=5 / len(errors), solver="newton-cholesky")
        slopes = np.maximum(fitted.fit(centred[known], sizes[known]).coef_, 0)
        relative = sizes / np.exp(signs @ slopes)
        # Each learner's typical error is pulled towards that of all, as by five datasets.
        pulled = np.nansum(relative, axis=0) + 5 * np.nanmean(relative)
        offsets = np.log(pulled / (known.sum(axis=0) + 5))
        scaled = errors / np.exp(signs @ slopes + offsets)
        unusual = np.quantile(signs[..., -1], _UNUSUAL_QUANTILE, method="higher")
        return cls(
            slopes, offsets, signs.min(axis=(0, 1)), scaled.astype(np.float32), unusual[None]
        )

    def scale(self, signs: np.ndarray) -> np.ndarray:
        strangeness = np.maximum(signs[..., -1] / max(self.unusual[0], 1e-9), 1)
        return np.exp(np.maximum(signs, self.lowest) @ self.slopes + self.offsets) * strangeness

    def margins(self) -> tuple[np.ndarray, np.ndarray]:
        """Per learner, how many scales the interval reaches below and above the prediction."""
        errors = self.errors
        if (~np.isnan(errors)).sum(axis=0).min() < _ENOUGH_PER_LEARNER:
            errors = errors.reshape(-1, 1)
        tail = (1 + COVERAGE) / 2
        return np.maximum(_conformal(-errors, tail), 0), np.maximum(_conformal(errors, tail), 0)

    def surprise(self, scale: np.ndarray, first: int) -> np.ndarray:
        """By how much each learner gains on `first`, against the prediction, one time in ten."""
        errors = self.errors * scale
        return _conformal(errors - errors[:, [first]], COVERAGE)


def _conformal(values: np.ndarray, share: float) -> np.ndarray:
    """Per column, the value that a new one stays under with probability `share`."""
    counts = (~np.isnan(values)).sum(axis=0)
    ranks = np.minimum(np.ceil(share * (counts + 1)), counts).astype(int) - 1
    return np.sort(values, axis=0)[ranks, np.arange(values.shape[1])]
