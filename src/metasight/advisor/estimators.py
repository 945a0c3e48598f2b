"""AbstractNet and the cleaning before it, as scikit-learn estimators."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    OneToOneFeatureMixin,
    RegressorMixin,
    TransformerMixin,
)
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from metasight.advisor.cleaning import MOST_CORRELATION, Cleaning
from metasight.advisor.network import EPOCHS, LAYERS, LEARNING_RATE, Network
from metasight.errors import InputError


class MetaFeatureCleaner(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Drop meta-features that are over 70% missing, constant or highly correlated, and fill
    gaps from the ten nearest datasets.

    Datasets that lack over 100 values take no part in the fit. `transform` keeps every row.

    Parameters
    ----------
    most_correlation : of two meta-features whose absolute Pearson correlation exceeds this, the
        later is dropped. From 0 to 1; 1 drops none.
    """

    cleaning_: Cleaning

    def __init__(self, *, most_correlation: float = MOST_CORRELATION) -> None:
        self.most_correlation = most_correlation

    def fit(self, X: Any, y: Any = None) -> Self:
        most = self.most_correlation
        if not (isinstance(most, Real) and 0 <= float(most) <= 1):
            raise InputError(f"most_correlation must be a number from 0 to 1, not {most!r}.")
        X = validate_data(self, X, dtype=float, ensure_all_finite=False, ensure_min_samples=2)
        self.cleaning_ = Cleaning.fit(X, most_correlation=most)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=float, ensure_all_finite=False, reset=False)
        return self.cleaning_.apply(X)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return super().get_feature_names_out(input_features)[self.cleaning_.kept]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class AbstractNet(
    ClassNamePrefixFeaturesOutMixin,
    MultiOutputMixin,
    RegressorMixin,
    TransformerMixin,
    BaseEstimator,
):
    """The network of Meskhi et al., "Learning Abstract Task Representations".

    `predict` gives one score per learner, and `transform` the 16 abstract meta-features.
    Inputs must have no gaps: put a `MetaFeatureCleaner` first. A NaN in a y of several columns
    is a score that is not known, and is ignored.

    Parameters
    ----------
    epochs : steps of training, each on all datasets.
    learning_rate : Adam's.
    random_state : seeds the first weights and the dropout.
    """

    network_: Network
    _target_shape: tuple[int, ...]

    def __init__(
        self,
        *,
        epochs: int = EPOCHS,
        learning_rate: float = LEARNING_RATE,
        random_state: Any = None,
    ) -> None:
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        epochs, rate = self.epochs, self.learning_rate
        if not (isinstance(epochs, Integral) and int(epochs) >= 1):
            raise InputError(f"epochs must be a whole number, 1 or more, not {epochs!r}.")
        if not (isinstance(rate, Real) and 0 < float(rate) < np.inf):
            raise InputError(f"learning_rate must be a positive number, not {rate!r}.")
        targets = {"dtype": float, "ensure_2d": False, "ensure_all_finite": "allow-nan"}
        X, y = validate_data(self, X, y, validate_separately=({"dtype": float}, targets))
        check_consistent_length(X, y)
        Y = y.reshape(len(y), -1)
        if np.isnan(Y).all(axis=0).any() or (y.ndim == 1 and np.isnan(y).any()):
            raise InputError("Input y contains NaN in its only column, or in all of one. Drop it.")
        seed = check_random_state(self.random_state).randint(2**31 - 1)
        self.network_ = Network.fit(X, Y, seed=seed, epochs=int(epochs), learning_rate=float(rate))
        self._target_shape = y.shape[1:]
        self._n_features_out = LAYERS[-1]
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self._apply(X)[1].reshape(-1, *self._target_shape)

    def transform(self, X: Any) -> np.ndarray:
        return self._apply(X)[0]

    def _apply(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        return self.network_.apply(validate_data(self, X, dtype=float, reset=False))
