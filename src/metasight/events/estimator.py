"""What the estimators over series share: checking what goes in, and scikit-learn's tags."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from metasight.compiled import worker_count
from metasight.errors import InputError
from metasight.io.series.convert import as_series
from metasight.io.series.labels import case_labels, class_codes
from metasight.io.series.layout import Layout
from metasight.io.series.seriesset import SeriesSet


class SeriesEstimator(BaseEstimator):
    n_jobs: int | None
    random_state: Any

    def _begin_fit(self, X: Any, y: Any) -> tuple[SeriesSet, np.ndarray, np.random.Generator]:
        """The series, each one's position in `classes_`, and the source of all randomness."""
        worker_count(self.n_jobs)
        data = as_series(X)
        self.classes_, codes = class_codes(case_labels(y, data))
        self.layout_ = Layout.of(data)
        self.notes = data.notes
        return data, codes, generator(self.random_state)

    def conform(self, X: Any) -> SeriesSet:
        """The series as the fitted model sees them: its channels, in its order."""
        check_is_fitted(self)
        return self.layout_.conform(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        tags.target_tags.required = True
        return tags


class SeriesClassifier(ClassifierMixin, SeriesEstimator):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. Labels are matched to cases as in `fit`."""
        data = self.conform(X)
        return super().score(data, case_labels(y, data), sample_weight)


def generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.Generator):
        return random_state
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def check_count(value: Any, name: str, most: int, *, least: int = 1) -> None:
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not whole or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
