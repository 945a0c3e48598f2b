"""The quantile-normal scale, on which meta-features of any range are comparable."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

_KNOTS = 100


@dataclass(frozen=True)
class NormalScores:
    """Per column, sorted `knots` and the normal score of each. NaN passes through."""

    knots: np.ndarray
    scores: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray) -> NormalScores:
        knots, shares = np.zeros((X.shape[1], _KNOTS)), np.full((X.shape[1], _KNOTS), 0.5)
        for at, column in enumerate(X.T):
            known = np.sort(column[np.isfinite(column)])
            if len(known):
                knots[at] = known[np.linspace(0, len(known) - 1, _KNOTS).round().astype(int)]
                # The middle rank, so that tied knots share one score.
                ranks = known.searchsorted(knots[at]) + known.searchsorted(knots[at], "right")
                shares[at] = ranks / (2 * len(known))
        distinct, inverse = np.unique(shares, return_inverse=True)
        scores = np.array([NormalDist().inv_cdf(share) for share in distinct])
        return cls(knots, scores[inverse].reshape(shares.shape))

    def apply(self, X: np.ndarray) -> np.ndarray:
        columns = zip(X.T, self.knots, self.scores, strict=True)
        return np.array([np.interp(*column) for column in columns]).reshape(X.T.shape).T
