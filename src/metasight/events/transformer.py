"""Series to named event features, for any scikit-learn learner."""

from typing import Any

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from metasight.events.conditions.condition import Condition
from metasight.events.conditions.search import (
    MAX_CONDITIONS,
    class_hits,
    disparities,
    find_field,
    winners,
)
from metasight.events.estimator import SeriesEstimator, check_count


class EventTransformer(TransformerMixin, SeriesEstimator):
    """Each feature is 1 if a condition on events is true of the series, else 0.

    Conditions are drawn from the training events and kept by their disparity between the
    classes, so `fit` needs labels. There are at most `n_conditions`; `conditions_` lists them
    in the order of the columns. The other parameters are those of `EventClassifier`.
    """

    def __init__(
        self,
        *,
        n_conditions: int = 2_000,
        kinds: Any = "auto",
        derived: Any = "auto",
        scales: Any = None,
        relative_time: Any = "auto",
        relative_height: bool = False,
        selection: str = "disparity",
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_conditions = n_conditions
        self.kinds = kinds
        self.derived = derived
        self.scales = scales
        self.relative_time = relative_time
        self.relative_height = relative_height
        self.selection = selection
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> EventTransformer:
        check_count(self.n_conditions, "n_conditions", MAX_CONDITIONS)
        data, codes, rng = self._begin_fit(X, y)
        field = find_field(data, codes, self.n_conditions, self.get_params(), rng)
        members = np.eye(len(self.classes_))[codes[field.sample]]
        hits, sizes = class_hits(field.candidates.truth, members), members.sum(axis=0)
        chosen = winners(disparities(hits, sizes), field.heats)
        # The same condition may be drawn twice, and columns need different names.
        table = field.candidates.table
        distinct = {str(table.condition(row)): row for row in chosen}
        chosen = np.sort(list(distinct.values()))
        self.table_ = table.take(chosen)
        real = members[: len(data)]
        self.support_ = class_hits(field.candidates.truth[chosen, : len(real)], real).T / real.sum(
            0
        )
        self.notes += tuple(field.plan.notes)
        return self

    def transform(self, X: Any) -> np.ndarray:
        data = self.conform(X)
        return self.table_.evaluate(data, self.n_jobs).T.astype(np.float32, order="C")

    @property
    def conditions_(self) -> list[Condition]:
        check_is_fitted(self)
        classes = self.classes_.tolist()
        return [
            self.table_.condition(row, support=dict(zip(classes, shares, strict=True)))
            for row, shares in enumerate(self.support_.tolist())
        ]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return np.array([str(condition) for condition in self.conditions_], dtype=object)
