"""A learner as users fit it: from a raw table and raw labels, through the steps that are scored."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from metasight.errors import InputError
from metasight.io.columns import as_frame, unique_names
from metasight.learners.portfolio import find_learner
from metasight.metrics import CLASSIFICATION, REGRESSION
from metasight.table.encoding import fit_encoding
from metasight.table.labels import LabelMap, as_vector
from metasight.table.prepare import prepare


def make_learner(
    name: Any,
    *,
    seed: int = 0,
    groups: str | None = None,
    time: str | None = None,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    categorical: Collection[str] = (),
) -> TablePipeline:
    """The unfitted pipeline that metasight scores under `name`. It takes the raw table.

    name     a portfolio name, an import path, or a scikit-learn estimator
    seed     for every `random_state` that is left open
    groups, time, drop, keep, categorical   column names, as in `prepare`
    """
    learner = find_learner(name)
    columns = {"drop": drop, "keep": keep, "categorical": categorical}
    encoder = TableEncoder(
        seed=seed, groups=groups, time=time, task=learner.task, native=learner.native, **columns
    )
    return TablePipeline([("encode", encoder), ("model", learner.estimator(seed))])


class TableEncoder(TransformerMixin, BaseEstimator):
    """A raw table to standardised numbers, by a schema and an encoding of the training rows.

    The options are those of `make_learner`. Encodings that use the target are cross-fitted, so
    `fit_transform` differs from `fit` and then `transform`; without `y` they are left out. `task`
    is found from `y` unless given. With `native`, the result is a frame with categories and gaps.
    """

    def __init__(
        self,
        *,
        seed: int = 0,
        groups: str | None = None,
        time: str | None = None,
        drop: Collection[str] = (),
        keep: Collection[str] = (),
        categorical: Collection[str] = (),
        task: str | None = None,
        native: bool = False,
    ) -> None:
        self.task = task
        self.native = native
        self.seed = seed
        self.groups = groups
        self.time = time
        self.drop = drop
        self.keep = keep
        self.categorical = categorical

    def fit(self, X: Any, y: Any = None) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Any, y: Any = None, **_: Any) -> Any:
        options = self.get_params()
        seed, native = options.pop("seed"), options.pop("native")
        table = prepare(X, y, **options).for_learners
        self.schema_, self.columns_ = table.schema, table.features.names
        self.encoding_, encoded = fit_encoding(table.features, table.task, seed, native=native)
        self._output_names = unique_names([o.name for o in self.encoding_.outputs(table.features)])
        self.n_features_in_ = len(table.schema.given_names)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in getattr(X, "columns", [None])):
            self.feature_names_in_ = np.array(table.schema.given_names, dtype=object)
        return encoded

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Each output under its column's name, such as `colour=red` or `ordered: weekday`."""
        check_is_fitted(self)
        if input_features is not None and tuple(input_features) != self.schema_.given_names:
            raise InputError("input_features is not equal to the names of the fitted columns.")
        return np.array(self._output_names, dtype=object)

    def transform(self, X: Any) -> Any:
        check_is_fitted(self)
        return self.encoding_.apply(self.schema_.read(X))


class TablePipeline(Pipeline):
    """A pipeline that also reads the labels as `prepare` does.

    Spellings of one label are one class, named by the commonest; a row without a label is skipped.
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        if y is None:
            return super().fit(X, y, **params)
        X = as_frame(X)
        given = as_vector(y, "y", len(X))
        task = CLASSIFICATION if is_classifier(self.steps[-1][1]) else REGRESSION
        self.label_map_, values, _ = LabelMap.fit(given, task)
        known = ~np.isnan(values)
        if not known.all():
            X, given, values = X[known], given[known], values[known]
            params = {name: _of_rows(value, known) for name, value in params.items()}
        if task == REGRESSION:
            return super().fit(X, values, **params)
        codes = values.astype(np.intp)
        labels = _as_given(self.label_map_, given, codes)
        # scikit-learn takes classes such as 0.5 and 1.5 for a numeric target.
        self._fractions = labels if labels.dtype.kind == "f" and (labels % 1).any() else None
        # As a categorical, so that the encoder cannot take many classes for numbers.
        target = pd.Series(labels[codes] if self._fractions is None else codes, dtype="category")
        return super().fit(X, target, **params)

    def predict(self, X: Any, **params: Any) -> np.ndarray:
        return self._named(super().predict(X, **params))

    def score(self, X: Any, y: Any = None, sample_weight: Any = None, **params: Any) -> float:
        """Accuracy, or R² for a regressor, over the rows that have a label."""
        X = as_frame(X)
        truth = self.label_map_.read(as_vector(y, "y", len(X)))
        known = ~np.isnan(truth)
        weights = _of_rows(sample_weight, known)
        if self.label_map_.classes is None:
            return super().score(X[known], truth[known], weights, **params)
        said = self.label_map_.read(pd.Series(self.predict(X[known])))
        return float(np.average(said == truth[known], weights=weights))

    @property
    def classes_(self) -> np.ndarray:
        return self._named(super().classes_)

    def _named(self, found: np.ndarray) -> np.ndarray:
        fractions = getattr(self, "_fractions", None)
        return found if fractions is None else fractions[found]


def _as_given(labels: LabelMap, given: pd.Series, codes: np.ndarray) -> np.ndarray:
    """Each class in the type that the user gave, so that predictions compare with their labels."""
    first = given.iloc[np.unique(codes, return_index=True)[1]].tolist()
    if not any(isinstance(label, str) for label in first):
        return np.array(first)
    return np.array([*map(str, first)] if labels.numbered else labels.classes, dtype=object)


def _of_rows(value: Any, known: np.ndarray) -> Any:
    return np.asarray(value)[known] if np.shape(value)[:1] == known.shape else value
