"""The classifier whose every feature is a statement about events."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metasight.errors import InputError, unknown_name
from metasight.events.conditions.effort import effort_of
from metasight.events.conditions.ridge import fit_full
from metasight.events.conditions.short import fit_short
from metasight.events.estimator import SeriesClassifier
from metasight.events.weighing import ConditionEstimator


class EventClassifier(SeriesClassifier, ConditionEstimator):
    """Classify series by adding up the weights of conditions on their events.

    Parameters
    ----------
    max_conditions : None for the most accurate model, of thousands of conditions, or the most
        that a model may have, so that it can be read in full with `rules()`.
    effort : "normal", or "high" for the best accuracy: more conditions, and trees over them.
    kinds : event kinds for numeric channels: "auto", or a list of names and `event_kind`
        functions, which may include "auto".
    derived : further channels, such as `RollingRMS("x", 15)`. "auto", alone or in the list,
        adds telling frequency bands and the sums and differences of a few like channels.
    scales : odd widths of smoothing, in frames. By default they follow the series' length.
    relative_time : whether an event's position, as a share of its series' length, may be used
        beside its time. "auto" allows it when the training series differ in length.
    relative_height : subtract each case's own mean from each channel.
    selection : "disparity", or "random" to keep conditions without looking at the labels.
    class_weight : None, "balanced" or a dict of positive weights by class.
    random_state : the seed.
    n_jobs : threads; the result does not depend on them.

    Attributes
    ----------
    classes_, conditions_ (the weightiest first), n_conditions_, intercept_ (by class), notes.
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
        class_weight: Any = None,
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
        self.class_weight = class_weight
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, groups: Any = None) -> EventClassifier:
        """Learn from labelled series.

        Parameters
        ----------
        X : series in any form of `as_series`.
        y : a class for each case, in order or keyed by case id.
        groups : each case's subject, by default the one that the reader found. Probabilities
            are then calibrated for new subjects.
        """
        data, codes, rng = self._begin_fit(X, y, groups)
        weights = self._class_weights(codes)
        pool = self._pool(data, codes, rng)
        scorer, accuracy = fit_full(
            pool, data, codes, effort_of(self.effort).trees, rng, self.n_jobs
        )
        if (limit := self.max_conditions) is None:
            # The ridge fits its training cases whatever they weigh, so weights move the odds.
            scorer = replace(scorer, intercept=scorer.intercept + np.log(weights))
        else:
            scorer = fit_short(
                scorer, pool.plan, data, codes, weights, limit, accuracy, rng, self.n_jobs
            )
        return self._finish(scorer, data, codes, rng, classes=self.classes_)

    def predict(self, X: Any) -> np.ndarray:
        data = self._screened(X)
        return self.classes_[self.model_.scores(data, self.n_jobs).argmax(axis=1)]

    def predict_proba(self, X: Any) -> np.ndarray:
        data = self._screened(X)
        return self.model_.probabilities(data, self.n_jobs)

    def decision_function(self, X: Any) -> np.ndarray:
        """Each class's score; with two classes, the log odds of the second."""
        data = self._screened(X)
        scores = self.model_.scores(data, self.n_jobs)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def _class_weights(self, codes: np.ndarray) -> np.ndarray:
        if self.class_weight is None:
            return np.ones(len(self.classes_))
        if self.class_weight == "balanced":
            return len(codes) / len(self.classes_) / np.bincount(codes)
        if not isinstance(self.class_weight, Mapping):
            raise InputError(
                f'class_weight must be None, "balanced" or a dict, not {self.class_weight!r}.'
            )
        classes = self.classes_.tolist()
        # As in scikit-learn, a class may be absent from a fold if all the others are named.
        if not set(classes) <= set(self.class_weight):
            for name in set(self.class_weight) - set(classes):
                raise unknown_name("class", name, classes)
        weights = pd.to_numeric(
            [self.class_weight.get(name, 1) for name in classes], errors="coerce"
        )
        if not (np.isfinite(weights) & (weights > 0)).all():
            raise InputError(f"Class weights must be above 0, not {self.class_weight!r}.")
        return weights.astype(float)
