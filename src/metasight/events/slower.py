"""What a model sees of series that were sampled more slowly than its own.

Interpolation restores the frames but not the fine detail, so conditions on that detail become
rarer or commoner in every class alike. Training measures by how much, and scores allow for it.
"""

from dataclasses import dataclass

import numpy as np

from metasight.events.conditions.scorer import Scorer
from metasight.events.familiarity import Doubt
from metasight.io.series.rates import thinned
from metasight.io.series.seriesset import SeriesSet

MOST_CASES = 64
_LAGS = (1, 2, 4)
# The share of predictions that must survive: for no doubt, and for any answer at all.
_TRUSTED, _USABLE = 0.9, 0.75


@dataclass(frozen=True)
class SlowerRates:
    """At the full rate, half and a quarter: the change in the share of cases of which each
    condition is true, and the share of predictions that stay the same (for amounts, R²)."""

    changes: np.ndarray
    agreement: np.ndarray

    @classmethod
    def of(cls, scorer: Scorer, data: SeriesSet, *, exact: bool, n_jobs: int | None) -> SlowerRates:
        """An `exact` model runs as it is printed, so nothing is allowed for."""
        truths = [scorer.table.evaluate(thinned(data, lag), n_jobs) for lag in _LAGS]
        shares = np.array([truth.mean(axis=1) for truth in truths])
        changes = (shares - shares[0]) * (not exact)
        scores = np.array([scorer.scores(truth) for truth in truths])
        scores -= (changes @ scorer.weights)[:, None]
        if scores.shape[2] == 1:
            lost = ((scores - scores[0]) ** 2).mean(axis=(1, 2)) / (scores[0].var() or 1)
            return cls(changes, np.maximum(1 - lost, 0))
        return cls(changes, (scores.argmax(axis=2) == scores[0].argmax(axis=1)).mean(axis=1))

    def change(self, lag: float) -> np.ndarray:
        return _mix(np.array([lag]))[0] @ self.changes

    def drift(self, weights: np.ndarray, lag: np.ndarray) -> np.ndarray:
        """What the rate alone adds to each case's scores."""
        return _mix(lag) @ (self.changes @ weights)

    def hopeless(self, lag: np.ndarray) -> np.ndarray:
        return _mix(lag) @ self.agreement < _USABLE

    def doubts(self, lag: np.ndarray) -> list[Doubt]:
        kept = _mix(lag) @ self.agreement
        return [
            Doubt(
                case,
                "",
                f"is sampled {lag[case]:.2g} times slower than in training, where that changed "
                f"{1 - kept[case]:.0%} of predictions",
            )
            for case in np.flatnonzero(kept < _TRUSTED).tolist()
        ]

    def check(self, conditions: int) -> None:
        fits = (self.changes.shape, self.agreement.shape) == (
            (len(_LAGS), conditions),
            (len(_LAGS),),
        )
        if not fits or not (np.isfinite(self.changes).all() and np.isfinite(self.agreement).all()):
            raise ValueError("its record of slower rates is wrong")


def _mix(lag: np.ndarray) -> np.ndarray:
    """For each case, the weight of each measured rate."""
    return np.column_stack(
        [np.interp(np.log(lag), np.log(_LAGS), row) for row in np.eye(len(_LAGS))]
    )
