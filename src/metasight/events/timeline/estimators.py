"""The estimators that give each row of a recording a class or an amount."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from metasight.events.estimator import StoredEstimator, check_count, generator
from metasight.events.timeline.explanation import (
    SpellExplanation,
    explain_spells,
    leading_conditions,
)
from metasight.events.timeline.fitting import fit_timeline
from metasight.events.timeline.model import TimelineModel
from metasight.events.timeline.stream import Stream
from metasight.io.series.annotations import holds_intervals, interval_labels, with_background
from metasight.io.series.convert import as_recordings
from metasight.io.series.labels import amounts_of, label_array, row_codes, row_labels, same_labels
from metasight.io.series.seriesset import SeriesSet

_MOST_LISTED = 10_000


class RecordingEstimator(StoredEstimator):
    model_: TimelineModel
    window: float | None
    causal: bool

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Learn from recordings.

        Parameters
        ----------
        X : recordings in any form of series. One DataFrame or 2-D array is one recording.
        y : a label per row, as one array or one per recording, with None for a row without one;
            a label per recording; or a DataFrame of intervals with start, end and label.
        groups : each recording's subject, by default the one that `read_recordings` found.
        """
        data = self._begin(X, y, groups)
        # Recordings differ in length, so only their steps can show another unit of time.
        self.layout_ = replace(self.layout_, span=0.0)
        targets, classes = self._targets(labels_by_row(y, data))
        self.model_, notes = fit_timeline(
            data,
            self.layout_,
            targets,
            classes,
            window=self.window,
            causal=bool(self.causal),
            rng=generator(self.random_state),
            n_jobs=self.n_jobs,
        )
        self.columns_, self.notes_ = {}, (*self.notes_, *notes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """A prediction for each row of all recordings in turn."""
        data = self._screened(X)
        return _as_given(self.model_.per_row(self.model_.decide(data, self.n_jobs)), data)

    def explain(self, X: Any, *, at: Any = None, top: int = 5) -> list[SpellExplanation]:
        """What decided each spell, or for amounts each recording's last row.

        Parameters
        ----------
        X : recordings.
        at : a time, to explain only what was predicted then.
        top : how many conditions to list.
        """
        check_count(top, "top", _MOST_LISTED)
        data = self._conform(X)
        return explain_spells(self.model_, data, top, at)

    def stream(self) -> Stream:
        """For a causal model: an object whose `feed(chunk)` predicts rows as they arrive."""
        check_is_fitted(self)
        return Stream(self.model_)

    def top_conditions(self, count: int = 3) -> list[dict[str, Any]]:
        """The `count` weightiest conditions for each class, or for a greater amount."""
        check_is_fitted(self)
        return leading_conditions(self.model_, count)

    def rules(self, count: int | None = None) -> str:
        """The weightiest conditions in words: by default three for each class."""
        lines = []
        for it in self.top_conditions(count or 3):
            label = "" if it["label"] is None else f"{it['label']} "
            lines.append(f"IF {it['condition']} THEN {label}{it['weight']:+.3g}")
        rest = len(self.model_.trees.measure) - len(lines)
        return "\n".join([*lines, f"... and {rest:,} more conditions, most of which refine these."])

    @property
    def window_(self) -> float:
        check_is_fitted(self)
        return self.model_.window

    def _targets(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        raise NotImplementedError

    def _as_series(self, X: Any) -> SeriesSet:
        return as_recordings(X)

    def _conform(self, X: Any) -> SeriesSet:
        check_is_fitted(self)
        return self.layout_.conform(as_recordings(X, channels=self.layout_.channels))


class RecordingClassifier(ClassifierMixin, RecordingEstimator):
    """Give each row of a long recording a class, and join the rows into spells.

    Parameters
    ----------
    window : the widest window, in the data's time. By default it is chosen on held-out recordings.
    causal : never read a row's future, so that `stream()` can label rows as they arrive.
    random_state : the seed.
    n_jobs : threads; the result does not depend on them.

    Attributes
    ----------
    classes_, window_, notes.
    """

    def __init__(
        self,
        *,
        window: float | None = None,
        causal: bool = False,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.window = window
        self.causal = causal
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict_proba(self, X: Any) -> np.ndarray:
        """(row, class) probabilities after smoothing."""
        data = self._screened(X)
        decisions = self.model_.decide(data, self.n_jobs)
        return _as_given(decisions.outputs[decisions.moment], data)

    def timeline(self, X: Any) -> pd.DataFrame:
        """A row per spell: case, start, end, label and confidence. The end is excluded."""
        data = self._screened(X)
        return self.model_.spells(data, self.model_.decide(data, self.n_jobs))

    def score(self, X: Any, y: Any, sample_weight: None = None) -> float:
        """The share of labelled rows that are predicted right."""
        data = self._conform(X)
        predicted = self.model_.per_row(self.model_.decide(data, self.n_jobs))
        return float(same_labels(labels_by_row(y, data), predicted).mean())

    def _targets(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.classes_, codes = row_codes(labels)
        return codes, self.classes_


class RecordingRegressor(RegressorMixin, RecordingEstimator):
    """Give each row of a long recording an amount, such as the life that is left.

    Parameters
    ----------
    window : the widest window, in the data's time. By default it is chosen on held-out recordings.
    causal : never read a row's future. Without it, a recording's end would give its life away.
    random_state : the seed.
    n_jobs : threads; the result does not depend on them.

    Attributes
    ----------
    window_, notes.
    """

    def __init__(
        self,
        *,
        window: float | None = None,
        causal: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.window = window
        self.causal = causal
        self.random_state = random_state
        self.n_jobs = n_jobs

    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """Rows by (low, high), which held the truth of this share of held-out rows."""
        predicted = self.predict(X)
        assert self.model_.amounts is not None
        return self.model_.amounts.interval(predicted, level)

    def score(self, X: Any, y: Any, sample_weight: None = None) -> float:
        """R² over the labelled rows."""
        data = self._conform(X)
        truth = amounts_of(labels_by_row(y, data))
        predicted = self.model_.per_row(self.model_.decide(data, self.n_jobs))
        return float(r2_score(truth[truth == truth], predicted[truth == truth]))

    def _targets(self, labels: np.ndarray) -> tuple[np.ndarray, None]:
        return amounts_of(labels, varied=True), None


def labels_by_row(y: Any, data: SeriesSet) -> np.ndarray:
    if isinstance(y, pd.DataFrame) and holds_intervals(y):
        labels = interval_labels([("y", y)], data, None)
        return label_array(with_background(labels, data, None)[0])
    return row_labels(y, data)


def _as_given(values: np.ndarray, data: SeriesSet) -> np.ndarray:
    """In the order of the caller's table, whose rows may have been sorted."""
    return values if data.rows is None else values[np.argsort(data.rows)]
