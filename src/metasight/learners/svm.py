"""scikit-learn's SVC, with probabilities."""

from typing import Any, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.svm import SVC

from metasight.folds import rank_in_class, splits

# One slope and the classes' offsets are well enough known from this many rows.
_CALIBRATION_ROWS = 600
_CALIBRATION_FOLDS = 3
# Above zero, so that probabilities never reverse the order of the margins.
_SLOPES = (0.05, 20)


class CalibratedSVC(SVC):
    """The same margins and predictions as `SVC`. Probabilities are a softmax of the margins.

    `CalibratedClassifierCV` would refit on all rows for each fold, at several times the cost.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        super().fit(X, y, sample_weight)
        codes = self.classes_.searchsorted(np.asarray(y))
        self.calibration_ = _softmax_terms(*self._held_out_margins(np.asarray(X), codes))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        slope, *offsets = self.calibration_
        return softmax(slope * _per_class(self.decision_function(X)) + offsets, axis=1)

    def predict_log_proba(self, X: Any) -> np.ndarray:
        return np.log(self.predict_proba(X))

    def _held_out_margins(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        order = np.random.default_rng(0).permutation(len(y))
        quota = np.maximum(np.bincount(y) * _CALIBRATION_ROWS // len(y), _CALIBRATION_FOLDS)
        rows = order[rank_in_class(y[order]) < quota[y[order]]]
        X, y = X[rows], y[rows]
        # Equal rows share a fold, or the margins of copies would look too sure.
        equal = np.unique(X, axis=0, return_inverse=True)[1]
        margins, truth = [np.empty((0, len(self.classes_)))], [y[:0]]
        for train, test in splits(y, copies=equal, folds=_CALIBRATION_FOLDS):
            if len(np.unique(y[train])) == len(self.classes_):
                part = SVC(**self.get_params() | {"class_weight": None}).fit(X[train], y[train])
                margins.append(_per_class(part.decision_function(X[test])))
                truth.append(y[test])
        return np.vstack(margins), np.concatenate(truth)


def _per_class(margins: np.ndarray) -> np.ndarray:
    return np.column_stack([-margins, margins]) / 2 if margins.ndim == 1 else margins


def _softmax_terms(margins: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The slope and each class's offset. A weak prior decides where few rows do."""
    prior = np.append(2.0, np.zeros(margins.shape[1]))
    hits = truth[:, None] == np.arange(margins.shape[1])

    def loss(terms: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(terms[0] * margins + terms[1:], axis=1)
        errors, away = np.exp(logs) - hits, terms - prior
        gradient = np.append((errors * margins).sum(), errors.sum(axis=0))
        return away @ away / 8 - logs[hits].sum(), gradient + away / 4

    bounds = [_SLOPES, *[(None, None)] * margins.shape[1]]
    return minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
