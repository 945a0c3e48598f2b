"""The regressor whose every feature is a statement about events."""

from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from metasight.events.conditions.amounts import bins_of, fit_amounts, fit_short_amounts
from metasight.events.conditions.effort import effort_of
from metasight.events.estimator import generator
from metasight.events.weighing import ConditionEstimator
from metasight.io.series.labels import amounts_of, case_labels


class EventRegressor(RegressorMixin, ConditionEstimator):
    """Predict an amount for each series by adding up the weights of conditions on its events.

    Predictions stay within the range of the training targets.

    Parameters
    ----------
    max_conditions : None for the most accurate model, or the most conditions that it may have.
    effort : see `EventClassifier`.
    kinds, derived, scales, relative_time, relative_height, selection : see `EventClassifier`.
    random_state : the seed.
    n_jobs : threads; the result does not depend on them.

    Attributes
    ----------
    conditions_ (the weightiest first), n_conditions_, intercept_, notes.
    """

    def __init__(
        self,
        *,
        max_conditions: int | None = None,
        effort: str = "normal",
        kinds: Any = "auto",
        derived: Any = "auto",
        scales: Any = None,
        relative_time: Any = "auto",
        relative_height: bool = False,
        selection: str = "disparity",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.max_conditions = max_conditions
        self.effort = effort
        self.kinds = kinds
        self.derived = derived
        self.scales = scales
        self.relative_time = relative_time
        self.relative_height = relative_height
        self.selection = selection
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> EventRegressor:
        """Learn from series `X`, an amount `y` for each, and optionally their subjects."""
        data, rng = self._begin(X, y, groups), generator(self.random_state)
        targets = amounts_of(case_labels(y, data), varied=True)
        data, codes = self.layout_.at_pace(data), bins_of(targets)
        pool = self._pool(data, codes, rng)
        trees = effort_of(self.effort).trees
        scorer, amounts = fit_amounts(pool, data, targets, trees, rng, self.n_jobs)
        if self.max_conditions is not None:
            scorer, amounts = fit_short_amounts(
                scorer, amounts, pool, data, targets, self.max_conditions, rng, self.n_jobs
            )
        return self._finish(scorer, data, codes, rng, amounts=amounts)

    def predict(self, X: Any) -> np.ndarray:
        data = self._screened(X)
        return self.model_.amounts_for(data, self.n_jobs)

    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """Cases by (low, high), which held the truth of this share of held-out cases."""
        predicted = self.predict(X)
        assert self.model_.amounts is not None
        return self.model_.amounts.interval(predicted, level)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R². Targets are matched to cases as in `fit`."""
        data = self._conform(X)
        return super().score(data, case_labels(y, data), sample_weight)
