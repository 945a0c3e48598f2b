"""What the estimators over series share: checking what goes in, and scikit-learn's tags."""

import os
import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from metasight.compiled import worker_count
from metasight.errors import InputError, StoredFileError
from metasight.events import storage
from metasight.events.familiarity import Doubt, Reference, doubt_notes, familiar, first_of_each
from metasight.events.folds import can_hold_out
from metasight.io.series.clocks import clock_channels, clock_note
from metasight.io.series.convert import as_series
from metasight.io.series.labels import case_labels, class_codes
from metasight.io.series.layout import Layout
from metasight.io.series.seriesset import SeriesSet


class UnfamiliarWarning(UserWarning):
    """Predictions were made for series that are unlike the training data."""


class SeriesEstimator(BaseEstimator):
    n_jobs: int | None
    random_state: Any
    layout_: Layout
    notes_: tuple[str, ...]
    reference_: Reference

    @property
    def notes(self) -> tuple[str, ...]:
        """What the fit guessed or left out."""
        return self.notes_

    def familiar(self, X: Any) -> np.ndarray:
        """For each case of `X`, whether it resembles the training data. `doubts` says why not."""
        data = self._conform(X)
        return familiar(self._doubts(data), len(data))

    def doubts(self, X: Any) -> pd.DataFrame:
        """A row for each case of `X` and channel that is unlike the training data, and why."""
        data = self._conform(X)
        rows = [(data.ids[it.case], it.channel, it.reason) for it in self._doubts(data)]
        return pd.DataFrame(rows, columns=["case", "channel", "reason"])

    def _doubts(self, data: SeriesSet) -> list[Doubt]:
        return first_of_each(self.reference_.doubts(self.layout_.at_pace(data), data.channels))

    def _screened(self, X: Any) -> SeriesSet:
        """Conformed series, with a warning if they are clearly unlike the training data."""
        data = self._conform(X)
        doubts = self._doubts(data)
        if 2 * len({doubt.case for doubt in doubts}) <= len(data):
            doubts = [doubt for doubt in doubts if doubt.certain]
        if doubts:
            warnings.warn(" ".join(doubt_notes(doubts, data.ids)), UnfamiliarWarning, stacklevel=3)
        return data

    def _begin(self, X: Any, y: Any, groups: Any) -> SeriesSet:
        """The series with their subjects, once `layout_` and `notes_` are set."""
        worker_count(self.n_jobs)
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Give the labels; in a file, name them with target (--target)."
            )
        if getattr(y, "shape", ())[1:] == (1,) and not hasattr(y, "columns"):
            message = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        self.__dict__.pop("n_features_in_", None)
        if getattr(X, "shape", ())[1:]:
            self.n_features_in_ = X.shape[1]
        data = self._as_series(X)
        if groups is not None:
            data = replace(data, groups=case_labels(groups, data, what="group"))
        self.layout_ = Layout.of(data)
        self.notes_ = data.notes
        if clocks := clock_channels(data):
            self.notes_ += (clock_note(clocks),)
        return data

    def _as_series(self, X: Any) -> SeriesSet:
        return as_series(X).unpadded()

    def _begin_fit(
        self, X: Any, y: Any, groups: Any = None
    ) -> tuple[SeriesSet, np.ndarray, np.random.Generator]:
        """The series, each one's position in `classes_`, and the source of all randomness."""
        data = self._begin(X, y, groups)
        self.classes_, codes = class_codes(case_labels(y, data))
        if data.groups is not None and not can_hold_out(codes, data.groups):
            self.notes_ += (
                "The classes come from one subject each, so the model may know the subjects and "
                "not the classes. Its probabilities hold for these subjects only.",
            )
        return self.layout_.at_pace(data), codes, generator(self.random_state)

    def conform(self, X: Any) -> SeriesSet:
        """The series as the fitted model sees them: its channels in its order, at its rate."""
        data = self._conform(X)
        return self.layout_.at_pace(data)

    def _conform(self, X: Any) -> SeriesSet:
        check_is_fitted(self)
        return self.layout_.conform(X)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = tags.input_tags.sparse = True
        tags.input_tags.string = tags.target_tags.required = True
        return tags


class SeriesClassifier(ClassifierMixin, SeriesEstimator):
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy. Labels are matched to cases as in `fit`."""
        data = self._conform(X)
        return super().score(data, case_labels(y, data), sample_weight)


class StoredEstimator(SeriesEstimator):
    """Its fit is one record, `model_`, which can be saved and can doubt its input."""

    model_: Any
    columns_: dict[str, str]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write arrays and versioned JSON, without pickle."""
        check_is_fitted(self)
        stored = storage.Stored(self.model_, self.get_params(), self.columns_, self.notes_)
        storage.save(stored, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """The model that `save` wrote."""
        return cls.restored(storage.load(path), path)

    @classmethod
    def restored(cls, stored: storage.Stored, path: str | os.PathLike[str]) -> Self:
        if stored.estimator not in (base.__name__ for base in cls.__mro__):
            raise StoredFileError(f"{path} holds a {stored.estimator}. Open it with events.load.")
        try:
            estimator = cls(**stored.settings)
        except TypeError as error:
            raise StoredFileError(f"{path} is damaged ({error}). Make it again.") from None
        estimator.model_, estimator.layout_ = stored.model, stored.model.layout
        estimator.columns_, estimator.notes_ = stored.columns, stored.notes
        if stored.model.classes is not None:
            estimator.classes_ = stored.model.classes
        return estimator

    def __sklearn_is_fitted__(self) -> bool:
        return "model_" in vars(self)

    def _doubts(self, data: SeriesSet) -> list[Doubt]:
        return self.model_.doubts(data)


def quietly() -> warnings.catch_warnings:
    """Held-out cases are scored, however unlike the others they are."""
    return warnings.catch_warnings(action="ignore", category=UnfamiliarWarning)


def generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.Generator):
        return random_state
    return np.random.default_rng(check_random_state(random_state).randint(2**31))


def check_count(value: Any, name: str, most: int, *, least: int = 1) -> None:
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not whole or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
