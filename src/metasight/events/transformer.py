"""Series to named event features, for any scikit-learn learner."""

from typing import Any

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from metasight.events.conditions.condition import Condition
from metasight.events.conditions.rounds import by_errors
from metasight.events.conditions.search import (
    MAX_CONDITIONS,
    class_hits,
    disparities,
    draw_pool,
    winners,
)
from metasight.events.estimator import SeriesEstimator, check_count
from metasight.events.familiarity import Reference

# However few conditions are wanted, they are chosen among the candidates for so many.
_FEWEST_PLACES = 2_500


class EventTransformer(TransformerMixin, SeriesEstimator):
    """Each feature is 1 if a condition on events is true of the series, else 0.

    Conditions are drawn from the training events and kept by their disparity on what those before
    them get wrong, so `fit` needs labels. `conditions_` lists them in the order of the columns.

    Parameters
    ----------
    n_conditions : the most features to make.
    kinds, derived, scales, relative_time, relative_height, selection : see `EventClassifier`.
    random_state : the seed.
    n_jobs : threads; the result does not depend on them.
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
        """Choose conditions on the series `X` that separate their classes `y`."""
        check_count(self.n_conditions, "n_conditions", MAX_CONDITIONS)
        data, codes, rng = self._begin_fit(X, y)
        directed = self.selection == "disparity"
        places = max(self.n_conditions, _FEWEST_PLACES * directed)
        pool = draw_pool(data, codes, places, self.get_params(), rng)
        members = np.eye(len(self.classes_))[codes[pool.sample]]
        if directed:
            chosen = by_errors(pool.candidates.truth, members, self.n_conditions, rng)
        else:
            hits, sizes = class_hits(pool.candidates.truth, members), members.sum(axis=0)
            chosen = winners(disparities(hits, sizes), pool.rival_sets)
        # The same condition may be drawn twice, and columns need different names.
        table = pool.candidates.table
        distinct = {str(table.condition(row, layout=self.layout_)): row for row in chosen}
        chosen = np.sort(list(distinct.values()))
        self.table_, self.reference_ = table.take(chosen), Reference.of_cases(data)
        real = members[: len(data)]
        self.support_ = class_hits(pool.candidates.truth[chosen, : len(real)], real).T / real.sum(0)
        self.notes_ += tuple(pool.plan.notes)
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Cases by conditions."""
        data = self._screened(X)
        data = self.layout_.at_pace(data)
        return self.table_.evaluate(data, self.n_jobs).T.astype(np.float32, order="C")

    @property
    def conditions_(self) -> list[Condition]:
        check_is_fitted(self)
        classes = self.classes_.tolist()
        return [
            self.table_.condition(
                row, support=dict(zip(classes, shares, strict=True)), layout=self.layout_
            )
            for row, shares in enumerate(self.support_.tolist())
        ]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Each condition in words. `input_features` play no part: frames have no names."""
        return np.array([str(condition) for condition in self.conditions_], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
